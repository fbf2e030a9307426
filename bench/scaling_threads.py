"""The checks of bench/scaling.sh that concern threads."""

import os
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from probe import Figures, Ratio, Study, in_turns, print_table, rate
from script import BenchError
from workloads import HEADLINES, WORKLOADS, Workload

LEAST_GAIN_OF_TWO = 1.85
MANY_THREADS = 64
LEAST_SHARE_OF_MANY = 0.9
LEAST_CORES_FOR_PHOTOS = 64


def two_cores() -> list[int]:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchError("this needs two cores")
    return cores[:2]


def two_threads(study: Study) -> None:
    """Readers do not count among `threads`, so only a process on one core is a fair base."""
    probe, cores, seconds = study.probe(WORKLOADS["photos"]), two_cores(), 1.0

    def side_by_side() -> Figures:
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda core: probe.run(seconds, 1, [core]), cores))
        sums = {key: sum(r[key] / r["seconds"] for r in runs) for key in ("samples", "cpu_seconds")}
        return sums | {"seconds": 1}

    one, two = "1 thread on 1 core", "2 threads on 2 cores"
    settings = {
        "1 thread on 2 cores": lambda: probe.run(seconds, 1, cores),
        one: lambda: probe.run(seconds, 1, cores[:1]),
        two: lambda: probe.run(seconds, 2, cores),
        "2 processes, each on 1 core": side_by_side,
    }
    runs = in_turns(list(settings), study.rounds, lambda title: settings[title]())
    rates = {title: [rate(run) for run in runs[title]] for title in settings}
    gains = {title: Ratio.of(rates[title], rates[one]) for title in settings}
    busy = {title: median(r["cpu_seconds"] / r["seconds"] for r in runs[title]) for title in runs}
    print_table(
        ["photos", "Samples/s", "Gain", "Busy cores"],
        [[t, f"{median(rates[t]):,.0f}", gains[t], f"{busy[t]:.2f}"] for t in settings],
    )
    study.require(
        gains[two].median >= LEAST_GAIN_OF_TWO, f"two threads give {LEAST_GAIN_OF_TWO} times one"
    )


def many_threads(study: Study) -> None:
    def row(workload: Workload) -> list[object]:
        probe, cores = study.probe(workload), two_cores()
        runs = in_turns(
            [(2, "0"), (MANY_THREADS, "0"), (MANY_THREADS, "1")],
            study.rounds,
            lambda setting: probe.run(0.5, setting[0], cores, PIPEC_OVERSUBSCRIBE=setting[1]),
        )
        few, many, forced = ([rate(run) for run in each] for each in runs.values())
        share = Ratio.of(many, few)
        study.require(
            share.median > LEAST_SHARE_OF_MANY,
            f"{workload.name} keeps {LEAST_SHARE_OF_MANY:.0%} with {MANY_THREADS} threads",
        )
        return [workload.name, f"{median(few):,.0f}", share, Ratio.of(forced, few)]

    headings = ["Samples/s on 2 cores", "2 threads", f"Share with {MANY_THREADS}", "If all compute"]
    print_table(headings, [row(workload) for workload in HEADLINES])


def serial_share(study: Study) -> None:
    def row(workload: Workload) -> list[object]:
        probe, cores = study.probe(workload), two_cores()
        # Timing the locks slows all else.
        timer = str(study.pipec.build / "lib" / "libpipec-lock-times.so")
        plain, timed = probe.run(1.0, 2, cores), probe.run(1.0, 2, cores, LD_PRELOAD=timer)
        each = {key: seconds / plain["samples"] for key, seconds in plain.items()}
        total, delivering = each["cpu_seconds"], each["consumer_seconds"]
        pulling = total - delivering - each["worker_seconds"] - each["reader_seconds"]
        parts = [pulling, delivering, max(0, timed["locked_seconds"]) / timed["samples"]]
        share = min(1, sum(parts) / total)
        if workload.name == "photos":
            study.require(
                1 / share > LEAST_CORES_FOR_PHOTOS,
                f"photos can use over {LEAST_CORES_FOR_PHOTOS} cores",
            )
        times = (f"{seconds * 1e9:,.1f}" for seconds in (total, *parts))
        return [workload.name, *times, f"{share:.2%}", f"{1 / share:.0f}"]

    parts = ["Pulling", "Delivering", "Under locks"]
    headings = ["CPU ns a sample", "In all", *parts, "Serial share", "Cores at the limit"]
    print_table(headings, [row(workload) for workload in HEADLINES])
