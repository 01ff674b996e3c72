"""Proofs that the Wishart process's chain has the right target."""

from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, wishart

from bayesnp.covariance.wishart import sampler
from bayesnp.covariance.wishart.likelihood import log_likelihood
from bayesnp.covariance.wishart.problem import SAMPLER, make_prior
from bayesnp.covariance.wishart.sampler import State, Tuning
from bayesnp.inference import geweke
from bayesnp.kernels import RBF, RationalQuadratic

Rows = namedtuple("Rows", "X Y observed")
X = np.array([[0.0], [2.5], [0.7], [1.6]])
OBSERVED = np.array([[1.0, 1, 0, 1], [1, 1, 1, 1]])
MOMENT = np.array([[1, 0.6], [0.6, 1]])
MARKOV, LOW_RANK = RBF(), RationalQuadratic()


def covariances(state, prior):
    A = prior.base @ sampler.scale_factor(state.scale) @ state.values.reshape(-1, 2, 3)
    return A @ A.mT + prior.floor


def draw_state(rng, prior):
    """Draw U from the dense prior, and then a whitened w such that R w = U."""
    theta = rng.normal(prior.kernel.theta, 2)
    K = prior.kernel.with_theta(theta)(X)
    U = rng.multivariate_normal(np.zeros(4), K, 6, method="eigh").T
    root = sampler._root(theta, Rows(X, None, None), prior)
    transposed = root.apply_transpose(np.eye(4))
    R = transposed.reshape(-1, 4).T
    noise = rng.normal(size=(R.shape[1], 6))
    whitened = noise + np.linalg.pinv(R, rcond=1e-5) @ (U - R @ noise)
    whitened = whitened.reshape(4, -1, 6)
    B = np.linalg.cholesky(wishart.rvs(3, np.eye(2) / 3, random_state=rng))
    scale = np.array([np.log(B[0, 0]), B[1, 0], np.log(B[1, 1])])
    return State(whitened, scale, theta, root.apply(whitened), 1.0, 0 * theta)


def draw_data(rng, state, prior):
    Y = np.linalg.cholesky(covariances(state, prior)) @ rng.normal(size=(4, 2, 1))
    return Rows(X, np.ascontiguousarray(Y[..., 0].T * OBSERVED), OBSERVED)


def scores(kernel, size):
    prior = make_prior(kernel, 3, MOMENT)

    def statistics(state, rows):
        Sigma, U = covariances(state, prior), state.values
        return {
            "theta": np.tanh(state.theta / 2),
            "scale": np.tanh(state.scale),
            "size": np.tanh(np.mean(U**2)),
            "roughness": np.tanh(np.mean((U[0] - U[2]) ** 2)),
            "covariance": np.tanh(Sigma[1].ravel()[1:]),
            "fit": np.tanh(rows.Y[1] ** 2 / Sigma[:, 1, 1]).mean(),
            "agreement": np.tanh(rows.Y[0, 1] * rows.Y[1, 1] * Sigma[1, 0, 1]),
        }

    return geweke(
        SAMPLER,
        prior,
        Tuning(0.4, np.full_like(prior.kernel.theta, 3), 0),
        draw_state=draw_state,
        draw_data=draw_data,
        statistics=statistics,
        n_chains=200 * size,
        n_sweeps=15,
    )


@pytest.mark.parametrize("kernel", [MARKOV, LOW_RANK], ids=repr)
def test_geweke_passes(kernel, sample_factor):
    assert scores(kernel, sample_factor).abs().max() < 4


def test_geweke_catches_a_determinant_of_the_wrong_sign(sample_factor, monkeypatch):
    right = sampler.square_root

    def wrong(*arguments):
        root = right(*arguments)
        root.log_det *= -1
        return root

    monkeypatch.setattr(sampler, "square_root", wrong)
    assert scores(MARKOV, sample_factor).abs().max() > 5


def test_geweke_catches_wrong_degrees_of_freedom(sample_factor, monkeypatch):
    right, diagonal = sampler.log_factor, np.array([1, 0, 1])

    def wrong(whitened, scale, *rest):
        value, by_whitened, by_scale = right(whitened, scale, *rest)
        return value + 3 * (scale[0] + scale[2]), by_whitened, by_scale + 3 * diagonal

    monkeypatch.setattr(sampler, "log_factor", wrong)
    assert scores(MARKOV, sample_factor).abs().max() > 5


def test_the_likelihood_is_that_of_the_entries_seen():
    rng = np.random.default_rng(0)
    A, Y, floor = rng.normal(size=(4, 5, 9)), rng.normal(size=(4, 9)), 0.1 + np.eye(4)
    observed = rng.random((4, 9)) < 0.7
    observed[:, 0] = False
    expected = 0
    for t in range(1, 9):
        Sigma = (A[..., t] @ A[..., t].T + floor)[
            np.ix_(observed[:, t], observed[:, t])
        ]
        expected += multivariate_normal(cov=Sigma).logpdf(Y[observed[:, t], t])
    value = log_likelihood(A, Y * observed, observed.astype(float), floor)
    assert_allclose(value - observed.sum() * np.log(2 * np.pi) / 2, expected)


@pytest.mark.parametrize("kernel", [MARKOV, LOW_RANK], ids=repr)
def test_the_gradient_agrees_with_finite_differences(kernel, finite_differences):
    rng, prior = np.random.default_rng(0), make_prior(kernel, 3, MOMENT)
    state = draw_state(rng, prior)
    rows = draw_data(rng, state, prior)
    root = sampler._root(state.theta, rows, prior)

    def log_factor(whitened=state.whitened, scale=state.scale):
        return sampler.log_factor(whitened, scale, root, rows, prior)

    by_whitened = finite_differences(
        lambda x: log_factor(whitened=x)[0], state.whitened
    )
    by_scale = finite_differences(lambda x: log_factor(scale=x)[0], state.scale)
    assert_allclose(log_factor()[1], by_whitened, atol=1e-6)
    assert_allclose(log_factor()[2], by_scale, atol=1e-6)
