"""The pack of checks for a GPU, and the example trainer, as far as they go without one."""

import re
import shutil
import subprocess

import pytest
from device_driver import with_test_driver
from device_kernels import retarget
from harness import BUILD, ROOT

NO_GPU = 3


@pytest.fixture(scope="module")
def machine(tmp_path_factory, compile_cache):
    """Has the pack in its folder, and not where it was made."""
    gpu = with_test_driver(tmp_path_factory.mktemp("pack"), compile_cache)
    command = [ROOT / "tools" / "pack-gpu-checks.sh", "--no-build", gpu.folder / "made"]
    subprocess.run(command, env=gpu.environment, check=True, capture_output=True)
    (gpu.folder / "made").rename(gpu.folder / "pack")
    gpu.use_kernels(":".join(str(library) for library in kernels(gpu)))
    return gpu


def kernels(gpu):
    for program, level in [("agreement", "-O0"), ("agreement", "-O2"), ("figures", "-O2")]:
        library = retarget(gpu, f"pack/{program}.pipe", level)
        gpu("build", f"pack/{program}.pipe", level, "--emit=ptx", "-o", f"{library}.ptx")
        yield library


def check(machine, status, pack="pack", **environment):
    result = subprocess.run(
        [machine.folder / pack / "check"],
        env={**machine.environment, **environment},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def test_it_agrees_on_the_test_driver_and_reports_no_figure(machine):
    report = check(machine.configure(), NO_GPU).stdout
    pipelines = (machine.folder / "pack" / "agreement.pipe").read_text().count("\npipeline ")
    assert report.count("equals the host") == 2 * pipelines
    assert report.count("ran, and is not reported") == 3
    assert not re.search("GB/s|%", report)
    assert "This is the test driver and not a GPU" in report


def test_it_notices_a_difference(machine):
    report = check(machine.configure(ignore="cuLaunchKernel"), 1).stdout
    assert "casts        -O2  DIFFERS: output 0 has field 0, f16[8, 37, 53, 3]" in report


def test_it_is_small_and_needs_only_the_driver(machine):
    pack = machine.folder / "pack"
    assert sum(path.stat().st_size for path in pack.rglob("*")) < 40e6
    result = check(machine.configure(devices=0), NO_GPU, LD_DEBUG="libs")
    assert "Nothing was checked: there is no CUDA device" in result.stdout
    process = re.search(r"(\d+):\s+transferring control: \S+/pipec-gpu-checks", result.stderr)[1]
    loaded = re.findall(rf"\b{process}:\s+calling init: (\S+)", result.stderr)
    assert any("libtbb" in path for path in loaded)
    assert [path for path in loaded if not path.startswith(str(pack))] == [
        str(BUILD / "test" / "driver" / "libcuda.so.1")
    ]


def test_the_trainer_says_that_it_needs_a_gpu(machine):
    trainer = BUILD / "bin" / "train-on-gpu"
    if not trainer.exists() or shutil.which("nvidia-smi"):
        pytest.skip("needs nvcc, and a machine with no GPU")
    command = [trainer, "pack/trainer.so", "pack/photos"]
    result = subprocess.run(
        command, cwd=machine.folder, capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert result.stderr.startswith("error: CUDA: ")
