"""Times the latency experiments in tf.data, tuned as its performance guide advises.

Called as `SCRIPT RUNS STEP_SECONDS NAME=EPOCHS...`, it prints one line of JSON.
"""

import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

AUTOTUNE = tf.data.AUTOTUNE
OPEN_SECONDS = 0.030
READ_SECONDS = 0.015
MAP_SECONDS = 0.030


def samples() -> Any:
    def generate() -> Iterator[int]:
        time.sleep(OPEN_SECONDS)
        for index in range(3):
            time.sleep(READ_SECONDS)
            yield index

    return tf.data.Dataset.from_generator(generate, output_signature=tf.TensorSpec((), tf.int64))


def slow(x: Any) -> Any:
    tf.py_function(lambda: time.sleep(MAP_SECONDS), [], ())
    return x


def build(name: str) -> Any:
    if name == "read":
        return samples()
    if name == "interleaved":
        return tf.data.Dataset.range(2).interleave(
            lambda _: samples(), cycle_length=2, num_parallel_calls=2
        )
    # With AUTOTUNE, no more calls than cores would overlap.
    mapped = samples().map(slow, num_parallel_calls=3)
    return mapped.cache() if name == "cached" else mapped


def time_run(name: str, epochs: int, step_seconds: float) -> float:
    """One iterator over a repeat, so that the prefetch runs on into the next epoch."""
    dataset = build(name).repeat(epochs).prefetch(AUTOTUNE)
    start = time.perf_counter()
    for _ in dataset:
        time.sleep(step_seconds)
    return time.perf_counter() - start


def main() -> None:
    runs, step_seconds, *experiments = sys.argv[1:]
    seconds = {}
    for name, epochs in (experiment.split("=") for experiment in experiments):
        times = [time_run(name, int(epochs), float(step_seconds)) for _ in range(int(runs) + 1)]
        seconds[name] = times[1:]
    print(json.dumps({"version": tf.__version__, "seconds": seconds}))


if __name__ == "__main__":
    main()
