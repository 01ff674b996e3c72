"""Exact draws stay exact under slice moves, and bad densities are named."""

import math

import numpy as np
import pytest
from scipy import stats

from bayesnp.inference import elliptical_slice, slice_sample


def gamma(x):
    return 2 * math.log(x) - x if x > 0 else -math.inf


def two_blocks(x):
    return 0.0 if 0 < x < 1 or 1.5 < x < 3.5 else -math.inf


@pytest.mark.parametrize(("width", "max_steps"), [(1, 100), (0.5, 3), (50, 1)])
@pytest.mark.parametrize(
    ("log_density", "target"),
    [
        (gamma, stats.gamma(3)),
        (two_blocks, stats.rv_histogram(([1, 0, 1], [0, 1, 1.5, 3.5]), density=True)),
    ],
)
def test_a_slice_move_keeps_its_target(
    log_density, target, width, max_steps, sample_factor
):
    rng, ends = np.random.default_rng(0), []
    starts = target.rvs(size=2000 * sample_factor, random_state=rng)
    for x in starts:
        current = None
        for _ in range(5):
            x, current = slice_sample(
                rng, log_density, x, current, width=width, max_steps=max_steps
            )
        assert current == log_density(x)
        ends.append(x)
    assert stats.kstest(ends, target.cdf).pvalue > 1e-3
    assert np.corrcoef(starts, ends)[0, 1] < 0.9


def test_an_elliptical_move_reaches_a_gaussian_posterior(sample_factor):
    def log_likelihood(x):
        return -2 * (x[0] - 1) ** 2

    rng, root = np.random.default_rng(0), np.array([[1, 0], [0.6, 0.8]])
    ends = []
    for _ in range(500 * sample_factor):
        x, current = [0, 0], None
        for other in rng.normal(size=(25, 2)) @ root.T:
            x, current = elliptical_slice(rng, log_likelihood, x, other, current)
        assert current == log_likelihood(x)
        ends.append(x)
    first, second = np.transpose(ends)
    assert stats.kstest(first, stats.norm(0.8, 0.2**0.5).cdf).pvalue > 1e-3
    assert stats.kstest(second - 0.6 * first, stats.norm(0, 0.8).cdf).pvalue > 1e-3


@pytest.fixture(params=["line", "ellipse"])
def move(request):
    rng = np.random.default_rng(0)
    if request.param == "line":
        return lambda density, current=None: slice_sample(rng, density, 0.0, current)
    return lambda density, current=None: elliptical_slice(rng, density, 0, 1, current)


@pytest.mark.parametrize(
    ("log_density", "current", "message"),
    [
        (lambda x: np.nan, None, "is NaN at 0"),
        (lambda x: np.nan if x else 0, None, "is NaN at"),
        (lambda x: np.inf if x else 0, None, "is inf at"),
        (lambda x: -np.inf, None, "-inf at the start"),
        (lambda x: 0, np.nan, "nan at the start"),
        (lambda x: 0, 1000, "shrank to nothing"),
        (lambda x: -np.inf if x else 0, None, "shrank to nothing"),
    ],
)
def test_a_bad_density_is_an_error_and_not_a_hang(move, log_density, current, message):
    with pytest.raises(ValueError, match=message):
        move(log_density, current)


def test_a_flat_density_ends_and_a_known_value_is_not_recomputed(move):
    visited = []
    x, _ = move(lambda x: visited.append(x) or 1e300, 1e300)
    assert 0 < abs(x) <= 100
    assert 0 not in visited


def test_bad_arguments_are_named():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="width must be positive"):
        slice_sample(rng, gamma, 1, width=0)
    with pytest.raises(ValueError, match=r"shape \(2,\), but prior_draw \(2, 1\)"):
        elliptical_slice(rng, np.sum, np.ones(2), np.ones((2, 1)))
