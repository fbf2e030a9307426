"""Runs pipec against the test driver in test/Cuda, which stands in for libcuda.so.1."""

import pytest
from harness import BUILD, Pipec

DRIVER_FOLDER = BUILD / "test" / "driver"
VIOLATION = 70  # The status with which the test driver ends a process.


class DevicePipec(Pipec):
    """The command on a machine whose GPU is the test driver. With `devices=0` it has none."""

    def __init__(self, folder, cache):
        super().__init__(folder, cache)
        self.environment["LD_LIBRARY_PATH"] = str(DRIVER_FOLDER)
        self.configure()

    def configure(self, **settings):
        """Replaces the driver's settings, which docs/cuda.md lists."""
        settings["counts"] = self.folder / "driver-counts"
        self.environment["PIPEC_TEST_DRIVER"] = ",".join(f"{k}={v}" for k, v in settings.items())
        return self

    def use_kernels(self, library):
        """Names the library that runs the launches."""
        self.environment["PIPEC_TEST_KERNELS"] = str(library)
        return self

    def calls(self, function):
        """How often the last run called a function of the driver."""
        lines = (self.folder / "driver-counts").read_text().splitlines()
        return int(dict(line.split() for line in lines).get(function, 0))


def with_test_driver(folder, cache):
    if not (DRIVER_FOLDER / "libcuda.so.1").exists():
        pytest.skip("the test driver needs the CUDA Toolkit's cuda.h")
    return DevicePipec(folder, cache)


@pytest.fixture
def gpu(tmp_path, compile_cache):
    """Shares its folder with the fixture `pipec`."""
    return with_test_driver(tmp_path, compile_cache)


@pytest.fixture
def no_gpu(tmp_path, compile_cache):
    """The same on a machine with a driver and no device, even if this one has a GPU."""
    return with_test_driver(tmp_path, compile_cache).configure(devices=0)
