"""The source webdataset."""

import tarfile

import pytest
from records import ENCODINGS, INPUTS, flipped, public, put, read, tar

SOURCE = 'webdataset("shard", ["a", "b"])'


def members(*keys):
    return [(f"{key}.{field}", f"{field}{key[-1]}") for key in keys for field in "ab"]


def samples(*keys):
    return [{"key": key, "a": f"a{key[-1]}", "b": f"b{key[-1]}"} for key in keys]


def special(name, kind, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


def test_the_key_ends_at_the_first_dot_of_the_last_part(pipec):
    put(pipec, "shard", tar([("dir/22.0/1.1.png", "x")]))
    assert read(pipec, 'webdataset("shard", ["1.png"])')[0] == [{"key": "dir/22.0/1", "1.png": "x"}]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_folders_and_hidden_members(pipec, format, encoding):
    long = "d" * 70 + "/" + "n" * 76 + "1"
    first, second = members(long)
    entries = [
        special("d" * 70, tarfile.DIRTYPE),
        ("__meta__/x.a", "?"),
        *members("é0"),
        first,
        ("d" * 70 + "/._" + "n" * 76 + "1.b", "?"),
        ("LICENSE", "?"),
        special("v1.0", tarfile.DIRTYPE),
        second,
        *members("2"),
    ]
    put(pipec, "shard", ENCODINGS[encoding](tar(entries, format)))
    assert read(pipec, SOURCE) == (samples("é0", long, "2"), 0)


def test_members_that_are_no_neighbours_give_no_half_sample(pipec):
    put(pipec, "shard", tar([("0.a", ""), ("1.a", ""), ("0.b", ""), ("1.b", ""), *members("2")]))
    for tail in ("", ".map(s => s.a)"):
        outputs, error = read(pipec, SOURCE, tail)
        assert outputs == []
        assert error.startswith("sample 0 of 'shard': the key '0' has 'a', but not 'b'")
    assert read(pipec, SOURCE, ".ignore_errors()") == (samples("2"), 4)


def test_alternatives_go_by_their_order_and_ignore_case(pipec):
    entries = [("0.png", "p"), ("1.png", "p"), ("1.JPG", "j"), ("2.jpg", "j"), ("2.png", "p")]
    put(pipec, "shard", tar(entries))
    assert read(pipec, 'webdataset("shard", ["jpg;png"])', ".map(s => s.jpg)")[0] == list("pjj")


@pytest.mark.parametrize(
    ("member", "fault"),
    [
        (("1.a", "again"), "the member '1.a' occurs twice"),
        (special("1.b", tarfile.LNKTYPE, "0.b"), "the member '1.b' is a link"),
    ],
)
def test_a_member_that_cannot_be_used(pipec, member, fault):
    put(pipec, "shard", tar([*members("0"), ("1.a", "a1"), member, *members("2")]))
    assert read(pipec, SOURCE)[1].startswith(f"sample 1 of 'shard': {fault}")
    assert read(pipec, SOURCE, ".ignore_errors()") == (samples("0", "2"), 1)


@pytest.mark.parametrize(("size", "whole"), [(0, 0), (2048, 1), (2100, 1), (2600, 1), (4096, 2)])
def test_a_shard_that_is_cut_short(pipec, size, whole):
    put(pipec, "shard", tar(members("0", "1", "2"))[:size])
    outputs, error = read(pipec, SOURCE)
    assert outputs == samples("0", "1")[:whole]
    assert error.startswith(f"sample {whole} of 'shard': the file is cut short")
    assert read(pipec, SOURCE, ".ignore_errors()") == (outputs, 1)


def test_reading_goes_on_behind_a_bad_header(pipec):
    put(pipec, "shard", flipped(tar(members("0", "1", "2")), 3072))
    message = "sample 1 of 'shard': the header at offset 3072 fails its checksum"
    assert read(pipec, SOURCE) == (samples("0"), message)
    assert read(pipec, SOURCE, ".ignore_errors()") == (samples("0", "2"), 1)


def test_archives_that_were_joined_are_read_whole(pipec):
    put(pipec, "shard", tar(members("0")) + tar([]) + tar(members("1")))
    assert read(pipec, SOURCE) == (samples("0", "1"), 0)


@pytest.mark.parametrize("tail", ["", ".shuffle()"])
def test_unused_members_are_not_read(pipec, tail):
    data = tar([m for key in range(8) for m in [(f"{key}.a", "x" * 500_000), (f"{key}.b", "b")]])
    put(pipec, "shard", data)
    report = pipec.report(pipec.main(f"{SOURCE}{tail}.map(s => s.b)"))
    assert report["outputs"] == 8 and report["bytes_read"] < len(data) / 10


@pytest.mark.parametrize("tail", ["", ".shuffle()"])
def test_split_goes_by_the_key(pipec, tail):
    keys = [f"k{number}" for number in range(60)]
    program = pipec.main(f"{SOURCE}.split(0.0, 0.5){tail}.map(s => s.key)")
    put(pipec, "shard", tar(members(*keys)))
    kept = set(pipec.outputs(program))
    assert 15 < len(kept) < 45
    put(pipec, "shard", ENCODINGS["gzip"](tar(members(*keys[:0:-1]))))
    assert set(pipec.outputs(program)) == kept - {"k0"}


def test_a_shard_that_the_webdataset_package_wrote(pipec):
    """By its TarWriter, which gives each member a PAX header."""
    source = f'webdataset("{INPUTS / "webdataset.tar.gz"}", ["a", "b"])'
    assert read(pipec, source) == (samples("dir/0", "dir/1"), 0)


@pytest.mark.parametrize(("name", "field"), [("sample.tgz", "png"), ("compressed.tar", "txt.gz")])
def test_public_shards(pipec, name, field):
    path = public(f"webdataset/{name}")
    with tarfile.open(path) as archive:
        expected = [[m.name.split(".")[0], m.size] for m in archive if m.name.endswith(field)]
    tail = f'.map(s => (s.key, len(s["{field}"])))'
    assert read(pipec, f'webdataset("{path}", ["{field}"])', tail) == (expected, 0)
