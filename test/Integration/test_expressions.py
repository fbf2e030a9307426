"""Expressions and statements, compiled at both levels and compared with NumPy or Python."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

INTEGERS = {"u8": "uint8", "u16": "uint16", "u32": "uint32"}
INTEGERS |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
FLOATS = {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}


def evaluate(pipec, kind, pairs, expressions):
    """Each expression of the scalars `a` and `b`, over all the pairs, as a column."""
    (pipec.folder / "pairs").write_bytes(pairs.tobytes())
    program = pipec.main(
        f"""fixed_records("pairs", {pairs[0].nbytes})
          .map(r => decode_raw(r, {kind}[2]))
          .map(v => (v[0], v[1]))
          .map((a, b) => ({", ".join(expressions)}))
          .batch({len(pairs)})"""
    )
    [columns] = pipec.outputs_at_both_levels(program)
    return dict(zip(expressions, columns, strict=True))


def all_pairs(left, right, dtype):
    return np.array([(a, b) for a in left for b in right], dtype)


@pytest.mark.parametrize("kind", INTEGERS)
def test_integers_wrap_and_floor(pipec, kind):
    limits = np.iinfo(INTEGERS[kind])
    values = [v for v in (limits.min, -7, -1, 0, 1, 3, 100, limits.max) if v >= limits.min]
    pairs = all_pairs(values, [v for v in values if v != 0], limits.dtype)
    a, b = pairs.T
    with np.errstate(over="ignore"):
        expected = {
            "a + b": a + b,
            "a - b": a - b,
            "a * b": a * b,
            "a // b": a // b,
            "a % b": a % b,
            "a ** 3": a * a * a,
            "(a & b) ^ (a | 5)": (a & b) ^ (a | 5),
            "a << 3": a << 3,
            "a >> 2": a >> 2,
            "a < b": a < b,
            "a >= b and not (a == 3) or b != b": (a >= b) & (a != 3),
            "minimum(a, b)": np.minimum(a, b),
            "maximum(a, b)": np.maximum(a, b),
            "i8(a)": a.astype(np.int8),
            "i64(a)": a.astype(np.int64),
            "f32(a)": a.astype(np.float32),
        }
    for expression, column in evaluate(pipec, kind, pairs, expected).items():
        assert column == expected[expression].tolist(), expression


@pytest.mark.parametrize("kind", FLOATS)
def test_floats_round_as_in_numpy(pipec, kind):
    values = [-np.inf, -300.7, -2.5, 0.0, 0.1, 1.0, 3.0, 60000.0, np.inf, np.nan]
    pairs = all_pairs(values, values, FLOATS[kind])
    a, b = pairs.T
    with np.errstate(all="ignore"):
        expected = {
            "a + b": a + b,
            "a * b - a": a * b - a,
            "a / b": a / b,
            "a / 3.0": a / pairs.dtype.type(3),
            "-a": -a,
            "a <= b": a <= b,
            "a != b": a != b,
            "minimum(a, b)": np.minimum(a, b),
            "maximum(a, b)": np.maximum(a, b),
            "clip(a, -1.0, 2.0)": a.clip(-1, 2),
            "where(a > b, a, b)": np.where(a > b, a, b),
            "f16(a)": a.astype(np.float16),
            "u8(a)": np.trunc(np.nan_to_num(a).clip(0, 255)),
            "i16(a)": np.trunc(np.nan_to_num(a.astype(float)).clip(-(2**15), 2**15 - 1)),
        }
    for expression, column in evaluate(pipec, kind, pairs, expected).items():
        assert_array_equal(column, expected[expression], expression)


def test_float_floor_division_and_powers(pipec):
    pairs = all_pairs([-7.5, -1.0, 0.0, 2.25, 9.0], [-2.0, 1.0, 3.0], np.float32)
    a, b = pairs.T
    columns = evaluate(pipec, "f32", pairs, ["a // b", "a % b", "a ** 3.0"])
    np.testing.assert_allclose(list(columns.values()), [a // b, a % b, a**3], rtol=1e-6)


@pytest.mark.parametrize("kind", FLOATS)
def test_floor_division_of_floats_has_the_bits_of_numpy(pipec, kind):
    """Near the last whole numbers of a type, the rounding of each step shows."""
    random = np.random.default_rng(0)
    divisors = random.uniform(-9, 9, 2000)
    quotients = 2 ** (np.finfo(FLOATS[kind]).nmant + random.uniform(-3, 2, 2000))
    pairs = np.array([divisors * quotients, divisors], FLOATS[kind]).T.copy()
    a, b = pairs.T
    columns = evaluate(pipec, kind, pairs, ["a // b", "a % b"])
    assert_array_equal(list(columns.values()), [a // b, a % b])


def test_floor_division_of_literals_has_the_bits_of_python(pipec):
    pairs = [(-1.0, -2.0), (0.0, -2.0), (7.5, -2.0), (1.0, 0.1), (1.1e16, 3.3), (3e15, 0.7)]
    listed = ", ".join(f"{a} // {b}" for a, b in pairs)
    [quotients] = pipec.outputs(pipec.main(f"range(1).map(_ => f64([{listed}]))"))
    assert repr(quotients) == repr([a // b for a, b in pairs])


def test_an_index_drops_its_own_axis_beside_one_of_extent_1(pipec):
    x = np.arange(24).reshape(1, 2, 4, 3)
    program = pipec.main(
        """range(4).map(i => {
          let x = reshape(arange(24), [1, n, 4, n + 1])
          var y = x
          y[:, :, i] = x[:, :, 0]
          (x[:, :, i], y)
        })""",
        "n: i64 = 2",
    )
    for i, (part, assigned) in enumerate(pipec.outputs_at_both_levels(program)):
        y = x.copy()
        y[:, :, i] = x[:, :, 0]
        assert (part, assigned) == (x[:, :, i].tolist(), y.tolist())


def test_tensors(pipec):
    x = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    (pipec.folder / "data").write_bytes(x.tobytes())
    expected = {
        "x[1]": x[1],
        "x[-1, 0, 2]": x[-1, 0, 2],
        "x[:, 1:, :2]": x[:, 1:, :2],
        "x[0, -2:99]": x[0, -2:99],
        "x[1:1]": x[1:1],
        "x * [1, 0, -1, 2] + [[10], [20], [30]]": x * [1, 0, -1, 2] + [[10], [20], [30]],
        "[7, 8, 9][x % 3]": np.array([7, 8, 9])[x % 3],
        "transpose(x, [1, 2, 0])": x.transpose(1, 2, 0),
        "pad(x[0], [[0, 1], [2, 0]], -1)": np.pad(x[0], [(0, 1), (2, 0)], constant_values=-1),
        "shape(x)": np.array(x.shape),
        "len(x[0])": np.array(3),
    }
    body = f"""fixed_records("data", 96)
      .map(r => decode_raw(r, i32[?, 3, 4]))
      .map(x => ({", ".join(expected)}))"""
    [values] = pipec.outputs_at_both_levels(pipec.main(body))
    for expression, value in zip(expected, values, strict=True):
        assert value == expected[expression].tolist(), expression


def test_statements_functions_and_structures(pipec):
    program = pipec.write(
        """
        const LIMIT = 2 + 3 * 2 ** 2   # 14

        fn collatz_steps(start: i64) -> i64 {
          var n = start; var steps = 0
          while n != 1 {
            n = if n % 2 == 0 { n // 2 } else { 3 * n + 1 }
            steps = steps + 1
          }
          steps
        }

        fn twice(x) { x + x }

        fn squares(n: i64) {
          var table = [0, 0, 0, 0, 0]
          for i in 0..minimum(n, 5) { table[i] = i * i }
          table[0:2] = [n, -n]
          table
        }

        pipeline main(suffix: string = "!") {
          let offset = LIMIT - 13
          range(7)
            .map(i => i + offset)
            .map(n => {
              let (whole, half) = (twice(n), twice(f32(n) / 4.0))
              let record = {"a b": (whole, half), size: if n < 3 { "small" } else { "large" }}
              (collatz_steps(n), record["a b"].1, record.size + suffix, squares(n = n))
            })
        }
        """
    )
    assert pipec.outputs_at_both_levels(program) == [
        [
            steps,
            n / 2,
            "small!" if n < 3 else "large!",
            [n, -n, *(i * i if i < n else 0 for i in (2, 3, 4))],
        ]
        for n, steps in enumerate([0, 1, 7, 2, 5, 8, 16], start=1)
    ]


def test_draws_are_uniform_and_independent(pipec):
    program = pipec.write(
        """
        fn draw() { random_uniform() }
        pipeline main() {
          range(3000)
            .map(i => (draw(), draw(), random_uniform([2], -3.0, 5.0), random_int(-2, 4), epoch()))
            .batch(3000)
        }
        """
    )
    first, second = pipec.outputs_at_both_levels(program, "--epochs", 2)
    assert (set(first[4]), set(second[4])) == ({0}, {1})

    values, counts = np.unique(first[3], return_counts=True)
    assert values.tolist() == [-2, -1, 0, 1, 2, 3]
    assert counts.min() > 420

    streams = np.array([first[0], first[1], second[0], *(np.array(first[2]).T + 3) / 8])
    assert 0 <= streams.min() < streams.max() < 1
    assert np.abs(np.sort(streams) - np.linspace(0, 1, 3000)).max() < 0.04
    assert np.abs(np.corrcoef(streams) - np.eye(5)).max() < 0.08
