"""The fixtures that the tests of installing share."""

import sys

import numpy as np
import pytest
from PIL import Image

pytest.register_assert_rewrite("installing")

from installing import BUILD, PHOTO_COUNT, read_photos  # noqa: E402


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Two classes, in each format that has a library of its own."""
    root = tmp_path_factory.mktemp("photos")
    random = np.random.default_rng(0)
    for index in range(PHOTO_COUNT):
        folder = root / ("cats", "dogs")[index % 2]
        folder.mkdir(exist_ok=True)
        pixels = random.integers(0, 256, (60 + 7 * index, 90 - 3 * index, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"{index}.{('jpg', 'png', 'webp')[index % 3]}")
    return root


@pytest.fixture(scope="session")
def expected(photos, tmp_path_factory):
    """What the build tree's package and command make of the photos."""
    folder = tmp_path_factory.mktemp("expected")
    result = read_photos(
        sys.executable, BUILD / "bin/pipec", photos, folder, PYTHONPATH=str(BUILD / "python")
    )
    assert result["shapes"] == [[rows, 3, 224, 224] for rows in (4, 4, 2)]
    assert sorted(result["labels"]) == [0] * 5 + [1] * 5
    assert len(result["digest"]) == 32
    del result["package"]
    return result
