"""Prints the Markdown tables of saved results, and draws their chart."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from chart import draw
from loaders import TITLES
from results import Results, figure, load
from script import BenchError, say
from workloads import MAIN_PEERS, WORKLOADS

SUMMARY_HEADER = (
    "| Workload | pipec, samples/s | Fastest of tf.data, PyTorch and DALI | Its samples/s | Ratio "
    "| Target | Ratio to the others |\n|---|---:|---|---:|---:|---:|---|"
)
DETAIL_HEADER = (
    "| Workload | Loader | Samples/s | Slowest to fastest round | CPU µs a sample | Peak MB "
    "| First batch, ms | Setting |\n|---|---|---:|---:|---:|---:|---:|---|"
)


def summary_rows(results: Results) -> Iterator[list[str]]:
    for workload, result in results.items():
        peer = result.fastest_peer
        if peer is None or (lead := result.lead_over(peer)) is None:
            continue
        others = (
            f"{TITLES[name]} {figure(ratio)}"
            for name in result.loaders
            if name not in ("pipec", *MAIN_PEERS) and (ratio := result.lead_over(name))
        )
        yield [
            workload,
            figure(result.loaders["pipec"].rate),
            TITLES[peer],
            figure(result.loaders[peer].rate),
            f"**{figure(lead)}**",
            f"{WORKLOADS[workload].target:g}",
            ", ".join(others),
        ]


def detail_rows(results: Results) -> Iterator[list[str]]:
    for workload, result in results.items():
        for name, measurement in result.loaders.items():
            yield [
                workload,
                TITLES[name],
                figure(measurement.rate),
                f"{figure(min(measurement.rates))} to {figure(max(measurement.rates))}",
                figure(measurement.cpu_seconds_per_sample * 1e6),
                f"{measurement.peak_bytes / 1e6:,.0f}",
                figure(measurement.first_batch_seconds * 1e3),
                measurement.setting,
            ]


def table(header: str, rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in rows]
    return "\n".join([header, *lines]) if lines else ""


def notes(results: Results) -> str:
    timed = [entry for result in results.values() for entry in result.loaders.items()]
    rounds = map(str, sorted({len(measurement.rates) for _, measurement in timed}))
    versions = dict.fromkeys(f"{TITLES[name]} {measurement.version}" for name, measurement in timed)
    machines = dict.fromkeys(result.machine for result in results.values())
    method = (
        f"Median of {' or '.join(rounds)} rounds after a warm-up, on {' or '.join(machines)}.\n"
        f"Versions: {', '.join(versions)}."
    )
    failures = (
        f"{TITLES[name]} failed on {workload}, and no ratio counts it."
        for workload, result in results.items()
        for name in result.failures
    )
    return "\n".join([*([method] if timed else []), *failures])


def tables(results: Results) -> str:
    summary = table(SUMMARY_HEADER, summary_rows(results))
    details = table(DETAIL_HEADER, detail_rows(results))
    return "\n\n".join(filter(None, (summary, details, notes(results))))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/report.sh", description=__doc__)
    parser.add_argument("results", type=Path, help="the --output of bench/run.sh")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="default: beside the results")
    arguments = parser.parse_args()
    try:
        results = load(arguments.results)
        print(tables(results))
        if arguments.chart or any(not WORKLOADS[name].is_variant for name in results):
            chart = arguments.chart or arguments.results.with_suffix(".svg")
            chart.write_text(draw(results))
            say(f"drew {chart}")
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
