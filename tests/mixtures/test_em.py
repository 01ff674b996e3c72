from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.mixture import BayesianGaussianMixture

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.families.expectation import quadratic
from bayesnp.mixtures import MAPGaussianMixture, VariationalGaussianMixture
from bayesnp.mixtures.blocks import Data
from bayesnp.mixtures.finite.assignment import assign
from bayesnp.mixtures.seeding import Points

PRIOR = NormalInverseWishart([1, -1], 0.3, 3.5, [[2, 0.5], [0.5, 1]])


def clusters(n, seed, D=2, gap=3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, D)) + gap * np.eye(3, D)[np.arange(n) % 3]


def chain_rule_evidence(X):
    """One Gaussian's log evidence under PRIOR, as a product of predictions."""
    m, k, dof, scale, total = PRIOR.mean, PRIOR.strength, PRIOR.dof, PRIOR.scale, 0
    for x in X:
        total += stats.multivariate_t.logpdf(
            x, m, scale * (k + 1) / k / (dof - 1), dof - 1
        )
        scale = scale + k / (k + 1) * np.outer(x - m, x - m)
        m, k, dof = (k * m + x) / (k + 1), k + 1, dof + 1
    return total


@pytest.mark.parametrize("n", [1, 512, 700])
def test_the_fused_step_is_the_plain_one(n):
    rng, rows = np.random.default_rng(0), np.c_[np.ones(n), clusters(n, 0)]
    W = rng.normal(size=(4, 2, 3))
    weights = rng.normal(size=5)
    backgrounds = -rng.random(n)
    logs = np.c_[np.sum((rows @ W.mT) ** 2, axis=2).T / -2, backgrounds] + weights
    shares = special.softmax(logs, axis=1)
    steps = [quadratic(np.zeros(4), W.mT @ W)]
    counts, [moments], total = assign(steps, weights, Data([rows], backgrounds))
    assert_allclose(counts, shares.sum(axis=0), atol=1e-9)
    assert_allclose(
        moments, np.einsum("nk,ni,nj->kij", shares[:, :4], rows, rows), atol=1e-9
    )
    assert total == pytest.approx(special.logsumexp(logs, axis=1).sum())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("D", [1, 2, 6])
def test_no_objective_ever_falls(D, seed):
    X, rng = clusters(120, seed, D), np.random.default_rng(seed)
    family = {D: "poisson", D + 1: "categorical"} if seed > 2 else None
    if family:
        X = np.c_[X, rng.poisson(np.exp(X[:, 0] / 2)), X[:, -1] > 1]
    if seed > 0:
        X[rng.random(X.shape) < 0.1], X[0, 0] = np.nan, 999
    for history in (
        VariationalGaussianMixture(6, 40, 0, family=family).fit(X).lower_bounds_,
        VariationalGaussianMixture(6, 40, 0, family=family, merge=False)
        .fit(X)
        .lower_bounds_,
        MAPGaussianMixture(6, 40, 0, family=family).fit(X).log_joints_,
    ):
        assert len(history) == 40
        assert np.diff(history).min() > -1e-9


def test_with_one_component_the_bound_and_the_predictions_are_exact():
    X = clusters(30, 0)
    model = VariationalGaussianMixture(1, prior=PRIOR).fit(X[:-1])
    assert model.lower_bound_ == pytest.approx(chain_rule_evidence(X[:-1]), abs=1e-9)
    both = model.lower_bound_ + model.score(X[-1:])
    assert both == pytest.approx(chain_rule_evidence(X), abs=1e-9)


@pytest.mark.parametrize("gap", [0, 3, 40])
def test_the_bound_is_below_the_enumerated_evidence(gap):
    X = np.random.default_rng(gap).normal(size=(8, 2)) / 2
    X[::2] += gap
    terms = []
    for z in map(np.array, product([False, True], repeat=len(X))):
        labels = special.betaln(1 + z.sum(), 1 + (~z).sum())
        terms.append(labels + chain_rule_evidence(X[z]) + chain_rule_evidence(X[~z]))
    model = VariationalGaussianMixture(2, concentration=2, prior=PRIOR).fit(X)
    shortfall = special.logsumexp(terms) - model.lower_bound_
    assert 0 < shortfall < 2
    if gap == 40:  # All that q misses is the other labelling.
        assert shortfall == pytest.approx(np.log(2), abs=0.02)


def test_it_reaches_scikit_learns_fixed_point():
    X = clusters(300, 0, gap=4)
    ours = VariationalGaussianMixture(
        3, 300, 0, concentration=1, prior=PRIOR, merge=False
    ).fit(X)
    peer = BayesianGaussianMixture(
        n_components=3,
        weight_concentration_prior_type="dirichlet_distribution",
        mean_prior=PRIOR.mean,
        mean_precision_prior=PRIOR.strength,
        degrees_of_freedom_prior=PRIOR.dof,
        covariance_prior=PRIOR.scale,
        reg_covar=0,
        tol=1e-12,
        max_iter=1000,
        random_state=0,
    ).fit(X)
    order = np.argsort(-peer.weights_)
    for name in ("weights_", "means_", "covariances_"):
        assert_allclose(getattr(ours, name), getattr(peer, name)[order], atol=1e-5)


def test_em_ends_at_a_stationary_point_of_the_log_joint(finite_differences):
    X = clusters(60, 0, gap=4)
    model = MAPGaussianMixture(3, 500, 0, concentration=1, prior=PRIOR).fit(X)

    def log_joint(rows):
        weights, covariances = special.softmax(rows[:, 0]), rows[:, [[3, 4], [4, 5]]]
        # The sum of the log weights is the Jacobian of the log ratios.
        total = stats.dirichlet([1 / 3] * 3).logpdf(weights) + np.log(weights).sum()
        density = 0
        for weight, mean, cov in zip(weights, rows[:, 1:3], covariances, strict=True):
            total += stats.invwishart.logpdf(cov, PRIOR.dof, PRIOR.scale)
            total += stats.multivariate_normal.logpdf(mean, PRIOR.mean, cov / 0.3)
            density += weight * stats.multivariate_normal.pdf(X, mean, cov)
        return total + np.log(density).sum()

    entries = model.covariances_[:, *np.triu_indices(2)]
    mode = np.column_stack([np.log(model.weights_), model.means_, entries])
    assert model.log_joint_ == pytest.approx(log_joint(mode), abs=1e-8)
    assert_allclose(finite_differences(log_joint, mode), 0, atol=1e-5)


@pytest.mark.parametrize(("n", "D"), [(150, 2), (5000, 2), (600, 10)])
def test_it_prunes_to_the_true_clusters(n, D):
    model = VariationalGaussianMixture().fit(X := clusters(n, 0, D, gap=10))
    assert model.n_components_ == 3
    assert len(set(zip(model.predict(X), np.arange(n) % 3, strict=True))) == 3
    assert VariationalGaussianMixture().fit(X[::3]).n_components_ == 1


def test_with_no_component_to_spare_the_start_finds_every_cluster():
    X = clusters(150, 0, gap=7)
    for seed in range(20):
        model = MAPGaussianMixture(
            3, concentration=1, prior=PRIOR, random_state=seed
        ).fit(X)
        assert_allclose(model.weights_, 1 / 3, atol=0.02)


def test_a_bound_with_heavy_tails_and_a_gap_is_just_below_the_evidence():
    X = np.r_[clusters(7, 0, gap=0), [[6, -5], [np.nan, 1]]]
    means, covariances = PRIOR.sample(200_000, 0)
    gaps = X[:-1, None] - means
    squares = np.einsum("nki,kij,nkj->nk", gaps, np.linalg.inv(covariances), gaps)
    logs = -3 * np.log1p(squares / 4) - np.log(
        2 * np.pi * np.linalg.det(covariances) ** 0.5
    )
    logs = logs.sum(axis=0) + stats.t.logpdf(
        1, 4, means[:, 1], covariances[:, 1, 1] ** 0.5
    )
    model = VariationalGaussianMixture(1, dof=4, prior=PRIOR).fit(X)
    assert 0.1 < special.logsumexp(logs, b=1 / len(logs)) - model.lower_bound_ < 1.5


def test_the_concentration_is_integrated_out():
    X, alphas = clusters(30, 0, gap=40), np.arange(0.1, 9, 0.2)
    model = VariationalGaussianMixture(5, prior=PRIOR)
    learnt = model.fit(X).lower_bound_, model.concentration_
    logs = [model.set_params(concentration=a).fit(X).lower_bound_ - a for a in alphas]
    expected = special.logsumexp(logs, b=0.2), special.softmax(logs) @ alphas
    assert_allclose(learnt, expected, atol=0.03)


def test_a_search_from_two_cells_splits_its_way_to_every_cluster(monkeypatch):
    monkeypatch.setattr(Points, "most_cells", lambda self: 2)
    X = (
        np.random.default_rng(0).normal(size=(350, 2))
        + 8 * np.c_[np.divmod(np.arange(350) % 7, 3)]
    )
    assert VariationalGaussianMixture(merge=False).fit(X).n_components_ == 2
    assert VariationalGaussianMixture().fit(X).n_components_ == 7
