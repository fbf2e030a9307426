"""Reductions. Floats are added in the order that docs/language.md gives."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from ..generator import Generator
from ..tree import FailedCheckError, Node, strict
from ..values import FLOATS, INTEGERS, NUMBERS, Array, Extent, Type
from .arithmetic import maximum, minimum
from .table import TENSORS, Rules

RULES = Rules()
PARTIAL_SUMS = 16
WHOLE = ("bool", *INTEGERS)

# Takes the items to be folded along the first axis.
Fold = Callable[[Array], Array]


def add_compensated(items: Array) -> Array:
    total, errors = np.full(items.shape[1:], -0.0), np.zeros(items.shape[1:])
    for item in items.astype(np.float64):
        previous, total = total, total + item
        taken = total - previous
        errors = errors + ((previous - (total - taken)) + (item - taken))
    return total + np.where(np.isnan(errors), 0, errors)


def add(scalar: str, items: Array) -> Array:
    if scalar in WHOLE:
        return items.sum(0)
    if scalar == "f64":
        return add_compensated(items)
    partials = np.zeros((PARTIAL_SUMS, *items.shape[1:]))
    for place, item in enumerate(items, -len(items)):
        partials[place % PARTIAL_SUMS] += item
    return reduce(np.add, partials)


def average(scalar: str, items: Array) -> Array:
    return add("f64" if scalar == "i64" else scalar, items) / np.float64(len(items))


def of_some(fold: Fold, items: Array) -> Array:
    if not len(items):
        raise FailedCheckError("needs at least one item")
    return fold(items)


def reduction(g: Generator, want: Type, name: str, scalar: str, fold: Fold) -> Node:
    source, axes = want.of(scalar), list[int]()
    keeps = Extent(1) in want.shape and g.chance(0.5)
    if keeps:
        axes = [want.shape.index(Extent(1))]
        source = source.splice(axes[0], 1, g.extent(source))
    else:
        for _ in range(1 if name == "argmax" and want.rank else g.random.choice((1, 1, 2))):
            axes.append(g.random.randint(axes[-1] + 1 if axes else 0, source.rank))
            source = source.splice(axes[-1], 0, g.extent(source))

    def meaning(x: Array) -> Array:
        x = np.moveaxis(x, axes, range(len(axes)))
        folded = fold(x.reshape(math.prod(x.shape[: len(axes)]), *x.shape[len(axes) :]))
        return np.expand_dims(folded, axes) if keeps else folded

    written = axes if len(axes) > 1 else axes[0] - g.random.choice((0, source.rank))
    options = f", axis = {written}{', keepdims = true' * keeps}" if want.rank else ""
    return strict(want, f"{name}($0{options})", meaning, g.expression(source))


@RULES.add(4, ("i64", *FLOATS), needs_tensors=True)
def summed(g: Generator, want: Type) -> Node:
    scalar = want.scalar if want.scalar in FLOATS else g.scalar(WHOLE)
    return reduction(g, want, "sum", scalar, partial(add, scalar))


@RULES.add(2, FLOATS, needs_tensors=True)
def averaged(g: Generator, want: Type) -> Node:
    scalar = g.scalar(("f64", *WHOLE)) if want.scalar == "f64" else want.scalar
    return reduction(g, want, "mean", scalar, partial(average, scalar))


@RULES.add(2, NUMBERS, needs_tensors=True)
def extreme(g: Generator, want: Type) -> Node:
    name, choose = g.random.choice((("min", minimum), ("max", maximum)))
    return reduction(g, want, name, want.scalar, partial(of_some, lambda xs: reduce(choose, xs)))


@RULES.add(1.5, ("i64",), needs_tensors=True)
def argmax(g: Generator, want: Type) -> Node:
    scalar = g.scalar(("bool", *NUMBERS))
    return reduction(g, want, "argmax", scalar, partial(of_some, lambda xs: xs.argmax(0)))


@RULES.add(4, ("bool",), needs_tensors=True)
def quantified(g: Generator, want: Type) -> Node:
    name, scalar = g.random.choice(("any", "all")), g.scalar(("bool", *NUMBERS))
    return reduction(g, want, name, scalar, lambda xs: getattr(xs, name)(0))


@RULES.add(1.5, ("i64", *FLOATS), TENSORS)
def running_sum(g: Generator, want: Type) -> Node:
    source = want if want.scalar in FLOATS else want.of(g.scalar(WHOLE))
    axis = g.random.randrange(want.rank)
    return strict(want, f"cumsum($0, {axis})", lambda x: x.cumsum(axis), g.expression(source))
