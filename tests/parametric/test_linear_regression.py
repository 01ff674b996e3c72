"""Linear regression against dense Gaussians, quadrature and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from sklearn.linear_model import Ridge

from bayesnp import plot
from bayesnp.parametric import BayesianLinearRegression

rng = np.random.default_rng(0)
X = rng.uniform(-1, 2, (12, 1))
Y = 1 - X[:, 0] + X[:, 0] ** 2 + 0.3 * rng.normal(size=12)


def dense_log_evidence(n, noise):
    features = np.vander(X[:n, 0], 4)
    covariance = 4 * features @ features.T + noise**2 * np.eye(n)
    return stats.multivariate_normal.logpdf(Y[:n], cov=covariance)


@pytest.mark.parametrize("n", [1, 3, 4, 5, 12])
def test_the_evidence_is_exact(n):
    fixed = BayesianLinearRegression(3, weight_scale=2, noise=0.3).fit(X[:n], Y[:n])
    assert fixed.log_evidence_ == pytest.approx(dense_log_evidence(n, 0.3))

    def joint(t):
        return np.exp(dense_log_evidence(n, np.exp(t))) * stats.norm.pdf(t, 0, 1.5)

    free = BayesianLinearRegression(3, weight_scale=2, typical_noise=1).fit(
        X[:n], Y[:n]
    )
    exact, _ = integrate.quad(joint, -7.5, 9, epsabs=0, epsrel=1e-7)
    assert free.log_evidence_ == pytest.approx(np.log(exact), abs=1e-5)


@pytest.mark.parametrize("n", [1000, 100_000])
@pytest.mark.parametrize("lead", [-30, -3, 0, 3, 30])
def test_two_rival_explanations_are_both_integrated(n, lead):
    """A mean far outside its prior is either a huge coefficient, or huge noise."""
    t, step = np.linspace(-1, 8, 30_001, retstep=True)
    variance, noise = np.exp(2 * t), stats.zscore(np.cos(np.arange(n)))

    def log_joint(mean):
        of_mean = stats.norm.logpdf(mean * n**0.5, 0, np.sqrt(n + variance))
        of_rest = -(n - 1) / 2 * np.log(2 * np.pi * variance) - n / variance / 2
        return of_mean + of_rest + stats.norm.logpdf(t, 0, 1.5)

    def excess(mean):
        logs = log_joint(mean)
        return logs[t < 1].max() - logs[t > 3.5].max() - lead

    mean = optimize.brentq(excess, 50, 2000)
    model = BayesianLinearRegression(0, weight_scale=1, typical_noise=1)
    model.fit(np.zeros((n, 1)), mean + noise)
    exact = special.logsumexp(logs := log_joint(mean), b=step)
    assert model.log_evidence_ == pytest.approx(exact, abs=1e-6)
    assert model.noise_**2 == pytest.approx(special.softmax(logs) @ variance, rel=1e-5)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_beyond_floating_point_are_refused(unit):
    with pytest.raises(ValueError, match="X has a column too large or small"):
        BayesianLinearRegression().fit(unit * X, Y)
    with pytest.raises(ValueError, match="y has a column too large or small"):
        BayesianLinearRegression().fit(X, unit * Y)


@pytest.mark.parametrize("options", [{"noise": 0.3}, {"typical_noise": 1}])
def test_the_evidence_is_a_product_of_predictions(options):
    model = BayesianLinearRegression(3, weight_scale=2, **options)
    total = model.fit(X[:1], Y[:1]).log_evidence_
    for n in range(1, 12):
        total += model.fit(X[:n], Y[:n]).log_predictive(X[[n]], Y[[n]])[0]
    assert total == pytest.approx(model.fit(X, Y).log_evidence_, abs=1e-8)


def test_the_predictive_density_has_the_stated_moments():
    model, y = BayesianLinearRegression(2).fit(X, Y), np.linspace(-40, 40, 5001)
    p = np.exp(model.log_predictive(np.full((5001, 1), 2.5), y)) * (y[1] - y[0])
    (mean,), (std,) = model.predict([[2.5]], return_std=True)
    assert_allclose([p.sum(), p @ y, p @ (y - mean) ** 2], [1, mean, std**2], 1e-6)


def test_the_mean_is_ridge_regression():
    model = BayesianLinearRegression(2, weight_scale=2, noise=0.5).fit(X, Y)
    ridge = Ridge(1 / 16, fit_intercept=False).fit(X ** np.arange(3), Y)
    assert_allclose([model.intercept_, *model.coef_], ridge.coef_)


def test_coefficients_are_in_the_datas_units():
    inputs = np.column_stack([5 + 3 * X, np.arange(12)])
    model = BayesianLinearRegression(3).fit(inputs, Y)
    powers = (inputs[:, :, None] ** np.arange(1, 4)).reshape(12, -1)
    assert_allclose(model.intercept_ + powers @ model.coef_, model.predict(inputs))


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_defaults_are_free_of_units(degree):
    steps = np.arange(12.0)[:, None]
    plain = BayesianLinearRegression(degree).fit(steps, Y)
    mean, std = plain.predict(steps, return_std=True)
    dates = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=12)})
    for inputs in (1.7e9 + steps, -1e-9 * steps, dates):
        model = BayesianLinearRegression(degree).fit(inputs, 5e6 + 1e3 * Y)
        assert_allclose(model.predict(inputs, True), [5e6 + 1e3 * mean, 1e3 * std])
        assert model.log_evidence_ + 12 * np.log(1e3) == pytest.approx(
            plain.log_evidence_
        )


@pytest.mark.parametrize("noise", [1e-6, 1e3])
def test_many_rows_pin_down_any_noise(noise):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(100_000, 1))
    model = BayesianLinearRegression().fit(x, x[:, 0] + noise * rng.normal(size=len(x)))
    assert model.noise_ == pytest.approx(noise, rel=0.01)


@pytest.mark.parametrize(
    ("inputs", "y"),
    [(X[:1], Y[:1]), (X, np.full(12, 7.0)), (0 * X, 0 * Y), (X, 3 * X[:, 0])],
)
def test_degenerate_data_are_fitted(inputs, y):
    model = BayesianLinearRegression(2).fit(inputs, y)
    mean, std = model.predict(inputs, return_std=True)
    assert_allclose(mean, y, atol=1e-6)
    assert np.isfinite([*np.log(std), model.log_evidence_]).all()


@pytest.mark.parametrize(
    ("options", "inputs", "message"),
    [
        ({"noise": 0}, X, "noise must be above 0"),
        ({"weight_scale": np.nan}, X, "weight_scale must be above 0"),
        ({"degree": 40, "weight_scale": 1}, 1e9 * X, "too large"),
        ({"degree": 50}, np.zeros((12, 40_000)), "past the limit"),
    ],
)
def test_bad_input_is_named(options, inputs, message, assert_refused):
    assert_refused(BayesianLinearRegression(), message, inputs, Y, **options)


def test_a_prior_beyond_floating_point_warns():
    with pytest.warns(UserWarning, match="rounding"):
        BayesianLinearRegression(3, weight_scale=1).fit(1e9 + X, Y)


def test_it_is_drawn_with_both_bands():
    model = BayesianLinearRegression(2).fit(X, Y)
    assert len(plot.regression(model, X, Y, Figure().subplots()).collections) == 2
