"""Carries NumPy arrays through a program."""

import numpy as np


def kind_of(array):
    return f"{array.dtype.kind}{array.dtype.itemsize * 8}"


def compute(pipec, x, expressions, *, static=False):
    """The value of each expression of the tensor `x`. Its extents are `?` unless `static`."""
    (pipec.folder / "x").write_bytes(x.tobytes())
    extents = [str(n) if static else f"n[{axis}]" for axis, n in enumerate(x.shape)]
    program = pipec.main(
        f"""fixed_records("x", {x.nbytes})
          .map(r => reshape(decode_raw(r, {kind_of(x)}[?]), [{", ".join(extents)}]))
          .map(x => ({", ".join(expressions)},))""",
        f"n: i64[{x.ndim}] = {list(x.shape)}",
    )
    [values] = pipec.outputs_at_both_levels(program)
    return dict(zip(expressions, map(np.array, values), strict=True))
