"""What the package reads from an artifact's plan, which docs/artifact.md defines."""

import json
from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]
Structure: TypeAlias = int | Json
"""A field's number, `{"tuple": [...]}` or `{"record": [[name, ...], ...]}`."""

# Stages that write every number of their output anew.
_WRITERS = frozenset(
    {
        "batch",
        "bucket_by_length",
        "extern_source",
        "pack",
        "padded_batch",
        "ragged_batch",
        "range",
        "window",
    }
)
# Stages that hand each row of their inputs on at most once, and keep none.
_FORWARDERS = frozenset(
    {
        "concatenate",
        "filter",
        "ignore_errors",
        "mix",
        "prefetch",
        "repeat",
        "shard",
        "skip",
        "split",
        "take",
        "take_while",
        "to_device",
        "unbatch",
    }
)


class Type(NamedTuple):
    """A scalar, a string or a tensor."""

    spelling: str
    scalar: str
    rank: int

    @staticmethod
    def parse(spelling: str) -> "Type":
        scalar, _, extents = spelling.removesuffix("]").partition("[")
        return Type(spelling, scalar, len(extents.split(",")) if extents else 0)


def find_pipeline(plan: bytes, name: str) -> Json:
    pipelines: list[Json] = json.loads(plan)["pipelines"]
    return next(pipeline for pipeline in pipelines if pipeline["name"] == name)


def private_fields(stages: list[Json], index: int = -1) -> list[bool]:
    """For each field of a stage, whether its numbers are sure to belong to one output alone.

    The others may lie in a cache, a parameter or a mapped file.
    """
    stage = stages[index]
    op, count = stage["op"], len(stage["fields"])
    if op in _WRITERS:
        return [True] * count
    if "nested" in stage:
        return private_fields(stage["nested"]["stages"])
    inputs = [private_fields(stages, source) for source in stage.get("inputs", [])]
    if op in _FORWARDERS or (op == "distribute" and stage.get("remainder") != "pad"):
        return [all(field) for field in zip(*inputs, strict=True)]
    if op == "zip":
        return [field for fields in inputs for field in fields]
    if op == "enumerate":
        return [True, *inputs[0]]
    if op == "map":
        sources = stage["sources"]
        return [
            sources.count(source) == 1 and ("result" in source or inputs[0][source["input"]])
            for source in sources
        ]
    return [False] * count
