"""What a campaign is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Setting:
    build: Path
    # An empty folder of its own, which is kept if there are faults.
    folder: Path
    seed: int = 0
    # Only the part that CI runs, which takes seconds.
    quick: bool = False

    @property
    def pipec(self) -> Path:
        return self.build / "bin" / "pipec"


@dataclass
class Outcome:
    # Such as {"kills survived": 200}.
    figures: dict[str, object] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
