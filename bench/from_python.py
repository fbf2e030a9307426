"""Times the Python package: its rate on photos, its cost per batch, and its externs' latency."""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from inputs import prepare_input
from latency import EXPERIMENTS, PHOTO_COPIES, STEP_SECONDS, TOLERANCE
from loaders import Pipec, benchmarking
from measurement import Timing
from script import (
    BENCH,
    USER_CACHE,
    add_photos_option,
    argument_parser,
    describe_machine,
    positive,
    run,
    say,
)
from workloads import WORKLOADS

LEAST_SHARE = 0.95
MOST_HAND_OVER = 20e-6
PHOTO_EPOCHS = 5
OUTPUTS = ("numpy", "torch", "jax", "dlpack")
# JAX spends longer than the target on making any array.
HELD_TO_TARGET = ("numpy", "torch", "dlpack")


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/python.sh", __doc__)
    add_photos_option(parser)
    add = parser.add_argument
    add("--runs", type=positive, default=5, help="runs of each measurement (default: 5)")
    add("--outputs", nargs="+", choices=OUTPUTS, default=OUTPUTS, help="the kinds of arrays")
    add(
        "--python",
        type=Path,
        default=USER_CACHE / "pipec-dev" / "python-env" / "bin" / "python",
        help="the interpreter that the package was built for (default: that of tools/setup.sh)",
    )
    return parser.parse_args()


def measure(pipec: Pipec, python: Path, *arguments: object) -> Any:
    variables = {
        "PYTHONPATH": str(pipec.build / "python"),
        "PIPEC_CACHE_DIR": str(pipec.scratch / "cache"),
    }
    output = run([python, "-B", BENCH / "time_python.py", *map(str, arguments)], variables)
    return json.loads(output.splitlines()[-1])


def print_photos(pipec: Pipec, arguments: argparse.Namespace) -> bool:
    """Returns whether Python kept enough of the native rate."""
    workload = WORKLOADS["photos"]
    data = prepare_input(workload, arguments.photos, PHOTO_COPIES, pipec.scratch)
    rates: dict[str, list[float]] = {name: [] for name in ("C++", *arguments.outputs)}
    # In turns, so that a drift of the machine falls on all alike.
    for turn in range(arguments.runs):
        say(f"photos, run {turn + 1} of {arguments.runs}")
        rates["C++"] += pipec.measure(workload, data, Timing(PHOTO_EPOCHS, 0)).rates
        for output in arguments.outputs:
            task = ("photos", output, data.params["root"], PHOTO_EPOCHS)
            rates[output] += measure(pipec, arguments.python, *task)
    medians = {name: statistics.median(values) for name, values in rates.items()}
    print("| Photos, read as | Samples a second | Of the native rate |\n|---|---:|---:|")
    for name, rate in medians.items():
        print(f"| {name} | {rate:,.0f} | {rate / medians['C++']:.1%} |")
    print(flush=True)
    return min(medians.values()) >= LEAST_SHARE * medians["C++"]


def print_hand_over(pipec: Pipec, arguments: argparse.Namespace) -> bool:
    """Returns whether a ready batch was cheap enough."""
    print("| A ready batch of images and labels, as | Median | 90th percentile |\n|---|---:|---:|")
    met = True
    for output in arguments.outputs:
        seconds = measure(pipec, arguments.python, "hand-over", output, arguments.runs)
        median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=10)[-1]
        print(f"| {output} | {median * 1e6:.1f} µs | {slow * 1e6:.1f} µs |", flush=True)
        met &= output not in HELD_TO_TARGET or median < MOST_HAND_OVER
    print()
    return met


def print_latency(pipec: Pipec, arguments: argparse.Namespace) -> bool:
    """Returns whether each experiment came close enough to its bound."""
    print("| Experiment | Epochs | Bound | With Python externs | Over the bound |")
    print("|---|---:|---:|---:|---:|")
    met = True
    for experiment in EXPERIMENTS:
        task = ("latency", experiment.pipeline, experiment.epochs, STEP_SECONDS, arguments.runs)
        seconds = statistics.median(measure(pipec, arguments.python, *task))
        excess = seconds / experiment.bound - 1
        print(
            f"| {experiment.title} | {experiment.epochs} | {experiment.bound:.3f} s "
            f"| {seconds:.3f} s | {excess:.1%} |",
            flush=True,
        )
        met &= excess <= TOLERANCE
    return met


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        met = print_photos(pipec, arguments) if arguments.photos else True
        met &= print_hand_over(pipec, arguments)
        met &= print_latency(pipec, arguments)
    print(f"\nMedians of {arguments.runs} runs, on {describe_machine()}.")
    if not met:
        say(
            f"missed a target: {LEAST_SHARE:.0%} of the native rate, a batch in under "
            f"{MOST_HAND_OVER * 1e6:.0f} µs, within {TOLERANCE:.0%} of each bound"
        )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
