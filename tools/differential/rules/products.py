"""Products of matrices."""

from functools import partial

import numpy as np

from ..generator import Generator
from ..tree import Bounded, Node, strict
from ..values import FLOATS, INTEGERS, Array, Type, numpy_type
from .arithmetic import near
from .table import Rules

RULES = Rules()


def factors(g: Generator, want: Type) -> tuple[Node, Node]:
    """Either may be a vector, and the other's leading axes are broadcast."""
    inner, rank = g.extent(want), want.rank
    if rank >= 2 and g.chance(0.7):
        right = Type(want.scalar, (*g.part(want.shape[:-2]), inner, want.shape[-1]))
        return g.expression(want.splice(rank - 1, 1, inner)), g.expression(right)
    vector = g.expression(Type(want.scalar, (inner,)))
    if rank and g.chance(0.5):
        return vector, g.expression(want.splice(rank - 1, 0, inner))
    return g.expression(want.splice(rank, 0, inner)), vector


def bound(scalar: str, a: Array, b: Array) -> Bounded:
    """Each term rounds once, by half a last place of a sum that the magnitudes bound."""
    limits = np.finfo(numpy_type("f64" if scalar == "f64" else "f32"))
    a, b = a.astype(np.longdouble), b.astype(np.longdouble)
    magnitude = np.abs(a) @ np.abs(b)
    close = near(scalar, a @ b, a.shape[-1] * limits.eps * (magnitude + limits.tiny))
    may_overflow = magnitude > limits.max / 2
    return Bounded(lambda x: close.admits(x) | may_overflow)


@RULES.add(1.5, INTEGERS, needs_tensors=True)
def of_integers(g: Generator, want: Type) -> Node:
    return strict(want, "matmul($0, $1)", np.matmul, *factors(g, want))


@RULES.add(5, FLOATS, needs_tensors=True, is_exact=False)
def of_floats(g: Generator, want: Type) -> Node:
    return strict(want, "matmul($0, $1)", partial(bound, want.scalar), *factors(g, want))
