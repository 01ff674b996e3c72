"""Student's t with gaps, against SciPy's marginals and against plain simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import cubature
from scipy.special import logsumexp

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.families import loops
from bayesnp.families.expectation import log_predictives, quadratic
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.gaussian_hyperprior import GaussianHyperprior

MEAN = np.array([1.0, -2, 0])
SCALE = np.array([[2, 0.8, 0], [0.8, 1, -0.5], [0, -0.5, 3]])
X = np.array([[0, -1, 4], [3, np.nan, 1], [np.nan, 0, np.nan]])
ROWS = np.c_[np.ones(3), X]


def step(dof):
    W = np.linalg.inv(np.linalg.cholesky(SCALE)) @ np.c_[-MEAN, np.eye(3)]
    constant = stats.multivariate_normal.logpdf(MEAN, MEAN, SCALE)
    return quadratic(np.array([constant]), (W.T @ W)[None], dof)(ROWS)


def marginals(mean, scale, dof):
    return [
        stats.multivariate_t(mean[seen], scale[seen][:, seen], dof).logpdf(x[seen])
        for x, seen in zip(X, ~np.isnan(X), strict=True)
    ]


@pytest.mark.parametrize("dof", [4, np.inf])
def test_gaps_are_integrated_out(dof):
    assert_allclose(step(dof)[0][0], marginals(MEAN, SCALE, dof))


def test_the_sums_are_means_over_the_scale_and_the_gaps():
    rng, n = np.random.default_rng(0), 400_000
    scales = rng.gamma(2, 1 / 2, n)
    # The last row has one entry, so regress the others on it.
    noise = rng.multivariate_normal(np.zeros(3), SCALE, n) / np.sqrt(scales)[:, None]
    rows = np.c_[np.ones(n), MEAN + noise + np.outer(2 - noise[:, 1], SCALE[1])]
    weights = stats.norm.pdf(2, 0, scales**-0.5)
    expected = rows.T @ (rows * (scales * weights)[:, None]) / weights.sum()
    assert_allclose(step(4)[1](np.array([[0, 0, 1.0]]))[0], expected, atol=0.04)


def test_a_predictive_with_gaps_is_a_marginal_of_students_t():
    family = Gaussian.of(NormalInverseWishart(MEAN, 0.5, 6, SCALE), np.zeros(3))
    logs = log_predictives(family, loops.empty_statistics(family, 1), ROWS)
    assert_allclose(logs[0], marginals(MEAN, SCALE * 3 / 4, 4))


def test_a_predictive_with_student_noise_is_near_the_mean_over_draws():
    prior = NormalInverseWishart(MEAN, 30, 30, 30 * SCALE)
    family, rng = Gaussian.of(prior, np.zeros(3), noise_dof=5), np.random.default_rng(0)
    theta = loops.posterior_draws(rng, family, loops.empty_statistics(family, 50_000))
    rows = np.c_[np.ones(200), stats.multivariate_t.rvs(MEAN, SCALE, 5, 200, rng)]
    exact = logsumexp(loops.log_densities(family, theta, rows), 1, 1 / 50_000)
    gaps = (
        log_predictives(family, loops.empty_statistics(family, 1), rows, 5)[0] - exact
    )
    assert np.abs(gaps).mean() < 0.05 and abs(gaps.mean()) < 0.01


def test_an_outliers_density_has_the_marginals_that_its_gaps_get():
    background = GaussianHyperprior.of(np.array([[0, 1.0], [0.3, 3]])).log_background

    def integral(first):
        def density(x):
            return np.exp(background(np.c_[np.full(len(x), first), x]))

        return cubature(density, [-np.inf], [np.inf], rtol=1e-6).estimate

    assert_allclose(integral(np.nan), 1, 1e-5)
    assert_allclose(np.log(integral(7)), background(np.array([[7, np.nan]])), 1e-5)
