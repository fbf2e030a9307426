"""Runs pipec under limits on CPU time and memory, which the load of a machine leaves alone."""

import os
import resource
import subprocess

# This has room for slow machines. PIPEC_USAGE_LOG names a file that gets what each run took.
CPU_SECONDS = 10
RESIDENT_BYTES = 10**9
# A backstop. Stacks and the arenas of malloc count here, though they are not resident.
ADDRESS_BYTES = 6 * 2**30


def run_bounded(pipec, *arguments, status=0, cpu_seconds=CPU_SECONDS):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_BYTES, ADDRESS_BYTES))

    if arguments[0] == "run":
        arguments += ("--threads", 2)
    out, errors = pipec.folder / "stdout", pipec.folder / "stderr"
    with out.open("w") as stdout, errors.open("w") as stderr:
        process = pipec.start(*arguments, stdout=stdout, stderr=stderr, preexec_fn=limit)
        _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    assert process.returncode == status, f"status {process.returncode}:\n{errors.read_text()}"
    assert usage.ru_maxrss * 1024 < RESIDENT_BYTES
    if log := os.environ.get("PIPEC_USAGE_LOG"):
        with open(log, "a") as file:
            seconds, test = usage.ru_utime + usage.ru_stime, os.environ["PYTEST_CURRENT_TEST"]
            print(f"{seconds:.2f} s {usage.ru_maxrss // 1024} MiB {test[:150]}", file=file)
    return subprocess.CompletedProcess(arguments, status, out.read_text(), errors.read_text())


def refusal(pipec, *arguments):
    """The message of a refusal."""
    return run_bounded(pipec, *arguments, status=1).stderr
