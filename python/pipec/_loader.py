"""The loader, its passes, and their end when the interpreter exits."""

import atexit
import operator
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn, Self, SupportsIndex

from . import _native, _state
from ._errors import Error, UsageError, warn
from ._externs import Adapter
from ._options import PathLike
from ._profile import Profile, read_profile
from ._session import Session

_EXIT_SECONDS = 5.0
"""How long the interpreter's exit waits for the externs that are running."""

_live: "weakref.WeakSet[Loader]" = weakref.WeakSet()
_is_exiting = False


class Loader:
    """Yields a pipeline's outputs. Each pass is the next epoch. `pipec.load` makes one."""

    __module__ = "pipec"

    def __init__(
        self,
        session: Session,
        adapters: list[Adapter],
        on_skip: Callable[[str], object] | None,
        profiler: _native.Profiler | None = None,
    ) -> None:
        self._session = session
        self._profiler = profiler
        self._adapters = adapters  # The session refers to them weakly.
        self._on_skip = on_skip
        _live.add(self)

    def __iter__(self) -> Iterator[Any]:
        """Starts a pass. One that was left early is not continued, and its iterator ends."""
        return _Pass(self)

    def __len__(self) -> int:
        """The outputs in a whole epoch. Raises TypeError where only a run could tell."""
        length = self._session.length()
        if length is None:
            raise TypeError(f"the length of the pipeline '{self.pipeline}' is not known")
        return length

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        where = "closed" if self.closed else f"epoch {self.epoch}"
        return f"<pipec.Loader of '{self.pipeline}', {where}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Loader cannot be pickled or copied; save its state_dict(), or call pipec.load in "
            "the other process"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    @property
    def epoch(self) -> int:
        """The epoch that the next output belongs to, counted from 0."""
        return self._session.epoch

    def set_epoch(self, epoch: int) -> None:
        """Moves to the start of an epoch, unless a state in that epoch has just been loaded."""
        if not isinstance(epoch, SupportsIndex) or abs(operator.index(epoch)) >= 2**63:
            raise UsageError(f"the epoch must be an integer of 64 bits, but is {epoch!r}")
        self._session.set_epoch(operator.index(epoch))

    def state_dict(self) -> dict[str, Any]:
        """The position after the last output delivered, as a small dict of text."""
        return _state.to_dict(self._session.save_state(), self.rank, self.world)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Moves to a saved position, from which the next pass goes on.

        Raises DataError, and stays where it was, if the state is from a run with other output.
        """
        self._session.load_state(_state.from_dict(state_dict, self.rank))

    def stats(self) -> dict[str, int | float]:
        """Totals since the loader was made, such as "samples" and "wait_seconds"."""
        return self._session.stats()

    def profile(self) -> Profile:
        """Each stage's figures so far, advice and the bottleneck. It needs `profile=True`."""
        return read_profile(*self._require_profiler().profile())

    def write_timeline(self, path: PathLike) -> None:
        """Draws the run so far as an SVG image. It needs `profile=True`."""
        Path(path).write_text(self._require_profiler().timeline(), encoding="utf-8")

    def write_trace(self, path: PathLike) -> None:
        """Writes each thread's latest work as a trace for Perfetto. It needs `profile=True`."""
        Path(path).write_text(self._require_profiler().trace(), encoding="utf-8")

    @property
    def pipeline(self) -> str:
        """The pipeline's name."""
        return self._session.pipeline

    @property
    def fields(self) -> dict[str, str]:
        """The type of each field of an output, by its path, as in {"meta.id": "i64[?]"}."""
        return dict(self._session.fields)

    @property
    def classes(self) -> list[str]:
        """The classes of the first `image_folder`, in the order of their labels."""
        return self._session.classes

    @property
    def threads(self) -> int:
        """The threads that compute."""
        return self._session.threads

    @property
    def rank(self) -> int:
        return self._session.rank

    @property
    def world(self) -> int:
        return self._session.world

    @property
    def device(self) -> int | None:
        """The ordinal of the CUDA device that it delivers to, or None for the host."""
        return self._session.device

    @property
    def closed(self) -> bool:
        return self._session.closed

    def close(self) -> None:
        """Stops all work, and waits for the externs that are running. Outputs stay valid."""
        self._session.close(wait=True)
        self._adapters = []
        self._report()

    def _require_profiler(self) -> _native.Profiler:
        if self._profiler is None:
            raise UsageError("the loader is not profiled; give profile=True to pipec.load")
        return self._profiler

    def _report(self) -> None:
        """Hands on, in the caller's thread, what the runtime's threads have had to say."""
        while message := self._session.take_message():
            is_skip, text = message
            if not is_skip:
                warn(text)
            elif self._on_skip:
                self._on_skip(text)


class _Pass:
    """Not a generator, which Ctrl-C would end."""

    __slots__ = ("_advance", "_loader", "_number")

    def __init__(self, loader: Loader) -> None:
        self._loader: Loader | None = loader
        self._advance: Callable[[int], Any] | None = loader._session.advance
        self._number = loader._session.start_pass()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        loader, advance = self._loader, self._advance
        if loader is None or advance is None:
            raise StopIteration
        try:
            # Signal handlers run between these calls, each of which waits only briefly.
            while (output := advance(self._number)) is None:
                loader._report()
        except StopIteration:
            self._loader = self._advance = None
            loader._report()
            raise
        except Error:
            if _is_exiting and threading.current_thread().daemon:
                raise SystemExit from None
            loader._report()
            raise
        return output


@atexit.register
def _stop_loaders() -> None:
    global _is_exiting
    _is_exiting = True
    for loader in list(_live):
        loader._session.close(wait=False)
    _native.leave_interpreter(_EXIT_SECONDS)
