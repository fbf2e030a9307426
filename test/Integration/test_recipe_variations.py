"""Image recipes with other constants, sizes, orders, layouts and types, against NumPy."""

import gzip

import numpy as np
import pytest
from harness import parameters
from numpy.testing import assert_array_equal
from pictures import assert_resized_like_pillow, load, resized

f16, f32, f64 = np.float16, np.float32, np.float64
MEAN, STD = [101.5, 93.25, 140.1], [61.3, 47.0, 55.7]
CONSTANTS = f"const MEAN = {MEAN}\nconst STD = {STD}\n"


def bf16(values):
    """Rounds to the nearest bf16, ties to even."""
    bits = f32(values).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype(np.uint32).view(f32)


def normalized(x):
    return (f32(x) - f32(MEAN)) / f32(STD)


def chw(x):
    return x.transpose(2, 0, 1)


def unbatched(batches):
    return [row for batch in batches for row in batch]


# What becomes of the pixels `x`, in the language and in NumPy. Each must match exactly.
TAILS = {
    "transpose((f32(flip(x)) - MEAN) / STD, [2, 0, 1])": lambda x: chw(normalized(x[:, ::-1])),
    "flip((f32(x) - MEAN) / STD)": lambda x: normalized(x)[:, ::-1],
    "f32(transpose(x, [2, 1, 0])) / 127.5 - 1.0": lambda x: f32(x.T) / f32(127.5) - f32(1),
    "f32(x) * 0.0039 + 0.25": lambda x: f32(x) * f32(0.0039) + f32(0.25),
    "f16(transpose((f32(x) - MEAN) / STD, [2, 0, 1]))": lambda x: f16(chw(normalized(x))),
    "(f16(x) - MEAN) / STD": lambda x: (f16(x) - f16(MEAN)) / f16(STD),
    "bf16(transpose((f32(x) - MEAN) / STD, [2, 0, 1]))": lambda x: bf16(chw(normalized(x))),
    "bf16(x) / 7.0 - 3.0": lambda x: bf16(bf16(f32(x) / f32(7)) - f32(3)),
    "transpose((f64(x) - MEAN) / STD, [1, 2, 0])": lambda x: ((x - MEAN) / STD).transpose(1, 2, 0),
    "transpose(flip(x), [2, 0, 1])": lambda x: chw(x[:, ::-1]),
    "x * 3 + 200": lambda x: x * np.uint8(3) + np.uint8(200),
    "(i16(x) - 128) // 3": lambda x: (np.int16(x) - 128) // 3,
    "u8(f32(x) * 1.7 - 60.0)": lambda x: np.uint8((f32(x) * f32(1.7) - f32(60)).clip(0, 255)),
    "where(x > 99, clip(i32(x), 120, 180), -1)": lambda x: np.where(x > 99, x.clip(120, 180), -1),
    "pad(flip(x), [[1, 0], [2, 3], [0, 1]], value = 7)": lambda x: np.pad(
        x[:, ::-1], [(1, 0), (2, 3), (0, 1)], constant_values=7
    ),
    "transpose(pad((f32(x) - MEAN) / STD, [[2, 2], [0, 1], [0, 0]]), [2, 0, 1])": lambda x: chw(
        np.pad(normalized(x), [(2, 2), (0, 1), (0, 0)])
    ),
    "f32(x[1:, :5, 0]) - f32(x[:-1, :5, 2])": lambda x: f32(x[1:, :5, 0]) - f32(x[:-1, :5, 2]),
}


@pytest.mark.parametrize("tail", TAILS)
def test_steps_after_a_crop(pipec, photos, photo_files, tail):
    program = pipec.write(
        f"""{CONSTANTS}
        pipeline main(root: string) {{
          image_folder(root).map(s => crop(decode_image(s.data), 3, 2, 13, 35))
            .map(x => {tail}).batch(5)
        }}"""
    )
    rows = unbatched(pipec.outputs_at_both_levels(program, *parameters(root=photos)))
    assert_array_equal(rows, [TAILS[tail](load(path)[3:16, 2:37]) for path in photo_files])


def check_random_recipe(pipec, photos, size, signature="", **bindings):
    """The whole recipe, with its draws exposed so that Pillow can follow them."""
    program = pipec.write(
        f"""{CONSTANTS}
        pipeline main(root: string, {signature}) {{
          image_folder(root).shuffle().map(s => {{
            let image = decode_image(s.data)
            let (y, x, h, w) = random_crop_box(shape(image), [0.1, 1.0], [0.6, 1.6])
            let view = random_flip(resize(crop(image, y, x, h, w), {size}))
            (s.path, [y, x, h, w], transpose((f32(view) - MEAN) / STD, [2, 0, 1]))
          }}).batch(3)
        }}"""
    )
    actual, expected = [], []
    for batch in pipec.outputs_at_both_levels(program, *parameters(root=photos, **bindings)):
        for path, (y, x, h, w), planes in zip(*batch, strict=True):
            pixels = np.rint(np.transpose(planes, (1, 2, 0)) * STD + MEAN)
            assert_array_equal(planes, chw(normalized(pixels)))
            view = resized(load(path)[y : y + h, x : x + w], *pixels.shape[:2])
            actual.append(pixels)
            expected.append(min(view, view[:, ::-1], key=lambda v: np.abs(v - pixels).sum()))
    assert_resized_like_pillow(actual, np.array(expected))
    return actual[0].shape[:2]


@pytest.mark.parametrize("size", [(1, 1), (5, 3), (17, 67), (64, 48)])
def test_sizes_that_are_constants(pipec, photos, size):
    assert check_random_recipe(pipec, photos, list(size)) == size


@pytest.mark.parametrize("size", [(1, 2), (9, 31), (40, 64)])
def test_sizes_that_are_parameters(pipec, photos, size):
    signature = "rows: i64, columns: i64"
    bindings = {"rows": size[0], "columns": size[1]}
    assert check_random_recipe(pipec, photos, "[rows, columns]", signature, **bindings) == size


@pytest.mark.parametrize(
    "steps",
    [
        ".map(x => center_crop(resize_shorter(x, 30), [21, 27])).batch(4).map(b => f32(b) - MEAN)",
        ".map(x => resize(flip((f32(x) - MEAN) / STD), [11, 14])).batch(6, drop_remainder = true)",
        ".map(x => (random_crop(x, [8, 9]), random_crop(flip(x), [5, 4]), shape(x))).batch(2)",
        ".map(x => resize(x, [16, 16])).map(x => random_flip(x)).shuffle(4).cache().batch(3)",
        ".map(x => f32(random_crop(x, [7, 7])) * random_uniform([3])).batch(2).batch(2, true)",
    ],
)
def test_other_orders_agree_across_levels(pipec, photos, steps):
    program = pipec.write(
        f"""{CONSTANTS}
        pipeline main(root: string) {{
          image_folder(root).map(s => decode_image(s.data)){steps}
        }}"""
    )
    assert len(pipec.outputs_at_both_levels(program, *parameters(root=photos), "--epochs", 2)) >= 4


@pytest.mark.parametrize(
    ("height", "width", "channels", "margin"), [(28, 28, 1, 4), (7, 9, 3, 2), (1, 2, 2, 1)]
)
def test_small_images_from_records(pipec, height, width, channels, margin):
    count, shape = 150, [height, width, channels]
    images = np.random.default_rng(0).integers(1, 256, (count, *shape), np.uint8)
    (pipec.folder / "images.gz").write_bytes(gzip.compress(bytes(16) + images.tobytes()))
    (pipec.folder / "labels").write_bytes(bytes(8) + bytes(range(count)))
    padding = [[margin, margin], [margin, margin], [0, 0]]
    program = pipec.main(
        f"""zip(fixed_records("images.gz", {images[0].size}, header = 16),
                fixed_records("labels", 1, header = 8))
          .cache()
          .shuffle(100)
          .map((x, y) => {{
            let shifted = random_crop(pad(decode_raw(x, u8{shape}), {padding}), {shape[:2]})
            ((f32(random_flip(shifted)) - 33.3) / 78.5, i64(decode_raw(y, u8)))
          }})
          .batch(64)"""
    )
    batches = pipec.outputs_at_both_levels(program, "--epochs", 2)
    labels = unbatched(labels for _, labels in batches)
    assert sorted(labels[:count]) == sorted(labels[count:]) == list(range(count))

    shifts = range(2 * margin + 1)
    draws = set()
    for row, label in zip(unbatched(rows for rows, _ in batches), labels, strict=True):
        padded = (f32(np.pad(images[label], padding)) - f32(33.3)) / f32(78.5)
        views = {
            padded[y : y + height, x : x + width][:, ::step].tobytes(): (y, x, step)
            for y in shifts
            for x in shifts
            for step in (1, -1)
        }
        draws.add(views[f32(row).tobytes()])
    assert {x for _, x, _ in draws} == set(shifts)
    assert {step for _, _, step in draws} == {1, -1}
