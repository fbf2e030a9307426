"""Generates the input of the workload `records`: a click log, as a TFRecord file of Examples."""

import ctypes
import random
import struct
import sys
from pathlib import Path

RECORDS = 200_000
NUMERIC_FEATURES = 13
CATEGORICAL_FEATURES = 26
DISTINCT_VALUES = 100_000
BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3


def field(number: int, payload: bytes) -> bytes:
    """A protobuf field of fewer than 16,384 bytes."""
    size = len(payload)
    length = [size] if size < 128 else [size & 127 | 128, size >> 7]
    return bytes([number << 3 | 2, *length]) + payload


def entry_prefix(key: str, kind: int, size: int) -> bytes:
    """A feature with one value of this size, up to that value."""
    feature = field(kind, field(1, bytes(size)))
    return field(1, field(1, key.encode()) + field(2, feature))[:-size]


def write_click_log(path: Path, records: int = RECORDS) -> None:
    """Raises OSError if ISA-L, which computes the checksums, is not installed."""
    crc32c = ctypes.CDLL("libisal.so.2").crc32_iscsi
    crc32c.argtypes = (ctypes.c_char_p, ctypes.c_int, ctypes.c_uint)
    crc32c.restype = ctypes.c_uint

    def with_checksum(data: bytes) -> bytes:
        crc = crc32c(data, len(data), 0xFFFFFFFF) ^ 0xFFFFFFFF
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    prefixes = [
        entry_prefix("label", INT64_LIST, 1),
        *(entry_prefix(f"d{n}", FLOAT_LIST, 4) for n in range(NUMERIC_FEATURES)),
        *(entry_prefix(f"s{n}", BYTES_LIST, 8) for n in range(CATEGORICAL_FEATURES)),
    ]
    draws = random.Random(0)
    numbers = [struct.pack("<f", draws.expovariate(0.01)) for _ in range(DISTINCT_VALUES)]
    categories = [b"%08x" % draws.getrandbits(32) for _ in range(DISTINCT_VALUES)]
    # A protobuf map is written in no particular order.
    order = draws.sample(range(len(prefixes)), len(prefixes))
    with path.open("wb") as file:
        for _ in range(records):
            values = [
                bytes([draws.getrandbits(1)]),
                *draws.choices(numbers, k=NUMERIC_FEATURES),
                *draws.choices(categories, k=CATEGORICAL_FEATURES),
            ]
            example = field(1, b"".join([prefixes[n] + values[n] for n in order]))
            file.write(with_checksum(struct.pack("<Q", len(example))) + with_checksum(example))


if __name__ == "__main__":
    write_click_log(Path(sys.argv[1]))
