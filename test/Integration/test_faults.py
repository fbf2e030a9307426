"""Faulty data ends a run with a message that names the place and the cause."""

import gzip
import json
import struct
import zlib

import pytest
from harness import parameters
from pictures import save, scene

LEVELS = ["-O0", "-O2"]


@pytest.fixture
def recipe(pipec):
    return pipec.write(
        """
        pipeline main(root: string, batch_size: i64 = 1) {
          image_folder(root)
            .map(s => random_resized_crop(decode_image(s.data), [2, 2]))
            .batch(batch_size)
        }
        """
    )


def with_huge_header(png):
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


DAMAGE = {
    "empty.jpg": lambda data: b"",
    "text.jpg": lambda data: b"<html>404</html>",
    "cut.jpg": lambda data: data[: len(data) // 2],
    "headless.jpg": lambda data: data[:20] + bytes(300) + data[-2:],
    "cut.png": lambda data: data[: len(data) // 2],
    "corrupt.png": lambda data: data[:60] + bytes(200) + data[260:],
    "huge.png": with_huge_header,
}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", DAMAGE)
def test_a_bad_image_is_named_when_delivery_reaches_it(pipec, recipe, name, level):
    for good in ("0.jpg", "1.jpg", "z.jpg"):
        save(scene(64, 64), pipec.folder / "root" / "a" / good)
    bad = save(scene(64, 64), pipec.folder / "root" / "a" / name)
    bad.write_bytes(DAMAGE[name](bad.read_bytes()))

    result = pipec("run", recipe, level, "-p", "root=root", "--print", status=1)
    assert result.stderr.startswith("program.pipe:3:")
    assert f"root/a/{name}" in result.stderr
    assert len(result.stdout.splitlines()) == 2
    assert len(pipec.outputs(recipe, level, "-p", "root=root", "--take", 2)) == 2


def test_the_limit_on_pixels_is_adjustable(pipec, recipe):
    save(scene(30, 40), pipec.folder / "root" / "a" / "big.jpg")
    call = ["run", recipe, "-p", "root=root", "--max-pixels"]
    pipec(*call, 1200)
    message = pipec.error(*call, 1199, status=1)
    assert "big.jpg" in message
    assert "1199" in message.replace(",", "")


@pytest.mark.parametrize("root", ["absent", "empty", "program.pipe"])
def test_a_folder_that_has_no_photos_is_named(pipec, recipe, root):
    (pipec.folder / "empty" / "a").mkdir(parents=True)
    assert f"'{root}'" in pipec.error("run", recipe, *parameters(root=root), status=1)


def test_photos_outside_class_folders_get_a_hint(pipec, recipe):
    save(scene(8, 8), pipec.folder / "flat" / "a.jpg")
    assert "subfolder" in pipec.error("run", recipe, "-p", "root=flat", status=1)


@pytest.mark.parametrize("size", [0, -4])
def test_a_senseless_parameter_is_named(pipec, recipe, photos, size):
    bindings = parameters(root=photos, batch_size=size)
    assert "batch_size" in pipec.error("run", recipe, *bindings, status=2)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("steps", "before", "cause"),
    [
        ("map(x => 6 // (3 - x)).batch(2)", [[2, 3]], "zero"),
        ("map(x => [5, 6, 7][x]).prefetch()", [5, 6, 7], "index"),
        ("map(x => [5, 6, 7][: 1 + x // 3]).batch(2)", [[[5], [5]]], "shape"),
    ],
)
def test_a_failure_keeps_its_position(pipec, steps, before, cause, level):
    result = pipec("run", pipec.main(f"range(1000).{steps}"), level, "--print", status=1)
    assert list(map(json.loads, result.stdout.splitlines())) == before
    assert result.stderr.startswith("program.pipe:2:")
    assert cause in result.stderr


def test_a_crop_outside_the_image_names_the_file(pipec):
    save(scene(8, 30), pipec.folder / "root" / "a" / "low.jpg")
    program = pipec.main('image_folder("root").map(s => random_crop(decode_image(s.data), [9, 9]))')
    for level in LEVELS:
        assert "low.jpg" in pipec.error("run", program, level, status=1)


@pytest.mark.parametrize("content", [None, b"12345", gzip.compress(bytes(range(200)))[:-30]])
def test_missing_or_cut_records_are_named(pipec, content):
    if content is not None:
        (pipec.folder / "records.bin").write_bytes(content)
    program = pipec.main('fixed_records("records.bin", 2)')
    assert "records.bin" in pipec.error("run", program, status=1)


def test_all_that_was_skipped_can_be_listed(pipec):
    program = pipec.main("range(30).map(n => [1, 2, 3][n]).ignore_errors()")
    report = pipec.report(program, "--epochs", 2, "--list-skipped", "skipped.txt")
    lines = (pipec.folder / "skipped.txt").read_text().splitlines()
    assert (report["skipped"], len(lines)) == (54, 27)
    for index, line in enumerate(lines, start=3):
        assert line.startswith("program.pipe:2:")
        assert f"index {index} is outside" in line
    assert "no/such" in pipec.error("run", program, "--list-skipped", "no/such", status=2)
