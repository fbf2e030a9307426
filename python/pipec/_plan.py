"""What the package reads from an artifact's plan, which docs/artifact.md defines."""

import json
from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]
Structure: TypeAlias = int | Json
"""A field's number, `{"tuple": [...]}` or `{"record": [[name, ...], ...]}`."""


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
