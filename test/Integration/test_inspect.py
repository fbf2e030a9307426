"""pipec inspect names a format by its content, and prints a program that reads the data."""

import functools
import gzip
import io
import json
import tarfile
import threading
import zlib
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from harness import SHARED
from pictures import save, scene

DATA = SHARED / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data is absent")


def inspect(pipec, path, *arguments):
    """What it prints, and what that yields as a program."""
    printed = pipec("inspect", path).stdout
    (pipec.folder / "printed.pipe").write_text(printed)
    return printed, pipec.outputs("printed.pipe", *arguments)


def inspect_bytes(pipec, content):
    (pipec.folder / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    return inspect(pipec, "data")


def test_a_table(pipec):
    text = (
        ",name,zip,in,Body Mass,time,ok,ids,tags,name,\n"
        "0,Al,01234,3,1.5,1700000000.5,True,\"[1, 2]\",['a'],x,\n"
        "1,,99999,NA,2,1,False,[],[],y,\n"
    )
    printed, rows = inspect_bytes(pipec, gzip.compress(text.encode()))
    assert printed == (
        "# format: CSV\n"
        "# compression: gzip\n"
        "# files: 1\n"
        '# sample: all 2 rows of "data"\n'
        "\n"
        "const SCHEMA = {\n"
        '  "Unnamed: 0": i64,\n'
        "  name: string,\n"
        "  zip: string,  # digits, but codes or ambiguous as numbers; see `decimal`\n"
        '  "in": i64 = 0,  # missing in 1 of 2\n'
        '  "Body Mass": f32,\n'
        "  time: f64,\n"
        "  ok: bool,\n"
        "  ids: i64[?],\n"
        "  tags: string[?],\n"
        '  "name.1": string,\n'
        "}\n"
        "\n"
        "pipeline main() {\n"
        '  csv("data", SCHEMA)\n'
        "}\n"
    )
    assert [list(row.values()) for row in rows] == [
        [0, "Al", "01234", 3, 1.5, 1700000000.5, True, [1, 2], ["a"], "x"],
        [1, "", "99999", 0, 2, 1, False, [], [], "y"],
    ]


WIDE = ",".join(map(str, range(20)))


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Sales;;\n\na;b;c\nx;1,5;1.234,5\n", [{"a": "x", "b": 1.5, "c": 1234.5}]),
        ('a\tb\n"q\t1\nr\t2\n'.encode("utf-16"), [{"a": '"q', "b": 1}, {"a": "r", "b": 2}]),
        ('a,b\n"x\\"y",1\nz,2\n', [{"a": 'x"y', "b": 1}, {"a": "z", "b": 2}]),
        ("1,5;x\n2,5;y\n", [{"column1": 1.5, "column2": "x"}, {"column1": 2.5, "column2": "y"}]),
        ("Sales,\n,\na,b\nx,1\nTotal,1\n", [{"a": "x", "b": 1}]),
        ("x\n1\n2\n", [{"x": 1}, {"x": 2}]),
        ("a,b\n1,2\n3\n4,5\n", [{"a": 1, "b": 2}, {"a": 4, "b": 5}]),
        ("y," + "p" + WIDE.replace(",", ",p") + f"\n7,{WIDE}\n", [{"y": 7, "p": list(range(20))}]),
        (f"a,{WIDE}\n" * 2, [{"column1": "a", "column2": list(range(20))}] * 2),
    ],
)
def test_tables_as_people_save_them(pipec, text, expected):
    printed, rows = inspect_bytes(pipec, text)
    assert "# format: CSV\n" in printed
    assert rows == expected


def test_the_sample_is_stated(pipec):
    (pipec.folder / "t").write_text("a,b\n" + "1,2\n" * 20000)
    assert '# sample: the first 10,000 rows of "t"' in pipec("inspect", "t").stdout


def test_a_key_that_is_also_the_path_of_a_nested_one(pipec):
    printed, rows = inspect_bytes(pipec, '{"a.b": 1, "a": {"b": 2}}\n')
    assert '# "a.b" is left out: a nested field has that name' in printed
    assert rows == [{"a": {"b": 2}}]


def test_a_header_that_is_not_utf8(pipec):
    assert inspect_bytes(pipec, b"\x96\xbc\x91O,b\n1,x\n")[1] == [{r"\x96\xbc\x91O": 1, "b": "x"}]


def test_json_lines(pipec):
    lines = [
        {"n": 1, "meta": {"a b": "x"}, "box": [[1, 2]], "odd": 1, "turns": [{}], "none": None},
        {"n": 2.5, "box": [], "odd": "1", "flag": True},
    ]
    printed, rows = inspect_bytes(pipec, "\n\n".join(map(json.dumps, lines)))
    assert "# format: JSON Lines\n" in printed
    assert "box: i64[?, 2],\n" in printed
    assert "# odd is left out: it has both i64 and string values" in printed
    assert "# turns is left out: it is a list of objects" in printed
    assert rows == [
        {"n": 1, "meta": {"a b": "x"}, "box": [[1, 2]], "flag": False},
        {"n": 2.5, "meta": {"a b": ""}, "box": [], "flag": True},
    ]


def test_text(pipec):
    lines = ["Well, well, well.", "No commas here", "One, only", "", "The end"]
    printed, rows = inspect_bytes(pipec, "\n".join(lines))
    assert "# format: text\n" in printed
    assert rows == lines


def test_npy(pipec):
    array = np.arange(12, dtype=">i2").reshape(2, 3, 2)
    np.save(pipec.folder / "a.npy", array)
    printed, rows = inspect(pipec, "a.npy")
    assert 'npy("a.npy", i16[3, 2])' in printed
    assert rows == array.tolist()


def test_tar(pipec, photo_files):
    jpeg, png = (
        next(p for p in photo_files if p.suffix == s).read_bytes() for s in (".jpg", ".png")
    )
    members = {"0.cls": b"3", "0.jpg": jpeg, "0.txt": b"", "1.cls": b"4", "1.png": png}
    with tarfile.open(pipec.folder / "shard", "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    printed = pipec("inspect", "shard").stdout
    assert "# format: tar\n# compression: gzip\n" in printed
    assert 'webdataset("shard", ["cls", "jpg;png"])' in printed and "'txt'" in printed
    assert pipec.report(pipec.write(printed))["outputs"] == 2


def tfrecord(records):
    def checked(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
        crc ^= 0xFFFFFFFF
        return data + (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")

    return b"".join(checked(len(data).to_bytes(8, "little")) + checked(data) for data in records)


def test_tfrecord(pipec):
    def part(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    def feature(key, kind, values):
        return part(1, part(1, key) + part(2, part(kind, part(1, values))))

    examples = [
        part(1, feature(b"a/ids", 3, b"\1\2") + feature(b"text", 1, b"hi")),
        part(1, feature(b"a/ids", 3, b"\3")),
    ]
    printed, rows = inspect_bytes(pipec, zlib.compress(tfrecord(examples)))
    assert "# format: TFRecord of tf.Example\n# compression: zlib\n" in printed
    assert rows == [{"a/ids": [1, 2], "text": "hi"}, {"a/ids": [3], "text": ""}]

    printed, rows = inspect_bytes(pipec, tfrecord([b"plain", b"words"]))
    assert "# format: TFRecord\n" in printed
    assert rows == ["plain", "words"]


def test_images(pipec, photos, photo_files):
    printed, rows = inspect(pipec, photos, "--take", 1)
    assert "# format: image folder\n" in printed and "'ants', 'bees' and 'cats'" in printed
    assert rows[0]["label"] == 0
    printed, images = inspect(pipec, photo_files[0])
    height, width, _ = np.shape(rows[0]["image"])
    assert f"# format: image (JPEG, {width} x {height})\n" in printed
    assert images == [rows[0]["image"]]


def test_a_folder_or_a_glob(pipec):
    folder = pipec.folder / 'my "data" [2]'
    folder.mkdir()
    for name, text in {
        "0.csv": "",
        "1.csv": "a,b\n1,2\n",
        "2.csv": "b,a\n4,3\n",
        "README": "hi",
    }.items():
        (folder / name).write_text(text)
    for path in (folder.name, "*/*.csv"):
        printed, rows = inspect(pipec, path)
        assert "# files: 3\n" in printed
        assert rows == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


def test_a_url(pipec):
    (pipec.folder / "t").write_text("a,b\n1,2\n")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=pipec.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/t"
            assert inspect(pipec, url)[1] == [{"a": 1, "b": 2}]
            assert "hunter2" not in pipec("inspect", url + "?token=hunter2").stdout
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "'data' is empty"),
        (b"PAR1\0\1\2", "'data' is Parquet"),
        (bytes(range(1, 9)), "'data' is in no format that pipec knows"),
        (b'[{"a": 1}]', "'data' is one JSON array"),
    ],
)
def test_what_cannot_be_read_is_named(pipec, content, cause):
    (pipec.folder / "data").write_bytes(content)
    assert cause in pipec.error("inspect", "data", status=1)


@needs_data
@pytest.mark.parametrize(
    "path, line",
    [
        ("tfrecord/penguins_processed.csv", "  body_mass_g: f32,"),
        ("tfrecord/penguins.tfrecord.gz", "  species: i64,"),
        ("tfrecord/cifar10_train.tfrecord", "for decode_image; one is PNG, 32 x 32"),
    ],
)
def test_public_data(pipec, path, line):
    printed = pipec("inspect", DATA / path).stdout
    assert line in printed
    assert f"# sample: all {pipec.report(pipec.write(printed))['outputs']} r" in printed


def test_no_photo_of_a_folder_is_left_out_in_silence(pipec):
    for name in ("a.jpg", "b.JPG", "c.png"):
        save(scene(8, 8), pipec.folder / "root" / "flat" / name)
    assert 'files("root/flat/*")' in pipec("inspect", "root/flat").stdout
    for name in ("d.HEIC", "e.heic", "f.gif", "notes.txt"):
        (pipec.folder / "root" / "flat" / name).write_bytes(b"x")
    assert "'*.HEIC', " in pipec("inspect", "root/flat").stdout
    warning = pipec("run", pipec.main('image_folder("root")')).stderr
    assert "leaves out of 'root': 1 .gif file, 2 .heic files" in warning
