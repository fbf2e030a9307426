"""The results of a comparison, and the JSON file that keeps them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from measurement import Measurement
from script import BenchError
from workloads import MAIN_PEERS, WORKLOADS

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    """Of one workload, whose loaders were all timed in one run."""

    machine: str
    loaders: dict[str, Measurement]
    failures: list[str]

    @property
    def fastest_peer(self) -> str | None:
        timed = (name for name in MAIN_PEERS if name in self.loaders)
        return max(timed, key=lambda name: self.loaders[name].rate, default=None)

    def lead_over(self, name: str | None) -> float | None:
        """pipec's rate over another loader's, if both were timed."""
        if name is None or not {"pipec", name} <= self.loaders.keys():
            return None
        return self.loaders["pipec"].rate / self.loaders[name].rate


Results = dict[str, Result]


def save(results: Results, path: Path) -> None:
    workloads = {name: asdict(results[name]) for name in WORKLOADS if name in results}
    path.write_text(json.dumps({"format": FORMAT_VERSION, "workloads": workloads}, indent=1) + "\n")


def load(path: Path) -> Results:
    try:
        stored = json.loads(path.read_text())
        if stored["format"] != FORMAT_VERSION:
            raise BenchError(f"{path} has format {stored['format']}, not {FORMAT_VERSION}")
        return {
            workload: Result(
                result["machine"],
                {name: Measurement(**values) for name, values in result["loaders"].items()},
                result["failures"],
            )
            for workload, result in stored["workloads"].items()
            if workload in WORKLOADS
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchError(f"cannot read results from {path}: {error!r}") from error


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    decimals = next((d for d in range(6) if value * 10**d >= 100), 6)
    return f"{value:,.{decimals}f}"
