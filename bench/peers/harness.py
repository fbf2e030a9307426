"""What the peers' scripts share: the recipes' constants, the input, and the timing.

Each script is called as `SCRIPT WORKLOAD WIDTH TIMED_EPOCHS [NAME=VALUE]...`, where the width is
its count of threads or workers, and prints one line of JSON.
"""

import gzip
import json
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

PHOTO_BATCH = 64
PHOTO_SIDE = 224
PHOTO_MEAN = [123.675, 116.28, 103.53]
PHOTO_STD = [58.395, 57.12, 57.375]
CROP_AREA = (0.08, 1.0)
CROP_RATIO = (3 / 4, 4 / 3)
ERASING_CHANCE = 0.25
MIXUP_ALPHA = 0.2
MIXUP_CLASSES = 1000

SMALL_BATCH = 256
SMALL_SIDE = 28
SMALL_PAD = 4
SMALL_MEAN = 72.9
SMALL_STD = 90.0

RECORD_BATCH = 1024
NUMERIC_FEATURES = 13
CATEGORICAL_FEATURES = 26
HASH_BUCKETS = 1_000_000

INCREMENT_BATCH = 256

# The shape and the type of a full batch's first field.
OUTPUTS = {
    "photos": ((PHOTO_BATCH, 3, PHOTO_SIDE, PHOTO_SIDE), "float32"),
    "photos-cached": ((PHOTO_BATCH, 3, PHOTO_SIDE, PHOTO_SIDE), "float32"),
    "photos-augmented": ((PHOTO_BATCH, 3, PHOTO_SIDE, PHOTO_SIDE), "float32"),
    "small-images": ((SMALL_BATCH, SMALL_SIDE, SMALL_SIDE, 1), "float32"),
    "records": ((RECORD_BATCH, CATEGORICAL_FEATURES), "int64"),
    "increment": ((INCREMENT_BATCH,), "int64"),
}

# Each call is the next epoch, and yields the first field of each batch.
Epoch = Callable[[], Iterable[Any]]


def list_photos(root: str) -> tuple[list[str], list[int]]:
    classes = sorted(Path(root).iterdir())
    photos = [path for folder in classes for path in sorted(folder.iterdir())]
    return [str(path) for path in photos], [classes.index(path.parent) for path in photos]


def read_small_images(images: str, labels: str) -> tuple[Any, Any]:
    def read(path: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress(Path(path).read_bytes()), np.uint8, offset=header)

    pixels = read(images, 16).reshape(-1, SMALL_SIDE, SMALL_SIDE, 1)
    return pixels.copy(), read(labels, 8).astype(np.int64)


def cpu_seconds() -> float:
    """Of this process and its workers."""
    ticks = 0
    for worker in multiprocessing.active_children():
        fields = Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def peak_bytes() -> int:
    """This process's peak or, if that is more, what it and its workers now hold between them."""

    def read(path: str, field: str) -> int:
        return 1024 * int(re.findall(rf"^{field}:\s*(\d+)", Path(path).read_text(), re.M)[0])

    processes = [os.getpid(), *(worker.pid for worker in multiprocessing.active_children())]
    together = sum(read(f"/proc/{pid}/smaps_rollup", "Pss") for pid in processes)
    return max(read("/proc/self/status", "VmHWM"), together)


def warm_up(workload: str, epoch: Epoch, to_numpy: Callable[[Any], Any]) -> None:
    """Runs an epoch, and checks that it gives what the workload asks for."""
    shape, dtype = OUTPUTS[workload]
    for index, batch in enumerate(epoch()):
        if index > 0:
            continue
        values = to_numpy(batch)
        if values.shape[1:] != shape[1:] or len(values) > shape[0] or values.dtype != dtype:
            sys.exit(f"expected {dtype}{list(shape)}, got {values.dtype}{list(values.shape)}")
        if dtype == "float32" and not (abs(values).max() < 3 and values.std() > 0.1):
            sys.exit("the images are not normalised")


def main(
    version: str,
    workloads: dict[str, Callable[..., Epoch]],
    to_numpy: Callable[[Any], Any] = np.asarray,
) -> None:
    workload, width, count, *bindings = sys.argv[1:]
    epoch = workloads[workload](int(width), **dict(b.split("=", 1) for b in bindings))
    warm_up(workload, epoch, to_numpy)

    epochs = []
    cpu_start = cpu_seconds()
    start = time.perf_counter()
    for _ in range(int(count)):
        samples = sum(len(batch) for batch in epoch())
        end = time.perf_counter()
        epochs.append((samples, end - start))
        start = end
    cpu = cpu_seconds() - cpu_start
    report = {"version": version, "cpu_seconds": cpu, "peak_bytes": peak_bytes(), "epochs": epochs}
    print(json.dumps(report))
