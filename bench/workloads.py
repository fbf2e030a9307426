"""The benchmark's workloads, and the input that each needs."""

from dataclasses import dataclass
from pathlib import Path

from click_log import write_click_log

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
INCREMENT_COUNT = 200_000


class BenchError(Exception):
    """Something that the user has to put right."""


@dataclass(frozen=True)
class Workload:
    name: str
    program: str
    pipeline: str


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("photos", "photos.pipe", "train"),
        Workload("photos-cached", "photos.pipe", "cached"),
        Workload("photos-augmented", "photos_augmented.pipe", "train"),
        Workload("small-images", "small_images.pipe", "train"),
        Workload("records", "records.pipe", "train"),
        Workload("increment", "increment.pipe", "main"),
    )
}


def link_photos(source: Path, target: Path, copies: int) -> None:
    """Links each JPEG below `source` several times, into one folder for each class."""
    photos = sorted(
        path
        for path in source.rglob("*")
        if path.suffix.lower() in (".jpg", ".jpeg") and not path.name.startswith(".")
    )
    if not photos:
        raise BenchError(f"there is no JPEG below {source}")
    for index, photo in enumerate(photos):
        *folders, _ = photo.relative_to(source).parts
        folder = target / (folders[0] if folders else "photos")
        folder.mkdir(parents=True, exist_ok=True)
        for copy in range(copies):
            (folder / f"{copy}-{index}.jpg").symlink_to(photo.resolve())


def prepare_input(
    workload: Workload, photos: Path | None, copies: int, scratch: Path
) -> dict[str, str]:
    """Returns the parameters that every loader gets."""
    if workload.name == "increment":
        return {"n": str(INCREMENT_COUNT)}
    if workload.name == "records":
        path = scratch / "clicks.tfrecord"
        try:
            write_click_log(path)
        except OSError as error:
            raise BenchError(f"cannot write the records: {error}. Run tools/setup.sh") from error
        return {"path": str(path)}
    if workload.name == "small-images":
        if not FASHION_MNIST.is_dir():
            raise BenchError(
                "small-images needs Debian's dataset-fashion-mnist: run tools/setup.sh"
            )
        return {
            "images": str(FASHION_MNIST / "train-images-idx3-ubyte.gz"),
            "labels": str(FASHION_MNIST / "train-labels-idx1-ubyte.gz"),
        }
    if photos is None:
        raise BenchError(f"{workload.name} needs --photos DIR, a folder of JPEGs")
    root = scratch / "photos"
    if not root.exists():
        link_photos(photos, root, copies)
    return {"root": str(root)}
