"""The kinds of work that loaders are timed on. Each peer has one function for each kind.

A recipe gives the work's parameters, and the fields of a full batch in their order.
"""

from dataclasses import dataclass
from typing import Literal

PHOTO_MEAN = (123.675, 116.28, 103.53)
PHOTO_STD = (58.395, 57.12, 57.375)
CROP_AREA = (0.08, 1.0)
CROP_RATIO = (3 / 4, 4 / 3)
ERASING_CHANCE = 0.25
MIXUP_ALPHA = 0.2
MIXUP_CLASSES = 1000
SHARD_SHUFFLE_BUFFER = 200


@dataclass(frozen=True)
class Field:
    """Its values lie within the bounds. Unless `is_spread` is off, they span half of that range."""

    type: str
    shape: tuple[int | None, ...]
    low: float
    high: float
    is_spread: bool = True


def labels(batch_size: int) -> Field:
    return Field("i64", (batch_size,), 0, MIXUP_CLASSES - 1, is_spread=False)


@dataclass(frozen=True)
class Photos:
    """Shuffle, decode, random resized crop, random flip and normalise."""

    side: int = 224
    batch_size: int = 64
    type: Literal["f32", "f16"] = "f32"
    channels_last: bool = False
    source: Literal["folder", "tar", "mosaics"] = "folder"
    # If set, the work is instead to resize the shorter side to this and crop the centre, in order.
    shorter_side: int | None = None
    is_cached: bool = False
    keeps_landscapes: bool = False
    # RandAugment, random erasing and mixup.
    is_augmented: bool = False
    # An epoch has this share of the links to each photo.
    share: float = 0.5

    @property
    def fields(self) -> tuple[Field, ...]:
        image = (self.side, self.side, 3) if self.channels_last else (3, self.side, self.side)
        weights = Field("f32", (self.batch_size, MIXUP_CLASSES), 0, 1.001, is_spread=False)
        return (
            Field(self.type, (self.batch_size, *image), -2.2, 2.7),
            weights if self.is_augmented else labels(self.batch_size),
        )


@dataclass(frozen=True)
class SmallImages:
    """From memory: shuffle, pad, random crop, random flip and normalise."""

    source: Literal["fashion-mnist", "noise"] = "fashion-mnist"
    count: int = 60_000
    side: int = 28
    pad: int = 4
    mean: tuple[float, ...] = (72.9,)
    std: tuple[float, ...] = (90.0,)
    channels_last: bool = True
    batch_size: int = 256

    @property
    def channels(self) -> int:
        return len(self.mean)

    @property
    def fields(self) -> tuple[Field, ...]:
        plane = (self.side, self.side)
        image = (*plane, self.channels) if self.channels_last else (self.channels, *plane)
        extremes = [(x - m) / s for m, s in zip(self.mean, self.std, strict=True) for x in (0, 255)]
        return (
            Field("f32", (self.batch_size, *image), min(extremes) - 0.01, max(extremes) + 0.01),
            labels(self.batch_size),
        )


@dataclass(frozen=True)
class Records:
    """Parse each row, take `log1p` of its numbers, and hash its categories into buckets."""

    format: Literal["tfrecord", "csv"] = "tfrecord"
    count: int = 200_000
    label: str = "label"
    numbers: tuple[str, ...] = tuple(f"d{n}" for n in range(13))
    categories: tuple[str, ...] = tuple(f"s{n}" for n in range(26))
    # A list of up to `longest_list` ids below `buckets`, which is padded with zeros.
    id_list: str | None = None
    longest_list: int = 40
    buckets: int = 1_000_000
    batch_size: int = 1024

    @property
    def fields(self) -> tuple[Field, ...]:
        ids = Field("i64", (self.batch_size, None), 0, self.buckets - 1)
        return (
            Field("f32", (self.batch_size, len(self.numbers)), 0, 8),
            Field("i64", (self.batch_size, len(self.categories)), 0, self.buckets - 1),
            *([ids] if self.id_list else []),
            Field("i64", (self.batch_size,), 0, 1),
        )


@dataclass(frozen=True)
class Increment:
    """Add 1 to each integer of a range."""

    count: int = 200_000
    # If set, the sums that it divides are dropped.
    divisor: int | None = None
    batch_size: int = 256

    @property
    def fields(self) -> tuple[Field, ...]:
        return (Field("i64", (self.batch_size,), 1, self.count, is_spread=False),)


@dataclass(frozen=True)
class Tokens:
    """Shuffle tokenised documents, join and cut them, and give each token's successor too."""

    count: int = 20_000
    vocabulary: int = 50_257
    shuffle_buffer: int = 1000
    length: int = 2048
    batch_size: int = 16

    @property
    def fields(self) -> tuple[Field, ...]:
        return (Field("i32", (self.batch_size, self.length), 0, self.vocabulary - 1),) * 2


Recipe = Photos | SmallImages | Records | Increment | Tokens
