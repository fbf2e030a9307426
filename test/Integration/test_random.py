"""The distributions of the random functions. The seed is fixed, so no test is flaky."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from harness import parameters

COUNT = 40_000
# A sample of the right distribution is beyond this Kolmogorov distance once in a thousand times.
KOLMOGOROV = 1.95


def sample(pipec, expression, count=COUNT, *arguments, signature=""):
    program = pipec.main(f"range({count}).map(_ => {expression}).batch({count})", signature)
    [values] = pipec.outputs_at_both_levels(program, *arguments)
    return np.array(values)


def assert_uniform(values):
    ordered = np.sort(values.ravel())
    steps = (np.arange(len(ordered)) + 0.5) / len(ordered)
    assert abs(ordered - steps).max() * math.sqrt(len(ordered)) < KOLMOGOROV


def assert_even(counts):
    """Pearson's statistic is within four deviations of its mean."""
    expected, freedom = np.mean(counts), len(counts) - 1
    statistic = ((np.array(counts) - expected) ** 2 / expected).sum()
    assert abs(statistic - freedom) < 4 * math.sqrt(2 * freedom)


def assert_uncorrelated(columns):
    others = np.corrcoef(columns) - np.eye(len(columns))
    assert abs(others).max() < 4 / math.sqrt(len(columns[0]))


def normal_cdf(values):
    return np.vectorize(math.erfc)(-values / math.sqrt(2)) / 2


def test_uniform_floats_and_integers(pipec):
    floats, integers = sample(pipec, "(random_uniform([], -2.0, 6.0), random_int(-3, 40))")
    assert_uniform((floats + 2) / 8)
    assert set(integers) == set(range(-3, 40))
    assert_even(list(Counter(integers).values()))


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_normal(pipec, kind):
    values = (sample(pipec, f"random_normal([2, 3], mean = {kind}(5), std = 2)") - 5) / 2
    assert_uniform(normal_cdf(values))
    assert_uncorrelated(values.reshape(COUNT, -1).T)
    expected = 2 * normal_cdf(np.array(-3.5)) * values.size
    assert abs((abs(values) > 3.5).sum() - expected) < 4 * math.sqrt(expected)


@pytest.mark.parametrize(
    ("a", "b"), [(1, 1), (0.2, 0.2), (0.5, 3), (2, 0.7), (8, 3), (0.01, 0.5), (4000, 9000)]
)
def test_beta_against_numpy(pipec, a, b):
    values = sample(
        pipec, "random_beta(a, b)", COUNT, *parameters(a=a, b=b), signature="a: f64, b: f64"
    )
    assert ((values >= 0) & (values <= 1)).all()
    reference = np.sort(np.random.default_rng(0).beta(a, b, 50 * COUNT))
    # Near either end, many values round to one float, so the distance is taken between them.
    points = np.quantile(reference, np.linspace(0.01, 0.99, 99))
    own = np.searchsorted(np.sort(values), points) / COUNT
    distance = abs(own - np.searchsorted(reference, points) / len(reference)).max()
    assert distance * math.sqrt(COUNT) < KOLMOGOROV


def test_beta_with_tiny_parameters_is_a_coin(pipec):
    values = sample(pipec, "random_beta(1e-30, 3e-30, [2])")
    assert set(values.ravel()) == {0, 1}
    assert abs(values.mean() - 0.25) < 0.01
    assert_uncorrelated(values.T)


@pytest.mark.parametrize("a", ["0", "-1"])
def test_beta_refuses_a_parameter_that_is_not_positive(pipec, a):
    program = pipec.main("range(1).map(_ => random_beta(a, 1.0))", "a: f32")
    error = pipec.error("run", program, *parameters(a=a), status=1)
    assert "'a' of 'random_beta' must be positive and finite" in error


def test_every_permutation_is_as_likely(pipec):
    counts = Counter(map(tuple, sample(pipec, "random_permutation(5)")))
    assert set(counts) == set(itertools.permutations(range(5)))
    assert_even(list(counts.values()))


def test_permutations_of_any_length(pipec):
    program = pipec.main("range(12).map(n => random_permutation(n ** 4))")
    orders = pipec.outputs_at_both_levels(program)
    assert [sorted(order) for order in orders] == [list(range(n**4)) for n in range(12)]
    assert_uncorrelated([orders[-1], range(11**4), np.roll(orders[-1], 1)])


def test_each_call_is_one_site(pipec):
    calls = [
        "random_uniform()",
        "random_normal([3])",
        "random_beta(0.5, 0.5)",
        "random_permutation(9)",
    ]
    after = [sample(pipec, f"({call}, random_uniform()).1", 9).tolist() for call in calls]
    assert all(values == after[0] for values in after)
    assert after[0] != sample(pipec, "random_uniform()", 9).tolist()


def test_sites_are_independent(pipec):
    calls = ["random_normal()", "random_beta(2, 2)", "random_permutation(99)[0]"] * 2
    assert_uncorrelated(sample(pipec, f"({', '.join(calls)})", 10_000))


def test_values_follow_from_the_bits_as_documented(pipec):
    """A wide random_int shows the top bits of the draws that any function at its site would get."""
    bits = sample(pipec, "random_int(0, 2 ** 62, [9])", 50).tolist()
    for draws, order in zip(bits, sample(pipec, "random_permutation(9)", 50), strict=True):
        expected = list(range(9))
        for i, draw in enumerate(draws):
            other = draw * (i + 1) >> 62
            expected[i], expected[other] = expected[other], expected[i]
        assert order.tolist() == expected
    radii = np.sqrt(-2 * np.log(np.array(bits) / 2**62))
    cosines = sample(pipec, "random_normal([9], f64(0))", 50) / radii
    assert_uniform(np.arccos(cosines) / np.pi)
