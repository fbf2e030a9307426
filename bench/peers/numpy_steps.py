"""The recipe for small images in NumPy, vectorised over the batch."""

from typing import Any

import numpy as np
from recipes import SmallImages


def augment_batch(recipe: SmallImages, pixels: Any, labels: Any) -> tuple[Any, Any]:
    """Channels come last in `pixels`."""
    count, side, pad = len(pixels), recipe.side, recipe.pad
    padded = np.zeros((count, recipe.channels, side + 2 * pad, side + 2 * pad), np.uint8)
    padded[..., pad:-pad, pad:-pad] = pixels.transpose(0, 3, 1, 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(2, 3))
    top, left = np.random.randint(0, 2 * pad + 1, (2, count))
    crops = windows[np.arange(count), :, top, left]
    flipped = np.random.random(count) < 0.5
    crops[flipped] = crops[flipped, ..., ::-1]
    images = crops.astype(np.float32)
    images -= np.float32(recipe.mean).reshape(-1, 1, 1)
    images /= np.float32(recipe.std).reshape(-1, 1, 1)
    return np.ascontiguousarray(
        images.transpose(0, 2, 3, 1)
    ) if recipe.channels_last else images, labels
