"""Offset indexes, and what they let a pipeline do on files of records."""

import gzip
import lzma
import os
import resource
from functools import partial

import pytest
from mock_storage import MockStorage
from records import flipped, put, tar, tfrecord

WORDS = [f"{number:04}" + "x" * (number * 37 % 400) for number in range(900)]
FORMATS = {
    'text_lines("part*")': lambda words: "\n".join(words).encode(),
    'tfrecord("part*")': tfrecord,
    'webdataset("part*", ["w"]).map(s => s.w)': lambda ws: tar([(f"{w[:4]}.w", w) for w in ws]),
}
SHUFFLED = 'text_lines("part*").shuffle()'


def write_parts(pipec, source, encode=bytes, words=WORDS):
    """Returns their size."""
    parts = [encode(FORMATS[source](words[start : start + 300])) for start in (0, 300, 600)]
    for number, part in enumerate(parts):
        put(pipec, f"part{number}", part)
    return sum(map(len, parts))


@pytest.fixture
def indexes(pipec):
    """Gives the stored indexes, in a cache of the test's own."""
    pipec.environment["PIPEC_CACHE_DIR"] = str(pipec.folder / "cache")
    write_parts(pipec, 'text_lines("part*")')
    return lambda: sorted((pipec.folder / "cache").glob("indexes-v1/*"))


@pytest.mark.parametrize("source", FORMATS)
def test_a_shuffle_is_that_of_a_range_whether_addressed_or_held(pipec, source):
    order = pipec.outputs(pipec.main("range(900).shuffle()"), "--epochs", 2)
    for encode in (bytes, gzip.compress):
        write_parts(pipec, source, encode)
        outputs = pipec.outputs_at_both_levels(pipec.main(source + ".shuffle()"), "--epochs", 2)
        assert outputs == [WORDS[position] for position in order]


@pytest.mark.parametrize("source", FORMATS)
def test_a_shuffle_needs_no_room_for_the_records(pipec, source):
    assert write_parts(pipec, source, words=[word * 8 for word in WORDS]) > 1 << 20
    assert pipec.report(pipec.main(source + ".shuffle()"), "--memory", "512K")["outputs"] == 900


@pytest.mark.parametrize("order", ["", ".shuffle()", ".shuffle(50)"])
@pytest.mark.parametrize("source", FORMATS)
def test_a_rank_reads_only_its_own_records(pipec, source, order):
    size = write_parts(pipec, source)
    call = pipec.main(f"{source}{order}.distribute()"), "--world", 9, "--rank"
    assert sorted(word for rank in range(9) for word in pipec.outputs(*call, rank)) == WORDS
    assert pipec.report(*call, 4)["bytes_read"] < size / 6


@pytest.mark.parametrize("order", ["", ".shuffle()"])
@pytest.mark.parametrize("source", FORMATS)
def test_a_resume_seeks(pipec, source, order):
    size = write_parts(pipec, source)
    call = pipec.main(source + order), "-O0"
    first = pipec.outputs(*call, "--take", 890, "--save-state", "state")
    assert first + pipec.outputs(*call, "--load-state", "state") == pipec.outputs(*call)
    assert pipec.report(*call, "--load-state", "state")["bytes_read"] < size / 8


@pytest.mark.parametrize("taken", [1, 299, 300, 301, 777, 900])
@pytest.mark.parametrize("source", FORMATS)
def test_a_compressed_stream_resumes(pipec, source, taken):
    write_parts(pipec, source, gzip.compress)
    program = pipec.main(source)
    first = pipec.outputs(program, "--take", taken, "--save-state", "state")
    assert first + pipec.outputs(program, "--load-state", "state") == WORDS


def test_only_a_pipeline_that_gains_builds_an_index(pipec, indexes):
    for tail in (".batch(3)", ".shuffle(9)", ".distribute()", '.filter(s => s != "").shuffle()'):
        pipec("run", pipec.main('text_lines("part*")' + tail))
    assert indexes() == []
    pipec("run", pipec.main(SHUFFLED))
    assert len(indexes()) == 3
    assert sum(path.stat().st_size for path in indexes()) < 6 * len(WORDS)


def test_a_stored_index_is_used_and_a_damaged_one_replaced(pipec, indexes):
    program = pipec.main(SHUFFLED + ".take(5)")
    expected = pipec.outputs(program)
    assert pipec.report(program)["bytes_read"] < 2100
    stored = [path.read_bytes() for path in indexes()]
    for path, data in zip(indexes(), [stored[0][:99], flipped(stored[1], 300), b""], strict=True):
        path.write_bytes(data)
    assert pipec.outputs(program) == expected
    assert [path.read_bytes() for path in indexes()] == stored


def test_a_change_that_keeps_size_and_time_drops_the_index(pipec, indexes):
    path = pipec.folder / "text"
    program = pipec.main('text_lines("text").shuffle()')
    for text in ("aa\nb\n", "a\nbb\n"):
        path.write_text(text)
        os.utime(path, (1, 1))
        assert sorted(pipec.outputs(program)) == text.split()
    assert len(indexes()) == 1


def test_the_cache_of_indexes_is_bounded(pipec, indexes):
    pipec.environment["PIPEC_INDEX_CACHE_MB"] = "1"
    for name in "abc":
        put(pipec, name, b"x\n" * 200_000)
        pipec("run", pipec.main(f'text_lines("{name}").shuffle().take(1)'))
        assert len(indexes()) == 1
    assert pipec.report("program.pipe")["bytes_read"] == 1


def test_a_cache_that_cannot_be_written_changes_nothing(pipec, indexes):
    (pipec.folder / "cache").mkdir(mode=0o700)
    put(pipec, "cache/indexes-v1", b"")
    assert sorted(pipec.outputs(pipec.main(SHUFFLED))) == WORDS


def test_a_state_is_refused_on_other_content_but_not_on_a_copy(pipec, indexes):
    program = pipec.main(SHUFFLED)
    pipec("run", program, "--take", 5, "--save-state", "state")
    data = (pipec.folder / "part1").read_bytes()
    put(pipec, "part1", flipped(data, 2))
    assert "another data set" in pipec.error("run", program, "--load-state", "state", status=1)
    put(pipec, "part1", data)
    assert pipec.report(program, "--load-state", "state")["outputs"] == 895


def test_a_disk_cache_notices_a_change(pipec):
    program = pipec.main('text_lines("text").map(s => s + "!").cache("store")')
    for text in ("a", "b"):
        put(pipec, "text", text.encode())
        assert pipec.outputs(program) == [text + "!"]


def test_references_pass_through_concatenate_and_a_cache(pipec):
    put(pipec, "text", b"a\nb\n")
    put(pipec, "records", tfrecord("cd"))
    program = pipec.main('text_lines("text").concatenate(tfrecord("records")).cache().shuffle()')
    assert sorted(pipec.outputs_at_both_levels(program, "--epochs", 2)) == list("aabbccdd")


@pytest.mark.parametrize("links", [23, 24, 70])
@pytest.mark.parametrize(
    "source", ['fixed_records("{}", 1)', 'text_lines("{}")', 'files("{}").map(file => file.data)']
)
def test_references_pass_through_a_long_chain_of_concatenations(pipec, source, links):
    for name, content in {"head0": b"a", "head1": b"b", "tail": b"c"}.items():
        put(pipec, name, content)
    chain = source.format("head*") + f".concatenate({source.format('tail')})" * links
    words = ["a", "b"] + ["c"] * links
    order = pipec.outputs(pipec.main(f"range({len(words)}).shuffle()"))
    shuffled = pipec.outputs_at_both_levels(pipec.main(chain + ".shuffle()"))
    assert shuffled == [words[place] for place in order]


def test_many_sources_leave_descriptors_free(pipec):
    words = [f"{number:02}" for number in range(20)]
    for word in words:
        put(pipec, f"part{word}", word.encode())
    source = 'fixed_records("part*", 2)'
    program = pipec.main(source + f".concatenate({source})" * 19)
    few_descriptors = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (128, 128))
    result = pipec("run", program, "--print", "--epochs", 2, preexec_fn=few_descriptors)
    assert result.stdout.replace('"', "").split() == words * 20 * 2


def test_a_file_with_too_many_fixed_records_is_refused(pipec):
    put(pipec, "sparse", b"")
    program = pipec.main('fixed_records("sparse", 1).skip(1099511627774).map(byte => len(byte))')
    os.truncate(pipec.folder / "sparse", 2**40 - 1)
    assert pipec.outputs(program) == [1]
    os.truncate(pipec.folder / "sparse", 2**40)
    assert "'sparse' has 1099511627776 records" in pipec("run", program, status=1).stderr
    (pipec.folder / "sparse").unlink()


@pytest.mark.parametrize(
    ("body", "resume"),
    [
        ('tfrecord("a")', "seeks, but reads a compressed file again from its start"),
        ('tfrecord("a").shuffle()', "replays its input if that must be streamed"),
        ('tfrecord("a").shuffle(9)', "replays the input of the shuffle"),
        ('list_files("a").flat_map(p => tfrecord(p))', "its open datasets may be read again"),
    ],
)
def test_explain_says_how_it_resumes(pipec, body, resume):
    assert resume in pipec("explain", pipec.main(body)).stdout


@pytest.mark.parametrize("source", FORMATS)
def test_remote_files_are_addressed_only_for_a_shuffle_that_is_large(pipec, indexes, source):
    words = [word * 8 for word in WORDS]
    write_parts(pipec, source, words=words)
    expected = pipec.outputs(pipec.main(source + ".shuffle().take(40)"))
    local = indexes()
    with MockStorage() as storage:
        for path in pipec.folder.glob("part*"):
            storage.objects[f"data/{path.name}"] = path.read_bytes()
        remote = source.replace("part*", f"http://{storage.host}/data/part{{0..2}}")
        dealt = pipec.outputs(pipec.main(remote + ".distribute()"), "--world", 2, "--rank", 1)
        assert dealt == words[1::2]
        program = pipec.main(remote + ".shuffle().take(40)")
        assert pipec.outputs(program) == expected
        assert indexes() == local
        assert pipec.outputs(program, "--memory", "4M") == expected
        assert len(indexes()) == len(local) + 3


def test_an_index_outlasts_a_new_signature(pipec, indexes):
    with MockStorage() as storage:
        storage.objects["a"] = (b"x" * 999 + b"\n") * 2000
        for signature in ("old", "new"):
            program = pipec.main(f'text_lines("{storage.url}/a?sig={signature}").shuffle()')
            pipec("run", program, "--take", 1, "--memory", "4M")
    assert len(indexes()) == 1


@pytest.mark.parametrize("source", ['text_lines("a")', 'fixed_records("a", 1000)'])
def test_a_file_that_is_cut_under_a_run_is_never_skipped(pipec, source):
    put(pipec, "a", (b"x" * 999 + b"\n") * 8000)
    program = pipec.main(source + ".ignore_errors()")
    with pipec.start("run", program, "--print", "--memory", "2M", text=True) as process:
        # The budget and the full pipe hold the reader back.
        process.stdout.readline()
        os.truncate(pipec.folder / "a", 6_000_500)
        stderr = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "became shorter" in stderr or "has shrunk" in stderr


def test_fixed_records_name_a_compression_that_is_not_read(pipec):
    put(pipec, "a", lzma.compress(b"abcd"))
    assert "compressed with xz" in pipec.error("run", pipec.main('fixed_records("a", 4)'), status=1)
