"""Runs pipelines in every way, and finds what is wrong."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .program import Outcome, Pipeline, source
from .running import BrokenToolError, Runner
from .ways import Way, with_caches_on_disk


@dataclass(frozen=True)
class Fault:
    pipelines: Sequence[Pipeline]  # One, unless only several together show it.
    ways: Sequence[Way]  # The last is at fault. Any before it is the reference.
    kind: str  # Stays the same as the program shrinks.
    details: str


def _place(message: str) -> list[str]:
    return re.findall(r"\.pipe:\d+:\d+", message)[:1]


def disagreement(reference: Outcome, other: Outcome) -> tuple[str, str] | None:
    """The kind and the details. `other` may go on past a failure, whose work may be unused,
    and may stop at what does not fit its budget."""
    for number, (a, b) in enumerate(zip(reference.outputs, other.outputs, strict=False)):
        if a != b:
            at = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
            around = slice(max(at - 40, 0), at + 40)
            return "outputs differ", f"output {number} has {b[around]}, not {a[around]}"
    ahead = len(other.outputs) - len(reference.outputs)
    if ahead <= 0 and "more than the memory budget" in other.error:
        return None
    if other.error and (ahead < 0 or not reference.error):
        return "fails alone", other.error
    if ahead < 0 or (ahead > 0 and not reference.error):
        return "lengths differ", f"{len(other.outputs)} outputs, not {len(reference.outputs)}"
    if (
        not ahead
        and _place(other.error) == _place(reference.error)
        and other.error != reference.error
    ):
        return "messages differ", f"{other.error}\nnot {reference.error}"
    if None not in (reference.skipped, other.skipped) and other.skipped != reference.skipped:
        return "skips differ", f"{other.skipped} elements are skipped, not {reference.skipped}"
    return None


def _with_origin(outcome: Outcome, reference: Outcome) -> Outcome:
    """A cache on disk that stands in for its source names a row by its place in the cache."""
    cause = re.sub(
        r"^.*element \d+ of the cache '[^']*'[^:]*: ", "", outcome.error.partition("error: ")[2]
    )
    if cause and reference.error.endswith(f": {cause}"):
        return replace(outcome, error=reference.error)
    return outcome


def find_faults(
    runner: Runner, pipelines: Sequence[Pipeline], ways: Sequence[Way]
) -> Iterator[Fault]:
    """At most one for each pipeline. They share a file, since compiling is the greatest cost."""
    text, artifacts = source(pipelines), []
    for way in ways:
        try:
            artifacts.append(runner.build(text, way))
        except BrokenToolError as broken:
            alone = [[pipeline] for pipeline in pipelines if len(pipelines) > 1]
            faults = [fault for one in alone for fault in find_faults(runner, one, ways)]
            yield from faults or [Fault(pipelines, [way], broken.kind, str(broken))]
            return
    for number, pipeline in enumerate(pipelines):
        if fault := _check(runner, pipeline, f"p{number}", dict(zip(ways, artifacts, strict=True))):
            yield fault


def _check(
    runner: Runner, pipeline: Pipeline, name: str, artifacts: dict[Way, str]
) -> Fault | None:
    outcomes: dict[Way, Outcome] = {}
    for way, artifact in artifacts.items():
        try:
            outcome = runner.run(artifact, way, ("--pipeline", name, *pipeline.options()))
        except BrokenToolError as broken:
            return Fault([pipeline], [way], broken.kind, str(broken))
        reference = next(iter(outcomes), None)
        if reference and way.edit is with_caches_on_disk:
            outcome = _with_origin(outcome, outcomes[reference])
        if reference and (found := disagreement(outcomes[reference], outcome)):
            return Fault([pipeline], [reference, way], *found)
        if outcome not in outcomes.values() and (objection := pipeline.objection(outcome)):
            return Fault([pipeline], [way], "NumPy disagrees", objection)
        outcomes[way] = outcome
    return None
