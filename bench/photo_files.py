"""Folders and tar shards of JPEGs, as the benchmark writes them and the peers read them."""

import io
import tarfile
from pathlib import Path

from script import BenchError

FRAME_MARKERS = (0xC0, 0xC1, 0xC2)


def find_jpegs(source: Path) -> list[Path]:
    photos = sorted(
        path
        for path in source.rglob("*")
        if path.suffix.lower() in (".jpg", ".jpeg") and not path.name.startswith(".")
    )
    if not photos:
        raise BenchError(f"there is no JPEG below {source}")
    return photos


def link_photos(source: Path, target: Path, copies: int) -> None:
    """Links each JPEG below `source` several times, into one folder for each class."""
    for index, photo in enumerate(find_jpegs(source)):
        *folders, _ = photo.relative_to(source).parts
        folder = target / (folders[0] if folders else "photos")
        folder.mkdir(parents=True, exist_ok=True)
        for copy in range(copies):
            (folder / f"{copy}-{index}.jpg").symlink_to(photo.resolve())


def list_photos(root: str | Path) -> tuple[list[str], list[int]]:
    """The paths and the labels in a folder that `link_photos` made."""
    classes = sorted(Path(root).iterdir())
    photos = [path for folder in classes for path in sorted(folder.iterdir())]
    return [str(path) for path in photos], [classes.index(path.parent) for path in photos]


def write_shards(root: Path, folder: Path, shards: int) -> None:
    samples = list(enumerate(zip(*list_photos(root), strict=True)))
    folder.mkdir()
    for shard in range(shards):
        with tarfile.open(folder / f"{shard:02}.tar", "w") as archive:
            for key, (path, label) in samples[shard::shards]:
                for suffix, data in (("jpg", Path(path).read_bytes()), ("cls", b"%d" % label)):
                    member = tarfile.TarInfo(f"{key:05}.{suffix}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))


def jpeg_size(data: bytes) -> tuple[int, int]:
    """The height and the width, from the header alone."""
    at = 2
    while data[at + 1] not in FRAME_MARKERS:
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return int.from_bytes(data[at + 5 : at + 7]), int.from_bytes(data[at + 7 : at + 9])


def is_landscape(data: bytes) -> bool:
    height, width = jpeg_size(data)
    return width > height
