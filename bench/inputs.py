"""Makes the input of each workload, unless its folder has it already."""

import hashlib
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from click_log import document_lengths, write_csv, write_documents, write_examples
from photo_files import is_landscape, link_photos, list_photos, write_shards
from recipes import Increment, Photos, Records, SmallImages, Tokens
from script import BENCH, BenchError, run, say
from workloads import Workload

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
# The one for which tools/setup.sh installs Pillow.
SYSTEM_PYTHON = "/usr/bin/python3"
MOSAICS = 16
MOSAIC_COPIES = 3
SHARDS = 8


@dataclass(frozen=True)
class Input:
    # What every loader gets.
    params: dict[str, str]
    # In one epoch of the output.
    samples: int


def kept(folder: Path, name: str, origin: object, write: Callable[[Path], object]) -> Path:
    """A file or folder that is written once for each origin."""
    path = folder / f"{hashlib.sha256(repr(origin).encode()).hexdigest()[:8]}-{name}"
    if not path.exists():
        say(f"making {path}")
        unfinished = folder / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        write(unfinished / name)
        (unfinished / name).rename(path)
        unfinished.rmdir()
    return path


def photo_input(recipe: Photos, source: Path, copies: int, folder: Path) -> Input:
    copies = max(1, round(copies * recipe.share))
    if recipe.source == "mosaics":
        command: list[str | Path] = [SYSTEM_PYTHON, "-B", BENCH / "mosaics.py", source]
        source = kept(folder, "mosaics", source, lambda path: run([*command, path, str(MOSAICS)]))
        copies = MOSAIC_COPIES
    root = kept(folder, "photos", (source, copies), lambda path: link_photos(source, path, copies))
    paths, _ = list_photos(root)
    if recipe.keeps_landscapes:
        paths = [path for path in paths if is_landscape(Path(path).read_bytes())]
    if recipe.source == "tar":
        shards = kept(folder, "shards", root, lambda path: write_shards(root, path, SHARDS))
        return Input({"shards": str(shards / "*.tar")}, len(paths))
    return Input({"root": str(root)}, len(paths))


def small_image_input(recipe: SmallImages, folder: Path) -> Input:
    if recipe.source == "noise":
        draws, size = random.Random(0), recipe.side**2 * recipe.channels
        rows = (bytes([row % 10]) + draws.randbytes(size) for row in range(recipe.count))
        path = kept(folder, "images.bin", recipe, lambda path: path.write_bytes(b"".join(rows)))
        return Input({"path": str(path)}, recipe.count)
    if not FASHION_MNIST.is_dir():
        raise BenchError("small-images needs Debian's dataset-fashion-mnist: run tools/setup.sh")
    params = {
        "images": str(FASHION_MNIST / "train-images-idx3-ubyte.gz"),
        "labels": str(FASHION_MNIST / "train-labels-idx1-ubyte.gz"),
    }
    return Input(params, recipe.count)


def prepare_input(workload: Workload, photos: Path | None, copies: int, folder: Path) -> Input:
    match recipe := workload.recipe:
        case Photos():
            if photos is None:
                raise BenchError(f"{workload.name} needs --photos DIR, a folder of JPEGs")
            return photo_input(recipe, photos.resolve(), copies, folder)
        case SmallImages():
            return small_image_input(recipe, folder)
        case Records():
            write = write_csv if recipe.format == "csv" else write_examples
            path = kept(folder, f"rows.{recipe.format}", recipe, partial(write, recipe))
            return Input({"path": str(path)}, recipe.count)
        case Increment():
            dropped = recipe.count // recipe.divisor if recipe.divisor else 0
            return Input({"n": str(recipe.count)}, recipe.count - dropped)
        case Tokens():
            path = kept(folder, "documents.tfrecord", recipe, partial(write_documents, recipe))
            return Input({"path": str(path)}, sum(document_lengths(recipe)) // (recipe.length + 1))
