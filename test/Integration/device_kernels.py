"""The GPU's kernels of a program, in the forms that can be checked with no GPU."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from differential.retargeting import compile_for_host

ARCHITECTURES = ("sm_75", "sm_80", "sm_90", "sm_100")
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def retarget(pipec, program, *options) -> Path:
    """A library for PIPEC_TEST_KERNELS. `options` are those of `pipec build` that the run gets."""
    device_ir = pipec("build", program, "--emit=device-llvm", *options).stdout
    library = pipec.folder / f"kernels-{hashlib.sha256(device_ir.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        compile_for_host(device_ir, library)
    return library


def assemble(pipec, ptx, architecture):
    """What ptxas says of each kernel's registers and spills."""
    ptxas = shutil.which("ptxas") or shutil.which("ptxas", path=TOOLKIT / "bin")
    if not ptxas:
        pytest.skip("ptxas comes with the CUDA Toolkit")
    source = pipec.folder / "kernels.ptx"
    source.write_text(ptx)
    command = [ptxas, "-v", f"-arch={architecture}", "-o", source.with_suffix(".cubin"), source]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr
