import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayesnp.features import SparseFactorAnalysis
from bayesnp.features.sparse_fa.summary import condition

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(sample_more|All 3 fact)")

rng = np.random.default_rng(0)
G = (rng.random((3, 30)) < 0.3) * rng.choice([-1.5, -1, 1, 1.5], (3, 30))
NOISE = np.linspace(0.2, 0.6, 30)
CLEAN, NEW_SCORES = rng.normal(size=(120, 3)) @ G, rng.normal(size=(200, 3))
X, NEW = rng.normal(CLEAN, NOISE), rng.normal(NEW_SCORES @ G, NOISE)


@pytest.fixture
def model():
    return SparseFactorAnalysis(n_warmup=80, n_draws=20, n_chains=1)


def test_a_default_chain_finds_the_planted_loadings():
    model = SparseFactorAnalysis(n_chains=1).fit(X)
    assert model.n_components_ == model.n_factors_posterior_.idxmax() == 3
    overlap = G @ model.components_.T
    order = abs(overlap).argmax(axis=1)
    signs = np.sign(overlap[range(3), order])
    found = signs[:, None] * model.components_[order]
    assert_array_equal(np.sign(found), np.sign(G))
    assert_allclose(found, G, atol=0.35)
    assert_allclose(model.noise_, NOISE, rtol=0.25)
    assert (signs * model.transform(NEW)[:, order] - NEW_SCORES).std() < 0.2
    truth = stats.multivariate_normal(cov=G.T @ G + np.diag(NOISE**2)).logpdf(NEW)
    assert 0 < truth.mean() - model.score(NEW) < 0.7


def test_pure_noise_has_no_factors(model):
    model.set_params(n_warmup=100, n_draws=100)
    model.fit(np.random.default_rng(0).normal(5, 2, X.shape))
    assert model.components_.shape == (0, 30) and model.transform(X).shape == (120, 0)
    assert model.noise_.mean() == pytest.approx(2, rel=0.05)


def test_gaps_are_filled_from_the_factors(model):
    gaps = np.random.default_rng(0).random(X.shape) < 0.3
    gaps[0] = True
    model.set_params(n_warmup=150, n_draws=150).fit(np.where(gaps, np.nan, X))
    # The best that could be done, knowing the true loadings and noise.
    best = condition(X, ~gaps, G.T, NOISE**2)[0] @ G
    ours, least = (
        (each - CLEAN)[1:][gaps[1:]].std() for each in (model.reconstruction_, best)
    )
    assert ours < 1.4 * least
    # Filling with means would make the noise look larger.
    assert model.noise_.mean() == pytest.approx(NOISE.mean(), rel=0.08)
    assert_allclose(model.reconstruction_[0], model.intercept_, atol=0.6)
    empty = np.full((1, 30), np.nan)
    assert_allclose(
        [*model.score_samples(empty), *model.transform(empty)[0]], 0, 0, 1e-9
    )


def test_the_density_integrates_to_one_in_the_datas_units(model):
    model.fit(7 * X + 100)
    rows = np.full((2001, 30), np.nan)
    rows[:, 1] = np.linspace(-100, 300, 2001)
    total = integrate.trapezoid(np.exp(model.score_samples(rows)), rows[:, 1])
    assert total == pytest.approx(1)


def test_units_only_shift_and_rescale_the_answers(model):
    units = np.geomspace(1e-3, 1e4, 30)
    shift = 1e6 * np.arange(30) * units
    plain, moved = clone(model).fit(X), model.fit(units * X + shift)
    assert plain.n_components_
    assert_allclose(moved.components_ / units, plain.components_, atol=1e-4)
    restored = (moved.reconstruction_ - shift) / units
    assert_allclose(restored, plain.reconstruction_, atol=1e-4)
    expected = plain.score(NEW) - np.log(units).sum()
    assert moved.score(units * NEW + shift) == pytest.approx(expected)


def test_fixed_hyperparameters_are_in_the_datas_units(model):
    model.set_params(mass=2, noise=30, weight_scale=5).fit(10 * X)
    assert [model.mass_, model.weight_scale_] == pytest.approx([2, 5])
    assert_allclose(model.noise_, 30, rtol=0.03)


@pytest.mark.parametrize("rows", [[[1.0, 2.0]], [[1.0, 2.0]] * 10])
def test_rows_with_no_spread(model, rows):
    model.set_params(n_warmup=100, n_draws=200).fit(rows)
    assert_allclose(model.reconstruction_, rows, atol=0.3)
    assert np.isfinite(model.score(rows))


def test_a_constant_column_and_a_copied_one(model):
    table = np.column_stack([X, np.full(120, 4.0), X[:, 0]])
    model.set_params(n_warmup=150).fit(table)
    assert not model.components_[:, 30].any() and np.isfinite(model.score(table))
    assert_allclose(model.reconstruction_[:, 30], 4, atol=0.02)
    assert (model.reconstruction_[:, 1:30] - CLEAN[:, 1:]).std() < 0.2


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b": np.nan}), {}, "column 'b' has only missing"),
        ([[1, np.inf]], {}, "infinity"),
        (np.empty((0, 3)), {}, "no rows"),
        (1e200 * X, {}, "Rescale"),
        (X, {"noise": 0}, "noise must be at least"),
        (X, {"mass": np.nan}, "mass must be at least"),
        (X, {"max_factors": 10**6}, "max_factors"),
    ],
)
def test_bad_input_is_named(model, rows, options, message, assert_refused):
    assert_refused(model, message, rows, **options)


def test_wild_values_leave_the_factors_alone(model):
    dirty, plain = X.copy(), clone(model).fit(X)
    dirty[3, abs(G[0]).argmax()], dirty[10] = 1e6, -999
    assert_array_equal(model.fit(dirty).outliers_, dirty != X)
    assert model.n_components_ == 3
    assert model.score(NEW) == pytest.approx(plain.score(NEW), abs=0.3)


def test_many_columns_score_a_little_below_the_truth(model):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(1, 400))
    rows = rng.normal(rng.normal(size=(250, 1)) @ wide)
    truth = stats.multivariate_normal(cov=wide.T @ wide + np.eye(400)).logpdf(rows[50:])
    # Each of the 3 × 400 numbers that are learnt costs about 1 / 2N.
    assert 9 < truth.mean() - model.fit(rows[:50]).score(rows[50:]) < 15


def test_too_few_slots_give_a_warning(model):
    with pytest.warns(ConvergenceWarning, match="Raise max_factors"):
        model.set_params(max_factors=2).fit(X)
