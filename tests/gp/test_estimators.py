"""What every estimator promises, whatever its mathematics."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.gaussian_process.kernels import RBF as ForeignRBF
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesnp import gp
from bayesnp.kernels import RBF

MODELS = [
    gp.GPRegressor(),
    gp.SparseGPRegressor(10, max_iter=15),
    gp.GPClassifier(),
    gp.GPClassifier(inference="laplace"),
    pytest.param(
        gp.GPClassifier(inference="mcmc", n_warmup=5, n_draws=20, n_chains=1),
        marks=pytest.mark.filterwarnings("ignore:.*sample_more"),
    ),
    gp.SparseGPClassifier(5, max_iter=10),
    gp.InformativeVectorMachine(20, n_rounds=2),
    gp.BayesPointMachine(),
]

rng = np.random.default_rng(0)
X = np.column_stack([np.arange(40.0), rng.integers(0, 9, 40)])
Y = (np.sin(X[:, 0] / 5) + X[:, 1] / 4 + 0.5 * rng.normal(size=40) > 1).astype(int)
TABLE = pd.DataFrame(X, columns=["when", "dose"])
SECONDS = pd.to_timedelta(TABLE["when"], unit="s")
TIMES = pd.Timestamp("2024-03-01") + SECONDS


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def answers(model, inputs):
    """Fit, then predict at later rows, whose own minimum is not the training one."""
    return clone(model).fit(inputs, Y).predict_latent(inputs[7:])


def test_a_grid_search_reaches_the_kernel(model):
    model.set_params(kernel=RBF(), optimize=False)
    name = f"{type(model).__name__.lower()}__kernel__lengthscale"
    search = GridSearchCV(
        make_pipeline(StandardScaler(), model), {name: [1e-3, 1]}, cv=2
    )
    order = np.random.default_rng(0).permutation(40)
    assert search.fit(TABLE.iloc[order], Y[order]).best_params_ == {name: 1}


@pytest.mark.parametrize(("scale", "shift"), [([1, 1], [1.7e9, 0]), ([1e-6, 1e7], 0.5)])
def test_defaults_are_free_of_units(model, scale, shift):
    assert_allclose(answers(model, X * scale + shift), answers(model, X), atol=2e-3)


def test_the_callers_data_are_neither_changed_nor_kept(model):
    inputs, targets = X.copy(), Y.astype(float)
    before = model.fit(inputs, targets).predict_latent(X)
    assert_array_equal(inputs, X)
    assert_array_equal(targets, Y)
    inputs[:], targets[:] = 0, 0
    assert_array_equal(model.predict_latent(X), before)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (TABLE[["dose", "when"]], r"same order(.|\n)*'when', 'dose'"),
        (TABLE, "'when' held times at fit"),
        (TABLE.assign(when=TIMES.dt.tz_localize("UTC")), "'when' holds .*UTC"),
        (TABLE.assign(when=TIMES, dose=TIMES), "'dose' holds datetime"),
    ],
)
def test_columns_unlike_the_training_ones_are_named(model, inputs, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TABLE.assign(when=TIMES), Y).predict(inputs)


@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        (np.where(X == 39, np.nan, X), Y, "X contains NaN"),
        (TABLE.convert_dtypes().mask(X == 39), Y, "'when' has NaN .* position 39"),
        (TABLE.assign(when=TIMES.shift()), Y, "'when' has NaN .* position 0"),
        (TIMES, Y, "Reshape your data"),
        (X, ["a"] * 39 + [np.nan], "y has a missing value"),
        (X, Y[1:], "X and y .* 40 and 39"),
        (X, np.where(X[:, 0] == 3, np.nan, Y), "y has a missing value .* position 3"),
    ],
)
def test_bad_input_is_named(model, inputs, targets, message, assert_refused):
    assert_refused(model, message, inputs, targets)


def test_too_many_rows_are_refused_before_any_large_allocation(model, peak_bytes):
    sizes = {"n_inducing", "n_active"}.intersection(model.get_params())
    model.set_params(**dict.fromkeys(sizes, 5000))
    sparse = "SparseGPClassifier" if is_classifier(model) else "SparseGPRegressor"
    inputs, targets = np.arange(200_000.0)[:, None], np.arange(200_000) % 2
    with pytest.raises(ValueError, match="=500 " if sizes else f"10,000.*{sparse}"):
        model.fit(inputs, targets)
    assert peak_bytes() < 50e6


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (gp.GPRegressor(ForeignRBF()), "must come from bayesnp.kernels"),
        (gp.GPClassifier(RBF(1, 1e16)), "variance of 1e.16.*Rescale"),
        (gp.InformativeVectorMachine(2.5), "n_active"),
    ],
)
def test_a_bad_option_is_named(bad, message, assert_refused):
    assert_refused(bad, message, X, Y)


def test_many_rows_are_predicted_in_batches(model, monkeypatch):
    whole = model.fit(X, Y).predict_latent(X), model.predict(X)
    monkeypatch.setattr(gp.posterior, "_BATCH_ENTRIES", 130)
    assert_allclose(model.predict_latent(X), whole[0], atol=1e-9)
    assert_allclose(model.predict(X), whole[1], atol=1e-9)
