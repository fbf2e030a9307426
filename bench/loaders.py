"""Installs or builds each loader, and runs one measurement of it in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from inputs import Input
from measurement import Measurement, Timing, read_report
from recipes import Photos
from script import BENCH, CORES, USER_CACHE, BenchError, run, say
from workloads import Workload

ENVIRONMENTS = USER_CACHE / "pipec-dev" / "peers"


@dataclass(frozen=True)
class Pipec:
    build: Path
    is_built: bool
    scratch: Path
    title: str = "pipec"

    def prepare(self) -> None:
        if not self.is_built:
            say("building pipec")
            tools = BENCH.parent / "tools"
            for script in ("setup.sh", "build.sh"):
                if subprocess.run([tools / script], stdout=sys.stderr).returncode != 0:
                    raise BenchError(f"tools/{script} failed")
        for tool in ("pipec", "pipec-time-loader"):
            if not (self.build / "bin" / tool).exists():
                raise BenchError(f"{self.build / 'bin' / tool} is not built")

    def build_artifact(self, name: str, program: Path, *options: str) -> Path:
        artifact = self.scratch / f"{name}.so"
        run([self.build / "bin" / "pipec", "build", program, *options, "-o", artifact])
        return artifact

    def compile(self, workload: Workload, options: Sequence[str] = (), name: str = "") -> Path:
        program = BENCH / "pipelines" / workload.program
        chosen = ["--pipeline", workload.pipeline, *options]
        return self.build_artifact(name or workload.name, program, *chosen)

    def measure(
        self,
        workload: Workload,
        data: Input,
        timing: Timing,
        options: Sequence[str] = (),
        threads: int = 0,
    ) -> Measurement:
        """The options are the compiler's. With no count of threads, the loader chooses."""
        command: list[str | Path] = [self.build / "bin" / "pipec-time-loader"]
        command += [self.compile(workload, options), workload.pipeline]
        command += map(str, (timing.rounds, timing.round_seconds, threads))
        command += (f"{name}={value}" for name, value in data.params.items())
        return read_report(run(command), workload.recipe.fields, data.samples)


@contextmanager
def benchmarking(build_dir: Path | None) -> Iterator[Pipec]:
    """Gives pipec a scratch folder, and ends the process on a BenchError or on Ctrl-C."""
    build = build_dir or Path(os.environ.get("PIPEC_BUILD_DIR") or BENCH.parent / "build")
    try:
        with tempfile.TemporaryDirectory(prefix="pipec-bench-") as scratch:
            yield Pipec(build.resolve(), build_dir is not None, Path(scratch))
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


@dataclass(frozen=True)
class Libjpeg:
    """Only reads each photo and decodes the window that its recipe uses, on all cores."""

    pipec: Pipec
    title: str = "libjpeg-turbo alone"

    @property
    def program(self) -> Path:
        return self.pipec.build / "bin" / "pipec-time-libjpeg"

    def prepare(self) -> None:
        self.pipec.prepare()
        if not self.program.exists():
            raise BenchError(f"{self.program} is not built")

    def measure(self, workload: Workload, data: Input, timing: Timing) -> Measurement:
        recipe = workload.recipe
        assert isinstance(recipe, Photos)
        centre = recipe.side / recipe.shorter_side if recipe.shorter_side else 0
        arguments = (data.params["root"], timing.rounds, timing.round_seconds, CORES, centre)
        return read_report(run([self.program, *map(str, arguments)]), (), data.samples)


@dataclass(frozen=True)
class Environment:
    """Packages of conda-forge."""

    name: str
    packages: tuple[str, ...]

    @property
    def prefix(self) -> Path:
        return ENVIRONMENTS / self.name

    def prepare(self) -> None:
        stamp = self.prefix / ".installed"
        if stamp.exists():
            return
        micromamba = shutil.which("micromamba")
        if micromamba is None:
            raise BenchError(
                "the peers are installed from conda-forge with micromamba, which is not on the "
                "PATH. Install micromamba, or choose other loaders with --loaders."
            )
        say(f"installing {', '.join(self.packages)} into {self.prefix}")
        shutil.rmtree(self.prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run([micromamba, "create", "--yes", "--prefix", self.prefix, *channel, *self.packages])
        stamp.touch()


@dataclass(frozen=True)
class Peer:
    name: str
    title: str
    environment: Environment
    # What pip installs on top of the environment.
    pip_arguments: tuple[str, ...] = ()

    @property
    def python(self) -> Path:
        return self.environment.prefix / "bin" / "python"

    def prepare(self) -> None:
        self.environment.prepare()
        prefix = self.environment.prefix
        stamp = prefix / f".installed-{self.name}"
        if self.pip_arguments and not stamp.exists():
            say(f"installing {self.title} from PyPI into {prefix}")
            paths = {
                "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
                "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"),
            }
            run([self.python, "-m", "pip", "install", *self.pip_arguments], paths)
            stamp.touch()

    def measure(self, workload: Workload, data: Input, timing: Timing) -> Measurement:
        request = json.dumps({"workload": workload.name, **asdict(data), **asdict(timing)})
        script = BENCH / "peers" / f"time_{self.name}.py"
        command: list[str | Path] = [self.python, "-Bs", script, request]
        output = run(command, {"PYTHONPATH": str(BENCH)})
        for line in output.splitlines():
            if line.startswith("trials:"):
                say(f"  {line}")
        return read_report(output, workload.recipe.fields, None)


PYTORCH = Environment("pytorch", ("pytorch-cpu", "torchvision"))
# FFCV is compiled against these, and asks for a wheel of OpenCV that it should not get.
FFCV_NEEDS = ("python=3.11", "numba", "py-opencv=4.*=headless*", "libjpeg-turbo", "pkg-config")
FFCV_WHEELS = ("terminaltables", "pytorch_pfn_extras", "fastargs", "assertpy", "tqdm", "psutil")

PEERS = {
    peer.name: peer
    for peer in (
        Peer("tensorflow", "tf.data", Environment("tensorflow", ("tensorflow-cpu",))),
        Peer("pytorch", "PyTorch", PYTORCH),
        Peer("dali", "DALI", Environment("dali", ("nvidia-dali-python",))),
        Peer("spdl", "SPDL", PYTORCH, ("spdl",)),
        Peer("grain", "Grain", PYTORCH, ("grain",)),
        Peer("webdataset", "webdataset", PYTORCH, ("webdataset",)),
        Peer(
            "ffcv",
            "FFCV",
            Environment("ffcv", (*PYTORCH.packages, *FFCV_NEEDS, "pip", "setuptools")),
            ("--no-build-isolation", "--no-deps", "ffcv", *FFCV_WHEELS),
        ),
    )
}
TITLES = {"pipec": Pipec.title, "libjpeg": Libjpeg.title} | {n: p.title for n, p in PEERS.items()}
