"""What the benchmark's scripts share: their options, their messages, and running a command."""

import argparse
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


class BenchError(Exception):
    """Something that the user has to put right."""


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def argument_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    """With the options that every script has."""
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument(
        "--build-dir", type=Path, metavar="DIR", help="use this build of pipec as it is"
    )
    return parser


def add_photos_option(parser: argparse.ArgumentParser, required: bool = False) -> None:
    meaning = "JPEGs, with one subfolder for each class"
    parser.add_argument("--photos", type=Path, metavar="DIR", required=required, help=meaning)


def add_inputs_option(parser: argparse.ArgumentParser) -> None:
    meaning = "keep the generated inputs here, and reuse them"
    parser.add_argument("--inputs", type=Path, metavar="DIR", help=meaning)


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def run(command: list[str | Path], environment: dict[str, str] | None = None) -> str:
    """Returns a command's output, and shows its messages only if it fails."""
    result = subprocess.run(
        command, env=os.environ | (environment or {}), capture_output=True, text=True
    )
    if result.returncode != 0:
        output = (result.stdout + result.stderr)[-4000:]
        raise BenchError(f"`{' '.join(map(str, command))}` failed:\n{output}")
    return result.stdout


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{CORES} cores of {model[1] if model else platform.machine()}, "
        f"{memory / 2**30:.0f} GiB of memory, {platform.system()} {platform.release()}"
    )
