"""Where a loader's time goes. docs/profiling.md explains the figures."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class PartProfile:
    """One kind of work in a stage, such as "reading", "decode_image" or "generated code"."""

    __module__ = "pipec"

    name: str
    location: str
    calls: int
    cpu_seconds: float
    thread_seconds: float


@dataclass(frozen=True)
class StageProfile:
    """A stage as it runs, which may be several operators of the program."""

    __module__ = "pipec"

    name: str
    location: str
    lines: list[int]
    nesting: int
    elements: int
    bytes: int
    cpu_seconds: float
    busy_seconds: float
    thread_wait_seconds: float
    input_wait_seconds: float
    output_wait_seconds: float
    width: float
    peak_width: int
    queue_depth: float
    queue_ready: float
    parts: list[PartProfile]


@dataclass(frozen=True)
class CacheForecast:
    """What a `cache()` after `location` would do, once it is full."""

    __module__ = "pipec"

    location: str
    bytes_per_element: float
    bytes: int | None
    samples_per_second: float


@dataclass(frozen=True)
class Profile:
    """The figures of a loader at one moment. Printing it gives the table of `pipec profile`."""

    __module__ = "pipec"

    seconds: float
    wait_seconds: float
    step_seconds: float
    samples: int
    threads: int
    stages: list[StageProfile]
    cache: CacheForecast | None
    advice: list[str]
    bottleneck: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def read_profile(figures: str, text: str) -> Profile:
    """From the runtime's JSON."""
    members = json.loads(figures)
    members["stages"] = [
        StageProfile(**stage | {"parts": [PartProfile(**part) for part in stage["parts"]]})
        for stage in members["stages"]
    ]
    members["cache"] = members["cache"] and CacheForecast(**members["cache"])
    return Profile(**members, text=text.removesuffix("\n"))
