"""Generates images, and says what Pillow makes of them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

ORIENTATION_TAG = 0x0112


def scene(height, width, seed=0):
    """Blotches, hard edges and grain, so that a shift by one pixel shows."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 256, (height // 8 + 2, width // 8 + 2, 3), dtype=np.uint8)
    pixels = np.asarray(Image.fromarray(coarse).resize((width, height), Image.BICUBIC), np.int16)
    pixels[height // 3 :, : width // 4] = 255 - pixels[height // 3 :, : width // 4]
    pixels += random.integers(-12, 13, pixels.shape, dtype=np.int16)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def save(image, path, orientation=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION_TAG] = orientation
    image.save(path, **options)
    return path


def load(path, mode="RGB"):
    """The upright image, as an HWC array."""
    with Image.open(Path(path)) as image:
        return np.atleast_3d(ImageOps.exif_transpose(image).convert(mode))


def resized(pixels, height, width, method=Image.BILINEAR):
    planes = [Image.fromarray(plane) for plane in np.moveaxis(pixels, -1, 0)]
    return np.dstack([plane.resize((width, height), method) for plane in planes])


def difference(actual, expected):
    actual = np.asarray(actual, np.float64)
    assert actual.shape == expected.shape
    return np.abs(actual - expected)


def assert_resized_like_pillow(actual, expected):
    """The tolerance that the language promises for u8."""
    error = difference(actual, expected)
    assert error.max() <= 2
    assert error.mean() <= 0.3
