"""The standard library's transforms, compared at both levels with what torchvision recorded."""

import re

import numpy as np
import pytest
import torchvision_cases as cases
from arrays import kind_of
from numpy.testing import assert_allclose, assert_array_equal

FLOAT_TOLERANCE = 2e-5


@pytest.fixture(scope="module")
def recorded():
    return cases.load_fixture()


def program_on(pipec, x, rest, *, static=True, items=""):
    """A pipeline that goes on from a dataset of `x` alone. Unless `static`, its extents are `?`."""
    (pipec.folder / "x").write_bytes(x.tobytes())
    extents = [str(n) if static else f"n[{axis}]" for axis, n in enumerate(x.shape)]
    return pipec.write(
        f"""import "std/vision.pipe"
        const WHITE = {255.0 if x.dtype == "uint8" else 1.0}
        {items}
        pipeline main(n: i64[{x.ndim}] = {list(x.shape)}) {{
          fixed_records("x", {x.nbytes})
            .map(r => reshape(decode_raw(r, {kind_of(x)}[?]), [{", ".join(extents)}]))
            {rest}
        }}"""
    )


def compute(pipec, x, expressions, **options):
    program = program_on(pipec, x, f".map(x => ({', '.join(expressions)},))", **options)
    [values] = pipec.outputs_at_both_levels(program)
    return values


def check_cases(pipec, recorded, kind, x, group, static):
    """Element `i` has row `i` of each case's arguments, which are so known only at run time."""
    rows = max(len(case.arguments) for case in group)
    fields = [
        f"{{ let a = f32({[list(row) for row in case.arguments]})[i % {len(case.arguments)}]; "
        f"{case.expression} }}"
        for case in group
    ]
    rest = f".repeat({rows}).enumerate().map((i, x) => ({', '.join(fields)},))"
    outputs = pipec.outputs_at_both_levels(program_on(pipec, x, rest, static=static))
    for field, case in enumerate(group):
        for row, arguments in enumerate(case.arguments):
            actual, wanted = np.array(outputs[row][field]), recorded[f"{kind}/{case.name}/{row}"]
            what = f"{case.name} with {arguments}"
            assert actual.shape == wanted.shape, what
            if x.dtype == "uint8":
                assert_allclose(actual, wanted, rtol=0, atol=case.levels, err_msg=what)
                assert np.abs(actual - wanted).mean() <= 0.05 * case.levels, what
            else:
                wanted = wanted * cases.FLOAT_UNIT
                assert_allclose(actual, wanted, rtol=0, atol=FLOAT_TOLERANCE, err_msg=what)


@pytest.mark.parametrize("group", cases.TRANSFORMS)
@pytest.mark.parametrize(
    ("kind", "static"),
    [("rgb-u8", True), ("rgb-f32", False), ("gray-u8", False), ("gray-f32", True)],
)
def test_a_transform_agrees_with_torchvision(pipec, recorded, group, kind, static):
    check_cases(pipec, recorded, kind, cases.IMAGES[kind], cases.TRANSFORMS[group], static)


def test_every_magnitude_rounds_as_in_torchvision(pipec, recorded):
    check_cases(pipec, recorded, "ramp", cases.RAMP, cases.EVERY_MAGNITUDE, static=True)


def distance(samples, quantiles):
    """Kolmogorov's distance between two distributions, which overlooks rounding."""
    slack = 1e-4
    below = (samples[:, None] < quantiles - slack).mean(axis=0)
    up_to = (samples[:, None] <= quantiles + slack).mean(axis=0)
    levels = cases.LEVELS[:, None]
    return max((below - levels).max(), (levels - up_to).max())


DRAWN = [*cases.RANDOM, *cases.RANDOM_MIXES]
# These show that a slightly different distribution would be noticed.
NEAR_MISSES = {
    "random_invert(x, p = 0.58)": "random_invert(x)",
    "random_erasing(x, scale = [0.02, 0.25])": "random_erasing(x)",
}


@pytest.fixture
def draws(pipec):
    fields = ", ".join(f"summarize({expression})" for expression in [*DRAWN, *NEAR_MISSES])
    return program_on(pipec, cases.PROBE, f".repeat().map(x => ({fields}))", items=cases.SUMMARY)


def test_the_random_transforms_have_torchvisions_distributions(pipec, recorded, draws):
    # Two samples of these sizes from one distribution are further apart once in 100,000 times.
    limit = 0.043
    outputs = np.array(pipec.outputs(draws, "--take", 10_000))
    for field, expression in enumerate([*DRAWN, *NEAR_MISSES]):
        found = distance(outputs[:, field], recorded[NEAR_MISSES.get(expression, expression)])
        assert (found < limit) == (expression in DRAWN), f"{expression}: {found}"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_seed_draws_what_it_always_has(pipec, draws, level):
    """Seeded output is released behaviour, so the library must keep its sites and arithmetic."""
    assert pipec.digest(draws, level, "--take", 100) == "1f341cd8d7a2cc8d337cd5d4410c3905"


@pytest.mark.parametrize("static", [False, True])
def test_mixes_agree_with_torchvision(pipec, recorded, static):
    labels = cases.BATCH_LABELS
    planes = "transpose(x, [0, 3, 1, 2])"
    mixes = compute(
        pipec,
        cases.BATCH,
        [
            f"apply_mixup(x, {labels}, 0.3, 4)",
            f"apply_mixup(x, one_hot({labels}, 4), 0.3)",
            f"apply_cutmix(x, u8({labels}), (1, 2, 3, 4), 4)",
            f'apply_cutmix({planes}, one_hot({labels}, 4, u8), (1, 2, 3, 4), layout = "chw")',
            f"apply_mixup(u8(x * 255), {labels}, 0.3, 4)",
        ],
        static=static,
    )
    mixes[3][0] = np.moveaxis(mixes[3][0], 1, 3)
    assert_allclose(mixes.pop()[0], recorded["mixup/images"] * 255, atol=1.5)
    for name, (images, weights) in zip(["mixup"] * 2 + ["cutmix"] * 2, mixes, strict=True):
        assert_allclose(images, recorded[f"{name}/images"], atol=1e-6)
        assert_allclose(weights, recorded[f"{name}/labels"], atol=1e-6)


def test_a_random_mix_gives_labels_the_share_of_their_pixels(pipec):
    x = np.repeat(np.arange(2, dtype="float32"), 35).reshape(2, 5, 7, 1)
    rest = ".repeat(20).map(x => (mixup(x, [0, 1], 2), cutmix(x, [0, 1], 2)))"
    for mixes in pipec.outputs(program_on(pipec, x, rest)):
        for images, labels in mixes:
            assert_allclose(np.mean(images, axis=(1, 2, 3)), np.array(labels)[:, 1], atol=1e-6)


def test_both_layouts_are_normalized_and_erased_alike(pipec, recorded):
    statistics = "[0.4, 0.5, 0.6], [0.2, 0.3, 2]"
    calls = [f"normalize(#, {statistics}", "random_erasing(#, 1, value = [1, 2, 3]"]
    last = compute(pipec, cases.BATCH[0], [call.replace("#", "x") + ")" for call in calls])
    planes = "transpose(x, [2, 0, 1])"
    first = compute(
        pipec, cases.BATCH[0], [call.replace("#", planes) + ', layout = "chw")' for call in calls]
    )
    assert_allclose(last[0], recorded["normalize"], atol=1e-6)
    assert np.max(last[1]) == 3
    assert_array_equal(np.moveaxis(first, 1, 3), last)


SCENE = f"""
fn scene_of(x) {{
  make_scene(x, boxes = {cases.BOXES.tolist()}, mask = x[:, :, :1] // 32)
}}
"""


@pytest.mark.parametrize("static", [False, True])
def test_boxes_and_masks_move_as_in_torchvision(pipec, recorded, static):
    expressions = [f"{{ let s = scene_of(x); {move} }}" for move in cases.SCENES]
    scenes = compute(pipec, cases.IMAGES["rgb-u8"], expressions, static=static, items=SCENE)
    for move, scene in zip(cases.SCENES, scenes, strict=True):
        levels = 2 if "resize" in move else 0
        assert_allclose(scene["image"], recorded[f"{move}/image"], atol=levels, err_msg=move)
        assert_allclose(scene["boxes"], recorded[f"{move}/boxes"], atol=1e-4, err_msg=move)
        assert_array_equal(scene["mask"], recorded[f"{move}/mask"], move)


def test_a_random_view_keeps_image_box_and_mask_together(pipec):
    x = np.zeros((40, 50, 1), "uint8")
    x[5:20, 8:30] = 255
    rest = """.repeat(60)
      .map(x => random_crop_scene(make_scene(x, [[8, 5, 30, 20]], x), [30, 35]))
      .map(s => random_vertical_flip_scene(random_flip_scene(s)))
      .map(s => random_resized_crop_scene(s, [32, 32], method = "nearest"))
      .map(s => (s, valid_box_indices(s.boxes, min_size = 2)))"""
    outputs = pipec.outputs_at_both_levels(program_on(pipec, x, rest, static=False))
    for scene, valid in outputs:
        assert scene["image"] == scene["mask"]
        [[left, top, right, bottom]] = scene["boxes"]
        assert valid == ([0] if min(right - left, bottom - top) >= 2 else [])
        if valid:
            ys, xs, _ = np.nonzero(scene["mask"])
            found = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
            assert_allclose(found, [left, top, right, bottom], atol=0.501)
    assert len({str(scene["boxes"]) for scene, _ in outputs}) > 40
    assert [] in [valid for _, valid in outputs]


def test_a_scene_needs_neither_boxes_nor_a_mask(pipec):
    x = cases.IMAGES["gray-u8"]
    [scene] = compute(pipec, x, ['resize_scene(flip_scene(make_scene(x)), [14, 21], "nearest")'])
    assert_array_equal(scene["image"], x[:, ::-1])
    assert np.size(scene["boxes"]) == np.size(scene["mask"]) == 0


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 5, 3)])
def test_a_flat_or_tiny_image_stays_as_it_is(pipec, shape):
    x = np.full(shape, 77, "uint8")
    calls = ["equalize(x)", "autocontrast(x)", "adjust_sharpness(x, 2)", "adjust_hue(x, 0.2)"]
    calls += ["gaussian_blur(x, 1)", "random_erasing(x, 1, scale = [1, 1], ratio = [1, 1])"]
    for result in compute(pipec, x, calls, static=False):
        assert_array_equal(result, x)


def test_bilinear_fill_is_blended_once(pipec):
    x = np.full((1, 2, 3), 200, "uint8")
    call = 'affine(x, translate = [0.5, 0], interpolation = "bilinear", fill = [0, 100, 250])'
    assert compute(pipec, x, [call]) == [[[[100, 150, 225], [200, 200, 200]]]]


def test_pixel_types_convert_there_and_back(pipec):
    calls = [f"to_dtype(invert(to_dtype(x, {kind})), u8)" for kind in ("u8", "f16", "f32", "f64")]
    for call, result in zip(calls, compute(pipec, cases.RAMP, calls), strict=True):
        assert_allclose(result, 255 - cases.RAMP, rtol=0, atol=1 if "f16" in call else 0)


def test_an_argument_may_be_a_value_of_any_fitting_type(pipec):
    calls = [
        "posterize(x, #8)",
        "gaussian_blur(x, #5, @1.5)",
        "color_jitter(x, @0.5, [@0.5, @2.0], hue = @0.25)",
        "rand_augment(x, #3, #20, #21, fill = #7)",
        "random_affine(x, #30, [@0.25, @0.5], [@0.5, @2.0], #10)",
        "random_erasing(x, @1.0, [@0.25, @0.5], value = #9)",
        "apply_cutmix(stack([x, x // 2]), [#0, #1], (#1, #1, #2, #3), #2)",
        "random_crop_scene(make_scene(x, [[#1, #1, #9, #9]]), [#8, #8])",
    ]

    def results(integer, real):
        typed = [re.sub(r"@([\d.]+)", real, re.sub(r"#(\d+)", integer, call)) for call in calls]
        rest = f".map(x => ({', '.join(typed)}))"
        return pipec.outputs(program_on(pipec, cases.IMAGES["rgb-u8"], rest), "-O0")

    assert results(r"u8(\1)", r"f64(\1)") == results(r"\1", r"\1")


@pytest.mark.parametrize(("kind", "tolerance"), [("f16", 0.01), ("f64", 1e-6)])
def test_other_floats_are_transformed_like_f32(pipec, kind, tolerance):
    calls = ["color_jitter(#, 0.4, 0.4, 0.4, 0.1)", "adjust_sharpness(autocontrast(#), 1.5)"]
    calls += [
        'rotate(gaussian_blur(#, 3), 10, "bilinear")',
        "random_erasing(normalize(#, 1, 2), 1)",
    ]
    wanted, actual = (
        compute(pipec, cases.IMAGES["rgb-f32"], [call.replace("#", x) for call in calls])
        for x in ("x", f"{kind}(x)")
    )
    assert_allclose(actual, wanted, rtol=0, atol=tolerance)


def test_a_mask_of_wide_integers_is_warped_exactly(pipec):
    mask = np.arange(12, dtype="int32").reshape(3, 4, 1) + 2**30
    turned, moved = compute(
        pipec, mask, ["rotate(x, 90, expand = true)", "affine(x, translate = [3, 0], fill = -1)"]
    )
    assert_array_equal(turned, np.rot90(mask))
    assert_array_equal(moved, np.concatenate([np.full((3, 3, 1), -1), mask[:, :1]], axis=1))


def test_an_image_may_have_no_boxes(pipec):
    rest = """.map(x => random_resized_crop_scene(make_scene(x, fill([n[2] - 3, 4], 0)), [4, 4]))
      .map(s => s.boxes[valid_box_indices(s.boxes)])"""
    assert pipec.outputs_at_both_levels(program_on(pipec, cases.IMAGES["rgb-u8"], rest)) == [[]]
