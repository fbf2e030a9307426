"""The fixtures that the integration tests share."""

import pytest

pytest.register_assert_rewrite("harness", "pictures")

from device_driver import gpu, no_gpu  # noqa: E402, F401
from harness import Pipec  # noqa: E402
from pictures import save, scene  # noqa: E402
from small_workloads import workload  # noqa: E402, F401
from storage import nginx, seaweed, storage  # noqa: E402, F401


@pytest.fixture(scope="session")
def compile_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("compile-cache")


@pytest.fixture
def pipec(tmp_path, compile_cache):
    return Pipec(tmp_path, compile_cache)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Three classes of JPEG and PNG files, in mixed sizes, encodings and orientations."""
    root = tmp_path_factory.mktemp("photos")
    for index in range(13):
        image = scene(41 + index * 29 % 60, 37 + index * 47 % 90, seed=index)
        stem = root / ("ants", "bees", "cats")[index % 3] / f"{index:02}"
        if index % 5 == 4:
            save(image, stem.with_suffix(".png"))
        else:
            save(
                image.convert("L") if index == 7 else image,
                stem.with_suffix(".jpg"),
                orientation=6 if index == 3 else None,
                subsampling=index // 2 % 3,
                progressive=index == 5,
                quality=90,
            )
    return root


@pytest.fixture(scope="session")
def photo_files(photos):
    """In the order of image_folder."""
    return sorted(photos.glob("*/*"))


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the names of tests, and the bytes of a gzip hold the time."""
    return argname if isinstance(val, bytes) else None
