"""What each Gaussian multi-output estimator promises to its users."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.base import clone

from bayesnp.gp import GPRegressor
from bayesnp.kernels import RBF, Matern, Periodic
from bayesnp.multioutput import (
    CoKriging,
    ConvolvedGP,
    CoregionalGP,
    IndependentGPs,
    SparseConvolvedGP,
    integration,
    mixture,
)
from bayesnp.numerics.batches import row_batches

pytestmark = pytest.mark.filterwarnings("ignore:The evidence had not settled")

PLAIN = {"hyperparameters": "maximize"}
JOINT = [
    CoregionalGP(),
    CoKriging(),
    ConvolvedGP(),
    *(SparseConvolvedGP(15, name) for name in ("dtc", "fitc", "pitc")),
]

rng = np.random.default_rng(0)
X = np.arange(40.0)[:, None]
TRUTH = np.sin(X / 3) * [1, -2, 0.5] + [0, 5, -1]
NOISE = np.array([0.1, 0.3, 0.05])
FULL = TRUTH + NOISE * rng.normal(size=TRUTH.shape)
Y = FULL.copy()
Y[20:, 1] = Y[3, 0] = np.nan


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    """These promises hold for any number of draws."""
    monkeypatch.setattr(integration, "_MOST_DRAWS", 2)
    monkeypatch.setattr(integration, "_N_LEAPFROGS", 2)


@pytest.fixture(params=[IndependentGPs(**PLAIN), *JOINT], ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture(params=JOINT, ids=repr)
def joint(request):
    return clone(request.param)


def answers(model, inputs=X, outputs=Y):
    fitted = clone(model).fit(inputs, outputs)
    return np.array(fitted.predict(inputs[7:], return_std=True))


def test_one_output_fills_anothers_gap_and_each_finds_its_noise(joint):
    mean, std = joint.fit(X, Y).predict(X, return_std=True)
    assert abs(mean - TRUTH)[20:, 1].mean() < 0.3
    alone = IndependentGPs(**PLAIN).fit(X, Y).predict(X)
    assert abs(alone - TRUTH)[20:, 1].mean() > 0.6
    # Against the n errors that were really added, a fit of p numbers moves an estimate
    # of their size by a share of about √(p / 2) / n. One sine wave takes p ≈ 8.
    added, n = np.sqrt(np.nanmean((Y - TRUTH) ** 2, axis=0)), np.sum(~np.isnan(Y), 0)
    assert (abs(joint.noise_ / added - 1) < 3 * np.sqrt(8 / 2) / n).all()
    assert ((FULL - mean) / std).std() == pytest.approx(1, abs=3 / (2 * Y.size) ** 0.5)


def test_independent_gps_are_the_single_output_regressor():
    model = IndependentGPs(Matern(), NOISE).fit(X, Y)
    mean, std = model.predict(X, return_std=True)
    evidence, density = 0.0, np.zeros(len(X))
    for d, rows in enumerate(~np.isnan(Y.T)):
        single = GPRegressor(Matern(), NOISE[d]).fit(X[rows], Y[rows, d])
        assert_allclose([mean[:, d], std[:, d]], single.predict(X, return_std=True))
        evidence += single.log_evidence_
        density[rows] += single.log_predictive(X[rows], Y[rows, d])
    assert model.log_evidence_ == pytest.approx(evidence)
    assert_allclose(model.log_predictive(X, Y), density)
    assert_allclose(model.log_predictive(X[20:], Y[20:]), density[20:])


@pytest.mark.parametrize("kind", [CoregionalGP, ConvolvedGP])
def test_a_joint_model_of_one_output_is_the_single_output_regressor(kind):
    y, model = FULL[:, 0] - FULL[:, 0].mean(), kind(noise=0.1, **PLAIN)
    single = GPRegressor(RBF(3.0), noise=0.1, **PLAIN).fit(X, y)
    assert model.fit(X, y).log_evidence_ == pytest.approx(
        single.log_evidence_, abs=0.01
    )
    assert_allclose(model.predict(X, True), single.predict(X, True), atol=0.005)


@pytest.mark.parametrize("kind", [CoregionalGP, IndependentGPs])
def test_a_kernel_may_leave_its_length_scale_out_or_give_a_duration(kind):
    dates = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=len(X))})
    left_out = kind(Matern(), **PLAIN)
    assert_allclose(answers(left_out, dates), answers(left_out), atol=0.01)
    days = kind(Matern(pd.Timedelta(days=5), fixed="lengthscale"), **PLAIN)
    numbers = kind(Matern(5.0, fixed="lengthscale"), **PLAIN)
    assert_allclose(answers(days, dates), answers(numbers), atol=0.01)


def test_the_fitted_parts_are_in_the_datas_units():
    kernels = [Matern(4.0, 3.0), Periodic(1.0, 1.0, period=19.0)]
    model = CoregionalGP(kernels, NOISE, optimize=False, rank=1).fit(X, FULL)
    assert repr(model.kernels_) == repr(kernels)
    assert_allclose(model.noise_, NOISE)
    assert np.linalg.matrix_rank(model.coregionalization_).tolist() == [1, 1]
    C = sum(map(np.kron, model.coregionalization_, [k(X) for k in kernels]))
    C += np.kron(np.diag(FULL.var(axis=0)), np.ones((len(X), len(X))))  # the levels
    dense = multivariate_normal(cov=C + np.diag(np.repeat(NOISE**2, len(X))))
    centred = (FULL - FULL.mean(axis=0)).T.ravel()
    assert model.log_evidence_ == pytest.approx(dense.logpdf(centred), abs=1e-4)


def test_convolution_finds_which_output_is_smoother():
    generator, fine = np.random.default_rng(1), np.arange(-30.0, 130)
    x, scales = np.arange(100.0)[:, None], np.array([2.0, 6.0])
    blurs = np.exp(-(((x - fine) / scales[:, None, None]) ** 2))
    blurs /= np.linalg.norm(blurs, axis=2, keepdims=True)
    outputs = (blurs @ generator.normal(size=len(fine))).T * [10, -1]
    outputs += generator.normal(size=outputs.shape) * [1, 0.1]
    model = ConvolvedGP().fit(x, outputs)
    assert_allclose(model.lengthscales_.ravel(), scales, rtol=0.2)
    assert model.mixing_[0, 0] / model.mixing_[0, 1] == pytest.approx(-10, rel=0.2)
    assert model.log_evidence_ > CoregionalGP().fit(x, outputs).log_evidence_ + 20


@pytest.mark.parametrize("option", ["integrate", "maximize"])
def test_no_output_is_copied_and_called_noiseless(option):
    """With these correlations, one factor's likelihood peaks at zero noise."""
    correlations = [[1, 0.8, 0.8], [0.8, 1, 0.55], [0.8, 0.55, 1]]
    draws = np.random.default_rng(0).normal(size=(20, 3))
    white = np.linalg.qr(draws - draws.mean(axis=0))[0] * np.sqrt(20)
    outputs = white @ np.linalg.cholesky(correlations).T
    model = CoregionalGP(RBF(0.01), optimize=False, rank=1, hyperparameters=option)
    assert model.fit(X[:20], outputs).noise_.min() > 0.1


def test_restarts_are_seeded_and_keep_the_best():
    model = CoregionalGP(Periodic(period=8.0), rank=1, max_iter=20, **PLAIN)
    once = clone(model).fit(X, Y).log_evidence_
    model.set_params(n_restarts=8)
    best, again = (clone(model).fit(X, Y).log_evidence_ for _ in range(2))
    assert best == again > once + 10


def test_a_maximum_predicts_one_gaussian_in_any_batches(model, monkeypatch):
    mean, std = model.set_params(**PLAIN).fit(X, Y).predict(X, return_std=True)
    monkeypatch.setattr(mixture, "row_batches", partial(row_batches, entries=1000))
    assert_allclose(model.predict(X), mean)
    covariance = model.predict_covariance(X)
    assert_allclose(covariance.diagonal(axis1=1, axis2=2), std**2)
    expected = [
        multivariate_normal(m[observed], C[observed][:, observed]).logpdf(y[observed])
        for m, C, y, observed in zip(mean, covariance, Y, ~np.isnan(Y), strict=True)
    ]
    assert_allclose(model.log_predictive(X, Y), expected, atol=1e-8)


def test_units_and_offsets_change_nothing(model):
    scale, shift = np.array([1e-3, 1e3, 1]), np.array([0, -4e6, 7])
    mean, std = answers(model, 1.7e9 + 60 * X, Y * scale + shift)
    # Rounding moves the step at which a search stops. That shows most under FITC,
    # whose evidence is still creeping up, yet by far less than each output's noise.
    is_fitc = getattr(model, "approximation", None) == "fitc"
    gaps = abs([(mean - shift) / scale, std / scale] - answers(model))
    assert (gaps < (NOISE / 5 if is_fitc else 0.01)).all()


def test_tables_of_any_type_give_the_same_answers(model):
    times = pd.DataFrame({"when": pd.to_datetime(X[:, 0], unit="s")})
    assert_allclose(
        answers(model, times, pd.DataFrame(Y).astype("Float64")), answers(model)
    )
    inputs, outputs = X.astype(np.int32), np.asfortranarray(Y)
    inputs.flags.writeable = outputs.flags.writeable = False
    assert_allclose(answers(model, inputs, outputs), answers(model))


def test_a_row_with_nothing_observed_changes_nothing(model):
    expected = clone(model).fit(X, Y).predict(X)
    model.fit(np.vstack([X, [1e4]]), np.vstack([Y, np.full(3, np.nan)]))
    assert_array_equal(model.predict(X), expected)


def test_a_wholly_missing_output_is_named_and_the_last_fit_kept(model):
    expected = model.fit(X, Y).predict(X)
    with pytest.raises(ValueError, match=r"\['zinc'\] are all NaN"):
        model.fit(X, pd.DataFrame({"lead": Y[:, 0], "zinc": np.nan}))
    assert_array_equal(model.predict(X), expected)


def test_a_noiseless_function_far_from_the_origin(model):
    x = np.arange(0, 2000, 100).reshape(-1, 1)
    mean, std = model.fit(x, 5000 + 1000 * np.sin(x / 400) * [1, 1]).predict(
        [[950]], True
    )
    assert_allclose(mean, 5694, atol=2)
    assert (std < 5).all()


@pytest.mark.parametrize("n_rows", [1, 40])
def test_flat_outputs_and_inputs_claim_no_certainty(model, n_rows):
    inputs = np.column_stack([X, np.ones(40)])[:n_rows]
    outputs = np.column_stack([FULL[:, 0], np.full(40, 7.0)])[:n_rows]
    mean, std = model.fit(inputs, outputs).predict(inputs + 0.5, return_std=True)
    assert_allclose(mean[:, 1], 7)
    assert np.isfinite(mean).all() and (std > 0.05).all()


def test_tiny_noise_leaves_variances_positive(joint):
    joint.set_params(noise=1e-10, max_iter=20).fit(X, X * [1, 2])
    mean, std = joint.predict(X, return_std=True)
    # Where so short a search stops depends on the processor. This is 1% of the range.
    assert_allclose(mean, X * [1, 2], atol=0.78)
    assert (std > 0).all() and np.isfinite(joint.log_predictive(X, mean)).all()


def test_repeats_at_one_input_leave_the_noise(model):
    outputs = np.random.default_rng(0).normal(0, 0.5, (200, 2))
    _, std = model.fit(np.zeros((200, 1)), outputs).predict([[0]], return_std=True)
    assert_allclose(std, 0.5, rtol=0.1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CoregionalGP(noise=0), "noise must be"),
        (CoregionalGP(noise=[1, 2]), "each of the 3 outputs"),
        (IndependentGPs(noise=np.nan), "noise has NaN"),
        (CoregionalGP("rbf"), "bayesnp.kernels"),
        (CoregionalGP([]), "empty"),
        (CoregionalGP(RBF([1, 2])), "X has 1 columns"),
        (CoregionalGP(rank=0), "rank"),
        (ConvolvedGP(1.5), "n_latent"),
        (ConvolvedGP(hyperparameters="nuts"), "hyperparameters"),
    ],
)
def test_a_bad_option_is_named(model, message, assert_refused):
    assert_refused(model, message, X, Y)


def test_too_much_data_is_refused_before_any_large_allocation(model, peak_bytes):
    if isinstance(model, SparseConvolvedGP):
        model.set_params(n_inducing=500)
    inputs = np.arange(200_000.0)[:, None]
    with pytest.raises(ValueError, match=r"past the limit of [\d,]+.*(Sparse|fitc)"):
        model.fit(inputs, inputs * [1, 2])
    assert peak_bytes() < 50e6


@pytest.mark.parametrize("name", ["dtc", "fitc", "pitc"])
def test_the_sparse_forms_never_hold_a_matrix_between_outputs(name, peak_bytes):
    outputs = np.random.default_rng(0).normal(size=(4, 3000))
    model = SparseConvolvedGP(3, name, max_iter=1).fit(X[:4], outputs[:, :2])
    tracemalloc.reset_peak()
    model.fit(X[:4], outputs).predict(X[:4], return_std=True)
    model.log_predictive(X[:4], outputs)
    assert peak_bytes() < 8 * 3000**2 / 4


def test_a_search_that_is_cut_short_says_so():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="max_iter=2"):
        ConvolvedGP(max_iter=2).fit(rng.random((20, 1)), rng.normal(size=(20, 2)))
