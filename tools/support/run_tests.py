"""Runs the lit, GoogleTest and pytest suites, and adds up their JUnit reports."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
LIT = "/usr/lib/llvm-22/bin/lit"
# Only for a hang: the longest suite takes a quarter of an hour on two idle cores.
SUITE_TIMEOUT_SECONDS = 2 * 3600


@dataclass
class Suite:
    kind: str
    name: str
    command: list[str]
    report_flag: str  # Followed by a path, it makes the command write a JUnit report.
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Tally:
    passed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {len(self.failures)} failed{skipped}"


def unit_test_names() -> list[str]:
    """Asks the sources rather than the build, so that a binary which is missing counts."""
    declaration = re.compile(r"^\s*pipec_add_unit_test\(\s*([\w-]+)", re.MULTILINE)
    lists = (ROOT / "test").rglob("CMakeLists.txt")
    return sorted(name for path in lists for name in declaration.findall(path.read_text()))


def pytest(python: str, folder: str, jobs: int) -> list[str]:
    # A file's tests stay together, since they share its servers and its generated data.
    parallel = [f"--numprocesses={jobs}", "--dist=loadfile"]
    return [python, "-m", "pytest", "--quiet", str(ROOT / "test" / folder), *parallel]


def suites(build: Path, python: str, jobs: int) -> Iterator[Suite]:
    lit = [LIT, "--succinct", "--verbose", f"--workers={jobs}", str(build / "test")]
    yield Suite("lit", "lit", lit, "--xunit-xml-output=")
    for name in unit_test_names():
        binary = str(build / "test" / "unit" / name)
        yield Suite("unit", name, [binary, "--gtest_brief=1"], "--gtest_output=xml:")
    report = "--junit-xml="
    yield Suite("integration", "integration", pytest(sys.executable, "Integration", jobs), report)
    package = {"PYTHONPATH": str(build / "python")}
    yield Suite("python", "python", pytest(python, "Python", jobs), report, package)
    yield Suite("wheel", "wheel", pytest(python, "Wheel", jobs), report)


def run(suite: Suite, report: Path, tally: Tally) -> None:
    print(f"==> {suite.name}", flush=True)
    command = [*suite.command, f"{suite.report_flag}{report}"]
    try:
        status = subprocess.run(
            command, env=os.environ | suite.variables, timeout=SUITE_TIMEOUT_SECONDS, check=False
        ).returncode
    except (OSError, subprocess.TimeoutExpired) as error:
        tally.failures.append(f"{suite.name}: {error}")
        return
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        cases = []

    earlier_failures = len(tally.failures)
    for case in cases:
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            tally.failures.append(f"{suite.name}: {case.get('classname')}.{case.get('name')}")
        elif "skipped" in outcomes or case.get("status") == "notrun":
            tally.skipped += 1
        else:
            tally.passed += 1
    if len(tally.failures) == earlier_failures and (status != 0 or not cases):
        tally.failures.append(f"{suite.name}: ended with status {status} after {len(cases)} tests")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--python", required=True, help="the interpreter of the Python package")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("kinds", nargs="*", help="the suites to run; by default, all")
    arguments = parser.parse_args()

    available = list(suites(arguments.build, arguments.python, arguments.jobs))
    kinds = {suite.kind for suite in available}
    if unknown := set(arguments.kinds) - kinds:
        parser.error(f"no suite '{unknown.pop()}'; the suites are {', '.join(sorted(kinds))}")

    os.environ["PIPEC_BUILD_DIR"] = str(arguments.build)
    # Races need more threads than a small machine has cores.
    os.environ["PIPEC_OVERSUBSCRIBE"] = "1"
    tally = Tally()
    with tempfile.TemporaryDirectory() as reports:
        for suite in available:
            if suite.kind in (arguments.kinds or kinds):
                run(suite, Path(reports, f"{suite.name}.xml"), tally)
    for failure in tally.failures:
        print(f"FAILED {failure}")
    print(tally)
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
