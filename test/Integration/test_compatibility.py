"""What a release wrote keeps opening, and seeded output stays. See docs/compatibility.md."""

import json
import re
import shutil
import struct
import subprocess

import pytest
from harness import ROOT, Pipec
from records import INPUTS, put, tar

RELEASED = INPUTS / "released"
DIGESTS = json.loads((RELEASED / "seeded.json").read_text())
SEEDED_RUN = ("--seed", 20260101, "--epochs", 2, "--world", 3, "--rank", 1)
STORED_RUN = ("--pipeline", "resumed", "--seed", 7, "--epochs", 2, "--world", 2, "--rank", 1)
OUTPUTS_BEFORE_THE_STATE = 7
INDEX_STAMP = slice(16, 24)


def put_named_data(pipec):
    for number in range(24):
        (pipec.folder / "named" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        put(pipec, f"named/{'ab'[number % 2]}/{number}.txt", b"")
    put(pipec, "named.tar", tar([(f"key{number}.a", "x") for number in range(24)]))


def put_lines(pipec):
    put(pipec, "lines.txt", "".join(f"line {n * n}\n" for n in range(40)).encode())


@pytest.fixture
def old(pipec):
    """The command, in a copy of the folder of stored files, and with a cache of its own."""
    shutil.copytree(RELEASED, pipec.folder, dirs_exist_ok=True)
    put_lines(pipec)
    return Pipec(pipec.folder, pipec.folder / "cache")


def test_seeded_output_is_as_released(pipec):
    put_named_data(pipec)
    pipec("build", RELEASED / "seeded.pipe", "-o", "seeded.so")
    names = re.findall(r"^pipeline (\w+)", (RELEASED / "seeded.pipe").read_text(), re.MULTILINE)
    found = {name: pipec.digest("seeded.so", "--pipeline", name, *SEEDED_RUN) for name in names}
    assert found == DIGESTS
    assert len(set(found.values())) == len(found)


def test_every_random_function_is_pinned():
    builtins = "".join(path.read_text() for path in ROOT.glob("lib/Frontend/Builtins/*.cpp"))
    library = "".join(path.read_text() for path in ROOT.glob("std/*.pipe"))
    names = set(re.findall(r'\{"(random_\w+)",', builtins))
    functions = re.findall(r"^fn (\w+)(.*?)(?=^fn |\Z)", re.sub("#.*", "", library), re.M | re.S)
    calls = {name: set(re.findall(r"(\w+)\(", body)) for name, body in functions}
    while callers := {name for name in calls if calls[name] & names} - names:
        names |= callers
    names = {name for name in names if not name.startswith("_")}
    assert {"random_beta", "random_flip", "rand_augment", "mixup"} < names
    assert names - set(re.findall(r"(\w+)\(", (RELEASED / "seeded.pipe").read_text())) == set()


def test_an_artifact_of_abi_1_runs(old):
    assert old.outputs("abi-1.so", *STORED_RUN) == old.outputs("stored.pipe", *STORED_RUN)


@pytest.mark.parametrize("program", ["stored.pipe", "abi-1.so"])
def test_a_state_of_version_1_resumes(old, program):
    rest = old.outputs(program, *STORED_RUN)[OUTPUTS_BEFORE_THE_STATE:]
    assert rest
    assert old.outputs(program, *STORED_RUN, "--load-state", "version-1.state") == rest


def test_a_cache_of_version_1_is_listed_hit_and_removed(old):
    assert "stored.pipe:13:" in old("cache", "list", "store").stdout
    # The artifact holds the fingerprint that the entry was written under.
    run = ("abi-1.so", "--pipeline", "cached")
    report = old.report(*run)
    assert (report["disk_cache_hits"], report["cache_misses"]) == (5, 0)
    assert old.outputs(*run) == [
        {"name": "row", "values": [i * x for i in range(x)]} for x in (0, 1, 3, 4, 5)
    ]
    old("cache", "remove", "store", "--all")
    assert not list((old.folder / "store").iterdir())


def test_an_index_of_version_1_is_used(old):
    run = ("abi-1.so", "--pipeline", "indexed")
    expected = old.outputs(*run)
    (entry,) = (old.folder / "cache" / "indexes-v1").iterdir()
    # Only the stamp, of the inode and the times of the data, cannot be carried between machines.
    stored = bytearray((RELEASED / "version-1.index").read_bytes())
    stored[INDEX_STAMP] = entry.read_bytes()[INDEX_STAMP]
    entry.write_bytes(stored)
    with entry.open() as kept:
        assert old.outputs(*run) == expected
        assert entry.samefile(f"/proc/self/fd/{kept.fileno()}"), "it was built again"


def test_a_newer_state_is_named_and_never_overwritten(old):
    newer = b"PIPECSTA" + struct.pack("<Q", 2) + b"in a layout that is not known yet"
    put(old, "newer.state", newer)
    for option, status in (("--load-state", 1), ("--save-state", 2)):
        error = old.error("run", "abi-1.so", *STORED_RUN, option, "newer.state", status=status)
        assert "'newer.state'" in error
        assert "version 2" in error
    assert (old.folder / "newer.state").read_bytes() == newer


def test_a_newer_artifact_is_named(old):
    source = "const struct { unsigned version; char rest[256]; } pipec_artifact = {999};"
    put(old, "newer.c", source.encode())
    subprocess.run(["cc", "-shared", "-o", "newer.so", "newer.c"], cwd=old.folder, check=True)
    assert "the artifact 'newer.so' has ABI version 999" in old.error("run", "newer.so", status=1)


def test_newer_caches_and_indexes_are_left_alone(old):
    (entry,) = (old.folder / "store").iterdir()
    entry.rename(entry.with_name(entry.name.replace("-v1-", "-v2-")))
    (old.folder / "cache" / "indexes-v2").mkdir(parents=True)
    put(old, "cache/indexes-v2/0.index", b"PIPECIDX" + struct.pack("<Q", 2))
    newer = {path: path.read_bytes() for path in old.folder.glob("*/*-v2*/*")}
    assert len(newer) > 1

    assert old.report("abi-1.so", "--pipeline", "cached")["disk_cache_hits"] == 0
    old.outputs("abi-1.so", "--pipeline", "indexed")
    old("cache", "clear")
    assert "a newer pipec wrote it" in old("cache", "remove", "store", "--all").stderr
    assert {path: path.read_bytes() for path in newer} == newer
