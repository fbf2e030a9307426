"""Shares a long run of the differential tester among the cores."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from differential.__main__ import PIPELINES_PER_PROGRAM

from campaigns.campaign import ROOT, Outcome, Setting

FILES, QUICK_FILES, FILES_PER_JOB = 1680, 3, 20


def run(setting: Setting) -> Outcome:
    count = QUICK_FILES if setting.quick else FILES
    seeds = range(setting.seed * FILES, setting.seed * FILES + count)

    def check(some: range) -> list[str]:
        command = [sys.executable, "-m", "differential", f"--pipec={setting.pipec}", "--brisk"]
        command += [f"--seed={some.start}", f"--count={len(some)}", f"--out={setting.folder}"]
        done = subprocess.run(
            command, cwd=ROOT / "tools", capture_output=True, text=True, check=False
        )
        # The last line is the tally.
        return (done.stdout.splitlines()[:-1] or [done.stderr]) if done.returncode else []

    jobs = [seeds[at : at + FILES_PER_JOB] for at in range(0, count, FILES_PER_JOB)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [fault for found in pool.map(check, jobs) for fault in found]
    return Outcome({"files": count, "pipelines compared": count * PIPELINES_PER_PROGRAM}, faults)
