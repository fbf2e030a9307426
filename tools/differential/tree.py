"""A piece of a program, which has both its text and its meaning."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .values import Array, Shape, Type, narrow

STATEMENT = Type("statement")
DATASET = Type("dataset")


class FailedCheckError(Exception):
    """Fails the element. The text is a part of the message that pipec must give."""


class UnknowableError(Exception):
    """The value depends on one that NumPy can only bound."""


@dataclass(frozen=True)
class Bounded:
    """A result that is not exactly rounded, or is drawn. NumPy can only judge a candidate."""

    admits: Callable[[Array], Any]


@dataclass
class State:
    """The evaluation of one element. No name is bound twice, so one table holds them all."""

    values: dict[str, Any]
    failures: dict[int, str] = field(default_factory=dict)  # The first of each node, by its id.

    def sizes(self, shape: Shape) -> tuple[int, ...]:
        return tuple(e.offset + (int(self.values[e.name]) if e.name else 0) for e in shape)


def unknowable(*_: object) -> Any:
    raise UnknowableError


@dataclass(frozen=True, eq=False)
class Node:
    """In `template` and `item`, `$0` stands for the text of the first child, and so on."""

    type: Type | None  # None where the text is no expression of its own, such as a shape.
    template: str
    children: tuple["Node", ...] = ()
    meaning: Callable[..., Any] = unknowable  # Takes the values of the children.
    is_lazy: bool = False  # If so, `meaning` takes the State and the children themselves.
    binds: tuple[str, ...] = ()
    item: str = ""  # A declaration that the file needs.

    def __str__(self) -> str:
        return self._fill(self.template)

    def _fill(self, template: str) -> str:
        return re.sub(r"\$(\d+)", lambda slot: str(self.children[int(slot[1])]), template)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def items(self) -> list[str]:
        return [node._fill(node.item) for node in self.walk() if node.item]

    def evaluate(self, state: State) -> Any:
        if isinstance(value := self.bound(state), Bounded):
            raise UnknowableError
        return value

    def bound(self, state: State) -> Any:
        """The value, or a Bounded. Work goes on after a failure, since -O2 may skip that one."""
        try:
            if self.is_lazy:
                value = self.meaning(state, *self.children)
            else:
                value = self.meaning(*(child.evaluate(state) for child in self.children))
        except FailedCheckError as failure:
            state.failures.setdefault(id(self), str(failure))
            if self.type is None:
                raise UnknowableError from None
            value = np.full(state.sizes(self.type.shape), "" if self.type.scalar == "string" else 0)
        if self.type in (None, STATEMENT) or isinstance(value, Bounded):
            return value
        assert self.type
        return narrow(self.type.scalar, value)

    def simplifications(self, simplest: Callable[[Type], "Node | None"]) -> Iterator["Node"]:
        """Trees in which one node has given way to a leaf or to a descendant of its type."""
        if self.type:
            stand_ins = [n for n in self.walk() if n.type == self.type and n is not self]
            if leaf := simplest(self.type):
                stand_ins.append(leaf)
            yield from sorted(stand_ins, key=lambda node: len(str(node)))
        for index, child in enumerate(self.children):
            for simpler in child.simplifications(simplest):
                before, after = self.children[:index], self.children[index + 1 :]
                yield replace(self, children=(*before, simpler, *after))


def strict(type: Type | None, template: str, meaning: Callable[..., Any], *children: Node) -> Node:
    return Node(type, template, children, meaning)


def lazy(
    type: Type | None,
    template: str,
    meaning: Callable[..., Any],
    *children: Node,
    binds: tuple[str, ...] = (),
) -> Node:
    return Node(type, template, children, meaning, is_lazy=True, binds=binds)


def variable(name: str, type: Type) -> Node:
    return lazy(type, name, lambda state: state.values[name])


def sizes(shape: Shape) -> Node:
    """A list of extents."""
    return lazy(None, f"[{', '.join(map(str, shape))}]", lambda state: state.sizes(shape))


def slots(count: int, first: int = 0) -> str:
    return ", ".join(f"${first + index}" for index in range(count))
