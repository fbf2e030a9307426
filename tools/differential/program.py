"""What the tester needs of a pipeline, and the file that holds several."""

import gzip
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .generator import ZERO
from .tree import Node

CONSTANTS = {"INF": "const INF = f64(1) / f64(0)", "NAN": "const NAN = f64(0) / f64(0)"}
DATA_FILES = {
    "plain.bin": bytes(range(7, 20)),
    "packed.gz": gzip.compress(bytes(range(9)), mtime=0),
}


@dataclass(frozen=True)
class Outcome:
    """What a run printed. The messages are those of failed elements."""

    outputs: tuple[str, ...]
    error: str = ""
    skipped: int | None = None  # Not known for a run that failed, or that was resumed by seeking.
    warnings: frozenset[str] = frozenset()  # For a few of the skipped, and some read ahead.


class Pipeline(Protocol):
    """Its `str` is an expression that gives a dataset."""

    def trees(self) -> Sequence[Node]: ...

    def options(self) -> tuple[str, ...]:
        """For every run."""

    def objection(self, outcome: Outcome) -> str | None:
        """What an independent evaluation finds wrong with the outcome."""

    def simplifications(self) -> Iterator["Pipeline"]:
        """The greatest steps first. Some may use a name that they no longer bind."""


def source(pipelines: Sequence[Pipeline]) -> str:
    """A file with the pipelines p0, p1 and so on."""
    items = [item for p in pipelines for tree in p.trees() for item in tree.items()]
    items += [f"pipeline p{n}({ZERO}: i64 = 0) {{\n  {p}\n}}" for n, p in enumerate(pipelines)]
    text = "\n".join(dict.fromkeys(items))
    return "".join(f"{line}\n" for name, line in CONSTANTS.items() if name in text) + text + "\n"


def names_in(text: str) -> set[str]:
    """The names that a Generator made."""
    return set(re.findall(r"\bv\d+\b", text))


def write_data(folder: Path, text: str) -> None:
    """Writes the files that a program reads."""
    for name, data in DATA_FILES.items():
        if name in text:
            (folder / name).write_bytes(data)
