"""The forms of expression. Each rule makes a Node of the type asked for: text and meaning."""

from . import access, arithmetic, control, coordinates, draws, images, products, reductions, shapes

RULES = tuple(
    rule
    for module in (
        access,
        arithmetic,
        control,
        coordinates,
        draws,
        images,
        products,
        reductions,
        shapes,
    )
    for rule in module.RULES
)
