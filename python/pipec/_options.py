"""Reads the options that have several spellings."""

import operator
import os
import re
from collections.abc import Iterable, Mapping
from typing import Protocol, SupportsIndex, TypeAlias

from ._errors import UsageError
from ._values import describe

PathLike: TypeAlias = str | os.PathLike[str]

Size: TypeAlias = int | str
"""A number of bytes, or text such as "512M"."""


class TorchDevice(Protocol):
    """A `torch.device`."""

    @property
    def type(self) -> str: ...

    @property
    def index(self) -> int | None: ...


Device: TypeAlias = int | str | TorchDevice

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) ?(?:([kmgt])(?:i?b)?|b)?", re.IGNORECASE)


def parse_size(option: str, size: Size) -> int:
    """The units are those of the command line."""
    if isinstance(size, SupportsIndex):
        return operator.index(size)
    if not isinstance(size, str) or not (found := _SIZE.fullmatch(size)):
        raise UsageError(
            f"{option} needs a number of bytes or a size such as '512M' (the units are K, M, G "
            f"and T), but got {size!r}"
        )
    return round(float(found[1]) * (1 << 10 * " kmgt".index((found[2] or " ").lower())))


def parse_device(device: Device) -> int | None:
    """The ordinal, or None for the default one."""
    if isinstance(device, SupportsIndex):
        return operator.index(device)
    if not (found := re.fullmatch(r"cuda(?::(\d+))?|(cpu)(?::0)?", str(device))):
        raise UsageError(f"device needs an ordinal, 'cuda' or 'cuda:N', but got {device!r}")
    return int(found[1]) if found[1] else None


def list_paths(paths: PathLike | Iterable[PathLike] | None) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def check_definitions(params: object, externs: object, on_skip: object) -> None:
    for option, names in {"params": params, "externs": externs}.items():
        if names is not None and not isinstance(names, Mapping):
            raise UsageError(f"{option} must be a dict by name, but is {describe(names)}")
    if on_skip is not None and not callable(on_skip):
        raise UsageError(f"on_skip must be a function, but is {describe(on_skip)}")


def is_host(device: Device | None) -> bool:
    return str(device).partition(":")[0] == "cpu"
