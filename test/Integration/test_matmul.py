"""matmul, compared with NumPy. -O0 runs plain loops and -O2 a tiled kernel, to the same bits."""

from fractions import Fraction

import numpy as np
import pytest
from arrays import kind_of
from harness import parameters
from numpy.testing import assert_allclose, assert_array_equal

SHAPES = [
    ((5,), (5,)),
    ((19,), (19,)),
    ((19,), (19, 21)),
    ((13, 19), (19,)),
    ((9, 20, 3), (3, 3)),
    ((7, 9), (9, 33)),
    ((3, 1, 10), (10, 16)),
    ((10,), (2, 10, 3)),
    ((2, 3, 10), (10,)),
    ((5, 11), (2, 11, 7)),
    ((2, 1, 4, 9), (3, 9, 5)),
    ((2, 1, 4, 2), (1, 3, 2, 5)),
    ((3, 0), (0, 4)),
    ((0, 9), (9, 4)),
    ((3, 9), (9, 0)),
]


def multiply(pipec, pairs, *, static, expression="matmul({}, {})"):
    """Unless `static`, each extent is `?`, but for a 1, which could then not be stretched."""
    arrays = [array for pair in pairs for array in pair]
    data = np.concatenate([array.ravel() for array in arrays])
    (pipec.folder / "x").write_bytes(data.tobytes())
    ends = np.cumsum([array.size for array in arrays])
    operands = []
    for array, end in zip(arrays, ends, strict=True):
        extents = ", ".join(str(n) if static or n == 1 else f"zero + {n}" for n in array.shape)
        operands.append(f"reshape(x[{end - array.size}:{end}], [{extents}])")
    products = map(expression.format, operands[::2], operands[1::2])
    program = pipec.main(
        f"""fixed_records("x", {data.nbytes})
          .map(r => decode_raw(r, {kind_of(data)}[{data.size}]))
          .map(x => ({", ".join(f"{{ let p = {p}; (p, shape(p)) }}" for p in products)},))""",
        "zero: i64 = 0",
    )
    [results] = pipec.outputs_at_both_levels(program)
    return [np.reshape(values, shape) for values, shape in results]


@pytest.mark.parametrize("static", [False, True])
def test_shapes_follow_numpy(pipec, static):
    random = np.random.default_rng(1)
    pairs = [[random.integers(-9, 9, s).astype(np.float32) for s in pair] for pair in SHAPES]
    for (a, b), product in zip(pairs, multiply(pipec, pairs, static=static), strict=True):
        assert product.shape == (a @ b).shape
        assert_array_equal(product, a @ b)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
def test_integers_wrap(pipec, dtype):
    random, limits = np.random.default_rng(2), np.iinfo(dtype)
    a, b = (random.integers(limits.min, limits.max, s, dtype) for s in [(8, 13), (13, 70)])
    assert_array_equal(multiply(pipec, [(a, b)], static=False)[0], a @ b)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float16", 1e-3), ("float32", 3e-6), ("float64", 1e-14)]
)
def test_several_blocks_of_rows(pipec, dtype, tolerance):
    random = np.random.default_rng(3)
    a, b = (random.random(s).astype(dtype) for s in [(131, 600), (600, 37)])
    [product] = multiply(pipec, [(a, b)], static=False)
    assert_allclose(product, a.astype(np.longdouble) @ b.astype(np.longdouble), rtol=tolerance)


def test_bf16_is_summed_in_f32(pipec):
    program = pipec.main("range(1).map(_ => matmul(fill([1024], bf16(1)), fill([1024], bf16(1))))")
    assert pipec.outputs_at_both_levels(program) == [1024]


@pytest.mark.parametrize("depth", [3, 40])
def test_each_result_is_one_chain_of_fused_operations(pipec, depth):
    random = np.random.default_rng(4)
    a, b = random.normal(size=(7, depth)), random.normal(size=(depth, 9))
    expected = np.zeros((7, 9))
    for i, j, k in np.ndindex(7, 9, depth):
        expected[i, j] = float(Fraction(a[i, k]) * Fraction(b[k, j]) + Fraction(expected[i, j]))
    assert_array_equal(multiply(pipec, [(a, b)], static=True)[0], expected)


def test_slices_loops_and_tensor_bodies(pipec):
    a, b = np.arange(240.0).reshape(12, 20) % 7, np.arange(400.0).reshape(20, 20) % 3
    expected = {
        "matmul({}[1:, 2:14], {}[:12, 3:])": a[1:, 2:14] @ b[:12, 3:],
        "{{ var m = {}; let n = {}; for i in 0..3 {{ m = matmul(m, n) }}; m }}": a @ b @ b @ b,
        "tensor([12], i => matmul({}[i], {}[i]))": (a * b[:12]).sum(1),
    }
    for expression, wanted in expected.items():
        [product] = multiply(pipec, [(a, b)], static=True, expression=expression)
        assert_array_equal(product, wanted)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("a", "b", "shapes"),
    [
        ("[2, n]", "[3, 4]", "[2, 20] and [3, 4]"),
        ("[2, 30]", "[n]", "[2, 30] and [20]"),
        ("[n, 2, 9]", "[n - 19, 9, 2]", "[20, 2, 9] and [1, 9, 2]"),
    ],
)
def test_extents_are_checked_at_run_time(pipec, a, b, shapes, level):
    program = pipec.main(f"range(1).map(_ => matmul(fill({a}, 1.0), fill({b}, 1.0)))", "n: i64")
    error = pipec.error("run", program, level, *parameters(n=20), status=1)
    assert "program.pipe:2:" in error
    assert f"'matmul' cannot multiply the shapes {shapes}" in error
