"""Data and runs of pipec for the campaigns on faults, with the mishaps of mishaps.c."""

import collections
import contextlib
import gzip
import io
import os
import random
import runpy
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from campaigns.campaign import ROOT, Setting

TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Result:
    # None if it hung.
    status: int | None
    output: str
    messages: str

    def __str__(self) -> str:
        ending = "it hung" if self.status is None else f"status {self.status}"
        return f"{ending}: {self.messages.strip()[-3000:]}"


class Workshop:
    """The campaign's folder, in which pipec runs with caches of its own."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.folder = setting.folder
        self.environment = {"PIPEC_CACHE_DIR": str(self.folder / "cache"), "HOME": str(self.folder)}
        self.environment["PIPEC_OVERSUBSCRIBE"] = "1"
        self.environment |= {
            name: value for name, value in os.environ.items() if name in ("PATH", "LD_LIBRARY_PATH")
        }

    def pipec(self, *arguments: object, **mishaps: object) -> Result:
        environment = dict(self.environment)
        if mishaps:
            environment["LD_PRELOAD"] = str(self.setting.build / "lib" / "libtest-mishaps.so")
            environment |= {f"MISHAP_{name.upper()}": str(value) for name, value in mishaps.items()}
        try:
            ended = subprocess.run(
                [self.setting.pipec, *map(str, arguments)],
                cwd=self.folder,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Result(None, "", "")
        return Result(ended.returncode, ended.stdout, ended.stderr)

    def output(self, *arguments: object, **mishaps: object) -> str:
        """Of a run that is only there to prepare."""
        result = self.pipec(*arguments, **mishaps)
        if result.status != 0:
            raise RuntimeError(f"pipec {' '.join(map(str, arguments))}: {result}")
        return result.output

    def count(self, *arguments: object) -> tuple[str, int, int]:
        """The output of an undisturbed run, its steps of writing and its allocations."""
        output = self.output(*arguments, counts="counts")
        steps, allocations = map(int, (self.folder / "counts").read_text().split())
        return output, steps, allocations

    def build(self, name: str, source: str, *options: str) -> str:
        (self.folder / f"{name}.pipe").write_text(source)
        self.output("build", f"{name}.pipe", "-o", f"{name}.so", *options)
        return f"{name}.so"


def photo(rng: random.Random, side: int, suffix: str) -> bytes:
    coarse = Image.frombytes("RGB", (8, 8), rng.randbytes(8 * 8 * 3))
    file = io.BytesIO()
    coarse.resize((rng.randint(side // 2, side), rng.randint(side // 2, side))).save(
        file, Image.registered_extensions()[suffix]
    )
    return file.getvalue()


def write_photos(root: Path, count: int, side: int) -> None:
    rng = random.Random(0)
    for index in range(count):
        suffix = (".jpg", ".jpg", ".png", ".webp")[index % 4]
        path = root / f"class{index % 3}" / f"{index:04}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(photo(rng, side, suffix))


def write_records(root: Path, files: int, count: int) -> None:
    """JSON Lines, each file both plain and in gzip."""
    root.mkdir(parents=True, exist_ok=True)
    for file in range(files):
        numbers = range(file * count, (file + 1) * count)
        text = "".join(f'{{"id": {n}, "text": "{"word " * (n % 23)}"}}\n' for n in numbers).encode()
        (root / f"{file}.jsonl").write_bytes(text)
        (root / f"{file}.gz").write_bytes(gzip.compress(text))


def shard(number: int, count: int, side: int) -> bytes:
    """A WebDataset of photos."""
    rng, file = random.Random(number), io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for index in range(count):
            for suffix, data in (("jpg", photo(rng, side, ".jpg")), ("cls", b"%d" % index)):
                member = tarfile.TarInfo(f"{number}-{index}.{suffix}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@contextlib.contextmanager
def serving(objects: dict[str, bytes]) -> Iterator[str]:
    """Gives the URL of the tests' loopback server."""
    mock = runpy.run_path(str(ROOT / "test" / "Integration" / "mock_storage.py"))
    with mock["MockStorage"]() as server:
        server.objects = objects
        server.requests = collections.deque(maxlen=1)
        yield server.url
