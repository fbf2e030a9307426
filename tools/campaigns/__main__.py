"""Runs the named campaigns, or all. The exit status is 1 if one finds a fault."""

import argparse
import importlib
import shutil
import sys
import tempfile
import time
from pathlib import Path

from campaigns.campaign import Outcome, Setting

# Each is a module of this package, with a function `run(Setting) -> Outcome`.
CAMPAIGNS = {
    "kills": "kill -9 while caches, indexes, states and artifacts are written",
    "allocations": "runs in which allocations fail",
    "budgets": "resident memory under a slow consumer and mixed sizes",
    "differential": "10,080 random pipelines, each compared with -O0 in a varied way",
    "sanitizers": "the runtime's tests under ASan with UBSan, and under TSan",
    "fuzz": "ten minutes of libFuzzer on each parser",
    "soak": "30 minutes of loaders made and dropped",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/campaigns.sh",
        description=__doc__,
        epilog="campaigns:\n" + "\n".join(f"  {name:14}{job}" for name, job in CAMPAIGNS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a campaign; by default all")
    add("--build", type=Path, required=True, help="the build directory; by default build/")
    add("--seed", type=int, default=0, help="of the random choices (0)")
    add("--quick", action="store_true", help="run only the part that CI runs")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in CAMPAIGNS:
            parser.error(f"'{name}' is not a campaign; they are: {', '.join(CAMPAIGNS)}")
    return arguments


def passes(name: str, arguments: argparse.Namespace) -> bool:
    print(f"{name}: {CAMPAIGNS[name]}", flush=True)
    folder = Path(tempfile.mkdtemp(prefix=f"pipec-{name}-"))
    setting = Setting(arguments.build.resolve(), folder, arguments.seed, arguments.quick)
    start = time.monotonic()
    outcome: Outcome = importlib.import_module(f"campaigns.{name}").run(setting)
    for label, figure in outcome.figures.items():
        print(f"  {label}: {figure}")
    for fault in outcome.faults:
        print(f"  FAULT: {fault}")
    verdict = f"failed, and its files are in {folder}" if outcome.faults else "passed"
    print(f"{name}: {verdict} ({time.monotonic() - start:.0f} s)", flush=True)
    if not outcome.faults:
        shutil.rmtree(folder)
    return not outcome.faults


def main() -> int:
    arguments = parse()
    results = [passes(name, arguments) for name in arguments.names or CAMPAIGNS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
