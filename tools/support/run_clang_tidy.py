"""Runs clang-tidy in parallel, and skips each file that was clean with the same inputs.

The inputs are the file, every header that it reads, its flags, the configuration and clang-tidy
itself. Paths count relative to the checkout, so that checkouts share their results.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LLVM = Path("/usr/lib/llvm-22/bin")
TIDY = [str(LLVM / "clang-tidy"), "--quiet"]
UNUSED_ENTRY_SECONDS = 30 * 24 * 3600


@dataclass
class Unit:
    """How one file is compiled, in terms that clang understands."""

    source: Path
    directory: str
    arguments: list[str]
    # Flags that load a precompiled header. They only save time, and are no part of the key.
    shortcut: list[str]


def read_unit(entry: dict[str, str]) -> Unit:
    source = Path(entry["file"]).resolve()
    compiler, *flags = shlex.split(entry["command"])
    driver = LLVM / ("clang" if source.suffix == ".c" else "clang++")
    arguments = [str(driver), "-Wno-unknown-warning-option"]
    shortcut = []
    while flags:
        match flags:
            case ["-Xclang", "-include-pch", "-Xclang", header, *rest]:
                if Path(compiler).resolve() == driver.resolve() and Path(header).exists():
                    shortcut = flags[:4]
                flags = rest
            case ["-Xclang", _, *rest]:
                arguments += flags[:2]
                flags = rest
            case ["-include", header, *rest]:
                # Given to the driver, this would make it look for GCC's precompiled header.
                arguments += ["-Xclang", "-include", "-Xclang", header]
                flags = rest
            case ["-o", _, *rest]:
                flags = rest
            case _:
                arguments.append(flags.pop(0))
    return Unit(source, entry["directory"], arguments, shortcut)


def write_database(folder: Path, units: list[Unit], *, with_shortcuts: bool) -> Path:
    entries = [
        {
            "file": str(unit.source),
            "directory": unit.directory,
            "arguments": unit.arguments + (unit.shortcut if with_shortcuts else []),
        }
        for unit in units
    ]
    path = folder / "compile_commands.json"
    path.write_text(json.dumps(entries))
    return path


def scan_headers(database: Path, jobs: int) -> dict[Path, list[str]]:
    """Maps each source to the files that it reads. One that cannot be scanned is left out."""
    command = [str(LLVM / "clang-scan-deps"), "-format=experimental-full", "-j", str(jobs)]
    scan = subprocess.run(
        [*command, f"-compilation-database={database}"], capture_output=True, check=False
    )
    if scan.returncode != 0:
        print(f"Some results will not be cached:\n{scan.stderr.decode(errors='replace')}")
    return {
        Path(command["input-file"]).resolve(): command["file-deps"]
        for unit in json.loads(scan.stdout or "{}").get("translation-units", [])
        for command in unit["commands"]
    }


@functools.cache
def content_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def cache_key(unit: Unit, headers: list[str], build: Path) -> str:
    configurations = [
        str(folder / ".clang-tidy")
        for folder in unit.source.parents
        if folder.is_relative_to(ROOT) and (folder / ".clang-tidy").exists()
    ]
    files = [TIDY[0], *configurations, *headers]
    parts = [*TIDY, *unit.arguments, *(f"{path} {content_hash(path)}" for path in files)]
    text = "\n".join(parts).replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
    return hashlib.sha256(text.encode()).hexdigest()


def is_clean(unit: Unit, database: Path) -> bool:
    result = subprocess.run(
        [*TIDY, f"-p={database.parent}", unit.source],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout.decode(errors="replace"), end="", flush=True)
    return result.returncode == 0


def check(units: list[Unit], build: Path, cache: Path, jobs: int, folder: Path) -> list[Path]:
    """Returns the sources that have findings."""
    headers = scan_headers(write_database(folder, units, with_shortcuts=False), jobs)
    stamps = {
        unit.source: cache / cache_key(unit, headers[unit.source], build)
        for unit in units
        if unit.source in headers
    }
    known = {source for source, stamp in stamps.items() if stamp.exists()}
    for source in known:
        stamps[source].touch()
    print(f"{len(units) - len(known)} files to check, {len(known)} known to be clean", flush=True)

    database = write_database(folder, units, with_shortcuts=True)
    failed = []
    pool = ThreadPoolExecutor(jobs)
    try:
        checks = {
            pool.submit(is_clean, unit, database): unit.source
            for unit in units
            if unit.source not in known
        }
        for done in as_completed(checks):
            if not done.result():
                failed.append(checks[done])
            elif stamp := stamps.get(checks[done]):
                stamp.touch()
    finally:
        pool.shutdown(cancel_futures=True)
    return failed


def prune(cache: Path) -> None:
    for stamp in cache.iterdir():
        if time.time() - stamp.stat().st_mtime > UNUSED_ENTRY_SECONDS:
            stamp.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()

    database = arguments.build / "compile_commands.json"
    if not database.exists():
        parser.error(f"{database} is missing; run tools/build.sh first")
    built = {unit.source: unit for unit in map(read_unit, json.loads(database.read_text()))}
    sources = [source.resolve() for source in arguments.sources]
    problems = [f"{source}: no target builds it" for source in sources if source not in built]

    arguments.cache.mkdir(parents=True, exist_ok=True)
    units = [built[source] for source in sources if source in built]
    with tempfile.TemporaryDirectory() as folder:
        failed = check(units, arguments.build, arguments.cache, arguments.jobs, Path(folder))
    prune(arguments.cache)

    problems += [f"{source}: clang-tidy objects" for source in sorted(failed)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
