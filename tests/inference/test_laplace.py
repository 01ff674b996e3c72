import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayesnp.inference import bic, laplace

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("n_derivatives", [0, 1, 2])
@pytest.mark.parametrize("units", [(1, 1, 1), (1e-6, 1, 1e6)])
def test_laplace_is_exact_for_a_gaussian_in_any_units(n_derivatives, units):
    root = np.array([[1, 0, 0], [0.999, 0.01, 0], [-0.5, 0.3, 2]])
    covariance, scale = root @ root.T, np.outer(units, units)
    mean, precision = np.multiply([3, -20, 0], units), np.linalg.inv(covariance) / scale
    derivatives = {
        "gradient": lambda t: precision @ (mean - t),
        "hessian": lambda t: -precision,
    }
    fit = laplace(
        lambda t: 7 - (t - mean) @ precision @ (t - mean) / 2,
        np.zeros(3),
        **dict(list(derivatives.items())[:n_derivatives]),
    )
    assert_allclose((fit.mean - mean) / units, 0, atol=1e-5)
    assert_allclose(fit.covariance / scale, covariance, atol=1e-6)
    volume = np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    assert fit.log_evidence == pytest.approx(7 + volume, abs=1e-6)


@pytest.mark.parametrize("start", [1e-3, 1, 500])
@pytest.mark.parametrize("n", [1, 10, 10_000])
def test_laplace_on_the_gamma_integral_is_stirlings_formula(n, start):
    fit = laplace(lambda t: n * np.log(t) - t if t > 0 else -np.inf, start)
    stirling = n * np.log(n) - n + np.log(2 * np.pi * n) / 2
    assert_allclose([fit.mean[0], fit.covariance[0, 0]], n, rtol=1e-4)
    assert fit.log_evidence == pytest.approx(stirling, abs=1e-4)


@pytest.mark.parametrize("start", [(0, 0), (1, -3)])
@pytest.mark.parametrize(("centre", "std"), [(5000, 100), (1e6, 1e5), (300, 0.01)])
def test_laplace_goes_from_a_start_in_the_wrong_units(centre, std, start):
    x = np.random.default_rng(0).normal(centre, std, 1000)
    fit = laplace(
        lambda t: -len(x) * t[1] - ((x - t[0]) ** 2).sum() / np.exp(2 * t[1]) / 2, start
    )
    errors = np.array([x.std(), 0.5**0.5]) / np.sqrt(len(x))
    assert_allclose((fit.mean - [x.mean(), np.log(x.std())]) / errors, 0, atol=1e-3)
    assert_allclose(fit.covariance.diagonal(), errors**2, rtol=1e-3)


@pytest.mark.parametrize(("mode", "height"), [(1.7e9, 0), (3, -1e9)])
def test_laplace_is_not_lost_in_a_huge_log_density(mode, height):
    fit = laplace(lambda t: height - (t - mode) ** 2 / 2, 0)
    assert_allclose([fit.mean[0] - mode, fit.covariance[0, 0]], [0, 1], atol=1e-3)


@pytest.mark.parametrize(
    ("log_density", "derivatives"),
    [
        (lambda t: -abs(t), {}),
        (lambda t: -abs(t), {"gradient": lambda t: -np.sign(t)}),
        (lambda t: -(t**2) / 2, {"gradient": lambda t: -2 * t}),
        (lambda t: -(t**2) / 2, {"hessian": lambda t: -2}),
    ],
)
def test_laplace_warns_of_a_curvature_that_is_not_there(log_density, derivatives):
    with pytest.warns(UserWarning, match="as much as its Hessian says.*kink"):
        laplace(log_density, 1, **derivatives)


def test_laplace_finds_a_logistic_regressions_curvature():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)) * [1, 100, 0.01, 1]
    signed = X * rng.choice([-1, 1], (200, 1))
    fit = laplace(lambda w: special.log_expit(signed @ w).sum() - w @ w / 2, [0] * 4)
    wrong = special.expit(-signed @ fit.mean)
    precision = np.eye(4) + signed.T * wrong * (1 - wrong) @ signed
    assert_allclose(fit.covariance @ (wrong @ signed - fit.mean), 0, atol=1e-6)
    assert_allclose(np.linalg.inv(fit.covariance), precision, rtol=1e-4)


@pytest.mark.parametrize(
    ("log_density", "start", "message"),
    [
        (lambda t: np.nan, 0, "returned NaN at"),
        (lambda t: np.log(t) - t, 50, "returned NaN at"),
        (lambda t: np.inf, 0, "unbounded"),
        (lambda t: -np.inf, 0, "-inf at start"),
        (lambda t: -(t**2), [0, 0], "one number"),
        (lambda t: 0, [np.nan], "start has NaN"),
        (lambda t: 0, [], "must be a vector"),
        (lambda t: -(t[0] ** 2), [1, 1], r"not negative definite.*along \[0. 1.\]"),
        (lambda t: -((t[0] + t[1] - 1) ** 2), [3, 1], "not negative definite"),
        (lambda t: t[0] ** 2 - t[0] ** 4 - t[1] ** 2, [0, 0], "not negative definite"),
        (lambda t: -(t**4), 1, "not negative definite"),
        (lambda t: special.log_expit(t), 0, "not negative definite"),
        (lambda t: -t if t >= 0 else -np.inf, 1, "edge"),
        (lambda t: t, 1, "No mode|unbounded"),
    ],
)
def test_laplace_names_what_is_wrong(log_density, start, message):
    with pytest.raises(ValueError, match=message):
        laplace(log_density, start)


@pytest.mark.parametrize(
    ("derivatives", "message"),
    [
        ({"gradient": lambda t: 3 - t}, "gradient is its own"),
        ({"gradient": lambda t: t * np.nan}, "gradient at .* has NaN"),
        ({"hessian": lambda t: np.eye(2)}, "hessian must return shape"),
        ({"hessian": lambda t: 1}, "not negative definite"),
    ],
)
def test_laplace_catches_wrong_derivatives(derivatives, message):
    with pytest.raises(ValueError, match=message):
        laplace(lambda t: -(t**2) / 2, 1, **derivatives)


def test_bic_is_the_evidence_of_a_unit_information_prior_in_the_limit():
    x = np.random.default_rng(0).normal(size=1000)
    x -= x.mean()
    exact = stats.multivariate_normal(cov=np.eye(len(x)) + 1).logpdf(x)
    assert bic(stats.norm.logpdf(x).sum(), 1, len(x)) == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("arguments", [(np.nan, 1, 5), (0.0, -1, 5), (0.0, 1, 0)])
def test_bic_refuses_nonsense(arguments):
    with pytest.raises(ValueError, match=r"log_likelihood|n_parameters|n_observations"):
        bic(*arguments)
