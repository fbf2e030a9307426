"""Measures what profiling costs, and compares the rate forecast for a cache with the real one."""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inputs import prepare_input
from loaders import Pipec, benchmarking
from probe import print_table
from script import (
    BENCH,
    add_inputs_option,
    add_photos_option,
    argument_parser,
    describe_machine,
    positive,
    run,
    say,
)
from workloads import HEADLINES, WORKLOADS

MOST_COST = 0.02
MOST_FORECAST_ERROR = 0.25
PROCESSES = 6
TURN_SECONDS = 0.04
FEWEST_TURN_OUTPUTS = 6
RUNS = 5
RUN_SECONDS = 0.6
STRETCHES = 15


@dataclass(frozen=True)
class Case:
    """A pipeline of forecasts.pipe."""

    title: str
    pipeline: str
    step: str = "0s"
    disabled_passes: tuple[str, ...] = ()
    is_bounded: bool = True


CASES = [
    Case("Random crops of photos", "training"),
    Case("The same, with steps of 10 ms", "training", step="10ms"),
    Case("Central crops of photos", "evaluation"),
    Case("Two generated maps, apart", "generated", "0s", ("pipe-fuse-maps", "pipe-fuse-map-batch")),
    # Only a static count says how much of one loop nest a cache would save.
    Case("The same, fused", "generated", is_bounded=False),
]

Report = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/profiler.sh", __doc__)
    add_photos_option(parser, required=True)
    add = parser.add_argument
    names = [workload.name for workload in HEADLINES]
    add("--workloads", nargs="*", choices=WORKLOADS, default=names, help="default: the headlines")
    add("--no-forecasts", action="store_true", help="only measure the cost")
    add("--seconds", type=positive, default=30, help="for each workload (default: 30)")
    add_inputs_option(parser)
    return parser.parse_args()


def report(pipec: Pipec, command: str, call: list[str | Path], epochs: int) -> Report:
    words: list[str | Path] = [pipec.build / "bin" / "pipec", command, *call]
    figures: Report = json.loads(run([*words, "--epochs", str(epochs), "--json"]).splitlines()[-1])
    return figures


def later_rate(figures: Report) -> float:
    """The median over stretches of the later epochs, which page faults and stalls do not sway."""
    later = figures["epoch_seconds"][1:]
    size = max(1, len(later) // STRETCHES)
    times = [sum(later[end - size : end]) for end in range(size, len(later) + 1, size)]
    return float(figures["samples"] / (1 + len(later)) * size / statistics.median(times))


def count_epochs(pipec: Pipec, call: list[str | Path]) -> int:
    """So many that the later ones last RUN_SECONDS."""
    epochs = 2
    while (later := sum(report(pipec, "run", call, epochs)["epoch_seconds"][1:])) < RUN_SECONDS / 4:
        epochs *= 4
    return 1 + max(1, round((epochs - 1) * RUN_SECONDS / later))


def time_pairs(pipec: Pipec, name: str, arguments: argparse.Namespace) -> list[list[float]]:
    """The usual and the profiled rate in each pair of turns."""
    workload = WORKLOADS[name]
    folder = (arguments.inputs or pipec.scratch).resolve()
    params = prepare_input(workload, arguments.photos, 1, folder).params
    bindings = [f"{key}={value}" for key, value in params.items()]
    artifact = pipec.compile(workload)
    say(f"timing {name}")
    trial = report(pipec, "run", [artifact, *(f"--param={binding}" for binding in bindings)], 4)
    outputs_a_second = later_rate(trial) * trial["outputs"] / trial["samples"]
    outputs = max(FEWEST_TURN_OUTPUTS, round(TURN_SECONDS * outputs_a_second))
    # A pair has two turns, and each is timed for half of its length.
    pairs = max(1, round(arguments.seconds / PROCESSES * outputs_a_second / (4 * outputs)))
    command: list[str | Path] = [pipec.build / "bin" / "pipec-time-profiler", artifact]
    command += [str(pairs), str(outputs)]
    texts = (run([*command, str(number % 2), *bindings]) for number in range(PROCESSES))
    lines = "".join(texts).splitlines()
    return [[float(rate) for rate in line.split()] for line in lines]


def print_costs(pipec: Pipec, arguments: argparse.Namespace) -> list[str]:
    """Returns the misses."""
    rows, misses = [], []
    for name in arguments.workloads:
        pairs = time_pairs(pipec, name, arguments)
        costs = [1 - profiled / usual for usual, profiled in pairs]
        low, cost, high = statistics.quantiles(costs, n=4)
        rate = statistics.median(usual for usual, _ in pairs)
        rows.append([name, f"{rate:,.0f}", len(pairs), f"{cost:.1%}", f"{low:.1%} to {high:.1%}"])
        if cost > MOST_COST:
            misses.append(f"profiling costs {name} {cost:.1%}")
    print_table(["Workload", "Samples/s", "Pairs", "Median cost", "Quartiles"], rows)
    return misses


def print_forecasts(pipec: Pipec, arguments: argparse.Namespace) -> list[str]:
    """Returns the misses."""
    source = BENCH / "pipelines" / "forecasts.pipe"
    cached_source = pipec.scratch / "cached.pipe"
    cached_source.write_text(source.read_text().replace("# .cache()", ".cache()"))
    rows, misses = [], []
    for case in CASES:
        say(f"forecasting: {case.title}")
        disabling = [f"--disable-pass={name}" for name in case.disabled_passes]
        cached = pipec.build_artifact("cached", cached_source, *disabling)
        plain = pipec.build_artifact("plain", source, *disabling)
        options: list[str | Path] = ["--pipeline", case.pipeline, "--step-time", case.step]
        options += [] if case.pipeline == "generated" else [f"--param=root={arguments.photos}"]
        epochs = count_epochs(pipec, [cached, *options])
        forecasts, reports = [], []
        for _ in range(RUNS):
            forecasts.append(report(pipec, "profile", [plain, *options], 3)["profile"]["cache"])
            reports.append(report(pipec, "run", [cached, *options], epochs))
        if None in forecasts:
            misses.append(f"{case.title}: no cache is forecast")
            continue
        foreseen = statistics.median(forecast["samples_per_second"] for forecast in forecasts)
        measured = statistics.median(map(later_rate, reports))
        sizes = (
            f"{size / 1e6:,.1f}" for size in (forecasts[0]["bytes"], reports[0]["cache_bytes"])
        )
        error = foreseen / measured - 1
        rows.append([case.title, *sizes, f"{foreseen:,.0f}", f"{measured:,.0f}", f"{error:+.0%}"])
        if case.is_bounded and abs(error) > MOST_FORECAST_ERROR:
            misses.append(f"{case.title}: the forecast is off by {error:+.0%}")
    headings = ["Forecast MB", "Measured MB", "Forecast samples/s", "Measured samples/s", "Error"]
    print_table(["Pipeline", *headings], rows)
    return misses


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        misses = print_costs(pipec, arguments) if arguments.workloads else []
        misses += [] if arguments.no_forecasts else print_forecasts(pipec, arguments)
    print(f"On {describe_machine()}.")
    for miss in misses:
        say(miss)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
