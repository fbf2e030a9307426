"""Measures the gain and the error of --approximate, and caches that are too small for pixels."""

import json
import math
import operator
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from inputs import prepare_input
from loaders import Pipec, benchmarking
from script import (
    BENCH,
    add_inputs_option,
    add_photos_option,
    argument_parser,
    describe_machine,
    positive,
    run,
)
from workloads import WORKLOADS

PARTS = ("gain", "error", "cache")
ERROR_IMAGES = 16
# As multiples of the size of the files.
BUDGETS = (0, 0.5, 1.15, 2.5)


@dataclass(frozen=True)
class Data:
    name: str
    root: str
    batch_size: int
    epochs: int


@dataclass(frozen=True)
class Job:
    program: str
    pipeline: str
    options: tuple[str, ...] = ()

    def output(self, pipec: Pipec, data: Data, *more: str) -> str:
        command: list[str | Path] = [pipec.build / "bin" / "pipec", "run"]
        command += [BENCH / "pipelines" / self.program, "--pipeline", self.pipeline]
        return run([*command, "-p", f"root={data.root}", *self.options, *more])

    def rate(self, pipec: Pipec, data: Data) -> float:
        """Of the epochs between the first, which fills a cache, and the last, which starts none."""
        size = ("-p", f"batch_size={data.batch_size}") if self.program == "photos.pipe" else ()
        report = json.loads(self.output(pipec, data, *size, "--json", f"--epochs={data.epochs}"))
        return float(
            report["samples"] / data.epochs / statistics.mean(report["epoch_seconds"][1:-1])
        )

    def having(self, *options: str) -> "Job":
        return Job(self.program, self.pipeline, options)


TRAIN = Job("photos.pipe", "train")


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---|---|" + "---:|" * (len(cells) - 2))


def compare(pipec: Pipec, data: Data, jobs: list[Job], runs: int) -> list[tuple[float, float]]:
    """Times the jobs in turns. Gives each one's median rate, and median ratio to the first."""
    turns = [[job.rate(pipec, data) for job in jobs] for _ in range(runs)]
    return [
        (
            statistics.median(rates[index] for rates in turns),
            statistics.median(rates[index] / rates[0] for rates in turns),
        )
        for index in range(len(jobs))
    ]


def report_gain(pipec: Pipec, sets: list[Data], runs: int) -> None:
    print_header("Photos", "Recipe", "Exact, a second", "Approximate", "Gain")
    for data in sets:
        for job in (TRAIN, Job("photo_variants.pipe", "evaluate")):
            (exact, _), (rate, gain) = compare(
                pipec, data, [job, job.having("--approximate")], runs
            )
            print_row(data.name, job.pipeline, f"{exact:,.0f}", f"{rate:,.0f}", f"{gain:.2f}")


def count_differences(pipec: Pipec, data: Data, job: Job) -> Counter[int]:
    exact, approximate = (
        map(
            int,
            re.findall(r"\d+", job.output(pipec, data, "--print", f"--take={ERROR_IMAGES}", *flag)),
        )
        for flag in ((), ("--approximate",))
    )
    return Counter(map(abs, map(operator.sub, exact, approximate)))


def report_error(pipec: Pipec, sets: list[Data]) -> None:
    print_header("Photos", "Recipe", "Mean error, in levels", "Largest", "PSNR, dB")
    train = Job("decoding.pipe", "train")
    jobs = {
        "train": train,
        "evaluate": Job("decoding.pipe", "evaluate"),
        "train at 64 x 64": train.having("-p", "side=64"),
    }
    for data in sets:
        for name, job in jobs.items():
            counts = count_differences(pipec, data, job)
            mean, square = (
                sum(level**power * count for level, count in counts.items()) / counts.total()
                for power in (1, 2)
            )
            psnr = f"{10 * math.log10(255**2 / square):.1f}" if square else "exact"
            print_row(data.name, name, f"{mean:.2f}", str(max(counts)), psnr)


def report_cache(pipec: Pipec, sets: list[Data], runs: int) -> None:
    print_header("Photos", "--cache-memory", "A second", "Ratio to no cache")
    cached = Job("photos.pipe", "cached")
    for data in sets:
        size = sum(path.stat().st_size for path in Path(data.root).glob("*/*"))
        jobs = {"no cache": TRAIN}
        for share in BUDGETS:
            jobs[f"{share} x the files"] = cached.having(f"--cache-memory={int(share * size)}")
        rates = compare(pipec, data, list(jobs.values()), runs)
        for name, (rate, ratio) in zip(jobs, rates, strict=True):
            print_row(data.name, name, f"{rate:,.0f}", f"{ratio:.2f}")


def main() -> None:
    parser = argument_parser("bench/decoding.sh", __doc__)
    add_photos_option(parser, required=True)
    add_inputs_option(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure")
    parser.add_argument(
        "--runs", type=positive, default=5, metavar="N", help="of each; 5 by default"
    )
    arguments = parser.parse_args()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()

        def root_of(workload: str) -> str:
            folder = arguments.inputs or pipec.scratch
            return prepare_input(WORKLOADS[workload], arguments.photos, 2, folder).params["root"]

        sets = [
            Data("ordinary", root_of("photos"), 64, 5),
            Data("12 MP", root_of("photos-12mp"), 8, 4),
        ]
        print(describe_machine())
        if "gain" in arguments.parts:
            report_gain(pipec, sets, arguments.runs)
        if "error" in arguments.parts:
            report_error(pipec, sets)
        if "cache" in arguments.parts:
            report_cache(pipec, sets, arguments.runs)


if __name__ == "__main__":
    main()
