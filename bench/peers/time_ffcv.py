"""The recipes in FFCV, from a file in its own format that is written beforehand."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import harness
import numpy as np
from ffcv import Loader, fields, transforms
from ffcv.fields import decoders
from ffcv.fields.rgb_image import IMAGE_MODES
from ffcv.pipeline.allocation_query import AllocationQuery
from ffcv.pipeline.compiler import Compiler
from ffcv.pipeline.operation import Operation
from ffcv.writer import DatasetWriter
from harness import Batches
from photo_files import jpeg_size, list_photos
from PIL import Image
from recipes import CROP_AREA, CROP_RATIO, PHOTO_MEAN, PHOTO_STD, Photos, SmallImages
from script import CORES
from sources import read_small_images

# FFCV allocates its buffers anew for each pass, so one pass covers many epochs.
SAMPLES_IN_A_PASS = 1_000_000


def store_photo(self: Any, destination: Any, path: str, malloc: Any) -> None:
    """Stands in for RGBImageField.encode, which would compress each JPEG anew, to a cheaper one."""
    data = Path(path).read_bytes()
    destination["mode"] = IMAGE_MODES[self.write_mode]
    destination["height"], destination["width"] = jpeg_size(data)
    if self.write_mode == "raw":
        data = Image.open(path).convert("RGB").tobytes()
    destination["data_ptr"], storage = malloc(len(data))
    storage[:] = np.frombuffer(data, np.uint8)


def write_beton(recipe: Photos | SmallImages, root: str = "", **paths: str) -> dict[str, str]:
    images: Any
    if isinstance(recipe, Photos):
        fields.RGBImageField.encode = store_photo
        field = fields.RGBImageField("raw" if recipe.is_cached else "jpg")
        images, labels = list_photos(root)
    else:
        images, labels = read_small_images(recipe, **paths)
        field = fields.NDArrayField(images.dtype, images.shape[1:])
    # It has no name, so that it goes when the process ends.
    descriptor, name = tempfile.mkstemp()
    writer = DatasetWriter(name, {"image": field, "label": fields.IntField()}, num_workers=CORES)
    writer.from_indexed_dataset(list(zip(images, labels, strict=True)))
    Path(name).unlink()
    return {"path": f"/proc/self/fd/{descriptor}", "count": str(len(labels))}


class FlipAndNormalise(Operation):  # type: ignore[misc]
    """To f32 planes in one pass. FFCV's own steps take three, and leave the channels last."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.table = np.float32([(np.arange(256) - m) / s for m, s in zip(mean, std, strict=True)])

    def declare_state_and_memory(self, previous: Any) -> tuple[Any, Any]:
        height, width, channels = previous.shape
        shape, dtype = (channels, height, width), np.dtype(np.float32)
        return replace(previous, jit_mode=True, shape=shape, dtype=dtype), AllocationQuery(
            shape, dtype
        )

    def generate_code(self) -> Callable[..., Any]:
        table, parallel_range = self.table, Compiler.get_iterator()

        def convert(images: Any, planes: Any) -> Any:
            count, height, width, channels = images.shape
            for index in parallel_range(count):
                image = (
                    images[index, :, ::-1] if np.random.random() < 0.5 else images[index, :, ::1]
                )
                for channel in range(channels):
                    for y in range(height):
                        for x in range(width):
                            planes[index, channel, y, x] = table[channel, image[y, x, channel]]
            return planes

        convert.is_parallel = True  # type: ignore[attr-defined]
        return convert


def iterate(steps: list[Any], batch_size: int, threads: int, path: str, count: str) -> Batches:
    epochs = [np.random.permutation(int(count)) for _ in range(1 + SAMPLES_IN_A_PASS // int(count))]
    loader = Loader(
        path,
        batch_size,
        threads,
        os_cache=True,
        indices=np.concatenate(epochs),
        pipelines={"image": steps, "label": [decoders.IntDecoder()]},
    )
    while True:
        yield from ((images, labels[:, 0]) for images, labels in loader)


def photos(recipe: Photos, threads: int, **beton: str) -> Batches:
    crop = decoders.RandomResizedCropRGBImageDecoder((recipe.side,) * 2, CROP_AREA, CROP_RATIO)
    steps = [crop, FlipAndNormalise(PHOTO_MEAN, PHOTO_STD)]
    return iterate(steps, recipe.batch_size, threads, **beton)


def small_images(recipe: SmallImages, threads: int, **beton: str) -> Batches:
    shift = transforms.RandomTranslate(recipe.pad, fill=(0,) * recipe.channels)
    steps = [decoders.NDArrayDecoder(), shift, FlipAndNormalise(recipe.mean, recipe.std)]
    for planes, labels in iterate(steps, recipe.batch_size, threads, **beton):
        yield (
            np.ascontiguousarray(planes.transpose(0, 2, 3, 1)) if recipe.channels_last else planes,
            labels,
        )


if __name__ == "__main__":
    functions: harness.Functions = {Photos: photos, SmallImages: small_images}
    harness.main(version("ffcv"), functions, "num_workers", (CORES,), convert=write_beton)
