"""The benchmark's programs, and two on tables and text, each with an input of a few batches."""

import functools
import random
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import ROOT, parameters
from pictures import save, scene
from records import with_crc
from tf_examples import example, floats, integers, strings

PROGRAMS = ROOT / "bench" / "pipelines"
PHOTOS, PHOTO_HEIGHT, PHOTO_WIDTH = 32, 120, 160

TABLE = """
pipeline train(path: string) {
  csv(path, {label: i64, price: f32, weight: f32, city: string})
    .map(row => {
      dense: log1p(stack([row.price, row.weight])),
      city: hash_bucket(row.city, 1000),
      label: row.label,
    })
    .batch(1024)
}
"""
TOKENS = """
pipeline train(path: string) {
  tfrecord(path)
    .map(record => i32(parse_example(record, {tokens: i64[?]}).tokens))
    .pack(512)
    .batch(64)
}
"""


@dataclass(frozen=True)
class Workload:
    program: Path
    pipeline: str
    values: dict
    input_bytes: int

    @property
    def source(self):
        return [self.program, "--pipeline", self.pipeline]

    @property
    def parameters(self):
        return parameters(**self.values)


def write_records(path, records, copies):
    framed = (with_crc(len(record).to_bytes(8, "little")) + with_crc(record) for record in records)
    return path.write_bytes(b"".join(framed) * copies)


def photos(folder, pipeline):
    files = [
        save(scene(PHOTO_HEIGHT, PHOTO_WIDTH, n), folder / f"{n % 2}/{n}.jpg", subsampling=n % 3)
        for n in range(PHOTOS)
    ]
    size = sum(file.stat().st_size for file in files)
    return Workload(PROGRAMS / "photos.pipe", pipeline, {"root": folder, "batch_size": 16}, size)


def small_images(folder):
    draws, count = random.Random(0), 16 * 256
    images, labels = folder / "images", folder / "labels"
    size = images.write_bytes(draws.randbytes(16 + count * 784))
    size += labels.write_bytes(draws.randbytes(8 + count))
    values = {"images": images, "labels": labels}
    return Workload(PROGRAMS / "small_images.pipe", "train", values, size)


def records(folder):
    draws = random.Random(0)

    def click():
        numbers = {f"d{n}": floats(draws.expovariate(0.01)) for n in range(13)}
        categories = {f"s{n}": strings(b"%08x" % draws.getrandbits(32)) for n in range(26)}
        return example(label=integers(draws.getrandbits(1)), **numbers, **categories)

    size = write_records(folder / "clicks", [click() for _ in range(64)], copies=128)
    return Workload(PROGRAMS / "records.pipe", "train", {"path": folder / "clicks"}, size)


def increment(_):
    return Workload(PROGRAMS / "increment.pipe", "main", {"n": 512 * 256}, 0)


def table(folder):
    rows = (f"{n % 2},{n / 8},{n % 97}.5,the city of {n % 31}\n" for n in range(32 * 1024))
    size = (folder / "rows.csv").write_text("label,price,weight,city\n" + "".join(rows))
    (folder / "table.pipe").write_text(TABLE)
    return Workload(folder / "table.pipe", "train", {"path": folder / "rows.csv"}, size)


def tokens(folder):
    draws = random.Random(0)
    texts = [draws.choices(range(50_000), k=128 + sign * n) for n in range(16) for sign in (1, -1)]
    size = write_records(folder / "texts", [example(tokens=integers(*t)) for t in texts], copies=64)
    (folder / "tokens.pipe").write_text(TOKENS)
    return Workload(folder / "tokens.pipe", "train", {"path": folder / "texts"}, size)


MAKERS = {
    "photos": functools.partial(photos, pipeline="train"),
    "photos-cached": functools.partial(photos, pipeline="cached"),
    "small-images": small_images,
    "records": records,
    "increment": increment,
    "csv": table,
    "packed-tokens": tokens,
}


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """Gives a workload by its name."""
    return functools.cache(lambda name: MAKERS[name](tmp_path_factory.mktemp(name)))
