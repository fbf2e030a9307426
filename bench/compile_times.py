"""Times `pipec build` on the photos, and `pipec run` on increment with the compile cache warm."""

import argparse
import statistics
import sys
import time
from pathlib import Path

from loaders import Pipec, benchmarking
from script import BENCH, argument_parser, describe_machine, positive, run, say

MOST_BUILD_SECONDS = 2.0
MOST_WARM_RUN_SECONDS = 0.3


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/compile.sh", __doc__)
    add = parser.add_argument
    add("--runs", type=positive, default=7, help="runs of each measurement (default: 7)")
    return parser.parse_args()


def time_command(pipec: Pipec, arguments: list[str | Path], runs: int) -> float:
    """The median time of the whole process, after one run that warms the caches."""
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        run([pipec.build / "bin" / "pipec", *arguments], {"PIPEC_CACHE_DIR": str(pipec.scratch)})
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def print_times(pipec: Pipec, runs: int) -> bool:
    programs = BENCH / "pipelines"
    build: list[str | Path] = ["build", programs / "photos.pipe", "-o", pipec.scratch / "out.so"]
    warm_run: list[str | Path] = ["run", programs / "increment.pipe"]
    met = True
    print("| Command | Seconds | Target |\n|---|---|---|")
    for title, arguments, target in (
        ("`pipec build photos.pipe`", build, MOST_BUILD_SECONDS),
        ("`pipec run increment.pipe`, cache warm", warm_run, MOST_WARM_RUN_SECONDS),
    ):
        seconds = time_command(pipec, arguments, runs)
        print(f"| {title} | {seconds:.3f} | {target} |")
        met &= seconds <= target
    return met


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        met = print_times(pipec, arguments.runs)
    print(f"\nMedian of {arguments.runs} runs, on {describe_machine()}.")
    if not met:
        say("missed a target")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
