"""Indices, slices and gathers."""

import numpy as np

from ..generator import ZERO, Generator, check_indices, read_at
from ..tree import Node, State, lazy, strict
from ..values import I64, INTEGERS, Array, Extent, Type
from .table import TENSORS, Rules

RULES = Rules()


def along(axis: int, subscript: object) -> tuple[object, ...]:
    return (*[slice(None)] * axis, subscript)


def subscripted(axis: int, subscript: str) -> str:
    return f"[{':, ' * axis}{subscript}]"


def any_bound(g: Generator, extent: Extent) -> Node:
    """A run-time bound of a slice, which may lie beyond either end."""
    reach = extent.most + 2
    template = f"($0 % {2 * reach} - {reach} + {ZERO})"
    return strict(None, template, lambda x: int(x) % (2 * reach) - reach, g.expression(I64))


@RULES.add(5, ranks=[0], needs_tensors=True)
def scalar_read(g: Generator, want: Type) -> Node:
    return g.read(g.expression(g.type((1, 1, 2, 3)).of(want.scalar)))


@RULES.add(2, needs_tensors=True)
def indexed(g: Generator, want: Type) -> Node:
    axis, extent = g.random.randint(0, want.rank), g.extent(want)
    return strict(
        want,
        "$0" + subscripted(axis, "$1"),
        lambda x, index: read_at(np.moveaxis(x, axis, 0), index),
        g.expression(want.splice(axis, 0, extent)),
        g.index(extent),
    )


@RULES.add(4, ranks=TENSORS)
def sliced(g: Generator, want: Type) -> Node:
    axis = g.random.randrange(want.rank)
    extent = want.shape[axis]
    before, after = g.random.randint(0, 3), g.random.randint(0, 2)
    forms = [
        (extent + before + after, slice(before, -after or None)),
        (extent, slice(None, None, -1)),
        (extent + before + 1, slice(None, before, -1)),
    ]
    if not extent.name and g.room(want) > 2:
        step = g.random.choice((2, 3, -2))
        forms.append((Extent((extent.offset - 1) * abs(step) + 1), slice(None, None, step)))
    source, chosen = g.random.choice(forms)
    parts = ["" if part is None else str(part) for part in (chosen.start, chosen.stop, chosen.step)]
    return strict(
        want,
        "$0" + subscripted(axis, ":".join(parts).removesuffix(":")),
        lambda x: x[along(axis, chosen)],
        g.expression(want.splice(axis, 1, source)),
    )


@RULES.add(2, ranks=TENSORS)
def window(g: Generator, want: Type) -> Node:
    """A slice at a run-time offset. One that is cut short fails its conversion."""
    axis, margin = g.random.randrange(want.rank), g.random.randint(1, 4)
    extent = want.shape[axis]

    def cut(state: State, tensor: Node, offset: Node) -> Array:
        x, start = tensor.evaluate(state), int(offset.evaluate(state))
        return x[along(axis, slice(start, start + state.sizes((extent,))[0]))]

    name, offset = g.name(), g.remainder(Extent(margin + 1))
    part = lazy(
        None,
        f"({{ let {name} = $1; $0{subscripted(axis, f'{name}:{name} + {extent}')} }})",
        cut,
        g.expression(want.splice(axis, 1, extent + margin)),
        offset if extent.name else g.at_risk(offset, margin),
        binds=(name,),
    )
    return g.convert(part, want)


@RULES.add(4, ranks=TENSORS)
def gathered(g: Generator, want: Type) -> Node:
    axis = g.random.randrange(want.rank)
    count = g.random.randint(1, want.rank - axis)
    shape, rest = want.shape[axis : axis + count], want.splice(axis, count)
    if g.room(rest) >= 256 and g.chance(0.3):
        extent, indices = Extent(256), g.expression(Type("u8", shape))
    else:
        extent = g.extent(rest)
        indices = g.at_risk(g.remainder(extent, shape), g.random.choice((1, extent.most)))
        if extent.least and g.chance(0.3):
            indices = strict(None, "(-1 - $0)", lambda at: -1 - at, indices)
        elif g.chance(0.4):
            indices = g.cast(indices, Type(g.scalar(INTEGERS), shape))

    def gather(x: Array, at: Array) -> Array:
        result = (*x.shape[:axis], *at.shape, *x.shape[axis + 1 :])
        if 0 in result:
            return np.zeros(result)
        check_indices(at, x.shape[axis])
        return x[along(axis, at)]

    source = g.expression(rest.splice(axis, 0, extent))
    return strict(want, "$0" + subscripted(axis, "$1"), gather, source, indices)


@RULES.add(1, ranks=TENSORS)
def gathered_in_pairs(g: Generator, want: Type) -> Node:
    rows = g.extent(Type(want.scalar))
    columns = g.extent(Type(want.scalar, (rows,)))

    def gather(x: Array, *indices: Array) -> Array:
        for at, extent in zip(np.broadcast_arrays(*indices), x.shape, strict=True):
            check_indices(at, extent)
        return x[indices] if indices[0].size else np.zeros(indices[0].shape)

    source = g.expression(Type(want.scalar, (rows, columns)))
    indices = g.remainder(rows, want.shape), g.remainder(columns, g.part(want.shape))
    return strict(want, "$0[$1, $2]", gather, source, *indices)


@RULES.add(1.5, ranks=TENSORS)
def retyped(g: Generator, want: Type) -> Node | None:
    """Makes a static extent of a `?`, or the reverse."""
    axis = g.random.randrange(want.rank)
    extent = want.shape[axis]
    if extent.name not in ("", ZERO):
        return None
    other = Extent(extent.offset, "" if extent.name else ZERO)
    return g.convert(g.expression(want.splice(axis, 1, other)), want)
