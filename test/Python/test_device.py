"""Outputs on a GPU, played by the test driver of test/Cuda, which checks the order of streams."""

import textwrap

import pipec
import pytest

VIOLATION = 70  # The status with which the test driver ends a process.

PROGRAM = """
pipeline main(ids: i64[?], pixels: u8[?, 100, 300], names: string[?]) {
  from_slices({id: ids, pixels: pixels, name: names}).batch(2).to_device()
}
"""
START = """
    import ctypes, sys
    import numpy as np
    import pipec

    def load(**options):
        ids = np.arange(40)
        pixels = np.broadcast_to(ids[:, None, None], (40, 100, 300))
        params = {"ids": ids, "pixels": pixels, "names": ["text"] * 40}
        return pipec.load(sys.argv[1], params=params, memory="3M", **options)
"""
# A trainer that queues a read of each batch on a stream of its own, and waits only at the end.
TRAINER = """
    cuda, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p
    context, stream = pointer(), pointer()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 1)
    cuda.cuCtxPushCurrent_v2(context)
    cuda.cuStreamCreateWithPriority(ctypes.byref(stream), 1, 0)
    copies = []
    with load(output="dlpack", device="cuda:1") as loader:
        for batch in loader:
            pixels = batch["pixels"]
            assert (loader.device, pixels.device, pixels.__dlpack_device__()) == (1, 1, (2, 1))
            capsule = pixels.__dlpack__(stream=stream.value if sys.argv[2] == "named" else -1)
            copies.append(copy := np.empty(pixels.shape, np.uint8))
            source, size = pointer(pixels.data_ptr()), ctypes.c_size_t(copy.nbytes)
            assert cuda.cuMemcpyDtoHAsync_v2(pointer(copy.ctypes.data), source, size, stream) == 0
            del batch, pixels, capsule
    cuda.cuCtxSynchronize()
    assert (np.concatenate(copies) == np.arange(40)[:, None, None]).all()
    cuda.cuStreamDestroy_v2(stream)
    cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
    cuda.cuDevicePrimaryCtxRelease_v2(1)
"""


@pytest.fixture
def on_driver(run_script, build_folder):
    folder = build_folder / "test" / "driver"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("the test driver needs the CUDA Toolkit's cuda.h")
    artifact = pipec.build(PROGRAM)

    def run(script, *arguments, settings="devices=2", **options):
        script = textwrap.dedent(START) + textwrap.dedent(script)
        variables = {"LD_LIBRARY_PATH": str(folder), "PIPEC_TEST_DRIVER": settings}
        return run_script(script, artifact, *arguments, **variables, **options)

    return run


@pytest.mark.parametrize("seed", range(3))
def test_dlpack_orders_the_consumers_stream(on_driver, seed):
    assert on_driver(TRAINER, "named", settings=f"devices=2,seed={seed}").stderr == ""


def test_the_driver_catches_a_stream_that_was_not_named(on_driver):
    assert "no event orders" in on_driver(TRAINER, "unnamed", status=VIOLATION).stderr


def test_numpy_gets_a_copy_on_the_host(on_driver):
    script = """
        batch = list(load())[3]
        print(batch["id"], batch["pixels"].max(), batch["name"])
        tensor = next(iter(load(output="dlpack")))["id"]
        print(tensor.device, np.from_dlpack(tensor, device="cpu"))
        del tensor
    """
    assert on_driver(script).stdout == "[6 7] 7 [b'text' b'text']\n0 [0 1]\n"


def test_torch_is_asked_for_its_current_stream(on_driver):
    pytest.importorskip("torch")
    # This torch has no CUDA, so it goes as far as taking the capsule.
    script = """
        import types, torch

        asked = []
        stream = types.SimpleNamespace(cuda_stream=0)
        torch.cuda.current_stream = lambda device: asked.append(device) or stream
        torch._C._from_dlpack = repr
        batch = next(iter(load(output="torch", device=torch.device("cuda", 1))))
        print(*asked, "dltensor" in batch["pixels"])
    """
    assert on_driver(script).stdout == "cuda:1 cuda:1 True\n"


def test_with_no_device_it_warns_or_refuses(on_driver):
    script = """
        loader = load()
        print(loader.device, len(list(loader)))
        try:
            load(require_device=True)
        except pipec.DeviceError as error:
            print("required" in str(error))
    """
    result = on_driver(script, settings="devices=0")
    assert result.stdout == "None 20\nTrue\n"
    assert "PipelineWarning" in result.stderr
    assert "everything runs on the host" in result.stderr
