"""Integrating the hyperparameters out, against a grid over them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from bayesnp.gp import GPClassifier, GPRegressor
from bayesnp.kernels import RBF

rng = np.random.default_rng(0)
X, NEW = rng.uniform(0, 6, (10, 1)), np.array([[1.0], [3], [7]])
Y = np.sin(X[:, 0]) + 0.3 * rng.normal(size=10)
KERNEL = RBF(fixed="variance")
LOG_NOISES = np.log(0.3 * Y.std()) + 1.5 * np.linspace(-5, 3, 41)
LOG_LENGTHS = np.log(X.std()) + 1.5 * np.linspace(-4, 4, 41)


@pytest.fixture(scope="module")
def grid():
    """Return each point's log posterior, logarithms and predictions."""
    rows = []
    for noise in LOG_NOISES:
        for length in LOG_LENGTHS:
            K = RBF(np.exp(length))(np.vstack([X, NEW])) + Y.var()
            K += np.exp(2 * noise) * np.eye(13)
            gain = np.linalg.solve(K[:10, :10], K[:10, 10:])
            log = multivariate_normal(cov=K[:10, :10]).logpdf(Y - Y.mean())
            log += norm.logpdf(
                [noise, length], [np.log(0.3 * Y.std()), np.log(X.std())], 1.5
            ).sum()
            variance = np.diag(K[10:, 10:] - gain.T @ K[:10, 10:])
            rows.append(
                [log, noise, length, *(Y.mean() + (Y - Y.mean()) @ gain), *variance]
            )
    return np.array(rows)


def predictions(grid):
    weights = softmax(grid[:, 0])
    mean = weights @ grid[:, 3:6]
    return mean, np.sqrt(weights @ (grid[:, 6:] + (grid[:, 3:6] - mean) ** 2))


def test_the_few_points_go_most_of_the_way_from_the_mode_to_the_integral(grid):
    fits = [GPRegressor(KERNEL, random_state=seed).fit(X, Y) for seed in range(8)]
    found = np.mean([each.predict(NEW, return_std=True) for each in fits], axis=0)
    exact, mode = np.array(predictions(grid)), predictions(grid[[grid[:, 0].argmax()]])
    assert abs(found - exact).sum() < abs(mode - exact).sum() / 2


@pytest.mark.filterwarnings("ignore:.*trajectories diverged")
def test_nuts_draws_the_posterior_whose_mass_laplace_estimates(grid):
    model = GPRegressor(
        KERNEL, hyperparameters="nuts", n_draws=300, n_chains=2, n_warmup=100
    ).fit(X, Y)
    draws = np.log(model.trace_[["noise", "lengthscale"]].to_dataframe())
    weights = softmax(grid[:, 0])
    mean = weights @ grid[:, 1:3]
    assert_allclose(draws.mean(), mean, atol=0.1)
    assert_allclose(
        draws.std(), np.sqrt(weights @ (grid[:, 1:3] - mean) ** 2), rtol=0.2
    )
    assert_allclose(model.predict(NEW, return_std=True), predictions(grid), atol=0.05)
    cell = np.log(np.diff(LOG_NOISES)[0] * np.diff(LOG_LENGTHS)[0])
    # Laplace misses the tails, which here are heavy.
    assert 0 < logsumexp(grid[:, 0]) + cell - model._mode.log_mass < 1


def test_a_classifier_under_nuts_agrees_with_its_few_points():
    options = {"n_warmup": 60, "n_draws": 100, "n_chains": 2}
    few, many = (
        GPClassifier(RBF(), hyperparameters=each, **options).fit(X, Y > 0)
        for each in ("integrate", "nuts")
    )
    assert_allclose(few.predict_proba(NEW), many.predict_proba(NEW), atol=0.1)
    assert {"lengthscale", "variance"} < set(many.trace_)


def test_nuts_is_refused_beside_another_sampler():
    with pytest.raises(ValueError, match="needs inference"):
        GPClassifier(inference="mcmc", hyperparameters="nuts").fit(X, Y > 0)
