"""What every likelihood must do. A new one is tested as soon as it exists."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad_vec
from scipy.special import roots_hermitenorm
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessClassifier, kernels

from bayesnp.gp import GPClassifier
from bayesnp.gp.sites import ep_sites
from bayesnp.kernels import RBF, White
from bayesnp.likelihoods import LIKELIHOODS

each = pytest.mark.parametrize("name", LIKELIHOODS)
X, Y = np.array([[0.0], [0.7], [2.0]]), np.array([1, 1, -1])


@each
def test_it_is_normalised_and_its_derivatives_are_differences(name):
    likelihood, y, f = LIKELIHOODS[name], *np.mgrid[-1:2:2, -9:9.0]
    assert_allclose(np.exp(likelihood.log_density(y, f)).sum(axis=0), 1)

    def terms(f):
        slope, curvature, _ = likelihood.derivatives(y, f)
        return np.array([likelihood.log_density(y, f), -slope, np.log(curvature)])

    differences = (terms(f + 1e-5) - terms(f - 1e-5)) / 2e-5
    assert_allclose(likelihood.derivatives(y, f), differences, 1e-5, 1e-7)


@each
@pytest.mark.parametrize(
    ("mean", "variance"), [(0.3, 2), (-6, 0.5), (3, 1e-4), (-40, 90), (900, 1e6)]
)
def test_a_site_matches_the_tilted_moments(name, mean, variance):
    likelihood, std = LIKELIHOODS[name], variance**0.5

    def terms(z):
        return (
            np.exp(likelihood.log_density(1, mean + std * z))
            * norm.pdf(z)
            * z ** np.arange(3)
        )

    mass, *moments = quad_vec(
        terms, -20, 20, 0, 1e-10, points=(np.r_[-30, 0, 30] - mean) / std
    )[0]
    first, second = moments / mass
    precision, location = ep_sites(likelihood, 1.0, mean, variance)
    shrunk = 1 / (1 + precision * variance)
    assert_allclose(likelihood.log_predictive(1, mean, variance), np.log(mass), 1e-6)
    assert_allclose(shrunk, second - first**2, 1e-6)
    assert_allclose(shrunk * precision * std * (location - mean), first, 1e-5)


@each
@pytest.mark.parametrize(
    ("inference", "kernel", "error"),
    [
        ("laplace", RBF(1, 1), 0.05),
        ("ep", RBF(1, 9), 0.03),
        ("mcmc", RBF(1, 30), 0.02),
        ("mcmc", RBF(1, 3) + White(2), 0.02),
    ],
)
def test_three_points_agree_with_quadrature(name, inference, kernel, error):
    likelihood, at, (nodes, weights) = LIKELIHOODS[name], [[0.4]], roots_hermitenorm(60)
    grid = np.indices((60, 60, 60)).reshape(3, -1)
    root = np.linalg.cholesky(kernel(np.vstack([X, at])))
    *f, mean = root[:, :3] @ nodes[grid]
    mass = np.exp(likelihood.log_density(Y[:, None], np.array(f)).sum(axis=0))
    mass *= (weights / weights.sum())[grid].prod(axis=0)
    p = np.exp(likelihood.log_density(1, mean[:, None] + root[3, 3] * nodes)) @ weights
    model = GPClassifier(kernel, inference, False, likelihood=name).fit(X, Y)
    found = model.log_evidence_, model.predict_proba(at)[0, 1]
    assert_allclose(
        found, [np.log(mass.sum()), p @ mass / mass.sum() / weights.sum()], atol=error
    )
    assert_allclose(model.predict_latent(at)[0], mean @ mass / mass.sum(), 4 * error)


def test_the_logistic_under_laplace_is_scikit_learns():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 2))
    labels = np.sin(2 * inputs[:, 0]) > 0.4 * rng.normal(size=60)
    peer = GaussianProcessClassifier(1.0 * kernels.RBF()).fit(inputs, labels)
    ours = GPClassifier(RBF(), "laplace", likelihood="logistic")
    ours.set_params(hyperparameters="maximize").fit(inputs, labels)
    assert_allclose(ours.log_evidence_, peer.log_marginal_likelihood_value_, atol=0.01)
    assert_allclose(ours.predict_proba(inputs), peer.predict_proba(inputs), atol=0.01)
