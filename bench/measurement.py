"""What a loader's process reports, and the check of its output against the recipe."""

import json
import statistics
from dataclasses import dataclass, replace
from typing import Any

from recipes import Field
from script import BenchError


@dataclass(frozen=True)
class Timing:
    """A round is as many whole epochs as last at least `round_seconds`."""

    rounds: int = 5
    round_seconds: float = 0.5


@dataclass(frozen=True)
class Measurement:
    version: str
    setting: str
    rates: list[float]
    cpu_seconds_per_sample: float
    peak_bytes: int
    first_batch_seconds: float

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    def pooled_with(self, other: "Measurement") -> "Measurement":
        """Of two runs of one loader, with as many rounds each."""
        return replace(
            self,
            rates=self.rates + other.rates,
            cpu_seconds_per_sample=(self.cpu_seconds_per_sample + other.cpu_seconds_per_sample) / 2,
            peak_bytes=max(self.peak_bytes, other.peak_bytes),
            first_batch_seconds=(self.first_batch_seconds + other.first_batch_seconds) / 2,
        )


def check_field(expected: Field, found: dict[str, Any]) -> None:
    if (
        found["type"] != expected.type
        or len(found["shape"]) != len(expected.shape)
        or any(e not in (f, None) for e, f in zip(expected.shape, found["shape"], strict=True))
    ):
        wanted = f"{expected.type}{list(expected.shape)}".replace("None", "?")
        raise BenchError(f"expected {wanted}, got {found['type']}{found['shape']}")
    low, high = found["low"], found["high"]
    is_narrow = expected.is_spread and high - low < (expected.high - expected.low) / 2
    if is_narrow or not expected.low <= low <= high <= expected.high:
        raise BenchError(
            f"expected values from {expected.low:g} to {expected.high:g}, got {low:g} to {high:g}"
        )


def read_report(output: str, fields: tuple[Field, ...], samples: int | None) -> Measurement:
    """Reads and checks the last line, which is JSON. An endless stream has no count of samples."""
    report = json.loads(output.splitlines()[-1])
    if len(report["fields"]) != len(fields):
        raise BenchError(f"expected {len(fields)} fields, got {len(report['fields'])}")
    for expected, found in zip(fields, report["fields"], strict=True):
        check_field(expected, found)
    if samples is not None and report["epoch_samples"] != samples:
        raise BenchError(f"expected {samples} samples in an epoch, got {report['epoch_samples']}")
    return Measurement(
        version=report["version"],
        setting=report["setting"],
        rates=[count / seconds for count, seconds in report["rounds"]],
        cpu_seconds_per_sample=report["cpu_seconds"] / sum(n for n, _ in report["rounds"]),
        peak_bytes=report["peak_bytes"],
        first_batch_seconds=report["first_batch_seconds"],
    )
