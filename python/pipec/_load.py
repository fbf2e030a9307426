"""Makes a loader from a program and its options."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from . import _native
from ._compiler import build
from ._errors import UsageError, warn
from ._externs import adapt
from ._loader import Loader
from ._options import (
    Device,
    PathLike,
    Size,
    check_definitions,
    is_host,
    list_paths,
    parse_device,
    parse_size,
)
from ._outputs import Output, check_output, recipe
from ._plan import Type, find_pipeline
from ._values import to_parameter


def load(
    program: PathLike | None = None,
    pipeline: str | None = None,
    *,
    params: Mapping[str, object] | None = None,
    seed: int = 0,
    output: Output = "numpy",
    externs: Mapping[str, object] | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    source: str | None = None,
    source_name: PathLike = "<source>",
    opt_level: Literal[0, 2] = 2,
    auto_cache: Size | None = None,
    approximate: bool = False,
    threads: int | None = None,
    memory: Size | None = None,
    cache_memory: Size | None = None,
    epochs: int | None = None,
    rank: int | None = None,
    world: int | None = None,
    part: int = 0,
    parts: int = 1,
    device: Device | None = None,
    require_device: bool = False,
    stream: int | None = None,
    on_skip: Callable[[str], object] | None = None,
    max_pixels: int | None = None,
    max_record: Size | None = None,
    max_line: Size | None = None,
    max_nesting: int | None = None,
    remote_timeout: float | None = None,
    stall_warning: float | None = None,
    stall_timeout: float | None = None,
    close_timeout: float | None = None,
    profile: bool = False,
) -> Loader:
    """Compiles a program, unless it is an artifact or in the compile cache, and opens a pipeline.

    A size is a number of bytes, or text such as "512M". Times are in seconds.

    Args:
        program: The path of a program or an artifact, or the text of a program.
        pipeline: Which pipeline, where there are several.
        params: The pipeline's parameters. An array of the declared type is not copied, and must
            not change while the loader or its outputs live.
        seed: Decides every shuffle and draw.
        output: The kind of arrays: "numpy", "torch", "jax", or "dlpack" for `pipec.Tensor`.
        externs: The definitions of the program's externs, by name.
        plugins: Shared libraries that define more of them.
        source: The text of a program, in place of `program`.
        source_name: What diagnostics call that text. Its imports are found beside this path.
        opt_level: 0 runs the program as written, and 2 optimises it. The output is the same.
        auto_cache: The size of a cache that the compiler may place.
        approximate: Decode a JPEG at a reduced scale where a resize follows. Changes the output.
        threads: Threads that compute; by default the cores, shared among the local ranks.
        memory: The budget for buffers.
        cache_memory: The budget for `cache()`.
        epochs: How many epochs will be read, so that nothing is prepared past the last.
        rank: For `distribute`; by default RANK, else 0.
        world: For `distribute`; by default WORLD_SIZE, else 1.
        part: The first output of each epoch that this loader yields; less than `parts`.
        parts: Among how many loaders the outputs are divided, in turn.
        device: The GPU for `to_device()`: an ordinal, "cuda:1" or a `torch.device`; by default
            LOCAL_RANK, else 0.
        require_device: Whether it is an error, not a warning, to deliver on the host.
        stream: The handle of the CUDA stream that uses the outputs, if not the default one.
        on_skip: Gets the error of each element that `ignore_errors` drops, in the loop's thread.
        max_pixels: An image with more pixels is refused.
        max_record: A longer record, tar member or file of `read_file` is refused.
        max_line: A longer line or row is refused.
        max_nesting: JSON that is nested deeper is refused.
        remote_timeout: After so long with no byte, a remote read is tried again.
        stall_warning: After a wait so long with no progress, a warning says what is stuck.
        stall_timeout: After so long that is an error. For both, 0 means never.
        close_timeout: How long `close` waits for an extern or a read; 0 for no limit.
        profile: Whether to measure each stage, for `Loader.profile`.
    """
    check_output(output)
    check_definitions(params, externs, on_skip)
    sizes = {
        "memory": memory,
        "cache_memory": cache_memory,
        "max_record": max_record,
        "max_line": max_line,
    }
    options = {
        **{name: parse_size(name, size) for name, size in sizes.items() if size is not None},
        "seed": seed,
        "threads": threads,
        "epochs": epochs,
        "rank": rank,
        "world": world,
        "part": part,
        "parts": parts,
        "device": None if device is None else parse_device(device),
        "require_device": require_device,
        "stream": stream,
        "reports_skips": on_skip is not None,
        "max_pixels": max_pixels,
        "max_nesting": max_nesting,
        "remote_timeout": remote_timeout,
        "stall_warning": stall_warning,
        "stall_timeout": stall_timeout,
        "close_timeout": close_timeout,
        "profile": profile,
    }
    path = build(
        program,
        source=source,
        source_name=source_name,
        opt_level=opt_level,
        auto_cache=auto_cache,
        approximate=approximate,
    )
    artifact = _native.Artifact(os.fsencode(path))
    plan = find_pipeline(artifact.plan, _choose_pipeline(artifact.pipelines, pipeline))

    declared = {entry["name"]: Type.parse(entry["type"]) for entry in plan.get("parameters", [])}
    adapters = adapt(externs or {}, plan.get("externs", []))
    session = _native.Session(
        artifact,
        plan["name"],
        {name: to_parameter(name, it, declared.get(name)) for name, it in (params or {}).items()},
        options,
        adapters,
        [os.fsencode(it) for it in list_paths(plugins)],
    )
    on_device = session.device is not None
    if on_device and is_host(device) and output != "numpy":
        raise UsageError("device is the CPU, but the pipeline has to_device() and there is a GPU")
    has_transfer = any(stage["op"] == "to_device" for stage in plan["stages"])
    if device is not None and not is_host(device) and not has_transfer:
        warn(f"the outputs stay on the host, since '{plan['name']}' has no to_device()")
    session.deliver_as(
        [
            recipe(output, name, Type.parse(it), is_private=on_device or own, on_device=on_device)
            for (name, it), own in zip(session.fields, session.exclusive, strict=True)
        ]
    )
    loader = Loader(session, adapters, on_skip, session.profiler)
    loader._report()
    return loader


def _choose_pipeline(names: list[str], wanted: str | None) -> str:
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    problem = "name one with pipeline=" if wanted is None else f"there is no pipeline {wanted!r}"
    raise UsageError(f"{problem}; the program has {', '.join(map(repr, names)) or 'none'}")
