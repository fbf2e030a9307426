"""The steps of the image recipes in torchvision, for the loaders that have none of their own."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from recipes import (
    CROP_AREA,
    CROP_RATIO,
    ERASING_CHANCE,
    MIXUP_ALPHA,
    MIXUP_CLASSES,
    PHOTO_MEAN,
    PHOTO_STD,
    Photos,
    SmallImages,
)
from torchvision import io
from torchvision.transforms import v2

warnings.filterwarnings("ignore", "The given buffer is not writable")


def decode(data: bytes) -> Any:
    return io.decode_jpeg(torch.frombuffer(data, dtype=torch.uint8), io.ImageReadMode.RGB)


def augmentation(recipe: Photos | SmallImages) -> Callable[[Any], Any]:
    """From u8 to u8, channels first."""
    if isinstance(recipe, SmallImages):
        steps = [v2.RandomCrop(recipe.side, recipe.pad), v2.RandomHorizontalFlip()]
    elif recipe.shorter_side:
        share = recipe.side / recipe.shorter_side
        steps = [
            lambda image: v2.functional.center_crop(image, round(min(image.shape[1:]) * share)),
            v2.Resize([recipe.side] * 2, antialias=True),
        ]
    else:
        crop = v2.RandomResizedCrop(recipe.side, CROP_AREA, CROP_RATIO, antialias=True)
        steps = [crop, v2.RandomHorizontalFlip(), *[v2.RandAugment()] * recipe.is_augmented]
    composed: Callable[[Any], Any] = v2.Compose(steps)
    return composed


def empty_batch(shape: Sequence[int], dtype: Any) -> Any:
    """A DataLoader's worker gets it in shared memory, which saves a copy."""
    if torch.utils.data.get_worker_info() is None:
        return torch.empty(shape, dtype=dtype)
    storage = torch.UntypedStorage._new_shared(torch.Size(shape).numel() * dtype.itemsize)
    return torch.empty(0, dtype=dtype).set_(storage, 0, shape)


def erase_and_mix(images: Any, classes: Any) -> tuple[Any, Any]:
    """In place. v2.MixUp would copy the batch three times."""
    erase = v2.RandomErasing(ERASING_CHANCE, inplace=True)
    for image in images:
        erase(image)
    taken = 1 - float(torch.distributions.Beta(MIXUP_ALPHA, MIXUP_ALPHA).sample())
    last = images[-1].clone()
    for index in reversed(range(len(images))):
        images[index].lerp_(images[index - 1] if index else last, taken)
    weights = torch.nn.functional.one_hot(classes, MIXUP_CLASSES).float()
    return images, weights.lerp(weights.roll(1, 0), taken)


def collation(recipe: Photos | SmallImages) -> Callable[[Sequence[Any]], tuple[Any, Any]]:
    """Converts pairs of a u8 image and a label straight into a batch, and normalises it."""
    field = recipe.fields[0]
    dtype = torch.float16 if field.type == "f16" else torch.float32
    moments = (PHOTO_MEAN, PHOTO_STD) if isinstance(recipe, Photos) else (recipe.mean, recipe.std)
    # Broadcasting over whole planes or rows is much faster than over interleaved channels.
    mean, scale = (
        row.repeat(recipe.side, 1) if recipe.channels_last else row.reshape(-1, 1, 1)
        for row in (torch.tensor(moments[0]).to(dtype), (1 / torch.tensor(moments[1])).to(dtype))
    )

    def collate(members: Sequence[Any]) -> tuple[Any, Any]:
        images, labels = zip(*members, strict=True)
        batch = empty_batch([extent or 0 for extent in field.shape], dtype)
        planes = batch.permute(0, 3, 1, 2) if recipe.channels_last else batch
        if isinstance(recipe, SmallImages):
            planes.copy_(torch.stack(images))
            return batch.sub_(mean).mul_(scale), torch.tensor(labels)
        # One photo at a time stays in the CPU's cache.
        for index, image in enumerate(images):
            planes[index].copy_(image)
            batch[index].sub_(mean).mul_(scale)
        classes = torch.tensor(labels)
        return erase_and_mix(batch, classes) if recipe.is_augmented else (batch, classes)

    return collate


def photo_batcher(recipe: Photos) -> Callable[[Sequence[tuple[bytes, int]]], tuple[Any, Any]]:
    """All the work from JPEGs and labels to a batch, on the calling thread."""
    torch.set_num_threads(1)
    augment, collate = augmentation(recipe), collation(recipe)
    return lambda photos: collate([(augment(decode(data)), label) for data, label in photos])


def file_batcher(recipe: Photos) -> Callable[[Sequence[tuple[str, int]]], tuple[Any, Any]]:
    """The same from paths and labels."""
    make_batch = photo_batcher(recipe)
    return lambda files: make_batch([(Path(path).read_bytes(), label) for path, label in files])
