"""Generates records: click logs as Examples or as CSV, and tokenised documents as Examples.

As a command, it writes the input of the workload `records` to the path given.
"""

import ctypes
import random
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from recipes import Records, Tokens
from script import BenchError

DISTINCT_VALUES = 100_000
BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, payload: bytes) -> bytes:
    return bytes([number << 3 | 2]) + varint(len(payload)) + payload


def entry(key: str, kind: int, values: bytes) -> bytes:
    """A feature that holds one string, or packed numbers."""
    return field(1, field(1, key.encode()) + field(2, field(kind, field(1, values))))


def entry_prefix(key: str, kind: int, size: int) -> bytes:
    """A feature with one value of this size, up to that value."""
    return entry(key, kind, bytes(size))[:-size]


def write_tfrecord(path: Path, records: Iterable[bytes]) -> None:
    try:
        crc32c = ctypes.CDLL("libisal.so.2").crc32_iscsi
    except OSError as error:
        raise BenchError(f"cannot compute checksums: {error}. Run tools/setup.sh") from error
    crc32c.argtypes = (ctypes.c_char_p, ctypes.c_int, ctypes.c_uint)
    crc32c.restype = ctypes.c_uint

    def with_checksum(data: bytes) -> bytes:
        crc = crc32c(data, len(data), 0xFFFFFFFF) ^ 0xFFFFFFFF
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    with path.open("wb") as file:
        for record in records:
            file.write(with_checksum(struct.pack("<Q", len(record))) + with_checksum(record))


def value_pools(draws: random.Random) -> tuple[list[float], list[bytes]]:
    numbers = [draws.expovariate(0.01) for _ in range(DISTINCT_VALUES)]
    return numbers, [b"%08x" % draws.getrandbits(32) for _ in range(DISTINCT_VALUES)]


def examples(recipe: Records) -> Iterator[bytes]:
    prefixes = [
        entry_prefix(recipe.label, INT64_LIST, 1),
        *(entry_prefix(name, FLOAT_LIST, 4) for name in recipe.numbers),
        *(entry_prefix(name, BYTES_LIST, 8) for name in recipe.categories),
        *([b""] if recipe.id_list else []),
    ]
    draws = random.Random(0)
    floats, categories = value_pools(draws)
    numbers = [struct.pack("<f", number) for number in floats]
    ids = [varint(number) for number in range(recipe.buckets if recipe.id_list else 0)]
    # A protobuf map is written in no particular order.
    order = draws.sample(range(len(prefixes)), len(prefixes))
    for _ in range(recipe.count):
        values = [
            bytes([draws.getrandbits(1)]),
            *draws.choices(numbers, k=len(recipe.numbers)),
            *draws.choices(categories, k=len(recipe.categories)),
        ]
        if recipe.id_list:
            chosen = draws.choices(ids, k=draws.randint(1, recipe.longest_list))
            values.append(entry(recipe.id_list, INT64_LIST, b"".join(chosen)))
        yield field(1, b"".join([prefixes[n] + values[n] for n in order]))


def write_examples(recipe: Records, path: Path) -> None:
    write_tfrecord(path, examples(recipe))


def write_csv(recipe: Records, path: Path) -> None:
    draws = random.Random(0)
    floats, categories = value_pools(draws)
    numbers = [b"%.2f" % number for number in floats]
    with path.open("wb") as file:
        file.write(",".join([recipe.label, *recipe.numbers, *recipe.categories]).encode() + b"\n")
        for _ in range(recipe.count):
            cells = [
                b"%d" % draws.getrandbits(1),
                *draws.choices(numbers, k=len(recipe.numbers)),
                *draws.choices(categories, k=len(recipe.categories)),
            ]
            file.write(b",".join(cells) + b"\n")


def document_lengths(recipe: Tokens) -> list[int]:
    """Log-normal, with a mean of about 660 tokens."""
    draws = random.Random(0)
    return [1 + int(draws.lognormvariate(6, 1)) for _ in range(recipe.count)]


def write_documents(recipe: Tokens, path: Path) -> None:
    """Each is a piece of one text, whose tokens follow Zipf's law."""
    draws, lengths = random.Random(0), document_lengths(recipe)
    size = DISTINCT_VALUES + max(lengths)
    text = [varint(int(recipe.vocabulary ** draws.random())) for _ in range(size)]

    def document(length: int) -> bytes:
        start = draws.randrange(DISTINCT_VALUES)
        return field(1, entry("tokens", INT64_LIST, b"".join(text[start : start + length])))

    write_tfrecord(path, map(document, lengths))


def write_click_log(path: Path, records: int = Records.count) -> None:
    write_examples(Records(count=records), path)


if __name__ == "__main__":
    write_click_log(Path(sys.argv[1]))
