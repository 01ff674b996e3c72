from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn import gaussian_process as sk
from sklearn.exceptions import ConvergenceWarning

from bayesnp.datasets import load_mcycle
from bayesnp.gp import GPRegressor, SparseGPRegressor
from bayesnp.gp.inference import evidence
from bayesnp.kernels import RBF, Constant, Linear, White

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(60, 2)), rng.normal(size=(9, 2))
Y = 3 + np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + 0.2 * rng.normal(size=60)
KERNEL = RBF([0.8, 2.0], 1.5) + Constant(2.0)
PEER_KERNEL = 1.5 * sk.kernels.RBF([0.8, 2.0]) + 2.0
plain = partial(GPRegressor, hyperparameters="maximize")
LINE = np.linspace(0, 1, 30)[:, None]


def test_a_fixed_model_agrees_with_scikit_learn():
    ours = GPRegressor(KERNEL, 0.3, optimize=False).fit(X, Y)
    peer = sk.GaussianProcessRegressor(PEER_KERNEL, alpha=0.09, optimizer=None).fit(
        X, Y
    )
    assert_allclose(ours.log_evidence_, peer.log_marginal_likelihood_value_)
    assert_allclose(ours.predict_latent(NEW), peer.predict(NEW, return_std=True))
    assert_allclose(ours.predict(NEW), peer.predict(NEW))

    mean, covariance = peer.predict(NEW, return_cov=True)
    for latent, noise in (True, 0), (False, 0.09 * np.eye(len(NEW))):
        draws = ours.sample_y(NEW, 100_000, random_state=0, latent=latent)
        assert_allclose(draws.mean(axis=1), mean, atol=0.01)
        assert_allclose(np.cov(draws), covariance + noise, atol=0.01)


def test_the_search_reaches_scikit_learns_optimum():
    ours = plain(KERNEL).fit(X, Y)
    peer = sk.GaussianProcessRegressor(PEER_KERNEL + sk.kernels.WhiteKernel()).fit(X, Y)
    assert_allclose(ours.log_evidence_, peer.log_marginal_likelihood_value_, atol=1e-3)
    assert_allclose(ours.noise_**2, peer.kernel_.k2.noise_level, rtol=1e-2)


def test_the_log_predictive_is_the_gain_in_evidence():
    before, after = (
        GPRegressor(KERNEL, 0.3, optimize=False).fit(X[:n], Y[:n]) for n in (59, 60)
    )
    gain = after.log_evidence_ - before.log_evidence_
    assert_allclose(before.log_predictive(X[59:], Y[59:]), gain)


def test_the_sparse_model_is_the_gp_with_the_fitc_covariance():
    model = SparseGPRegressor(6, KERNEL, 0.3, False, approximation="fitc").fit(X, Y)
    rows, Z = np.vstack([X, NEW]), model.inducing_points_
    joint = KERNEL(rows, Z) @ np.linalg.solve(KERNEL(Z), KERNEL(Z, rows))
    np.fill_diagonal(joint, KERNEL.diag(rows) + 0.09)
    train, cross = joint[:60, :60], joint[:60, 60:]
    gain = np.linalg.solve(train, cross)
    std = np.sqrt(np.diag(joint[60:, 60:] - cross.T @ gain))

    expected = multivariate_normal(cov=train).logpdf(Y)
    assert_allclose(model.log_evidence_, expected, rtol=1e-5)
    assert_allclose(model.predict(NEW, return_std=True), (Y @ gain, std), rtol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_variational_bound_and_its_predictions_are_gpys():
    GPy = pytest.importorskip("GPy")
    model = SparseGPRegressor(6, KERNEL, 0.3, optimize=False).fit(X, Y)
    kernel = GPy.kern.RBF(2, 1.5, [0.8, 2.0], ARD=True) + GPy.kern.Bias(2, 2.0)
    peer = GPy.models.SparseGPRegression(X, Y[:, None], kernel, model.inducing_points_)
    peer.likelihood.variance = 0.09
    mean, variance = np.hstack(peer.predict(NEW)).T
    assert_allclose(model.log_evidence_, peer.log_likelihood(), rtol=1e-5)
    assert_allclose(model.predict(NEW, return_std=True), (mean, variance**0.5), 1e-5)
    exact = GPRegressor(KERNEL, 0.3, optimize=False).fit(X, Y)
    assert model.log_evidence_ < exact.log_evidence_


def test_the_sparse_model_with_every_row_is_the_exact_one():
    exact = GPRegressor(KERNEL, 0.3, optimize=False).fit(X, Y)
    sparse = SparseGPRegressor(60, KERNEL, 0.3, optimize=False).fit(X, Y)
    assert_allclose(sparse.log_evidence_, exact.log_evidence_, atol=1e-4)
    assert_allclose(sparse.predict_latent(NEW), exact.predict_latent(NEW), atol=1e-4)


def test_ard_finds_the_irrelevant_columns():
    inputs = np.column_stack([X[:, 0], np.random.default_rng(1).normal(size=(60, 2))])
    lengthscale = GPRegressor().fit(inputs, Y - 0.5 * X[:, 1]).kernel_.left.lengthscale
    assert lengthscale[1:].min() > 5 * lengthscale[0]


def test_a_quickly_varying_function_is_not_taken_for_noise():
    x = np.linspace(0, 100, 300)[:, None]
    y = np.sin(x[:, 0]) + 0.1 * np.random.default_rng(0).normal(size=300)
    assert GPRegressor().fit(x, y).noise_ == pytest.approx(0.1, rel=0.2)


def test_restarts_escape_a_poor_start():
    x = np.linspace(0, 20, 60)[:, None]
    y = np.sin(2 * x[:, 0]) + 0.1 * np.random.default_rng(0).normal(size=60)
    one, many = (plain(RBF(6), 0.5, n_restarts=n).fit(x, y) for n in (0, 20))
    assert many.log_evidence_ > one.log_evidence_ + 10


def test_only_what_is_free_is_learnt():
    frozen = GPRegressor(KERNEL, optimize=False).fit(X, Y)
    assert_allclose(frozen.kernel_.theta, KERNEL.theta)
    assert frozen.noise_ == pytest.approx(0.2, rel=0.25)

    partly = GPRegressor(RBF(0.8, fixed="lengthscale"), 0.3).fit(X, Y)
    assert (partly.noise_, partly.kernel_.lengthscale) == (0.3, 0.8)
    assert partly.kernel_.variance != 1


def test_a_search_that_is_cut_short_warns(monkeypatch):
    monkeypatch.setattr(evidence, "ITERATION_LIMIT", 2)
    with pytest.warns(ConvergenceWarning, match="still rising"):
        plain().fit(X, Y)


def test_an_unfitted_model_draws_from_its_prior():
    draws = GPRegressor(KERNEL).sample_y(NEW, 100_000, random_state=0)
    assert_allclose(np.cov(draws), KERNEL(NEW), atol=0.06)


@pytest.mark.parametrize("Model", [GPRegressor, SparseGPRegressor])
class TestAwkwardData:
    def test_large_units(self, Model):
        x = np.arange(0, 2000, 100)[:, None]
        model = Model().fit(x, 5000 + 1000 * np.sin(x[:, 0] / 400))
        assert_allclose(model.predict([[950]]), 5694, atol=1)

    def test_conflicting_rows_without_noise_are_named(self, Model):
        with pytest.raises(ValueError, match="Rows 0 and 1"):
            Model(noise=0).fit([[0], [0], [1]], [1, 2, 3])

    @pytest.mark.filterwarnings("error")
    def test_repeats_without_noise_are_fitted_where_they_can_be(self, Model):
        model = Model(noise=0).fit([[0], [0], [1]], [2, 2, 3])
        assert_allclose(model.predict([[0], [1]]), [2, 3], atol=1e-4)
        model = Model(kernel=RBF() + White(), noise=0).fit([[0], [0], [1]], [1, 2, 3])
        assert np.isfinite(model.log_evidence_)

    def test_variances_survive_a_singular_covariance(self, Model):
        model = Model(kernel=RBF(1000), noise=1e-10, optimize=False)
        _, std = model.fit(LINE, LINE[:, 0]).predict_latent(LINE)
        assert (std >= 0).all()
        assert_allclose(
            std**2, model._best.posterior.covariance(LINE).diagonal(), atol=1e-14
        )
        assert np.isfinite(model.sample_y(LINE, 3, random_state=0)).all()

    @pytest.mark.parametrize("n", [1, 30])
    def test_flat_targets_claim_no_certainty(self, Model, n):
        mean, std = Model().fit(LINE[:n], [0.1] * n).predict([[0], [9]], True)
        assert_allclose(mean, 0.1)
        assert 0.1 < std[0] < std[1] < 2

    def test_a_constant_column_changes_nothing(self, Model):
        y, padded = np.sin(5 * LINE[:, 0]), np.insert(LINE, 0, 0.1, axis=1)
        assert_allclose(Model().fit(padded, y).predict(padded), y, atol=1e-3)

    def test_repeats_sharpen_the_function_but_not_the_noise(self, Model):
        y = np.random.default_rng(0).normal(4, 0.5, 200)
        model = Model(noise=0.5).fit(np.ones((200, 1)), y)
        assert_allclose(model.predict([[1]], return_std=True)[1], 0.5, rtol=0.01)
        assert_allclose(model.predict_latent([[1]])[1], 0.5 / 200**0.5, rtol=0.02)

    def test_the_targets_units_only_rescale_the_answers(self, Model):
        plain, other = (Model().fit(X[:25], y[:25]) for y in (Y, 1e-7 * Y + 1e-3))
        mean, std = other.predict(NEW, return_std=True)
        expected = plain.predict(NEW, return_std=True)
        tolerance = 1e-4 if Model is GPRegressor else 0.05  # its search is cut short
        assert_allclose(((mean - 1e-3) * 1e7, std * 1e7), expected, atol=tolerance)

    @pytest.mark.parametrize("noise", [-1, np.nan, np.inf])
    def test_an_impossible_noise_is_refused(self, Model, noise):
        with pytest.raises(ValueError, match="noise must be"):
            Model(noise=noise).fit(X, Y)


def test_a_start_at_the_wrong_scale_reaches_the_same_optimum():
    crashes = load_mcycle()
    x, y = crashes[["times"]], crashes["accel"]
    good = plain(RBF(5, 2000)).fit(x, y).log_evidence_
    for kernel, units in [(RBF(), 1), (RBF() + White(), 1), (RBF(5) * Constant(), 1e3)]:
        evidence = plain(kernel).fit(x, y * units).log_evidence_
        assert_allclose(evidence + len(y) * np.log(units), good, atol=0.01)


def test_error_bars_use_a_noise_that_was_raised_to_its_floor():
    y = 1e6 + np.sin(5 * LINE[:, 0])
    with pytest.warns(UserWarning, match="raised to 10.*Centre y"):
        model = GPRegressor(RBF() + Constant(1e12), 0.1, optimize=False).fit(LINE, y)
    assert_allclose(model.noise_, 10)


def test_a_pseudo_input_may_have_no_variance():
    model = SparseGPRegressor(kernel=Linear(), hyperparameters="maximize")
    model.fit([[0], [1], [2]], [0, 1, 2.1])
    assert_allclose(model.predict([[3]]), 3.12, atol=0.02)
