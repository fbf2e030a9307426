"""The sources and operators, at both levels."""

import gzip

import pytest
from harness import parameters


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("range(10, 0, -3)", [10, 7, 4, 1]),
        ("range(5, 5).batch(2)", []),
        ("range(5).batch(2, drop_remainder = true)", [[0, 1], [2, 3]]),
        ("range(5).batch(2).map(b => b * len(b))", [[0, 2], [4, 6], [4]]),
        ("range(4).map(x => -x).batch(2).batch(5)", [[[0, -1], [-2, -3]]]),
        ("range(3).map(x => [1, 2, 3][:x])", [[], [1], [1, 2]]),
        ("range(3).map(x => 7).batch(2)", [[7, 7], [7]]),
        ("range(254, 256).map(x => u8(x)).map(x => i8(x))", [-2, -1]),
        ("zip(range(2), range(5, 99), range(9).batch(2))", [[0, 5, [0, 1]], [1, 6, [2, 3]]]),
        ("zip(range(3), range(3).map(x => x * x)).map((a, b) => b - a)", [0, 0, 2]),
        ("range(3).prefetch(1).map(x => x + 1).cache().batch(2).prefetch()", [[1, 2], [3]]),
        ("range(4).shuffle(1)", [0, 1, 2, 3]),
    ],
)
def test_operators(pipec, body, expected):
    assert pipec.outputs_at_both_levels(pipec.main(body), "--epochs", 2) == expected * 2


@pytest.mark.parametrize(("count", "size"), [(50_001, 256), (3000, 1), (70_000, 30_000)])
def test_order_holds_across_chunks_and_threads(pipec, count, size):
    program = pipec.main("range(count).map(x => x + 1).batch(size)", "count: i64, size: i64")
    bindings = parameters(count=count, size=size)
    batches = pipec.outputs_at_both_levels(program, *bindings, "--threads", 7)
    values = list(range(1, count + 1))
    assert batches == [values[start : start + size] for start in range(0, count, size)]


@pytest.mark.parametrize("buffer", ["", "50"])
def test_a_shuffle_is_a_fresh_permutation_in_each_epoch(pipec, buffer):
    program = pipec.main(f"range(1000).shuffle({buffer}).cache().batch(1000)")
    first, second = pipec.outputs_at_both_levels(program, "--epochs", 2)
    assert sorted(first) == sorted(second) == list(range(1000))
    assert sorted(first) != first != second
    assert pipec.outputs(program, "--seed", 1) != [first]
    lookahead = max(value - position for position, value in enumerate(first))
    assert lookahead < 50 if buffer else lookahead > 500


def test_two_shuffles_differ(pipec):
    program = pipec.main("zip(range(100).shuffle(), range(100).shuffle()).batch(100)")
    [[left, right]] = pipec.outputs_at_both_levels(program)
    assert left != right


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_fixed_records(pipec, encode):
    (pipec.folder / "part-1").write_bytes(encode(b"##ef.gh."))
    (pipec.folder / "part-0").write_bytes(encode(b"##ab.cd.x"))
    source = 'fixed_records("part-*", 2, header = 2, stride = 3, drop_remainder = true)'
    assert pipec.outputs_at_both_levels(pipec.main(source)) == ["ab", "cd", "ef", "gh"]
