"""What the standard recipe for photographs promises: equal output, and a cache that is unseen."""

import numpy as np
import pytest
from harness import parameters
from pictures import load

RECIPE = """
fn augment(image: u8[?, ?, 3]) -> f32[3, 24, 24] {
  let view = random_flip(random_resized_crop(image, [24, 24]))
  transpose((f32(view) - [120.5, 115.25, 100.0]) / [58.0, 57.5, 59.25], [2, 0, 1])
}

fn samples(root: string) {
  image_folder(root).shuffle().map(s => {image: augment(decode_image(s.data)), path: s.path})
}

pipeline train(root: string, size: i64 = 4) { samples(root).batch(size) }
pipeline cached(root: string, size: i64 = 4) { samples(root).cache().batch(size) }
pipeline ahead(root: string, size: i64 = 4) { samples(root).prefetch(3).batch(size).prefetch() }
"""


@pytest.fixture
def call(pipec, photos):
    program = pipec.write(RECIPE)
    return lambda name, *options: [program, "--pipeline", name, *parameters(root=photos), *options]


def by_path(batches):
    return {
        path: image
        for batch in batches
        for path, image in zip(batch["path"], batch["image"], strict=True)
    }


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", ["train", "cached"])
def test_the_digest_ignores_level_threads_and_cache(pipec, call, name, level, threads):
    expected = pipec.digest(*call("train", "--epochs", 3))
    assert pipec.digest(*call(name, "--epochs", 3, level, "--threads", threads)) == expected


@pytest.mark.parametrize(
    "variant",
    [
        "ahead",
        "train --memory 1M",
        "train --auto-cache 64M",
        "cached --cache-memory 0",
        "cached --cache-memory 100K",
    ],
)
def test_the_digest_ignores_budgets_and_prefetching(pipec, call, variant):
    expected = pipec.digest(*call("train", "--epochs", 3))
    assert pipec.digest(*call(*variant.split(), "--epochs", 3)) == expected


def test_another_seed_gives_other_output(pipec, call):
    assert len({pipec.digest(*call("train", "--seed", seed)) for seed in (0, 1, 2**63)}) == 3


def test_draws_do_not_depend_on_the_batch_size(pipec, call):
    one, five = (by_path(pipec.outputs(*call("train", "-p", f"size={size}"))) for size in (1, 5))
    assert list(one.items()) == list(five.items())


@pytest.mark.parametrize("name", ["train", "cached"])
def test_each_epoch_has_a_fresh_order_and_fresh_crops(pipec, call, photo_files, name):
    batches = pipec.outputs(*call(name, "--epochs", 3, "-p", "size=100"))
    epochs = [by_path([batch]) for batch in batches]
    assert [sorted(epoch) for epoch in epochs] == [list(map(str, photo_files))] * 3
    assert len({tuple(epoch) for epoch in epochs}) == 3
    for path in epochs[0]:
        assert len({str(epoch[path]) for epoch in epochs}) == 3


def test_flips_are_fresh_after_a_cache(pipec, photos, photo_files):
    body = "image_folder(root).map(s => random_flip(decode_image(s.data))[0, :, 0]).cache()"
    rows = pipec.outputs(pipec.main(body, "root: string"), "-p", f"root={photos}", "--epochs", 30)
    for index, path in enumerate(photo_files):
        top = tuple(load(path)[0, :, 0])
        assert set(map(tuple, rows[index :: len(photo_files)])) == {top, top[::-1]}


@pytest.mark.parametrize("variant", ["cached", "cached --threads 7", "train --auto-cache 64M"])
def test_later_epochs_decode_and_read_nothing(pipec, call, photo_files, variant):
    report = pipec.report(*call(*variant.split(), "--epochs", 3))
    count = len(photo_files)
    assert (report["decodes"], report["files_read"]) == (count, count)
    assert report["cache_hits"] == 2 * count


def test_without_a_cache_every_epoch_decodes(pipec, call, photo_files):
    assert pipec.report(*call("train", "--epochs", 3))["decodes"] == 3 * len(photo_files)


def test_the_cache_holds_u8_pixels(pipec, call, photo_files):
    pixel_bytes = sum(load(path).size for path in photo_files)
    assert pixel_bytes <= pipec.report(*call("cached"))["cache_bytes"] < 1.2 * pixel_bytes


def test_a_small_cache_keeps_what_fits(pipec, call, photo_files):
    # A row that is still being decoded is a hit, so the second epoch alone may decode nothing.
    report = pipec.report(*call("cached", "--epochs", 6, "--cache-memory", "100K"))
    assert 0 < report["cache_bytes"] <= 100 * 1024
    assert len(photo_files) < report["decodes"] < 6 * len(photo_files)


def test_only_the_crop_is_decoded(pipec, call):
    plain, optimized = (pipec.report(*call("train", level)) for level in ("-O0", "-O2"))
    assert optimized["decoded_pixels"] < 0.8 * plain["decoded_pixels"]


def test_a_random_resized_crop_is_a_box_a_crop_and_a_resize(pipec, photos):
    def outputs(expression):
        body = f"image_folder(root).map(s => decode_image(s.data)).map(image => {expression})"
        return pipec.outputs(pipec.main(body, "root: string"), "-p", f"root={photos}")

    by_steps = """{
      let (y, x, h, w) = random_crop_box(shape(image), [0.2, 0.9], [0.5, 2.0])
      resize(crop(image, y, x, h, w), [9, 11])
    }"""
    at_once = "random_resized_crop(image, [9, 11], scale = [0.2, 0.9], ratio = [0.5, 2.0])"
    np.testing.assert_array_equal(outputs(at_once), outputs(by_steps))


def test_a_filter_on_the_size_decodes_only_what_it_keeps(pipec, photos, photo_files):
    def call(ending=""):
        body = f"""image_folder(root).map(s => decode_image(s.data))
          .filter(image => shape(image)[1] > shape(image)[0])
          .map(image => random_crop(image, [8, 8])){ending}"""
        return [pipec.main(body, "root: string"), "-p", f"root={photos}"]

    wide = sum(image.shape[1] > image.shape[0] for image in map(load, photo_files))
    assert 0 < len(pipec.outputs_at_both_levels(*call())) == wide < len(photo_files)
    report = pipec.report(*call())
    assert (report["decodes"], report["decoded_pixels"]) == (wide, wide * 64)
    assert pipec.report(*call(".cache()"), "--epochs", 3)["files_read"] == len(photo_files)
