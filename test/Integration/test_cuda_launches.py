"""What the runtime does around launches, and when they go wrong, on the test driver."""

import pytest
from device_kernels import retarget

PROGRAM = """
pipeline scale() {
  range(400).map(i => fill([300], i)).cache().batch(4).to_device().map(x => f32(x) * 0.5)
}
pipeline chain() {
  range(9).map(i => (arange(100 + i), i, "text")).to_device()
    .map((x, i, s) => (x * i, i + 1, s)).map((x, i, s) => (s, x + i, i))
}
"""
SCALE = "program.so", "--pipeline", "scale"


@pytest.fixture
def built(gpu):
    def build(level="-O2"):
        program = gpu.write(PROGRAM)
        gpu("build", program, level, "-o", "program.so")
        return gpu.use_kernels(retarget(gpu, program, level))

    return build


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_tensors_scalars_and_strings_pass_through_maps(built, no_gpu, level):
    gpu = built(level)
    for seed, name in enumerate(["scale", "chain"]):
        run = "program.so", "--pipeline", name
        assert gpu.configure(seed=seed).outputs(*run) == no_gpu.outputs(*run)


def test_kernels_with_no_check_are_not_waited_for(built):
    gpu = built()
    report = gpu.report(*SCALE, "--epochs", 20, "--memory", "256K")
    assert report["launches"] == report["outputs"] == 2000
    assert report["device_allocations"] < 200
    assert gpu.calls("cuMemcpyDtoHAsync") == 0, "no fault flag is fetched"


def test_faults_of_the_driver_are_named(built):
    gpu = built()

    def error(**settings):
        return gpu.configure(**settings).error("run", *SCALE, "--digest", status=1)

    message = error(version=10000, ptx=10)
    assert "the CUDA driver is too old: it supports CUDA 10.0, and the artifact's" in message
    assert "kernels are PTX 6.3; update the driver" in message

    message = error(fail="cuModuleLoadDataEx", error=218)
    assert "kernels, which are for sm_75 or later, on CUDA device 0" in message
    assert "(CUDA_ERROR_INVALID_PTX); the driver says: the log of the JIT" in message

    message = error(fail="cuLaunchKernel", error=701, at=3)
    assert message.startswith("program.pipe:2:")
    assert "error: cannot launch the kernel '" in message
    assert "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES" in message

    assert "illegal memory access (CUDA_ERROR_ILLEGAL_ADDRESS)" in error(crash=5)
    assert "is out of memory" in error(memory=12 << 10)
