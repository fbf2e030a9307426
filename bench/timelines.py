"""Draws the timelines of docs/performance-guide.md: a run without each main pass, and with it."""

import argparse
import contextlib
import json
from dataclasses import dataclass
from pathlib import Path

from inputs import prepare_input
from loaders import Pipec, benchmarking
from probe import print_table
from script import BENCH, add_photos_option, argument_parser, describe_machine, run
from workloads import WORKLOADS

RUNS = 5


@dataclass(frozen=True)
class Scene:
    name: str
    disabled_pass: str
    program: Path
    options: list[str]


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/timelines.sh", __doc__)
    add_photos_option(parser, required=True)
    default = BENCH.parent / "docs" / "timelines"
    parser.add_argument("--out", type=Path, default=default, metavar="DIR", help="for the pictures")
    return parser.parse_args()


def list_scenes(pipec: Pipec, photos: Path) -> list[Scene]:
    def of_workload(name: str, disabled_pass: str, workload_name: str, epochs: int) -> Scene:
        workload = WORKLOADS[workload_name]
        params = prepare_input(workload, photos, 1, pipec.scratch).params
        options = ["--pipeline", workload.pipeline, "--epochs", str(epochs)]
        options += (f"--param={key}={value}" for key, value in params.items())
        return Scene(name, disabled_pass, BENCH / "pipelines" / workload.program, options)

    sleepers = ["--plugin", str(pipec.build / "lib" / "libpipec-sleepers.so")]
    sleepers += ["--pipeline", "mapped", "--epochs", "2", "--step-time", "10ms"]
    return [
        Scene("prefetch", "pipe-insert-prefetch", BENCH / "latency" / "experiments.pipe", sleepers),
        of_workload("fusion", "pipe-fuse-map-batch", "small-images-rgb", 40),
        of_workload("crop", "pipe-push-crop", "photos", 3),
        of_workload("cache", "pipe-hoist-cache", "photos-cached", 4),
    ]


def draw(pipec: Pipec, scene: Scene, target: Path, *options: str) -> float:
    """Keeps the picture of the median run, and returns its rate."""
    picture = pipec.scratch / "timeline.svg"
    command: list[str | Path] = [pipec.build / "bin" / "pipec", "profile", scene.program.name]
    command += [*scene.options, *options, "--timeline", picture, "--json"]
    runs = []
    # The picture names the program as the command does.
    with contextlib.chdir(scene.program.parent):
        for _ in range(RUNS):
            profile = json.loads(run(command).splitlines()[-1])["profile"]
            runs.append((float(profile["samples"] / profile["seconds"]), picture.read_text()))
    rate, text = sorted(runs)[RUNS // 2]
    target.write_text(text)
    return rate


def main() -> None:
    arguments = parse_arguments()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        for scene in list_scenes(pipec, arguments.photos):
            disabling = ("--disable-pass", scene.disabled_pass)
            before = draw(pipec, scene, out / f"{scene.name}-before.svg", *disabling)
            after = draw(pipec, scene, out / f"{scene.name}-after.svg")
            rows.append([f"`{scene.disabled_pass}`", f"{before:,.0f}", f"{after:,.0f}"])
    print_table(["Pass", "Samples/s without", "With"], rows)
    print(f"The median of {RUNS} runs, on {describe_machine()}.")


if __name__ == "__main__":
    main()
