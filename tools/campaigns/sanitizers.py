"""Runs the runtime's tests and generated programs in the presets asan and tsan."""

import os
import re
import subprocess
import sys
from pathlib import Path

from campaigns.campaign import ROOT, Outcome, Setting

UNIT_TESTS = ["cli-test", "images-test", "runtime-test"]
# Where the runtime's threads meet.
THREADED = """addressing batching branches budgets cached_shuffle changing_files cuda_consumer
cuda_launches cuda_transfer disk_cache externs faults nested order remote resume"""
# Where it parses bytes, or where a kernel computes addresses.
PARSING = (
    """csv image_formats images inspect jsonl npy parsers text text_lines tfrecord webdataset"""
)
KERNELS = """conformance differential matmul photo_recipe reductions sanitized_kernels vectors"""
INTEGRATION_TESTS = {"asan": f"{THREADED} {PARSING} {KERNELS}", "tsan": THREADED}


def build_preset(preset: str, *targets: str) -> Path:
    chosen = ["--target", *targets] if targets else []
    for command in (["--preset", preset], ["--build", "--preset", preset, *chosen]):
        subprocess.run(["cmake", *command], cwd=ROOT, check=True, stdout=sys.stderr)
    return ROOT / f"build-{preset}"


def reporting_to(folder: Path) -> dict[str, str]:
    """A report goes to a file, since a test may expect a failure and look no closer."""
    options = f"log_path={folder}/report:exitcode=99:allocator_may_return_null=1"
    # A stuck run exits without joining its threads. Elsewhere, std::thread aborts on such a leak.
    threads = f"{options}:report_thread_leaks=0"
    return {"ASAN_OPTIONS": options, "UBSAN_OPTIONS": options, "TSAN_OPTIONS": threads}


def preloading() -> dict[str, str]:
    """Gives an ordinary build the sanitizer's heap. `pipec` then instruments its kernels."""
    command = ["clang-22", "-print-file-name=libclang_rt.asan-x86_64.so"]
    return {"LD_PRELOAD": subprocess.check_output(command, text=True).strip()}


def check(
    commands: dict[str, list[str]], environment: dict[str, str], folder: Path, outcome: Outcome
) -> None:
    folder.mkdir()
    passed = 0
    for name, command in commands.items():
        log = folder / f"{name}.log"
        with log.open("w") as output:
            status = subprocess.call(
                command,
                cwd=ROOT,
                env=os.environ | reporting_to(folder) | {"PIPEC_OVERSUBSCRIBE": "1"} | environment,
                stdout=output,
                stderr=output,
            )
        counts = re.findall(r"PASSED  \] (\d+)|(\d+) passed", log.read_text(errors="replace"))
        passed += int("".join(counts[-1])) if counts else 0
        if status != 0:
            outcome.faults.append(f"{name} failed; see {log}")
    outcome.figures[f"tests passed under {folder.name}"] = passed
    for report in sorted(folder.glob("report.*")):
        summary = re.search(r"SUMMARY: .*|runtime error: .*", report.read_text(errors="replace"))
        if summary:
            outcome.faults.append(f"{summary[0]}; see {report}")


def unit_tests(build: Path, names: list[str]) -> dict[str, list[str]]:
    return {name: [str(build / "test" / "unit" / name), "--gtest_brief=1"] for name in names}


def run(setting: Setting) -> Outcome:
    outcome = Outcome()
    if setting.quick:
        commands = unit_tests(setting.build, ["runtime-test"])
        check(commands, preloading(), setting.folder / "preloaded-asan", outcome)
        return outcome
    for preset, names in INTEGRATION_TESTS.items():
        build = build_preset(preset)
        files = [f"test/Integration/test_{name}.py" for name in names.split()]
        pytest = [sys.executable, "-m", "pytest", "--quiet", "-nauto", "--dist=loadfile", *files]
        # The child of a fork has lost its parent's threads, and so leaks what they held.
        pytest += ["-k", "not Forks"] if preset == "asan" else []
        commands = unit_tests(build, UNIT_TESTS) | {"integration": pytest}
        check(commands, {"PIPEC_BUILD_DIR": str(build)}, setting.folder / preset, outcome)
    return outcome
