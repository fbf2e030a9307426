"""The trainer's side of one actor: a bounded window of calls, read in order."""

import collections
import concurrent.futures
from typing import Any, NamedTuple

import ray

from ._errors import Error
from ._ray_messages import Bundle, Cursor, Event, Failure, Share

_MOST_CALLS = 4
_LARGEST_BUNDLE = 1 << 20
"""Outputs share a call up to this size, at which its fixed cost no longer matters."""
_LEVELS = ("cache_bytes", "peak_buffer_bytes")
"""Statistics that end with their process."""


class Call(NamedTuple):
    result: "ray.ObjectRef[Any]"
    future: "concurrent.futures.Future[Any]"
    """Makes Ray bring the result to this node as soon as it exists."""

    @staticmethod
    def of(result: "ray.ObjectRef[Any]") -> "Call":
        return Call(result, result.future())

    def wait(self, seconds: float) -> bool:
        return self.future.done() or bool(concurrent.futures.wait([self.future], seconds).done)


class Lane:
    def __init__(self, actor: Any, share: Share, window: int) -> None:
        self.actor = actor
        self.name = f"the actor {share.part} of {share.parts}"
        self._share = share
        self._window = window
        self._calls: collections.deque[Call] = collections.deque()
        self._events: collections.deque[Event] = collections.deque()
        self._cursor: Cursor | ray.ObjectRef[Cursor] | None = None
        self.answers = 0
        self._largest = 0
        self._process = ""
        self._stats: dict[str, int | float] = {}
        self._lost_stats: collections.Counter[str] = collections.Counter()

    def ask(self, method: str, *arguments: object) -> Call:
        """Makes a call outside the window."""
        return Call.of(getattr(self.actor, method).remote(self._share, *arguments))

    def start(self, cursor: Cursor, horizon: int | None) -> None:
        """Drops all that was fetched or asked for, and goes on from `cursor`."""
        # The calls are left to run out, which an actor that has moved on does at no cost.
        self._calls.clear()
        self._events.clear()
        self._cursor = cursor
        self._fill_window(horizon)

    def take(self, seconds: float, horizon: int | None) -> Event | None:
        """The next event, or None if none came in about that time."""
        if not self._events and self._calls[0].wait(seconds):
            bundle = self.result(self._calls.popleft())
            if isinstance(bundle, Failure):
                return bundle
            self._record(bundle)
            self._events.extend(bundle.events)
            self._fill_window(horizon)
        return self._events.popleft() if self._events else None

    def pending(self) -> "list[ray.ObjectRef[Any]]":
        return [call.result for call in list(self._calls) if not call.future.done()]

    def result(self, call: Call) -> Any:
        """What a finished call returned, or a Failure if Ray has given it up."""
        if cause := call.future.exception():
            error = Error(f"{self.name} has failed: {cause}")
            error.__cause__ = cause
            return Failure(error)
        return call.future.result()

    def stats(self) -> collections.Counter[str]:
        totals = self._lost_stats.copy()
        totals.update(self._stats)
        return totals

    def _fill_window(self, horizon: int | None) -> None:
        # Until the size of a bundle is known, one call runs at a time.
        fitting = self._window // self._largest if self._largest else 1
        size = max(1, min(self._window // (2 * _MOST_CALLS), _LARGEST_BUNDLE))
        while len(self._calls) < max(1, min(fitting, _MOST_CALLS)):
            # Ray hands each call the cursor of the one before, with no help from this thread.
            result, self._cursor = self.actor.fetch.options(num_returns=2).remote(
                self._share, self._cursor, size, horizon
            )
            self._calls.append(Call.of(result))

    def _record(self, bundle: Bundle) -> None:
        self.answers += 1
        self._largest = max(self._largest, bundle.size)
        if self._process not in ("", bundle.process):
            totals = {name: it for name, it in self._stats.items() if name not in _LEVELS}
            self._lost_stats.update({**totals, "actor_restarts": 1})
            self._stats = {}
        self._process = bundle.process
        self._stats = bundle.stats or self._stats
