"""Fisher information and reference priors against closed forms."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning

from bayesnp.foundations import fisher_information, jeffreys_prior, reference_prior

GRID = np.linspace(-30, 30, 2001)


def test_a_coin_up_to_the_edges_of_its_range():
    theta = np.array([1e-12, 1e-3, 0.5, 1 - 1e-7])
    information = fisher_information(stats.bernoulli.logpmf, theta, [0, 1])
    assert_allclose(information, 1 / (theta * (1 - theta)), rtol=1e-5)


def test_a_likelihood_that_raises_outside_its_range():
    def poisson(x, rate):
        return x * math.log(rate) - rate - special.gammaln(x + 1)

    assert_allclose(
        fisher_information(poisson, [1e-3, 20], range(99)), [1e3, 0.05], 1e-5
    )


@pytest.mark.parametrize(
    ("shift", "unit"), [(0, 1), (1e-17, 1), (1.7e9, 1), (0, 1e-9), (0, 1e6)]
)
def test_a_gaussian_in_any_units(shift, unit):
    arguments = (
        lambda x, theta: stats.norm.logpdf(x, *theta),
        [[shift, 2 * unit]],
        shift + unit * GRID,
    )
    (matrix,) = fisher_information(*arguments, density=True) * unit**2
    assert_allclose(matrix, np.diag([1 / 4, 2 / 4]), atol=1e-5)
    assert jeffreys_prior(*arguments, density=True) * unit**2 == pytest.approx(
        8**-0.5, 1e-4
    )


def test_a_gamma_has_correlated_parameters():
    def gamma(x, theta):
        return stats.gamma.logpdf(x, theta[0], scale=1 / theta[1])

    grid = np.geomspace(1e-5, 50, 4000)
    (matrix,) = fisher_information(gamma, [[3, 2]], grid, density=True)
    assert_allclose(matrix, [[special.polygamma(1, 3), -0.5], [-0.5, 0.75]], rtol=1e-4)


def test_jeffreys_prior_transforms_as_a_density():
    logit = np.linspace(-5, 5, 7)
    theta = special.expit(logit)
    direct = jeffreys_prior(
        lambda x, phi: stats.bernoulli.logpmf(x, special.expit(phi)), logit, [0, 1]
    )
    carried = (
        jeffreys_prior(stats.bernoulli.logpmf, theta, [0, 1]) * theta * (1 - theta)
    )
    assert_allclose(direct, carried, rtol=1e-5)


def test_an_idle_parameter_has_no_information():
    assert fisher_information(lambda x, _: np.log([0.5, 0.5]), 1, ["H", "T"]) == 0


@pytest.mark.parametrize(
    ("likelihood", "theta", "outcomes", "density", "message"),
    [
        (stats.poisson.logpmf, [9], range(5), False, "sum to 0.05"),
        (stats.norm.logpdf, [0], GRID, False, "density=True"),
        (stats.norm.logpdf, [0], GRID[::-1], True, "increasing grid"),
        (stats.bernoulli.logpmf, [2], [0, 1], False, "NaN at x = 0 and θ = 2"),
        (stats.bernoulli.logpmf, [0], [0, 1], False, "strictly inside"),
        (stats.bernoulli.logpmf, [], [0, 1], False, "theta must have shape"),
        (lambda x, theta: 0.0, [1], [0, 1], False, "for each outcome"),
        (
            lambda x, theta: stats.uniform.logpdf(x, 0, theta),
            [1.00003],
            np.linspace(0, 2, 20_001),
            True,
            "support",
        ),
    ],
)
def test_bad_input_is_named(likelihood, theta, outcomes, density, message):
    with pytest.raises(ValueError, match=message):
        fisher_information(likelihood, theta, outcomes, density=density)


def coin(n, **options):
    theta = np.sin(np.linspace(0, np.pi / 2, 201)) ** 2
    return theta, reference_prior(
        lambda k, p: stats.binom.logpmf(k, n, p), theta, range(n + 1), **options
    )


def test_the_z_channel_has_its_known_capacity():
    prior = reference_prior(stats.bernoulli.logpmf, [0, 0.5], [0, 1], tol=1e-10)
    assert_allclose(prior.weights, [0.6, 0.4], atol=1e-6)
    assert prior.information == pytest.approx(np.log(1.25))


def test_two_tosses_give_three_spikes():
    _, prior = coin(2, tol=1e-7)
    spikes = [part.sum() for part in np.array_split(prior.weights, 3)]
    assert_allclose(spikes, np.array([15, 4, 15]) / 34, atol=1e-3)
    assert prior.information - 1e-12 <= np.log(17 / 8) <= prior.upper_bound + 1e-12


def test_many_tosses_approach_jeffreys_prior():
    distances = []
    for n in (3, 30, 300):
        theta, prior = coin(n)
        distances.append(
            abs(prior.weights.cumsum() - stats.beta.cdf(theta, 0.5, 0.5)).max()
        )
    assert distances[0] > distances[1] > distances[2]
    assert distances[2] < 0.07


def test_a_tightly_bounded_gaussian_mean_goes_to_its_ends():
    prior = reference_prior(
        stats.norm.logpdf, np.linspace(-1, 1, 21), GRID, density=True
    )
    assert_allclose(prior.weights[[0, -1]], 0.5, atol=0.005)


def test_stopping_early_warns_and_a_huge_table_is_refused():
    with pytest.warns(ConvergenceWarning, match="nats short"):
        coin(30, max_iter=2)
    with pytest.raises(ValueError, match="past the limit"):
        coin(10**5)
