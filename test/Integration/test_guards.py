"""Bounds on the work for each batch of the benchmark's programs, so that a slowdown needs no clock.

The work of starting is taken away by subtracting a short run from a longer one. The bounds leave
room for timing, which decides the size of chunks, but not for a task or a copy for each sample.
"""

import json
import os
from dataclasses import dataclass

import pytest
from harness import BUILD
from records import put
from small_workloads import PHOTO_HEIGHT, PHOTO_WIDTH, PHOTOS

SHORT, LONG = 2, 8


@dataclass(frozen=True)
class Bounds:
    """For one batch. Copies are those of libc, in bytes."""

    allocations: int
    tasks: float
    copied_bytes: int
    filled_bytes: int


KB = 1000
BOUNDS = {
    # 16 samples. libjpeg allocates for each image, and zeroes each block.
    "photos": Bounds(700, 15, 700 * KB, 1500 * KB),
    "photos-cached": Bounds(330, 15, 10 * KB, 50 * KB),
    # 256 samples. A kernel fills the frame of each.
    "small-images": Bounds(100, 4, 60 * KB, 400 * KB),
    # 1,024 samples.
    "records": Bounds(300, 16, 120 * KB, 800 * KB),
    "csv": Bounds(120, 4, 80 * KB, 10 * KB),
    # 256 samples, and many batches in a chunk.
    "increment": Bounds(2, 0.1, 200, 200),
    # 64 samples of 256 documents. Each token is copied into its row, and that into the batch.
    "packed-tokens": Bounds(300, 40, 380 * KB, 30 * KB),
}


def count_work(pipec, epochs, *arguments):
    """The counts of a whole run of loader.so."""
    counts = pipec.folder / "counts.json"
    usual = pipec.environment
    preload = {"LD_PRELOAD": str(BUILD / "lib/libtest-count-work.so"), "WORK_COUNTS": str(counts)}
    pipec.environment = usual | preload
    report = pipec.report("loader.so", *arguments, "--epochs", epochs, "--threads", 2)
    pipec.environment = usual
    return report | json.loads(counts.read_text())


def steady_work(pipec, workload, *options):
    """The counts of the epochs after the first few."""
    pipec("build", *workload.source, *options, "-o", "loader.so")
    short, long = (count_work(pipec, epochs, *workload.parameters) for epochs in (SHORT, LONG))
    return {name: long[name] - count for name, count in short.items() if isinstance(count, int)}


def excesses(work, bounds):
    each = {name: work[name] / work["outputs"] for name in vars(bounds)}
    return {name: count for name, count in each.items() if count > getattr(bounds, name)}


@pytest.mark.parametrize("name", BOUNDS)
def test_a_batch_takes_little_work(pipec, workload, name):
    assert excesses(steady_work(pipec, workload(name)), BOUNDS[name]) == {}


@pytest.mark.parametrize("name", BOUNDS)
def test_the_bounds_catch_a_pipeline_that_is_not_optimised(pipec, workload, name):
    found = excesses(steady_work(pipec, workload(name), "-O0"), BOUNDS[name])
    assert {"allocations", "tasks"} <= found.keys()


@pytest.mark.parametrize("name", ["photos", "small-images", "records"])
def test_the_bounds_catch_one_more_copy_of_each_sample(pipec, workload, name):
    work = steady_work(pipec, workload(name), "--disable-pass", "pipe-fuse-map-batch")
    assert "copied_bytes" in excesses(work, BOUNDS[name])


@pytest.mark.parametrize("name", ["photos", "records", "csv", "packed-tokens"])
def test_an_epoch_reads_its_input_once(pipec, workload, name):
    epoch_bytes = steady_work(pipec, workload(name))["bytes_read"] / (LONG - SHORT)
    assert 1 <= epoch_bytes / workload(name).input_bytes < 1.1


def test_a_photo_is_decoded_once_and_only_its_crop(pipec, workload):
    work = steady_work(pipec, workload("photos"))
    assert work["decodes"] == work["samples"] == (LONG - SHORT) * PHOTOS
    assert work["decoded_pixels"] / work["decodes"] < 0.6 * PHOTO_HEIGHT * PHOTO_WIDTH


@pytest.mark.parametrize("name", ["photos-cached", "small-images"])
def test_a_full_cache_reads_and_decodes_nothing(pipec, workload, name):
    work = steady_work(pipec, workload(name))
    assert work["samples"] > 0
    assert (work["decodes"], work["files_read"], work["bytes_read"]) == (0, 0, 0)


@pytest.mark.parametrize("reader", ['text_lines("part-*")', 'fixed_records("part-*", 8)'])
def test_shuffled_records_share_the_checks_of_their_files(pipec, reader):
    files, lines = 8, b"1234567\n" * 4096
    for file in range(files):
        put(pipec, f"part-{file}", lines)
    program = pipec.main(f"{reader}.shuffle().map(record => len(record)).batch(256)")
    pipec("build", program, "-o", "loader.so")
    # The checks are too few for a subtraction: those of starting vary by more.
    work = count_work(pipec, LONG)
    assert files * LONG <= work["file_checks"] < work["samples"] / 10


def test_no_more_threads_compute_than_there_are_cores(pipec):
    def count_threads(oversubscribes):
        pipec.environment["PIPEC_OVERSUBSCRIBE"] = str(oversubscribes)
        call = ["run", "loader.so", "--print", "--threads", 40]
        with pipec.start(*call, preexec_fn=lambda: os.sched_setaffinity(0, [core])) as process:
            process.stdout.readline()
            count = len(os.listdir(f"/proc/{process.pid}/task"))
            process.kill()
        return count

    core = min(os.sched_getaffinity(0))
    pipec("build", pipec.main("range(9).repeat().map(n => n + 1)"), "-o", "loader.so")
    # Beside the one worker, some threads only wait. Forty workers may not all have started yet.
    assert count_threads(0) <= 8 < count_threads(1)
