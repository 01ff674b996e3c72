import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning

from bayesnp.gp import GPClassifier
from bayesnp.inference import (
    assumed_density_filtering,
    expectation_propagation,
    quadrature_factor,
)
from bayesnp.kernels import Linear

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def probit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15, 2))
    y = np.sign(X @ [1, -1] + rng.normal(size=15))
    return X, y, [quadrature_factor(special.log_ndtr, row) for row in y[:, None] * X]


@pytest.mark.parametrize("method", [expectation_propagation, assumed_density_filtering])
@pytest.mark.parametrize("noise", [1e-3, 1, 30])
def test_gaussian_factors_give_linear_regression(method, noise):
    rng = np.random.default_rng(0)
    X, mean, prior = rng.normal(size=(6, 2)), [1, -2], np.array([[2, 1], [1, 3]])
    X[2] = 0
    y = X @ [30, 1] + noise * rng.normal(size=6)
    factors = [
        quadrature_factor(stats.norm(value, noise).logpdf, row)
        for row, value in zip(X, y, strict=True)
    ]
    fit = method(mean, prior, factors)
    covariance = np.linalg.inv(np.linalg.inv(prior) + X.T @ X / noise**2)
    location = covariance @ (np.linalg.solve(prior, mean) + X.T @ y / noise**2)
    marginal = stats.multivariate_normal(
        X @ mean, X @ prior @ X.T + noise**2 * np.eye(6)
    )
    assert_allclose(fit.covariance, covariance, rtol=1e-6)
    assert_allclose(fit.mean, location, rtol=1e-6)
    assert fit.log_evidence == pytest.approx(marginal.logpdf(y), abs=1e-4)


def test_one_probit_observation_has_evidence_one_half():
    fit = expectation_propagation(0, 4, [quadrature_factor(special.log_ndtr)])
    assert fit.log_evidence == pytest.approx(np.log(0.5), abs=1e-10)


@pytest.mark.parametrize("edge", [-1.3, 0, 0.7, 20])
def test_a_step_gives_the_truncated_normal(edge):
    step = quadrature_factor(lambda u: np.where(u > edge, 0, -np.inf))
    fit = expectation_propagation(0, 1, [step])
    moments = stats.truncnorm(edge, np.inf).stats()
    assert_allclose([fit.mean[0], fit.covariance[0, 0]], moments, rtol=1e-5)
    assert fit.log_evidence == pytest.approx(stats.norm.logsf(edge), abs=1e-6)


def test_probit_regression_is_close_to_quadrature(probit):
    X, y, factors = probit
    fit = expectation_propagation([0, 0], np.eye(2), factors)
    axis = np.arange(-6, 6, 0.1)
    grid = np.reshape(np.meshgrid(axis, axis), (2, -1)).T
    mass = stats.norm.pdf(grid).prod(1) * special.ndtr(grid @ X.T * y).prod(1) / 100
    assert fit.log_evidence == pytest.approx(np.log(mass.sum()), abs=0.01)
    assert_allclose(fit.mean, mass @ grid / mass.sum(), atol=0.005)
    assert_allclose(fit.covariance, np.cov(grid.T, aweights=mass, ddof=0), atol=0.01)


def test_probit_regression_is_a_gp_classifier_with_a_linear_kernel(probit):
    X, y, factors = probit
    peer = GPClassifier(Linear(), optimize=False).fit(X, y)
    fit = expectation_propagation([0, 0], np.eye(2), factors)
    assert fit.log_evidence == pytest.approx(peer.log_evidence_, abs=1e-4)


def test_only_filtering_depends_on_order_and_damping_changes_no_fixed_point(probit):
    prior, factors = ([0, 0], np.eye(2)), probit[2]
    plain = expectation_propagation(*prior, factors)
    other = expectation_propagation(*prior, reversed(factors), damping=0.4)
    for ours, theirs in zip(plain, other, strict=True):
        assert_allclose(ours, theirs, atol=1e-5)
    forwards, backwards = (
        assumed_density_filtering(*prior, factors[::k]).mean for k in (1, -1)
    )
    assert abs(forwards - backwards).max() > 1e-3


def test_filtering_is_the_first_sweep_and_one_sweep_warns(probit):
    arguments = [0, 0], np.eye(2), probit[2]
    with pytest.warns(ConvergenceWarning, match="EP did not converge in 1 sweeps"):
        sweep = expectation_propagation(*arguments, max_iter=1)
    mean, covariance, total = np.zeros(2), np.eye(2), 0
    for factor in probit[2]:
        mean, covariance, log_integral = factor(mean, covariance)
        total += log_integral
    for fit in (sweep, assumed_density_filtering(*arguments)):
        assert_allclose(fit.mean, mean)
        assert fit.log_evidence == pytest.approx(total)


def test_an_improper_cavity_is_named():
    def narrow(mean, covariance):
        return mean, 1 / (1 / covariance + 10), 0

    def widen(mean, covariance):
        return mean, 1 / (1 / covariance - 5), 0

    with pytest.warns(ConvergenceWarning, match="without factor 0.*negative variance"):
        expectation_propagation(0, 1, [narrow, widen])


@pytest.mark.parametrize("log_factor", [special.log_ndtr, lambda u: -(u**2)])
def test_a_bare_log_factor_is_sent_to_quadrature_factor(log_factor):
    with pytest.raises(TypeError, match=r"Factor 0.*quadrature_factor"):
        expectation_propagation(0, 1, [log_factor])


def test_no_factors_leave_the_prior():
    assert_allclose(
        np.hstack([*map(np.ravel, expectation_propagation(3, 2, []))]), [3, 2, 0]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"factors": [quadrature_factor(lambda u: u * np.nan)]}, "Factor 0.*NaN"),
        ({"factors": [quadrature_factor(lambda u: u - np.inf)]}, "zero wherever"),
        ({"factors": [quadrature_factor(np.square)]}, "does not decay"),
        ({"factors": [quadrature_factor(np.sum)]}, "one value for each"),
        ({"factors": [quadrature_factor(np.sin, [1, 2])]}, "direction has length 2"),
        ({"factors": [lambda m, v: (m, v, np.nan)]}, "Factor 0: log integral has NaN"),
        (
            {"factors": [lambda m, v: (m, -v, 0)]},
            "Factor 0: covariance is not positive",
        ),
        ({"prior_covariance": 0}, "prior_covariance is not positive"),
        ({"prior_mean": [0, 0]}, "prior_covariance must have shape"),
        ({"prior_mean": [0, 0], "prior_covariance": [[2, 1], [0, 2]]}, "not symmetric"),
        ({"prior_mean": np.zeros(1000), "factors": [print] * 101}, "past the limit"),
        ({"damping": 1}, "damping"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"prior_mean": 0, "prior_covariance": 1, "factors": []} | change
    with pytest.raises(ValueError, match=message):
        expectation_propagation(**arguments)
