"""Random draws. NumPy checks their ranges, and the ways of running must agree on their bits."""

import numpy as np

from ..generator import Generator
from ..tree import Bounded, Node, sizes, strict
from ..values import FLOATS, INTEGERS, Type
from .table import Rules

RULES = Rules()


@RULES.add(3, INTEGERS + FLOATS, is_exact=False)
def uniform(g: Generator, want: Type) -> Node:
    low = g.random.randint(0, 9)
    high = low + g.random.randint(1, 99)
    name = "random_uniform" if want.scalar in FLOATS else "random_int"
    return strict(
        want,
        f"{name}(low = {want.scalar}({low}), high = {high}, shape = $0)",
        lambda _: Bounded(lambda x: (low <= x) & (x < high)),
        sizes(want.shape),
    )


@RULES.add(1, FLOATS, is_exact=False)
def normal(g: Generator, want: Type) -> Node:
    """No draw is further out than sqrt(2 * 63 * log(2))."""
    template = f"random_normal($0, mean = {want.scalar}(0))"
    return strict(want, template, lambda _: Bounded(lambda x: abs(x) < 9.5), sizes(want.shape))


@RULES.add(0.3, FLOATS, is_exact=False)
def beta(g: Generator, want: Type) -> Node:
    template = f"random_beta({want.scalar}(0.4), 2, $0)"
    return strict(
        want, template, lambda _: Bounded(lambda x: abs(x - 0.5) <= 0.5), sizes(want.shape)
    )


@RULES.add(2, ("i64",), [1], is_exact=False)
def permutation(g: Generator, want: Type) -> Node:
    return strict(
        want,
        "random_permutation($0[0])",
        lambda size: Bounded(lambda x: np.sort(x) == np.arange(*size)),
        sizes(want.shape),
    )


@RULES.add(1, ("i64",), [0], is_exact=False)
def epoch(g: Generator, want: Type) -> Node:
    return strict(want, "epoch()", lambda: Bounded(lambda x: x >= 0))
