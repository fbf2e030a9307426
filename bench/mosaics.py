"""Makes 12-megapixel JPEGs by tiling smaller photos at their own scale, which keeps their detail.

Usage: mosaics.py SOURCE TARGET COUNT
"""

import random
import sys
from functools import cache
from pathlib import Path
from typing import Any

from photo_files import find_jpegs
from PIL import Image, ImageOps

WIDTH, HEIGHT = 4000, 3000
TILE_WIDTH, TILE_HEIGHT = 400, 300
QUALITY = 85


@cache
def tile(path: Path) -> Any:
    photo = Image.open(path).convert("RGB")
    if photo.width < TILE_WIDTH or photo.height < TILE_HEIGHT:
        return ImageOps.fit(photo, (TILE_WIDTH, TILE_HEIGHT))
    # An odd offset moves the photo's blocks off the grid of the mosaic's.
    left, top = min(3, photo.width - TILE_WIDTH), min(3, photo.height - TILE_HEIGHT)
    return photo.crop((left, top, left + TILE_WIDTH, top + TILE_HEIGHT))


def write_mosaics(source: Path, target: Path, count: int) -> None:
    photos, draws = find_jpegs(source), random.Random(0)
    for index in range(count):
        mosaic = Image.new("RGB", (WIDTH, HEIGHT))
        for top in range(0, HEIGHT, TILE_HEIGHT):
            for left in range(0, WIDTH, TILE_WIDTH):
                mosaic.paste(tile(draws.choice(photos)), (left, top))
        folder = target / f"class{index % 4}"
        folder.mkdir(parents=True, exist_ok=True)
        mosaic.save(folder / f"{index}.jpg", quality=QUALITY, subsampling="4:2:0")


if __name__ == "__main__":
    write_mosaics(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
