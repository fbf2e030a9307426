"""Times pipec beside tf.data, PyTorch and DALI, and prints a Markdown table."""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

from loaders import CORES, PEERS, Measurement, Peer, Pipec, benchmarking, say
from workloads import WORKLOADS, BenchError, prepare_input

HEADER = (
    "| Workload | Loader | Samples/s | Slowest to fastest epoch | Ratio to the fastest peer "
    "| CPU µs a sample | Peak MB | Setting |\n|---|---|---:|---:|---:|---:|---:|---|"
)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    add = parser.add_argument
    loaders = ["pipec", *PEERS]
    add("--photos", type=Path, metavar="DIR", help="JPEGs, with one subfolder for each class")
    add("--copies", type=positive, default=4, help="links to each photo (default: 4)")
    add("--workloads", nargs="+", choices=WORKLOADS, help="default: all that have their input")
    add("--loaders", nargs="+", choices=loaders, default=loaders, help="default: all")
    add("--epochs", type=positive, default=5, help="timed epochs after the warm-up (default: 5)")
    add("--build-dir", type=Path, metavar="DIR", help="use this build of pipec as it is")
    return parser.parse_args()


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    decimals = next((d for d in range(6) if value * 10**d >= 100), 6)
    return f"{value:,.{decimals}f}"


def table_rows(workload: str, results: dict[str, Measurement]) -> list[str]:
    fastest_peer = max((r.rate for title, r in results.items() if title != "pipec"), default=None)
    rows = []
    for title, result in results.items():
        cells = [
            workload,
            f"{title} {result.version}",
            figure(result.rate),
            f"{figure(min(result.rates))} to {figure(max(result.rates))}",
            f"{result.rate / fastest_peer:.2f}" if fastest_peer else "",
            figure(result.cpu_seconds_per_sample * 1e6),
            f"{result.peak_bytes / 1e6:,.0f}",
            result.setting,
        ]
        rows.append(f"| {' | '.join(cells)} |")
    return rows


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{CORES} cores of {model[1] if model else platform.machine()}, "
        f"{memory / 2**30:.0f} GiB of memory, {platform.system()} {platform.release()}"
    )


def compare(arguments: argparse.Namespace, pipec: Pipec) -> int:
    names = arguments.workloads or list(WORKLOADS)
    if not arguments.workloads and not arguments.photos:
        say("leaving out the photo workloads, which need --photos DIR")
        names = [name for name in names if not name.startswith("photos")]
    inputs = {
        name: prepare_input(WORKLOADS[name], arguments.photos, arguments.copies, pipec.scratch)
        for name in names
    }

    known: dict[str, Pipec | Peer] = {
        "pipec": pipec,
        **PEERS,
    }
    loaders = [known[name] for name in arguments.loaders if set(names) & set(known[name].workloads)]
    for loader in loaders:
        loader.prepare()

    rows = []
    failures = []
    for name, params in inputs.items():
        results = {}
        for loader in (loader for loader in loaders if name in loader.workloads):
            say(f"{name}: {loader.title}")
            try:
                results[loader.title] = loader.measure(WORKLOADS[name], params, arguments.epochs)
            except BenchError as error:
                say(str(error))
                failures.append(f"{loader.title} failed on {name}, and no ratio counts it.")
        rows += table_rows(name, results)

    method = f"Median of {arguments.epochs} epochs after a warm-up, on {describe_machine()}."
    print(HEADER, *rows, "", method, *failures, sep="\n")
    return 1 if failures else 0


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        return compare(arguments, pipec)


if __name__ == "__main__":
    sys.exit(main())
