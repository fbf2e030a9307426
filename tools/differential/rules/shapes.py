"""Functions that make and rearrange tensors."""

import math
from dataclasses import replace

import numpy as np

from ..generator import ZERO, Generator, Variable
from ..tree import Node, State, lazy, sizes, slots, strict
from ..values import I64, INTEGERS, NUMBERS, Array, Extent, Type, cast, narrow
from .access import along, any_bound, subscripted
from .arithmetic import combine
from .table import TENSORS, Rules

RULES = Rules()


@RULES.add(4, ranks=range(2, 9))
def transposed(g: Generator, want: Type) -> Node:
    axes = g.random.sample(range(want.rank), want.rank)
    source = Type(want.scalar, tuple(want.shape[axes.index(axis)] for axis in range(want.rank)))
    return strict(want, f"transpose($0, {axes})", lambda x: x.transpose(axes), g.expression(source))


@RULES.add(2, ranks=TENSORS)
def reshaped(g: Generator, want: Type) -> Node:
    extents = [extent for extent in want.shape if extent.name]
    rest = math.prod(extent.offset for extent in want.shape if not extent.name)
    factor = g.random.choice([factor for factor in range(1, 9) if rest % factor == 0])
    extents += [Extent(size) for size in (factor, rest // factor) if size > 1] or [Extent(1)]
    source = Type(want.scalar, tuple(g.random.sample(extents, len(extents))))
    return strict(want, "reshape($0, $1)", np.reshape, g.expression(source), sizes(want.shape))


@RULES.add(3, ranks=TENSORS)
def padded(g: Generator, want: Type) -> Node:
    widths, inner = [], []
    for extent in want.shape:
        total = g.random.randint(0, min(max(extent.least - (not extent.name), 0), 5))
        before = g.random.randint(0, total)
        widths.append([before, total - before])
        inner.append(extent + -total)

    def pad(x: Array, filler: Array) -> Array:
        return np.pad(x, widths, constant_values=filler.item())

    source, filler = Type(want.scalar, tuple(inner)), Type(want.scalar)
    return strict(want, f"pad($0, {widths}, $1)", pad, g.expression(source), g.expression(filler))


@RULES.add(1.5, ranks=TENSORS)
def padded_at_run_time(g: Generator, want: Type) -> Node | None:
    axis = g.random.randrange(want.rank)
    if (extent := want.shape[axis]).least < 2:
        return None
    total, name = g.random.randrange(1, min(extent.least, 9)), g.name()

    def pad(x: Array, before: Array) -> Array:
        widths = [(before, total - before) if n == axis else (0, 0) for n in range(want.rank)]
        return np.pad(x, widths, constant_values="" if want.scalar == "string" else 0)

    widths = [f"[{name}, {total} - {name}]" if n == axis else "[0, 0]" for n in range(want.rank)]
    template = f"({{ let {name} = $1; pad($0, [{', '.join(widths)}]) }})"
    source, before = g.expression(want.splice(axis, 1, extent + -total)), Extent(total + 1)
    return g.convert(
        replace(strict(None, template, pad, source, g.remainder(before)), binds=(name,)), want
    )


@RULES.add(1.5, ranks=TENSORS)
def filled(g: Generator, want: Type) -> Node:
    value = g.expression(Type(want.scalar, g.part(want.shape)))
    return strict(want, "fill($1, $0)", np.broadcast_to, value, sizes(want.shape))


@RULES.add(1.5, NUMBERS, [1])
def counted(g: Generator, want: Type) -> Node:
    counts = strict(want.of("i64"), "arange($0[0])", lambda n: np.arange(*n), sizes(want.shape))
    return g.cast(counts, want)


@RULES.add(3, ranks=TENSORS)
def stacked(g: Generator, want: Type) -> Node | None:
    axis = g.random.randrange(want.rank)
    if (count := want.shape[axis]).name or count.offset > 4:
        return None
    rows = [g.deeper().expression(want.splice(axis, 1)) for _ in range(count.offset)]
    template = f"stack([{slots(len(rows))}], axis = {axis})"
    return strict(want, template, lambda *xs: np.stack(xs, axis), *rows)


@RULES.add(2.5, ranks=TENSORS)
def joined(g: Generator, want: Type) -> Node | None:
    axis = g.random.randrange(want.rank)
    if (extent := want.shape[axis]).least < 2:
        return None
    cut = g.random.randrange(1, extent.least)
    lengths = g.random.sample([Extent(cut), extent + -cut], 2)
    parts = [g.expression(want.splice(axis, 1, length)) for length in lengths]
    template = f"concat([$0, $1], axis = {axis})"
    return strict(want, template, lambda *xs: np.concatenate(xs, axis), *parts)


@RULES.add(0.7, ("bool", *NUMBERS), TENSORS)
def one_hot(g: Generator, want: Type) -> Node:
    return strict(
        want,
        f"one_hot($0, $1[0], dtype = {want.scalar})",
        lambda at, depth: cast(at[..., None] == np.arange(*depth), want.scalar),
        g.expression(Type(g.scalar(INTEGERS), want.shape[:-1])),
        sizes(want.shape[-1:]),
    )


@RULES.add(0.5, ("i64",), [0], needs_tensors=True)
def extent_of(g: Generator, want: Type) -> Node:
    source = g.type((1, 2, 3))
    axis = g.random.randrange(source.rank)
    return strict(want, f"shape($0)[{axis}]", lambda x: x.shape[axis], g.expression(source))


@RULES.add(9, ranks=TENSORS)
def tabulated(g: Generator, want: Type) -> Node | None:
    """`tensor(shape, f)`, where `f` has a tensor of much the same shape to read."""
    if g.room(want) < 4:
        return None
    shape = tuple(g.random.sample(want.shape, want.rank)) if g.chance(0.3) else want.shape
    source = Variable(g.name(), Type(want.scalar if g.chance(0.6) else g.scalar(), shape))
    counters = [Variable(g.name(), I64, below=extent) for extent in want.shape]
    names = tuple(counter.name for counter in counters)

    def tabulate(state: State, read: Node, scalar: Node) -> Array:
        state.values[source.name] = read.evaluate(state)
        result = np.empty(state.sizes(want.shape), narrow(want.scalar, [0]).dtype)
        for at in np.ndindex(result.shape):
            state.values.update(zip(names, at, strict=True))
            result[at] = scalar.evaluate(state).item()
        return result

    inside = replace(g.seeing(*counters, source, passes=want.size), depth=max(g.depth, 3))
    tensor = f"tensor({sizes(want.shape)}, ({', '.join(names)}) => $1)"
    return lazy(
        want,
        f"({{ let {source.name} = $0; {tensor} }})",
        tabulate,
        g.deeper().expression(source.type),
        inside.expression(Type(want.scalar)),
        binds=(source.name, *names),
    )


def of_any_length(g: Generator, scalar: str) -> tuple[Node, int]:
    """A vector whose length depends on the data, and a bound on that length."""
    extent = g.extent(Type(scalar, (Extent(3),)))
    vector = g.expression(Type(scalar, (extent,)))
    form = g.random.randrange(4)
    if form == 0:
        times = g.remainder(Extent(3))
        name = g.name()
        template = (
            f"({{ var {name}: {scalar}[?] = $0; "
            f"for _ in 0..$1 {{ {name} = concat([{name}[1:], {name}[::-1]]) }}; {name} }})"
        )

        def grow(x: Array, count: Array) -> Array:
            for _ in range(int(count)):
                x = np.concatenate([x[1:], x[::-1]])
            return x

        return replace(strict(None, template, grow, vector, times), binds=(name,)), extent.most * 4
    if form == 1 and scalar in NUMBERS:
        step = g.random.choice((1, 2, 3, -1, -2))
        bounds = any_bound(g, extent), any_bound(g, extent)
        template = f"{scalar}(arange($0, $1, {step}))"
        made = strict(None, template, lambda a, b: cast(np.arange(a, b, step), scalar), *bounds)
        return made, extent.most * 2 + 4
    step = g.random.choice((1, 1, 2, -1, -3))
    return strict(
        None,
        "$0" + subscripted(0, f"$1:$2:{step}"),
        lambda x, a, b: x[along(0, slice(a, b, step))],
        vector,
        any_bound(g, extent),
        any_bound(g, extent),
    ), extent.most


@RULES.add(2.5, ("bool", *NUMBERS), needs_tensors=True)
def ragged(g: Generator, want: Type) -> Node:
    """Makes a vector of any length, and combines a digest of it with another value."""
    scalar, name, length = g.scalar(("bool", *NUMBERS)), g.name(), g.name()
    vector, most = of_any_length(g, scalar)
    known = Variable(name, Type(scalar, (Extent(0, length, (0, most)),)))
    use = g.seeing(known).expression(known.type.of(g.scalar(("bool", *INTEGERS))))

    def digest(state: State, made: Node, used: Node) -> Array:
        state.values[name] = made.evaluate(state)
        state.values[length] = len(state.values[name])
        return (used.evaluate(state) * np.arange(1, state.values[length] + 1)).sum()

    template = (
        f"({{ let {name}: {known.type} = $0; let {length} = len({name}) + {ZERO}; "
        f"sum(i64($1) * (arange({length}) + 1)) }})"
    )
    total = lazy(I64, template, digest, vector, use, binds=(name, length))
    return combine(g, want, g.leaf(want), g.cast(total, Type(want.scalar)))
