"""The language's types, and its values as NumPy arrays.

Every integer is held as an int64 and every float as a float64. `narrow` wraps or rounds a result
to its own type. A float64 has over twice the digits of any narrower float, so that rounding twice
gives the correctly rounded sum, product, quotient or root.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any

INTEGERS = ("u8", "u16", "u32", "i8", "i16", "i32", "i64")
FLOATS = ("f16", "bf16", "f32", "f64")
NUMBERS = INTEGERS + FLOATS
SCALARS = ("bool", *NUMBERS, "string")
DIGITS = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}


@dataclass(frozen=True)
class Extent:
    """`offset`, plus the run-time value `name` if there is one, which makes it a `?`."""

    offset: int
    name: str = ""
    spread: tuple[int, int] = (0, 0)  # The least and the greatest value of `name`.

    @property
    def least(self) -> int:
        return self.offset + self.spread[0]

    @property
    def most(self) -> int:
        return self.offset + self.spread[1]

    def __add__(self, more: int) -> "Extent":
        return Extent(self.offset + more, self.name, self.spread)

    def __str__(self) -> str:
        if self.name and self.offset:
            return f"({self.name} {'-' if self.offset < 0 else '+'} {abs(self.offset)})"
        return self.name or str(self.offset)


Shape = tuple[Extent, ...]


@dataclass(frozen=True)
class Type:
    scalar: str
    shape: Shape = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The most scalars that a value can have."""
        return math.prod(max(extent.most, 1) for extent in self.shape)

    def of(self, scalar: str) -> "Type":
        return Type(scalar, self.shape)

    def splice(self, axis: int, removed: int, *extents: Extent) -> "Type":
        """Has `extents` in place of `removed` axes, from `axis` on."""
        return Type(self.scalar, (*self.shape[:axis], *extents, *self.shape[axis + removed :]))

    def __str__(self) -> str:
        extents = ", ".join("?" if extent.name else str(extent) for extent in self.shape)
        return f"{self.scalar}[{extents}]" if self.shape else self.scalar


BOOL, I64 = Type("bool"), Type("i64")


def width(scalar: str) -> int:
    return int(scalar.lstrip("bfiu"))


def numpy_type(scalar: str) -> Any:
    """For bf16, which NumPy lacks, the type that has its range."""
    return np.dtype("f4" if scalar == "bf16" else f"{scalar[0]}{width(scalar) // 8}")


def integer_range(scalar: str) -> tuple[int, int]:
    limits = np.iinfo(numpy_type(scalar))
    return int(limits.min), int(limits.max)


def narrow(scalar: str, x: Any) -> Array:
    if scalar not in NUMBERS:
        return np.asarray(x, bool if scalar == "bool" else object)
    if scalar == "bf16":
        last_place = np.maximum(np.frexp(x)[1], -125) - DIGITS[scalar]
        x = np.ldexp(np.rint(np.ldexp(x, -last_place)), last_place)
    held = np.float64 if scalar in FLOATS else np.int64
    return np.asarray(x).astype(numpy_type(scalar)).astype(held)


def cast(x: Array, scalar: str) -> Array:
    is_float = x.dtype.kind == "f"
    if scalar == "bool":
        return np.asarray(x != 0)
    if is_float and scalar in INTEGERS:
        least, most = integer_range(scalar)
        x = np.clip(np.where(np.isnan(x), 0, x).astype(np.longdouble), least, most)
        x = x.astype(np.int64)
    elif not is_float and scalar == "bf16":
        x = narrow("f32", x)
    return narrow(scalar, x)


def differences(a: Array, b: Array) -> Array:
    """Where the bits differ, with all NaNs as one."""
    if a.dtype.kind != "f":
        return np.asarray(a != b)
    return ~((a == b) & (np.signbit(a) == np.signbit(b)) | np.isnan(a) & np.isnan(b))


def spell(value: object) -> str:
    """A literal, or a list of them. NAN and INF are constants of the program."""
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'"{value}"'
    if value == -(2**63):
        return f"({1 - 2**63} - 1)"
    return repr(value).replace("nan", "NAN").replace("inf", "INF")
