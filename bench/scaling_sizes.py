"""The checks of bench/scaling.sh that make the data or the program ten times as large."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from inputs import SYSTEM_PYTHON, kept
from probe import (
    ONE_EPOCH,
    ONE_OUTPUT,
    Figures,
    Probe,
    Ratio,
    Study,
    in_turns,
    print_table,
    probe_workload,
)
from script import BENCH, run
from workloads import WORKLOADS

FACTOR = 10
MOST_GROWTH = 11
# These runs are long, so they get fewer rounds.
MOST_ROUNDS = 3
PROGRAMS = BENCH / "pipelines"

# As in ImageNet.
CLASSES, CLASS_FILES = 1000, 1300
MOST_FIRST_BATCH_SECONDS = 5
# What an index may take for each item, beside the path of a file.
MOST_BYTES_A_FILE = 64
MOST_BYTES_A_RECORD = 16

HEADINGS = ["Seconds", f"At {FACTOR} times", "Growth", "Peak MB", f"At {FACTOR} times"]


def compare(
    study: Study, title: str, key: str, measure: Callable[[int], Figures]
) -> tuple[list[object], float, float]:
    """Measures at 1 and at FACTOR times. Gives a row, the longer time and the added memory."""
    runs = in_turns([1, FACTOR], min(study.rounds, MOST_ROUNDS), measure)
    short, long = ([run[key] for run in each] for each in runs.values())
    less, more = (median(run["peak_bytes"] for run in each) for each in runs.values())
    growth = Ratio.of(long, short)
    study.require(growth.median <= MOST_GROWTH, f"time grows at most {MOST_GROWTH} times: {title}")
    times = (f"{median(seconds):.3f}" for seconds in (short, long))
    return (
        [title, *times, growth, f"{less / 1e6:.0f}", f"{more / 1e6:.0f}"],
        median(long),
        more - less,
    )


def compare_inputs(
    study: Study, title: str, probe: Probe, inputs: dict[int, Path], until: int
) -> tuple[list[object], float, float]:
    (name,) = probe.params
    key = "first_output_seconds" if until == ONE_OUTPUT else "first_epoch_seconds"
    return compare(study, title, key, lambda n: replace(probe, params={name: inputs[n]}).run(until))


def probe_program(study: Study, pipeline: str, parameter: str) -> Probe:
    artifact = study.pipec.build_artifact("scaling", PROGRAMS / "scaling.pipe")
    return Probe(study.pipec.build, artifact, pipeline, {parameter: ""})


def write_folder(classes: int, root: Path) -> None:
    """The files of a class are hard links to one tiny JPEG."""
    draw = "import sys, PIL.Image as i; i.new('RGB', (32, 32), 'teal').save(sys.argv[1])"
    run([SYSTEM_PYTHON, "-c", draw, root.with_suffix(".jpg")])
    photo = root.with_suffix(".jpg").read_bytes()
    root.with_suffix(".jpg").unlink()
    for label in range(classes):
        folder = root / f"n{label:08}"
        folder.mkdir(parents=True)
        first, *others = (f"{folder}/{folder.name}_{n}.JPEG" for n in range(CLASS_FILES))
        Path(first).write_bytes(photo)
        for other in others:
            os.link(first, other)


def files(study: Study) -> None:
    roots = {
        n: kept(study.inputs, "folder", n, partial(write_folder, CLASSES * n // FACTOR))
        for n in (1, FACTOR)
    }
    photos = probe_workload(study.pipec, WORKLOADS["photos"], {"root": roots[FACTOR]})
    # This brings the directories into the system's cache.
    photos.run(ONE_OUTPUT)
    first, seconds, added = compare_inputs(study, "the first batch", photos, roots, ONE_OUTPUT)
    sizes = probe_program(study, "file_sizes", "root")
    epoch, _, _ = compare_inputs(study, "an epoch that reads each", sizes, roots, ONE_EPOCH)

    count = CLASSES * CLASS_FILES
    print_table([f"{count // FACTOR:,} files", *HEADINGS], [first, epoch])
    each = added / (count - count // FACTOR)
    path = len(str(next(roots[FACTOR].glob("*/*"))))
    print(f"A file adds {each:.0f} bytes, and its path has {path}.\n")
    study.require(each <= path + MOST_BYTES_A_FILE, "files add no more memory than their index")
    study.require(
        seconds <= MOST_FIRST_BATCH_SECONDS,
        f"{count:,} files give a batch within {MOST_FIRST_BATCH_SECONDS} s",
    )


def records(study: Study) -> None:
    workload = WORKLOADS["records"]
    data = study.input(workload)
    short = Path(data.params["path"])

    def repeat(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines([short.read_bytes()] * FACTOR)
            # Writing it back to the disk would disturb the timing.
            os.fsync(file.fileno())

    paths = {1: short, FACTOR: kept(study.inputs, "records", short, repeat)}
    # No stored index is used, so that making it counts.
    os.environ["PIPEC_INDEX_CACHE_MB"] = "0"
    rows = []
    for title, probe in (
        ("an epoch in order", study.probe(workload)),
        ("indexing, and an epoch shuffled", probe_program(study, "shuffled_records", "path")),
    ):
        row, _, added = compare_inputs(study, title, probe, paths, ONE_EPOCH)
        rows.append(row)
        study.require(
            added <= MOST_BYTES_A_RECORD * data.samples * (FACTOR - 1),
            f"records add no more memory than their index: {title}",
        )
    print_table([f"{data.samples:,} records", *HEADINGS], rows)


def many_stages(count: int) -> str:
    steps = (
        f"let rows = rows.map(x => x * x + {n})"
        if n % 3
        else f"let rows = rows.filter(x => x != {n})"
        for n in range(count)
    )
    return "\n".join(["let rows = range(100000)", *steps, "rows.batch(256)"])


def long_arithmetic(count: int) -> str:
    steps = (f"let x = x * x + {n}" for n in range(count // 2))
    return "\n".join(["range(100000).map(x => {", *steps, "x }).batch(256)"])


def many_augmentations(count: int) -> str:
    start = "range(1000).map(n => { let x = tensor([32, 32, 3], (y, x, c) => f32(n + y * x + c))"
    steps = (
        f"let x = if random_uniform() < 0.5 {{ x * 0.9 + mean(x) / {n + 10}.0 }} else {{ x }}"
        for n in range(count)
    )
    return "\n".join([start, *steps, "x }).batch(256)"])


LONG_PROGRAMS = {
    "maps and filters": (80, many_stages),
    "operations in one body": (400, long_arithmetic),
    "random augmentations in one body": (10, many_augmentations),
}


def compile_and_run(study: Study, write: Callable[[int], str], count: int, factor: int) -> Figures:
    program = study.pipec.scratch / "long.pipe"
    program.write_text(f"pipeline main() {{\n{write(count * factor)}\n}}\n")
    command: list[str | Path] = [study.pipec.build / "bin" / "pipec", "run", program, "--json"]
    start = time.perf_counter()
    report: Figures = json.loads(run(command, {"PIPEC_CACHE_SIZE": "0"}))
    return {"seconds": time.perf_counter() - start, "peak_bytes": report["peak_rss_bytes"]}


def programs(study: Study) -> None:
    rows = [
        compare(study, f"{count} {what}", "seconds", partial(compile_and_run, study, write, count))
        for what, (count, write) in LONG_PROGRAMS.items()
    ]
    print_table(["Compiling, and an epoch", *HEADINGS], [row for row, _, _ in rows])
