"""Probabilistic PCA, factor analysis and their mixtures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.metrics import adjusted_rand_score

from bayesnp.inference.approximate.ard import Moments, regress
from bayesnp.mixtures import FactorAnalyzers
from bayesnp.mixtures.blocks import Data
from bayesnp.mixtures.mfa.em import iterations, principal_axes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def sheets(sizes, n, D=10, seed=0):
    rng = np.random.default_rng(seed)
    parts = [
        rng.normal(0, 4, D) + rng.normal(size=(n, k)) @ rng.normal(size=(k, D))
        for k in sizes
    ]
    return rng.normal(np.vstack(parts), 0.5)


def test_ard_keeps_the_planted_factors():
    assert FactorAnalyzers().fit(sheets([3], 100)).n_factors_.tolist() == [3]


def test_the_bound_picks_the_components_and_ard_their_dimensions():
    X = sheets([1, 2, 4], 150)
    fits = [FactorAnalyzers(6, size).fit(X) for size in (1, 2, 3, 4)]
    best = max(fits, key=lambda fit: fit.lower_bound_)
    assert sorted(best.n_factors_) == [1, 2, 4]
    assert adjusted_rand_score(np.arange(450) // 150, best.predict(X)) > 0.99


@pytest.mark.parametrize(
    ("isotropic", "peer"), [(True, PCA(3)), (False, FactorAnalysis(3, tol=1e-8))]
)
def test_em_reaches_scikit_learns_maximum(isotropic, peer):
    X = sheets([3], 2000)
    model = FactorAnalyzers(3, isotropic=isotropic, inference="em", tol=1e-9).fit(X)
    assert_allclose(model.score_samples(X), peer.fit(X).score_samples(X), atol=0.02)
    assert_allclose(model.lower_bound_, model.score_samples(X).sum())


@pytest.mark.parametrize("inference", ["variational", "em"])
@pytest.mark.parametrize(("size", "isotropic"), [(1, False), (4, False), (3, True)])
def test_the_objective_never_falls(inference, size, isotropic):
    options = {
        "isotropic": isotropic,
        "inference": inference,
        "max_iter": 200,
        "tol": 0,
    }
    model = FactorAnalyzers(5, size, **options).fit(sheets([1, 3], 40))
    assert np.diff(model.lower_bounds_).min() > -1e-6


def test_with_known_inputs_the_bound_is_the_exact_evidence():
    rng = np.random.default_rng(0)
    variances = np.array([2, 0, 0.3])
    noise = np.array([0.5, 2])
    X, Y = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    q = regress(Moments(X.T @ X, Y.T @ X, np.sum(Y**2, axis=0)), variances, noise)
    bound = -np.sum(q.errors / noise + 7 * np.log(2 * np.pi * noise)) / 2 - q.divergence
    exact = [
        multivariate_normal(cov=X * variances @ X.T + v * np.eye(7)) for v in noise
    ]
    assert_allclose(
        bound, sum(each.logpdf(y) for each, y in zip(exact, Y.T, strict=True))
    )


def test_the_bound_is_below_the_evidence_by_monte_carlo():
    """In the first round, the mean and the loadings have standard normal priors."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 2))
    rows = np.c_[np.ones(4), X]
    start = principal_axes((rows.T @ rows)[None], 1)
    bound, fit = next(iterations(Data([rows], None), start, regress, False))
    design = np.stack([np.ones((50_000, 4)), rng.normal(size=(50_000, 4))], axis=2)
    logs = np.zeros(len(design))
    for y, noise in zip(X.T, fit.noise, strict=True):
        covariance = design @ design.mT + noise * np.eye(4)
        squares = np.linalg.solve(covariance, y) @ y
        logs -= (squares + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert 0 < logsumexp(logs, b=1 / len(logs)) - bound < 4


def test_the_attributes_give_the_density_and_the_factors():
    X = sheets([1, 3], 100)
    model = FactorAnalyzers(4, 2).fit(X)
    covariances = model.loadings_.mT @ model.loadings_ + np.diag(model.noise_**2)
    logs = [
        each.logpdf(X) for each in map(multivariate_normal, model.means_, covariances)
    ]
    assert_allclose(model.score_samples(X), logsumexp(logs, 0, model.weights_[:, None]))
    s = model.predict(X[:1])[0]
    expected = model.loadings_[s] @ np.linalg.solve(
        covariances[s], X[0] - model.means_[s]
    )
    assert_allclose(model.transform(X[:1])[0], expected, atol=1e-9)


def test_units_only_shift_the_answers():
    X, scales = sheets([2], 60), 10.0 ** np.arange(-5, 5)
    model = FactorAnalyzers().fit(X)
    other = FactorAnalyzers().fit(pd.DataFrame(X * scales + 3))
    assert_allclose(other.noise_, model.noise_ * scales, rtol=1e-5)
    assert_allclose(other.lower_bound_ + 60 * np.log(scales).sum(), model.lower_bound_)


@pytest.mark.parametrize("inference", ["variational", "em"])
@pytest.mark.parametrize(
    "X",
    [[[1.0, 2.0]], [[5.0]] * 4, np.c_[sheets([1], 30), np.ones(30)], sheets([1], 3)],
)
def test_degenerate_tables_give_finite_answers(X, inference):
    model = FactorAnalyzers(n_components=2, inference=inference, max_iter=300).fit(X)
    assert (
        np.isfinite(model.score_samples(X)).all()
        and np.isfinite(model.transform(X)).all()
    )
    # EM's fixed point has the data's mean. A prior pulls a small cluster off it.
    allowed = {"em": 1e-3, "variational": 0.2}[inference] * np.std(X, axis=0)
    error = model.weights_ @ model.means_ - np.mean(X, axis=0)
    assert (np.abs(error) <= allowed + 1e-12).all()


@pytest.mark.parametrize("n_components", [1, 2])
def test_the_bound_never_falls_with_gaps_and_an_outlier(n_components):
    X = sheets([1, 3], 100)
    X[np.random.default_rng(0).random(X.shape) < 0.1], X[0, 0] = np.nan, 1e4
    model = FactorAnalyzers(4, n_components).fit(X)
    assert np.diff(model.lower_bounds_).min() > -1e-6
    assert np.flatnonzero(model.outliers_).tolist() == [0]
