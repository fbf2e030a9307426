"""Operators, casts and the functions of scalars."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..generator import Generator
from ..tree import Bounded, FailedCheckError, Node, State, lazy, strict
from ..values import (
    BOOL,
    DIGITS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Array,
    Type,
    narrow,
    numpy_type,
    width,
)
from .table import Rules

RULES = Rules()
Meanings = dict[str, Callable[..., Any]]

# In units of the last place: the figures of docs/language.md, rounded up.
ERRORS = {"exp": 1.5, "log": 1.5, "log1p": 1.5, "sin": 2.5, "cos": 2.5, "tanh": 3, "**": 1.5}
BITWISE: Meanings = {
    "($0 & $1)": operator.and_,
    "($0 | $1)": operator.or_,
    "($0 ^ $1)": operator.xor,
}
COMPARISONS: Meanings = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def minimum(a: Array, b: Array) -> Array:
    """NumPy leaves open which zero is the lesser."""
    return np.where((a == b) & np.signbit(a), a, np.where(a == b, b, np.minimum(a, b)))


def maximum(a: Array, b: Array) -> Array:
    return np.where((a == b) & np.signbit(b), a, np.where(a == b, b, np.maximum(a, b)))


def divide(scalar: str, part: int, a: Array, b: Array) -> Array:
    if scalar in FLOATS:
        working = np.float64 if scalar == "f64" else np.float32
        return np.divmod(a.astype(working), b.astype(working))[part]
    if (np.broadcast_arrays(a, b)[1] == 0).any():
        raise FailedCheckError("integer division by zero")
    return np.divmod(a, b)[part]


def shift_left(scalar: str, a: Array, count: Array) -> Array:
    return np.where((count >= 0) & (count < width(scalar)), a << (count & 63), 0)


def shift_right(scalar: str, a: Array, count: Array) -> Array:
    return a >> np.where((count >= 0) & (count < width(scalar)), count, 63)


def binary_meanings(scalar: str) -> Meanings:
    if scalar == "string":
        return {"($0 + $1)": np.add}
    if scalar == "bool":
        return BITWISE
    common: Meanings = {
        "($0 + $1)": np.add,
        "($0 - $1)": np.subtract,
        "($0 * $1)": np.multiply,
        "minimum($0, $1)": minimum,
        "maximum($0, $1)": maximum,
    }
    return common | ({"($0 / $1)": np.divide} if scalar in FLOATS else BITWISE)


def combine(g: Generator, want: Type, a: Node, b: Node) -> Node:
    template, meaning = g.random.choice(list(binary_meanings(want.scalar).items()))
    return strict(want, template, meaning, a, b)


def pair(g: Generator, want: Type, scalar: str) -> list[Node]:
    """Two operands, of which one may be a literal."""
    if g.chance(0.25):
        return g.random.sample([g.expression(want.of(scalar)), g.literal(scalar)], 2)
    return g.operands(want, [scalar] * 2)


@RULES.add(12)
def binary(g: Generator, want: Type) -> Node:
    return combine(g, want, *pair(g, want, want.scalar))


@RULES.add(3, NUMBERS)
def floored(g: Generator, want: Type) -> Node:
    a, b = pair(g, want, want.scalar)
    if want.scalar in INTEGERS and not g.chance(g.risk):
        b = strict(b.type, "($0 | 1)", lambda x: x | 1, b)
    part = g.random.randrange(2)
    return strict(want, f"($0 {('//', '%')[part]} $1)", partial(divide, want.scalar, part), a, b)


@RULES.add(2, INTEGERS)
def shifted(g: Generator, want: Type) -> Node:
    sign, meaning = g.random.choice((("<<", shift_left), (">>", shift_right)))
    operands = g.operands(want, [want.scalar] * 2)
    return strict(want, f"($0 {sign} $1)", partial(meaning, want.scalar), *operands)


@RULES.add(4, ("bool", *NUMBERS))
def unary(g: Generator, want: Type) -> Node:
    meanings: Meanings = {"(-$0)": np.negative, "abs($0)": np.abs}
    if want.scalar == "bool":
        meanings = {"(not $0)": np.invert}
    elif want.scalar in INTEGERS:
        meanings["(~$0)"] = np.invert
    else:
        meanings |= {"floor($0)": np.floor, "ceil($0)": np.ceil, "round($0)": np.rint}
        meanings |= {"sqrt($0)": np.sqrt, "sqrt(abs($0))": lambda x: np.sqrt(np.abs(x))}
    template, meaning = g.random.choice(list(meanings.items()))
    return strict(want, template, meaning, g.expression(want))


@RULES.add(7, ("bool", *NUMBERS))
def converted(g: Generator, want: Type) -> Node:
    return g.cast(g.expression(want.of(g.scalar(("bool", *NUMBERS)))), want)


@RULES.add(25, ("bool",))
def compared(g: Generator, want: Type) -> Node:
    sign, meaning = g.random.choice(list(COMPARISONS.items()))
    return strict(want, f"($0 {sign} $1)", meaning, *pair(g, want, g.scalar()))


@RULES.add(2, ("bool",))
def is_nan(g: Generator, want: Type) -> Node:
    return strict(want, "is_nan($0)", np.isnan, g.expression(want.of(g.scalar(FLOATS))))


@RULES.add(6, ("bool",))
def logical(g: Generator, want: Type) -> Node:
    word = g.random.choice(("and", "or"))
    if want.rank:
        meaning = np.logical_and if word == "and" else np.logical_or
        return strict(want, f"($0 {word} $1)", meaning, *g.operands(want, ["bool"] * 2))

    def short_circuit(state: State, a: Node, b: Node) -> Array:
        first = a.evaluate(state)
        return b.evaluate(state) if first == (word == "and") else first

    return lazy(want, f"($0 {word} $1)", short_circuit, g.expression(BOOL), g.expression(BOOL))


@RULES.add(4)
def where(g: Generator, want: Type) -> Node:
    operands = g.operands(want, ["bool", want.scalar, want.scalar])
    return strict(want, "where($0, $1, $2)", np.where, *operands)


@RULES.add(1.5, NUMBERS)
def clip(g: Generator, want: Type) -> Node:
    return strict(
        want,
        "clip($0, $1, $2)",
        lambda x, low, high: minimum(maximum(x, low), high),
        *g.operands(want, [want.scalar] * 3),
    )


@RULES.add(0.5, ("i64",), [0])
def string_length(g: Generator, want: Type) -> Node:
    return strict(want, "len($0)", lambda text: len(text.item()), g.expression(Type("string")))


def multiply_out(scalar: str, base: Array, exponent: Array) -> Array:
    """Squares and multiplies from the lowest bit on, and rounds each product."""
    base, exponent = np.broadcast_arrays(base, exponent)
    if scalar in INTEGERS and (exponent < 0).any():
        raise FailedCheckError(f"but the exponent is {exponent[exponent < 0][0]}")
    power = np.ones_like(base)
    for bit in range(4):
        power = np.where(np.abs(exponent) >> bit & 1, narrow(scalar, power * base), power)
        base = narrow(scalar, base * base)
    return np.where(exponent < 0, 1 / power, power) if scalar in FLOATS else power


@RULES.add(1.5, NUMBERS)
def whole_power(g: Generator, want: Type) -> Node:
    least = -3 if want.scalar in FLOATS else 0
    if g.chance(0.5):
        count = g.random.randint(least, 5)
        exponent = strict(None, f"({count})", lambda: count)
    else:
        any_integers = g.expression(Type("i64", g.part(want.shape)))
        exponent = strict(None, f"($0 % 7 + {least})", lambda x: x % 7 + least, any_integers)
        exponent = g.at_risk(exponent, -2)
    meaning = partial(multiply_out, want.scalar)
    return strict(want, "($0 ** $1)", meaning, g.expression(want), exponent)


def near(scalar: str, exact: Array, error: Array) -> Bounded:
    """Rounding is monotonic, so the ends of the interval may be rounded, even to infinity."""
    error = np.where(np.isfinite(exact), error, 0)
    low, high = narrow(scalar, exact - error), narrow(scalar, exact + error)
    return Bounded(lambda x: np.where(np.isnan(exact), np.isnan(x), (low <= x) & (x <= high)))


def within_last_places(scalar: str, name: str, exact: Array) -> Bounded:
    working = "f64" if scalar == "f64" else "f32"
    magnitude = np.maximum(np.abs(exact), np.finfo(numpy_type(working)).tiny)
    return near(scalar, exact, magnitude * 2.0 ** (1 - DIGITS[working]) * ERRORS[name])


@RULES.add(8, FLOATS, is_exact=False)
def elementary(g: Generator, want: Type) -> Node:
    name = g.random.choice(list(ERRORS))
    function = np.power if name == "**" else getattr(np, name)

    def meaning(*arguments: Array) -> Bounded:
        exact = function(*(x.astype(np.longdouble) for x in arguments))
        return within_last_places(want.scalar, name, exact)

    if name == "**":
        return strict(want, "($0 ** $1)", meaning, *g.operands(want, [want.scalar] * 2))
    return strict(want, f"{name}($0)", meaning, g.expression(want))
