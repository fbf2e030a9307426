"""Times pipec beside other loaders, and prints Markdown tables."""

import argparse
import sys
import time
from pathlib import Path

import results
from inputs import prepare_input
from loaders import PEERS, Libjpeg, Peer, Pipec, benchmarking
from measurement import Timing
from recipes import Photos
from report import tables
from script import (
    BenchError,
    add_inputs_option,
    add_photos_option,
    argument_parser,
    describe_machine,
    positive,
    say,
)
from workloads import WORKLOADS, Workload

Loader = Pipec | Peer | Libjpeg


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/run.sh", __doc__)
    add_photos_option(parser)
    add = parser.add_argument
    loaders = ["pipec", *PEERS, "libjpeg"]
    add("--copies", type=positive, default=4, help="links to each photo (default: 4)")
    add("--workloads", nargs="+", choices=WORKLOADS, help="default: all that have their input")
    add("--loaders", nargs="+", choices=loaders, default=loaders, help="default: all")
    add("--epochs", type=positive, default=5, help="timed rounds after the warm-up (default: 5)")
    add_inputs_option(parser)
    add("--output", type=Path, metavar="JSON", help="replace these workloads' results in this file")
    return parser.parse_args()


def chosen_workloads(arguments: argparse.Namespace) -> list[Workload]:
    workloads = [WORKLOADS[name] for name in arguments.workloads or WORKLOADS]
    if arguments.workloads or arguments.photos:
        return workloads
    say("leaving out the photo workloads, which need --photos DIR")
    return [workload for workload in workloads if not isinstance(workload.recipe, Photos)]


def compare(arguments: argparse.Namespace, pipec: Pipec) -> int:
    workloads = chosen_workloads(arguments)
    saved = results.load(arguments.output) if arguments.output and arguments.output.exists() else {}
    folder = (arguments.inputs or pipec.scratch).resolve()
    inputs = [prepare_input(w, arguments.photos, arguments.copies, folder) for w in workloads]

    loaders: dict[str, Loader] = {"pipec": pipec, **PEERS, "libjpeg": Libjpeg(pipec)}
    entrants = [[n for n in ("pipec", *w.peers) if n in arguments.loaders] for w in workloads]
    for name in dict.fromkeys(name for names in entrants for name in names):
        loaders[name].prepare()

    start = time.monotonic()
    measured: results.Results = {}
    for workload, data, names in zip(workloads, inputs, entrants, strict=True):
        result = measured[workload.name] = results.Result(describe_machine(), {}, [])
        # A machine's speed drifts, so pipec runs both before and after the others.
        for name in [*names, "pipec"] if "pipec" in names and len(names) > 1 else names:
            if name in result.failures:
                continue
            minutes, seconds = divmod(int(time.monotonic() - start), 60)
            place = f"{minutes}:{seconds:02}, workload {len(measured)} of {len(workloads)}"
            say(f"{workload.name}: {loaders[name].title} ({place})")
            try:
                measurement = loaders[name].measure(workload, data, Timing(arguments.epochs))
            except BenchError as error:
                say(str(error))
                result.failures.append(name)
                result.loaders.pop(name, None)
            else:
                say(f"  {measurement.rate:,.0f} samples/s")
                earlier = result.loaders.get(name)
                result.loaders[name] = earlier.pooled_with(measurement) if earlier else measurement
        if arguments.output:
            results.save(saved | measured, arguments.output)

    print(tables(measured))
    return 1 if any(result.failures for result in measured.values()) else 0


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        return compare(arguments, pipec)


if __name__ == "__main__":
    sys.exit(main())
