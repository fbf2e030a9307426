"""Holds the headers and the library to test/C/interface.txt, the record of what is released."""

import re
import shutil

import pytest
from harness import BUILD, ROOT
from support import public_interface as interface

LIBRARY = BUILD / "lib" / "libpipec_rt.so"


@pytest.fixture(scope="module")
def current():
    return interface.current(BUILD)


def test_nothing_that_was_released_has_changed(current):
    assert sorted(interface.recorded() - current) == []


def test_all_that_is_public_is_recorded(current):
    advice = "to release these for good, run tools/support/public_interface.py"
    assert sorted(current - interface.recorded()) == [], advice


def test_the_library_exports_nothing_private():
    public = (
        r"pipec[A-Z]\w+@@PIPEC_[\d.]+|([a-z ]+ for )?pipec::(?!runtime|\w+::Impl).*@@PIPEC_CXX_.*"
    )
    assert [name for _, name in interface.exports(LIBRARY) if not re.fullmatch(public, name)] == []


def test_the_library_defines_all_that_is_declared(current):
    declared = set(re.findall(r"^function (\w+)", "\n".join(current), re.MULTILINE))
    defined = {name.partition("@")[0] for _, name in interface.exports(LIBRARY)}
    assert declared - defined == {"pipecAddScalar", "pipec_plugin"}  # Inline, and a plugin's own.


@pytest.mark.parametrize(
    ("header", "old", "new", "lost"),
    [
        ("Callbacks.h", "  PIPEC_F16,", "  PIPEC_F8, PIPEC_F16,", "constant PIPEC_F16 = 8"),
        ("Abi.h", "int64_t epoch;", "int32_t epoch;", "struct PipecCall.epoch: int64_t at 40"),
        ("Callbacks.h", "void (*close)", "int more; void (*close)", "struct PipecExtern: size 88"),
        ("pipec.h", "pipecVersion(void)", "pipecVersion(int)", "function pipecVersion: "),
    ],
    ids=["constant", "type", "layout", "prototype"],
)
def test_a_change_is_noticed(tmp_path, header, old, new, lost):
    (tmp_path / "pipec").mkdir()
    for path in (ROOT / "include" / "pipec").glob("*.h"):
        shutil.copy(path, tmp_path / "pipec")
    changed = tmp_path / "pipec" / header
    changed.write_text(changed.read_text().replace(old, new))
    [line] = (line for line in interface.recorded() if line.startswith(lost))
    assert line not in interface.declarations(tmp_path)
