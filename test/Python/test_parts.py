"""Loaders that each compute a part of the outputs give, in turn, what one loader gives."""

import itertools

import pipec
import pytest

DRAWN = "range(47).shuffle().distribute(REMAINDER).map(x => x * 1000 + random_int(0, 1000))"
TAILS = {
    "rows": "",
    "batches": ".batch(4)",
    "whole_batches": ".batch(4, drop_remainder = true)",
    "batches_of_batches": ".batch(2, drop_remainder = true).batch(3)",
    "padded": ".map(x => arange(x % 3) + x).padded_batch(4)",
    "ragged": ".map(x => arange(x % 3) + x).ragged_batch(4).map(r => r.values)",
    "prefetched": ".prefetch().batch(4).prefetch().map(b => b + 1).to_device()",
}
PROGRAM = "".join(
    f"pipeline {name}_{remainder}() {{ {DRAWN.replace('REMAINDER', f'{remainder!r}')}{tail} }}\n"
    for name, tail in TAILS.items()
    for remainder in ("drop", "pad", "uneven")
).replace("'", '"')

pytestmark = pytest.mark.filterwarnings("ignore::pipec.PipelineWarning")


@pytest.fixture(scope="module", params=[0, 2])
def artifact(request):
    return pipec.build(PROGRAM, opt_level=request.param)


def in_turn(loaders):
    turns = itertools.zip_longest(*loaders)
    return [output.tolist() for turn in turns for output in turn if output is not None]


@pytest.mark.parametrize("remainder", ["drop", "pad", "uneven"])
@pytest.mark.parametrize("name", TAILS)
def test_parts_give_the_whole_also_after_the_world_has_changed(artifact, name, remainder):
    def load(world, **options):
        return pipec.load(artifact, f"{name}_{remainder}", rank=1, world=world, **options)

    before = load(world=3)
    next(iter(before))
    whole, *parts = [load(world=2), *(load(world=2, part=part, parts=3) for part in range(3))]
    for loader in (whole, *parts):
        loader.load_state_dict(before.state_dict())
    for _ in range(2):
        assert in_turn(parts) == in_turn([whole]) != []


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("range(9).filter(x => x > 0).batch(2)", "filter must see every earlier element"),
        ("range(9).window(3, 1)", "window must see"),
        ("range(9).map(x => count(x)).batch(2)", "an extern fn is called in order"),
        ("rows()", "this extern source only streams"),
    ],
)
def test_what_cannot_be_divided_is_refused(body, reason):
    source = (
        f"extern fn count(x: i64) -> i64\nextern source rows() -> i64\npipeline p() {{ {body} }}"
    )
    externs = {"count": abs, "rows": lambda: iter([1])}
    used = {name: it for name, it in externs.items() if name in body}
    with pytest.raises(pipec.UsageError, match=rf":3:\d+: error: .* into 2 parts: {reason}"):
        pipec.load(source, externs=used, parts=2)
