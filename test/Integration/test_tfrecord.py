"""The source tfrecord."""

import gzip
import zlib

import pytest
from records import ENCODINGS, INPUTS, flipped, outcome, public, put, read, tfrecord

SOURCE = 'tfrecord("data")'
WORDS = ["zero", "one", "", "three", "four"]
OFFSETS = [0, 20, 39, 55, 76]


@pytest.mark.parametrize("encode", [*ENCODINGS.values(), zlib.compress])
def test_compression_is_detected_with_no_suffix(pipec, encode):
    words = [*WORDS, "long" * 100_000, "last"]
    put(pipec, "data", encode(tfrecord(words)))
    assert read(pipec, SOURCE) == (words, 0)


@pytest.mark.parametrize("length", [0x088B1F, 0x9C78])
def test_a_first_length_that_looks_like_gzip_or_zlib(pipec, length):
    put(pipec, "data", tfrecord(["x" * length, "y"]))
    assert read(pipec, SOURCE, ".map(r => len(r))") == ([length, 1], 0)


def test_globs_ranges_lists_and_empty_files(pipec):
    for number, words in enumerate([["a", "b"], [], ["c"], ["d"]]):
        put(pipec, f"part-{number:02}", tfrecord(words))
    assert read(pipec, 'tfrecord("part-*")') == (list("abcd"), 0)
    assert read(pipec, 'tfrecord(["part-03", "part-{00..02}"])') == (list("dabc"), 0)


def test_bad_data_fails_one_record(pipec):
    put(pipec, "data", flipped(tfrecord(WORDS), OFFSETS[3] + 13))
    message = "record 3 of 'data': the data of the record at offset 55 fails its CRC"
    assert read(pipec, SOURCE) == (WORDS[:3], message)
    assert read(pipec, SOURCE, ".ignore_errors()") == ([*WORDS[:3], "four"], 1)


def test_reading_goes_on_behind_a_bad_length(pipec):
    put(pipec, "data", flipped(tfrecord(WORDS), OFFSETS[1]))
    message = "record 1 of 'data': the length at offset 20 fails its CRC"
    assert read(pipec, SOURCE) == (["zero"], message)
    assert read(pipec, SOURCE, ".ignore_errors()") == (["zero", *WORDS[2:]], 1)


@pytest.mark.parametrize("size", [56, 67, 70, 75])
def test_a_file_that_is_cut_short(pipec, size):
    put(pipec, "data", tfrecord(WORDS)[:size])
    put(pipec, "more", tfrecord(["more"]))
    outputs, error = read(pipec, SOURCE)
    assert outputs == WORDS[:3]
    assert error.startswith("record 3 of 'data': the file is cut short") and "offset 55" in error
    both = 'tfrecord(["data", "more"])'
    assert read(pipec, both, ".ignore_errors()") == ([*WORDS[:3], "more"], 1)


@pytest.mark.parametrize("tail", [".skip(9)", ".shuffle()", ".shard(2, 0)"])
def test_damage_is_not_dropped_in_silence(pipec, tail):
    results = []
    for encode in (bytes, gzip.compress):
        put(pipec, "data", encode(tfrecord(WORDS)[:70]))
        results.append(outcome(pipec, pipec.main(SOURCE + tail)))
    assert results[0][0] == results[1][0]
    assert all("record 3 of 'data': the file is cut short" in error for _, error in results)


def test_a_cut_gzip_gives_what_it_has(pipec):
    words = [f"{number * 7919 % 10007}" for number in range(3000)]
    put(pipec, "data", gzip.compress(tfrecord(words))[:-4000])
    outputs, error = read(pipec, SOURCE)
    assert len(outputs) > 1000 and outputs == words[: len(outputs)]
    assert error.startswith(f"record {len(outputs)} of 'data': the gzip stream")
    assert read(pipec, SOURCE, ".ignore_errors()") == (outputs, 1)


def test_another_format_is_named(pipec):
    put(pipec, "data", b"species,island\nAdelie,Dream\n")
    assert "may not be a TFRecord file" in read(pipec, SOURCE)[1]


def test_the_limit_on_records(pipec):
    put(pipec, "data", tfrecord(WORDS))
    _, error = outcome(pipec, pipec.main(SOURCE), "--max-record", 4)
    assert error.startswith("record 3 of 'data': it has 5 bytes, at offset 55, but the limit is 4")
    program = pipec.main(SOURCE + ".ignore_errors()")
    assert outcome(pipec, program, "--max-record", 4) == ([*WORDS[:3], "four"], 1)


@pytest.mark.parametrize("name", ["plain", "gzip", "zlib"])
def test_files_that_tensorflow_wrote(pipec, name):
    """By tf.io.TFRecordWriter of TensorFlow 2.19."""
    source = f'tfrecord("{INPUTS / f"tensorflow-{name}.tfrecord"}")'
    assert read(pipec, source) == (WORDS, 0)


@pytest.mark.parametrize("name", ["cifar10_train.tfrecord", "penguins.tfrecord.gz"])
def test_public_files(pipec, name):
    path = public(f"tfrecord/{name}")
    data = gzip.decompress(path.read_bytes()) if name.endswith("gz") else path.read_bytes()
    lengths, offset = [], 0
    while offset < len(data):
        lengths.append(int.from_bytes(data[offset : offset + 8], "little"))
        offset += lengths[-1] + 16
    assert read(pipec, f'tfrecord("{path}")', ".map(r => len(r))") == (lengths, 0)
