"""EP, Laplace and the IVM against peers, quadrature and their own definitions."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning

from bayesnp.datasets import load_benchmark
from bayesnp.gp import GPClassifier, InformativeVectorMachine, SparseGPClassifier
from bayesnp.gp.inference import ep, ivm
from bayesnp.gp.inference.ep import expectation_propagation
from bayesnp.gp.inference.laplace import laplace
from bayesnp.gp.priors.dense import DensePrior
from bayesnp.gp.priors.sparse import FitcPrior
from bayesnp.gp.sites import Sites
from bayesnp.kernels import RBF, Constant, Linear, Matern
from bayesnp.likelihoods import LIKELIHOODS

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(80, 2)), rng.normal(size=(9, 2))
SIGNS = np.sign(X[:, 0] + np.sin(2 * X[:, 1]) + 0.4 * rng.normal(size=80))
KERNEL = RBF(0.9, 6.0) + Constant(0.5)
PROBIT = LIKELIHOODS["probit"]
each_likelihood = pytest.mark.parametrize("likelihood", LIKELIHOODS.values())


def test_cavities_are_accurate_for_sites_of_any_strength():
    sites = Sites(np.logspace(-30, 4, 80), SIGNS)
    K = KERNEL(X)
    mean, variance = DensePrior(KERNEL, X).condition(sites).cavities()
    for i in range(80):
        rest = np.arange(80) != i
        noisy = K[np.ix_(rest, rest)] + np.diag(1 / sites.precision[rest])
        gain = np.linalg.solve(noisy, K[rest, i])
        assert_allclose(mean[i], gain @ SIGNS[rest], atol=1e-8)
        assert_allclose(variance[i], K[i, i] - gain @ K[rest, i], rtol=1e-7)


@pytest.mark.parametrize("variance", [0.01, 1, 1e4])
def test_one_observation_has_evidence_one_half(variance):
    fit = expectation_propagation(
        PROBIT, SIGNS[:1], DensePrior(RBF(1, variance), X[:1])
    )
    assert_allclose(fit.log_evidence, np.log(0.5), rtol=1e-12)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("inference", ["ep", "laplace"])
def test_evidence_and_predictions_agree_with_gpy(inference):
    GPy = pytest.importorskip("GPy")  # It does not install on the earliest Python 3.11.
    methods = GPy.inference.latent_function_inference
    peer = methods.EP(epsilon=1e-12) if inference == "ep" else methods.Laplace()
    theirs = GPy.core.GP(
        X,
        (SIGNS[:, None] + 1) / 2,
        GPy.kern.RBF(2, 6.0, 0.9) + GPy.kern.Bias(2, 0.5),
        GPy.likelihoods.Bernoulli(),
        inference_method=peer,
    )
    ours = GPClassifier(KERNEL, inference, optimize=False).fit(X, SIGNS)
    assert_allclose(ours.log_evidence_, theirs.log_likelihood(), atol=1e-3)
    assert_allclose(ours.predict_proba(NEW)[:, 1:], theirs.predict(NEW)[0], atol=1e-3)


@pytest.mark.parametrize(
    ("approximate", "inducing"),
    [(expectation_propagation, None), (laplace, None), (expectation_propagation, NEW)],
    ids=["ep", "laplace", "fitc"],
)
@each_likelihood
def test_gradients_agree_with_finite_differences(
    likelihood, approximate, inducing, finite_differences
):
    kernel = Matern([0.8, 2.0], 3.0) + Linear() + Constant()
    prior = (
        DensePrior(kernel, X) if inducing is None else FitcPrior(kernel, X, inducing)
    )
    fit = partial(approximate, likelihood, SIGNS, tol=1e-18)
    expected = finite_differences(lambda x: fit(prior.at(x)).log_evidence, prior.point)
    assert_allclose(fit(prior).gradient(), expected, atol=1e-6)


@pytest.mark.parametrize("inference", ["ep", "laplace"])
def test_the_learnt_kernel_is_a_maximum(inference):
    best = GPClassifier(RBF(), inference, hyperparameters="maximize").fit(X, SIGNS)
    for move in 0.2 * np.vstack([np.eye(2), -np.eye(2)]):
        moved = best.kernel_.with_theta(best.kernel_.theta + move)
        nearby = GPClassifier(moved, inference, optimize=False).fit(X, SIGNS)
        assert nearby.log_evidence_ < best.log_evidence_


@pytest.mark.parametrize("approximate", [expectation_propagation, laplace])
@pytest.mark.parametrize("lengthscale", [0.1, 3, 1000])
@each_likelihood
def test_separable_classes_settle(likelihood, approximate, lengthscale):
    prior = DensePrior(RBF(lengthscale, 1e6), X)
    fit = approximate(likelihood, np.sign(X[:, 0]), prior)
    assert fit.converged
    assert -np.inf < fit.log_evidence < 0


def test_ep_that_does_not_settle_warns(monkeypatch):
    monkeypatch.setattr(ep, "_MAX_SWEEPS", 2)
    with pytest.warns(ConvergenceWarning, match="did not settle"):
        GPClassifier(KERNEL, optimize=False).fit(X, SIGNS)


def test_the_sparse_model_with_every_row_is_the_full_one():
    full = GPClassifier(KERNEL, optimize=False).fit(X, SIGNS)
    sparse = SparseGPClassifier(80, KERNEL, optimize=False).fit(X, SIGNS)
    assert_allclose(sparse.log_evidence_, full.log_evidence_, atol=1e-5)
    assert_allclose(sparse.predict_proba(NEW), full.predict_proba(NEW), atol=1e-5)


def test_sparse_ep_is_dense_ep_on_the_fitc_covariance():
    dense = DensePrior(KERNEL, X)
    dense.covariance = KERNEL(X, NEW) @ np.linalg.solve(KERNEL(NEW), KERNEL(NEW, X))
    np.fill_diagonal(dense.covariance, KERNEL.diag(X))
    sparse = expectation_propagation(PROBIT, SIGNS, FitcPrior(KERNEL, X, NEW))
    expected = expectation_propagation(PROBIT, SIGNS, dense)
    assert_allclose(sparse.log_evidence, expected.log_evidence, atol=1e-4)
    assert_allclose(sparse.conditioned.mean, expected.conditioned.mean, atol=1e-4)


def test_learning_moves_the_pseudo_inputs_uphill():
    kernel = RBF(0.9, 6.0, fixed=("lengthscale", "variance"))
    placed, learnt = (
        SparseGPClassifier(3, kernel, o).fit(X, SIGNS) for o in (False, True)
    )
    assert learnt.inducing_points_.shape == (3, 2)
    assert learnt.log_evidence_ > placed.log_evidence_ + 1


def test_the_ivm_is_greedy_assumed_density_filtering():
    mean, covariance = np.zeros(80), KERNEL(X)
    chosen, log_evidence = [], 0
    for _ in range(15):
        variance = covariance.diagonal()
        z = SIGNS * mean / np.sqrt(1 + variance)
        slope = SIGNS * norm.pdf(z) / norm.cdf(z) / np.sqrt(1 + variance)
        shrinkage = slope * (slope + mean / (1 + variance))
        entropy_change = np.log(1 - shrinkage * variance).round(12)
        entropy_change[chosen] = np.inf
        i = entropy_change.argmin()
        chosen.append(i)
        log_evidence += norm.logcdf(z[i])
        mean = mean + slope[i] * covariance[i]
        covariance = covariance - shrinkage[i] * np.outer(covariance[i], covariance[i])
    rest = norm.logcdf(SIGNS * mean / np.sqrt(1 + covariance.diagonal()))

    model = InformativeVectorMachine(15, KERNEL, optimize=False).fit(X, SIGNS)
    assert model.active_.tolist() == chosen
    assert_allclose(model.predict_latent(X), (mean, covariance.diagonal() ** 0.5))
    assert_allclose(model.log_evidence_, log_evidence + np.delete(rest, chosen).sum())


@pytest.mark.parametrize("n_active", [15, 80])
@each_likelihood
def test_the_ivm_gradient_is_right(likelihood, n_active, finite_differences):
    selection = ivm.select(likelihood, KERNEL, X, SIGNS, n_active)
    evidence = partial(ivm.held_sites_evidence, likelihood, selection, X, SIGNS)
    expected = finite_differences(lambda theta: evidence(theta)[0], KERNEL.theta + 0.3)
    assert_allclose(evidence(KERNEL.theta + 0.3)[1], expected, atol=1e-6)


def test_the_ivm_learns_about_the_length_scale_that_ep_does():
    full = GPClassifier(RBF(0.2)).fit(X, SIGNS)
    subset = InformativeVectorMachine(40, RBF(0.2)).fit(X, SIGNS)
    assert subset.kernel_.lengthscale == pytest.approx(
        full.kernel_.lengthscale, rel=0.3
    )


def test_a_start_far_from_the_optimum_does_not_leap_to_a_bound():
    inputs, labels, *_ = load_benchmark("synth")
    assert GPClassifier(RBF(100)).fit(inputs, labels).score(inputs, labels) > 0.8
