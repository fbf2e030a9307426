"""Kills pipec while it writes, and checks what is left.

A kill by the clock would seldom meet a write, so the process is killed at a random one of its steps
of writing: half-way through the bytes, before a sync, or on either side of a rename. Its other
threads are wherever they happen to be.
"""

import json
import random
import shutil
import signal
from collections import Counter
from pathlib import Path

from campaigns.campaign import Outcome, Setting
from campaigns.workshop import Workshop, write_records

KILLS = 200
QUICK_KILLS = 10

CACHED = """pipeline main(count: i64 = 3000) {
  range(20000).map(x => fill([64], x * x)).cache("entries").take(count).shuffle(50)
}"""
INDEXED = 'pipeline main() { text_lines("records/*.jsonl").shuffle() }'
SMALL = "pipeline main() { range(3).map(x => x + %d) }"


class Target:
    """Something that is stored, and a command that writes it."""

    command: tuple[object, ...]

    def __init__(self, shop: Workshop) -> None:
        self.shop = shop

    def prepare(self) -> None:
        """Leaves what is stored before the command runs."""

    def find_fault(self) -> str | None:
        """In what a killed command has left."""
        return None

    def remove(self, name: str) -> None:
        shutil.rmtree(self.shop.folder / name, ignore_errors=True)

    def read(self, name: str) -> bytes:
        return (self.shop.folder / name).read_bytes()


class DiskCache(Target):
    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        self.artifact = shop.build("cached", CACHED)
        self.command = ("run", self.artifact, "-p", "count=20000", "--memory", "8M", "--digest")

    def prepare(self) -> None:
        self.remove("entries")
        self.shop.output("run", self.artifact)

    def find_fault(self) -> str | None:
        result = self.shop.pipec("run", self.artifact, "--json")
        if result.status != 0 or json.loads(result.output)["disk_cache_hits"] < 3000:
            return f"rows of an earlier run are lost: {result}"
        left = list(self.shop.folder.glob("entries/*/*.partial"))
        return f"the next run leaves {left}" if left else None


class Indexes(Target):
    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        write_records(shop.folder / "records", 6, 500)
        self.command = ("run", shop.build("indexed", INDEXED), "--digest")
        shop.output(*self.command)
        self.whole = {path: path.read_bytes() for path in self.entries()}

    def entries(self) -> list[Path]:
        return list(self.shop.folder.glob("cache/indexes-*/*.index"))

    def prepare(self) -> None:
        for folder in self.shop.folder.glob("cache/indexes-*"):
            shutil.rmtree(folder)

    def find_fault(self) -> str | None:
        torn = [path for path in self.entries() if path.read_bytes() != self.whole[path]]
        return f"{torn} is torn" if torn else None


class Replaced(Target):
    """A file that must hold either its old bytes or its new ones."""

    def __init__(self, shop: Workshop, name: str, first: tuple[object, ...]) -> None:
        super().__init__(shop)
        self.name = name
        shop.output(*first)
        self.old = self.read(name)
        shop.output(*self.command)
        self.new = self.read(name)

    def prepare(self) -> None:
        (self.shop.folder / self.name).write_bytes(self.old)

    def find_fault(self) -> str | None:
        return None if self.read(self.name) in (self.old, self.new) else f"'{self.name}' is torn"


class State(Replaced):
    def __init__(self, shop: Workshop) -> None:
        run = ("run", shop.build("resumed", "pipeline main() { range(1000).shuffle(30) }"))
        self.command = (*run, "--take", 200, "--save-state", "state", "--digest")
        super().__init__(shop, "state", (*run, "--take", 100, "--save-state", "state"))


class Artifact(Replaced):
    def __init__(self, shop: Workshop) -> None:
        for number in (1, 2):
            (shop.folder / f"small{number}.pipe").write_text(SMALL % number)
        self.command = ("build", "small2.pipe", "-o", "small.so")
        super().__init__(shop, "small.so", ("build", "small1.pipe", "-o", "small.so"))


class CompileCache(Target):
    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        (shop.folder / "compiled.pipe").write_text(SMALL % 3)
        self.command = ("run", "compiled.pipe", "--print")

    def prepare(self) -> None:
        for folder in self.shop.folder.glob("cache/artifacts-*"):
            shutil.rmtree(folder)

    def find_fault(self) -> str | None:
        for entry in self.shop.folder.glob("cache/artifacts-*/*.so"):
            if (result := self.shop.pipec("run", entry, "--print")).output != "3\n4\n5\n":
                return f"{entry} is torn: {result}"
        return None


def kill_and_check(target: Target, step: int, expected: str) -> str | None:
    """Gives "missed" where this run had fewer steps."""
    target.prepare()
    killed = target.shop.pipec(*target.command, kill=step)
    if killed.status != -signal.SIGKILL:
        return "missed" if (killed.status, killed.output) == (0, expected) else str(killed)
    if fault := target.find_fault():
        return fault
    following = target.shop.pipec(*target.command)
    if (following.status, following.output) != (0, expected) or "warning" in following.messages:
        return f"the next run goes wrong: {following}"
    return None


def run(setting: Setting) -> Outcome:
    shop, rng, outcome = Workshop(setting), random.Random(setting.seed), Outcome()
    kinds = (DiskCache, Indexes, State, Artifact, CompileCache)
    survived: Counter[str] = Counter()
    for kind in kinds:
        target, name = kind(shop), kind.__name__
        target.prepare()
        expected, steps, _ = shop.count(*target.command)
        while survived[name] < (QUICK_KILLS if setting.quick else KILLS) // len(kinds):
            if steps == 0:
                outcome.faults.append(f"{name}: nothing was written")
                break
            step = rng.randint(1, steps)
            fault = kill_and_check(target, step, expected)
            if fault == "missed":
                steps = step - 1
            elif fault:
                outcome.faults.append(f"{name}, killed at step {step}: {fault}")
                break
            else:
                survived[name] += 1
    outcome.figures = {"kills survived": survived.total(), "by what was written": dict(survived)}
    return outcome
