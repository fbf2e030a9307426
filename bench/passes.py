"""Times each workload with each pass off in turn, and fails if a pass slows one."""

import argparse
import re
import statistics
import subprocess
import sys
from itertools import chain
from pathlib import Path

from inputs import prepare_input
from loaders import Pipec, benchmarking
from probe import Probe, Ratio, in_turns, print_table, probe_workload, rate
from script import (
    BenchError,
    add_inputs_option,
    add_photos_option,
    argument_parser,
    describe_machine,
    positive,
    say,
)
from workloads import HEADLINES, Workload

USUAL = "`-O2`"
SECONDS = 0.3
# A pass is blamed if its absence gains this much, and gains in every round.
SUSPECT_GAIN = 1.05


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/passes.sh", __doc__)
    add_photos_option(parser, required=True)
    add = parser.add_argument
    names = [workload.name for workload in HEADLINES]
    add("--workloads", nargs="+", choices=names, default=names, help="default: all")
    add("--rounds", type=positive, default=5, help="runs of each setting (default: 5)")
    add_inputs_option(parser)
    return parser.parse_args()


def list_settings(pipec: Pipec) -> dict[str, list[str]]:
    """The title of each row, and its options."""
    command: list[str | Path] = [pipec.build / "bin" / "pipec", "check", "-", "--disable-pass", "?"]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    listed = re.search("needs one of (.*), but got", refusal)
    if not listed:
        raise BenchError(f"pipec does not list its optional passes: {refusal}")
    each = {f"`{name}`": ["--disable-pass", name] for name in listed[1].split(", ")}
    return {USUAL: [], **each, "all of those": list(chain(*each.values())), "`-O0`": ["-O0"]}


def time_settings(probes: dict[str, Probe], rounds: int) -> dict[str, Ratio | float]:
    """The usual rate, and the ratio to it of each setting that makes another artifact."""
    code = {title: probe.artifact.read_bytes() for title, probe in probes.items()}
    titles = [title for title in probes if code[title] != code[USUAL]]
    # In the middle, it is nearest in time to all the others.
    titles.insert(len(titles) // 2, USUAL)
    rates = in_turns(titles, rounds, lambda title: rate(probes[title].run(SECONDS)))
    usual = rates.pop(USUAL)
    ratios = {title: Ratio.of(measured, usual) for title, measured in rates.items()}
    return {USUAL: statistics.median(usual), **ratios}


def spell(cell: Ratio | float | None) -> str:
    if cell is None:
        return "same code"
    return str(cell) if isinstance(cell, Ratio) else f"{cell:,.0f} samples/s"


def print_passes(pipec: Pipec, arguments: argparse.Namespace) -> list[str]:
    """Returns the faults."""
    settings = list_settings(pipec)
    folder = (arguments.inputs or pipec.scratch).resolve()

    def column(workload: Workload) -> dict[str, Ratio | float]:
        params = prepare_input(workload, arguments.photos, 1, folder).params
        say(f"timing {workload.name}")
        probes = {t: probe_workload(pipec, workload, params, *o) for t, o in settings.items()}
        return time_settings(probes, arguments.rounds)

    columns = {w.name: column(w) for w in HEADLINES if w.name in arguments.workloads}
    print_table(
        ["Switched off", *columns],
        [[title, *(spell(cells.get(title)) for cells in columns.values())] for title in settings],
    )
    return [
        f"{name} is faster without {title}"
        for name, cells in columns.items()
        for title, cell in cells.items()
        if isinstance(cell, Ratio) and cell.median > SUSPECT_GAIN and cell.lowest > 1
    ]


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        faults = print_passes(pipec, arguments)
    print(
        f"The rate as a share of that of `-O2`: the median of {arguments.rounds} rounds, and "
        f"their range. On {describe_machine()}."
    )
    for fault in faults:
        say(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
