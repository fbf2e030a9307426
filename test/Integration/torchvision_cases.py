"""Each transform of the standard library beside its counterpart in torchvision.

record_torchvision.py runs the Python side and stores the results. The tests run the pipec side.
In a counterpart, `T` is torchvision.transforms.v2 and `F` its functional module.
"""

import io
import lzma
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FIXTURE = Path(__file__).parent / "Inputs" / "torchvision.npz.xz"
# Floats are stored as multiples of this.
FLOAT_UNIT = 2.0**-17
LEVELS = np.linspace(0.01, 0.99, 50)


def load_fixture():
    return dict(np.load(io.BytesIO(lzma.decompress(FIXTURE.read_bytes()))))


def make_image(height, width, channels, dtype):
    """Slopes, edges and grain, with a gray pixel and room at both ends of the range."""
    y, x, k = np.indices((height, width, channels))
    levels = 20 + (y * (3 + 4 * k) + x * (9 - 3 * k) + 60 * k) % 190 + (x * y * 7 + k) % 5 * 6
    levels[1, 2] = 100
    return levels.astype(dtype) if dtype == "uint8" else (levels / 256.3).astype(dtype)


IMAGES = {
    "rgb-u8": make_image(19, 29, 3, "uint8"),
    "rgb-f32": make_image(11, 13, 3, "float32"),
    "gray-u8": make_image(14, 21, 1, "uint8"),
    "gray-f32": make_image(16, 18, 1, "float32"),
}


@dataclass(frozen=True)
class Case:
    """`x` is the image, and `a` each row of `arguments` in turn. `WHITE` is 255 or 1."""

    name: str
    expression: str
    counterpart: Callable
    arguments: tuple = ((0,),)
    # The greatest difference for u8.
    levels: int = 1


def white(x):
    return 1.0 if x.is_floating_point() else 255.0


def each(*values):
    return tuple((value,) for value in values)


def adjustment(name, *factors):
    function = f"adjust_{name}"
    return Case(
        function,
        f"{function}(x, a[0])",
        lambda T, x, a: getattr(T.functional, function)(x, a[0]),
        each(*factors),
    )


def plain(name, levels=0):
    return Case(name, f"{name}(x)", lambda T, x, a: getattr(T.functional, name)(x), levels=levels)


def jitter(T, x, a):
    factors = dict(zip(("brightness", "contrast", "saturation", "hue"), a[4:], strict=True))
    drawn = {f"{name}_factor": factor for name, factor in factors.items()}
    return T.ColorJitter().transform(x, {"fn_idx": a[:4], **drawn})


def policy_step(policy):
    def step(T, x, a):
        transform = getattr(T, policy)()
        name, (magnitudes, is_signed) = list(transform._AUGMENTATION_SPACE.items())[a[0]]
        table = magnitudes(31, *x.shape[1:])
        amount = 0.0 if table is None else float(table[a[1]]) * (-1 if is_signed and a[2] else 1)
        return transform._apply_image_or_video_transform(
            x, name, amount, transform.interpolation, transform._fill
        )

    return step


def policy_cases(arguments, levels=1):
    return [
        Case(
            name,
            f"apply_{name}(x, i64(a[0]), i64(a[1]), a[2] == 1)",
            policy_step(policy),
            arguments,
            levels,
        )
        for name, policy in (
            ("rand_augment", "RandAugment"),
            ("trivial_augment_wide", "TrivialAugmentWide"),
        )
    ]


def affine(mode, levels):
    return Case(
        f"affine-{mode}",
        f'affine(x, a[0], a[1:3], a[3], a[4:6], "{mode}", center = a[6:])',
        lambda T, x, a: T.functional.affine(
            x, a[0], a[1:3], a[3], a[4:6], T.InterpolationMode(mode), center=a[6:]
        ),
        ((17, 2, -3, 1.23, 11, -7, 5, 6), (-140, 0.3, 0.8, 0.71, 0, 25, 7.2, 4.1)),
        levels,
    )


TRANSFORMS = {
    "color": [
        adjustment("brightness", 0, 0.6, 1.7),
        adjustment("contrast", 0, 0.6, 1.9),
        adjustment("saturation", 0, 0.6, 2.5),
        adjustment("hue", -0.5, -0.07, 0.3),
        adjustment("gamma", 0.5, 2.2),
        plain("rgb_to_grayscale", levels=1),
        plain("invert"),
        plain("autocontrast", levels=1),
        plain("equalize"),
        Case(
            "solarize",
            "solarize(x, a[0] * WHITE)",
            lambda T, x, a: T.functional.solarize(x, a[0] * white(x)),
            each(0.5),
            levels=0,
        ),
        Case(
            "posterize",
            "posterize(x, i64(a[0]))",
            lambda T, x, a: T.functional.posterize(x, a[0]),
            each(0, 3, 8),
            levels=0,
        ),
        Case(
            "color_jitter",
            "apply_color_jitter(x, i64(a[:4]), a[4], a[5], a[6], a[7])",
            jitter,
            ((0, 1, 2, 3, 1.3, 0.7, 1.2, 0.1), (3, 2, 0, 1, 0.8, 1.4, 0.6, -0.05)),
            levels=3,
        ),
    ],
    "filters": [
        adjustment("sharpness", 0, 1.9),
        Case(
            "gaussian_blur",
            "gaussian_blur(x, [7, 3], a)",
            lambda T, x, a: T.functional.gaussian_blur(x, [7, 3], a),
            ((0.1, 2.0), (1.5, 0.7)),
        ),
        Case(
            "gaussian_blur-default",
            "gaussian_blur(x, 5)",
            lambda T, x, a: T.functional.gaussian_blur(x, 5),
        ),
        Case(
            "erase",
            "erase(x, 2, 3, 4, 5, WHITE)",
            lambda T, x, a: T.functional.erase(x, 2, 3, 4, 5, white(x)),
            levels=0,
        ),
    ],
    "geometry": [
        plain("vertical_flip"),
        affine("nearest", levels=0),
        affine("bilinear", levels=1),
        Case(
            "affine-one-shear",
            "affine(x, shear = a[0], fill = WHITE)",
            lambda T, x, a: T.functional.affine(x, 0, [0, 0], 1, a[0], fill=white(x)),
            each(20),
            levels=0,
        ),
        Case(
            "rotate",
            "rotate(x, a[0])",
            lambda T, x, a: T.functional.rotate(x, a[0]),
            each(23, 180),
            levels=0,
        ),
        Case(
            "rotate-expand",
            "rotate(x, a[0], expand = true)",
            lambda T, x, a: T.functional.rotate(x, a[0], expand=True),
            each(-71, 0, 90),
            levels=0,
        ),
    ],
    "policies": policy_cases(tuple((op, 9 if op % 2 else 26, op % 3 % 2) for op in range(14))),
}

# Every magnitude of the operations that round it: both shifts, posterize and solarize.
RAMP = np.arange(256, dtype="uint8").reshape(4, 64, 1)
EVERY_MAGNITUDE = policy_cases(
    tuple((op, magnitude, magnitude % 2) for op in (3, 4, 10, 11) for magnitude in range(31)), 0
)

# A random transform is judged by the distributions of two weighted sums of its result on a probe.
PROBE = make_image(16, 20, 3, "float32")
RANDOM = {
    "color_jitter(x, 0.4, 1.2, [0.2, 3], 0.1)": lambda T: T.ColorJitter(0.4, 1.2, [0.2, 3], 0.1),
    "color_jitter(x, [3, 3], [0.2, 0.2])": lambda T: T.ColorJitter([3, 3], [0.2, 0.2]),
    "color_jitter(x, hue = 0.3)": lambda T: T.ColorJitter(hue=0.3),
    "random_grayscale(x)": lambda T: T.RandomGrayscale(),
    "random_invert(x)": lambda T: T.RandomInvert(),
    "random_solarize(x, 0.5, p = 0.2)": lambda T: T.RandomSolarize(0.5, p=0.2),
    "random_posterize(x, 2)": lambda T: T.RandomPosterize(2),
    "random_autocontrast(x)": lambda T: T.RandomAutocontrast(),
    "random_equalize(x)": lambda T: T.RandomEqualize(),
    "random_adjust_sharpness(x, 2)": lambda T: T.RandomAdjustSharpness(2),
    "random_gaussian_blur(x, 5)": lambda T: T.GaussianBlur(5),
    "random_vertical_flip(x)": lambda T: T.RandomVerticalFlip(),
    "random_rotation(x, [-10, 40])": lambda T: T.RandomRotation([-10, 40]),
    "random_affine(x, 0, [0.3, 0.1])": lambda T: T.RandomAffine(0, [0.3, 0.1]),
    "random_affine(x, 10, scale = [0.6, 1.1], shear = 20)": lambda T: T.RandomAffine(
        10, scale=[0.6, 1.1], shear=20
    ),
    "rand_augment(x)": lambda T: T.RandAugment(),
    "trivial_augment_wide(x)": lambda T: T.TrivialAugmentWide(),
    "random_erasing(x)": lambda T: T.RandomErasing(),
    "random_erasing(x, 1, [0.6, 1], value = [1, 0, 0.5])": lambda T: T.RandomErasing(
        1, [0.6, 1], value=[1, 0, 0.5]
    ),
    "random_erasing(x, 0.9, noise = true)": lambda T: T.RandomErasing(0.9, value="random"),
}
# The same for the first of the batch [probe, 1 - probe].
RANDOM_MIXES = {
    "mixup(stack([x, 1 - x]), [0, 1], 2, alpha = 0.4).0[0]": lambda T: T.MixUp(
        alpha=0.4, num_classes=2
    ),
    "cutmix(stack([x, 1 - x]), [0, 1], 2).0[0]": lambda T: T.CutMix(num_classes=2),
}


def summarize(image):
    """The same as `SUMMARY`."""
    y, x, k = np.indices(image.shape)
    return image.mean(), (image * ((3 * y + 5 * x + 2 * k) % 7 + y - x)).mean()


SUMMARY = """
fn summarize(image) {
  let weights = tensor(shape(image), (y, x, k) => f32((3 * y + 5 * x + 2 * k) % 7 + y - x))
  [mean(image), mean(image * weights)]
}
"""

BATCH = np.stack([np.roll(make_image(5, 7, 3, "float32"), n, 1) * (1 - n / 4) for n in range(3)])
BATCH_LABELS = [2, 0, 3]
BOXES = np.array([[1, 2, 9.5, 12], [10, 0, 29, 19], [22, 15, 27, 18]], "float32")
MASK = (IMAGES["rgb-u8"][:, :, :1] // 32).astype("uint8")

# What each makes of a scene. The last argument of a counterpart is its interpolation.
SCENES = {
    "flip_scene(s)": lambda F, x, mode: F.horizontal_flip(x),
    "vertical_flip_scene(s)": lambda F, x, mode: F.vertical_flip(x),
    "crop_scene(s, 3, 4, 11, 15)": lambda F, x, mode: F.crop(x, 3, 4, 11, 15),
    "center_crop_scene(s, [9, 15])": lambda F, x, mode: F.center_crop(x, [9, 15]),
    "resize_scene(s, [12, 40])": lambda F, x, mode: F.resize(x, [12, 40], mode),
    "resize_shorter_scene(s, 11)": lambda F, x, mode: F.resize(x, 11, mode),
}
