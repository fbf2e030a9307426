"""Runs the tests in test/C, each in its own process, and the example in C."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, TIMEOUT_SECONDS, Pipec
from mock_storage import Reply
from pictures import save
from PIL import Image

FOLDER = ROOT / "test" / "C"
SOURCE = "".join(path.read_text() for path in sorted(FOLDER.glob("*Test.c")))
# A case whose name starts with "with" needs something set up, and has a test of its own here.
PLAIN_CASES = re.findall(r"^TEST\((?!with)(\w+)\)", SOURCE, re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, compile_cache, photos):
    pipec = Pipec(tmp_path_factory.mktemp("c"), compile_cache)
    pipec("build", FOLDER / "cases.pipe", "-o", "cases.so")
    (pipec.folder / "photos").symlink_to(photos)
    return pipec.folder


def run(*command, status=0, **options):
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False, **options
    )
    assert result.returncode == status, result.stderr
    return result


def run_case(case, folder, machine, **variables):
    environment = {**machine.environment, **variables}
    run(BUILD / "test" / "C" / "c-interface-test", case, cwd=folder, env=environment)


@pytest.mark.parametrize("case", PLAIN_CASES)
def test_case(case, folder, pipec):
    run_case(case, folder, pipec, PLUGIN=str(BUILD / "lib" / "libtest-plugin.so"))


def test_a_transport_error(folder, pipec, storage):
    storage.meddle = lambda *_: Reply(403)
    url = f"{storage.url}/lines.txt"
    run_case("withStorageARefusalIsATransportError", folder, pipec, REFUSED_URL=url)


def test_a_device_error(folder, no_gpu):
    run_case("withNoGpuARequiredOneIsADeviceError", folder, no_gpu)


def test_a_batch_on_the_device(folder, gpu):
    run_case("withAGpuABatchIsOnTheDevice", folder, gpu.configure(devices=2))


def test_the_example_finds_the_colours(pipec):
    colours = {"lime": [(0, 255, 0)] * 2, "rust": [(200, 60, 0), (100, 40, 20), (150, 50, 10)]}
    for name, photos in colours.items():
        for index, colour in enumerate(photos):
            save(
                Image.new("RGB", (30, 20), colour), pipec.folder / "photos" / name / f"{index}.png"
            )
    pipec("build", ROOT / "examples" / "photos.pipe", "-o", "photos.so")
    example = [BUILD / "bin" / "mean-colours", "photos.so"]

    def scaled(*colour):
        channels = zip(colour, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225], strict=True)
        return " ".join(f"{(value / 255 - mean) / spread:.3f}" for value, mean, spread in channels)

    assert run(*example, "photos", cwd=pipec.folder).stdout.splitlines() == [
        f"lime: 2 photos, mean {scaled(0, 255, 0)}",
        f"rust: 3 photos, mean {scaled(150, 50, 10)}",
    ]
    (pipec.folder / "photos" / "rust" / "1.png").write_bytes(b"damaged")
    message = run(*example, "photos", cwd=pipec.folder, status=1).stderr
    assert re.search(r"photos\.pipe:\d+:\d+: error: .*rust/1\.png", message, re.DOTALL)
