"""What a run writes, and how it ends when it is interrupted or cannot write."""

import json
import os
import pty
import re
import signal
import subprocess

import numpy as np
import pytest
from harness import TIMEOUT_SECONDS

ENDLESS = ["-p", "count=1000000000000"]


@pytest.fixture
def counter(pipec):
    return pipec.main("range(count).map(x => x + 1).batch(4)", "count: i64 = 10")


def test_only_what_is_asked_for_goes_to_stdout(pipec, counter):
    result = pipec("run", counter, "--threads", 2)
    assert result.stdout == ""
    summary = r"3 outputs \(10 samples\) in .* on 2 threads: [\d,]+ samples/s\n"
    assert re.fullmatch(summary, result.stderr)


def test_json_report(pipec, counter):
    report = pipec.report(counter, "--epochs", 3)
    assert (report["outputs"], report["samples"], report["skipped"]) == (9, 30, 0)
    assert len(report["epoch_seconds"]) == 3
    assert {"seconds", "cpu_seconds", "peak_rss_bytes", "decodes", "cache_hits"} <= report.keys()
    assert report["peak_rss_bytes"] > 2**20


def test_json_counts_a_partial_epoch(pipec, counter):
    report = pipec.report(counter, "--epochs", 5, "--take", 4, "--step-time", "1ms")
    assert (report["outputs"], report["samples"], len(report["epoch_seconds"])) == (4, 14, 2)


def test_an_empty_pipeline(pipec, counter):
    report = pipec.report(counter, "-p", "count=0", "--epochs", 2)
    assert (report["outputs"], len(report["epoch_seconds"])) == (0, 2)


def test_print_digest_and_json_together(pipec, counter):
    result = pipec("run", counter, "--json", "--digest", "--print", stderr=subprocess.STDOUT)
    *outputs, _summary, digest, report = result.stdout.splitlines()
    assert outputs == ["[1,2,3,4]", "[5,6,7,8]", "[9,10]"]
    assert digest == json.loads(report)["digest"] == pipec.digest(counter)
    assert digest != pipec.digest(counter, "--take", 2)


def test_structures(pipec):
    program = pipec.main('range(2).map(x => {z: (x, x > 0), "a/b": {text: "hi"}}).batch(2)')
    assert pipec("run", program, "--print").stdout == (
        '{"z":[[0,1],[false,true]],"a/b":{"text":["hi","hi"]}}\n'
    )


def test_any_bytes_read_back(pipec):
    data = bytes(range(256)) + "é\u2028猫".encode() + np.random.default_rng(0).bytes(2000)
    (pipec.folder / "data").write_bytes(data)
    [text] = pipec.outputs(pipec.main(f'fixed_records("data", {len(data)})'))
    assert text.encode(errors="surrogateescape") == data


@pytest.mark.parametrize("kind", ["f16", "bf16", "f32", "f64"])
def test_floats_read_back_exactly(pipec, kind):
    if kind.endswith("16"):
        data = np.arange(2**16, dtype=np.uint16).tobytes()
    else:
        data = np.random.default_rng(0).bytes(2**17)
    (pipec.folder / "data").write_bytes(data)
    if kind == "bf16":
        expected = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        expected = np.frombuffer(data, f"float{kind[1:]}")

    program = pipec.main(f'fixed_records("data", {len(data)}).map(r => decode_raw(r, {kind}[?]))')
    [values] = pipec.outputs(program)
    assert list(map(repr, values)) == list(map(repr, expected.tolist()))


def test_a_closed_pipe_ends_the_run_quietly(pipec, counter):
    with pipec.start("run", counter, *ENDLESS, "--print") as process:
        assert process.stdout.readline() == b"[1,2,3,4]\n"
        process.stdout.close()
        assert process.wait(TIMEOUT_SECONDS) == 0
        assert process.stderr.read() == b""


@pytest.mark.parametrize("command", [["run", "--print"], ["run", "--json"], ["check"]])
def test_a_full_disk_is_an_error(pipec, counter, command):
    with open("/dev/full", "w") as full:
        assert "No space left" in pipec(*command, counter, stdout=full, status=1).stderr


@pytest.mark.parametrize(
    ("options", "number"),
    [([], signal.SIGINT), (["--step-time", "60min"], signal.SIGINT), ([], signal.SIGTERM)],
)
def test_an_interrupt_ends_a_run_on_a_whole_line(pipec, counter, options, number):
    with pipec.start("run", counter, *ENDLESS, "--print", *options, bufsize=0) as process:
        first = process.stdout.readline()
        process.send_signal(number)
        rest, _ = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 128 + number
    values = [value for line in (first + rest).splitlines() for value in json.loads(line)]
    assert values == list(range(1, len(values) + 1))


def test_ctrl_c_ends_a_run_whose_reader_has_stalled(pipec, counter):
    with pipec.start("run", counter, *ENDLESS, "--print") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_SECONDS) == 130


def test_a_terminal_shows_progress_until_ctrl_c(pipec, counter):
    screen, terminal = pty.openpty()
    with pipec.start("run", counter, *ENDLESS, stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"left" not in shown:
                shown += os.read(screen, 1024)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_SECONDS) == 130
    shown += os.read(screen, 4096)
    os.close(screen)
    assert re.search(rb"0%, [\d,]+ samples, [\d,]+ samples/s", shown)
    assert shown.endswith(b"\r\x1b[K")
