"""Converts Python's values to the types that a program declares, and never changes an integer."""

import array
import contextlib
import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError
from ._plan import Type

Array: TypeAlias = NDArray[Any]

_DTYPES = {
    "bool": "bool",
    "u8": "uint8",
    "u16": "uint16",
    "u32": "uint32",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
}


class MismatchError(TypeError):
    """A value does not fit its type. The text can follow the word "but"."""


def dtype_of(scalar: str) -> np.dtype[Any]:
    if scalar != "bf16":
        return np.dtype(_DTYPES[scalar])
    try:
        import ml_dtypes
    except ImportError:
        raise UsageError("NumPy has no bf16 without ml_dtypes: pip install ml_dtypes") from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def describe(value: object) -> str:
    if value is None or isinstance(value, int | float):
        return repr(value)
    return f"a value of the type {type(value).__qualname__}"


def to_bytes(value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, os.PathLike):
        return os.fsencode(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    raise MismatchError(f"{describe(value)} is not a string")


def to_strings(value: object) -> Array:
    """An array of bytes objects."""
    given = np.asarray(value, dtype=object)
    strings = np.empty(given.size, dtype=object)
    strings[:] = [to_bytes(item) for item in given.flat]
    return strings.reshape(given.shape)


def to_numbers(value: object, scalar: str) -> Array:
    """A contiguous array, which is `value` itself if that suits. bf16 is given by its bits."""
    dtype = dtype_of(scalar)
    try:
        given = np.asarray(value)
    except ValueError as error:
        raise MismatchError(f"{describe(value)} is not an array: {error}") from None
    if given.size and not np.can_cast(given.dtype, dtype):
        _check_cast(value, given, scalar, dtype)
    numbers = given.astype(dtype, order="C", copy=not given.flags.aligned)
    return numbers.view(np.uint16) if scalar == "bf16" else numbers


def _check_cast(value: object, given: Array, scalar: str, dtype: np.dtype[Any]) -> None:
    kind = "f" if given.dtype.type.__name__ == "bfloat16" else given.dtype.kind
    if kind == "O" and all(isinstance(item, int) for item in given.flat):
        kind = "i"  # Too large for any of NumPy's integers.
    if kind not in ("b" if scalar == "bool" else "biu" if scalar[0] in "iu" else "biuf"):
        shown = f"an array of {given.dtype}" if given.ndim else describe(value)
        raise MismatchError(f"{shown} does not convert to {scalar}")
    if scalar[0] in "iu":
        limits = np.iinfo(dtype)
        for extreme in (int(given.min()), int(given.max())):
            if not limits.min <= extreme <= limits.max:
                raise MismatchError(f"{extreme} is out of range ({limits.min} to {limits.max})")
    elif given.itemsize >= dtype.itemsize:
        with np.errstate(over="ignore"):
            overflows = np.isinf(given.astype(dtype)) & (kind != "f" or np.isfinite(given))
        if overflows.any():
            raise MismatchError(f"{given[overflows][0]} is out of the range of {scalar}")


def converter(declared: Type) -> Callable[[Any], object]:
    """Gives what the extension takes for a result: bytes, an int, a float or an array."""
    scalar = declared.scalar
    if scalar == "string":
        return to_strings if declared.rank else to_bytes
    if declared.rank == 0 and scalar[0] in "iu":
        limits = np.iinfo(dtype_of(scalar))
        low, high = limits.min, limits.max
        return lambda value: (
            value if type(value) is int and low <= value <= high else to_numbers(value, scalar)
        )
    if declared.rank == 0 and scalar in ("f32", "f64"):
        most = float(np.finfo(dtype_of(scalar)).max)
        return lambda value: (
            value if type(value) is float and abs(value) <= most else to_numbers(value, scalar)
        )
    code = dtype_of(scalar).char
    if declared.rank != 1 or scalar[0] not in "iu":
        return lambda value: to_numbers(value, scalar)

    def convert_integers(value: object) -> object:
        # For a tokenizer's list this is as strict as NumPy with the checks, and far faster.
        if type(value) is list:
            with contextlib.suppress(TypeError, OverflowError):
                return array.array(code, value)
        return to_numbers(value, scalar)

    return convert_integers


def to_parameter(name: str, value: object, declared: Type | None) -> object:
    """A scalar, a list, or for an array of numbers its scalar type and the array.

    The runtime checks it, and reports a parameter that is not declared.
    """
    if declared is None:
        return False
    try:
        if hasattr(value, "__array__") and declared.rank and declared.scalar != "string":
            return declared.scalar, to_numbers(value, declared.scalar)
        return _to_plain(value)
    except MismatchError as error:
        raise UsageError(
            f"the parameter '{name}' has type {declared.spelling}, but {error}"
        ) from None


def _to_plain(value: Any) -> object:
    if isinstance(value, str | bytes | bytearray | os.PathLike):
        return to_bytes(value)
    if isinstance(value, np.floating):
        return float(value)  # A long double's `tolist` gives another.
    if hasattr(value, "__array__"):
        return _to_plain(np.asarray(value).tolist())
    if isinstance(value, list | tuple | range):
        return [_to_plain(item) for item in value]
    if isinstance(value, bool | float):
        return value
    if not isinstance(value, int):
        raise MismatchError(f"{describe(value)} is no number, string, list or array")
    if not -(2**63) <= value < 2**63:
        raise MismatchError(f"{value} is out of range")
    return int(value)
