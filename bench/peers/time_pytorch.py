"""The recipes in PyTorch's DataLoader, with workers that never stop and transforms.v2 on u8."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import harness
import torch
from harness import Batches
from photo_files import list_photos
from recipes import Photos, SmallImages
from script import CORES
from sources import encoded_photos, endless, read_small_images
from torch_steps import augmentation, collation, decode

# One of so many parts of the u8 images and their labels, without end.
Source = Callable[[int, int], Iterator[tuple[Any, int]]]


class Samples(torch.utils.data.IterableDataset):  # type: ignore[misc]
    def __init__(self, source: Source, augment: Callable[[Any], Any]) -> None:
        self.source = source
        self.augment = augment

    def __iter__(self) -> Iterator[tuple[Any, int]]:
        worker = torch.utils.data.get_worker_info()
        for image, label in self.source(worker.id, worker.num_workers):
            yield self.augment(image), label


def iterate(recipe: Photos | SmallImages, workers: int, source: Source) -> Batches:
    loader = torch.utils.data.DataLoader(
        Samples(source, augmentation(recipe)),
        recipe.batch_size,
        num_workers=workers,
        collate_fn=collation(recipe),
        multiprocessing_context="fork",
    )
    return harness.batches_of(loader)


def in_memory(images: Any, labels: Any) -> Source:
    samples = list(zip(images, labels, strict=True))
    return lambda part, parts: endless(samples[part::parts])


def photos(recipe: Photos, workers: int, root: str = "", shards: str = "") -> Batches:
    def decoded(part: int, parts: int) -> Iterator[tuple[Any, int]]:
        for data, label in encoded_photos(recipe, root, shards, part, parts):
            yield decode(data), label

    if not recipe.is_cached:
        return iterate(recipe, workers, decoded)
    paths, labels = list_photos(root)
    images = [decode(Path(path).read_bytes()) for path in paths]
    return iterate(recipe, workers, in_memory(images, labels))


def small_images(recipe: SmallImages, workers: int, **paths: str) -> Batches:
    pixels, labels = read_small_images(recipe, **paths)
    planes = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous()
    return iterate(recipe, workers, in_memory(planes, labels.tolist()))


if __name__ == "__main__":
    harness.main(
        torch.__version__,
        {Photos: photos, SmallImages: small_images},
        "num_workers",
        (CORES, CORES + 1),
    )
