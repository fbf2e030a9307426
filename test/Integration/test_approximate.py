"""`--approximate`: fewer pixels are decoded, for nearly the same image, and always the same one."""

import re

import numpy as np
import pytest
from harness import parameters
from pictures import difference, save, scene
from PIL import Image

PROGRAM = """
fn view(image) { random_flip(random_resized_crop(image, [6, 6])) }
fn decoded(root: string) { image_folder(root).shuffle().map(s => decode_image(s.data)) }

pipeline train(root: string) { decoded(root).map(view) }
pipeline cached_last(root: string) { decoded(root).map(view).cache() }
pipeline cached_between(root: string) { decoded(root).cache().map(view) }
pipeline on_disk(root: string) { decoded(root).cache("store").map(view) }
pipeline skipping(root: string) { decoded(root).map(view).ignore_errors() }
pipeline skipping_cached(root: string) { decoded(root).map(view).cache().ignore_errors() }
pipeline drawn(root: string) {
  decoded(root).map(image => {
    let (y, x, h, w) = random_crop_box(shape(image))
    {box: [y, x, h, w], image: resize(crop(image, y, x, h, w), [6, 6])}
  })
}
pipeline window(root: string, y: i64 = 0, x: i64 = 0, h: i64 = 320, w: i64 = 320, side: i64 = 40) {
  decoded(root).map(image => resize(crop(image, y, x, h, w), [side, side]))
}
pipeline stored(root: string) { decoded(root).map(i => resize_shorter(i, 6)).cache("store") }
"""


@pytest.fixture
def call(pipec, photos):
    program = pipec.write(PROGRAM)

    def make(name, *options, root=photos, **values):
        return [program, "--pipeline", name, *parameters(root=root, **values), *options]

    return make


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


@pytest.mark.parametrize(
    ("h", "w", "decoded"),
    [(320, 320, 40 * 40), (319, 320, 80 * 80), (320, 158, 160 * 79), (320, 79, 320 * 79)],
)
def test_the_reduced_window_is_never_smaller_than_the_output(pipec, call, root, h, w, decoded):
    save(scene(320, 320), root / "a" / "1.jpg")
    report = pipec.report(*call("window", "--approximate", root=root, h=h, w=w))
    assert report["decoded_pixels"] == decoded


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_window_off_the_grid_does_not_shift(pipec, call, root, orientation):
    # No side is a multiple of 8, and the slopes are steep enough to show one full-size pixel.
    y, x = np.mgrid[:331, :347]
    waves = [np.sin(y / 16), np.sin(x / 16), np.sin((x + y) / 23)]
    image = Image.fromarray((128 + 120 * np.dstack(waves)).astype(np.uint8))
    save(image, root / "a" / "1.jpg", orientation, quality=98, subsampling=0)

    def output(*options, y=13, x=20):
        window = {"y": y, "x": x, "h": 301, "w": 290, "side": 24}
        return np.array(pipec.outputs(*call("window", *options, root=root, **window))[0])

    exact = output()
    error = difference(output("--approximate"), exact).mean()
    assert 0 < error < difference(output(y=14, x=21), exact).mean() / 2


def test_other_formats_and_small_jpegs_stay_exact(pipec, call, root):
    for name in ("1.png", "2.webp", "3.bmp"):
        save(scene(90, 80), root / "a" / name)
    save(scene(11, 11), root / "a" / "4.jpg")
    exact = pipec.digest(*call("train", root=root))
    assert pipec.digest(*call("train", "--approximate", root=root)) == exact


def test_draws_are_those_of_the_exact_program(pipec, call):
    exact, approximate = (pipec.outputs(*call("drawn", *flag)) for flag in ([], ["--approximate"]))
    assert [row["box"] for row in approximate] == [row["box"] for row in exact]
    images = [np.array([row["image"] for row in rows]) for rows in (exact, approximate)]
    assert 0 < difference(*images).mean() < 8


@pytest.mark.parametrize(
    "variant",
    [
        "train --threads 1",
        "train --threads 7",
        "train --auto-cache 64M",
        "cached_last",
        "cached_last --cache-memory 0",
        "cached_last --cache-memory 80K",
        "cached_between",
        "on_disk",
        "skipping",
        "skipping_cached --cache-memory 30K",
    ],
)
def test_the_output_ignores_threads_and_caches(pipec, call, variant):
    expected = pipec.digest(*call("train", "--approximate", "--epochs", 3))
    assert expected != pipec.digest(*call("train", "--epochs", 3))
    assert pipec.digest(*call(*variant.split(), "--approximate", "--epochs", 3)) == expected


def test_a_cache_on_disk_keeps_exact_and_approximate_rows_apart(pipec, call):
    exact = pipec.digest(*call("stored"))
    assert pipec.digest(*call("stored", "--approximate")) != exact
    assert pipec.digest(*call("stored")) == exact
    assert pipec.report(*call("stored", "--approximate"))["decodes"] == 0


@pytest.mark.parametrize("name", ["skipping", "skipping_cached"])
def test_damage_outside_the_crop_is_still_skipped(pipec, call, root, name):
    save(scene(200, 200), root / "a" / "sound.jpg")
    data = (root / "a" / "sound.jpg").read_bytes()
    (root / "a" / "short.jpg").write_bytes(data[:-40] + b"\xff\xd9")
    report = pipec.report(*call(name, "--approximate", "--epochs", 12, root=root))
    assert (report["outputs"], report["skipped"]) == (12, 12)


def test_errors_are_those_of_the_exact_program(pipec, call, root):
    save(scene(320, 320), root / "a" / "1.jpg")
    for values, options in (({"h": 0}, []), ({"y": 9}, []), ({}, ["--max-pixels", 9999])):
        exact, approximate = (
            pipec.error("run", *call("window", *options, *flag, root=root, **values), status=1)
            for flag in ([], ["--approximate"])
        )
        assert re.findall("error: .*", approximate) == re.findall("error: .*", exact) != []


def test_it_says_where_it_has_no_effect(pipec, call):
    assert "no effect at -O0" in pipec("run", *call("train", "--approximate", "-O0")).stderr
    pipec("build", pipec.main("range(2)"), "-o", "out.so")
    assert "--approximate has no effect on an" in pipec("run", "out.so", "--approximate").stderr


def test_what_stands_between_a_crop_and_its_resize_changes_no_pixel(pipec, root):
    def digest(between, *options):
        crops = "image_folder(root).map(s => center_crop(decode_image(s.data), [100, 100]))"
        program = pipec.main(f"{crops}{between}.map(i => resize(i, [12, 12]))", "root: string")
        return pipec.digest(program, "-p", f"root={root}", "--approximate", *options)

    save(scene(120, 130), root / "a" / "1.jpg")
    unfused = digest("", "--disable-pass", "pipe-fuse-maps")
    assert digest("") == digest(".cache()") == digest(".prefetch()") == unfused
