"""Tunes and times a peer on one workload.

A peer's script has one function for each kind of recipe. It takes the recipe, a width (a count of
threads or workers) and the input's parameters, and returns an endless iterator of full batches.
The script is called with a request as JSON. It prints the trials' rates, and then a line of JSON.
"""

import json
import math
import multiprocessing
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from recipes import Photos, Recipe
from workloads import WORKLOADS

TRIAL_WARM_UP_SECONDS = 0.3
TRIAL_SECONDS = 0.8
TYPE_NAMES = {"float16": "f16", "float32": "f32", "int32": "i32", "int64": "i64"}

# Each batch holds the recipe's fields, in their order.
Batches = Iterator[Sequence[Any]]
Functions = dict[type[Recipe], Callable[..., Batches]]


def batches_of(loader: Iterable[Sequence[Any]]) -> Batches:
    return iter(loader)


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


def describe(values: Any) -> dict[str, Any]:
    return {
        "type": TYPE_NAMES.get(values.dtype.name, values.dtype.name),
        "shape": values.shape,
        "low": float(values.min()),
        "high": float(values.max()),
    }


class Consumer:
    """Takes a batch from each worker at a time, since workers finish their batches together."""

    def __init__(self, batches: Batches, batch_size: int, width: int) -> None:
        self.batches = batches
        self.batch_size = batch_size
        self.workers = max(width, 1)

    def take(self, samples: int, least_seconds: float) -> tuple[int, float]:
        """Takes that many samples until the time has passed. Returns their count and the time."""
        steps = math.ceil(samples / self.batch_size / self.workers) * self.workers
        start, taken = time.perf_counter(), 0
        while not taken or time.perf_counter() - start < least_seconds:
            for _ in range(steps):
                if (size := len(next(self.batches)[0])) != self.batch_size:
                    sys.exit(f"expected batches of {self.batch_size}, got one of {size}")
            taken += steps * self.batch_size
        return taken, time.perf_counter() - start


def try_width(start: Callable[[int], Consumer], width: int, cached_samples: int) -> float:
    """A brief measurement. It runs in a fork, which saves the imports and leaves nothing behind."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            consumer = start(width)
            consumer.take(cached_samples + 1, 0)
            consumer.take(1, TRIAL_WARM_UP_SECONDS)
            samples, seconds = consumer.take(1, TRIAL_SECONDS)
            os.write(writer, b"%f" % (samples / seconds))
        except BaseException:
            traceback.print_exc()
        finally:
            leave()
    os.close(writer)
    rate = os.read(reader, 64)
    os.close(reader)
    os.waitpid(child, 0)
    return float(rate or sys.exit(f"the trial of width {width} failed"))


def leave() -> None:
    """Ends at once, since an endless loader has no orderly way to stop."""
    sys.stdout.flush()
    sys.stderr.flush()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(0)


def main(
    version: str,
    functions: Functions,
    width_name: str,
    widths: Iterable[int],
    to_numpy: Callable[[Any], Any] = np.asarray,
    convert: Callable[..., dict[str, str]] = lambda _, **params: params,
) -> None:
    """`convert` may rewrite the input in the peer's own format, which is not timed."""
    request = json.loads(sys.argv[1])
    recipe = WORKLOADS[request["workload"]].recipe
    params, epoch = convert(recipe, **request["params"]), request["samples"]

    def start(width: int) -> Consumer:
        batches = functions[type(recipe)](recipe, width, **params)
        return Consumer(batches, recipe.batch_size, width)

    cached_samples = epoch if isinstance(recipe, Photos) and recipe.is_cached else 0
    best, *others = sorted(set(widths))
    if others:
        rates = {width: try_width(start, width, cached_samples) for width in (best, *others)}
        best = max(rates, key=rates.__getitem__)
        print("trials:", ", ".join(f"{width_name}={n}: {rate:,.0f}" for n, rate in rates.items()))

    began = time.perf_counter()
    consumer = start(best)
    first = next(consumer.batches)
    first_batch_seconds = time.perf_counter() - began
    fields = [describe(to_numpy(field)) for field in first]
    del first
    consumer.take(epoch, request["round_seconds"])

    cpu_start = cpu_seconds()
    rounds = [consumer.take(epoch, request["round_seconds"]) for _ in range(request["rounds"])]
    report = {
        "rounds": rounds,
        "cpu_seconds": cpu_seconds() - cpu_start,
        "peak_bytes": peak_bytes(),
        "version": version,
        "setting": f"{width_name}={best}",
        "first_batch_seconds": first_batch_seconds,
        "fields": fields,
    }
    print(json.dumps(report))
    leave()
