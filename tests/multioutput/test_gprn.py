"""What the regression network promises its users."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayesnp.kernels import RBF, Constant, Matern
from bayesnp.multioutput import GPRegressionNetwork

pytestmark = pytest.mark.filterwarnings("ignore:.*sample_more")

rng = np.random.default_rng(0)
X = np.arange(40.0)[:, None]
NODE = np.sin(X / 2) + 0.4 * rng.normal(size=(40, 1))
FULL = NODE * np.hstack([np.ones((40, 2)), np.cos(X / 13)])
FULL += 0.1 * rng.normal(size=(40, 3))
Y = FULL.copy()
Y[5:15, 0] = np.nan
NEW = np.array([[3.5], [20.2], [44.0]])
SHORT = {"inference": "mcmc", "n_warmup": 20, "n_draws": 40, "n_chains": 1}


@pytest.fixture(scope="module", params=[{}, SHORT], ids=["vb", "mcmc"])
def fitted(request):
    return GPRegressionNetwork(2, n_restarts=1, **request.param).fit(X, Y)


def test_the_moments_are_those_of_the_draws(fitted):
    draws = fitted.sample_y(NEW, 40_000, random_state=0)
    (mean, std), covariance = fitted.predict(NEW, True), fitted.predict_covariance(NEW)
    assert_allclose(std**2, covariance.diagonal(axis1=1, axis2=2))
    assert_allclose(draws.mean(axis=2), mean, atol=0.02)
    assert_allclose([np.cov(row) for row in draws], covariance, atol=0.02)


def test_the_signal_and_noise_make_up_the_covariance_far_from_the_data():
    model = GPRegressionNetwork(2, weight_kernel=Constant(), node_kernel=RBF(2.0))
    far = model.set_params(optimize=False).fit(X, Y).predict_covariance
    assert_allclose(far([[1e3]], "signal") + far([[1e3]], "noise"), far([[1e3]]))
    assert_allclose(*model.predict_weights([[0], [1e3]]))


def test_a_correlation_changes_sign_with_the_weights(fitted):
    for part in "predictive", "signal", "noise":
        early, late = fitted.predict_correlation([[2], [37]], part)[:, 1, 2]
        assert early > 0.4 and late < -0.4


def test_a_gap_is_filled_from_the_noise_that_its_row_shares(fitted):
    filled, predicted = fitted.reconstruction_, fitted.predict(X)
    errors = [np.mean((each - FULL)[5:15, 0] ** 2) for each in (filled, predicted)]
    assert errors[0] < errors[1] / 2


def test_the_density_is_normalised_and_has_heavy_tails(fitted):
    mean, std = (each[0, 2] for each in fitted.predict([[60]], True))
    grid = mean + std * np.linspace(-12, 12, 241)
    rows = np.column_stack([np.full((241, 2), np.nan), grid])
    density = fitted.log_predictive(np.full((241, 1), 60), rows)
    assert trapezoid(np.exp(density), grid) == pytest.approx(1, abs=0.01)
    assert density[40] > norm(mean, std).logpdf(grid[40]) + 5
    assert fitted.log_predictive([[1]], [[np.nan] * 3]) == 0


def test_the_joint_density_agrees_with_plain_monte_carlo(fitted):
    at, rows = fitted._posterior.marginals(NEW), FULL[[3, 20, 39]]
    rng = np.random.default_rng(0)
    pick = rng.integers(len(at.nodes), size=200_000)
    f = rng.normal(at.nodes[pick], np.sqrt(at.node_variances))
    W = rng.normal(at.weights[pick], np.sqrt(at.weight_variances))
    mean = fitted._units.centre + fitted._units.scale * np.einsum("sndj,snj->snd", W, f)
    each = norm.logpdf(rows, mean, fitted._units.scale * fitted.output_noise_).sum(
        axis=2
    )
    expected = logsumexp(each, axis=0) - np.log(len(each))
    assert_allclose(fitted.log_predictive(NEW, rows), expected, atol=0.15)


def test_units_change_nothing_even_a_million_apart():
    scale, shift = np.array([1e-3, 1, 1e3]), np.array([5.0, 0, -1e5])
    plain = GPRegressionNetwork().fit(X, Y)
    other = GPRegressionNetwork().fit(1.7e9 + 60 * X, shift + scale * Y)
    mean, std = other.predict(1.7e9 + 60 * NEW, True)
    assert_allclose(
        [(mean - shift) / scale, std / scale], plain.predict(NEW, True), 1e-4
    )
    jacobian = (~np.isnan(Y)).sum(axis=0) @ np.log(scale)
    assert_allclose(other.lower_bound_ + jacobian, plain.lower_bound_, atol=1e-4)


def test_unstandardised_outputs_only_rescale():
    model = GPRegressionNetwork(standardize=False)
    plain = model.fit(X, Y).predict_covariance(NEW)
    assert_allclose(model.fit(X, 1e-4 * Y).predict_covariance(NEW) * 1e8, plain, 1e-4)


def test_each_node_finds_its_scale_and_each_output_its_noise():
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 60)[:, None]
    noise = np.array([0.1, 0.1, 0.2, 0.8])
    rows = np.hstack([np.sin(x), np.sin(6 * x)]) @ [[1, 0, 1, 1], [0, 1, -1, 0.5]]
    rows += noise * rng.normal(size=rows.shape)
    model = GPRegressionNetwork(2, standardize=False, n_restarts=0).fit(x, rows)
    short, long = sorted(kernel.lengthscale[0] for kernel in model.node_kernels_)
    assert long > 3 * short
    assert_allclose(model.output_noise_, noise, rtol=0.4)
    assert np.ptp(model.set_params(equal_noise=True).fit(x, rows).output_noise_) == 0


def test_noises_that_are_equal_are_pooled():
    rng = np.random.default_rng(0)
    rows = np.sin(X[:12] / 2) * rng.normal(size=60) + 0.3 * rng.normal(size=(12, 60))
    model = GPRegressionNetwork(standardize=False, n_restarts=0).fit(X[:12], rows)
    assert_allclose(model.output_noise_, 0.3, rtol=0.15)


def test_a_large_smooth_curve_is_interpolated():
    x = np.arange(0, 2000, 100)[:, None]
    model = GPRegressionNetwork().fit(x, 5000 + 1000 * np.sin(x[:, 0] / 400))
    assert model.predict([[950]]) == pytest.approx(5694, abs=10)


@pytest.mark.parametrize("options", [{}, SHORT], ids=["vb", "mcmc"])
@pytest.mark.parametrize(
    ("x", "rows"),
    [
        ([[1.0]], [[2.0, 3.0]]),
        (X[:9], np.tile([2.0, 3.0], (9, 1))),
        (np.ones((9, 1)), [2, 3] + 0.1 * rng.normal(size=(9, 2))),
    ],
    ids=["one row", "constant outputs", "constant input"],
)
def test_degenerate_data_give_sensible_predictions(x, rows, options):
    model = GPRegressionNetwork(3, **options).fit(x, rows)
    mean, std = model.predict([[1.0]], True)
    assert_allclose(mean, [[2, 3]], atol=0.2)
    assert ((std > 0) & (std < 2)).all()


def test_noises_and_kernels_stay_where_they_are_fixed():
    kernel = RBF(2.0, fixed="lengthscale")
    model = GPRegressionNetwork(node_kernel=kernel, noise=0.3, node_noise=0).fit(X, Y)
    assert (model.noise_, *model.node_noise_) == pytest.approx((0.3, 0))
    assert model.node_kernel_.lengthscale == 2 and kernel.variance is None
    model.set_params(weight_kernel=RBF(7.0), optimize=False).fit(X, Y)
    assert model.weight_kernel_.parameters() == {"lengthscale": 7, "variance": 1}


def test_an_empty_row_changes_nothing_and_an_empty_output_is_named():
    model = GPRegressionNetwork(n_restarts=0)
    expected = model.fit(X, Y).predict(NEW)
    model.fit(np.vstack([NEW[:1], X]), np.vstack([[np.nan] * 3, Y]))
    assert_array_equal(model.update(NEW[2:], [[np.nan] * 3]).predict(NEW), expected)
    assert_allclose(model.reconstruction_[[0, -1]], expected[::2])
    with pytest.raises(ValueError, match=r"\['Cd'\] are all NaN"):
        model.fit(X, pd.DataFrame({"Cd": np.nan, "Ni": Y[:, 1]}))
    assert_array_equal(model.predict(NEW), expected)


def test_updates_by_one_row_or_by_many_agree():
    model = GPRegressionNetwork(standardize=False, tol=1e-3)
    at_once = clone(model).fit(X[:30], Y[:30]).update(X[30:], Y[30:])
    noise = model.fit(X[:30], Y[:30]).output_noise_
    for row in range(30, 40):
        model.update(X[[row]], Y[[row]])
    assert_array_equal(model.output_noise_, noise)
    assert_allclose(model.lower_bound_, at_once.lower_bound_, atol=0.01)
    assert_allclose(model.predict(X), at_once.predict(X), atol=0.01)
    assert_allclose(model.reconstruction_[30:], FULL[30:], atol=0.4)


def test_a_search_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert GPRegressionNetwork(max_iter=3).fit(X, Y).n_iter_ == 3


def test_too_much_is_refused_before_any_large_allocation(peak_bytes):
    many_patterns = np.where(np.eye(2000, 30), np.nan, 1.0)
    with pytest.raises(ValueError, match=r"limit of 5,000.*Sparse"):
        GPRegressionNetwork().fit(np.zeros((200_000, 1)), np.ones((200_000, 2)))
    with pytest.raises(ValueError, match="30 patterns of gaps"):
        GPRegressionNetwork().fit(np.zeros((2000, 1)), many_patterns)
    assert peak_bytes() < 50e6


def test_no_matrix_between_outputs_is_formed_unless_asked_for(peak_bytes):
    rows = np.random.default_rng(0).normal(size=(8, 4000))
    model = GPRegressionNetwork(n_restarts=0, tol=10)
    model.fit(X[:8], rows).predict(X[:8], return_std=True)
    model.sample_y(X[:8])
    assert peak_bytes() < 4000**2
    with pytest.raises(ValueError, match="past the limit"):
        model.predict_covariance(X)


def test_constant_outputs_do_not_make_the_others_confident():
    plain = GPRegressionNetwork().fit(X, Y)
    padded = GPRegressionNetwork().fit(X, np.hstack([Y, np.full((40, 10), 0.1)]))
    assert padded.output_noise_[:3] == pytest.approx(plain.output_noise_, rel=0.1)
    assert_allclose(padded.predict(NEW)[:, 3:], 0.1)


def test_unlike_sizes_are_noticed_without_standardising():
    with pytest.warns(UserWarning, match="differ in size"):
        GPRegressionNetwork(standardize=False, n_restarts=0).fit(X, Y * [1, 1, 1e6])


def test_a_weight_kernel_may_relate_no_two_rows():
    x = np.arange(0, 2000, 50.0)[:, None]
    noise = 0.05 * np.random.default_rng(0).normal(size=(40, 2))
    model = GPRegressionNetwork(weight_kernel=Matern(1.0), n_restarts=2, tol=10)
    assert np.isfinite(model.fit(x, np.sin(x / 200) * [1, -2] + noise).lower_bound_)


def test_a_kernel_may_leave_its_length_scale_out_or_give_a_duration():
    dates = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=len(Y))})
    days, answers = np.arange(len(Y))[:, None], []
    for inputs, month in (dates, pd.Timedelta(days=30)), (days, 30):
        model = GPRegressionNetwork(
            node_kernel=Matern(), weight_kernel=RBF(month), n_restarts=0, tol=10
        )
        answers.append(model.fit(inputs, Y).predict(inputs))
    assert_allclose(*answers, atol=0.01)


@pytest.mark.parametrize("option", ["node_kernel", "weight_kernel"])
def test_a_length_scale_in_days_is_noticed_but_a_constant_kernel_is_not(option):
    dates = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=len(Y))})
    model = GPRegressionNetwork(optimize=False, n_restarts=0, tol=10)
    with pytest.warns(UserWarning, match="count seconds"):
        model.set_params(**{option: RBF(3.0)}).fit(dates, Y)
    with warnings.catch_warnings(action="error"):
        model.set_params(**{option: Constant()}).fit(dates, Y)
