"""New rows' densities against enumeration and quadrature, and new rows against them."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp

from bayesnp import features
from bayesnp.features.cascading.network import Layer, Settings
from bayesnp.features.cascading.prediction import log_density
from bayesnp.features.nonconjugate import clusters
from bayesnp.features.nonconjugate.predictive import integrate_sources, sum_features
from bayesnp.features.workflow import more_customers
from bayesnp.processes import IndianBuffet

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SHORT = {"n_warmup": 40, "n_draws": 20, "n_chains": 1}


def with_gaps(rng, X):
    return np.where(rng.random(X.shape) < 0.15, np.nan, X)


def mean_estimate(estimate, n):
    return logsumexp([estimate() for _ in range(n)], axis=0) - np.log(n)


@pytest.mark.parametrize(
    ("K", "size", "tolerance"), [(0, 1, 1e-9), (5, 2, 1e-9), (12, 1, 0.1), (12, 4, 0.1)]
)
def test_summing_binary_features_matches_enumeration(K, size, tolerance):
    rng = np.random.default_rng(0)
    W, intercept = size * rng.normal(size=(K, 15)), rng.normal(size=15)
    shares, sets = rng.uniform(0.02, 0.7, K), np.array([*product([0, 1], repeat=K)])
    p = expit(intercept + (rng.random((8, K)) < shares) @ W)
    X = with_gaps(rng, rng.random(p.shape) < p)
    fits = stats.bernoulli.logpmf(X[:, None], expit(intercept + sets @ W))
    joint = np.nansum(fits, axis=2) + stats.bernoulli.logpmf(sets, shares).sum(axis=1)
    terms = clusters.Logistic().terms(X, ())
    found = mean_estimate(lambda: sum_features(rng, terms, W, intercept, shares), 200)
    assert_allclose(found, logsumexp(joint, axis=1), atol=tolerance)


@pytest.mark.parametrize("size", [0.5, 4])
def test_integrating_sources_matches_enumeration_and_quadrature(size):
    rng, shares = np.random.default_rng(0), np.array([0.6, 0.05, 0.3])
    W = size * rng.normal(size=(3, 4))
    X = with_gaps(rng, rng.normal((rng.random((6, 3)) < 0.5) * rng.laplace(size=3) @ W))
    # A Laplace is a Gaussian whose variance is exponential with mean 2.
    nodes = np.exp(np.linspace(-9, 3.5, 20))
    masses = nodes * np.exp(-nodes / 2)
    priors = np.c_[1 - shares, np.outer(shares, masses / masses.sum())]
    picks = np.array([*product(range(21), repeat=3)])
    covariances = np.eye(4) + (W.T * np.append(0, nodes)[picks][:, None]) @ W
    found = mean_estimate(lambda: integrate_sources(rng, X, W, shares), 30)
    for x, ours in zip(X, found, strict=True):
        seen = ~np.isnan(x)
        own = covariances[:, seen][..., seen]
        logs = np.linalg.slogdet(2 * np.pi * own)[1]
        logs += np.linalg.solve(own, x[seen]) @ x[seen]
        exact = logsumexp(-logs / 2, b=priors[range(3), picks].prod(axis=1))
        assert ours == pytest.approx(exact, abs=0.06)


def test_a_networks_density_matches_quadrature():
    rng, settings = np.random.default_rng(0), Settings(1.0, 1.0, 1.0, 1.0)

    def layer(weights, biases, precisions):
        arrays = np.array(weights, float), np.array(biases), np.array(precisions)
        return Layer(*arrays, np.zeros((0, len(biases))), settings)

    network = [
        layer([[2], [-1], [1]], [0.1, 0.0, -0.3], [20.0, 9.0, 4.0]),
        layer([[3]], [0.5], [2.0]),
        layer([[]], [-0.4], [0.3]),
    ]
    Y = np.array([[1.5, -0.6, 0.2], [-1.0, np.nan, -1.0], [np.nan] * 3])
    y = np.linspace(-12, 12, 600)
    top = stats.norm.pdf(y, -0.4, 0.3**-0.5)
    prior = stats.norm.pdf(y[:, None], 0.5 + 3 * np.tanh(y / 2), 2**-0.5) @ top
    means = network[0].means(np.tanh(y / 2)[:, None])
    fits = stats.norm.logpdf(Y[:, None], means, network[0].precisions ** -0.5)
    exact = logsumexp(np.nansum(fits, axis=2), axis=1, b=prior / prior.sum())
    given = network, np.nan_to_num(Y), ~np.isnan(Y)
    assert_allclose(
        mean_estimate(lambda: log_density(rng, *given), 40), exact, atol=0.15
    )


def test_later_customers_continue_the_buffet():
    rng, buffet = np.random.default_rng(0), IndianBuffet(3)
    counts = []
    for _ in range(1500):
        Z = buffet.sample(2, rng)
        new = more_customers(rng, Z, 3.0, 3)
        counts.append([*new.sum(axis=1), new.shape[1], (new[0] & new[2]).sum()])
    expected = [3, 3, 3, 3 * (1 / np.arange(1, 6)).sum(), 3 / 2]
    assert (abs(np.mean(counts, axis=0) - expected) < 4 * stats.sem(counts)).all()


@pytest.mark.parametrize("kind", [features.HiddenCauses, features.OverlappingClusters])
def test_scores_of_bits_sum_to_one_and_are_the_shares_of_new_rows(kind):
    rng, rows = np.random.default_rng(0), np.array([*product([0.0, 1], repeat=4)])
    X = rng.random((60, 4)) < np.outer(rng.random(60) < 0.4, [0.8, 0.8, 0.8, 0]) + 0.1
    model = kind(max_features=3, **SHORT).fit(X)
    p = np.exp(model.score_samples(rows))
    assert p.sum() == pytest.approx(1)
    gapped = model.score_samples([[0, 0, 0, np.nan]])
    assert np.exp(gapped) == pytest.approx(p[:2].sum())
    new = np.vstack([model.sample(50, seed) for seed in range(100)])
    shares = np.bincount((new @ [8, 4, 2, 1]).astype(int), minlength=16) / len(new)
    assert_allclose(shares, p, atol=0.04)


@pytest.mark.parametrize(
    "model",
    [
        features.LinearGaussianIBP(**SHORT),
        features.SparseFactorAnalysis(**SHORT),
        features.SparseICA(**SHORT),
        features.CascadingIBP(**SHORT),
        features.CascadingIBP(bounds=(0, 1000), **SHORT),
    ],
    ids=["linear", "factors", "sources", "network", "bounded"],
)
def test_densities_and_new_rows_are_in_the_datas_units(model):
    rng = np.random.default_rng(0)
    truth = stats.multivariate_normal([300, 500, 600], 900 * (np.eye(3) + 2))
    X = truth.rvs(150, rng)
    tree, expected = model.fit(X).to_arviz(), truth.logpdf(X).mean()
    assert model.score(X) == pytest.approx(expected, abs=0.25)
    assert tree["log_likelihood"]["X"].mean() == pytest.approx(expected, abs=0.35)
    new = tree["posterior_predictive"]["X"].to_numpy().reshape(-1, 3)
    assert_allclose(new.mean(axis=0), X.mean(axis=0), atol=12)
    assert_allclose(np.cov(new.T), np.cov(X.T), rtol=0.35)
