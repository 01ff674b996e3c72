import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayesnp.features import BinaryMatrixFactorization
from bayesnp.features.bmf import start

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(sample_more|All 3 feat)")

rng = np.random.default_rng(0)
U, V = rng.random((60, 3)) < 0.3, rng.random((50, 2)) < 0.3
W = np.array([[2.0, -2], [-3, 0], [4, 4]])
CLEAN = U @ W @ V.T + rng.normal(size=(60, 1)) + rng.normal(size=50)
X = rng.normal(CLEAN, 0.5)
PAIRS = np.indices(X.shape).reshape(2, -1).T


@pytest.fixture
def model(monkeypatch):
    """A fit of a few sweeps, with next to no search for a start."""
    for name in "_N_ITERATIONS", "_N_SWEEPS":
        monkeypatch.setattr(start, name, 1)
    return BinaryMatrixFactorization(n_warmup=4, n_draws=6, n_chains=1)


def searched():
    return BinaryMatrixFactorization(n_warmup=50, n_draws=100, n_chains=1)


def test_a_default_chain_finds_the_planted_features():
    model = BinaryMatrixFactorization(n_chains=1).fit_matrix(X)
    assert model.weights_.shape == W.shape
    rows = (model.row_features_.T @ U).argmax(axis=1)
    columns = (model.column_features_.T @ V).argmax(axis=1)
    assert_array_equal(model.row_features_, U[:, rows])
    assert_array_equal(model.column_features_, V[:, columns])
    assert_allclose(model.weights_, W[rows][:, columns], atol=0.2)
    assert model.noise_ == pytest.approx(0.5, rel=0.05)
    parts = model.row_features_ @ model.weights_ @ model.column_features_.T
    parts += model.intercept_ + model.row_offsets_[:, None] + model.column_offsets_
    assert (parts - CLEAN).std() < 0.15 > abs(parts - model.reconstruct()).max()


def test_pure_noise_has_no_features():
    model = searched().fit_matrix(np.random.default_rng(0).normal(5, 2, X.shape))
    assert model.weights_.shape == (0, 0)
    assert model.noise_ == pytest.approx(2, rel=0.05)
    assert_allclose(model.reconstruct(), 5, atol=0.8)


def test_gaps_are_predicted_and_an_empty_line_is_a_newcomer():
    gaps = np.random.default_rng(0).random(X.shape) < 0.3
    gaps[0] = gaps[:, 0] = True
    model = searched().fit_matrix(np.where(gaps, np.nan, X))
    mean, std = (each.reshape(X.shape) for each in model.predict(PAIRS, True))
    assert_allclose(mean, model.reconstruct())
    hidden = gaps & np.outer(np.arange(60), np.arange(50)).astype(bool)
    assert (mean - CLEAN)[hidden].std() < 0.2
    assert ((X - mean) / std)[hidden].std() == pytest.approx(1, abs=0.1)
    # With nothing known of a row, it is like any other, and as uncertain as they vary.
    stranger = model.predict([["new", j] for j in range(1, 50)], return_std=True)
    for centre, spread in stranger, (mean[0, 1:], std[0, 1:]):
        assert abs(centre - X.mean(axis=0)[1:]).mean() < 0.4
        assert spread.mean() == pytest.approx(X.std(axis=0).mean(), rel=0.2)


def test_pairs_with_any_labels_are_the_same_as_a_table(model):
    frame = pd.DataFrame(X).add_prefix("film").add_prefix("user", axis=0)
    listed = frame.rename_axis(index="user", columns="film").stack().reset_index()
    pairs, asked = listed[["user", "film"]], listed.sample(100, random_state=0)
    expected = model.fit_matrix(X).reconstruct().ravel()[asked.index]
    assert_allclose(model.fit(pairs, listed[0]).predict(asked[[*pairs]]), expected)
    with pytest.raises(ValueError, match="needs the columns"):
        model.predict(pairs[["film", "user"]])
    model.fit_matrix(frame)
    assert_allclose(model.predict(asked[[*pairs]]), expected)
    assert_allclose(model.predict(asked[[*pairs]].to_numpy()), expected)
    assert_array_equal(model.columns_, frame.columns)


def test_a_table_may_repeat_its_labels_but_then_pairs_are_refused(model):
    expected = model.fit_matrix(X).reconstruct()
    model.fit_matrix(pd.DataFrame(X, columns=25 * ["ill", "well"]))
    assert_allclose(model.reconstruct(), expected)
    with pytest.raises(ValueError, match="repeats a label"):
        model.predict([[0, "ill"]])


def test_the_density_is_normalised_and_has_the_predicted_moments(model):
    y, pairs = np.linspace(-200, 400, 3001), np.tile([3, 4], (3001, 1))
    density = np.exp(model.fit_matrix(7 * X + 100).log_predictive(pairs, y))
    [mean], [std] = model.predict(pairs[:1], return_std=True)
    moments = integrate.trapezoid(density * [y**0, y, (y - mean) ** 2], y)
    assert_allclose(moments, [1, mean, std**2])


def test_units_only_shift_and_rescale_the_answers():
    model = searched().set_params(n_warmup=5, n_draws=5)
    plain, moved = clone(model).fit_matrix(X), model.fit_matrix(1e3 * X + 1e9)
    assert_array_equal(moved.row_features_, plain.row_features_)
    assert_allclose(moved.weights_ / 1e3, plain.weights_, atol=1e-5)
    assert_allclose((moved.reconstruct() - 1e9) / 1e3, plain.reconstruct(), atol=1e-5)


def test_fixed_hyperparameters_are_in_the_datas_units(model):
    model.set_params(noise=3, weight_scale=5).fit_matrix(10 * X)
    assert [model.noise_, model.weight_scale_] == pytest.approx([3, 5])


@pytest.mark.parametrize("rows", [[[2.0]], [[2.0] * 3] * 4, [[1.0, 2.0, 4.0]]])
def test_tables_with_no_spread_or_one_row(rows):
    model = searched().set_params(n_warmup=10, n_draws=20).fit_matrix(rows)
    assert_allclose(model.reconstruct(), rows, atol=0.05)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[[np.nan]]], {}, "no observed entries"),
        ([[[1, np.inf]]], {}, "infinity"),
        ([np.empty((0, 3))], {}, "no rows"),
        ([1e200 * X], {}, "Rescale"),
        ([X, X[:, 0]], {}, "two columns of labels"),
        ([PAIRS, X[0]], {}, "inconsistent numbers"),
        ([[[0, 0]], [np.nan]], {}, "y has a missing value"),
        ([X], {"noise": 0}, "noise must be at least"),
        ([X], {"mass": np.nan}, "mass must be at least"),
        ([X], {"max_features": 10**6}, "max_features"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_the_fit(model, data, options, message):
    before = model.fit_matrix(X[:9, :9]).predict(PAIRS)
    model.set_params(**options)
    with pytest.raises(ValueError, match=message):
        (model.fit if len(data) == 2 else model.fit_matrix)(*data)
    assert_array_equal(model.predict(PAIRS), before)


def test_a_matrix_too_large_to_write_out_is_refused(model):
    labels = np.arange(4000)
    with pytest.raises(ValueError, match="Ask predict"):
        model.fit(np.column_stack([labels, labels]), labels % 5).reconstruct()


def test_too_few_slots_give_a_warning(model):
    with pytest.warns(ConvergenceWarning, match="Raise max_features"):
        model.set_params(max_features=1).fit_matrix(X)
