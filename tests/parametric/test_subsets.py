from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp, softmax

from bayesnp.parametric import SubsetAveragedRegression

rng = np.random.default_rng(0)
X = rng.normal(size=(15, 4)) @ rng.normal(size=(4, 4)) + 3
Y = X @ [1, 0, -0.5, 0] + rng.normal(size=15)


def brute_force(n, inclusion, ratios):
    """Fit the first n rows, and predict the last, through each model's covariance."""
    Z = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0)
    y, scale = Y - Y[:n].mean(), Y[:n].std()
    rows, models = [*range(n), -1], []
    for subset, r in product(product([False, True], repeat=4), ratios):
        kept = Z[rows][:, list(subset)]
        K = (1 + r**2 * kept @ kept.T + np.eye(n + 1)) * scale**2 / (2 + 2 * r**2)
        prior = stats.bernoulli(inclusion).logpmf(subset).sum() - np.log(len(ratios))
        gain = np.linalg.solve(K[:n, :n], K[:n, n])
        stretch = (2 + y[:n] @ np.linalg.solve(K[:n, :n], y[:n])) / n
        models.append(
            {
                "subset": subset,
                "old": prior + stats.multivariate_t(None, K[:n, :n], 2).logpdf(y[:n]),
                "new": prior + stats.multivariate_t(None, K, 2).logpdf(y[rows]),
                "mean": Y[:n].mean() + gain @ y[:n],
                "variance": stretch * (K[n, n] - gain @ K[:n, n]),
            }
        )
    return pd.DataFrame(models)


@pytest.mark.parametrize(
    ("n", "inclusion", "ratio"), [(14, 0.5, None), (14, 0.2, 2), (3, 0.5, 1), (9, 1, 3)]
)
def test_everything_agrees_with_brute_force(n, inclusion, ratio):
    each = brute_force(n, inclusion, [ratio] if ratio else np.logspace(-1, 3, 9))
    model = SubsetAveragedRegression(inclusion, signal_to_noise=ratio).fit(X[:n], Y[:n])
    shares = pd.Series(softmax(each["old"]))
    assert model.log_evidence_ == pytest.approx(logsumexp(each["old"]))
    assert_allclose(model.inclusion_, shares @ np.array(each["subset"].tolist()))
    by_subset = shares.groupby(each["subset"]).sum()
    assert_array_equal(model.best_subset_, by_subset.idxmax())
    assert model.best_probability_ == pytest.approx(by_subset.max())
    mean = shares @ each["mean"]
    std = np.sqrt(shares @ (each["variance"] + (each["mean"] - mean) ** 2))
    assert_allclose(model.predict(X[-1:], return_std=True), [[mean], [std]])
    assert model.intercept_ + X[-1] @ model.coef_ == pytest.approx(mean)
    expected = logsumexp(each["new"]) - logsumexp(each["old"])
    assert_allclose(model.log_predictive(X[-1:], Y[-1:]), expected)


def test_defaults_are_free_of_units():
    plain = SubsetAveragedRegression().fit(X, Y)
    inputs = X * [1e-6, 1, 1e7, 1] + [0, 1e6, 0, 0]
    moved = SubsetAveragedRegression().fit(inputs, 1000 * Y + 5000)
    assert_allclose(moved.inclusion_, plain.inclusion_)
    assert_allclose(moved.predict(inputs), 1000 * plain.predict(X) + 5000)


def test_copies_share_the_credit_and_a_constant_keeps_its_prior():
    inputs = np.column_stack([X[:, 0], X[:, 0], np.full(15, 0.1)])
    model = SubsetAveragedRegression().fit(inputs, 2 * X[:, 0])
    assert_allclose(model.coef_, [1, 1, 0], atol=1e-4)
    assert model.inclusion_[2] == pytest.approx(0.5)


@pytest.mark.parametrize(("inputs", "targets"), [(X[:1], [7]), (X, np.full(15, 7))])
def test_degenerate_data_give_finite_answers(inputs, targets):
    mean, std = SubsetAveragedRegression().fit(inputs, targets).predict(X, True)
    assert_allclose(mean, 7)
    assert np.isfinite(np.log(std)).all()


@pytest.mark.parametrize(
    ("options", "inputs", "message"),
    [
        ({"signal_to_noise": 0}, X, "signal_to_noise"),
        ({}, np.zeros((15, 21)), "21 columns, past the limit of 20"),
    ],
)
def test_bad_input_is_named(options, inputs, message, assert_refused):
    assert_refused(SubsetAveragedRegression(), message, inputs, Y, **options)


@pytest.mark.parametrize(("x", "y", "name"), [(1e200, 1, "X"), (1, 1e-200, "y")])
def test_units_that_cannot_be_squared_are_named(x, y, name):
    with pytest.raises(ValueError, match=f"{name} has a column too large or small"):
        SubsetAveragedRegression().fit([[0], [x]], [0, y])
