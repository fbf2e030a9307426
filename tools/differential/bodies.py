"""Pipelines that exercise function bodies, and their evaluation with NumPy.

An element is a record of fields. A first map makes the inputs. Each later field is an expression
of those before it, in the same map or in the next. A field that NumPy can only bound is judged and
then taken as pipec gave it, so that no tolerance has to be carried through other operations.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .generator import ELEMENT, SMALL_SIZES, VECTOR_SIZES, ZERO, Generator, Rule, Variable, simplest
from .program import Outcome, names_in
from .rows import of_each_row
from .rules import RULES
from .rules.shapes import tabulated
from .tree import Bounded, Node, State, UnknowableError
from .values import Extent, Type, differences, narrow

# These change no element. The last two keep the maps on either side apart.
BETWEEN_MAPS = ("", ".prefetch()", ".cache()", ".shuffle()", ".enumerate().map((_, e) => e)")
APART = BETWEEN_MAPS[-1]


@dataclass(frozen=True)
class Field:
    name: str
    tree: Node
    is_shown: bool = True  # Whether the pipeline yields it.
    follows_batch: bool = False  # Only the last can.
    cut: str | None = None  # If given, the map ends after this field, and this follows.


@dataclass(frozen=True)
class Prediction:
    failures: list[str]
    is_complete: bool  # If not, the element may also fail in other ways.
    objection: str | None = None


@dataclass(frozen=True)
class Body:
    count: int
    sizes: dict[str, list[int]]  # For each `?`, the sizes that the elements take in turn.
    fields: tuple[Field, ...]
    is_cached: bool
    ignores_errors: bool
    batch_size: int | None

    def __str__(self) -> str:
        stages, made, lines = [f"range({self.count})"], list[str](), list[str]()
        early = [field for field in self.fields if not field.follows_batch]
        shown = [field.name for field in early if field.is_shown]
        for field in early:
            lines.append(f"let {field.name} = {field.tree}")
            made.append(field.name)
            if field is early[-1]:
                stages.append(self._map(made[: -len(lines)], lines, shown))
            elif field.cut is not None:
                stages += [self._map(made[: -len(lines)], lines, made), field.cut]
                lines = []
        stages += [".cache()" * self.is_cached, ".ignore_errors()" * self.ignores_errors]
        stages.append(f".batch({self.batch_size})" if self.batch_size else "")
        for field in self.fields[len(early) :]:
            line = f"let {field.name} = {field.tree}"
            stages.append(self._map(shown, [line], [*shown, field.name]))
        return "\n    ".join(filter(None, stages))

    def _map(self, given: list[str], lines: list[str], results: list[str]) -> str:
        text = "\n".join(lines)
        opening = [f"let {ELEMENT} = e.{ELEMENT}" if given else f"let {ELEMENT} = e"]
        opening += [f"let {name} = e.{name}" for name in given if name in names_in(text)]
        opening += [
            f"let {name} = {sizes}[{ELEMENT} % {len(sizes)}] + {ZERO}"
            for name, sizes in self.sizes.items()
            if name in text
        ]
        fields = [f"{name}: {'e.' * (name in given)}{name}" for name in (ELEMENT, *results)]
        block = "".join(f"\n      {line}" for line in (*opening, *lines))
        return f".map(e => {{{block}\n      {{{', '.join(fields)}}}\n    }})"

    def trees(self) -> Sequence[Node]:
        return [field.tree for field in self.fields]

    def _epochs(self) -> int:
        return 2 if self.is_cached or any(field.cut == ".cache()" for field in self.fields) else 1

    def options(self) -> tuple[str, ...]:
        return ("--epochs", str(self._epochs()))

    def _predict(self, element: int, row: dict[str, Any]) -> Prediction:
        state = State({name: sizes[element % len(sizes)] for name, sizes in self.sizes.items()})
        state.values |= {ELEMENT: element, ZERO: 0}
        is_complete, objection = True, None
        for field in self.fields:
            assert field.tree.type
            try:
                with np.errstate(all="ignore"):
                    value = field.tree.bound(state)
            except UnknowableError:
                value, is_complete = Bounded(lambda _: True), False
            if field.name in row:
                shape = state.sizes(field.tree.type.shape)
                given = narrow(field.tree.type.scalar, row[field.name])
                # JSON does not show the extents that follow a 0.
                if given.shape != shape[: shape.index(0) + 1 if 0 in shape else None]:
                    return Prediction([], False, f"{field.name} lacks the shape {shape}")
                given = given.reshape(shape)
                if not state.failures and (wrong := _compare(given, value)):
                    objection = objection or f"{field.name}{wrong}"
                value = given
            state.values[field.name] = value
        return Prediction(list(state.failures.values()), is_complete, objection)

    def _rows(self, outcome: Outcome) -> Iterator[dict[str, Any]]:
        for output in map(json.loads, outcome.outputs):
            if self.batch_size:
                # A field after the batch may have been shrunk to a constant.
                rows = max(len(value) for value in output.values() if isinstance(value, list))
                columns = (v if isinstance(v, list) else [v] * rows for v in output.values())
                for values in zip(*columns, strict=True):
                    yield dict(zip(output, values, strict=True))
            else:
                yield output

    def objection(self, outcome: Outcome) -> str | None:
        owed = Counter(dict.fromkeys(range(self.count), self._epochs()))
        judged: list[dict[str, Any]] = []
        for row in self._rows(outcome):
            owed[element := row[ELEMENT]] -= 1
            if owed[element] < 0:
                return f"element {element} came too often"
            if row in judged:
                continue
            judged.append(row)
            predicted = self._predict(element, row)
            if predicted.objection:
                return f"in element {element}, {predicted.objection}"
            if predicted.failures and self.ignores_errors:
                return f"element {element} did not fail with '{predicted.failures[0]}'"

        missing = {element: self._predict(element, {}) for element in +owed}
        for element, predicted in missing.items():
            if not outcome.error and predicted.is_complete and not predicted.failures:
                return f"element {element} is missing"
        if all(predicted.is_complete for predicted in missing.values()):
            causes = {cause for predicted in missing.values() for cause in predicted.failures}
            for message in filter(None, (outcome.error, *outcome.warnings)):
                if not any(cause in message for cause in causes):
                    return f"{message}\nis none of {sorted(causes)}"
        return None

    def simplifications(self) -> Iterator["Body"]:
        for place, field in reversed(list(enumerate(self.fields))):
            if field.follows_batch or sum(not other.follows_batch for other in self.fields) > 1:
                yield self._with(place)
            if field.cut is not None:
                yield self._with(place, replace(field, cut=None))
        yield replace(self, batch_size=None)
        yield replace(self, is_cached=False)
        yield replace(self, ignores_errors=False)
        for place, field in enumerate(self.fields):
            for tree in field.tree.simplifications(simplest):
                yield self._with(place, replace(field, tree=tree))
            # A subtree of another type can stand alone as a field that no other one uses.
            if not any(field.name in names_in(str(other.tree)) for other in self.fields):
                for tree in field.tree.walk():
                    if tree.type and simplest(tree.type) and self._can_yield(tree.type):
                        yield self._with(place, replace(field, tree=tree, is_shown=True))

    def _can_yield(self, type: Type) -> bool:
        names = ("", ZERO, *(() if self.batch_size else self.sizes))
        return all(extent.name in names for extent in type.shape)

    def _with(self, place: int, *fields: Field) -> "Body":
        return replace(self, fields=(*self.fields[:place], *fields, *self.fields[place + 1 :]))

    def moved_to_device(self) -> "Body | None":
        """The same, with the last maps after `to_device`. None if they handle strings."""
        fields = [replace(field, cut=None) for field in self.fields if not field.follows_batch]
        cut = next((n for n, field in enumerate(self.fields) if field.cut is not None), 0)
        later = [node for field in fields[cut + 1 :] for node in field.tree.walk()]
        if not later or any(node.type and node.type.scalar == "string" for node in later):
            return None
        fields[cut] = replace(fields[cut], cut=APART + ".to_device()")
        return replace(
            self, fields=tuple(fields), is_cached=False, ignores_errors=False, batch_size=None
        )


def _compare(given: Any, expected: Any) -> str | None:
    if isinstance(expected, Bounded):
        wrong = ~np.broadcast_to(expected.admits(given), given.shape)
    else:
        wrong = differences(given, expected)
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    verdict = "out of bounds" if isinstance(expected, Bounded) else f"not {expected[at]!r}"
    return f"{list(at) or ''} is {given[at]!r}, {verdict}"


def random_body(rng: random.Random, numbers: Iterator[int]) -> Body:
    """Each favours a few rules, so that rare forms meet.

    A quarter have scalars alone and a batch, over whose rows they are vectorised.
    """
    has_tensors = rng.random() < 0.75
    is_batched = not has_tensors or rng.random() < 0.3
    sizes: dict[str, list[int]] = {}
    if not is_batched:
        sizes["wide"] = rng.sample(VECTOR_SIZES[:9], 3)
        sizes["slim"] = rng.sample((*SMALL_SIZES, rng.choice((0, 6))), 4)
    inputs: dict[str, Node] = {}
    g = Generator(
        rng,
        [replace(rule, weight=rule.weight * 8) if rng.random() < 0.1 else rule for rule in RULES],
        depth=rng.choice((2, 3, 4, 5)),
        extents=tuple(Extent(0, name, (min(ns), max(ns))) for name, ns in sizes.items()),
        risk=rng.choice((0, 0.15, 0.6)),
        constancy=rng.choice((0.15, 0.15, 0.9)),
        has_tensors=has_tensors,
        is_exact=rng.random() < 0.85,
        inputs=inputs,
        numbers=numbers,
    )
    fields, want = [], g.type()
    for remaining in reversed(range(rng.randint(1, 3))):
        want = want.of(g.scalar()) if g.chance(0.6) else g.type()
        inexact = [rule for rule in RULES if not rule.is_exact]
        roots = rng.choice((inexact, [Rule(tabulated, 1, True)] * bool(want.rank), [], []))
        tree = (roots and g.deeper().by_rule(roots, want)) or g.expression(want)
        cut = rng.choice(BETWEEN_MAPS) if g.chance(0.25) else None
        fields.append(Field(g.name(), tree, not remaining or g.chance(0.8), cut=cut))
        g = g.seeing(Variable(fields[-1].name, want))

    if is_batched and want.scalar != "string" and g.chance(0.4):
        fields.append(Field(g.name(), of_each_row(rng, g.variables[-1]), follows_batch=True))

    made = [Field(name, tree, is_shown=False) for name, tree in inputs.items()]
    if made and g.chance(0.85):
        made[-1] = replace(made[-1], cut=APART)
    return Body(
        count=5 if has_tensors else rng.choice((21, 37, 70)),
        sizes=sizes,
        fields=(*made, *fields),
        is_cached=g.chance(0.15),
        ignores_errors=g.chance(0.5 if g.risk else 0.1),
        batch_size=rng.choice((2, 3) if has_tensors else (8, 19, 33, 64)) if is_batched else None,
    )
