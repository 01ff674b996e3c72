import math

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayesnp.features import (
    EliminationByAspects,
    HiddenCauses,
    LatentFeatureModel,
    OverlappingClusters,
    SparseICA,
)
from bayesnp.features.nonconjugate import choices

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(sample_more|All 3 feat)")

QUICK = {"n_warmup": 300, "n_draws": 50, "n_chains": 1}
BRIEF = {"n_warmup": 6, "n_draws": 4, "n_chains": 1, "max_features": 3}
COINS = 1.0 * (np.random.default_rng(0).random((8, 8)) < 0.4)


def poisson(x, total):
    return x * total - math.exp(total)


def squares(x, total):
    return -((x - total) ** 2)


MODELS = [HiddenCauses, EliminationByAspects, SparseICA, OverlappingClusters]


@pytest.fixture(params=[*MODELS, LatentFeatureModel])
def model(request):
    own = {"log_likelihood": squares} if request.param is LatentFeatureModel else {}
    return request.param(**own, **BRIEF)


def fitted(model):
    is_choice = isinstance(model, EliminationByAspects)
    return model.choice_probability_ if is_choice else model.reconstruction_


def match(truth, found):
    """Return, for each planted column, the found column that is most like it."""
    K = truth.shape[1]
    return abs(np.corrcoef(truth.T, found.T)[:K, K:]).argmax(axis=1)


def test_hidden_causes_are_found_despite_gaps_and_explain_new_trials():
    rng = np.random.default_rng(0)
    links = np.array([np.roll(np.arange(16) < 7, 4 * k) for k in range(4)])
    active = rng.random((260, 4)) < 0.2
    X = rng.random((260, 16)) > 0.97 * 0.15 ** (1.0 * active @ links)
    gaps = rng.random((200, 16)) < 0.1
    model = HiddenCauses(**QUICK).fit(np.where(gaps, np.nan, X[:200]))
    order = match(links.T, model.components_.T)
    assert model.n_components_ == 4
    assert_array_equal(model.components_[order] > 0.5, links)
    assert [model.leak_, model.strength_] == pytest.approx([0.03, 0.85], abs=0.03)
    assert abs(model.activations_[:, order] - active[:200]).mean() < 0.03
    assert abs(model.transform(X[200:])[:, order] - active[200:]).mean() < 0.03
    assert ((model.reconstruction_ > 0.5) == X[:200])[gaps].mean() > 0.88


def test_shared_aspects_are_found_and_predict_a_pair_never_compared():
    rng, groups = np.random.default_rng(0), np.repeat(np.eye(2), 3, axis=0)
    weights = np.array([0.2, 0.5, 1, 0.3, 0.6, 1.2, 3, 3])
    truth = choices.choice_probabilities(np.c_[np.eye(6), groups], weights)
    upper = np.triu(rng.binomial(1000, truth), 1)
    wins = 1.0 * upper + np.tril(1000 - upper.T, -1)
    wins[0, 2] = wins[2, 0] = np.nan
    model = EliminationByAspects(n_chains=2, n_draws=500).fit(wins)
    found = model.assignments_[:, ((2 * groups.T - 1) @ model.assignments_).argmax(1)]
    assert_array_equal(found.round(), groups)
    # One score for each option would put the unseen pair near a half.
    errors = abs(model.choice_probability_ - truth)
    assert errors[~np.isnan(wins)].max() < 0.04 and errors[0, 2] < 0.12


def test_sparse_sources_are_unmixed_in_old_rows_and_new():
    rng = np.random.default_rng(0)
    S = (rng.random((180, 3)) < 0.3) * rng.laplace(size=(180, 3))
    A = rng.normal(size=(3, 7))
    X = rng.normal(5 + S @ A, 0.1)
    model = SparseICA(**QUICK).fit(X[:150])
    order = match(S[:150], model.sources_)
    assert model.n_components_ == 3 and model.noise_ == pytest.approx(0.1, rel=0.1)
    found = np.r_[model.sources_, model.transform(X[150:])][:, order]
    gains = (found * S).sum(axis=0) / np.square(S).sum(axis=0)
    assert (found / gains - S)[:150].std() < 0.07 > (found / gains - S)[150:].std()
    assert_allclose(gains[:, None] * model.components_[order], A, atol=0.08)
    assert_allclose(model.intercept_, 5, atol=0.05)
    assert ((model.assignments_[:, order] > 0.5) == (S[:150] != 0)).mean() > 0.93


def test_overlapping_clusters_are_found():
    rng = np.random.default_rng(0)
    Z = rng.random((120, 3)) < 0.3
    X = rng.random((120, 30)) < expit(Z @ rng.normal(0, 3, (3, 30)))
    model = OverlappingClusters(**QUICK).fit(X[:100])
    found = np.r_[model.assignments_, model.transform(X[100:])]
    right = (found[:, match(Z, found)] > 0.5) == Z
    assert right[:100].mean() > 0.97 and right[100:].mean() > 0.93


@pytest.mark.parametrize("weights", ["gaussian", "exponential"])
def test_a_readers_likelihood_finds_features_in_counts(weights):
    rng = np.random.default_rng(0)
    Z, W = rng.random((80, 2)) < 0.3, rng.exponential(size=(2, 12))
    if weights == "gaussian":
        W, intercept = W - 1, 6
        model = LatentFeatureModel(poisson, mean=np.exp)
    else:
        W, intercept = 20 * W, 2
        model = LatentFeatureModel(lambda x, t: x * np.log(t) - t, weight_scale=20)
    means = (model.mean or np.asarray)(intercept + Z @ W)
    model.set_params(weights=weights, **QUICK).fit(rng.poisson(means))
    order = match(Z, model.assignments_)
    assert_array_equal(model.assignments_[:, order] > 0.5, Z)
    assert (model.components_[order] - W).std() < 0.1 * W.std()
    assert (model.reconstruction_ / means).std() < 0.1
    with pytest.raises(ValueError, match="must be finite"):
        model.transform(np.full((1, 12), 1.7e308))


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        ("poisson", {}, TypeError, "plain function of two numbers"),
        (stats.poisson.logpmf, {}, TypeError, "plain function of two numbers"),
        (lambda x: x, {}, TypeError, "plain function of two numbers"),
        (lambda x, t: stats.poisson.logpmf(x, t), {}, TypeError, "not SciPy"),
        (lambda x, t: (x, t), {}, TypeError, "must return one number"),
        (lambda x, t: None, {}, TypeError, "must return one number"),
        (lambda x, t: x * np.log(t) - t, {}, ValueError, r"x=0, total=-3.1\) is nan"),
        (lambda x, t: -x, {}, ValueError, "does not depend on total"),
        (poisson, {"mean": math.exp}, TypeError, "mean must be a function of an array"),
        (poisson, {"mean": np.sum}, ValueError, "shape of its argument"),
        (poisson, {"weights": "beta"}, ValueError, "weights must be one of"),
        (poisson, {"weight_scale": 0}, ValueError, "weight_scale must be at least"),
    ],
)
def test_a_malformed_likelihood_is_refused(function, options, error, message):
    with pytest.raises(error, match=message):
        LatentFeatureModel(function, **options).fit(COINS)


def test_totals_at_which_a_likelihood_is_undefined_are_ruled_out():
    model = LatentFeatureModel(
        lambda x, t: x * np.log(t + 4) - t, n_warmup=30, n_draws=30, n_chains=1
    ).fit(5 * COINS * (np.arange(8) < 4))
    assert np.isfinite(model.trace_["log_likelihood"]).all()
    assert model.reconstruction_.min() > -4


def test_one_stray_chain_does_not_hide_what_the_others_agree_on():
    model = OverlappingClusters(**BRIEF | {"n_chains": 4, "n_draws": 10}).fit(COINS)
    for stray, *others in model._run.kept.values():
        stray.update(Z=np.eye(8)[:, 7:], weights=np.eye(8)[7:])
        for draw in others:
            draw.update(Z=np.eye(8)[:, :2], weights=np.eye(8)[:2])
    model._summarise(model._run)
    assert_array_equal(model.support_, [0.75, 0.75])


def test_a_checkpoint_refuses_another_likelihood(tmp_path):
    model = LatentFeatureModel(poisson, checkpoint=tmp_path / "run.npz", **BRIEF)
    model.fit(COINS)
    with pytest.raises(ValueError, match="differs in likelihood"):
        model.set_params(log_likelihood=njit(squares)).fit(COINS)


def test_options_are_matched_by_name():
    wins = pd.DataFrame(5 * COINS, [*"abcdefgh"], [*"abcdefgh"])
    model = EliminationByAspects(**BRIEF)
    assert_array_equal(fitted(clone(model).fit(wins[::-1])), fitted(model.fit(wins)))


@pytest.mark.parametrize("X", [[[1.0]], np.zeros((3, 3)), np.ones((3, 3))])
def test_tables_with_no_spread(model, X):
    assert np.isfinite(fitted(model.set_params(n_warmup=30).fit(X))).all()


def test_units_only_shift_and_rescale_the_sources_weights():
    X = np.random.default_rng(0).laplace(size=(30, 3))
    plain, moved = (SparseICA(noise=s / 2, **BRIEF).fit(s * X + s) for s in (1, 1e6))
    assert moved.noise_ == pytest.approx(5e5)
    assert_allclose(moved.reconstruction_ / 1e6, plain.reconstruction_, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "X", "message"),
    [
        (HiddenCauses, pd.DataFrame({"a": [0, 2]}), "column 'a' has 2 in row 1"),
        (OverlappingClusters, [[-1, 1]], "only 0, 1 or NaN"),
        (SparseICA, [[1, np.inf]], "infinity"),
        (SparseICA, np.empty((0, 2)), "no rows"),
        (EliminationByAspects, [[0, 1]], "must be square"),
        (EliminationByAspects, [[0, -1], [1, 0]], "counts of choices"),
        (EliminationByAspects, np.zeros((201, 201)), "The limit is 200"),
        (EliminationByAspects, pd.DataFrame(0, [*"ab"], [*"ac"]), "same options"),
        (EliminationByAspects, pd.DataFrame(1, [*"ab"], [*"bcd"]), "reindex"),
    ],
)
def test_bad_input_is_named(kind, X, message, assert_refused):
    assert_refused(kind(**BRIEF), message, X)


def test_too_few_slots_give_a_warning(model):
    with pytest.warns(ConvergenceWarning, match="Raise max_features"):
        model.set_params(max_features=1, mass=50, n_draws=30).fit(np.tri(2, k=-1))
