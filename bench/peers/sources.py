"""The inputs, for the peers that have no reader of their own for them."""

import gzip
import os
import random
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from photo_files import is_landscape, list_photos
from recipes import SHARD_SHUFFLE_BUFFER, Photos, SmallImages

T = TypeVar("T")


def endless(items: Sequence[T], shuffle: bool = True) -> Iterator[T]:
    while True:
        yield from random.sample(items, len(items)) if shuffle else items


def batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while True:
        yield list(islice(items, size))


def shuffled_rows(count: int, batch_size: int) -> Iterator[Any]:
    """The indices of each full batch, without end."""
    while True:
        yield from np.random.permutation(count)[: count - count % batch_size].reshape(
            -1, batch_size
        )


def shuffle_buffer(items: Iterator[T], size: int) -> Iterator[T]:
    held = list(islice(items, size))
    for item in items:
        index = random.randrange(size)
        yield held[index]
        held[index] = item


def list_shards(pattern: str) -> list[str]:
    return sorted(map(str, Path(pattern).parent.glob(Path(pattern).name)))


def read_shards(paths: Iterable[str]) -> Iterator[tuple[bytes, int]]:
    for path in paths:
        with tarfile.open(path, "r:") as archive, open(path, "rb") as file:
            members = (os.pread(file.fileno(), m.size, m.offset_data) for m in archive)
            for photo in members:
                yield photo, int(next(members))


def encoded_photos(
    recipe: Photos, root: str = "", shards: str = "", part: int = 0, parts: int = 1
) -> Iterator[tuple[bytes, int]]:
    """One worker's JPEGs and labels, without end. The filter reads only their headers."""
    if shards:
        paths = list_shards(shards)
        own = paths[part::parts] or paths
        return shuffle_buffer(read_shards(endless(own)), SHARD_SHUFFLE_BUFFER)
    files = list(zip(*list_photos(root), strict=True))[part::parts]
    order = endless(files, shuffle=not recipe.shorter_side)
    photos = ((Path(path).read_bytes(), label) for path, label in order)
    return (photo for photo in photos if not recipe.keeps_landscapes or is_landscape(photo[0]))


def read_small_images(
    recipe: SmallImages, images: str = "", labels: str = "", path: str = ""
) -> tuple[Any, Any]:
    """All pixels, channels last, and all labels."""

    def read_idx(path: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress(Path(path).read_bytes()), np.uint8, offset=header)

    if path:
        rows = np.fromfile(path, np.uint8).reshape(recipe.count, -1)
        pixels, classes = rows[:, 1:], rows[:, 0]
    else:
        pixels, classes = read_idx(images, 16), read_idx(labels, 8)
    shape = (-1, recipe.side, recipe.side, recipe.channels)
    return pixels.reshape(shape).copy(), classes.astype(np.int64)
