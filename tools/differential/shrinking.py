"""Makes a faulty program small, and writes it so that it can be run by hand."""

from collections.abc import Iterator
from pathlib import Path

from .bodies import Body
from .checking import Fault, find_faults
from .program import Pipeline, names_in, source, write_data
from .running import Runner
from .ways import unchanged


def _binds_its_names(pipeline: Pipeline) -> bool:
    bound = {name for tree in pipeline.trees() for node in tree.walk() for name in node.binds}
    if isinstance(pipeline, Body):
        bound |= {field.name for field in pipeline.fields}
    return names_in(source([pipeline])) <= bound


def _candidates(fault: Fault) -> Iterator[list[Pipeline]]:
    pipelines = list(fault.pipelines)
    if len(pipelines) > 1:
        yield from (pipelines[:n] + pipelines[n + 1 :] for n in range(len(pipelines)))
    else:
        yield from ([p] for p in pipelines[0].simplifications() if _binds_its_names(p))


def shrink(runner: Runner, fault: Fault, most_attempts: int) -> Fault:
    """Takes any shorter program with a fault of the same kind, until there is none."""
    tried: set[str] = set()
    resume_at = 0  # What failed before the last success is tried again only at the end.
    while True:
        length = len(source(fault.pipelines))
        candidates = list(enumerate(_candidates(fault)))
        for place, pipelines in candidates[resume_at:] + candidates[:resume_at]:
            text = source(pipelines)
            if len(text) >= length or text in tried:
                continue
            if len(tried) == most_attempts:
                return fault
            tried.add(text)
            smaller = next(find_faults(runner, pipelines, fault.ways), None)
            if smaller and smaller.kind == fault.kind:
                fault, resume_at = smaller, place
                break
        else:
            return fault


def write_reproducer(fault: Fault, path: Path) -> None:
    options = ("--pipeline", "p0", *fault.pipelines[0].options())
    lines = [f"{fault.ways[-1].name}: {fault.kind}", *fault.details.splitlines()[:8], ""]
    text = source(fault.pipelines)
    for way in fault.ways:
        if way.edit is not unchanged and way.edit(text) != text:
            lines.append(f"After an edit by hand, for {way.name}:")
        lines += way.commands(path.name, options)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"# {line[:300]}".rstrip() + "\n" for line in lines) + text)
    write_data(path.parent, text)
