"""The search over structures, and the parts that it reports."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from bayesnp import plot
from bayesnp.gp import GPRegressor
from bayesnp.gp.priors.dense import DensePrior
from bayesnp.gp.priors.lags import LagPrior
from bayesnp.gp.search import series
from bayesnp.kernels import RBF, Constant, Growth, Season, Trend, White

x = np.arange(120.0)[:, None]
t, NOISE = x[:, 0], 0.3 * np.random.default_rng(0).normal(size=120)
SEASON = np.sin(2 * np.pi * t / 12) + 0.5 * np.cos(4 * np.pi * t / 12)
PLANTED = {
    "noise alone": 0 * t,
    "trend": t / 20,
    "smooth": 3 * np.sin(t / 15) * np.exp(-t / 100),
    "rough": lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=120)),
    "trend + season": t / 20 + SEASON,
    "growing season": SEASON * np.exp(t / 60),
    "season + second season": SEASON + np.sin(2 * np.pi * t / 7),
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_planted_structure_is_likely(name):
    table = GPRegressor().fit(x, PLANTED[name] + NOISE).structures_
    assert table.loc[name, "log_evidence"] > table["log_evidence"].max() - 1.5
    assert table["probability"].sum() == pytest.approx(1)


@pytest.fixture(scope="module")
def seasonal():
    return GPRegressor().fit(x, 100 + t / 20 + SEASON + NOISE)


def test_the_parts_are_the_planted_ones(seasonal):
    means, stds = seasonal.predict_parts(x)
    assert_allclose(
        means[["trend", "season"]].to_numpy(), np.c_[100 + t / 20, SEASON], atol=0.3
    )
    assert_allclose(means.sum(axis=1), seasonal.predict(x), atol=0.1)
    assert (stds > 0).all(axis=None)
    axes = plot.parts(seasonal, x, span=(0, 119))
    assert [ax.get_ylabel() for ax in axes] == [*means]
    assert_allclose(axes[1].lines[0].get_ydata()[[0, -1]], means["season"][[0, 119]])


def test_units_order_and_dates_change_only_the_words(seasonal):
    dates = pd.DataFrame({"day": pd.date_range("2020", periods=120)})[::-1]
    model = GPRegressor().fit(dates, 1e-6 * (t / 20 + SEASON + NOISE)[::-1])
    assert_allclose(
        100 + 1e6 * model.predict(dates)[::-1], seasonal.predict(x), atol=0.02
    )
    assert "repeats every 12 days" in model.description_
    assert "repeats every 12," in seasonal.description_


def test_a_long_series_takes_its_structure_from_a_sample(seasonal, monkeypatch):
    monkeypatch.setattr(series, "_MAX_ROWS", 70)
    model = GPRegressor().fit(x, 100 + t / 20 + SEASON + NOISE)
    assert_allclose(model.predict(x + 24), seasonal.predict(x + 24), atol=0.2)
    assert model.log_evidence_ == pytest.approx(seasonal.log_evidence_, abs=2)


def test_a_wild_value_does_not_hide_the_season(seasonal):
    model = GPRegressor().fit(x, np.where(t == 50, 9999, 100 + t / 20 + SEASON + NOISE))
    assert_allclose(model.predict(x + 24), seasonal.predict(x + 24), atol=0.25)


def test_constant_columns_and_a_stray_time_do_not_hide_it_either(seasonal):
    table = pd.DataFrame({"unit": "kg", "t": np.where(t == 50, -2e4, t), "site": 1.0})
    model = GPRegressor().fit(table, 100 + t / 20 * (t != 50) + SEASON + NOISE)
    assert_allclose(model.predict(table.assign(t=t)), seasonal.predict(x), atol=0.5)
    assert (model.relevance_ > 0).tolist() == [False, True, False]


def test_a_prior_by_lags_is_the_dense_one():
    season = Season(1, 2, 12) * RBF(50)
    kernel = Trend(0.1, 9) + Growth(2, 9, 30) * (Constant() + season) + White()
    rows = np.random.default_rng(0).integers(40, size=(30, 1)).astype(float)
    by_lags, dense = LagPrior.of(kernel, rows), DensePrior(kernel, rows)
    weights = np.random.default_rng(1).normal(size=(30, 30))
    assert_allclose(by_lags.covariance, dense.covariance, atol=1e-12)
    assert_allclose(by_lags.pull_back(weights), dense.pull_back(weights))
