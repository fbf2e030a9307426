"""Kernels that are built with AddressSanitizer."""

import os

import pytest
from campaigns.sanitizers import preloading
from differential.__main__ import main as differential
from harness import BUILD, PIPEC

CACHE = (BUILD / "CMakeCache.txt").read_text()
IS_SANITIZED = "PIPEC_SANITIZE:STRING=address" in CACHE
FOUND = 99

pytestmark = pytest.mark.skipif("SANITIZE:STRING=thread" in CACHE, reason="the two do not mix")


def with_sanitizer():
    # The two share their options, and a campaign's would send the report to a file.
    options = {"ASAN_OPTIONS": f"exitcode={FOUND}", "UBSAN_OPTIONS": ""}
    return options | ({} if IS_SANITIZED else preloading())


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_planted_overrun_is_caught(pipec, level):
    """The plan says that the kernel writes one value less than it does."""
    pipec.environment |= with_sanitizer()
    program = pipec.main("range(1).map(x => arange(17) + x)")
    for kind in ("none", "address"):
        pipec("build", program, level, "--sanitize", kind, "-o", f"{kind}.so")
        sound = (pipec.folder / f"{kind}.so").read_bytes()
        (pipec.folder / f"{kind}-planted.so").write_bytes(sound.replace(b"i64[17]", b"i64[16]"))
    assert pipec.outputs("address.so") == [list(range(17))]
    assert pipec.outputs("none-planted.so") == [list(range(16))]
    report = pipec.error("run", "address-planted.so", status=FOUND)
    assert "AddressSanitizer" in report and "WRITE of size" in report


def test_the_compile_cache_tells_the_kinds_apart(pipec):
    program = pipec.main("range(3).map(x => x + 1)")
    plain, checked = (
        pipec("build", program, "--to-cache", "--sanitize", kind).stdout.strip()
        for kind in ("none", "address")
    )
    assert plain != checked
    if not IS_SANITIZED:
        assert "built with --sanitize address" in pipec.error("run", checked, status=1)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIPEC_SANITIZED_PROGRAMS", "3"))))
def test_random_programs_stay_in_their_memory(tmp_path, monkeypatch, seed):
    for name, value in with_sanitizer().items():
        monkeypatch.setenv(name, value)
    arguments = [f"--pipec={PIPEC}", f"--seed={500 + seed}", "--count=1", "--quick"]
    status = differential([*arguments, f"--out={tmp_path}"])
    assert status == 0, "\n".join(path.read_text() for path in tmp_path.glob("*.pipe"))
