"""Runs the pipec command as a user would."""

import contextlib
import json
import os
import subprocess
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Public data that is not part of the repository. The tests that need it are skipped without it.
SHARED = ROOT.parent / "shared"
BUILD = Path(os.environ.get("PIPEC_BUILD_DIR", ROOT / "build")).resolve()
PIPEC = BUILD / "bin" / "pipec"
TIMEOUT_SECONDS = 120


def output_of(*command, status=0, **options):
    result = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT_SECONDS,
        **options,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def parameters(**values):
    return [word for name, value in values.items() for word in ("-p", f"{name}={value}")]


@contextlib.contextmanager
def mishaps(pipec, **settings):
    """Those of tools/campaigns/mishaps.c, for the commands that are run meanwhile."""
    usual = pipec.environment
    variables = {f"MISHAP_{name.upper()}": str(value) for name, value in settings.items()}
    pipec.environment = usual | variables | {"LD_PRELOAD": str(BUILD / "lib/libtest-mishaps.so")}
    try:
        yield
    finally:
        pipec.environment = usual


class Pipec:
    """The command, in a working folder and with a compile cache."""

    def __init__(self, folder, cache):
        self.folder = folder
        self.environment = {**os.environ, "PIPEC_CACHE_DIR": str(cache), "PIPEC_OVERSUBSCRIBE": "1"}
        for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"):
            self.environment.pop(name, None)

    def write(self, source, name="program.pipe"):
        (self.folder / name).write_text(textwrap.dedent(source).lstrip("\n"))
        return name

    def main(self, body, signature=""):
        """Writes a program of one pipeline."""
        return self.write(f"pipeline main({signature}) {{\n  {body.strip()}\n}}\n")

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [PIPEC, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)

    def __call__(self, *arguments, status=0, **options):
        with self.start(*arguments, text=True, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"status {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def error(self, *arguments, status):
        return self(*arguments, status=status).stderr

    def outputs(self, *arguments):
        lines = self("run", *arguments, "--print").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def outputs_at_both_levels(self, *arguments):
        """The outputs, which -O0 and -O2 must agree on to the bit."""
        plain, optimized = (
            self("run", *arguments, level, "--print", "--digest").stdout.splitlines()
            for level in ("-O0", "-O2")
        )
        assert plain[-1] == optimized[-1], "-O0 and -O2 differ"
        return [json.loads(line) for line in optimized[:-1]]

    def digest(self, *arguments):
        return self("run", *arguments, "--digest").stdout.splitlines()[-1]

    def report(self, *arguments):
        return json.loads(self("run", *arguments, "--json").stdout.splitlines()[-1])
