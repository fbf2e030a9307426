"""Runs pipec-probe-loader, and compares settings in turns, so that a machine's drift cancels."""

import json
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from inputs import Input, prepare_input
from loaders import Pipec
from script import CORES, run
from workloads import Workload

Key = TypeVar("Key")
Result = TypeVar("Result")
Figures = dict[str, float]

# In place of a time to run for.
ONE_OUTPUT, ONE_EPOCH = -1, 0


@dataclass(frozen=True)
class Probe:
    """A compiled pipeline with its parameters."""

    build: Path
    artifact: Path
    pipeline: str
    params: Mapping[str, object]

    def run(
        self, seconds: float, threads: int = CORES, cores: Sequence[int] = (), **environment: str
    ) -> Figures:
        """`cores` confines the whole process."""
        command: list[str | Path] = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
        command += [self.build / "bin" / "pipec-probe-loader", self.artifact, self.pipeline]
        command += [str(threads), str(seconds), *(f"{n}={v}" for n, v in self.params.items())]
        figures: Figures = json.loads(run(command, environment))
        return figures


def probe_workload(
    pipec: Pipec, workload: Workload, params: Mapping[str, object], *options: str
) -> Probe:
    name = f"{workload.name}-{len(list(pipec.scratch.glob('*.so')))}"
    artifact = pipec.compile(workload, options, name)
    return Probe(pipec.build, artifact, workload.pipeline, params)


@dataclass(frozen=True)
class Study:
    """What the checks of bench/scaling.sh share."""

    pipec: Pipec
    photos: Path
    inputs: Path
    rounds: int
    misses: list[str] = field(default_factory=list)

    def input(self, workload: Workload) -> Input:
        return prepare_input(workload, self.photos, 1, self.inputs)

    def probe(self, workload: Workload) -> Probe:
        return probe_workload(self.pipec, workload, self.input(workload).params)

    def require(self, holds: bool, bound: str) -> None:
        if not holds:
            self.misses.append(bound)


def rate(figures: Figures) -> float:
    return figures["samples"] / figures["seconds"]


def in_turns(
    keys: Sequence[Key], rounds: int, measure: Callable[[Key], Result]
) -> dict[Key, list[Result]]:
    """Measures each once in a round. Every other round goes backward."""
    results: dict[Key, list[Result]] = {key: [] for key in keys}
    for number in range(rounds):
        for key in reversed(keys) if number % 2 else keys:
            results[key].append(measure(key))
    return results


@dataclass(frozen=True)
class Ratio:
    """Of two measurements, taken within each round."""

    median: float
    lowest: float
    highest: float

    @staticmethod
    def of(above: Sequence[float], below: Sequence[float]) -> "Ratio":
        ratios = [a / b for a, b in zip(above, below, strict=True)]
        return Ratio(statistics.median(ratios), min(ratios), max(ratios))

    def __str__(self) -> str:
        digits = 4 if self.median < 0.01 else 3 if self.median < 0.1 else 2
        return f"{self.median:.{digits}f} ({self.lowest:.{digits}f} to {self.highest:.{digits}f})"


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print("| " + " | ".join(headings) + " |\n|---" + "|---:" * (len(headings) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
