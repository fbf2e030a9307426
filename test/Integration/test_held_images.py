"""A cache that is too small for pixels holds JPEGs compressed, and yields the same."""

import pytest
from harness import parameters
from pictures import save, scene

PROGRAM = """
fn view(image) { random_resized_crop(image, [8, 8]) }
fn decoded(root: string) { image_folder(root).shuffle().map(s => decode_image(s.data)) }
fn corner(image) { random_crop(image, [8, 8]) }

pipeline train(root: string) { decoded(root).map(view) }
pipeline cached(root: string) { decoded(root).map(view).cache() }
pipeline files(root: string) {
  image_folder(root).cache().shuffle().map(s => view(decode_image(s.data)))
}
pipeline repeated(root: string) { decoded(root).repeat(9).map(view).cache() }
pipeline top(root: string) { decoded(root).map(i => crop(i, random_int(0, 9), 0, 8, 8)) }
pipeline top_cached(root: string) {
  decoded(root).map(i => crop(i, random_int(0, 9), 0, 8, 8)).cache()
}
pipeline skipping(root: string) { decoded(root).map(corner).cache().ignore_errors() }
"""
COUNT, SIDE, EPOCHS = 12, 160, 4
PIXEL_BYTES = COUNT * SIDE * SIDE * 3


@pytest.fixture(scope="module")
def jpegs(tmp_path_factory):
    root = tmp_path_factory.mktemp("jpegs")
    for index in range(COUNT):
        save(scene(SIDE, SIDE, seed=index), root / "a" / f"{index}.jpg", subsampling=0, quality=85)
    return root


@pytest.fixture
def call(pipec, jpegs):
    program = pipec.write(PROGRAM)

    def make(name, budget=1 << 30, root=jpegs):
        options = ["--epochs", EPOCHS, "--cache-memory", int(budget)]
        return [program, "--pipeline", name, *parameters(root=root), *options]

    return make


def size_of(root):
    return sum(path.stat().st_size for path in root.glob("*/*"))


@pytest.mark.parametrize("name", ["cached", "files"])
def test_each_form_gives_the_same_bits(pipec, call, photos, name):
    expected = pipec.digest(*call("train", root=photos), "-O0")
    for share in (0, 0.5, 1.2, 2, 3, 100):
        assert pipec.digest(*call(name, share * size_of(photos), root=photos)) == expected, share


@pytest.mark.parametrize("name", ["cached", "files"])
def test_all_are_held_compressed_where_their_pixels_would_not_fit(pipec, call, jpegs, name):
    report = pipec.report(*call(name, 1.4 * size_of(jpegs) if name == "cached" else 1 << 30))
    assert (report["files_read"], report["cache_misses"]) == (COUNT, COUNT)
    assert report["decodes"] == EPOCHS * COUNT
    assert report["decoded_pixels"] == pipec.report(*call("train"))["decoded_pixels"]
    # 400 MCUs have 100 entry points of 12 bytes.
    assert size_of(jpegs) + COUNT * 1100 < report["cache_bytes"] < size_of(jpegs) + COUNT * 1500


def test_what_is_left_over_holds_pixels(pipec, call, jpegs):
    budget = PIXEL_BYTES / 2 + 0.7 * size_of(jpegs)
    report = pipec.report(*call("cached", budget))
    assert report["files_read"] == COUNT
    assert report["decodes"] == COUNT // 2 + EPOCHS * (COUNT // 2)
    assert report["cache_bytes"] <= budget


def test_pixels_that_only_just_fit_are_all_held(pipec, call):
    assert pipec.report(*call("cached", 1.01 * PIXEL_BYTES))["decodes"] == COUNT


def test_the_rounds_of_a_repeat_are_not_taken_for_more_images(pipec, call):
    assert pipec.report(*call("repeated", 1.4 * PIXEL_BYTES))["decodes"] == COUNT


def test_a_miss_that_does_not_fit_decodes_only_its_crop(pipec, call):
    uncached = pipec.report(*call("train"))
    assert pipec.report(*call("cached", 0))["decoded_pixels"] == uncached["decoded_pixels"]


@pytest.fixture
def damaged(tmp_path):
    """The last rows of one file are missing, which only a decode that reaches them finds."""
    root = tmp_path / "damaged"
    data = save(scene(SIDE, SIDE), root / "a" / "sound.jpg").read_bytes()
    (root / "a" / "short.jpg").write_bytes(data[:-40] + b"\xff\xd9")
    return root


BUDGETS = [0, 30 << 10, 1 << 30]


@pytest.mark.parametrize("budget", BUDGETS)
def test_damage_shows_as_without_the_cache(pipec, call, damaged, budget):
    expected = pipec.digest(*call("top", root=damaged))
    assert pipec.digest(*call("top_cached", budget, damaged)) == expected
    for data, cause in (
        ((damaged / "a" / "sound.jpg").read_bytes()[:900], "cut short"),
        (b"", "empty"),
    ):
        (damaged / "a" / "short.jpg").write_bytes(data)
        message = pipec.error("run", *call("top_cached", budget, damaged), status=1)
        assert "short.jpg" in message and cause in message and "program.pipe:2:" in message


@pytest.mark.parametrize("budget", BUDGETS)
def test_damage_anywhere_is_skipped_in_every_epoch(pipec, call, damaged, budget):
    report = pipec.report(*call("skipping", budget, damaged))
    assert (report["outputs"], report["skipped"]) == (EPOCHS, EPOCHS)


def test_a_cache_on_disk_below_held_images_outlives_a_change_of_layout(pipec, photos, photo_files):
    source = """pipeline main(root: string) {
      image_folder(root).map(s => decode_image(s.data)).cache()
        .map(image => center_crop(image, [8, 8])).cache("store")
    }"""
    pipec("run", pipec.write(source), "-p", f"root={photos}")
    moved = pipec.write("# A note.\n" + source, "other.pipe")
    assert pipec.report(moved, "-p", f"root={photos}")["disk_cache_hits"] == len(photo_files)
