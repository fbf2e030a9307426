"""The workloads in DALI on the CPU, with its fused operators."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import harness as h
import numpy as np
from nvidia import dali
from nvidia.dali import fn, types

CROP = {"random_area": h.CROP_AREA, "random_aspect_ratio": h.CROP_RATIO, "num_attempts": 10}
RESIZE = {"size": [h.PHOTO_SIDE] * 2, "interp_type": types.INTERP_LINEAR, "antialias": True}


def build(graph: Callable[[], Any], batch_size: int, threads: int) -> Any:
    pipeline = dali.pipeline_def(graph)(batch_size=batch_size, num_threads=threads, device_id=None)
    pipeline.build()
    return pipeline


def epochs_of(graph: Callable[[], Any], count: int, batch_size: int, threads: int) -> h.Epoch:
    pipeline = build(graph, batch_size, threads)
    return lambda: (pipeline.run()[0] for _ in range(math.ceil(count / batch_size)))


def shuffled(count: int, batch_size: int) -> Iterator[Any]:
    """The indices of each batch, without end."""
    while True:
        yield from np.split(np.random.permutation(count), range(batch_size, count, batch_size))


def normalise(images: Any, mean: Any, std: Any, layout: str) -> Any:
    return fn.crop_mirror_normalize(
        images, mean=mean, std=std, mirror=fn.random.coin_flip(), output_layout=layout
    )


def photos(threads: int, root: str) -> h.Epoch:
    paths, classes = h.list_photos(root)

    def graph() -> tuple[Any, Any]:
        data, labels = fn.readers.file(files=paths, labels=classes, shuffle_after_epoch=True)
        resized = fn.resize(fn.decoders.image_random_crop(data, **CROP), **RESIZE)
        return normalise(resized, h.PHOTO_MEAN, h.PHOTO_STD, "CHW"), labels

    return epochs_of(graph, len(paths), h.PHOTO_BATCH, threads)


def photos_cached(threads: int, root: str) -> h.Epoch:
    paths, classes = h.list_photos(root)
    decoder = build(lambda: fn.decoders.image(fn.readers.file(files=paths)[0]), 1, threads)
    decoded = [np.array(decoder.run()[0][0]) for _ in paths]
    all_labels = np.array(classes)
    batches = (
        ([decoded[index] for index in indices], all_labels[indices])
        for indices in shuffled(len(paths), h.PHOTO_BATCH)
    )

    def graph() -> tuple[Any, Any]:
        images, labels = fn.external_source(batches, 2, layout=["HWC", ""], no_copy=True)
        resized = fn.random_resized_crop(images, **CROP, **RESIZE)
        return normalise(resized, h.PHOTO_MEAN, h.PHOTO_STD, "CHW"), labels

    return epochs_of(graph, len(paths), h.PHOTO_BATCH, threads)


def small_images(threads: int, images: str, labels: str) -> h.Epoch:
    pixels, classes = h.read_small_images(images, labels)
    batches = ((pixels[rows], classes[rows]) for rows in shuffled(len(pixels), h.SMALL_BATCH))

    def graph() -> tuple[Any, Any]:
        images, labels = fn.external_source(batches, 2, layout=["HWC", ""])
        shifts = list(range(-h.SMALL_PAD, h.SMALL_PAD + 1))
        crops = fn.slice(
            images,
            start=fn.random.uniform(values=shifts, shape=[2], dtype=types.INT32),
            shape=[h.SMALL_SIDE] * 2,
            axes=[0, 1],
            out_of_bounds_policy="pad",
        )
        return normalise(crops, h.SMALL_MEAN, h.SMALL_STD, "HWC"), labels

    return epochs_of(graph, len(pixels), h.SMALL_BATCH, threads)


if __name__ == "__main__":
    h.main(
        dali.__version__,
        {"photos": photos, "photos-cached": photos_cached, "small-images": small_images},
        to_numpy=lambda batch: np.stack([np.array(sample) for sample in batch]),
    )
