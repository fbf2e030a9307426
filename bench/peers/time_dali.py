"""The recipes in DALI on the CPU, with its fused operators."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import harness
import numpy as np
from harness import Batches
from nvidia import dali
from nvidia.dali import fn, types
from photo_files import list_photos
from recipes import (
    CROP_AREA,
    CROP_RATIO,
    PHOTO_MEAN,
    PHOTO_STD,
    SHARD_SHUFFLE_BUFFER,
    Photos,
    SmallImages,
)
from script import CORES
from sources import batched, encoded_photos, list_shards, read_small_images, shuffled_rows

CROP = {"random_area": CROP_AREA, "random_aspect_ratio": CROP_RATIO, "num_attempts": 10}


def iterate(graph: Callable[[], Any], batch_size: int, threads: int) -> Batches:
    pipeline = dali.pipeline_def(graph)(batch_size=batch_size, num_threads=threads, device_id=None)
    pipeline.build()
    while True:
        yield pipeline.run()


def normalise(
    recipe: Photos | SmallImages, images: Any, mean: Sequence[float], std: Sequence[float]
) -> Any:
    is_evaluation = isinstance(recipe, Photos) and recipe.shorter_side
    return fn.crop_mirror_normalize(
        images,
        mean=list(mean),
        std=list(std),
        mirror=0 if is_evaluation else fn.random.coin_flip(),
        output_layout="HWC" if recipe.channels_last else "CHW",
        dtype=types.FLOAT16 if recipe.fields[0].type == "f16" else types.FLOAT,
    )


def read_jpegs(recipe: Photos, root: str, shards: str) -> tuple[Any, Any]:
    def filtered() -> Iterator[tuple[Any, Any]]:
        """No operator drops a sample."""
        for batch in batched(encoded_photos(recipe, root), recipe.batch_size):
            jpegs, labels = zip(*batch, strict=True)
            yield [np.frombuffer(data, np.uint8) for data in jpegs], np.array(labels)

    if recipe.keeps_landscapes:
        jpegs, labels = fn.external_source(filtered(), 2)
        return jpegs, labels
    if shards:
        jpegs, digits = fn.readers.webdataset(
            paths=list_shards(shards),
            ext=["jpg", "cls"],
            random_shuffle=True,
            initial_fill=SHARD_SHUFFLE_BUFFER,
        )
        # No operator parses a number, so the first digit stands for it.
        return jpegs, fn.cast(digits[0], dtype=types.INT64) - ord("0")
    paths, classes = list_photos(root)
    shuffles = not recipe.shorter_side
    jpegs, labels = fn.readers.file(files=paths, labels=classes, shuffle_after_epoch=shuffles)
    return jpegs, fn.cast(labels[0], dtype=types.INT64)


def decode_window(recipe: Photos, jpegs: Any) -> Any:
    if not recipe.shorter_side:
        return fn.decoders.image_random_crop(jpegs, **CROP)
    shape = fn.peek_image_shape(jpegs, dtype=types.FLOAT)
    side = dali.math.min(shape[0], shape[1]) * (recipe.side / recipe.shorter_side)
    return fn.decoders.image_crop(jpegs, crop_h=side, crop_w=side)


def decoded_batches(recipe: Photos, root: str, threads: int) -> Iterator[tuple[Any, Any]]:
    paths, classes = list_photos(root)
    decoder = iterate(lambda: fn.decoders.image(fn.readers.file(files=paths)[0]), 1, threads)
    images, labels = [np.array(next(decoder)[0][0]) for _ in paths], np.array(classes)
    order = shuffled_rows(len(paths), recipe.batch_size)
    return (([images[row] for row in rows], labels[rows]) for rows in order)


def photos(recipe: Photos, threads: int, root: str = "", shards: str = "") -> Batches:
    resizing = {"size": [recipe.side] * 2, "interp_type": types.INTERP_LINEAR, "antialias": True}
    cached = decoded_batches(recipe, root, threads) if recipe.is_cached else None

    def graph() -> tuple[Any, Any]:
        if cached:
            images, labels = fn.external_source(cached, 2, layout=["HWC", ""], no_copy=True)
            views = fn.random_resized_crop(images, **CROP, **resizing)
        else:
            jpegs, labels = read_jpegs(recipe, root, shards)
            views = fn.resize(decode_window(recipe, jpegs), **resizing)
        return normalise(recipe, views, PHOTO_MEAN, PHOTO_STD), labels

    return iterate(graph, recipe.batch_size, threads)


def small_images(recipe: SmallImages, threads: int, **paths: str) -> Batches:
    pixels, classes = read_small_images(recipe, **paths)
    order = shuffled_rows(len(pixels), recipe.batch_size)
    batches = ((pixels[rows], classes[rows]) for rows in order)

    def graph() -> tuple[Any, Any]:
        images, labels = fn.external_source(batches, 2, layout=["HWC", ""])
        shifts = list(range(-recipe.pad, recipe.pad + 1))
        crops = fn.slice(
            images,
            start=fn.random.uniform(values=shifts, shape=[2], dtype=types.INT32),
            shape=[recipe.side] * 2,
            axes=[0, 1],
            out_of_bounds_policy="pad",
        )
        return normalise(recipe, crops, recipe.mean, recipe.std), labels

    return iterate(graph, recipe.batch_size, threads)


if __name__ == "__main__":
    harness.main(
        dali.__version__,
        {Photos: photos, SmallImages: small_images},
        "num_threads",
        (CORES, CORES + 1, 2 * CORES),
        to_numpy=lambda batch: np.stack([np.array(sample) for sample in batch]),
    )
