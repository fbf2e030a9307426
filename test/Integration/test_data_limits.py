"""Data and run-time sizes past each limit are refused by its name, in bounded time and memory."""

import gzip
import io
import struct
import tarfile
import zlib

import pytest
from bounded import refusal, run_bounded
from harness import parameters
from PIL import Image
from records import outcome, put, tar, tfrecord, with_crc, zstd

HUGE = 2**60
MEBIBYTE = 2**20


def bomb(kind, start=b"", byte=b"a"):
    """`start`, and then gibibytes of one byte: more than there is time to inflate."""
    if kind == "gzip":
        return gzip.compress(start) + gzip.compress(byte * 16 * MEBIBYTE) * 4096
    # Blocks that repeat one byte 128 KiB times, in a frame with a window of 128 MiB.
    block = (2**17 << 3 | 2).to_bytes(3, "little") + byte
    return zstd(start) + b"\x28\xb5\x2f\xfd\x00\x88" + block * 2**21


def tar_header(name, size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def npy_header(shape, descr="<f4"):
    text = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text


LONG_RECORD = with_crc(struct.pack("<Q", HUGE))
STREAMS = {
    "line": ('text_lines("data")', b"", "longer than the limit of 256.0 MiB; see --max-line"),
    "json": ('jsonl("data", {a: i64})', b'{"a": 1}\n', "limit of 256.0 MiB; see --max-line"),
    "row": ('csv("data", {a: i64})', b"a,b\n", "longer than 256.0 MiB; --max-line"),
    "header": ('csv("data", {a: i64})', b"", "the limit of 16.0 MiB for a header"),
    "record": ('tfrecord("data")', LONG_RECORD, "the limit is 2.0 GiB; see --max-record"),
    "member": ('webdataset("data", ["a"])', tar_header("0.a", HUGE - 1), "limit is 2.0 GiB"),
    "pax": ('webdataset("data", ["a"])', tar_header("x", HUGE - 1, b"x"), "longer than 16.0 MiB"),
    "slice": ('npy("data", f32[?])', npy_header((1, 2**50)), "the memory budget of 1.0 GiB"),
}


@pytest.mark.parametrize("kind", ["gzip", "zstd"])
@pytest.mark.parametrize("case", STREAMS)
def test_a_decompression_bomb(pipec, case, kind):
    source, start, message = STREAMS[case]
    put(pipec, "data", bomb(kind, start))
    assert message in refusal(pipec, "run", pipec.main(source), "--memory", "1G")


@pytest.mark.parametrize(
    ("source", "data", "message"),
    [
        *(STREAMS[case] for case in ("record", "member", "pax")),
        ('npy("data", f32)', npy_header((HUGE,)), "the limit is 1099511627775 slices and 1.0 EiB"),
        ('npy("data", f32[?])', npy_header((2, HUGE)), "the limit is 1099511627775 slices"),
        ('npy("data", f32)', b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "the limit is 1.0 MiB"),
        (f'fixed_records("data", {HUGE})', b"x", "more than the memory budget"),
        ('csv("data", {a: i64})', b"a" + b"," * 2**21 + b"\n", "the limit of 1048576 cells"),
        ('jsonl("data", {a: i64})', b'{"a":' + b"[" * 10**6 + b"]" * 10**6 + b"}", "--max-nesting"),
    ],
)
def test_a_huge_length(pipec, source, data, message):
    put(pipec, "data", data)
    assert message in refusal(pipec, "run", pipec.main(source))


def test_a_huge_length_inside_an_example(pipec):
    put(pipec, "data", b"\x0a" + b"\x80" * 8 + b"\x10" + b"x")
    program = pipec.main('files("data").map(s => parse_example(s.data, {a: i64}))')
    assert "Example" in refusal(pipec, "run", program)


def test_a_row_of_very_many_cells(pipec):
    put(pipec, "data", gzip.compress(b"a,b\n1,2\n" + b"," * 100 * MEBIBYTE + b"3\n", 1))
    program = pipec.main('csv("data", {a: i64})')
    assert "more than the limit of 1048576 cells" in refusal(pipec, "run", program)


@pytest.mark.parametrize("case", ["line", "row", "record", "member"])
def test_reading_goes_on_behind_a_record_that_is_far_too_long(pipec, case):
    size = 65 * MEBIBYTE
    source, start, end = {
        "line": ('text_lines("data")', b"1\n", b"\n2\n"),
        "row": ('csv("data", {a: string}).map(r => r.a)', b"a,b\n1,\n", b"\n2,\n"),
        "record": (
            'tfrecord("data")',
            tfrecord("1") + with_crc(struct.pack("<Q", size)),
            bytes(4) + tfrecord("2"),
        ),
        "member": (
            'webdataset("data", ["a"]).map(s => s.a)',
            tar([("1.a", "1")])[:1024] + tar_header("x.a", size),
            tar([("x.b", "?"), ("2.a", "2")]),
        ),
    }[case]
    put(pipec, "data", zstd(start + b"a" * size + end))
    program = pipec.main(source + ".ignore_errors()")
    assert outcome(pipec, program, "--max-line", "1K", "--max-record", "1K") == (["1", "2"], 1)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(side, *chunks):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + png_chunk(b"IEND", b"")


def deflated_zeros(mebibytes):
    packer = zlib.compressobj()
    first, more = (packer.compress(bytes(MEBIBYTE)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + more * (mebibytes - 1)


def small_image(kind, **options):
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), kind, **options)
    return bytearray(buffer.getvalue())


def huge_image(kind):
    if kind == "PNG":
        return png(60000, png_chunk(b"IDAT", deflated_zeros(3500)))
    data = small_image(kind, lossless=True)
    if kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 60000, 60000)
    elif kind == "BMP":
        struct.pack_into("<ii", data, 18, 60000, 60000)
    else:
        struct.pack_into("<I", data, 21, 16383 | 16383 << 14)
    return data


DECODE = 'files("data").map(s => decode_image(s.data))'


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP"])
def test_an_image_of_too_many_pixels(pipec, kind):
    put(pipec, "data", huge_image(kind))
    assert "the limit of 268435456; --max-pixels" in refusal(pipec, "run", pipec.main(DECODE))


def test_the_largest_webp_meets_the_budget_or_a_lower_limit(pipec):
    put(pipec, "data", huge_image("WEBP"))
    program = pipec.main(DECODE)
    assert "the memory budget of 512.0 MiB" in refusal(pipec, "run", program, "--memory", "512M")
    assert "--max-pixels" in refusal(pipec, "run", program, "--max-pixels", 10**8)


@pytest.mark.parametrize("kind", [b"zTXt", b"iCCP"], ids=["text", "profile"])
def test_a_bomb_in_the_metadata_of_a_png(pipec, kind):
    pixels = png_chunk(b"IDAT", zlib.compress(b"\0\7"))
    put(pipec, "data", png(1, png_chunk(kind, b"name\0\0" + deflated_zeros(8192)), pixels))
    assert "metadata is larger than the limit of" in refusal(pipec, "run", pipec.main(DECODE))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("a{0..99999999999}", "more than the limit of 4194304 paths"),
        ("a{18446744073709551615..0}", "more than the limit of 4194304 paths"),
        ("a{0..999}{0..999}{0..999}", "more than the limit of 4194304 paths"),
        ("s3://data/{0..99999999999}.tar", "more than the limit of 4194304 paths"),
        ("s3://data/" + "a" * 1000 + "{0..999999}", "or 512.0 MiB of them"),
        ("a{1..1}" * 5000, "more than the limit of 16 ranges"),
    ],
    ids=["one", "downward", "product", "url", "long", "many"],
)
def test_ranges_of_too_many_paths(pipec, storage, path, message):
    program = pipec.main("list_files(path)", "path: string")
    assert message in refusal(pipec, "run", program, *parameters(path=path))
    assert storage.requests == []


def test_globs_of_too_many_files_of_records(pipec):
    (pipec.folder / "d").mkdir()
    for number in range(4096):
        put(pipec, f"d/{number}", b"")
    patterns = ", ".join(['"d/*"'] * 2048 + ['"d/0"'])
    stderr = pipec("run", pipec.main(f"fixed_records([{patterns}], 1)"), status=1).stderr
    assert "matches 8388609 files, more than the limit of 8388608" in stderr


def test_a_range_of_a_million_urls_is_listed(pipec, storage):
    program = pipec.main('list_files("s3://data/{000..999}/{000..999}").skip(999999)')
    assert run_bounded(pipec, "run", program, "--print").stdout == '"s3://data/999/999"\n'


ENDLESS = f"range({HUGE})"
SIZES = {
    "fill": "range(3).map(x => fill([1000000, 1000000], x))",
    "slices": "from_slices(fill([1000000, 1000000], 1))",
    "computed": "range(3).map(x => fill([x + 1000000, 1000000], 1))",
    "permutation": "range(3).map(x => random_permutation(x + 1000000000000)[0])",
    "resize": "range(3).map(x => resize(fill([2, 2, 3], u8(x)), [500000, 500000]))",
    "batch": f"{ENDLESS}.batch({2**39})",
    "window": f"{ENDLESS}.window({2**39})",
    "pack": f"{ENDLESS}.map(x => [x]).pack({2**39})",
    "padded": f"{ENDLESS}.map(x => [x]).padded_batch({2**39})",
    "ragged": f"{ENDLESS}.map(x => arange(x % 3)).ragged_batch({2**39})",
    "filtered": f"{ENDLESS}.filter(x => x != 1).window({2**39})",
    "shuffle": f"{ENDLESS}.shuffle({2**39})",
}


@pytest.mark.parametrize("case", SIZES)
def test_a_size_past_the_budget(pipec, case):
    error = refusal(pipec, "run", pipec.main(SIZES[case]), "--memory", "128M")
    assert "the memory budget of 128.0 MiB" in error


def test_a_computed_shape_whose_product_overflows(pipec):
    program = pipec.main(f"range(3).map(x => fill([x + {2**62}, 4], 1))")
    assert "has more than 2^40 elements" in refusal(pipec, "run", program)


def test_too_many_empty_lists_to_print(pipec):
    program = pipec.main("range(1).map(x => fill([n, 0], u8(x)))", f"n: i64 = {2**32}")
    assert "more than 16777216 empty lists" in refusal(pipec, "run", program, "--print")
