"""Runs the cases of test/Cuda/ConsumerTest.cpp, and shows what the test driver catches in them."""

import re
import subprocess

import pytest
from device_driver import VIOLATION, with_test_driver
from harness import BUILD, ROOT, TIMEOUT_SECONDS

SOURCE = (ROOT / "test" / "Cuda" / "ConsumerTest.cpp").read_text()
CASES = re.findall(r"^TEST_F\(Consumer, (\w+)\)", SOURCE, re.MULTILINE)

# The last batch is short.
ROWS = """
  fixed_records("records", 30000).enumerate().shuffle()
    .map((i, record) => (decode_raw(record, u8[100, 300]), i, "text")).batch(2)
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory, compile_cache):
    gpu = with_test_driver(tmp_path_factory.mktemp("consumer"), compile_cache)
    (gpu.folder / "records").write_bytes(bytes(i % 251 for i in range(30000 * 79)))
    gpu("build", gpu.main(ROWS), "-o", "host.so")
    gpu("build", gpu.main(ROWS + ".to_device()"), "-o", "device.so")
    return gpu


def consume(machine, case, status=0, **settings):
    result = subprocess.run(
        [BUILD / "test" / "Cuda" / "cuda-consumer", f"--gtest_filter=*.{case}"],
        cwd=machine.folder,
        env=machine.configure(devices=2, **settings).environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert status != 0 or "[  PASSED  ] 1 test" in result.stdout
    return result.stderr


@pytest.mark.parametrize("case", CASES)
def test_consumer(machine, case):
    for seed in range(3):
        consume(machine, case, seed=seed)


def test_the_process_may_exit_under_a_loader(machine):
    for seed in range(10):
        consume(machine, "WithALoaderAtWork", seed=seed, may_leak=1)


def test_the_driver_catches_a_removed_event_wait(machine):
    case = "GetsABatchWhileTheDeviceIsBusy"
    message = consume(machine, case, VIOLATION, ignore="cuStreamWaitEvent")
    assert "no event orders that after another stream's write" in message


def test_the_driver_catches_a_buffer_that_is_reused_early(machine):
    # The pool then takes every event for passed, as if it did not ask.
    message = consume(machine, "QueuesStepsFarAheadOfTheDevice", VIOLATION, ignore="cuEventQuery")
    assert "no event orders that after another stream's read" in message
