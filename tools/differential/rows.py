"""Expressions that mean the same for a batch as for each of its rows."""

import random
from collections.abc import Sequence

from .generator import Generator, Variable
from .rules import arithmetic
from .tree import Node
from .values import NUMBERS, Shape, Type


class RowGenerator(Generator):
    """Its variables all have one shape, and any operand of another is a constant."""

    def part(self, shape: Shape) -> Shape:
        channels = shape[-1:] if shape and not shape[-1].name else ()
        return self.random.choice((shape, channels, ()))

    def scalar(self, among: Sequence[str] = ("bool", *NUMBERS)) -> str:
        return super().scalar(among)

    def expression(self, want: Type) -> Node:
        """A string is a constant, since the length of a batch of them is its number of rows."""
        return self.constant(want) if want.scalar == "string" else super().expression(want)

    def leaf(self, want: Type) -> Node:
        known = self.random.choice(self.variables)
        if known.type.shape == want.shape and want.scalar != "string":
            return self.cast(known.read(), want)
        return self.constant(want)


def of_each_row(rng: random.Random, field: Variable) -> Node:
    rules = [rule for rule in arithmetic.RULES if rule.is_exact]
    g = RowGenerator(rng, rules, depth=3, variables=(field,))
    want = field.type.of(g.scalar())
    return arithmetic.combine(g, want, g.leaf(want), g.expression(want))
