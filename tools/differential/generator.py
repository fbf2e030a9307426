"""Makes a random expression of a given type, by the rules in `rules/`."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .tree import FailedCheckError, Node, State, lazy, slots, strict, variable
from .values import (
    DIGITS,
    FLOATS,
    I64,
    INTEGERS,
    NUMBERS,
    SCALARS,
    Array,
    Extent,
    Shape,
    Type,
    cast,
    integer_range,
    narrow,
    numpy_type,
    spell,
)

# Every body sees the number of its element, and a parameter that no compiler can know to be 0.
ELEMENT, ZERO = "i", "zero"
SMALL_SIZES = (1, 2, 3, 3, 4, 5)
VECTOR_SIZES = (7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 64, 65)
MOST_SCALARS = 1500  # Of a tensor, times the passes of the loops around it.


@dataclass(frozen=True)
class Rule:
    """`make` gives None if it cannot make the type."""

    make: Callable[["Generator", Type], Node | None]
    weight: float
    is_exact: bool


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    below: Extent | None = None  # It counts from 0 up to this.

    def read(self) -> Node:
        return variable(self.name, self.type)


def table(want: Type, values: Sequence[Any]) -> Node:
    """A value that cycles through `values`, in another way along each axis and for each element."""
    counters = ["a", "b", "c", "d", "e", "f"][: want.rank]
    strides = [1, 3, 7, 2, 4, 6][: want.rank][::-1]
    terms = [f"{ELEMENT} * 5", *(f"{c} * {s}" for c, s in zip(counters, strides, strict=True))]
    typed = f"{want.scalar}({spell(list(values))})"
    text = f"{typed}[u8({' + '.join(terms)}) % {len(values)}]".replace(" * 1)", ")")
    if want.rank:
        text = f"tensor([{', '.join(map(str, want.shape))}], ({', '.join(counters)}) => {text})"
    held = narrow(want.scalar, values)

    def look_up(state: State) -> Array:
        places = np.indices(state.sizes(want.shape))
        at = sum(place * stride for place, stride in zip(places, strides, strict=True))
        return held[(state.values[ELEMENT] * 5 + at) % 256 % len(values)]

    return lazy(want, text, look_up)


def check_indices(indices: Array, extent: int) -> None:
    outside = np.asarray(indices)[(indices < -extent) | (indices >= extent)]
    if outside.size:
        raise FailedCheckError(f"index {outside[0]} is outside an axis of extent {extent}")


def read_at(x: Array, *indices: Array) -> Array:
    for index, extent in zip(indices, x.shape, strict=False):
        check_indices(index, extent)
    return x[tuple(map(int, indices))]


@dataclass(frozen=True)
class Generator:
    """A place in a body: what is in scope there, and how much may still be spent."""

    random: random.Random
    rules: Sequence[Rule]
    depth: int
    variables: tuple[Variable, ...] = (Variable(ELEMENT, I64),)
    extents: tuple[Extent, ...] = ()  # The `?`s that differ among elements.
    passes: int = 1  # How often this place is evaluated for an element, at most.
    risk: float = 0  # The chance that a check is made to fail for some elements.
    constancy: float = 0.15  # The chance that a leaf is a constant.
    has_tensors: bool = True
    is_exact: bool = True  # Whether NumPy must be able to compute the value.
    inputs: dict[str, Node] | None = None  # Takes the values that an earlier stage must provide.
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self) -> str:
        return f"v{next(self.numbers)}"

    def seeing(self, *variables: Variable, passes: int = 1) -> "Generator":
        return replace(self, variables=self.variables + variables, passes=self.passes * passes)

    def deeper(self) -> "Generator":
        return replace(self, depth=self.depth - self.random.choice((1, 1, 2)))

    def scalar(self, among: Sequence[str] = SCALARS) -> str:
        weights = {"f32": 5, "u8": 3, "i64": 3, "i32": 2, "bool": 2, "string": 0.4}
        return self.random.choices(among, [weights.get(scalar, 1) for scalar in among])[0]

    def room(self, beside: Type) -> int:
        """The greatest extent of one more axis."""
        return MOST_SCALARS // (beside.size * self.passes)

    def extent(self, beside: Type) -> Extent:
        """An extent above 0 or a `?`, for one more axis."""
        room = self.room(beside)
        named = [extent for extent in self.extents if extent.most <= room]
        if named and self.chance(0.35):
            return self.random.choice(named)
        sizes = self.random.choice((SMALL_SIZES, VECTOR_SIZES))
        size = self.random.choice([size for size in sizes if size <= room] or [1, 2])
        return Extent(size, ZERO if self.chance(0.25) else "")

    def type(self, ranks: Sequence[int] = (0, 1, 1, 1, 2, 2, 3, 3, 4)) -> Type:
        made = Type(self.scalar())
        if self.has_tensors and 3 in ranks and self.chance(0.2):  # An image.
            made = made.splice(0, 0, Extent(self.random.choice((1, 3, 3, 4))))
            for _ in range(2):
                made = made.splice(0, 0, self.extent(made))
            return made
        for _ in range(self.random.choice(ranks) if self.has_tensors else 0):
            made = made.splice(self.random.randint(0, made.rank), 0, self.extent(made))
        return made

    def value(self, scalar: str, is_wild: bool = False) -> Any:
        """A wild value is at an edge of its type."""
        pick = self.random.choice
        if scalar not in NUMBERS:
            return pick((False, True) if scalar == "bool" else ("", "a", "ab", "b", "Zebra"))
        if scalar in INTEGERS:
            least, most = integer_range(scalar)
            if is_wild:
                return pick((least, most, most // 2 + 1, self.random.randint(least, most)))
            return self.random.randint(max(least, -9), pick((4, 9, 100)))
        if not is_wild:
            return pick((self.random.randint(-20, 20) / 2, round(self.random.uniform(-9, 9), 2)))
        limits = np.finfo(numpy_type(scalar))
        least_normal = float(limits.tiny)
        edges = (0.0, math.inf, math.nan, float(limits.max) * 0.99, least_normal, least_normal / 8)
        whole = 2.0 ** pick((7, 8, 15, DIGITS[scalar] - 1, 31, 32, 63)) - pick((0, 0.5, 1))
        magnitude = pick((*edges, whole, whole, self.random.uniform(0, 6e4)))
        with np.errstate(over="ignore"):
            return float(narrow(scalar, magnitude * pick((1, -1))))

    def literal(self, scalar: str) -> Node:
        """It has no type of its own."""
        value = self.value(scalar, self.chance(0.15))
        if isinstance(value, float) and not math.isfinite(value):
            value = -0.0
        text, held = spell(value), narrow(scalar, value)
        return strict(None, f"({text})" if text[0] == "-" else text, lambda: held)

    def constant(self, want: Type) -> Node:
        values = [self.value(want.scalar, self.chance(0.15)) for _ in range(want.size)]
        nested = np.array(values, object).reshape([extent.offset for extent in want.shape]).tolist()
        held = narrow(want.scalar, nested)
        return strict(want, f"{want.scalar}({spell(nested)})", lambda: held)

    def expression(self, want: Type) -> Node:
        inner = self.deeper()
        rules = [rule for rule in self.rules if rule.is_exact or not self.is_exact]
        return (self.depth > 0 and inner.by_rule(rules, want)) or self.leaf(want)

    def by_rule(self, rules: Sequence[Rule], want: Type) -> Node | None:
        for rule in self.random.choices(rules, [rule.weight for rule in rules], k=20):
            if node := rule.make(self, want):
                return node
        return None

    def leaf(self, want: Type) -> Node:
        """Prefers the latest variables, so that what is bound is used."""
        for known in reversed(self.variables):
            if known.type == want and self.chance(0.6):
                return known.read()
            if self.chance(0.4) and (adapted := self._adapt(known, want)):
                return adapted
        is_listable = want.size <= 40 and not any(extent.name for extent in want.shape)
        if is_listable and self.chance(self.constancy):
            return self.constant(want)
        wildness = self.random.choice((0, 0, 0.1, 0.5))
        count = self.random.choice((11, 13))
        made = table(want, [self.value(want.scalar, self.chance(wildness)) for _ in range(count)])
        if self.inputs is None or self.has_local_extent(want.shape):
            return made
        known_inputs = [name for name, node in self.inputs.items() if node.type == want]
        if known_inputs and self.chance(0.6):
            return variable(self.random.choice(known_inputs), want)
        name = self.name()
        self.inputs[name] = made
        return variable(name, want)

    @staticmethod
    def has_local_extent(shape: Shape) -> bool:
        return any(extent.name.startswith("v") for extent in shape)

    def _adapt(self, known: Variable, want: Type) -> Node | None:
        if (known.type.scalar == "string") != (want.scalar == "string"):
            return None
        if known.type.shape == want.shape:
            return self.cast(known.read(), want)
        if want.rank or self.depth < -2:
            return None
        return self.cast(self.read(known.read()), want)

    @staticmethod
    def cast(node: Node, want: Type) -> Node:
        if node.type == want:
            return node
        return strict(want, f"{want.scalar}($0)", lambda x: cast(x, want.scalar), node)

    def read(self, tensor: Node) -> Node:
        """One scalar of a tensor."""
        assert tensor.type
        indices = [self.deeper().index(extent) for extent in tensor.type.shape]
        template = f"$0[{slots(len(indices), 1)}]"
        return strict(Type(tensor.type.scalar), template, read_at, tensor, *indices)

    def remainder(self, extent: Extent, shape: Shape = ()) -> Node:
        """Integers from 0 up to `extent`, or zeros where that is empty."""
        limit = str(extent) if extent.least else f"maximum({extent}, 1)"
        return lazy(
            None,
            f"($0 % {limit})",
            lambda state, x: x.evaluate(state) % max(*state.sizes((extent,)), 1),
            self.expression(Type("i64", shape)),
        )

    def index(self, extent: Extent) -> Node:
        """Inside `extent`, unless that is empty or a risk is taken."""
        counters = [known for known in self.variables if known.below == extent]
        if counters and self.chance(0.8):
            step = self.random.randint(-2, 2)
            forms: list[tuple[str, Callable[[int, int], int]]] = [
                ("$0", lambda at, _: at),
                ("$0", lambda at, _: at),
                ("(-1 - $0)", lambda at, _: -1 - at),
                (f"({extent} - 1 - $0)", lambda at, n: n - 1 - at),
                (
                    f"clip($0 + {step}, 0, {extent} - 1)",
                    lambda at, n: min(max(at + step, 0), n - 1),
                ),
                (f"(($0 + {step}) % {extent})", lambda at, n: (at + step) % n),
                ("($0 // 2)", lambda at, _: at // 2),
            ]
            template, form = self.random.choice(forms)
            name = self.random.choice(counters).name
            made = lazy(
                None,
                template.replace("$0", name),
                lambda state: form(int(state.values[name]), *state.sizes((extent,))),
            )
        elif extent.least and self.chance(0.3):
            place = self.random.randrange(-extent.least, extent.least)
            made = strict(None, str(place), lambda: place)
        else:
            made = self.remainder(extent)
        return self.at_risk(made, self.random.choice((1, 2, extent.most, -extent.most - 1)))

    def at_risk(self, integer: Node, error: int) -> Node:
        """Sometimes adds `error` to an i64, for one element."""
        if not self.chance(self.risk):
            return integer
        victim = self.random.randrange(5)
        return lazy(
            None,
            f"($0 + i64({ELEMENT} == {victim}) * {error})",
            lambda state, x: x.evaluate(state) + (state.values[ELEMENT] == victim) * error,
            integer,
        )

    def operands(self, want: Type, scalars: Sequence[str]) -> list[Node]:
        """Expressions that broadcast to the shape of `want`."""
        whole = self.random.randrange(len(scalars))
        return [
            self.expression(Type(scalar, want.shape if place == whole else self.part(want.shape)))
            for place, scalar in enumerate(scalars)
        ]

    def part(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`."""
        if self.chance(0.55):
            return shape
        kept = shape[self.random.randint(0, len(shape)) :]
        return tuple(Extent(1) if self.chance(0.25) else extent for extent in kept)

    def convert(self, node: Node, want: Type) -> Node:
        """Gives a tensor the static extents and the `?`s of `want`."""

        def check(state: State, tensor: Node) -> Array:
            x = tensor.evaluate(state)
            if x.shape != state.sizes(want.shape):
                raise FailedCheckError(f"has the shape {list(x.shape)}")
            return x

        name = self.name()
        return lazy(want, f"({{ let {name}: {want} = $0; {name} }})", check, node, binds=(name,))


def simplest(want: Type) -> Node | None:
    """The leaf that the shrinker tries in place of a tree."""
    if want.scalar not in SCALARS:
        return None
    if want.scalar in NUMBERS:
        return table(want, [1.5, -2.0, 3.0] if want.scalar in FLOATS else [1, 2, 3])
    return table(want, [True, False, True] if want.scalar == "bool" else ["a", "b"])
