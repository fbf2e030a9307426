"""What a trainer and its actors send each other."""

import traceback
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

from ray import ObjectRef, cloudpickle

from ._plan import Structure


@dataclass(frozen=True)
class Job:
    """All that an actor needs to open the pipeline, so that it shares no file with the trainer."""

    version: str
    artifact: bytes
    plugins: list[bytes]
    options: dict[str, Any]
    """For `pipec.load`."""
    environment: dict[str, str | None]
    """Variables of the trainer that the runtime reads."""
    folder: str
    """The trainer's working directory."""


class Share(NamedTuple):
    """An actor's part of the job. Every call has it, since any may be a new process's first."""

    job: "ObjectRef[Job]"
    part: int
    parts: int


class Cursor(NamedTuple):
    """Where a call expects its actor to be."""

    move: int
    """Counts the trainer's moves. Moving to the same place again retries what failed there."""
    state: bytes


class Description(NamedTuple):
    pipeline: str
    fields: list[tuple[str, str]]
    element: Structure
    classes: list[str]
    rank: int
    world: int


class Output(NamedTuple):
    fields: list[Any]
    state: bytes
    """Of the whole run, just after this output."""
    samples: int
    skipped: int


class End(NamedTuple):
    """The actor has no more outputs in this epoch."""

    state: bytes
    skipped: int


class Notice(NamedTuple):
    is_skip: bool
    text: str


class Failure:
    """Carries an exception as a value, with the cause and traceback that pickling would drop."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def raise_(self) -> NoReturn:
        raise self.error

    def __reduce__(self) -> tuple[Any, ...]:
        cause = self.error.__cause__
        trace = "".join(traceback.format_exception(cause)).rstrip() if cause else ""
        try:
            pickled = cloudpickle.dumps(cause)  # type: ignore[no-untyped-call]
        except Exception:
            pickled = b""
        return _unpickle_failure, (self.error, pickled, trace)


def _unpickle_failure(error: BaseException, pickled_cause: bytes, trace: str) -> Failure:
    if trace:
        try:
            cause = cloudpickle.loads(pickled_cause)
        except Exception:  # It holds a lock, say, or its class is unknown here.
            cause = RuntimeError("the exception could not be sent from the actor")
        cause.add_note(f"On the actor:\n{trace}")
        error.__cause__ = cause
    return Failure(error)


Event: TypeAlias = Output | End | Notice | Failure


class Bundle(NamedTuple):
    """What one call yields. It is empty if nothing was ready in time."""

    events: list[Event]
    size: int
    """Roughly its bytes."""
    stats: dict[str, int | float]
    """The totals of the process that made it."""
    process: str
    """Tells a restarted actor from the one before."""
