"""The actor, which computes one part of a pipeline's outputs.

Each call says where it starts and returns where it ended. So its result depends on its arguments
alone, and Ray may repeat it in a restarted process, or to rebuild an object that was lost.
"""

import functools
import os
import tempfile
import time
import uuid
import warnings
from pathlib import Path
from typing import Any

import ray

from . import _native
from ._errors import Error, PipelineWarning, UsageError
from ._load import load
from ._plan import find_pipeline
from ._ray_messages import (
    Bundle,
    Cursor,
    Description,
    End,
    Event,
    Failure,
    Job,
    Notice,
    Output,
    Share,
)

_FILL_SECONDS = 0.02
"""How long an output waits for others to share its call."""
_ANSWER_SECONDS = 1.0
"""A call returns after so long even with nothing, so that a move need not wait for an output."""
_FIELD_OVERHEAD = 256
"""The bytes that the objects of a field count for."""


class Part:
    """A loader whose outputs, messages and failures are taken as events."""

    def __init__(self, job: Job, part: int, parts: int) -> None:
        if job.version != _native.__version__:
            raise UsageError(
                f"the trainer has pipec {job.version}, but an actor has {_native.__version__}"
            )
        _prepare_environment(job)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always", PipelineWarning)
            artifact = Path(folder, "pipeline.so")
            plugins = [Path(folder, f"plugin{index}.so") for index in range(len(job.plugins))]
            for path, code in zip([artifact, *plugins], [job.artifact, *job.plugins], strict=True):
                path.write_bytes(code)
            # Unlike "numpy", that kind of output needs no package for bf16.
            self._loader = load(
                artifact, plugins=plugins, part=part, parts=parts, output="dlpack", **job.options
            )
            plan_text = _native.Artifact(os.fsencode(artifact)).plan
        plan = find_pipeline(plan_text, self._loader.pipeline)
        session = self._loader._session
        assert isinstance(session, _native.Session)
        self.session = session
        self.warnings = [str(it.message) for it in said if it.category is PipelineWarning]
        self.description = Description(
            session.pipeline,
            session.fields,
            plan["element"],
            session.classes,
            session.rank,
            session.world,
        )

        self._fields: list[Any] = [None] * len(session.fields)
        session.deliver_as(
            [
                (
                    _native.Form.STRINGS if _is_text(spelling) else _native.Form.READ_ONLY_ARRAY,
                    functools.partial(self._keep_field, index),
                )
                for index, (_, spelling) in enumerate(session.fields)
            ]
        )
        self._pass = session.start_pass()
        self._samples = self._skipped = 0

    def load_state(self, state: bytes) -> None:
        self.session.load_state(state)
        self._pass = self.session.start_pass()

    def set_epoch(self, epoch: int) -> None:
        # The runtime would keep a position in that epoch that has just been loaded.
        if epoch == self.session.epoch:
            self.session.set_epoch(epoch ^ 1)
        self.session.set_epoch(epoch)
        self._pass = self.session.start_pass()

    def advance(self) -> list[Event]:
        """Waits briefly. Any event but a notice comes last."""
        last: list[Event] = []
        try:
            if self.session.advance(self._pass) is not None:
                last.append(Output(self._fields, self.session.save_state(), *self._count()))
                self._fields = [None] * len(self._fields)
        except StopIteration:
            last.append(End(self.session.save_state(), self._count()[1]))
            self._pass = self.session.start_pass()
        except Error as error:
            last.append(Failure(error))
        notices = [Notice(*message) for message in iter(self.session.take_message, None)]
        self.warnings += [notice.text for notice in notices if not notice.is_skip]
        return [*notices, *last]

    def _keep_field(self, index: int, value: object) -> int:
        self._fields[index] = value
        return index

    def _count(self) -> tuple[int, int]:
        """The samples delivered and the elements skipped since the last call."""
        stats = self.session.stats()
        before = self._samples, self._skipped
        self._samples, self._skipped = int(stats["samples"]), int(stats["skipped"])
        return self._samples - before[0], self._skipped - before[1]


class Preprocessor:
    """Its methods return pipec's errors as values, so that the trainer gets them unchanged."""

    def __init__(self) -> None:
        self._part: Part | None = None
        self._cursor: Cursor | None = None
        self._process = uuid.uuid4().hex

    def describe(self, share: Share) -> tuple[Description, bytes, list[str]] | Failure:
        """Also gives the first state, and the warnings of opening."""
        try:
            part = self._open(share)
            return part.description, part.session.save_state(), part.warnings
        except Error as error:
            return Failure(error)

    def length(self, share: Share) -> int | Failure | None:
        try:
            return self._open(share).session.length()
        except Error as error:
            return Failure(error)

    def locate(self, share: Share, target: int | bytes) -> bytes | Failure:
        """The state of this run at the start of an epoch, or where a saved state leads."""
        self._cursor = None
        try:
            part = self._open(share)
            if isinstance(target, bytes):
                part.load_state(target)
            else:
                part.set_epoch(target)
            return part.session.save_state()
        except Error as error:
            return Failure(error)

    def fetch(
        self, share: Share, cursor: Cursor, size: int, horizon: int | None
    ) -> tuple[Bundle, Cursor]:
        """The events from `cursor` on, of about `size` bytes and before the epoch `horizon`."""
        if self._cursor and cursor.move < self._cursor.move:  # The trainer has moved on.
            return Bundle([], 0, {}, self._process), cursor
        repeated: list[Event] = []
        try:
            part = self._open(share)
            if cursor != self._cursor:
                part.load_state(cursor.state)
                # They may have been in calls that the trainer dropped.
                repeated = [Notice(False, text) for text in part.warnings]
        except Error as error:
            return Bundle([Failure(error)], 0, {}, self._process), cursor

        self._cursor = None
        is_wanted = horizon is None or part.session.epoch < horizon
        events, size = _gather(part, size) if is_wanted else ([], 0)
        states = (event.state for event in reversed(events) if isinstance(event, Output | End))
        self._cursor = Cursor(cursor.move, next(states, cursor.state))
        return Bundle(repeated + events, size, part.session.stats(), self._process), self._cursor

    def close(self) -> None:
        if self._part:
            self._part.session.close(wait=True)

    def _open(self, share: Share) -> Part:
        self._part = self._part or Part(ray.get(share.job), share.part, share.parts)
        return self._part


def _gather(part: Part, room: int) -> tuple[list[Event], int]:
    events: list[Event] = []
    size = 0
    start = time.monotonic()
    while size < room:
        news = part.advance()
        events += news
        size += sum(_size(event) for event in news)
        if news and isinstance(news[-1], End | Failure):
            break
        if time.monotonic() - start > (_FILL_SECONDS if events else _ANSWER_SECONDS):
            break
    return events, size


def _size(event: Event) -> int:
    if isinstance(event, Output):
        return len(event.state) + sum(_field_size(field) for field in event.fields)
    return len(event.text) if isinstance(event, Notice) else 0


def _field_size(field: Any) -> int:
    if isinstance(field, bytes):
        return _FIELD_OVERHEAD + len(field)
    strings = field.flat if field.dtype.hasobject else ()
    return _FIELD_OVERHEAD + int(field.nbytes) + sum(map(len, strings))


def _is_text(spelling: str) -> bool:
    return spelling.startswith("string")


def _prepare_environment(job: Job) -> None:
    # The default budgets are shared among as many actors as would fill this node.
    neighbours = max(1, len(os.sched_getaffinity(0)) // int(job.options["threads"]))
    environment = {**job.environment, "LOCAL_WORLD_SIZE": str(neighbours), "LOCAL_RANK": None}
    if not ray.get_gpu_ids():
        environment["CUDA_VISIBLE_DEVICES"] = ""
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    # Relative paths mean what they do in the trainer, unless Ray has sent a copy of a folder.
    if os.path.isdir(job.folder) and not ray.get_runtime_context().runtime_env.get("working_dir"):
        os.chdir(job.folder)
