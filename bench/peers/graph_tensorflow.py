"""Times one function of bench/pipelines/graph.pipe in TensorFlow, in each form that may be fastest.

Called as `SCRIPT NAME BATCH_SIZE ROUNDS ROUND_SECONDS`, it prints one line of JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

CORES = len(os.sched_getaffinity(0))
LENGTH = 65536
RAMP = tf.range(LENGTH, dtype=tf.float32) / LENGTH

# Gives a tensor of results, with the shape that it is passed.
Function = Callable[[list[int]], Any]


def product(side: int) -> Function:
    def evaluate(batch: list[int]) -> Any:
        a, b = (tf.random.uniform([*batch, side, side]) for _ in range(2))
        return tf.reduce_mean(tf.matmul(a, b), [-2, -1])

    return evaluate


def chain(batch: list[int]) -> Any:
    x = RAMP + tf.random.uniform([*batch, 1])
    root = tf.sqrt(tf.abs(x * 1.5 - 0.25) + 1.0)
    return tf.reduce_mean(tf.exp(tf.maximum(tf.tanh(root) * x, 0.1)) / 3.0, -1)


def graph_forms(function: Function, batch_size: int) -> dict[str, Callable[[], Any]]:
    """A concrete function skips the matching of arguments, which costs more than a small graph."""
    bodies = {
        "one call each": lambda: function([]),
        "a loop in the graph": lambda: tf.map_fn(lambda _: function([]), tf.zeros(batch_size)),
        "batched": lambda: function([batch_size]),
    }
    return {
        name + (", XLA" if jit else ""): tf.function(
            body, jit_compile=jit, autograph=False
        ).get_concrete_function()
        for name, body in bodies.items()
        for jit in (False, True)
    }


def time_round(call: Callable[[], Any], callers: int, seconds: float) -> float:
    """Seconds for each result, all of which are fetched."""
    start = time.perf_counter()

    def repeat(_: int) -> int:
        results = 0
        while results == 0 or time.perf_counter() - start < seconds:
            results += call().numpy().size
        return results

    with ThreadPoolExecutor(callers) as pool:
        results = sum(pool.map(repeat, range(callers)))
    return (time.perf_counter() - start) / results


def measure(forms: dict[str, Callable[[], Any]], rounds: int, seconds: float) -> dict[str, Any]:
    """Tries each form briefly, from one thread and from one for each core, then times the best."""
    for call in forms.values():
        call()
    settings = [(name, callers) for name in forms for callers in sorted({1, CORES})]
    name, callers = min(settings, key=lambda s: time_round(forms[s[0]], s[1], seconds / 2))
    return {
        "form": name + (f", from {callers} threads" if callers > 1 else ""),
        "seconds": [time_round(forms[name], callers, seconds) for _ in range(rounds)],
        "values": np.concatenate([forms[name]().numpy().ravel() for _ in range(4)]).tolist(),
    }


def main() -> None:
    name, batch_size, rounds, seconds = sys.argv[1:]
    function = chain if name == "chain" else product(int(name.removeprefix("matmul")))
    graphs = graph_forms(function, int(batch_size))
    columns = {
        "eager": {"one call each": lambda: function([])},
        "function": {"one call each": graphs["one call each"]},
        "best": graphs,
    }
    timed = {key: measure(forms, int(rounds), float(seconds)) for key, forms in columns.items()}
    print(json.dumps({"version": tf.__version__, **timed}))


if __name__ == "__main__":
    main()
