"""Times the experiments of tf.data's performance guide, and a trainer's wait for photos."""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inputs import prepare_input
from loaders import PEERS, Pipec, benchmarking
from script import BENCH, add_photos_option, argument_parser, describe_machine, positive, run, say
from workloads import WORKLOADS

STEP_SECONDS = 0.010
TOLERANCE = 0.15
# The trainer's step, in units of the time that a batch takes to make.
PHOTO_STEP = 1.25
PHOTO_COPIES = 4
PHOTO_EPOCHS = 2
MOST_WAIT = 0.02


@dataclass(frozen=True)
class Experiment:
    title: str
    pipeline: str
    epochs: int
    bound: float


# docs/tuning.md derives the bounds.
EXPERIMENTS = (
    Experiment("read", "read", 2, 0.160),
    Experiment("interleave two sources", "interleaved", 2, 0.180),
    Experiment("slow map", "mapped", 2, 0.190),
    Experiment("slow map, then `cache()`", "cached", 5, 0.235),
)


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/latency.sh", __doc__)
    add_photos_option(parser)
    add = parser.add_argument
    add("--runs", type=positive, default=7, help="runs of each measurement (default: 7)")
    add("--no-peer", action="store_true", help="leave out tf.data")
    return parser.parse_args()


def report(pipec: Pipec, program: Path, pipeline: str, *options: str | Path) -> Any:
    command = pipec.build / "bin" / "pipec"
    output = run(
        [command, "run", program, "--pipeline", pipeline, "--json", *options],
        {"PIPEC_CACHE_DIR": str(pipec.scratch / "cache")},
    )
    return json.loads(output.splitlines()[-1])


def step_time(seconds: float) -> str:
    return f"--step-time={seconds * 1e3:.3f}ms"


def time_experiment(pipec: Pipec, experiment: Experiment) -> float:
    plugin = pipec.build / "lib" / "libpipec-sleepers.so"
    options = [f"--plugin={plugin}", f"--epochs={experiment.epochs}", step_time(STEP_SECONDS)]
    program = BENCH / "latency" / "experiments.pipe"
    return float(report(pipec, program, experiment.pipeline, *options)["seconds"])


def time_peer(runs: int) -> Any:
    peer = PEERS["tensorflow"]
    peer.prepare()
    say(peer.title)
    script = BENCH / "peers" / "latency_tensorflow.py"
    experiments = [f"{experiment.pipeline}={experiment.epochs}" for experiment in EXPERIMENTS]
    output = run([peer.python, "-BEs", script, str(runs), str(STEP_SECONDS), *experiments])
    return json.loads(output.splitlines()[-1])


def print_experiments(pipec: Pipec, runs: int, peer: Any) -> bool:
    """Returns whether each came close enough to its bound."""
    peer_title = f"tf.data {peer['version']}, tuned" if peer else "tf.data"
    print(f"| Experiment | Epochs | Bound | pipec, untuned | Over the bound | {peer_title} |")
    print("|---|---:|---:|---:|---:|---:|")
    excesses = []
    for experiment in EXPERIMENTS:
        seconds = statistics.median(time_experiment(pipec, experiment) for _ in range(runs))
        excesses.append(seconds / experiment.bound - 1)
        theirs = f"{statistics.median(peer['seconds'][experiment.pipeline]):.3f} s" if peer else ""
        print(
            f"| {experiment.title} | {experiment.epochs} | {experiment.bound:.3f} s "
            f"| {seconds:.3f} s | {excesses[-1]:.1%} | {theirs} |",
            flush=True,
        )
    return max(excesses) <= TOLERANCE


def print_photo_wait(pipec: Pipec, photos: Path, runs: int) -> bool:
    """Returns whether the trainer waited little enough."""
    workload = WORKLOADS["photos"]
    root = prepare_input(workload, photos, PHOTO_COPIES, pipec.scratch).params["root"]
    program = BENCH / "pipelines" / workload.program
    options = ["-p", f"root={root}", f"--epochs={PHOTO_EPOCHS}"]

    def measure() -> tuple[float, float, float]:
        free = report(pipec, program, workload.pipeline, *options)
        batch = free["seconds"] / free["outputs"]
        paced = report(pipec, program, workload.pipeline, *options, step_time(PHOTO_STEP * batch))
        waited = paced["wait_seconds"] - paced["first_wait_seconds"]
        share = waited / (paced["seconds"] - paced["first_output_seconds"])
        return batch, share, paced["peak_rss_bytes"]

    trials = [measure() for _ in range(runs)]
    batch, share, peak = (statistics.median(column) for column in zip(*trials, strict=True))
    print(
        f"\nA batch of photos takes {batch * 1e3:.1f} ms to make. With a step of {PHOTO_STEP} "
        f"times that, the trainer waits for {share:.2%} of the run after the first batch, "
        f"and the process peaks at {peak / 1e6:.0f} MB."
    )
    return bool(share < MOST_WAIT)


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        peer = None if arguments.no_peer else time_peer(arguments.runs)
        met = print_experiments(pipec, arguments.runs, peer)
        if arguments.photos:
            met &= print_photo_wait(pipec, arguments.photos, arguments.runs)
    print(f"\nMedian of {arguments.runs} runs, on {describe_machine()}.")
    if not met:
        say(f"missed a target: within {TOLERANCE:.0%} of each bound, a wait under {MOST_WAIT:.0%}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
