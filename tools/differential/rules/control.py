"""Names, branches, loops, assignment, tuples, records and functions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..generator import ELEMENT, ZERO, Generator, Variable, check_indices
from ..tree import STATEMENT, Node, State, lazy, slots, strict
from ..values import BOOL, I64, NUMBERS, Array, Extent, Type, narrow
from .access import along, any_bound, subscripted
from .arithmetic import combine, maximum, minimum
from .table import Rules

RULES = Rules()


def binder(names: list[str]) -> Callable[..., Any]:
    """The meaning of children that give the names their values, and are then run in turn."""

    def run(state: State, *children: Node) -> Any:
        for name, child in zip(names, children, strict=False):
            state.values[name] = child.evaluate(state)
        return [child.evaluate(state) for child in children[len(names) :]][-1]

    return run


def choose(state: State, condition: Node, then: Node, otherwise: Node | None = None) -> Any:
    taken = then if condition.evaluate(state) else otherwise
    return taken.evaluate(state) if taken else None


def related(g: Generator, want: Type) -> Variable:
    """A new variable, which an expression of the type `want` is likely to use."""
    return Variable(g.name(), g.random.choice((want, want.of(g.scalar()), g.type((0, 0, 1)))))


@RULES.add(4)
def named(g: Generator, want: Type) -> Node:
    known = related(g, want)
    value, result = g.expression(known.type), g.seeing(known).expression(want)
    template = f"({{ let {known.name} = $0; $1 }})"
    return lazy(want, template, binder([known.name]), value, result, binds=(known.name,))


@RULES.add(5)
def branched(g: Generator, want: Type) -> Node:
    children = map(g.expression, (BOOL, want, want))
    return lazy(want, "(if $0 { $1 } else { $2 })", choose, *children)


@RULES.add(1.5)
def member(g: Generator, want: Type) -> Node:
    """Reads a tuple or a record that a branch chose."""
    form, field = g.random.choice((("(@, #)", "0"), ("{b: #, a: (@,)}", "a.0")))
    first, second = (form.replace("@", f"${n}").replace("#", f"${n + 1}") for n in (1, 3))
    other = g.type((0, 1))

    def meaning(state: State, condition: Node, *members: Node) -> Array:
        taken = members[:2] if condition.evaluate(state) else members[2:]
        wanted, _ = (part.evaluate(state) for part in taken)
        return wanted

    children = map(g.deeper().expression, (BOOL, want, other, want, other))
    return lazy(want, f"(if $0 {{ {first} }} else {{ {second} }}).{field}", meaning, *children)


@RULES.add(1)
def member_assigned(g: Generator, want: Type) -> Node:
    """A loop exchanges the members of a record."""
    name, times = g.name(), g.remainder(Extent(4))
    template = (
        f"({{ var {name} = {{a: $0, b: ($1,)}}; for _ in 0..$2 {{ let old = {name}; "
        f"{name}.a = old.b.0; {name}.b.0 = old.a }}; {name}.a }})"
    )
    members = g.expression(want), g.expression(want)
    swapped = strict(want, template, lambda a, b, count: b if count % 2 else a, *members, times)
    return replace(swapped, binds=(name,))


@RULES.add(2)
def called(g: Generator, want: Type) -> Node | None:
    """A function of its own, whose parameters may lack types."""
    if g.has_local_extent(want.shape):
        return None
    name, parameters = g.name(), [related(g, want) for _ in range(g.random.randint(1, 2))]
    names = [parameter.name for parameter in parameters]
    passed_on = ", ".join([ELEMENT, ZERO, *(extent.name for extent in g.extents)])
    declared = [f"{p.name}: {p.type}" if g.chance(0.3) else p.name for p in parameters]
    inside = replace(g, variables=(Variable(ELEMENT, I64), *parameters), inputs=None)
    call = lazy(
        want,
        f"{name}({slots(len(names))}, {passed_on})",
        binder(names),
        *(g.expression(parameter.type) for parameter in parameters),
        inside.expression(want),
        binds=(name, *names),
    )
    return replace(call, item=f"fn {name}({', '.join(declared)}, {passed_on}) {{ ${len(names)} }}")


@RULES.add(1.5, NUMBERS)
def specialised(g: Generator, want: Type) -> Node:
    """A function that one file calls with many types."""
    operands = g.operands(want, [want.scalar] * 2)
    call = strict(want, "gap($0, $1)", lambda a, b: maximum(a, b) - minimum(a, b), *operands)
    return replace(call, item="fn gap(a, b) { maximum(a, b) - minimum(a, b) }")


@RULES.add(7)
def mutated(g: Generator, want: Type) -> Node:
    targets = [Variable(g.name(), want), related(g, want)][: g.random.randint(1, 2)]
    names = [target.name for target in targets]
    inside = g.seeing(*reversed(targets))
    result = targets[0].read()
    if len(targets) > 1 or g.chance(0.3):
        result = combine(g, want, result, inside.leaf(want))
    declarations = "".join(f"var {name} = ${slot}; " for slot, name in enumerate(names))
    return lazy(
        want,
        f"({{ {declarations}${len(names)}; ${len(names) + 1} }})",
        binder(names),
        *(g.deeper().expression(target.type) for target in targets),
        statement(replace(inside, depth=max(g.depth, 1)), targets),
        result,
        binds=tuple(names),
    )


def statement(g: Generator, targets: list[Variable]) -> Node:
    if g.depth > 0 and g.chance(0.7):
        make = g.random.choice((sequence, conditional, for_loop, for_loop, while_loop))
        return make(replace(g, depth=g.depth - 1), targets)
    target = g.random.choice(targets)
    return (assign_part if target.type.rank and g.chance(0.7) else assign)(g, target)


def sequence(g: Generator, targets: list[Variable]) -> Node:
    return strict(STATEMENT, "$0; $1", lambda *_: None, *(statement(g, targets) for _ in range(2)))


def conditional(g: Generator, targets: list[Variable]) -> Node:
    branches = [statement(g, targets) for _ in range(g.random.randint(1, 2))]
    template = "if $0 { $1 }" + " else { $2 }" * (len(branches) - 1)
    return lazy(STATEMENT, template, choose, g.expression(BOOL), *branches)


def for_loop(g: Generator, targets: list[Variable]) -> Node:
    """Over an axis of something in scope, or for a count that depends on the data."""
    room = g.room(targets[0].type)
    axes = [extent for known in g.variables for extent in known.type.shape if extent.most <= room]
    extent = g.random.choice([*axes, Extent(g.random.randint(1, 4))])
    counter = Variable(g.name(), I64, below=extent)
    start = g.random.choice((0, 0, 1))
    stop = lazy(None, str(extent), lambda state: state.sizes((extent,))[0])

    def loop(state: State, end: Node, body: Node) -> None:
        for count in range(start, int(end.evaluate(state))):
            state.values[counter.name] = count
            body.evaluate(state)

    return lazy(
        STATEMENT,
        f"for {counter.name} in {start}..$0 {{ $1 }}",
        loop,
        g.deeper().remainder(extent + 1) if g.chance(0.3) else stop,
        statement(g.seeing(counter, passes=max(extent.most, 1)), targets),
        binds=(counter.name,),
    )


def while_loop(g: Generator, targets: list[Variable]) -> Node:
    limit = g.random.randint(1, 4)
    counter = Variable(g.name(), I64, below=Extent(limit))
    name, inside = counter.name, g.seeing(counter, passes=limit)

    def loop(state: State, condition: Node, body: Node) -> None:
        for count in range(limit):
            state.values[name] = count
            if not condition.evaluate(state):
                break
            body.evaluate(state)

    template = f"var {name} = 0; while {name} < {limit} and $0 {{ $1; {name} += 1 }}"
    children = inside.expression(BOOL), statement(inside, targets)
    return lazy(STATEMENT, template, loop, *children, binds=(name,))


def assign(g: Generator, target: Variable) -> Node:
    def store(state: State, value: Node) -> None:
        state.values[target.name] = value.evaluate(state)

    value = g.expression(target.type)
    if g.chance(0.6):
        value = combine(g, target.type, target.read(), value)
    return lazy(STATEMENT, f"{target.name} = $0", store, value)


def assign_part(g: Generator, target: Variable) -> Node:
    """To an index, to a slice with run-time bounds, or to one that overlaps what it is given."""
    axis = g.random.randrange(target.type.rank)
    extent = target.type.shape[axis]
    form = g.random.choice(("index", "index", "slice", "overlap"))
    if form == "overlap" and extent.least > 1:
        part = target.type.splice(axis, 1, extent + -1)
        first = g.random.randrange(2)
        texts, slices = ("1:", ":-1"), (slice(1, None), slice(-1))
        place = strict(None, texts[first], lambda: slices[first])
        source = "$0" + subscripted(axis, texts[1 - first])
        value = strict(part, source, lambda x: x[along(axis, slices[1 - first])], target.read())
        if g.chance(0.5):
            value = combine(g, part, value, g.expression(part))
    elif form == "slice":
        place = strict(None, "$0:$1", slice, any_bound(g, extent), any_bound(g, extent))
        value = g.expression(Type(target.type.scalar, g.part(target.type.shape[axis + 1 :])))
    else:
        place = g.index(extent)
        value = g.expression(Type(target.type.scalar, g.part(target.type.splice(axis, 1).shape)))

    adds = target.type.scalar in NUMBERS and g.chance(0.3)

    def store(state: State, subscript: Node, assigned: Node) -> None:
        at, x = subscript.evaluate(state), assigned.evaluate(state)
        updated = np.array(state.values[target.name])
        if not isinstance(at, slice):
            check_indices(at, updated.shape[axis])
        if adds:
            x = narrow(target.type.scalar, updated[along(axis, at)] + x)
        updated[along(axis, at)] = x if x.ndim else x.item()
        state.values[target.name] = updated

    template = f"{target.name}{subscripted(axis, '$0')} {'+' * adds}= $1"
    return lazy(STATEMENT, template, store, place, value)
