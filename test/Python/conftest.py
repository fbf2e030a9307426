"""The fixtures that the tests of the Python package share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIPEC_BUILD_DIR", ROOT / "build")).resolve()
TIMEOUT_SECONDS = 240

sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """A compile cache of the tests' own, and no rank. Child processes inherit both."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIPEC_CACHE_DIR", str(tmp_path_factory.mktemp("compile-cache")))
        patch.setenv("PYTHONPATH", str(BUILD / "python"))
        patch.setenv("JAX_PLATFORMS", "cpu")
        for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def build_folder():
    return BUILD


@pytest.fixture
def run_script(tmp_path):
    """Runs Python source in a new interpreter, in `tmp_path`, with more variables if given."""

    def run(source, *arguments, status=0, **variables):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        result = subprocess.run(
            [sys.executable, script, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert result.returncode == status, f"status {result.returncode}:\n{result.stderr}"
        return result

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Twelve small JPEG files in the classes ants, bees and cats."""
    import numpy as np
    from PIL import Image

    root = tmp_path_factory.mktemp("photos")
    for index in range(12):
        folder = root / ("ants", "bees", "cats")[index % 3]
        folder.mkdir(exist_ok=True)
        coarse = np.random.default_rng(index).integers(0, 256, (6, 6, 3), dtype=np.uint8)
        Image.fromarray(coarse).resize((48 + 5 * index, 64)).save(folder / f"{index:02}.jpg")
    return root
