"""Inputs that could end a stream early, add rows to it or never end, with no word said."""

import ctypes
import os

import pytest
from records import outcome, put, read, tar

LAST = 2**63 - 1
RARE = "0.01, 0.013"


@pytest.mark.parametrize(
    "between", ["shuffle(50)", "shuffle(3).map(x => x + 1).shuffle(40)", "split(0.0, 0.9)"]
)
def test_a_split_of_an_endless_stream_ends_if_it_keeps_nothing(pipec, between):
    assert pipec.outputs(pipec.main(f"range(20).repeat().{between}.split(0.5, 0.500001)")) == []


def test_a_split_waits_for_an_element_that_a_shuffle_holds_back(pipec):
    (only,) = pipec.outputs(pipec.main(f"range(300).split({RARE})"))
    program = pipec.main(f"range(300).repeat().shuffle(200).split({RARE}).take(1)")
    assert pipec.outputs(program, "--epochs", 40) == [only] * 40


def heed_permissions():
    """Takes from a child of root its right to read everything."""
    drop_capability, override, read_and_search = 24, 1, 2
    for capability in (override, read_and_search) if os.geteuid() == 0 else ():
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


@pytest.mark.parametrize("pattern", ["data/*/*.txt", "data/*/x.txt"])
def test_a_glob_does_not_pass_over_a_folder_that_it_cannot_read(pipec, pattern):
    for name in ("a", "b", "lost+found"):
        (pipec.folder / "data" / name).mkdir(parents=True)
        put(pipec, f"data/{name}/x.txt", b"")
    put(pipec, "data/file", b"")
    pipec("build", pipec.main(f'list_files("{pattern}")'), "-o", "p.so")
    (pipec.folder / "data" / "lost+found").chmod(0)
    listed = pipec("run", "p.so", "--print", preexec_fn=heed_permissions).stdout.split()
    assert listed == ['"data/a/x.txt"', '"data/b/x.txt"']
    (pipec.folder / "data" / "b").chmod(0)
    error = pipec("run", "p.so", status=1, preexec_fn=heed_permissions).stderr
    assert f"cannot list the matches of '{pattern}' at 'data/b" in error
    assert "Permission denied" in error


TABLE = 'csv("t.csv", {name: string, city: string})'


@pytest.mark.parametrize(
    "again", ['"name","city"', "Name, City", '\ufeff"name",city', "name,city,"]
)
def test_a_header_that_is_repeated_in_another_spelling_is_no_row(pipec, again):
    put(pipec, "t.csv", f"name,city\nname,Oslo\n{again}\ncity,city\n".encode())
    rows = [{"name": "name", "city": "Oslo"}, {"name": "city", "city": "city"}]
    assert read(pipec, TABLE) == (rows, 0)


@pytest.mark.parametrize("tail", ["", ".ignore_errors()"])
def test_a_header_that_is_repeated_in_another_order_is_never_skipped(pipec, tail):
    put(pipec, "t.csv", b'name,city\nAl,Oslo\n"city",name\nRome,Bo\n')
    rows, error = read(pipec, TABLE, tail)
    assert rows == [{"name": "Al", "city": "Oslo"}]
    assert "line 3 of 't.csv' repeats the header with its columns in another order" in error


def test_rows_that_equal_a_header_of_numbers_are_data(pipec):
    put(pipec, "t.csv", b"0,1\n0,1\n1,0\n")
    rows = pipec.outputs(pipec.main('csv("t.csv", {"0": i64, "1": i64}, skip_rows = 0)'))
    assert rows == [{"0": 0, "1": 1}, {"0": 1, "1": 0}]


SHARD = 'webdataset("shard", ["a"]).map(s => s.a)'
MEMBER_BYTES = 1024


def shard(count):
    return tar([(f"{number:02}.a", str(number)) for number in range(count)])


@pytest.mark.parametrize("wiped", [range(4, 8), range(5, 30), range(20, 45), range(45)], ids=str)
def test_tar_members_that_zeros_have_replaced_are_damage(pipec, wiped):
    data = bytearray(shard(45))
    data[wiped.start * MEMBER_BYTES : wiped.stop * MEMBER_BYTES] = bytes(len(wiped) * MEMBER_BYTES)
    put(pipec, "shard", data)
    outputs, error = read(pipec, SHARD)
    assert outputs == [str(number) for number in range(wiped.start)]
    assert f"the zeros from offset {wiped.start * MEMBER_BYTES} on are not how an archive" in error
    kept = [str(number) for number in range(45) if number not in wiped]
    assert read(pipec, SHARD, ".ignore_errors()") == (kept, 1)


@pytest.mark.parametrize(("record", "copies"), [(512, 2), (10240, 2), (4096, 1), (2**20, 1)])
def test_the_ends_that_writers_give_an_archive_are_sound(pipec, record, copies):
    data = shard(3)[: 4 * MEMBER_BYTES]
    put(pipec, "shard", (data + bytes(-len(data) % record)) * copies)
    assert outcome(pipec, pipec.main(SHARD)) == (["0", "1", "2"] * copies, 0)


@pytest.mark.parametrize(
    ("body", "before"),
    [
        (f"range({2**62}).repeat(4)", []),
        (f"range({LAST}).concatenate(range(5))", []),
        (f"range(-2, {LAST})", []),
        (f"range(5).repeat().skip({LAST - 1})", [(LAST - 1) % 5]),
        (f"range(5).repeat().skip({LAST - 9}).skip({LAST - 9}).take(2)", []),
        (f"range(5).repeat().shard({2**62}, 1).take(5)", [1, (2**62 + 1) % 5]),
        (f"range(5).repeat().window(1, {2**62}).take(5)", [[0], [2**62 % 5]]),
        (f"range(5).repeat().batch(4).skip({2**62})", []),
        (f"range(5).repeat().batch(4).take({LAST}).shuffle().take(9)", None),
        (f"range(5).repeat().shard(9, 0).take({LAST}).shuffle().take(9)", None),
        ("range(7).repeat()" + ".shard(2, 0)" * 62 + ".take(4)", None),
    ],
)
def test_a_position_past_i64_is_an_error(pipec, body, before):
    outputs, error = outcome(pipec, pipec.main(body))
    assert "than an i64 can count" in error
    assert before in (outputs, None)
    assert ".pipe:" in pipec("run", pipec.main(body), status=1).stderr
