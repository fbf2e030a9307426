"""Checks random programs, and writes each fault as a small .pipe file."""

import argparse
import itertools
import math
import random
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .bodies import random_body
from .checking import find_faults
from .operators import random_chain
from .program import Pipeline, source
from .running import Runner
from .shrinking import shrink, write_reproducer
from .ways import DEVICE_WAYS, OPTIMIZED, REFERENCE, Way, one_varied_way, varied_ways

PIPELINES_PER_PROGRAM = 6
SHORT_PIPELINE = 600  # characters


def random_program(seed: int, longest: float = math.inf) -> list[Pipeline]:
    """Every third is about operators, and the others are about bodies."""
    rng, numbers = random.Random(seed), itertools.count()
    make = random_chain if seed % 3 == 2 else random_body
    drawn = (make(rng, numbers) for _ in itertools.count())
    fitting = (pipeline for pipeline in drawn if len(source([pipeline])) <= longest)
    return list(itertools.islice(fitting, PIPELINES_PER_PROGRAM))


def brisk_program(seed: int) -> list[Pipeline]:
    """Three in four have only short pipelines, since compiling takes most of the time."""
    return random_program(seed, SHORT_PIPELINE) if seed % 4 else random_program(seed)


def random_device_program(seed: int) -> list[Pipeline]:
    rng, numbers = random.Random(seed), itertools.count()
    bodies = (random_body(rng, numbers).moved_to_device() for _ in itertools.count())
    return list(itertools.islice(filter(None, bodies), PIPELINES_PER_PROGRAM))


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/differential.sh", description=__doc__)
    add = parser.add_argument
    add("--pipec", type=Path, required=True, help="the command to test; by default the built one")
    add("--seed", type=int, default=0, help="of the first program; each next one adds 1")
    add("--count", type=int, help="stop after so many programs")
    add("--seconds", type=float, help="start no program after this time")
    add("--out", type=Path, default=Path("faults"), help="the folder for the files (faults)")
    add("--attempts", type=int, default=300, help="smaller programs to try for a fault (300)")
    add("--timeout", type=float, default=120, help="seconds after which pipec hangs (120)")
    add("--quick", action="store_true", help="compare only the reference and -O2")
    add("--brisk", action="store_true", help="shorter programs, each run in one varied way")
    add("--driver", type=Path, help="compare the GPU's kernels, on the test driver in this folder")
    add("--show", action="store_true", help="print the program of --seed, and run nothing")
    return parser.parse_args(words)


def choose_ways(
    arguments: argparse.Namespace, seed: int, pipelines: Sequence[Pipeline]
) -> Sequence[Way]:
    if arguments.driver:
        return (REFERENCE, *DEVICE_WAYS[arguments.quick :])
    if arguments.quick:
        return (REFERENCE, OPTIMIZED)
    return (one_varied_way if arguments.brisk else varied_ways)(seed, source(pipelines))


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    driver = arguments.driver and arguments.driver.resolve()
    make: Callable[[int], list[Pipeline]] = brisk_program if arguments.brisk else random_program
    if driver:
        make = random_device_program
    if arguments.show:
        print(source(make(arguments.seed)), end="")
        return 0
    started, programs, faults = time.monotonic(), 0, 0
    for seed in itertools.islice(itertools.count(arguments.seed), arguments.count):
        if arguments.seconds is not None and time.monotonic() - started > arguments.seconds:
            break
        with tempfile.TemporaryDirectory() as folder:
            runner = Runner(
                [str(arguments.pipec.resolve())], Path(folder), arguments.timeout, driver
            )
            pipelines = make(seed)
            for fault in find_faults(runner, pipelines, choose_ways(arguments, seed, pipelines)):
                path = arguments.out / f"seed-{seed}-fault-{faults}.pipe"
                print(f"{path}: {fault.ways[-1].name}: {fault.kind}", flush=True)
                write_reproducer(fault, path)  # In case shrinking is interrupted.
                write_reproducer(shrink(runner, fault, arguments.attempts), path)
                faults += 1
        programs += 1
        if programs % 20 == 0:
            print(f"{programs} programs so far, {faults} faults", file=sys.stderr)
    print(f"{programs} programs of {PIPELINES_PER_PROGRAM} pipelines, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
