"""Writes files of records, and runs a source in every way that must give the same result."""

import gzip
import io
import json
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import SHARED


def public(name):
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip("the public data is absent")
    return path


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


ENCODINGS = {"plain": bytes, "gzip": gzip.compress, "zstd": zstd}
INPUTS = Path(__file__).parent / "Inputs"


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def with_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[crc & 255 ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def tfrecord(records):
    return b"".join(with_crc(struct.pack("<Q", len(r))) + with_crc(r.encode()) for r in records)


def tar(members, format=tarfile.PAX_FORMAT):
    """A member is a name and its text, or a TarInfo."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
                continue
            info, data = tarfile.TarInfo(member[0]), member[1].encode()
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def put(pipec, name, data):
    (pipec.folder / name).write_bytes(data)


def outcome(pipec, program, *arguments):
    """The outputs, then the error if there is one, else the number of skips."""
    with pipec.start("run", program, *arguments, "--print", "--json", text=True) as process:
        stdout, stderr = process.communicate(timeout=120)
    lines = [json.loads(line) for line in stdout.split("\n")[:-1]]
    assert process.returncode in (0, 1), stderr
    if process.returncode == 0:
        return lines[:-1], lines[-1]["skipped"]
    return lines, stderr.partition("error: ")[2].splitlines()[0]


def read(pipec, source, tail=""):
    """The outcome, which must be the same at both levels and when the files are addressed."""
    program = pipec.main(source + tail)
    result = outcome(pipec, program)
    assert outcome(pipec, program, "-O0") == result

    # Dealing to several ranks indexes the files. Of two, the first rank has every second element.
    dealt = pipec.main(f'{source}.distribute("uneven"){tail}')
    hands = [outcome(pipec, dealt, "--world", 2, "--rank", rank) for rank in (0, 1)]
    outputs, ending = result
    if isinstance(ending, str):
        assert ending in [hand[1] for hand in hands]
    elif ending == 0:
        assert hands == [(outputs[0::2], 0), (outputs[1::2], 0)]
    else:
        assert sorted(hands[0][0] + hands[1][0], key=str) == sorted(outputs, key=str)
        assert hands[0][1] + hands[1][1] == ending
    return result
