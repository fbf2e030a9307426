"""Writes the first inputs of each fuzz target, most of them from the integration tests' fixtures.

Usage: seeds.py FUZZERS FOLDER, where FUZZERS holds stored.so. A target gets FOLDER/TARGET.
"""

import gzip
import io
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Integration"))

import numpy as np
import test_csv
import test_jsonl
import test_parsers
from harness import PIPEC, ROOT
from pictures import ORIENTATION_TAG, scene
from PIL import Image
from records import INPUTS, tar, with_crc
from test_image_formats import PALETTE, bmp, noise
from tf_examples import example, floats, integers, strings, varint


def encoded(text):
    return text if isinstance(text, bytes) else text.encode()


def chosen(choice, *inputs):
    """Some targets take a choice from an input's first byte."""
    return [bytes([choice]) + encoded(data) for data in inputs]


def framed(records):
    return b"".join(with_crc(struct.pack("<Q", len(r))) + with_crc(r) for r in records)


def words(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


def examples():
    single = example(s=strings(b"text"), x=floats(0.5), n=integers(-7), b=integers(1))
    long = example(n=integers(1), **{"a long key, of more than 16 bytes": floats(1, 2, 3, 4)})
    return [*test_parsers.ENCODINGS, single, long]


def tfrecords():
    sound = framed([b"one", b"", b"x" * 800, b"four"])
    yield from chosen(255, sound, (INPUTS / "tensorflow-plain.tfrecord").read_bytes())
    yield from chosen(1, sound[:30] + b"junk" + sound[30:])


def archives():
    link = tarfile.TarInfo("1.png")
    link.type, link.linkname = tarfile.SYMTYPE, "0.png"
    name = "d" * 60 + "/" + "e" * 60
    for form in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        for members in (
            [(f"{name}.png", "p"), (f"{name}.cls", "")],
            [("0.PNG", ""), ("0.cls", ""), link],
        ):
            whole = tar(members, form)
            yield whole[: (len(whole.rstrip(b"\0")) // 512 + 2) * 512]


def arrays():
    cube = np.arange(12).reshape(2, 3, 2)
    kinds = [cube.astype(kind) for kind in ("<f4", ">i2", "u1", "?", "S3", ">U2", "<f2")]
    for index, array in enumerate([*kinds, np.asfortranarray(cube), np.arange(3.0), cube[:, :0]]):
        buffer = io.BytesIO()
        np.lib.format.write_array(buffer, array, version=(index % 3 + 1, 0))
        yield buffer.getvalue()


def tables():
    yield from chosen(0, *test_csv.SAVED.values())
    yield from chosen(2, *(text for text, *_ in test_csv.AMBIGUOUS.values()))
    yield from chosen(1, test_csv.BODY)
    yield from chosen(3, "title\nfirst_name age height\nAl 1.234 0,75\n")
    yield from chosen(4, "first_name,age,height\n 花子 ,３１,1.5\n".encode("shift_jis"))  # noqa: RUF001
    yield from chosen(5, 'a,b,c,d,e\n1e2,"1,234.5",yes,inf,(12)\nNA,1 234.5,F,65504,7-\n')
    yield from chosen(6, """a;b;c;d\n1|2;[[1. 2.] [3. 4.]];['a', "b\\n"];{{t,f}}\n[];;{x,"y"};\n""")
    yield from chosen(7, "p0,p1,p2,p3,c\n1,2,3,4,\"['a','b']\"\n", 'p\n"[[1,2],[3,4]]"\n')
    yield from chosen(8, 'c\none\n"t""w\no"\n')


def json_lines():
    yield from chosen(0, *test_jsonl.SAVED.values())
    yield from chosen(
        1, '{"a": 3.0, "m": {"x": NaN, "n": {"y": true}}, "b": -Infinity}\n{"m": null}'
    )
    yield from chosen(1, '{"b": 123456789012345678901234567890, "z": [{"\\u00e9": 1e999}]}')
    yield from chosen(2, '{"a": [1, -2], "b": [[0.5], [2]], "c": [["\\ud83d\\ude00"], ["b"]]}')


def exif(orientation, endian="<"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x010F], tags[ORIENTATION_TAG] = "maker", orientation
    return tags.tobytes()


def picture(mode, size, **options):
    buffer = io.BytesIO()
    scene(*size).convert(mode).save(buffer, **options)
    return buffer.getvalue()


def windowed(images):
    """The options of the decoder and a window come first."""
    return [bytes([2 + 5 * i % 30, 9, 3 * i, 7, 11]) + image for i, image in enumerate(images)]


def with_restarts(single):
    """Pillow writes no restart markers. One block that is repeated is as good as any."""
    head, mark, rest = single.partition(b"\xff\xda")
    length = int.from_bytes(rest[:2], "big")
    size = head.index(b"\xff\xc0") + 5
    head = head[:size] + struct.pack(">HH", 24, 32) + head[size + 4 :] + b"\xff\xdd\0\4\0\1"
    blocks = b"".join(rest[length:-2] + bytes([0xFF, 0xD0 + i % 8]) for i in range(12))
    return head + mark + rest[:length] + blocks[:-1] + b"\xd9"


def jpegs():
    def jpeg(mode, size=(19, 35), **options):
        return picture(mode, size, format="JPEG", **options)

    # libjpeg-turbo takes its fast path only while 512 bytes remain for each block.
    yield jpeg("L", (40, 40), quality=98)
    yield from (jpeg("RGB", subsampling=i, optimize=True, exif=exif(5 + i)) for i in range(3))
    yield from (jpeg("CMYK", quality=30), jpeg("RGB", progressive=True))
    yield from (with_restarts(jpeg(mode, (8, 8), subsampling=0)) for mode in ("L", "RGB"))


def bitmaps():
    yield from (picture(mode, (5, 7), format="BMP") for mode in ("1", "P", "RGB"))
    yield from (bmp(3, -2, 16, noise(16)), bmp(8, 2, 4, noise(8), table=PALETTE))
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    yield bmp(2, 2, 32, noise(16), 3, masks, header_bytes=124)
    yield b"BM" + struct.pack("<IIIIHHHH", 0, 0, 26, 12, 4, 2, 1, 24) + noise(24)
    runs = bytes([2, 5, 0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 3, 1, 1, 9, 0, 1])
    yield from (bmp(5, 3, 8, runs, 1, PALETTE), bmp(5, 3, 4, runs, 2, PALETTE))


def listings():
    yield from chosen(
        0,
        "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
        "<NextContinuationToken>a+b/=</NextContinuationToken><Contents><Key>data/a+%C3%A9</Key>"
        "<ETag>W/&quot;7&quot;</ETag><Size>12</Size></Contents><CommonPrefixes><Prefix>data/b/"
        "</Prefix></CommonPrefixes></ListBucketResult>",
        "<Error><Code>RequestTimeout</Code><Message>prose</Message></Error>",
    )
    file = {"type": "FILE", "pathSuffix": "a", "length": 12, "modificationTime": 1, "fileId": 2}
    statuses = {"FileStatus": [file, file | {"type": "DIRECTORY"}]}
    page = {"partialListing": {"FileStatuses": statuses}, "remainingEntries": 3}
    error = {"RemoteException": {"exception": "RetriableException"}}
    yield from chosen(
        1, *map(json.dumps, [{"DirectoryListing": page}, {"FileStatus": file}, error])
    )


def inspected():
    yield from (framed(examples()[:3]), gzip.compress(framed([b"raw"]), mtime=0))
    yield (INPUTS / "tensorflow-zlib.tfrecord").read_bytes()
    yield from (*list(archives())[:2], *list(arrays())[:2], *list(bitmaps())[:1])
    yield from (data[1:] for data in (*tables(), *json_lines()))


def indexes():
    """As docs/data.md has them. The second record stands for damage."""
    for choice, name, pieces in ((0, b"", b"\x18\x07"), (1, b"\3key", b"\x02\x05" * 2)):
        first = b"\0" + name + pieces + b"\x05" + name + b"\3bad" + (b"\x04" + name + pieces) * 14
        records = first + varint(64) + name + pieces
        yield from chosen(choice, words(17, 1, 0, len(first), len(records)) + records)


def run_stored(fuzzers, folder, pipeline, *arguments):
    command = [PIPEC, "run", fuzzers / "stored.so", "--pipeline", pipeline, *arguments]
    environment = {**os.environ, "RANK": "0", "WORLD_SIZE": "1"}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def states(fuzzers):
    source = Path(__file__).with_name("stored.pipe").read_text()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_text("one\ntwo\nthree\nfour\nfive\nsix\nseven\n")
        for pipeline in re.findall(r"^pipeline (?!cached)(\w+)", source, re.MULTILINE):
            path = ["-p", "path=text"] if pipeline == "lines" else []
            run_stored(fuzzers, folder, pipeline, *path, "--take", "3", "--save-state", "state")
            yield Path(folder, "state").read_bytes()


def segments(fuzzers):
    with tempfile.TemporaryDirectory() as folder:
        run_stored(fuzzers, folder, "cached", "-p", "path=cache")
        yield from (path.read_bytes() for path in sorted(Path(folder).rglob("*.segment")))


def programs():
    folders = ("test/Frontend", "test/Fuzz", "examples", "bench/pipelines")
    for path in sorted(path for folder in folders for path in (ROOT / folder).glob("*.pipe")):
        for part in re.split(r"^#--- .*\n", path.read_text(errors="replace"), flags=re.MULTILINE):
            text = re.sub(r"^\s*(#.*)?\n", "", part, flags=re.MULTILINE)
            # One pipeline at a time, since a short input is checked sooner.
            items = re.split(r"^(?=pipeline |fn |const |extern |import )", text, flags=re.MULTILINE)
            shared = "".join(item for item in items if not item.startswith("pipeline "))
            pipelines = [item for item in items if item.startswith("pipeline ")]
            yield from (shared + item for item in pipelines or [""] if shared + item)


def write(fuzzers, root):
    seeds = {
        "bmp": windowed(bitmaps()),
        "cache": segments(fuzzers),
        "csv": tables(),
        "example": examples(),
        "exif": [exif(6), exif(3, ">")[6:]],
        "index": indexes(),
        "inspect": inspected(),
        "jpeg": windowed(jpegs()),
        "jsonl": json_lines(),
        "language": programs(),
        "listing": listings(),
        "npy": arrays(),
        "state": states(fuzzers),
        "tar": (bytes([i % 2]) + archive for i, archive in enumerate(archives())),
        "tfrecord": tfrecords(),
    }
    for target, inputs in seeds.items():
        (root / target).mkdir(parents=True, exist_ok=True)
        for index, data in enumerate(inputs):
            (root / target / f"seed-{index:03}").write_bytes(encoded(data))


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
