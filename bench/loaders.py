"""Installs or builds each loader, and runs one measurement of it in a process of its own."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from workloads import WORKLOADS, BenchError, Workload

BENCH = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ENVIRONMENTS = USER_CACHE / "pipec-dev" / "peers"

# A setting is tried once, briefly, and the best one is then measured afresh.
TRIAL_EPOCHS = 2


@dataclass(frozen=True)
class Measurement:
    version: str
    setting: str
    rates: list[float]
    cpu_seconds_per_sample: float
    peak_bytes: int

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)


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


def run_timed(command: list[str | Path], params: dict[str, str], setting: str) -> Measurement:
    output = run([*command, *(f"{name}={value}" for name, value in params.items())])
    report = json.loads(output.splitlines()[-1])
    return Measurement(
        version=report["version"],
        setting=setting,
        rates=[samples / seconds for samples, seconds in report["epochs"]],
        cpu_seconds_per_sample=report["cpu_seconds"] / sum(n for n, _ in report["epochs"]),
        peak_bytes=report["peak_bytes"],
    )


@dataclass(frozen=True)
class Pipec:
    build: Path
    is_built: bool
    scratch: Path
    title: str = "pipec"
    workloads: tuple[str, ...] = tuple(WORKLOADS)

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

    def measure(self, workload: Workload, params: dict[str, str], epochs: int) -> Measurement:
        tools = self.build / "bin"
        artifact = self.scratch / f"{workload.name}.so"
        program = BENCH / "pipelines" / workload.program
        run([tools / "pipec", "build", program, "--pipeline", workload.pipeline, "-o", artifact])
        timer = tools / "pipec-time-loader"
        return run_timed([timer, artifact, workload.pipeline, str(epochs)], params, "defaults")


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
class Peer:
    name: str
    title: str
    packages: tuple[str, ...]
    workloads: tuple[str, ...]
    width_name: str
    widths: tuple[int, ...]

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
                f"{self.title} is installed from conda-forge with micromamba, which is not on the "
                "PATH. Install micromamba, or choose other loaders with --loaders."
            )
        say(f"installing {' and '.join(self.packages)} into {self.prefix}")
        shutil.rmtree(self.prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run([micromamba, "create", "--yes", "--prefix", self.prefix, *channel, *self.packages])
        stamp.touch()

    def measure(self, workload: Workload, params: dict[str, str], epochs: int) -> Measurement:
        def with_width(width: int, epochs: int) -> Measurement:
            script = BENCH / "peers" / f"time_{self.name}.py"
            python = self.prefix / "bin" / "python"
            setting = f"{self.width_name}={width}"
            result = run_timed(
                [python, "-BEs", script, workload.name, str(width), str(epochs)], params, setting
            )
            say(f"  {setting}: {result.rate:,.0f} samples/s")
            return result

        trial_epochs = min(TRIAL_EPOCHS, epochs)
        best = max(sorted(set(self.widths)), key=lambda w: with_width(w, trial_epochs).rate)
        return with_width(best, epochs)


IMAGE_WORKLOADS = ("photos", "photos-cached", "small-images")

PEERS = {
    peer.name: peer
    for peer in (
        Peer(
            name="tensorflow",
            title="tf.data",
            packages=("tensorflow-cpu",),
            workloads=(*IMAGE_WORKLOADS, "records", "increment"),
            width_name="private_threadpool_size",
            widths=(0, 1, CORES),
        ),
        Peer(
            name="pytorch",
            title="PyTorch",
            packages=("pytorch-cpu", "torchvision"),
            workloads=(*IMAGE_WORKLOADS, "photos-augmented"),
            width_name="num_workers",
            widths=(0, CORES, CORES + 1, 2 * CORES),
        ),
        Peer(
            name="dali",
            title="DALI",
            packages=("nvidia-dali-python",),
            workloads=IMAGE_WORKLOADS,
            width_name="num_threads",
            widths=(CORES, CORES + 1, 2 * CORES),
        ),
    )
}
