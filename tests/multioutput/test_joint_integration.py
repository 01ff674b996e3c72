"""Integrating out the hyperparameters, against quadrature and simulated coverage."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from bayesnp.kernels import RBF
from bayesnp.multioutput import (
    CoKriging,
    ConvolvedGP,
    CoregionalGP,
    SparseConvolvedGP,
    integration,
)
from bayesnp.numerics.gaussian import log_density

pytestmark = pytest.mark.filterwarnings("ignore:The evidence had not settled")


def simulate(seed, n_rows, n_outputs):
    """Return rows to learn from and fifty more, from one latent function."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows + 50, 1))
    f = rng.multivariate_normal(np.zeros(len(X)), RBF(0.2)(X), method="eigh")
    Y = np.outer(f, rng.normal(size=n_outputs))
    Y += rng.uniform(0.1, 0.5, n_outputs) * rng.normal(size=Y.shape)
    return X[:n_rows], Y[:n_rows], X[n_rows:], Y[n_rows:]


def test_the_draws_agree_with_quadrature_over_the_weight_and_the_noise(monkeypatch):
    X, y, new = np.arange(5.0)[:, None], np.array([0.1, 1.0, 1.2, -0.6, -1.4]), [[6.0]]
    y, kernel = (y - y.mean()) / y.std(), RBF(1.5)
    grid = np.meshgrid(np.linspace(-7, 7, 141), np.linspace(-6, 4, 101))
    w, log_noise = (each.ravel() for each in grid)
    C = np.multiply.outer(w**2, kernel(np.vstack([X, new]))) + 1
    C += np.multiply.outer(np.exp(2 * log_noise), np.eye(6))
    old, cross = C[:, :5, :5], C[:, 5, :5]
    logs = log_density(np.tile(y, (len(w), 1)), old)
    weights = softmax(
        logs + norm.logpdf(w, 0, 1.25) + norm.logpdf(log_noise, np.log(0.4))
    )
    gain = np.linalg.solve(old, cross[..., None])[..., 0]
    means, variances = gain @ y, C[:, 5, 5] - np.vecdot(gain, cross)
    mean = weights @ means
    std = np.sqrt(weights @ (variances + (means - mean) ** 2))
    far = mean + 3 * std
    tail = logsumexp(norm.logpdf(far, means, np.sqrt(variances)), b=weights)

    monkeypatch.setattr(integration, "_MOST_DRAWS", 600)
    model = CoregionalGP(kernel, optimize=False, max_iter=10_000).fit(X, y)
    # Three standard errors, if a third of the draws are independent.
    errors = 3 * np.sqrt(np.cov([means, variances], aweights=weights).diagonal() / 200)
    found = model.predict(new, return_std=True)
    assert found[0][0] == pytest.approx(mean, abs=errors[0])
    assert found[1][0] ** 2 == pytest.approx(std**2, abs=errors[1])
    assert model.log_predictive(new, [far])[0] == pytest.approx(tail, abs=0.3)


@pytest.mark.parametrize("model", [CoregionalGP(), SparseConvolvedGP(5)], ids=repr)
def test_the_moments_are_those_of_the_density(model):
    X, Y, *_ = simulate(0, 8, 2)
    model.set_params(max_iter=24).fit(X, Y)
    (mean,), (std,) = model.predict([[1.2]], return_std=True)
    steps, step = np.linspace(-10, 10, 81, retstep=True)
    gaps = std * np.reshape(np.meshgrid(steps, steps), (2, -1)).T
    logs = model.log_predictive(np.full((len(gaps), 1), 1.2), mean + gaps)
    mass = np.exp(logs) * step**2 * std.prod()
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    assert_allclose(mass @ gaps / std, 0, atol=1e-3)
    covariance = model.predict_covariance([[1.2]])[0]
    assert_allclose(mass * gaps.T @ gaps, covariance, rtol=1e-3)
    assert_allclose(covariance.diagonal(), std**2)


def test_intervals_from_eight_rows_cover():
    models = CoregionalGP(), CoKriging(), ConvolvedGP(), SparseConvolvedGP()
    covered = {"integrate": [], "maximize": []}
    for seed, model in enumerate(4 * models):
        X, Y, new, truth = simulate(seed, 8, 4)
        for option, shares in covered.items():
            model.set_params(hyperparameters=option).fit(X, Y)
            mean, std = model.predict(new, return_std=True)
            shares.append(np.mean(abs(truth - mean) < 1.96 * std))
    assert np.mean(covered["maximize"]) < 0.88 < np.mean(covered["integrate"]) < 0.99


def test_more_outputs_than_rows_are_not_called_noiseless():
    X, Y, new, truth = simulate(0, 6, 14)
    model = CoregionalGP().fit(X, Y)
    trivial = norm.logpdf(truth, Y.mean(axis=0), Y.std(axis=0)).sum(axis=1)
    assert model.noise_.min() > 0.02
    assert model.log_predictive(new, truth).mean() > trivial.mean()


def test_draws_are_taken_only_for_a_scarce_output_and_keep_no_matrices():
    X, Y, *_ = simulate(0, 100, 2)
    ample = CoregionalGP().fit(X, Y)
    Y[10:, 1] = np.nan
    scarce = CoregionalGP().fit(X, Y)
    assert not ample._mixture.points and len(scarce._mixture.points) > 8
    assert len(pickle.dumps(scarce)) < len(pickle.dumps(ample))
