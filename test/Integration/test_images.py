"""Decoding, cropping and resizing, against Pillow."""

import numpy as np
import pytest
from harness import parameters
from numpy.testing import assert_array_equal
from pictures import assert_resized_like_pillow, difference, load, resized, save, scene
from PIL import Image


def map_files(pipec, root, expression, *options, signature=""):
    """The value of `expression` for each file `s`, by the file's path."""
    body = f"image_folder(root).map(s => (s.path, {expression}))"
    program = pipec.main(body, f"root: string, {signature}")
    results = dict(pipec.outputs_at_both_levels(program, *parameters(root=root), *options))
    assert results
    return results


def test_decoding_equals_pillows(pipec, photos, photo_files):
    results = map_files(pipec, photos, "decode_image(s.data)")
    assert list(results) == list(map(str, photo_files))
    for path, pixels in results.items():
        assert_array_equal(pixels, load(path), path)


def test_other_kinds_of_file(pipec, tmp_path):
    image, folder = scene(23, 31), tmp_path / "root" / "a"
    save(image.convert("CMYK"), folder / "cmyk.jpg")
    save(image, folder / "png-in-disguise.JPEG", format="PNG")
    save(scene(1, 1), folder / "dot.jpg")
    for mode in ("1", "L", "LA", "P", "RGBA"):
        save(image.convert(mode), folder / f"{mode}.png")
    whole = save(image, folder / "whole.jpg")
    (folder / "no-end-marker.jpg").write_bytes(whole.read_bytes()[:-2])

    results = map_files(pipec, folder.parent, "decode_image(s.data)")
    assert results.pop(str(folder / "no-end-marker.jpg")) == results[str(whole)]
    for path, pixels in results.items():
        assert difference(pixels, load(path)).max() <= (1 if "cmyk" in path else 0), path


def test_channels_and_raw_values(pipec, tmp_path):
    path = save(scene(9, 7).quantize(16), tmp_path / "root" / "a" / "mask.png", transparency=3)
    expression = """(
      decode_image(s.data, channels = 4),
      decode_image(s.data, channels = 1),
      decode_image(s.data, channels = 1, raw = true),
    )"""
    [(rgba, gray, indices)] = map_files(pipec, tmp_path / "root", expression).values()
    assert_array_equal(rgba, load(path, "RGBA"))
    assert difference(gray, load(path, "L")).max() <= 1
    assert_array_equal(indices, load(path, "P"))


def test_sixteen_bit_png(pipec, tmp_path):
    values = np.array([[0, 32896, 65535]], np.uint16)
    save(Image.fromarray(values), tmp_path / "root" / "a" / "deep.png")
    expression = "(decode_image(s.data, 1)[0, :, 0], decode_image(s.data, 1, dtype = u16)[0, :, 0])"
    [result] = map_files(pipec, tmp_path / "root", expression).values()
    assert result == [[0, 128, 255], [0, 32896, 65535]]


@pytest.fixture(scope="module")
def oriented(tmp_path_factory):
    """Each EXIF orientation, and the invalid 0, under each chroma subsampling."""
    root = tmp_path_factory.mktemp("oriented")
    for orientation in range(9):
        for subsampling in range(3):
            path = root / "a" / f"{orientation}-{subsampling}.jpg"
            save(scene(53, 75, seed=orientation), path, orientation, subsampling=subsampling)
    return root


@pytest.mark.parametrize(
    "box", [(0, 0, 53, 53), (17, 19, 21, 13), (16, 32, 16, 16), (52, 0, 1, 53), (0, 52, 53, 1)]
)
def test_a_crop_follows_the_orientation(pipec, oriented, box):
    y, x, height, width = box
    results = map_files(
        pipec,
        oriented,
        "crop(decode_image(s.data), y, x, h, w)",
        *parameters(y=y, x=x, h=height, w=width),
        signature="y: i64, x: i64, h: i64, w: i64",
    )
    for path, pixels in results.items():
        assert_array_equal(pixels, load(path)[y : y + height, x : x + width], path)


def test_random_crops_reach_the_decoder_under_each_orientation(pipec, oriented):
    body = """image_folder(root).map(s => {
      let image = decode_image(s.data)
      let (y, x, h, w) = random_crop_box(shape(image), [0.02, 0.3], [0.5, 2.0])
      (s.path, [y, x, h, w], crop(image, y, x, h, w))
    })"""
    call = [pipec.main(body, "root: string"), *parameters(root=oriented), "--epochs", 4]
    outputs = pipec.outputs_at_both_levels(*call)
    for path, (y, x, height, width), pixels in outputs:
        assert_array_equal(pixels, load(path)[y : y + height, x : x + width], path)
    assert pipec.report(*call)["decoded_pixels"] < len(outputs) * 53 * 75 / 2


def test_orientation_can_be_ignored(pipec, oriented):
    results = map_files(pipec, oriented, "center_crop(decode_image(s.data, exif = false), [9, 11])")
    for path, pixels in results.items():
        assert_array_equal(pixels, np.asarray(Image.open(path))[22:31, 32:43], path)


@pytest.mark.parametrize("size", [(1, 1), (7, 33), (32, 32), (41, 37), (130, 3), (111, 150)])
def test_resize(pipec, photos, size):
    results = map_files(
        pipec,
        photos,
        "resize(decode_image(s.data), [h, w])",
        *parameters(h=size[0], w=size[1]),
        signature="h: i64, w: i64",
    )
    expected = np.array([resized(load(path), *size) for path in results])
    assert_resized_like_pillow(list(results.values()), expected)


def test_bicubic_resize(pipec, photos):
    expression = 'resize(decode_image(s.data), [19, 29], method = "bicubic")'
    for path, pixels in map_files(pipec, photos, expression).items():
        assert_resized_like_pillow(pixels, resized(load(path), 19, 29, Image.BICUBIC))


def test_nearest_resize_takes_the_pixel_under_each_centre(pipec, photos):
    # Pillow is no oracle here: where a centre falls on an edge, its rounding errors pick the side.
    expression = 'resize(decode_image(s.data), [19, 29], method = "nearest")'
    for path, pixels in map_files(pipec, photos, expression).items():
        source = load(path)
        rows = (2 * np.arange(19) + 1) * source.shape[0] // (2 * 19)
        columns = (2 * np.arange(29) + 1) * source.shape[1] // (2 * 29)
        assert_array_equal(pixels, source[rows][:, columns], path)


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_resize_keeps_a_float_type(pipec, photos, kind):
    expression = f"resize({kind}(decode_image(s.data)) - 99.5, [13, 50])"
    for path, pixels in map_files(pipec, photos, expression).items():
        expected = resized(load(path).astype(np.float32) - 99.5, 13, 50)
        assert difference(pixels, expected).max() < 1e-3


def test_resize_shorter(pipec, photos):
    for path, pixels in map_files(
        pipec, photos, "resize_shorter(decode_image(s.data), 20)"
    ).items():
        source = load(path)
        height, width = (20 * side // min(source.shape[:2]) for side in source.shape[:2])
        assert_resized_like_pillow(pixels, resized(source, height, width))


def test_resize_antialiases(pipec, tmp_path):
    stripes = np.zeros((64, 64), np.uint8)
    stripes[:, ::4] = 255
    save(Image.fromarray(stripes), tmp_path / "root" / "a" / "stripes.png")
    expression = "resize(decode_image(s.data), [16, 16])"
    [pixels] = map_files(pipec, tmp_path / "root", expression).values()
    assert np.abs(np.array(pixels)[:, 1:-1] - 64).max() <= 1


def test_what_counts_in_an_image_folder(pipec, tmp_path):
    root = tmp_path / "root"
    samples = ["10/A.JPG", "10/deeper/b.png", "2/猫.jpeg"]
    litter = ["10/._A.jpg", "10/.DS_Store", "2/Thumbs.db", "notes.txt", ".ipynb_checkpoints/c.jpg"]
    for name in samples + litter:
        save(scene(4, 4), root / name, format="PNG")
    (root / "linked").symlink_to(root / "2")

    labels = map_files(pipec, root, "s.label")
    names = [*samples, "linked/猫.jpeg"]
    assert labels == {str(root / n): label for n, label in zip(names, [0, 0, 1, 2], strict=True)}
