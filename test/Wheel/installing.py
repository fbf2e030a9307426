"""Installs pipec as its users do, and checks that an installation runs examples/photos.pipe."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIPEC_BUILD_DIR", ROOT / "build"))
SYSTEM_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
LLVM = Path("/usr/lib/llvm-22")
PHOTO_COUNT = 10
BATCH_SIZE = 4

READ_PHOTOS = f"""
import hashlib, json, sys
import pipec

params = {{"root": sys.argv[1], "batch_size": {BATCH_SIZE}}}
batches = list(pipec.load("photos.pipe", pipeline="train", params=params, seed=7))
print(json.dumps({{
    "package": pipec.__file__,
    "shapes": [batch["image"].shape for batch in batches],
    "labels": [label for batch in batches for label in batch["label"].tolist()],
    "pixels": hashlib.sha256(b"".join(batch["image"].tobytes() for batch in batches)).hexdigest(),
}}))
"""


def variables(**extra):
    """Pins what pip fetches, and repeats the flags of the build, whose objects ccache holds."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    werror = "PIPEC_WERROR:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
    return inherited | {
        "CMAKE_ARGS": f"-DPIPEC_WERROR={'ON' if werror else 'OFF'}",
        "PIP_CONSTRAINT": (ROOT / "tools/support/python-versions.txt").as_uri(),
        **extra,
    }


def attempt(*command, cwd=None, hidden=(), **extra):
    """Runs a command, to which each path in `hidden` looks like an empty folder or file."""
    command = [str(part) for part in command]
    if hidden:
        command = [*hiding(hidden), *command]
    return subprocess.run(
        command, cwd=cwd, env=variables(**extra), capture_output=True, text=True, timeout=1700
    )


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-8000:]
    return result.stdout


def hiding(paths):
    unshare = ["unshare", "--map-root-user", "--mount"]
    probe = subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", LLVM], capture_output=True)
    if probe.returncode != 0:
        pytest.skip(f"no private mount namespace: {probe.stderr.decode().strip()}")
    # The innermost first, and the files last, since `mount` may need one of those libraries.
    paths = sorted({path.resolve() for path in paths}, key=lambda p: (p.is_dir(), p), reverse=True)
    steps = [
        f"mount {'-t tmpfs none' if path.is_dir() else '--bind /dev/null'} {shlex.quote(str(path))}"
        for path in paths
    ]
    return [*unshare, "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]


def mlir_packages():
    """Their folder, and their libraries in the system's."""
    patterns = ["libLLVM*", "libMLIR*", "liblld*", "libz3*", "libedit*", "libxml2*"]
    return [LLVM, *(path for pattern in patterns for path in SYSTEM_LIBRARIES.glob(pattern))]


def read_photos(python, command, photos, folder, **options):
    """What Python and the command make of the photos, each compiling the program anew."""
    shutil.copy(ROOT / "examples/photos.pipe", folder)
    arguments = f"photos.pipe --pipeline train --seed 7 -p batch_size={BATCH_SIZE}".split()
    calls = {
        "python": [python, "-c", READ_PHOTOS, photos],
        "command": [command, "run", *arguments, "-p", f"root={photos}", "--digest"],
    }
    printed = {}
    for name, call in calls.items():
        cache = folder / f"{name}-cache"
        printed[name] = run(*call, cwd=folder, PIPEC_CACHE_DIR=str(cache), **options)
        shutil.rmtree(cache)
    return json.loads(printed["python"]) | {"digest": printed["command"].strip()}


class Environment:
    """A new virtual environment."""

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "bin/python"
        self.command = folder / "bin/pipec"
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        (self.site_packages,) = folder.glob("lib/*/site-packages")
        self.package = self.site_packages / "pipec"

    def install(self, *arguments):
        run(*self.pip("install"), "--no-compile", *arguments)
        return self

    def pip(self, *arguments):
        return [sys.executable, "-m", "pip", "--python", self.python, *arguments]

    def assert_reads_photos(self, photos, expected, folder, hidden=()):
        actual = read_photos(self.python, self.command, photos, folder, hidden=hidden)
        assert Path(actual.pop("package")).parent == self.package
        assert actual == expected
