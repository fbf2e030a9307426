"""Decides how each field of an output becomes an array of the framework."""

import importlib
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ._errors import DataError, UsageError, warn
from ._native import Form
from ._plan import Type
from ._values import Array, dtype_of

Output: TypeAlias = Literal["numpy", "torch", "jax", "dlpack"]

Recipe: TypeAlias = tuple[Form, Callable[[Any], object] | None]
"""What the extension makes of a field, and the function that finishes that."""


def check_output(output: Output) -> None:
    """Imports the framework, before any thread is started."""
    if output not in get_args(Output):
        raise UsageError(f"output must be 'numpy', 'torch', 'jax' or 'dlpack', but is {output!r}")
    if output in ("torch", "jax"):
        importlib.import_module(output)


def recipe(output: Output, name: str, field: Type, *, is_private: bool, on_device: bool) -> Recipe:
    if field.scalar == "string":
        return Form.STRINGS, None
    if output == "numpy":
        return _for_numpy(field, is_private)
    if output == "torch":
        return _for_torch(is_private, on_device)
    if output == "jax":
        return _for_jax(f"the field '{name}'" if name else "the output", field, on_device)
    return (Form.TENSOR if is_private else Form.READ_ONLY_TENSOR), None


def _for_numpy(field: Type, is_private: bool) -> Recipe:
    form = Form.ARRAY if is_private else Form.READ_ONLY_ARRAY
    if field.scalar == "bf16":
        dtype = dtype_of("bf16")
        return form, lambda bits: bits.view(dtype)[()]
    return form, None if field.rank else lambda array: array[()]


def _for_torch(is_private: bool, on_device: bool) -> Recipe:
    from torch.utils.dlpack import from_dlpack

    if on_device:
        return Form.TENSOR, from_dlpack  # It names the current stream.
    # torch has no read-only tensors.
    return Form.CAPSULE, from_dlpack if is_private else lambda capsule: from_dlpack(capsule).clone()


def _for_jax(name: str, field: Type, on_device: bool) -> Recipe:
    import jax

    dtype = dtype_of(field.scalar)
    advice = f"cast it with {field.scalar[0]}32(...) in the program, or set jax_enable_x64"

    def is_narrowed() -> bool:
        return bool(jax.dtypes.canonicalize_dtype(dtype) != dtype)

    def from_device(tensor: Any) -> object:
        if is_narrowed():
            raise UsageError(f"JAX would cut {name} to 32 bits on the GPU, unchecked; {advice}")
        return jax.dlpack.from_dlpack(tensor)

    def narrow(array: Array) -> Array:
        if field.scalar == "f64":
            warn(f"JAX rounds {name} from f64 to f32; {advice}")
            return array.astype(np.float32)
        narrowed = array.astype(np.int32)
        if (wrapped := narrowed != array).any():
            raise DataError(
                f"{name} holds {array[wrapped][0]}, which does not fit the 32 bits of JAX's "
                "integers; set jax_enable_x64"
            )
        return narrowed

    def from_host(array: Array) -> object:
        if dtype.itemsize == 8 and is_narrowed():
            array = narrow(array)
        # Unlike from_dlpack, this does not commit the array to the CPU where there is a GPU.
        return jax.device_put(array.view(dtype) if field.scalar == "bf16" else array)

    return (Form.TENSOR, from_device) if on_device else (Form.READ_ONLY_ARRAY, from_host)
