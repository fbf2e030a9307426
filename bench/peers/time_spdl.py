"""The recipes in SPDL: a pipeline whose threads each make whole batches."""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import harness
from harness import Batches
from numpy_steps import augment_batch
from photo_files import list_photos
from recipes import SHARD_SHUFFLE_BUFFER, Photos, SmallImages
from script import CORES
from sources import batched, endless, list_shards, read_small_images, shuffle_buffer, shuffled_rows
from spdl.io import iter_tarfile
from spdl.pipeline import PipelineBuilder
from torch_steps import file_batcher, photo_batcher


def iterate(groups: Iterator[Any], make_batch: Callable[[Any], Any], threads: int) -> Batches:
    builder = PipelineBuilder().add_source(groups).pipe(make_batch, concurrency=threads)
    pipeline = builder.add_sink(threads).build(num_threads=threads)
    with pipeline.auto_stop():
        yield from pipeline


def read_shards(pattern: str) -> Iterator[tuple[bytes, int]]:
    for path in endless(list_shards(pattern)):
        members = (data for _, data in iter_tarfile(Path(path).read_bytes()))
        for photo in members:
            yield photo, int(bytes(next(members)))


def photos(recipe: Photos, threads: int, root: str = "", shards: str = "") -> Batches:
    if shards:
        samples = shuffle_buffer(read_shards(shards), SHARD_SHUFFLE_BUFFER)
        return iterate(batched(samples, recipe.batch_size), photo_batcher(recipe), threads)
    files = endless(list(zip(*list_photos(root), strict=True)))
    return iterate(batched(files, recipe.batch_size), file_batcher(recipe), threads)


def small_images(recipe: SmallImages, threads: int, **paths: str) -> Batches:
    pixels, labels = read_small_images(recipe, **paths)
    order = shuffled_rows(len(pixels), recipe.batch_size)
    return iterate(order, lambda rows: augment_batch(recipe, pixels[rows], labels[rows]), threads)


if __name__ == "__main__":
    functions: harness.Functions = {Photos: photos, SmallImages: small_images}
    harness.main(version("spdl"), functions, "num_threads", (CORES, CORES + 1))
