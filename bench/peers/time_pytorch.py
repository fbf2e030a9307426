"""The workloads in PyTorch's DataLoader, with persistent workers and transforms.v2 on u8."""

from collections.abc import Callable
from typing import Any

import harness as h
import torch
from torchvision import io
from torchvision.transforms import v2


class Samples:
    def __init__(self, load: Callable[[int], Any], labels: list[int]) -> None:
        self.load = load
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.load(index), self.labels[index]


def epochs_of(
    samples: Any,
    batch_size: int,
    workers: int,
    mean: Any,
    std: Any,
    finish: Callable[[Any, Any], tuple[Any, Any]] = lambda images, labels: (images, labels),
) -> h.Epoch:
    mean, std = (torch.tensor(values).reshape(-1, 1, 1) for values in (mean, std))

    def collate(members: list[tuple[Any, int]]) -> tuple[Any, Any]:
        """Converts straight into the batch, which a worker puts in shared memory."""
        images, labels = zip(*members, strict=True)
        shape = (len(images), *images[0].shape)
        if torch.utils.data.get_worker_info() is None:
            batch = torch.empty(shape)
        else:
            storage = torch.UntypedStorage._new_shared(4 * len(images) * images[0].numel())
            batch = torch.empty(0).set_(storage, 0, shape)
        return finish(torch.stack(images, out=batch).sub_(mean).div_(std), torch.tensor(labels))

    loader = torch.utils.data.DataLoader(
        samples,
        batch_size,
        shuffle=True,
        num_workers=workers,
        collate_fn=collate,
        persistent_workers=workers > 0,
        multiprocessing_context="fork" if workers else None,
    )
    return lambda: (images for images, _ in loader)


def decode(path: str) -> Any:
    return io.decode_jpeg(io.read_file(path), io.ImageReadMode.RGB)


def crop_and_flip() -> list[Any]:
    crop = v2.RandomResizedCrop(h.PHOTO_SIDE, h.CROP_AREA, h.CROP_RATIO, antialias=True)
    return [crop, v2.RandomHorizontalFlip()]


def photo_epochs(image_at: Callable[[int], Any], labels: list[int], workers: int) -> h.Epoch:
    augment = v2.Compose(crop_and_flip())
    samples = Samples(lambda index: augment(image_at(index)), labels)
    return epochs_of(samples, h.PHOTO_BATCH, workers, h.PHOTO_MEAN, h.PHOTO_STD)


def photos(workers: int, root: str) -> h.Epoch:
    paths, labels = h.list_photos(root)
    return photo_epochs(lambda index: decode(paths[index]), labels, workers)


def photos_cached(workers: int, root: str) -> h.Epoch:
    paths, labels = h.list_photos(root)
    images = [decode(path) for path in paths]
    return photo_epochs(images.__getitem__, labels, workers)


def photos_augmented(workers: int, root: str) -> h.Epoch:
    paths, labels = h.list_photos(root)
    augment = v2.Compose([*crop_and_flip(), v2.RandAugment()])
    erase = v2.RandomErasing(h.ERASING_CHANCE, inplace=True)
    shares = torch.distributions.Beta(h.MIXUP_ALPHA, h.MIXUP_ALPHA)

    def finish(images: Any, classes: Any) -> tuple[Any, Any]:
        """Erases and mixes in place. v2.MixUp would copy the batch three times."""
        for image in images:
            erase(image)
        taken = 1 - float(shares.sample())
        last = images[-1].clone()
        for index in reversed(range(len(images))):
            images[index].lerp_(images[index - 1] if index else last, taken)
        weights = torch.nn.functional.one_hot(classes, h.MIXUP_CLASSES).float()
        return images, weights.lerp(weights.roll(1, 0), taken)

    samples = Samples(lambda index: augment(decode(paths[index])), labels)
    return epochs_of(samples, h.PHOTO_BATCH, workers, h.PHOTO_MEAN, h.PHOTO_STD, finish)


def small_images(workers: int, images: str, labels: str) -> h.Epoch:
    pixels, classes = h.read_small_images(images, labels)
    planes = torch.from_numpy(pixels).permute(0, 3, 1, 2)
    augment = v2.Compose([v2.RandomCrop(h.SMALL_SIDE, h.SMALL_PAD), v2.RandomHorizontalFlip()])
    samples = Samples(lambda index: augment(planes[index]), classes.tolist())
    epoch = epochs_of(samples, h.SMALL_BATCH, workers, [h.SMALL_MEAN], [h.SMALL_STD])
    return lambda: (batch.permute(0, 2, 3, 1) for batch in epoch())


if __name__ == "__main__":
    h.main(
        torch.__version__,
        {
            "photos": photos,
            "photos-cached": photos_cached,
            "photos-augmented": photos_augmented,
            "small-images": small_images,
        },
    )
