"""The regression likelihoods and the multinomial probit, against SciPy and sampling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad

from bayesnp.likelihoods import observation
from bayesnp.likelihoods.counts import NegativeBinomial, Poisson
from bayesnp.likelihoods.multinomial_probit import MultinomialProbit
from bayesnp.likelihoods.noise import Noise

NODES = np.linspace(-6, 6, 121)
PEERS = {
    "gaussian": (Noise(1.0, 4.0, 0.7), lambda f: stats.norm(1 + f, 0.7)),
    "student": (Noise(1.0, 4.0, 0.7, dof=3.0), lambda f: stats.t(3, 1 + f, 0.7)),
    "nearly gaussian": (Noise(1, 4, 0.7, dof=80.0), lambda f: stats.t(80, 1 + f, 0.7)),
    "poisson": (Poisson(1.0, 1.0), lambda f: stats.poisson(np.exp(1 + f))),
    "negative binomial": (
        NegativeBinomial(1.0, 1.0, 0.5),
        lambda f: stats.nbinom(4, 4 / (4 + np.exp(1 + f))),
    ),
}
each = pytest.mark.parametrize(("ours", "peer"), PEERS.values(), ids=[*PEERS])


@pytest.fixture(autouse=True)
def _without_wild_values(monkeypatch):
    monkeypatch.setattr(observation, "_WILD", 1e-300)


def density(distribution, y):
    return getattr(distribution, "pmf", None) or distribution.pdf


@each
@pytest.mark.parametrize(("y", "mean", "std"), [(0, 0.5, 2), (3, 0, 0.1), (9, 1, 1)])
def test_the_predictive_is_scipys_averaged_over_f(ours, peer, y, mean, std):
    f, weights = (
        mean + std * np.linspace(-9, 9, 4001),
        stats.norm.pdf(np.linspace(-9, 9, 4001)),
    )
    weights /= weights.sum()
    given = np.array([[y], [mean], [std**2]], float)
    expected = weights @ density(peer(f), y)(y)
    assert_allclose(np.exp(ours.log_predictive(*given)), expected, rtol=2e-3)
    assert_allclose(ours.cdf(*given, NODES), weights @ peer(f).cdf(y), atol=1e-4)
    first = weights @ peer(f).mean()
    second = weights @ (peer(f).var() + (peer(f).mean() - first) ** 2)
    assert_allclose(np.ravel(ours.moments(*given[1:])), [first, second], rtol=1e-4)


def test_a_large_count_is_resolved_under_a_wide_f():
    found = Poisson(0.0, 1.0).log_predictive(*np.array([[1e6], [13.0], [1.0]]))
    assert_allclose(found, stats.lognorm.logpdf(1e6, 1, scale=np.exp(13)), atol=1e-4)


def test_wild_values_keep_the_density_normalised(monkeypatch):
    monkeypatch.setattr(observation, "_WILD", 0.2)
    student, zero = PEERS["student"][0], np.zeros(1)
    total = quad(
        lambda y: np.exp(student.log_predictive(y, zero, zero))[0], -np.inf, np.inf
    )
    assert total[0] == pytest.approx(1, abs=1e-4)
    y = np.arange(5000.0)
    masses = np.exp(PEERS["poisson"][0].log_predictive(y, 0 * y, 0 * y + 0.1))
    assert masses.sum() == pytest.approx(1, abs=3e-4)


@each
def test_draws_have_scipys_distribution(ours, peer):
    draws = ours.sample(np.random.default_rng(0), np.full(40_000, 0.5))
    at = np.arange(8)
    assert_allclose((draws[:, None] <= at).mean(axis=0), peer(0.5).cdf(at), atol=0.01)


@each
def test_the_expectation_is_exact_at_a_point_and_a_bound_about_one(ours, peer):
    y, f = np.array([0.0, 3, 9]), np.array([0.5, 0, 1])
    exact = np.log(density(peer(f), y)(y)).sum()
    assert_allclose(ours.expectation(y, f, 0 * f, 0).value, exact)
    spread = f + 0.5 * np.random.default_rng(0).normal(size=(20_000, 1))
    sampled = np.log(density(peer(spread), y)(y)).sum(axis=1).mean()
    assert sampled - 1 < ours.expectation(y, f, 0 * f + 0.25, 0).value < sampled + 0.05


@pytest.mark.parametrize("variance", [0.1, 5, 300])
def test_the_multinomial_probit_has_the_moments_of_the_winning_draws(variance):
    rng, likelihood = np.random.default_rng(0), MultinomialProbit(3)
    v = variance * np.array([1, 0.3, 2])
    mean = np.sqrt(v) * [0.3, -0.2, 0.6]
    f = mean + np.sqrt(v) * rng.normal(size=(400_000, 3))
    winners = (f + rng.normal(size=f.shape)).argmax(axis=1)
    found = np.exp(likelihood.log_probabilities(mean[:, None], v[:, None]))[0]
    assert_allclose(found, np.bincount(winners) / len(f), atol=0.003)
    slope, curvature = likelihood.tilted_moments(np.eye(3)[0], mean, v)
    assert_allclose(
        v**0.5 * slope, (f[winners == 0].mean(0) - mean) / v**0.5, atol=0.01
    )
    assert_allclose(1 - v * curvature, f[winners == 0].var(0) / v, atol=0.015)
