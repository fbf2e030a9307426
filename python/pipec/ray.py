"""Runs a pipeline on the CPU actors of a Ray cluster. docs/clusters.md says more.

ray.init()
loader = pipec.ray.load("train.pipe", params={"root": "/data/photos"}, actors=16, output="torch")
"""

import inspect
import os
import pickle
import platform
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, cast

try:
    import ray
except ModuleNotFoundError as missing:
    missing.add_note("pipec.ray needs Ray: pip install 'pipec[ray]'")
    raise

from . import _load, _native
from ._compiler import build, is_artifact
from ._errors import UsageError
from ._loader import Loader
from ._options import PathLike, Size, check_definitions, list_paths, parse_size
from ._outputs import Output, check_output, recipe
from ._plan import Type
from ._ray_actor import Preprocessor
from ._ray_lane import Lane
from ._ray_messages import Job, Share
from ._ray_session import RaySession, Watchdog

__all__ = ["load"]

_FLEET_CPU = "x86-64-v3" if platform.machine() == "x86_64" else None
_REFUSED = {
    "part": "the outputs are divided among the actors already",
    "parts": "the outputs are divided among the actors already",
    "profile": "the stages run in the actors; profile a local loader",
    "require_device": "the actors deliver on the host",
    "stream": "the actors deliver on the host",
}


def load(
    program: PathLike | None = None,
    pipeline: str | None = None,
    *,
    actors: int,
    threads: int = 1,
    window: Size = "512M",
    max_restarts: int = 10,
    actor_options: Mapping[str, Any] | None = None,
    cpu: str | None = None,
    output: Output = "numpy",
    plugins: PathLike | Iterable[PathLike] = (),
    source: str | None = None,
    source_name: PathLike = "<source>",
    opt_level: Literal[0, 2] = 2,
    auto_cache: Size | None = None,
    approximate: bool = False,
    epochs: int | None = None,
    on_skip: Callable[[str], object] | None = None,
    stall_warning: float | None = None,
    stall_timeout: float | None = None,
    **options: Any,
) -> Loader:
    """Like `pipec.load`, but actors compute the outputs. They equal those of a local loader.

    Call `ray.init` first. The arguments that are not listed here are those of `pipec.load`, and
    budgets apply to each actor. Externs are pickled, and run on the actors.

    Args:
        actors: How many actors take turns at the outputs. More than one needs a pipeline that can
            compute any output without those before it.
        threads: The threads of each actor, which reserves as many CPUs.
        window: How many bytes may wait between the actors and this process.
        max_restarts: How often Ray restarts each actor before the loader fails; -1 for no limit.
        actor_options: More options for Ray's actors, such as `resources` or `runtime_env`.
        cpu: The level of x86-64 that all nodes have; by default "x86-64-v3".
    """
    check_output(output)
    check_definitions(options.get("params"), options.get("externs"), on_skip)
    _check_options(actors, threads, options)
    room = parse_size("window", window) // actors
    if not ray.is_initialized():
        raise UsageError("call ray.init() before pipec.ray.load")
    if cpu is None and not (program is not None and is_artifact(os.fsdecode(program))):
        cpu = _FLEET_CPU
    artifact = build(
        program,
        source=source,
        source_name=source_name,
        opt_level=opt_level,
        auto_cache=auto_cache,
        approximate=approximate,
        cpu=cpu,
    )
    if not isinstance(options.get("device"), int | None):
        options["device"] = str(options["device"])  # The actors need no torch.
    options |= {
        "pipeline": pipeline,
        "threads": threads,
        "epochs": epochs,
        "stall_warning": stall_warning,
        "stall_timeout": stall_timeout,
        "on_skip": None if on_skip is None else print,  # It only makes the actors report skips.
    }
    job = _publish(artifact, list_paths(plugins), options)

    # A call can be repeated at will, so only the restarts are limited. Cursors order the calls.
    # Were Ray to order them too, it could wait 30 s after a restart for one that it never sent.
    recovery = {
        "max_restarts": max_restarts,
        "max_task_retries": -1,
        "allow_out_of_order_execution": True,
    }
    settings = {"num_cpus": threads, **recovery, **(actor_options or {})}
    preprocessor: Any = ray.remote(Preprocessor).options(**settings)
    lanes = [Lane(preprocessor.remote(), Share(job, part, actors), room) for part in range(actors)]
    watchdog = Watchdog(stall_warning, stall_timeout)
    session = RaySession(lanes, threads, epochs, watchdog, options.get("close_timeout"))
    session.deliver_as([_finisher(output, name, Type.parse(it)) for name, it in session.fields])
    loader = Loader(session, [], on_skip)
    loader._report()
    return loader


def _check_options(actors: int, threads: int, options: Mapping[str, object]) -> None:
    for name, count in {"actors": actors, "threads": threads}.items():
        if not isinstance(count, int) or count < 1:
            raise UsageError(f"{name} must be a whole number from 1 on, but is {count!r}")
    for name, value in options.items():
        if name not in inspect.signature(_load.load).parameters:
            raise TypeError(f"load() got an unexpected keyword argument '{name}'")
        if name in _REFUSED and value:
            raise UsageError(f"pipec.ray.load takes no {name}: {_REFUSED[name]}")


def _publish(
    artifact: Path, plugins: Iterable[PathLike], options: dict[str, Any]
) -> "ray.ObjectRef[Job]":
    """The actors of a node share one copy of the job, and of the arrays among its parameters."""
    try:
        job = Job(
            _native.__version__,
            artifact.read_bytes(),
            [Path(plugin).read_bytes() for plugin in plugins],
            options,
            {name: os.environ.get(name) for name in ("RANK", "WORLD_SIZE")},
            os.getcwd(),
        )
    except OSError as error:
        raise UsageError(f"cannot read '{error.filename}': {error.strerror}") from None
    try:
        return cast("ray.ObjectRef[Job]", ray.put(job))
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(f"the externs and parameters must be picklable: {error}") from error


def _finisher(output: Output, name: str, field: Type) -> Callable[[Any], object]:
    """Makes of an actor's field what a local loader would deliver."""
    if field.scalar == "string":
        return lambda strings: strings
    # Ray's memory is read-only, and an output that stayed in it would hold up the actors.
    if output == "torch":
        import torch

        if field.scalar == "bf16":
            return lambda bits: torch.from_numpy(bits.copy()).view(torch.bfloat16)
        return lambda array: torch.from_numpy(array.copy())
    kind: Output = "jax" if output == "jax" else "numpy"
    _, finish = recipe(kind, name, field, is_private=True, on_device=False)
    return lambda array: finish(array.copy()) if finish else array.copy()
