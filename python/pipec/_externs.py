"""Adapts Python's callables and collections to the callbacks of the runtime.

The extension refers to an adapter weakly, and the adapter holds every object of the user's. So
the garbage collector sees each cycle that passes through an extern.
"""

import itertools
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._errors import UsageError
from ._plan import Json, Structure, Type
from ._values import MismatchError, converter, describe, dtype_of


@dataclass(frozen=True)
class Indexed:
    """What `indexed` returns."""

    source: Any
    concurrent: bool


def indexed(source: Any, *, concurrent: bool = False) -> Indexed:
    """Says that an `extern source` can be addressed, so that only what is delivered is fetched.

    Args:
        source: An object with `__len__` and `__getitem__`, or a callable that returns one.
        concurrent: Whether several threads may call `__getitem__` at once.
    """
    return Indexed(source, concurrent)


class Ticket:
    """Stands for an exception while the runtime carries the failure of its element."""

    def __init__(self, adapter: "Adapter", message: str) -> None:
        self._adapter = weakref.ref(adapter)
        self.message = message.encode(errors="backslashreplace")

    def cause(self) -> BaseException | None:
        adapter = self._adapter()
        return adapter.raised.get(self) if adapter else None


class Adapter:
    """One extern. Its methods take flat arguments, and give a list of flat results."""

    kind: Literal["function", "stream", "table", "concurrent table"]

    def __init__(self, site: Json) -> None:
        self.name: str = site["name"]
        self.raised: weakref.WeakKeyDictionary[Ticket, BaseException] = weakref.WeakKeyDictionary()
        self._arguments: Structure | None = site.get("parameter_structure")
        self._bf16_arguments = {
            index: dtype_of("bf16")
            for index, spelling in enumerate(site["parameters"])
            if spelling.startswith("bf16")
        }
        results = [Type.parse(spelling) for spelling in site["results"]]
        # Without the key, the result is one field or nothing.
        structure = site.get("result_structure", 0 if results else {"tuple": []})
        self._flatten = _flattener(structure, results, "its result") if results else lambda _: []

    def keep(self, error: BaseException) -> Ticket:
        summary = traceback.format_exception_only(error)[0].strip()
        ticket = Ticket(self, str(error) if isinstance(error, MismatchError) else summary)
        self.raised[ticket] = error
        return ticket

    def _nest(self, flat: Sequence[Any]) -> Any:
        if self._bf16_arguments:
            flat = list(flat)
            for index, dtype in self._bf16_arguments.items():
                flat[index] = flat[index].view(dtype)
        return flat if self._arguments is None else _nest(self._arguments, flat)


class Function(Adapter):
    kind = "function"

    def __init__(self, site: Json, function: Callable[..., object]) -> None:
        super().__init__(site)
        self._function = function

    def call(self, *arguments: object) -> list[object]:
        return self._flatten(self._function(*self._nest(arguments)))


class Source(Adapter):
    """The runtime knows an instance by a number."""

    def __init__(self, site: Json, definition: Any) -> None:
        super().__init__(site)
        if isinstance(definition, Indexed):
            self.kind = "concurrent table" if definition.concurrent else "table"
            definition = definition.source
        else:
            self.kind = "table" if _is_table(definition) else "stream"
        self._definition = definition
        self._is_factory = isinstance(definition, type) or (
            callable(definition) and (bool(site["parameters"]) or not _is_table(definition))
        )
        if self._is_factory and not isinstance(definition, type) and _is_table(definition):
            self.kind = "stream"  # What the call returns is not known.
        if not self._is_factory and site["parameters"]:
            raise UsageError(
                f"the source '{self.name}' takes arguments, so it needs a callable, but is "
                f"defined as {describe(definition)}"
            )
        if not (self._is_factory or isinstance(definition, Iterable) or _is_table(definition)):
            raise UsageError(
                f"the source '{self.name}' needs a callable, an iterable, or an object with "
                f"__len__ and __getitem__, but is defined as {describe(definition)}"
            )
        self._instances: dict[int, Any] = {}
        self._numbers = itertools.count(1)

    def open(self, *arguments: object) -> int:
        number = next(self._numbers)
        opened = self._definition
        if self._is_factory:
            opened = opened(*self._nest(arguments))
        elif isinstance(opened, Iterator) and number > 1:
            raise MismatchError(
                "an iterator can be read only once; for more passes, give the function that "
                "makes it"
            )
        if self.kind == "stream":
            opened = _iterate(opened)
        self._instances[number] = opened
        return number

    def next(self, number: int) -> list[object] | None:
        for element in self._instances[number]:
            return self._flatten(element)
        return None

    def length(self, number: int) -> int:
        return len(self._instances[number])

    def get(self, number: int, index: int) -> list[object]:
        return self._flatten(self._instances[number][index])

    def close(self, number: int) -> None:
        instance = self._instances.pop(number)
        if self.kind == "stream":
            instance.close()


def adapt(externs: Mapping[str, object], sites: list[Json]) -> list[Adapter]:
    declared = {site["name"]: site for site in sites}
    adapters: list[Adapter] = []
    for name, definition in externs.items():
        site = declared.get(name)
        if site is None:
            # It is never called, but the error for a missing extern lists its name.
            adapters.append(Function({"name": name, "parameters": [], "results": []}, print))
        elif site["kind"] == "source":
            adapters.append(Source(site, definition))
        elif callable(definition):
            adapters.append(Function(site, definition))
        else:
            raise UsageError(
                f"the function '{name}' needs a callable, but is defined as {describe(definition)}"
            )
    return adapters


def _is_table(definition: object) -> bool:
    """Whether it, or an instance of it, has a length and elements by index."""
    cls = definition if isinstance(definition, type) else type(definition)
    # torch's IterableDataset inherits a __getitem__ that only raises.
    if any(base.__name__ == "IterableDataset" for base in cls.__mro__):
        return False
    return hasattr(cls, "__len__") and hasattr(cls, "__getitem__")


def _iterate(elements: Any) -> Iterator[object]:
    """A generator, whose closing closes the iterator of `elements`."""
    if isinstance(elements, Iterable):
        yield from elements
    elif _is_table(elements):
        yield from (elements[index] for index in range(len(elements)))
    else:
        raise MismatchError(f"it gave {describe(elements)}, which cannot be iterated")


def _nest(structure: Structure, flat: Sequence[object]) -> object:
    if isinstance(structure, int):
        return flat[structure]
    if "tuple" in structure:
        return tuple(_nest(member, flat) for member in structure["tuple"])
    return {name: _nest(member, flat) for name, member in structure["record"]}


def _flattener(
    structure: Structure, types: list[Type], place: str
) -> Callable[[Any], list[object]]:
    """Gives the converted fields of a value. Errors call the value `place`."""
    if isinstance(structure, int):
        declared = types[structure]
        convert = converter(declared)

        def flatten_field(value: Any) -> list[object]:
            try:
                return [convert(value)]
            except MismatchError as error:
                raise MismatchError(f"{place} has type {declared.spelling}, but {error}") from None

        return flatten_field

    is_record = "record" in structure
    pairs = structure["record"] if is_record else enumerate(structure["tuple"])
    members = {key: _flattener(member, types, f"{place}[{key!r}]") for key, member in pairs}

    def flatten_members(value: Any) -> list[object]:
        if is_record and isinstance(value, Mapping):
            if missing := [key for key in members if key not in value]:
                raise MismatchError(f"{place} lacks {missing[0]!r}; it has {list(value)}")
            items: Iterable[object] = [value[key] for key in members]
        elif is_record and all(key in getattr(value, "_fields", ()) for key in members):
            items = [getattr(value, str(key)) for key in members]
        elif isinstance(value, tuple | list) and len(value) == len(members):
            items = value
        else:
            wanted = f"a dict of {list(members)}" if is_record else f"a tuple of {len(members)}"
            given = f"{len(value)} values" if isinstance(value, tuple | list) else describe(value)
            raise MismatchError(f"{place} must be {wanted}, but it gave {given}")
        pairs = zip(members.values(), items, strict=True)
        return [field for flatten, item in pairs for field in flatten(item)]

    return flatten_members
