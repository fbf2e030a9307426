"""to_device() from the command line, on the test driver: the transfer and its faults."""

import pytest
from device_driver import VIOLATION
from harness import parameters

PHOTOS = """
  image_folder(root).shuffle()
    .map(s => {image: resize(decode_image(s.data), [96, 80]), label: s.label, path: s.path})
    .batch(size).to_device()
"""
PHOTO_BYTES = 96 * 80 * 3 + 8
RECORDS = "fixed_records(path, 30000).map(r => decode_raw(r, u8[30000])).batch(2).to_device()"


@pytest.fixture
def photo_run(gpu, photos):
    return gpu.main(PHOTOS, "root: string, size: i64 = 4"), *parameters(root=photos)


@pytest.fixture
def record_run(gpu):
    (gpu.folder / "records").write_bytes(bytes(i % 251 for i in range(30000 * 80)))
    return gpu.main(RECORDS, "path: string"), *parameters(path="records")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_every_order_of_completion_gives_the_hosts_output(gpu, no_gpu, photo_run, level):
    expected = no_gpu.digest(*photo_run, "--epochs", 3)
    for seed, threads in enumerate([1, 2, 7, 2]):
        gpu.configure(seed=seed)
        assert gpu.digest(*photo_run, level, "--epochs", 3, "--threads", threads) == expected
        assert gpu.calls("cuMemcpyHtoDAsync") > 0


def test_fields_of_every_kind_arrive(gpu, no_gpu):
    pipelines = {
        "scalars": 'range(300).enumerate().map((n, i) => (n, i % 3 == 0, f16(i), "text"))',
        "ragged": "range(9).map(i => arange(i)).cache()",
        "padded": "range(9).map(i => arange(i)).padded_batch(4)",
        "strings": 'range(5).map(i => "text").batch(2)',
        "empty": "range(0).batch(2)",
        "skipping": "range(9).map(i => arange(4)[i % 5]).ignore_errors().batch(3).prefetch(2)",
    }
    program = gpu.write(
        "".join(f"pipeline {name}() {{ {body}.to_device() }}\n" for name, body in pipelines.items())
    )
    for name in pipelines:
        run = program, "--pipeline", name
        no_gpu("build", *run, "-o", "artifact.so")
        assert gpu.outputs("artifact.so") == no_gpu.outputs("artifact.so"), name


def test_a_batch_is_copied_from_where_it_was_written(gpu, photo_run):
    report = gpu.report(*photo_run)
    assert report["device"] == 0
    assert report["device_bytes"] >= 13 * PHOTO_BYTES
    assert report["staged_bytes"] == 13 * 8, "only the labels are gathered"


def test_allocations_do_not_grow_with_the_run(gpu, record_run):
    report = gpu.report(*record_run, "--epochs", 30, "--memory", "2M", "--threads", 2)
    assert report["outputs"] == 1200
    assert report["device_allocations"] < 60
    assert report["peak_buffer_bytes"] <= 2 << 20


def test_a_budget_of_little_more_than_a_batch_is_enough(gpu, no_gpu, record_run):
    assert gpu.digest(*record_run, "--memory", "100K") == no_gpu.digest(*record_run)


def test_a_run_that_stops_early_leaks_nothing(gpu, record_run):
    for seed in range(5):
        assert gpu.configure(seed=seed).report(*record_run, "--take", seed)["outputs"] == seed


def test_a_failure_on_the_host_keeps_its_place(gpu, no_gpu):
    run = "run", gpu.main("range(20).map(i => arange(9)[i]).batch(2).to_device()"), "--print"
    device, host = gpu(*run, status=1), no_gpu(*run, status=1)
    assert device.stdout == host.stdout == "[0,1]\n[2,3]\n[4,5]\n[6,7]\n"
    assert host.stderr.endswith(device.stderr)


def test_a_state_does_not_depend_on_where_it_ran(gpu, no_gpu):
    program = gpu.main("range(24).shuffle().distribute().batch(2).to_device()")
    whole = no_gpu.outputs(program)
    for name, machine in {"device": gpu, "host": no_gpu}.items():
        machine("run", program, "--take", 4, "--save-state", name)
    assert no_gpu.outputs(program, "--load-state", "device") == whole[4:]
    assert gpu.outputs(program, "--load-state", "host") == whole[4:]
    dealt = gpu.outputs(program, "--load-state", "host", "--world", 2, "--rank", 0)
    assert [row for batch in dealt for row in batch] == [batch[0] for batch in whole[4:]]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"devices": 0}, "there is no CUDA device"),
        ({"fail": "cuInit", "error": 34}, "there is no CUDA driver (libcuda.so.1 is the Toolkit's"),
    ],
)
def test_without_a_gpu_it_runs_on_the_host_and_says_so_once(gpu, record_run, settings, reason):
    gpu.configure(**settings)
    messages = gpu("run", *record_run, "--epochs", 3).stderr
    assert messages.count("so everything runs on the host") == 1
    assert f"warning: {reason}" in messages
    refusal = gpu.error("run", *record_run, "--require-device", status=1)
    assert f"error: a GPU is required, but {reason}" in refusal


def test_without_a_driver_it_runs_on_the_host(pipec):
    (pipec.folder / "libcuda.so.1").write_text("not a library")
    pipec.environment["LD_LIBRARY_PATH"] = str(pipec.folder)
    result = pipec("run", pipec.main("range(3).to_device()"), "--print")
    assert result.stdout == "0\n1\n2\n"
    assert "program.pipe:2:12: warning: there is no CUDA driver (" in result.stderr


def test_a_pipeline_without_to_device_leaves_the_driver_alone(gpu):
    program = gpu.main("range(3)")
    assert gpu.configure(fail="cuInit").outputs(program) == [0, 1, 2]
    assert "has no to_device()" in gpu.error("run", program, "--require-device", status=2)


def test_the_ordinal_is_given_or_the_local_rank(gpu, record_run):
    gpu.configure(devices=4).environment["LOCAL_RANK"] = "2"
    assert gpu.report(*record_run)["device"] == 2
    assert gpu.report(*record_run, "--device", 3)["device"] == 3
    message = gpu.error("run", *record_run, "--device", 4, status=2)
    assert "there is no CUDA device 4; this process sees devices 0 to 3" in message
    message = gpu.configure(devices=1).error("run", *record_run, status=2)
    assert "device 2, which LOCAL_RANK names; this process sees only device 0" in message


def test_a_full_device_is_named(gpu, record_run):
    message = gpu.configure(memory=40 << 10).error("run", *record_run, status=1)
    assert "error: CUDA device 0 (test driver) is out of memory: a tensor needs" in message
    assert "40.0 KiB of 40.0 KiB is free" in message


def test_a_refused_allocation_is_tried_again(gpu, no_gpu, record_run):
    gpu.configure(fail="cuMemAlloc", error=2, at=2)
    assert gpu.digest(*record_run) == no_gpu.digest(*record_run)


def test_memory_that_cannot_be_pinned_is_still_copied(gpu, no_gpu, record_run):
    gpu.configure(fail="cuMemHostRegister", error=2, times=1000, may_page=1)
    result = gpu("run", *record_run, "--digest")
    assert result.stdout.strip() == no_gpu.digest(*record_run)
    assert result.stderr.count("warning: cannot pin") == 1


def test_a_driver_that_does_not_start_is_an_error(gpu, record_run):
    message = gpu.configure(fail="cuInit", error=803).error("run", *record_run, status=1)
    assert "the CUDA driver does not start" in message
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in message


@pytest.mark.parametrize(
    ("function", "at"),
    [
        ("cuDevicePrimaryCtxRetain", 1),
        ("cuStreamCreateWithPriority", 2),
        ("cuEventCreate", 1),
        ("cuEventRecord", 1),
        ("cuEventSynchronize", 1),
        ("cuStreamWaitEvent", 3),
        ("cuMemAlloc", 2),
        ("cuMemcpyHtoDAsync", 3),
        ("cuMemcpyDtoHAsync", 3),
    ],
)
def test_an_error_of_the_driver_is_reported_and_leaks_nothing(gpu, record_run, function, at):
    gpu.configure(fail=function, at=at)
    message = gpu.error("run", *record_run, "--digest", "--epochs", 5, status=1)
    assert "unknown error (CUDA_ERROR_UNKNOWN)" in message


def test_the_driver_catches_a_leak(gpu, record_run):
    message = gpu.configure(ignore="cuMemFree").error("run", *record_run, status=VIOLATION)
    assert "test driver: leaked" in message


def test_the_driver_catches_a_missing_context(gpu, record_run):
    message = gpu.configure(ignore="cuCtxPushCurrent").error("run", *record_run, status=VIOLATION)
    assert "this thread has no current context" in message


def test_the_driver_catches_memory_that_is_not_pinned(gpu, record_run):
    message = gpu.configure(ignore="cuMemHostRegister").error("run", *record_run, status=VIOLATION)
    assert "the source is not pinned" in message


def test_the_driver_catches_a_pinned_buffer_that_is_reused_early(gpu, record_run):
    gpu.configure(ignore="cuEventSynchronize")
    message = gpu.error("run", *record_run, "--epochs", 20, "--memory", "2M", status=VIOLATION)
    assert "pinned memory changed before the copy" in message or "a copy still uses it" in message
