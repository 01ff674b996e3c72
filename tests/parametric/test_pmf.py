"""Probabilistic matrix factorisation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesnp.inference import geweke
from bayesnp.parametric import ProbabilisticMatrixFactorization
from bayesnp.parametric.pmf import sampler

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

USERS, ITEMS = np.array([0, 0, 1, 2, 2, 2]), np.array([0, 1, 1, 0, 1, 1])


def rate(users, items):
    return users[:, 0] + items[:, 0] + np.sum(users[:, 1:] * items[:, 1:], axis=1)


def draw_state(rng, prior):
    def side(n):
        [mean], [covariance] = prior.hyperprior().sample(1, rng)
        return rng.multivariate_normal(mean, covariance, n)

    return sampler.State(
        side(4), side(3), rng.gamma(prior.noise_shape) / prior.noise_rate
    )


def draw_data(rng, state, prior):
    y = rng.normal(rate(state.users[USERS], state.items[ITEMS]), state.precision**-0.5)
    return sampler.Data(
        sampler.Side.of(USERS, ITEMS, y, 3), sampler.Side.of(ITEMS, USERS, y, 2)
    )


def statistics(state, data):
    errors = data.users.ratings - rate(state.users[USERS], state.items[ITEMS])
    vectors = np.r_[
        state.users[[0, 3]], state.items[1:], state.users[:1] * state.users[1:2]
    ]
    fit = [state.precision / 2, state.precision * np.mean(errors**2)]
    return {"vectors": np.tanh(vectors), "fit": np.tanh(fit)}


def worst_score(size):
    prior = sampler.Prior(2, noise_shape=4.0, noise_rate=2.0)
    parts = {"draw_state": draw_state, "draw_data": draw_data, "statistics": statistics}
    return (
        geweke(sampler.SAMPLER, prior, n_chains=100 * size, n_sweeps=6, **parts)
        .abs()
        .max()
    )


def test_geweke(sample_factor):
    assert worst_score(sample_factor) < 4


def test_geweke_sees_jolts_of_the_wrong_size(monkeypatch):
    solve = sampler.solve_side
    monkeypatch.setattr(sampler, "solve_side", lambda *a: solve(*a[:4], a[4] / 2, a[5]))
    assert worst_score(1) > 6


def planted(n):
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(60, 3)), rng.normal(size=(12, 3))
    X = rng.integers([60, 12], size=(n, 2))
    truth = 20 + rate(users[X[:, 0]], items[X[:, 1]])
    return X, rng.normal(truth, 0.5), truth


def short(**options):
    return ProbabilisticMatrixFactorization(4, n_warmup=60, n_draws=60, **options)


@pytest.mark.parametrize("options", [{}, {"inference": "map", "penalty": 0.3}])
def test_a_planted_matrix_is_recovered(options):
    X, y, truth = planted(5000)  # Each item has more ratings than one block holds.
    model = short(**options).fit(X[:4000], y[:4000])
    mean, std = model.predict(X[4000:], return_std=True)
    assert np.sqrt(np.mean((mean - truth[4000:]) ** 2)) < 0.2
    assert model.noise_ == pytest.approx(0.5, rel=0.07)
    assert np.std((y[4000:] - mean) / std) == pytest.approx(1, abs=0.12)


def test_with_no_factors_the_optimum_is_ridge_regression():
    X, y, _ = planted(300)
    model = ProbabilisticMatrixFactorization(0, inference="map", penalty=5).fit(X, y)
    design = np.hstack([np.eye(60)[X[:, 0]], np.eye(12)[X[:, 1]]])
    weights = np.linalg.solve(
        design.T @ design + 5 * np.eye(72), design.T @ (y - y.mean())
    )
    assert_allclose(model.predict(X), y.mean() + design @ weights, atol=0.02)


def test_a_newcomers_density_is_wider_and_integrates_to_one():
    X, y, _ = planted(1000)
    model, grid = short().fit(X, y), np.linspace(0, 40, 801)
    density = np.exp(model.log_predictive([[99, 0]] * len(grid), grid))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-3)
    known, new = model.predict([X[0], [99, X[0, 1]]], return_std=True)[1]
    assert new > 1.5 * known


def test_labels_and_units_change_nothing():
    X, y, _ = planted(200)
    frame = pd.DataFrame(
        {"who": [f"<{u}>" for u in X[:, 0]], "what": pd.Categorical(-X[:, 1])}
    )
    model = pickle.loads(pickle.dumps(short().fit(frame, 1e6 * y + 5)))
    assert_allclose(
        model.predict(frame), 1e6 * short().fit(X, y).predict(X) + 5, rtol=1e-5
    )
    with pytest.raises(ValueError, match="who"):
        model.predict(frame[["what", "who"]])


def test_labels_that_come_back_as_text_are_not_taken_for_newcomers():
    X, y, _ = planted(50)
    with pytest.raises(ValueError, match="as another type"):
        short(inference="map").fit(X, y).predict(X.astype(str))


def test_one_rating_or_a_constant_is_predicted():
    assert_allclose(short().fit([["a", 1]], [4]).predict([["a", 1]]), 4, atol=0.2)
    assert_allclose(
        short().fit(planted(99)[0], [7] * 99).predict([[0, 0]]), 7, atol=0.2
    )


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2, 3]], [1], "two columns"),
        ([[1, None]], [1], "missing label"),
        ([[1, 2]], [np.nan], "y has a missing value"),
        ([[1, 2]], [1, 2], "inconsistent"),
        (np.empty((0, 2)), [], "no rows"),
    ],
)
def test_bad_input_is_named(X, y, message, assert_refused):
    assert_refused(short(), message, X, y)
