"""exp, log, log1p, sin, cos, tanh and powers, against NumPy's extended precision."""

import numpy as np
import pytest
from arrays import compute
from numpy.testing import assert_array_equal

# In units of the last place. docs/language.md has the errors that these tests print.
BOUNDS = {"exp": 1.5, "log": 1.5, "log1p": 1.5, "sin": 2.5, "cos": 2.5, "tanh": 3, "**": 1.5}
COUNT = 20_000
DTYPES = ["float16", "float32", "float64"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def special_values(dtype):
    limits = np.finfo(dtype)
    values = [0, 0.5, 1, 2, 3, 2.5, limits.smallest_subnormal, limits.tiny, limits.max, np.inf]
    return np.array([*values, *np.negative(values), np.nan], dtype)


def any_bits(random, dtype):
    return np.frombuffer(random.bytes(COUNT * np.dtype(dtype).itemsize), dtype)


def measure_error(actual, exact, dtype):
    """The worst error in units of the last place. NaNs, infinities and signs must be right."""
    actual, rounded = actual.astype(dtype), exact.astype(dtype)
    finite = np.isfinite(rounded)
    assert_array_equal(actual[~finite], rounded[~finite])
    assert_array_equal(np.signbit(actual[finite]), np.signbit(rounded[finite]))
    assert_array_equal(actual[exact == 0], 0)
    unit = np.spacing(np.minimum(abs(rounded), np.finfo(dtype).max * 0.75).astype(dtype))
    return (abs(actual - exact) / unit)[finite].max()


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_one_argument(pipec, dtype):
    random = np.random.default_rng(1)
    quarters = np.floor(2 ** random.uniform(0, 24, COUNT)) * (np.pi / 2)
    # No f64 is nearer to a multiple of pi/2.
    hardest = [6381956970095103 * 2.0**797]
    ranges = [random.uniform(-limit, limit, COUNT) for limit in (1, 4, 110, 750)]
    parts = [special_values(dtype), any_bits(random, dtype), quarters, hardest, *ranges]
    x = np.concatenate([np.array(part, dtype) for part in parts])
    names = [name for name in BOUNDS if name != "**"]
    for name, value in zip(
        names, compute(pipec, x, [f"{n}(x)" for n in names]).values(), strict=True
    ):
        error = measure_error(value, getattr(np, name)(x.astype(np.longdouble)), dtype)
        print(dtype, name, f"{error:.2f}")
        assert error <= BOUNDS[name], name


@pytest.mark.parametrize("dtype", DTYPES)
def test_powers(pipec, dtype):
    random = np.random.default_rng(2)
    bases = np.concatenate(
        [abs(any_bits(random, dtype)), random.uniform(0, 2, COUNT).astype(dtype)]
    )
    # These exponents spread the results over the whole range of the type.
    exponents = random.uniform(-1.1, 1.1, len(bases)) * np.finfo(dtype).maxexp / np.log2(bases)
    parts = [
        np.reshape(np.meshgrid(special_values(dtype), special_values(dtype)), (2, -1)),
        [bases, exponents],
        [random.uniform(-9, 9, COUNT), random.integers(-40, 40, COUNT) / 2],
    ]
    x = np.hstack([np.array(part, dtype) for part in parts])
    [value] = compute(pipec, x, ["x[0] ** x[1]"]).values()
    error = measure_error(value, np.power(*x.astype(np.longdouble)), dtype)
    print(dtype, "**", f"{error:.2f}")
    assert error <= BOUNDS["**"]


def test_a_constant_gives_the_bits_that_a_value_does(pipec):
    calls = [f"{name}(@)" for name in BOUNDS if name != "**"] + ["@ ** 1.7", "2 ** @", "@ ** 0.5"]
    x = np.array([0.3, 11.25, 3e30], np.float32)
    computed = compute(pipec, x, [call.replace("@", "x") for call in calls])
    for call, value in zip(calls, computed.values(), strict=True):
        constants = ", ".join(call.replace("@", f"f32({item})") for item in x.tolist())
        assert pipec.outputs(pipec.main(f"range(1).map(_ => [{constants}])")) == [value.tolist()]
