"""Makes one measurement for from_python.py, in the package's interpreter, and prints it as JSON."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pipec

BENCH = Path(__file__).resolve().parent

OPEN_SECONDS = 0.030
READ_SECONDS = 0.015
MAP_SECONDS = 0.030

# Each batch is large enough to be a chunk of its own, as a batch of photographs is.
READY_BATCHES = 32
READY = f"""
pipeline main() {{
  range(1000000).map(i => {{image: fill([3, 224, 224], f32(i)), label: i}})
    .batch(4).prefetch({2 * READY_BATCHES})
}}
"""


def photos(output: Any, root: str, epochs: str) -> list[float]:
    """The rate of each epoch after the first."""
    program = BENCH / "pipelines" / "photos.pipe"
    loader = pipec.load(program, "train", params={"root": root}, output=output)
    rates = []
    for _ in range(1 + int(epochs)):
        start = time.perf_counter()
        samples = sum(batch["image"].shape[0] for batch in loader)
        rates.append(samples / (time.perf_counter() - start))
    return rates[1:]


def hand_over(output: Any, runs: str) -> list[float]:
    """The seconds that it takes to get each batch of a full queue, and to drop the one before."""
    loader = pipec.load(source=READY, output=output)
    batches = iter(loader)
    batch = next(batches)
    seconds = []
    for _ in range(10 * int(runs)):
        tasks = None
        while tasks != (tasks := loader.stats()["tasks"]):
            time.sleep(0.05)
        for _ in range(READY_BATCHES):
            start = time.perf_counter()
            batch = next(batches)
            seconds.append(time.perf_counter() - start)
    del batch
    return seconds


def samples(count: int) -> Iterator[int]:
    time.sleep(OPEN_SECONDS)
    for index in range(count):
        time.sleep(READ_SECONDS)
        yield index


def slow(x: int) -> int:
    time.sleep(MAP_SECONDS)
    return x


def latency(pipeline: str, epochs: str, step: str, runs: str) -> list[float]:
    """The seconds of each run, from when its loader has been made."""
    program = BENCH / "latency" / "experiments.pipe"
    externs = {"samples": samples, "slow": slow}
    seconds = []
    for _ in range(int(runs)):
        with pipec.load(program, pipeline, externs=externs) as loader:
            start = time.perf_counter()
            for _ in range(int(epochs)):
                for _ in loader:
                    time.sleep(float(step))
            seconds.append(time.perf_counter() - start)
    return seconds


TASKS: dict[str, Callable[..., list[float]]] = {
    "photos": photos,
    "hand-over": hand_over,
    "latency": latency,
}

if __name__ == "__main__":
    print(json.dumps(TASKS[sys.argv[1]](*sys.argv[2:])))
