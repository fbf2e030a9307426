"""Writes tf.train.Examples in each of the encodings that protobuf allows."""

import struct


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def strings(*values):
    return field(1, b"".join(field(1, value) for value in values))


def floats(*values, packed=True):
    items = [struct.pack("<f", value) for value in values]
    return field(2, field(1, b"".join(items)) if packed else b"".join(b"\x0d" + i for i in items))


def integers(*values, packed=True):
    items = [varint(value) for value in values]
    return field(3, field(1, b"".join(items)) if packed else b"".join(b"\x08" + i for i in items))


def entry(key, feature):
    return field(1, field(1, key.encode()) + field(2, feature))


def example(*entries, **features):
    return field(1, b"".join([*entries, *(entry(*item) for item in features.items())]))
