"""The infinite mixtures as estimators, on data as people hold it."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import cubature
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, homogeneity_score

from bayesnp.conjugate import DirichletCategorical, GammaPoisson, NormalInverseWishart
from bayesnp.mixtures import (
    BayesianHierarchicalClustering,
    DirichletProcessMixture,
    MAPGaussianMixture,
    VariationalGaussianMixture,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*sample_more")

TRUTH = np.tile([0, 1, 0], 20)
X = np.random.default_rng(0).integers(0, 9, (60, 2)) + 20 * TRUTH[:, None]
QUICK = DirichletProcessMixture(n_warmup=20, n_draws=20, n_chains=2)
MODELS = {
    "mcmc": QUICK,
    "variational": DirichletProcessMixture(inference="variational"),
    "tree": BayesianHierarchicalClustering(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


FINITE = VariationalGaussianMixture(4), MAPGaussianMixture(4)
finite_too = pytest.mark.parametrize("model", clone([*MODELS.values(), *FINITE]))


@pytest.fixture(params=["mcmc", "tree"])
def any_family(request):
    return clone(MODELS[request.param])


@pytest.mark.parametrize("values", [[-2.1, -2, -1.8, 1.9, 2, 2.3], [5], [3, 3, 3]])
@finite_too
def test_the_density_integrates_to_one(model, values):
    model.fit(np.reshape(values, (-1, 1)))
    total = cubature(lambda x: np.exp(model.score_samples(x)), [-np.inf], [np.inf])
    assert total.estimate == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("family", "n_values", "D"),
    [("poisson", 50_000, 1), ("bernoulli", 2, 2), ("categorical", 3, 2)],
)
def test_the_probabilities_sum_to_one(any_family, family, n_values, D):
    any_family.set_params(family=family).fit(X[:, :D] % min(n_values, 4))
    every = list(product(range(n_values), repeat=D))
    assert np.exp(any_family.score_samples(every)).sum() == pytest.approx(1, abs=1e-5)


def test_the_clusters_are_described_by_their_posteriors(model):
    prior = NormalInverseWishart([9, 9], 0.1, 4, [[20, 5], [5, 30]])
    model.set_params(prior=prior, concentration=0.1).fit(X)
    assert_array_equal(model.labels_, TRUTH)
    assert_allclose(model.weights_, np.array([40, 20]) / 60.1)
    posteriors = [prior.posterior(X[k == TRUTH]) for k in range(2)]
    assert_allclose(model.means_, [each.mean for each in posteriors])
    assert_allclose(model.covariances_, [each.scale / each.dof for each in posteriors])
    joint = np.exp([each.log_predictive(X + 7) for each in (*posteriors, prior)]).T
    joint *= [40, 20, 0.1]
    assert_allclose(model.predict_proba(X + 7), joint / joint.sum(axis=1)[:, None])


@finite_too
def test_units_and_offsets_only_move_the_answers(model):
    scale, shift = np.array([1e-12, 1e3, 0.3]), np.array([0, 1.7e12, 5])
    rows = np.c_[X, X[::-1, 0] % 4]
    moved = rows * scale + shift
    plain, other = clone(model).fit(rows), model.fit(moved)
    assert_allclose(other.predict_proba(moved), plain.predict_proba(rows), atol=1e-5)
    expected = plain.score_samples(rows) - np.log(scale).sum()
    assert_allclose(other.score_samples(moved), expected, 1e-6)
    if hasattr(model, "lower_bound_"):
        shifted = plain.lower_bound_ - len(rows) * np.log(scale).sum()
        assert other.lower_bound_ == pytest.approx(shifted)


@pytest.mark.parametrize(
    ("rows", "truth"),
    [
        (np.ones((30, 2)), np.zeros(30)),
        (np.c_[X, np.full(60, 0.1)], TRUTH),
        (X[:1], [0]),
    ],
    ids=["one point", "a constant column", "one row"],
)
def test_degenerate_data_keep_their_clusters(model, rows, truth):
    assert adjusted_rand_score(truth, model.fit_predict(rows)) == 1
    assert np.isfinite(far := model.score_samples(rows + 100)).all()
    assert (model.score_samples(rows) > far).all()


def test_copies_of_rows_are_no_clusters(model):
    """They do double the evidence for any chance clump, so one is allowed."""
    labels = model.fit_predict(np.vstack([X, X]))
    assert homogeneity_score(np.tile(TRUTH, 2), labels) == pytest.approx(1)
    assert model.n_clusters_ <= 3


def test_more_columns_than_rows(model):
    truth = np.arange(20) % 2
    rows = np.random.default_rng(0).normal(size=(20, 40)) + 8 * truth[:, None]
    assert adjusted_rand_score(truth, model.fit_predict(rows)) == 1
    assert np.isfinite(model.score_samples(rows)).all()


@pytest.mark.parametrize("shape", [(20, 40), (100, 20), (100, 10)])
def test_noise_in_many_columns_is_not_shattered(model, shape):
    assert model.fit(np.random.default_rng(0).normal(size=shape)).n_clusters_ <= 3


def test_narrow_clusters_in_many_columns_are_not_blurred(model):
    rng, truth = np.random.default_rng(0), np.arange(300) % 10
    rows = 10 * rng.normal(size=(10, 10))[truth] + rng.normal(size=(300, 10))
    assert adjusted_rand_score(truth, model.fit_predict(rows)) == 1


def test_a_far_row_opens_a_cluster_and_has_a_heavy_tail(model):
    far = np.array([[1e6], [1e90], [1e200], [1e308]]) * [1, -1]
    assert (model.fit(X).predict(far) == model.n_clusters_).all()
    assert_allclose(model.predict_proba(far)[:, -1], 1)
    slopes = np.diff(model.score_samples(far)) / np.diff(np.log(far[:, 0]))
    assert_allclose(slopes, -3, rtol=1e-4)


def test_symbols_are_scored_within_their_alphabet(any_family):
    any_family.set_params(family="categorical").fit(X % 3)
    with pytest.raises(ValueError, match=r"0 to 2, but has 4 at row 0.*declare"):
        any_family.score_samples([[0, 4]])
    any_family.set_params(prior=DirichletCategorical([1e-4] * 5)).fit(X % 3)
    assert np.isfinite(any_family.score_samples([[0, 4]])).all()


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, [[1, np.nan]], "only missing"),
        ({}, [[1, np.inf]], "infinity"),
        ({}, [[1, "a"], [2, 3]], "must hold numbers"),
        ({}, np.empty((0, 2)), "no rows"),
        ({}, X * 1e200, "Rescale"),
        ({}, np.ones((2, 301)), "limit of 300"),
        ({"concentration": 0}, X, "concentration"),
        ({"concentration": np.nan}, X, "concentration"),
        ({"family": "poisson"}, X / 2, "whole numbers"),
        ({"family": "bernoulli"}, X, "from 0 to 1"),
        ({"prior": GammaPoisson(1, 1)}, X, "NormalInverseWishart"),
        ({"prior": NormalInverseWishart([0], 1, 1, [[1]])}, X, "prior is for 1 col"),
        ({"prior": NormalInverseWishart([0, 0], 1, 2, 1e-30 * np.eye(2))}, X, "scale"),
    ],
)
def test_bad_input_is_named(model, options, data, message, assert_refused):
    assert_refused(model, message, data, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"discount": 1},
        {"n_split_merges": 10**9},
        {"max_clusters": 0, "inference": "variational"},
        {"dof": 2},
        {"family": {"x": "poisson"}},
        {"family": {0: "student"}},
    ],
)
def test_a_bad_option_is_named(options, assert_refused):
    assert_refused(DirichletProcessMixture(), next(iter(options)), X, **options)


def test_a_refit_drops_what_the_other_method_found():
    model = clone(QUICK).fit(X).set_params(inference="variational").fit(X)
    assert not hasattr(model, "n_clusters_posterior_")
    with pytest.raises(NotFittedError, match="no draws"):
        model.sample_more(1)
    assert not hasattr(model.set_params(inference="mcmc").fit(X), "lower_bound_")


def test_a_matrix_of_pairs_is_made_only_for_the_rows_asked_for():
    model = clone(QUICK).set_params(n_draws=2).fit(np.tile(X, (200, 1)))
    with pytest.raises(ValueError, match="Choose fewer rows"):
        model.coclustering()
    assert_array_equal(model.coclustering([0, 1]), np.eye(2))
