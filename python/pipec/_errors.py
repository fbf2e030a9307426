"""The exceptions and the warning of the package."""

import sys
import warnings
from types import FrameType


class Error(Exception):
    """The base of pipec's errors. Its text is a whole diagnostic, with the place at fault."""

    __module__ = "pipec"

    location: str = ""
    """`file:line:column` in the program, or empty."""


class UsageError(Error, ValueError):
    """A wrong call, such as an unknown parameter or the use of a closed loader."""

    __module__ = "pipec"


class CompileError(Error):
    """The program is faulty, or the compiler could not run."""

    __module__ = "pipec"


class DataError(Error):
    """Faulty data, or an artifact or a state that does not suit."""

    __module__ = "pipec"


class ExternError(DataError):
    """A Python extern failed. `__cause__` is what it raised."""

    __module__ = "pipec"


class OutOfMemoryError(Error, MemoryError):
    """A budget, the GPU's memory, or the system's memory, threads or descriptors, ran out."""

    __module__ = "pipec"


class DeviceError(Error):
    """A GPU or its driver has failed, or is required and missing."""

    __module__ = "pipec"


class TransportError(Error):
    """Storage failed, refused or changed."""

    __module__ = "pipec"


class CancelledError(Error):
    """Another thread closed the loader during the call."""

    __module__ = "pipec"


class PipelineWarning(UserWarning):
    """A warning of the compiler or the runtime."""

    __module__ = "pipec"


def warn(message: str) -> None:
    """Issues a warning in the name of the nearest caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message.removeprefix("warning: "), PipelineWarning, stacklevel=level)
