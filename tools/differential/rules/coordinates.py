"""Reads at computed places, as in warps and stencils: what the vectoriser reasons about most."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..generator import ELEMENT, ZERO, Generator, read_at
from ..tree import Node, State, lazy, slots, strict, variable
from ..values import I64, NUMBERS, Array, Extent, Type, cast, narrow
from .arithmetic import COMPARISONS, combine
from .table import Rules

RULES = Rules()
# Some are too great for the 32-bit lanes in which indices are computed.
FAR = (200, 2**15, 2**26 - 4, 2**27, 2**31 - 5, 2**32, 2**63 - 6)
Forms = dict[str, Callable[..., Any]]


def counters(g: Generator) -> list[Node]:
    return [known.read() for known in g.variables if known.below]


def offset(g: Generator) -> Node:
    """The same for all scalars of a tensor."""
    size = g.random.choice(FAR) if g.chance(0.12) else g.random.randint(0, 6)
    size *= g.random.choice((1, -1))
    if g.chance(0.5):
        return strict(I64, f"i64({size})", lambda: size)
    return strict(
        I64, f"($0 + {size})", lambda x: x + size, variable(g.random.choice((ELEMENT, ZERO)), I64)
    )


def coordinate(g: Generator, depth: int) -> Node:
    if not depth:
        return g.random.choice(counters(g)) if g.chance(0.9) else g.leaf(I64)
    k, scale = (
        g.random.choice((-1, 2, 2, 3, 4, -2)),
        g.random.choice((0.5, 1.25, -0.75, 3.0, 2.0**24)),
    )
    small = g.random.choice(("u8", "i8", "i16", "u32", "i32"))
    unary: Forms = {
        f"($0 * {k})": lambda x: x * k,
        f"($0 // {k})": lambda x: x // k,
        f"($0 % {k * 3})": lambda x: x % (k * 3),
        "abs($0)": np.abs,
        f"i64({small}($0))": lambda x: cast(x, small),
        f"i64(floor(f32($0) * {scale}))": lambda x: cast(
            np.floor(narrow("f32", cast(x, "f32") * scale)), "i64"
        ),
    }
    binary: Forms = {
        "($0 + $1)": np.add,
        "($0 - $1)": np.subtract,
        "($1 - $0)": lambda a, b: b - a,
        "minimum($0, $1)": np.minimum,
        "maximum($0, $1)": np.maximum,
        "($0 * $1)": np.multiply,
    }
    operands = [coordinate(g, g.random.randrange(depth))]
    if g.chance(0.12):
        operands += [coordinate(g, depth - 1), comparison(g, depth - 1)]
        return strict(I64, "where($2, $0, $1)", lambda a, b, holds: a if holds else b, *operands)
    if g.chance(0.7):
        operands.append(offset(g) if g.chance(0.6) else coordinate(g, depth - 1))
    template, meaning = g.random.choice(list((binary if operands[1:] else unary).items()))
    return strict(I64, template, meaning, *operands)


def comparison(g: Generator, depth: int) -> Node:
    sign, meaning = g.random.choice(list(COMPARISONS.items()))
    bound = offset(g) if g.chance(0.7) else coordinate(g, depth)
    return strict(Type("bool"), f"($0 {sign} $1)", meaning, coordinate(g, depth), bound)


def confined(g: Generator, extent: Extent) -> Node:
    forms: Forms = {
        f"clip($0, 0, {extent} - 1)": lambda at, n: min(max(at, 0), n - 1),
        f"clip($0, -{extent}, {extent} - 1)": lambda at, n: min(max(at, -n), n - 1),
        f"($0 % maximum({extent}, 1))": lambda at, n: at % max(n, 1),
    }
    template, form = g.random.choice(list(forms.items()))
    place = lazy(
        None,
        template,
        lambda state, at: form(int(at.evaluate(state)), *state.sizes((extent,))),
        coordinate(g, g.random.randint(1, 2)),
    )
    return g.at_risk(place, 2)


def readable(g: Generator, want: Type) -> tuple[Node, Type] | None:
    """A tensor in scope, inside a loop."""
    tensors = [
        known
        for known in g.variables
        if known.type.rank and (known.type.scalar == "string") == (want.scalar == "string")
    ]
    if not tensors or not counters(g):
        return None
    return (chosen := g.random.choice(tensors[-2:])).read(), chosen.type


@RULES.add(12, ranks=[0])
def confined_read(g: Generator, want: Type) -> Node | None:
    if not (found := readable(g, want)):
        return None
    tensor, type = found
    indices = [confined(g, e) if g.chance(0.6) else g.deeper().index(e) for e in type.shape]
    read = strict(Type(type.scalar), f"$0[{slots(type.rank, 1)}]", read_at, tensor, *indices)
    return g.cast(read, want)


@RULES.add(12, ranks=[0])
def guarded_read(g: Generator, want: Type) -> Node | None:
    """Reads only where the place is inside the tensor."""
    if not (found := readable(g, want)):
        return None
    tensor, type = found
    axis, name = g.random.randrange(type.rank), g.name()
    extent = type.shape[axis]
    place = variable(name, I64)
    indices = [place if n == axis else g.deeper().index(e) for n, e in enumerate(type.shape)]
    read = strict(Type(type.scalar), f"$0[{slots(type.rank, 1)}]", read_at, tensor, *indices)

    def meaning(state: State, at: Node, inside: Node, outside: Node) -> Array:
        state.values[name] = at.evaluate(state)
        is_inside = 0 <= state.values[name] < state.sizes((extent,))[0]
        return (inside if is_inside else outside).evaluate(state)

    guard = f"{name} >= 0 and {name} < {extent}"
    template = f"({{ let {name} = $0; if {guard} {{ $1 }} else {{ $2 }} }})"
    children = coordinate(g, g.random.randint(1, 3)), g.cast(read, want), g.expression(want)
    return lazy(want, template, meaning, *children, binds=(name,))


@RULES.add(6, ("bool", *NUMBERS), [0])
def of_the_place(g: Generator, want: Type) -> Node | None:
    if not counters(g):
        return None
    value = comparison(g, 2) if g.chance(0.4) else coordinate(g, 3)
    return combine(g, want, g.cast(value, want), g.expression(want))
