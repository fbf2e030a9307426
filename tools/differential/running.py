"""The calls of pipec that a way of running takes."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .program import Outcome, write_data
from .retargeting import compile_for_host
from .ways import CACHE_FOLDER, Options, Way

PROGRAM = "program.pipe"


class BrokenToolError(Exception):
    """pipec crashed, hung or refused. `kind` says which, and stays equal as a program shrinks."""

    def __init__(self, kind: str, details: str = "") -> None:
        super().__init__(details)
        self.kind = kind


@dataclass
class Runner:
    pipec: Sequence[str]
    folder: Path
    timeout: float
    driver: Path | None = None  # The folder of the library that stands in for CUDA's driver.
    artifacts: dict[tuple[str, Options], str] = field(default_factory=dict)

    def _call(
        self, *arguments: str, kernels: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        environment = {k: v for k, v in os.environ.items() if k not in ("RANK", "WORLD_SIZE")}
        environment["PIPEC_OVERSUBSCRIBE"] = "1"
        if self.driver:
            environment["LD_LIBRARY_PATH"] = str(self.driver)
            environment["PIPEC_TEST_DRIVER"] = f"devices={int(bool(kernels))}"
            environment["PIPEC_TEST_KERNELS"] = str(kernels or "")
        try:
            done = subprocess.run(
                [*self.pipec, *arguments],
                cwd=self.folder,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=self.timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise BrokenToolError(f"'{arguments[0]}' hangs") from None
        if done.returncode not in (0, 1):
            raise BrokenToolError(f"'{arguments[0]}' ends with {done.returncode}", done.stderr)
        return done

    def build(self, text: str, way: Way) -> str:
        key = (way.edit(text), way.build)
        if key not in self.artifacts:
            artifact = f"./{len(self.artifacts)}.so"
            (self.folder / PROGRAM).write_text(key[0])
            write_data(self.folder, text)
            done = self._call("build", PROGRAM, *way.build, "-o", artifact)
            if done.returncode:
                error = next(iter(_lines_with("error: ", done.stderr)), done.stderr)
                cause = error.partition("error: ")[2]
                raise BrokenToolError(f"refused: {' '.join(cause.split()[:2])}", error)
            self.artifacts[key] = artifact
        if (kernels := self._kernels(self.artifacts[key], way)) and not kernels.exists():
            (self.folder / PROGRAM).write_text(key[0])
            device_ir = self._call("build", PROGRAM, *way.build, "--emit=device-llvm").stdout
            compile_for_host(device_ir, kernels)
        return self.artifacts[key]

    def _kernels(self, artifact: str, way: Way) -> Path | None:
        return self.folder / f"kernels-{Path(artifact).name}" if way.on_device else None

    def run(self, artifact: str, way: Way, options: Options) -> Outcome:
        outputs, warnings = list[str](), list[str]()
        kernels = self._kernels(artifact, way)
        shutil.rmtree(self.folder / CACHE_FOLDER, ignore_errors=True)
        if way.warm_up is not None:
            self._call("run", artifact, *options, *way.warm_up)
        for run in way.runs:
            done = self._call("run", artifact, "--print", "--json", *options, *run, kernels=kernels)
            outputs += done.stdout.splitlines()
            warnings += _lines_with("warning: skipped", done.stderr)
            if done.returncode:
                error = "\n".join(_lines_with("error: ", done.stderr)) or done.stderr or "silent"
                return Outcome(tuple(outputs), error, None, frozenset(warnings))
            skipped = json.loads(outputs.pop())["skipped"]
        return Outcome(
            tuple(outputs), "", skipped if len(way.runs) == 1 else None, frozenset(warnings)
        )


def _lines_with(word: str, text: str) -> list[str]:
    return [line for line in text.splitlines() if word in line]
