"""Fuzzes each target of test/Fuzz until one build of it has run for so long without a fault.

The folder keeps the corpora, the faults and a ledger, so a later call goes on from there.
"""

import argparse
import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from campaigns.campaign import ROOT, Outcome, Setting
from campaigns.sanitizers import build_preset

SECONDS = 600
# The targets take turns, so that all get some time if the campaign is stopped.
TURN_SECONDS = 60
FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pipec-dev", "fuzz")
FAILED_ONCE = ROOT / "test" / "Fuzz" / "FailedOnce"
LONGEST_INPUT = {"tar": 4096, "jpeg": 4096, "inspect": 4096, "language": 2048}
USUAL_LONGEST_INPUT = 1024


@dataclass(frozen=True)
class Turn:
    """A line of the ledger."""

    target: str
    # A hash of the fuzzer.
    build: str
    cpu_seconds: float
    executions: int
    edges: int
    fault: str | None


def write_seeds(build: Path, folder: Path) -> None:
    script = ROOT / "test" / "Fuzz" / "seeds.py"
    environment = {**os.environ, "PIPEC_BUILD_DIR": str(build)}
    subprocess.run([sys.executable, script, build / "fuzz", folder], env=environment, check=True)


def output_of(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def replay(setting: Setting) -> Outcome:
    """Runs the seeds, and the inputs that once failed, through a build that needs no libFuzzer."""
    write_seeds(setting.build, setting.folder)
    program = setting.build / "fuzz" / "replay"
    outcome = Outcome()
    for target in output_of(program).stdout.split():
        seeds = sorted((setting.folder / target).glob("*"))
        failed = sorted((FAILED_ONCE / target).glob("*"))
        done = output_of(program, target, *seeds, *failed)
        lines = done.stdout.splitlines()
        read = sum(line.endswith(": read") for line in lines[: len(seeds)])
        outcome.figures[target] = f"{read} of {len(seeds)} seeds read, {len(failed)} once failed"
        if done.returncode != 0:
            outcome.faults.append(f"{target}: {''.join(lines[-1:])}{done.stderr}")
        # Most of the language's fixtures are faulty programs.
        elif read <= len(seeds) // (10 if target == "language" else 2):
            outcome.faults.append(f"{target}: only {read} of {len(seeds)} seeds reach the logic")
    return outcome


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(command: list[str], environment: dict[str, str], log: Path, seconds: float) -> float:
    """Stops libFuzzer by its CPU time, which a busy machine does not change. Returns that time."""
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        # Until it is reaped, a process that has ended still tells its time.
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if cpu_seconds(process.pid) >= seconds:
                os.kill(process.pid, signal.SIGUSR1)
            time.sleep(0.5)
        return cpu_seconds(process.pid)
    finally:
        process.kill()
        process.wait()


class Fuzzing:
    def __init__(self, build: Path, folder: Path) -> None:
        self.fuzzers = build / "fuzz"
        self.folder = folder
        self.ledger = folder / "ledger.jsonl"
        self.hashes: dict[Path, str] = {}

    def targets(self) -> list[str]:
        return sorted(path.name for path in (self.folder / "corpus").iterdir())

    def fuzzer(self, target: str) -> Path:
        return self.fuzzers / ("language-fuzzer" if target == "language" else "fuzzer")

    def build_of(self, target: str) -> str:
        if (path := self.fuzzer(target)) not in self.hashes:
            self.hashes[path] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        return self.hashes[path]

    def all_turns(self, target: str) -> list[Turn]:
        lines = self.ledger.read_text().splitlines() if self.ledger.exists() else []
        return [turn for line in lines if (turn := Turn(**json.loads(line))).target == target]

    def turns(self, target: str) -> list[Turn]:
        """Those of this build."""
        return [turn for turn in self.all_turns(target) if turn.build == self.build_of(target)]

    def seconds_left(self, target: str, seconds: float) -> float:
        turns = self.turns(target)
        if any(turn.fault for turn in turns):
            return 0
        return seconds - sum(turn.cpu_seconds for turn in turns)

    def take_turn(self, target: str, seconds: float, seed: int) -> None:
        faults = self.folder / "faults"
        faults.mkdir(exist_ok=True)
        log = self.folder / f"{target}.log"
        command = [
            str(self.fuzzer(target)),
            f"-seed={1 + seed * 10_000 + len(self.all_turns(target))}",
            f"-max_len={LONGEST_INPUT.get(target, USUAL_LONGEST_INPUT)}",
            f"-artifact_prefix={faults}/{target}-",
            *("-timeout=120", "-report_slow_units=120", "-print_final_stats=1", "-print_funcs=0"),
            str(self.folder / "corpus" / target),
            *map(str, FAILED_ONCE.glob(target)),
        ]
        # Deep stacks for each allocation would take a third of the time.
        environment = {"PIPEC_FUZZ_TARGET": target, "ASAN_OPTIONS": "malloc_context_size=4"}
        spent = run_for(command, os.environ | environment, log, seconds)

        text = log.read_text(errors="replace")
        fault = None
        if "libFuzzer: exiting as requested" not in text:
            written = re.search(r"Test unit written to (\S+)", text)
            fault = str(log.replace(f"{written[1]}.log" if written else faults / log.name))
        executions, edges = (
            int(["0", *re.findall(pattern, text)][-1])
            for pattern in (r"number_of_executed_units: (\d+)", r" cov: (\d+)")
        )
        turn = Turn(target, self.build_of(target), spent, executions, edges, fault)
        with self.ledger.open("a") as ledger:
            print(json.dumps(asdict(turn)), file=ledger)

    def fuzz(self, targets: list[str], seconds: float, seed: int = 0) -> None:
        while waiting := [name for name in targets if self.seconds_left(name, seconds) > 0]:
            target = max(waiting, key=lambda name: self.seconds_left(name, seconds))
            self.take_turn(target, min(TURN_SECONDS, self.seconds_left(target, seconds)), seed)

    def report(self, targets: list[str]) -> Outcome:
        def spell(turns: Iterable[Turn]) -> str:
            turns = list(turns)
            executions = sum(turn.executions for turn in turns)
            return f"{executions:,} executions in {sum(t.cpu_seconds for t in turns):.0f} CPU s"

        outcome = Outcome()
        for target in targets:
            turns = self.turns(target)
            edges = max((turn.edges for turn in turns), default=0)
            outcome.figures[target] = f"{spell(turns)}, {edges} edges"
            outcome.faults += [f"{target}: see {turn.fault}" for turn in turns if turn.fault]
        outcome.figures["all"] = spell(turn for name in targets for turn in self.turns(name))
        outcome.figures["with earlier builds"] = spell(
            turn for name in targets for turn in self.all_turns(name)
        )
        return outcome


def run(setting: Setting) -> Outcome:
    if setting.quick:
        return replay(setting)
    build = build_preset("asan", "fuzzer", "language-fuzzer", "fuzz-artifact")
    write_seeds(build, FOLDER / "corpus")
    fuzzing = Fuzzing(build, FOLDER)
    fuzzing.fuzz(fuzzing.targets(), SECONDS, setting.seed)
    return fuzzing.report(fuzzing.targets())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m campaigns.fuzz", description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="by default all")
    add("--build", type=Path, default=ROOT / "build-asan", help="where the fuzzers were built")
    add("--folder", type=Path, default=FOLDER, help=f"by default {FOLDER}")
    add("--seconds", type=float, default=SECONDS, help="of CPU for each; 0 prints the figures")
    arguments = parser.parse_args()

    build, folder = arguments.build.resolve(), arguments.folder.resolve()
    if not (folder / "corpus").exists():
        write_seeds(build, folder / "corpus")
    fuzzing = Fuzzing(build, folder)
    targets = arguments.targets or fuzzing.targets()
    if unknown := set(targets) - set(fuzzing.targets()):
        parser.error(f"'{unknown.pop()}' is no target; they are: {', '.join(fuzzing.targets())}")
    fuzzing.fuzz(targets, arguments.seconds)
    outcome = fuzzing.report(targets)
    for label, figure in outcome.figures.items():
        print(f"{label}: {figure}")
    for fault in outcome.faults:
        print(f"FAULT: {fault}")
    return 1 if outcome.faults else 0


if __name__ == "__main__":
    sys.exit(main())
