"""The geometry of images."""

import numpy as np

from ..generator import Generator
from ..tree import Bounded, FailedCheckError, Node, sizes, strict
from ..values import Array, Extent, Type, differences
from .table import Rules

RULES = Rules()
IMAGES = [3]
Size = tuple[int, int]


def enlarged(g: Generator, want: Type) -> tuple[Node, list[int]]:
    """An image that has the margins returned."""
    margins = [g.random.randint(0, 4) for _ in range(2)]
    source = want.splice(0, 2, want.shape[0] + margins[0], want.shape[1] + margins[1])
    return g.expression(source), margins


def of_any_size(g: Generator, want: Type) -> Node:
    source = want.splice(0, 2)
    for _ in range(2):
        source = source.splice(0, 0, g.extent(source))
    return g.expression(source)


def crop(image: Array, y: int, x: int, size: Size) -> Array:
    if not (0 <= y <= image.shape[0] - size[0] and 0 <= x <= image.shape[1] - size[1]):
        raise FailedCheckError(f"a crop of {size[0]} x {size[1]} at ({y}, {x}) leaves")
    return image[y : y + size[0], x : x + size[1]]


def one_of(candidates: list[Array]) -> Bounded:
    return Bounded(lambda x: any(not differences(x, other).any() for other in candidates))


@RULES.add(5, ranks=IMAGES)
def flipped(g: Generator, want: Type) -> Node:
    return strict(want, "flip($0)", lambda image: image[:, ::-1], g.expression(want))


@RULES.add(8, ranks=IMAGES, is_exact=False)
def maybe_flipped(g: Generator, want: Type) -> Node:
    return strict(want, "random_flip($0)", lambda x: one_of([x, x[:, ::-1]]), g.expression(want))


@RULES.add(4, ranks=IMAGES)
def cropped(g: Generator, want: Type) -> Node:
    image, margins = enlarged(g, want)
    y, x = (g.at_risk(g.remainder(Extent(margin + 1)), 2) for margin in margins)
    return strict(want, "crop($0, $1, $2, $3[0], $3[1])", crop, image, y, x, sizes(want.shape[:2]))


@RULES.add(2, ranks=IMAGES)
def cropped_at_centre(g: Generator, want: Type) -> Node:
    image, (down, across) = enlarged(g, want)
    return strict(
        want,
        "center_crop($0, $1)",
        lambda x, size: crop(x, down // 2, across // 2, size),
        image,
        sizes(want.shape[:2]),
    )


@RULES.add(6, ranks=IMAGES, is_exact=False)
def cropped_anywhere(g: Generator, want: Type) -> Node:
    image, (down, across) = enlarged(g, want)
    return strict(
        want,
        "random_crop($0, $1)",
        lambda x, size: one_of([crop(x, a, b, size) for a, b in np.ndindex(down + 1, across + 1)]),
        image,
        sizes(want.shape[:2]),
    )


def check_resize(image: Array, size: Size) -> None:
    if 0 in size or 0 in image.shape[:2]:
        raise FailedCheckError("resize")


@RULES.add(2, ranks=IMAGES)
def resized_to_nearest(g: Generator, want: Type) -> Node:
    def resize(image: Array, size: Size) -> Array:
        check_resize(image, size)
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new)
            for old, new in zip(image.shape, size, strict=False)
        )
        return image[rows][:, columns]

    template = 'resize($0, $1, method = "nearest")'
    return strict(want, template, resize, of_any_size(g, want), sizes(want.shape[:2]))


@RULES.add(8, ("u8", "i16"), IMAGES, is_exact=False)
def resampled(g: Generator, want: Type) -> Node | None:
    """A bilinear filter averages, so each channel stays within its own range."""
    if not all(extent.least for extent in want.shape):
        return None

    def bound(image: Array, size: Size) -> Bounded:
        if 0 in image.shape:
            raise FailedCheckError("image")
        return Bounded(lambda x: (image.min((0, 1)) <= x) & (x <= image.max((0, 1))))

    name = g.random.choice(("resize", "random_resized_crop"))
    return strict(want, f"{name}($0, $1)", bound, of_any_size(g, want), sizes(want.shape[:2]))
