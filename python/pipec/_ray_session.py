"""Stands in for the extension's session, and takes the outputs from the actors in turn."""

import collections
import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import ray

from ._errors import CancelledError, DataError, Error, UsageError, warn
from ._externs import _nest
from ._native import inspect_state
from ._ray_lane import Call, Lane
from ._ray_messages import Cursor, Description, End, Failure, Notice, Output

_SLICE_SECONDS = 0.1
_CLOSE_SECONDS = 10.0
"""How long the externs that are running get by default, before their actors are killed."""


class Position(NamedTuple):
    state: bytes
    epoch: int
    outputs: int
    """Counted from the start of the epoch, or from where its rest was dealt anew."""
    is_start: bool

    @staticmethod
    def of(state: bytes) -> "Position":
        at = inspect_state(state)
        return Position(state, at.epoch, at.outputs, is_start=at.dealt_before == at.outputs == 0)


class Watchdog:
    """Notices an actor that is silent. One that runs answers each second, if only to say wait."""

    def __init__(self, warning: float | None, timeout: float | None) -> None:
        self._warning = 60 if warning is None else warning
        self._timeout = 1800 if timeout is None else timeout
        self._silence = 0.0

    def reset(self) -> None:
        self._silence = 0.0

    def note_silence(self, lane: Lane, seconds: float) -> None:
        before, self._silence = self._silence, self._silence + seconds
        is_over = 0 < self._timeout <= self._silence
        if not (is_over or before < self._warning <= self._silence):
            return
        free = ray.available_resources().get("CPU", 0)
        text = (
            f"{lane.name} has not answered for {self._silence:.0f} s; it may be waiting for a "
            f"place in the cluster, where {free:g} of {ray.cluster_resources().get('CPU', 0):g} "
            "CPUs are free"
        )
        if is_over:
            self.reset()
            raise Error(text)
        warn(text)


class RaySession:
    """Output i of an epoch comes from lane i modulo their number."""

    device = None

    def __init__(
        self,
        lanes: list[Lane],
        threads: int,
        epochs: int | None,
        watchdog: Watchdog,
        close_timeout: float | None,
    ) -> None:
        self.threads = threads * len(lanes)
        self.closed = False
        self._lanes = lanes
        self._epochs = epochs
        self._watchdog = watchdog
        self._close_timeout = _CLOSE_SECONDS if close_timeout is None else close_timeout
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._worker = ray.get_runtime_context().get_worker_id()
        self._messages: collections.deque[Notice] = collections.deque()
        self._warned: set[str] = set()
        self._delivered = {"outputs": 0, "samples": 0, "skipped": 0, "wait_seconds": 0.0}
        self._last_stats: dict[str, int | float] = {}
        self._finishers: list[Callable[[Any], object]] = []
        self._moves = self._pass = 0
        self._has_pass_ended = False

        try:
            calls = [lane.ask("describe") for lane in lanes]
            answers: list[tuple[Description, bytes, list[str]]] = [
                self._await(lane, call) for lane, call in zip(lanes, calls, strict=True)
            ]
        except BaseException:
            self.close(wait=False)
            raise
        description, state, _ = answers[0]
        self.pipeline, self.fields, self._element, self.classes, self.rank, self.world = description
        for _, _, warnings in answers:
            for text in warnings:
                self._post(Notice(False, text))
        self._lengths: list[int | None] = []
        self._move_to(state)

    @property
    def epoch(self) -> int:
        return self._position.epoch

    def deliver_as(self, finishers: list[Callable[[Any], object]]) -> None:
        self._finishers = finishers

    def start_pass(self) -> int:
        with self._turn():
            if self._has_started and not self._failure:
                self.set_epoch(self.epoch + 1)
            self._has_pass_ended = False
            self._pass += 1
            return self._pass

    def advance(self, number: int, /) -> Any:
        with self._turn():
            if number != self._pass:
                raise UsageError(
                    "this pass was left when a later one began; a loader makes one pass at a time"
                )
            if self._has_pass_ended:
                raise StopIteration
            if self._failure:
                self._failure.raise_()
            try:
                return self._step()
            except BaseException:
                # An interrupt may have come between taking an event and counting it.
                self._is_flowing = False
                raise

    def take_message(self) -> Notice | None:
        try:
            return self._messages.popleft()
        except IndexError:
            return None

    def set_epoch(self, epoch: int, /) -> None:
        with self._turn():
            is_there = self._position.is_start and not self._failure
            if epoch != self.epoch or not (is_there or self._is_resuming):
                self._move_to(self._locate(epoch))

    def save_state(self) -> bytes:
        self._require_usable()
        return self._position.state

    def load_state(self, state: bytes, /) -> None:
        with self._turn():
            self._move_to(self._locate(state))
            self._is_resuming = True

    def length(self) -> int | None:
        with self._turn():
            if not self._lengths:
                lane = self._lanes[0]
                self._lengths.append(self._await(lane, lane.ask("length")))
            return self._lengths[0]

    def stats(self) -> dict[str, int | float]:
        totals = collections.Counter({"actor_restarts": 0})
        for lane in self._lanes:
            totals.update(lane.stats())
        return self._last_stats or {**totals, **self._delivered}

    def close(self, wait: bool) -> None:
        if self.closed:
            return
        self._last_stats = self.stats()
        self.closed = True
        lanes, self._lanes = self._lanes, []
        if os.getpid() != self._process or not self._is_connected():
            return
        try:
            if wait:
                closing = [lane.actor.close.options(max_task_retries=0).remote() for lane in lanes]
                closing += [result for lane in lanes for result in lane.pending()]
                seconds = self._close_timeout if 0 < self._close_timeout < math.inf else None
                ray.wait(closing, num_returns=len(closing), timeout=seconds)
        finally:
            for lane in lanes:
                ray.kill(lane.actor)

    def _move_to(self, state: bytes) -> None:
        self._position = Position.of(state)
        self._failure: Failure | None = None
        self._is_flowing = self._has_started = self._is_resuming = False

    def _locate(self, target: int | bytes) -> bytes:
        lane = self._lanes[0]
        state: bytes = self._await(lane, lane.ask("locate", target))
        return state

    def _step(self) -> Any:
        lanes, position = self._lanes, self._position
        horizon = None if self._epochs is None else max(self._epochs, position.epoch + 1)
        if not self._is_flowing:
            self._moves += 1
            for lane in lanes:
                lane.start(Cursor(self._moves, position.state), horizon)
            self._ends: list[End] = []
            self._is_flowing = True

        lane = lanes[(position.outputs + len(self._ends)) % len(lanes)]
        answers, start = lane.answers, time.monotonic()
        event = lane.take(_SLICE_SECONDS, horizon)
        waited = time.monotonic() - start
        self._delivered["wait_seconds"] += waited
        if self.closed:
            raise CancelledError("the loader was closed")
        if event is None and lane.answers == answers:
            self._watchdog.note_silence(lane, waited)
            return None
        self._watchdog.reset()

        if isinstance(event, Output) and self._ends:
            event = Failure(DataError(f"{lane.name} finds more data than the others"))
        match event:
            case Output():
                return self._deliver(event)
            case End():
                self._ends.append(event)
                if len(self._ends) == len(lanes):
                    self._end_epoch()
            case Notice():
                self._post(event)
            case Failure():
                self._failure, self._is_resuming = event, False
        return None

    def _deliver(self, event: Output) -> object:
        fields = [finish(it) for finish, it in zip(self._finishers, event.fields, strict=True)]
        output = _nest(self._element, fields)
        self._position = Position(event.state, self.epoch, self._position.outputs + 1, False)
        self._has_started, self._is_resuming = True, False
        self._delivered["outputs"] += 1
        self._delivered["samples"] += event.samples
        self._delivered["skipped"] += event.skipped
        return output

    def _end_epoch(self) -> None:
        """The lanes flow on, since they have gone into the next epoch already."""
        ends, self._ends = self._ends, []
        self._position = Position(ends[0].state, self.epoch + 1, 0, True)
        self._delivered["skipped"] += sum(end.skipped for end in ends)
        self._has_started = self._is_resuming = False
        self._has_pass_ended = True

    def _post(self, notice: Notice) -> None:
        """Each actor has the warnings of the whole pipeline, and has them again if restarted."""
        if notice.is_skip or notice.text not in self._warned:
            self._messages.append(notice)
        if not notice.is_skip:
            self._warned.add(notice.text)

    def _await(self, lane: Lane, call: Call) -> Any:
        self._watchdog.reset()
        while not call.wait(_SLICE_SECONDS):
            self._watchdog.note_silence(lane, _SLICE_SECONDS)
        self._watchdog.reset()
        if self.closed:
            raise CancelledError("the loader was closed")
        if isinstance(result := lane.result(call), Failure):
            result.raise_()
        return result

    def _is_connected(self) -> bool:
        """Any other call to Ray would start a cluster if there is none."""
        return ray.is_initialized() and ray.get_runtime_context().get_worker_id() == self._worker

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Threads take turns at moving and reading. Saving the state and closing need none."""
        self._require_usable()
        with self._lock:
            if self.closed:
                raise CancelledError("the loader was closed")
            yield

    def _require_usable(self) -> None:
        if os.getpid() != self._process:
            raise UsageError("a loader cannot be used in the child of a fork")
        if self.closed:
            raise UsageError("the loader is closed")
        if not ray.is_initialized():
            raise UsageError("Ray has been shut down, and the loader's actors with it")
