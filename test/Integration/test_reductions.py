"""Reductions, concat and one_hot, compared with NumPy at both levels."""

import math

import numpy as np
import pytest
from arrays import compute
from harness import parameters
from numpy.testing import assert_allclose, assert_array_equal

NAMES = ["sum", "mean", "min", "max", "argmax", "any", "all", "cumsum"]


def along_axes(x, axes):
    """NumPy's result for each reduction, by its expression."""
    return {
        f"{name}(x)" if axis is None else f"{name}(x, {axis})": getattr(np, name)(x, axis)
        for name in NAMES
        for axis in axes
    }


def check(pipec, x, expected, **options):
    for expression, value in compute(pipec, x, expected, **options).items():
        wanted = expected[expression]
        assert value.shape == wanted.shape, expression
        assert_array_equal(value.astype(wanted.dtype), wanted, expression)


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "int64"])
def test_integers_along_each_axis(pipec, dtype, static):
    limits = np.iinfo(dtype)
    low, high = max(limits.min, -(2**40)), min(limits.max, 2**40)
    x = np.random.default_rng(1).choice([low, 0, 1, 7, high // 2 + 1, high], (2, 35, 3))
    x = x.astype(dtype)
    check(pipec, x, along_axes(x, [None, 0, 1, -1]), static=static)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_pass_on_nan_and_infinity(pipec, dtype):
    x = np.random.default_rng(2).integers(-9, 9, (6, 40)).astype(dtype) / 4
    x[0, [3, 9]] = np.nan
    x[1, 5] = np.inf
    x[2, [1, 2]] = np.inf, -np.inf
    x[3] = -np.inf
    with np.errstate(invalid="ignore"):
        check(pipec, x, along_axes(x, [None, 1]))


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32"])
def test_argmax_finds_the_first_in_long_runs(pipec, dtype, static):
    x = np.random.default_rng(6).integers(-99, 100, (8, 101, 3)).astype(dtype)
    x[0] = 5
    x[1, -1, -1] = x[2, 21, 0] = x[2, 21, 1] = 120
    if x.dtype.kind == "f":
        x[3, [40, 90], 1] = -np.nan, np.nan
        x[4] = -abs(x[4])
        x[4, 99] = 0
    rows = "reshape(x, [len(x), -1])"
    expected = {
        f"argmax({rows}, 1)": x.reshape(8, -1).argmax(1),
        f"argmax({rows} > 98, 1)": (x.reshape(8, -1) > 98).argmax(1),
        "tensor([8], i => argmax(x[i]))": x.reshape(8, -1).argmax(1),
    }
    check(pipec, x, expected, static=static)


def test_bools_several_axes_and_kept_axes(pipec):
    x = np.random.default_rng(3).integers(0, 9, (4, 5, 3), np.uint8)
    expected = {f"{name}(x > 6, 1)": getattr(np, name)(x > 6, 1) for name in NAMES}
    expected["mean(x, [0, 1])"] = x.mean((0, 1))
    expected["max(x, [-1, 0], keepdims = true)"] = x.max((-1, 0), keepdims=True)
    expected["i64(x) - sum(x, 1, keepdims = true)"] = x - x.sum(1, np.int64, keepdims=True)
    expected["tensor([4], i => sum(cumsum(x[i])))"] = x.reshape(4, -1).cumsum(1).sum(1)
    expected["sum(x[0, 0, 0])"] = np.array(x[0, 0, 0])
    check(pipec, x, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_long_sum_is_rounded_once(pipec, dtype):
    x = (np.random.default_rng(4).random(2_000_003) + 0.1).astype(dtype)
    values = compute(pipec, x, ["sum(x)", "mean(x)"])
    exact = math.fsum(x.tolist())
    assert values["sum(x)"].astype(dtype) == np.array(exact, dtype)
    assert_allclose(values["mean(x)"], exact / len(x), rtol=np.finfo(dtype).eps)


def test_the_order_of_a_sum_is_the_documented_one(pipec):
    random = np.random.default_rng(5)
    large = random.normal(size=(20, 19)) * 1e18
    x = random.permuted(np.hstack([large, -large, random.normal(size=(20, 19))]), axis=1)
    x = x.astype(np.float32)
    padded = np.pad(x.astype(np.float64), [(0, 0), (-x.shape[1] % 16, 0)])
    partials = padded.reshape(20, -1, 16).cumsum(1)[:, -1]
    check(pipec, x, {"sum(x, 1)": partials.cumsum(1)[:, -1].astype(np.float32)})


def test_nothing_has_a_sum(pipec):
    program = pipec.main(
        "range(1).map(n => f32(arange(n)))"
        ".map(x => (sum(x), is_nan(mean(x)), any(x), all(x), cumsum(x)))"
    )
    assert pipec.outputs_at_both_levels(program) == [[0, True, False, True, []]]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", ["min", "max", "argmax"])
def test_nothing_has_no_extreme(pipec, name, level):
    program = pipec.main(f"range(1).map(n => {name}(fill([2, n], 1.0), 1))")
    error = pipec.error("run", program, level, status=1)
    assert f"'{name}' needs at least one item, but the shape is [2, 0]" in error


@pytest.mark.parametrize("static", [False, True])
def test_concat_and_one_hot(pipec, static):
    x = np.array([[0, 3, 1], [-1, 2, 4]], np.int8)
    expected = {
        "concat([x, x[:1] * 2, x[:0], [[7, 8, 9]]])": np.vstack([x, x[:1] * 2, [[7, 8, 9]]]),
        "concat([x[:, 1:], x], axis = -1)": np.hstack([x[:, 1:], x]),
        "one_hot(x, 4)": (x[..., None] == np.arange(4)).astype(np.float32),
        "one_hot(x[0, 2], len(x), dtype = bool)": np.array([False, True]),
        'concat([["a"], fill([len(x)], "b")])': np.array(["a", "b", "b"]),
    }
    check(pipec, x, expected, static=static)


def test_concat_checks_the_other_extents(pipec):
    program = pipec.main("range(1).map(_ => concat([fill([1, 2], 0), fill([3, n], 1)]))", "n: i64")
    error = pipec.error("run", program, *parameters(n=4), status=1)
    assert "the shapes [3, 2] and [3, 4] cannot be joined" in error
