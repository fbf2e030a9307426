"""The recipes in Grain's Dataset API, with threads that each make whole batches."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import grain
import harness
import numpy as np
from harness import Batches
from numpy_steps import augment_batch
from photo_files import list_photos
from recipes import Photos, SmallImages
from script import CORES
from sources import read_small_images
from torch_steps import file_batcher


def iterate(
    source: Sequence[Any], make_batch: Callable[[Any], Any], batch_size: int, threads: int
) -> Batches:
    samples = grain.MapDataset.source(source).shuffle(seed=0).repeat()
    batches = samples.batch(batch_size, batch_fn=make_batch)
    return harness.batches_of(batches.to_iter_dataset(grain.ReadOptions(threads, 2 * threads)))


def photos(recipe: Photos, threads: int, root: str) -> Batches:
    files = list(zip(*list_photos(root), strict=True))
    return iterate(files, file_batcher(recipe), recipe.batch_size, threads)


def small_images(recipe: SmallImages, threads: int, **paths: str) -> Batches:
    pixels, labels = read_small_images(recipe, **paths)

    def from_rows(indices: list[int]) -> Any:
        rows = np.array(indices)
        return augment_batch(recipe, pixels[rows], labels[rows])

    return iterate(range(len(pixels)), from_rows, recipe.batch_size, threads)


if __name__ == "__main__":
    functions: harness.Functions = {Photos: photos, SmallImages: small_images}
    harness.main(version("grain"), functions, "num_threads", (CORES, CORES + 1))
