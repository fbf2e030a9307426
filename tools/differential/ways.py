"""The ways to run a program, which must all give the same outputs."""

import random
import shlex
from collections.abc import Callable
from dataclasses import dataclass

Options = tuple[str, ...]
CACHE_FOLDER = "kept"


def unchanged(text: str) -> str:
    return text


def without_caches(text: str) -> str:
    """Keeps the columns, which messages name."""
    return text.replace(".cache()", " " * len(".cache()"))


def with_caches_on_disk(text: str) -> str:
    return text.replace(".cache()", f'.cache("{CACHE_FOLDER}")')


@dataclass(frozen=True)
class Way:
    """Each of `runs` continues the one before. `warm_up` is a run that only fills caches."""

    name: str
    build: Options
    runs: tuple[Options, ...]
    edit: Callable[[str], str] = unchanged
    on_device: bool = False
    warm_up: Options | None = None

    def commands(self, file: str, options: Options) -> list[str]:
        runs = self.runs if self.warm_up is None else (self.warm_up, *self.runs)
        return [
            shlex.join(("pipec", "run", file, "--print", *self.build, *options, *run))
            for run in runs
        ]


REFERENCE = Way("-O0 without caches", ("-O0",), (("--threads", "1"),), without_caches)
OPTIMIZED = Way("-O2", ("-O2",), (("--threads", "1"),))
DEVICE_WAYS = tuple(
    Way(f"{level} on the test driver", (level,), ((),), on_device=True) for level in ("-O0", "-O2")
)


def _resources(rng: random.Random) -> Options:
    options = ["--threads", rng.choice(("1", "2", "3", "7", "64"))]
    for budget, sizes in (
        ("--memory", ("64K", "256K", "4M")),
        ("--cache-memory", ("0", "1K", "70K")),
    ):
        if rng.random() < 0.6:
            options += [budget, rng.choice(sizes)]
    return tuple(options)


def _resumed(rng: random.Random) -> tuple[Options, ...]:
    """Stops once or twice, and goes on with other threads and budgets."""
    runs: list[Options] = []
    load: Options = ()
    for _ in range(rng.choice((1, 1, 2))):
        take = rng.randint(1, rng.choice((3, 12, 40)))
        runs.append((*load, "--take", str(take), "--save-state", "state", *_resources(rng)))
        load = ("--load-state", "state")
    return (*runs, (*load, *_resources(rng)))


def varied_ways(seed: int, text: str) -> list[Way]:
    """The reference, and ways whose level, threads, budgets, caches and stops follow the seed."""
    rng = random.Random(f"ways {seed}")
    optimized = ("-O2", *rng.choice(((), (), (), ("--auto-cache", "2K"), ("--auto-cache", "1M"))))
    edit = rng.choice((unchanged, with_caches_on_disk)) if ".cache()" in text else unchanged
    ways = [REFERENCE]
    for build in (optimized, ("-O0",)):
        warm_up = None
        if edit is with_caches_on_disk:
            warm_up = rng.choice((None, (), ("--take", str(rng.randint(1, 9)))))
        if build is optimized or rng.random() < 0.5:
            ways.append(Way(build[0], build, (_resources(rng),), edit, warm_up=warm_up))
        if build is optimized or ways[-1].build is optimized:
            ways.append(Way(f"{build[0]}, resumed", build, _resumed(rng), edit, warm_up=warm_up))
    return ways


def one_varied_way(seed: int, text: str) -> list[Way]:
    """The reference and one of the others. Most are optimised, and most are resumed."""
    reference, *others = varied_ways(seed, text)
    weights = [(3 if "-O2" in way.build else 1) * min(len(way.runs), 2) for way in others]
    return [reference, *random.Random(f"way {seed}").choices(others, weights)]
