"""Times functions of tensors at -O0 and -O2, in eager TensorFlow and under tf.function.

A figure is the time that passes for each result, with every core in use. It covers the draws, the
function and the delivery of the result, but no compilation. Each result has draws of its own, and
each side's results are checked to vary, within the range that the function has.
"""

import argparse
import json
import math
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loaders import PEERS, Pipec, benchmarking
from script import BENCH, BenchError, argument_parser, describe_machine, positive, run, say

PROGRAM = BENCH / "pipelines" / "graph.pipe"
ROUND_SECONDS = 0.5


@dataclass(frozen=True)
class Case:
    title: str
    pipeline: str
    batch_size: int
    bounds: tuple[float, float]
    # The most that -O2 may take, in units of the time of tf.function's best form.
    target: float = 1.0


CASES = (
    Case("`mean(matmul(a, b))`, side 8", "matmul8", 4096, (0.8, 3.6)),
    Case("`mean(matmul(a, b))`, side 64", "matmul64", 128, (15, 17)),
    Case("`mean(matmul(a, b))`, side 512", "matmul512", 4, (127, 129), target=1.1),
    Case("ten steps on 65,536 floats", "chain", 16, (0.5, 1.5)),
)


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/graph.sh", __doc__)
    add = parser.add_argument
    add("--rounds", type=positive, default=5, help="rounds of each measurement (default: 5)")
    return parser.parse_args()


def check_values(case: Case, who: str, values: list[float]) -> None:
    low, high = case.bounds
    if len(set(values)) < 2 or not all(low < value < high for value in values):
        raise BenchError(f"{who} should give varying values from {low} to {high}: {values[:8]}")


def time_pipec(pipec: Pipec, case: Case, level: str, rounds: int) -> float:
    def last_line(calls: int, *options: str) -> Any:
        command: list[str | Path] = [pipec.build / "bin" / "pipec", "run", PROGRAM, level, *options]
        command += ["--pipeline", case.pipeline, "-p", f"calls={calls}"]
        command += ["-p", f"batch_size={case.batch_size}"]
        output = run(command, {"PIPEC_CACHE_DIR": str(pipec.scratch / "cache")})
        return json.loads(output.splitlines()[-1])

    check_values(case, f"pipec {level}", last_line(case.batch_size, "--print"))
    batch_seconds = last_line(2 * case.batch_size, "--json")["seconds"] / 2
    calls = case.batch_size * math.ceil(ROUND_SECONDS / batch_seconds)
    # The first epoch warms up.
    epochs = last_line(calls, "--json", f"--epochs={rounds + 1}")["epoch_seconds"][1:]
    return float(statistics.median(epochs) / calls)


def time_peer(case: Case, rounds: int) -> Any:
    python = PEERS["tensorflow"].python
    script = BENCH / "peers" / "graph_tensorflow.py"
    arguments = [case.pipeline, str(case.batch_size), str(rounds), str(ROUND_SECONDS)]
    return json.loads(run([python, "-BEs", script, *arguments]).splitlines()[-1])


def spell(seconds: float) -> str:
    unit, scale = ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def print_table(pipec: Pipec, rounds: int) -> bool:
    """Returns whether each case met its target."""
    print(
        "| Function | `-O0` | `-O2` | Eager | `tf.function` | At its best | Which is | Speed-up |"
    )
    print("|---|---:|---:|---:|---:|---:|---|---:|")
    met = True
    for case in CASES:
        ours = [time_pipec(pipec, case, level, rounds) for level in ("-O0", "-O2")]
        peer = time_peer(case, rounds)
        theirs = []
        for column in ("eager", "function", "best"):
            check_values(case, f"TensorFlow ({column})", peer[column]["values"])
            theirs.append(statistics.median(peer[column]["seconds"]))
        met &= ours[1] < case.target * min(theirs)
        times = " | ".join(map(spell, ours + theirs))
        speed_up = f"{min(theirs) / ours[1]:.2f}"
        print(f"| {case.title} | {times} | {peer['best']['form']} | {speed_up} |", flush=True)
    print(f"\nMedian of {rounds} rounds, beside TensorFlow {peer['version']},", end=" ")
    print(f"on {describe_machine()}.")
    return met


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        PEERS["tensorflow"].prepare()
        met = print_table(pipec, arguments.rounds)
    if not met:
        say("missed a target: ahead of tf.function on each, or within 10% at side 512")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
