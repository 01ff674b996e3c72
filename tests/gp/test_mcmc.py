"""The sampled classifier is exact, whether or not EP is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_ndtr, ndtr
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from bayesnp.datasets import load_benchmark
from bayesnp.gp import GPClassifier
from bayesnp.gp.inference import mcmc
from bayesnp.gp.sites import Sites
from bayesnp.inference import geweke
from bayesnp.kernels import RBF, Linear
from bayesnp.likelihoods import LIKELIHOODS

X3, Y3 = np.array([[0.0], [0.7], [2.0]]), np.array([1, 1, -1])
POOR_SITES = Sites(np.array([0.3, 0.05, 0.6]), np.array([-1.0, 2.0, 0.5]))

X = np.linspace(0, 6, 30)[:, None]
CLASSES = np.array(list("aaaaaaaababbbbbbbbcbcccccccccc"))

short_runs = pytest.mark.filterwarnings("ignore:.*sample_more")


def sampled(kernel=None, **options):
    return GPClassifier(kernel, "mcmc", optimize=kernel is None, **options)


def scores(size):
    """Geweke's test of two problems at once, one of them under a singular prior."""
    kernels = RBF(1, 2), Linear()
    roots = [np.linalg.cholesky(kernels[0](X3)), X3]
    references = tuple(mcmc.reference(kernel(X3), POOR_SITES) for kernel in kernels)

    def draw_state(rng, prior):
        return mcmc.State(np.array([A @ rng.normal(size=A.shape[1]) for A in roots]))

    return geweke(
        mcmc.SAMPLER,
        mcmc.Priors(kernels, references, "probit"),
        draw_state=draw_state,
        draw_data=lambda rng, state, prior: mcmc.Data(X3, np.sign(rng.normal(state.f))),
        statistics=lambda state, data: {
            "f": np.tanh(state.f[:, 1:]),
            "fit": ndtr(data.signs * state.f).mean(axis=1),
        },
        n_chains=200 * size,
        n_sweeps=5,
    )


def test_geweke_passes(sample_factor):
    assert scores(sample_factor).abs().max() < 4


def test_geweke_catches_sites_that_are_not_divided_out(sample_factor, monkeypatch):
    def wrong(self, likelihood, signs, f):
        return log_ndtr(signs * f).sum()

    monkeypatch.setattr(mcmc.Reference, "log_weight", wrong)
    assert scores(sample_factor).abs().max() > 6


def test_a_skewed_posterior_shows_where_ep_is_wrong():
    """Under a huge variance, one point's posterior is nearly half a Gaussian."""
    inputs, kernel = [[0.0], [100.0]], RBF(1, 1e4)
    exact = 0.5 + np.arcsin(1e4 / (1 + 1e4)) / np.pi
    ep = GPClassifier(kernel, optimize=False).fit(inputs, [1, 0])
    model = sampled(kernel).fit(inputs, [1, 0])
    assert model.predict_proba(inputs)[0, 1] == pytest.approx(exact, abs=0.004)
    assert ep.predict_proba(inputs)[0, 1] < exact - 0.05


def test_the_evidence_does_not_rest_on_good_sites(sample_factor):
    kernel, rng = RBF(1, 3), np.random.default_rng(0)
    q = mcmc.reference(kernel(X3), POOR_SITES)
    f = rng.multivariate_normal(np.zeros(3), kernel(X3), 100_000 * sample_factor)
    exact_draws = f[(np.sign(rng.normal(f)) == Y3).all(axis=1)]
    probit, expected = LIKELIHOODS["probit"], np.log(len(exact_draws) / len(f))
    estimate, _ = mcmc.bridge(rng, q, probit, Y3, q.log_weight(probit, Y3, exact_draws))
    assert estimate == pytest.approx(expected, abs=0.05 / sample_factor**0.5)


@pytest.mark.filterwarnings("error")
def test_defaults_converge_on_synth_under_eps_kernel():
    data = load_benchmark("synth")
    model = sampled().fit(data.X_train, data.y_train)
    ep = GPClassifier().fit(data.X_train, data.y_train)
    table = model.diagnostics()
    assert (
        table["r_hat"].max() < 1.01 and table["ess_bulk"].min() > model.n_draws_ >= 250
    )
    assert_allclose(model.kernel_.theta, ep.kernel_.theta, atol=1e-3)
    assert model.log_evidence_ == pytest.approx(ep.log_evidence_, abs=0.3)
    probabilities = [each.predict_proba(data.X_test) for each in (model, ep)]
    assert_allclose(*probabilities, atol=0.03)


@short_runs
def test_many_classes_are_each_sampled_against_the_rest():
    model = sampled(RBF(1, 4), n_warmup=20, n_draws=200).fit(X, CLASSES)
    alone = [clone(model).fit(X, name == CLASSES) for name in "abc"]
    each = np.column_stack([one.predict_proba(X)[:, 1] for one in alone])
    assert_allclose(model.predict_proba(X), each / each.sum(1)[:, None], atol=0.04)
    total = sum(one.log_evidence_ for one in alone)
    assert model.log_evidence_ == pytest.approx(total, abs=0.1)
    assert model.trace_["latent"].shape == (4, 200, 3, 20)


@short_runs
@pytest.mark.parametrize("kernel", [RBF(), Linear()], ids=repr)
def test_identical_rows_are_a_coin_toss(kernel):
    model = sampled(kernel, n_draws=100).fit(np.zeros((6, 1)), [0, 1] * 3)
    assert_allclose(model.predict_proba([[0.0], [1.0]]), 0.5, atol=0.04)


@short_runs
def test_too_few_draws_for_the_evidence_warn():
    with pytest.warns(ConvergenceWarning, match="log_evidence_ is unreliable"):
        sampled(RBF(), n_warmup=0, n_draws=2).fit(X3, Y3)


@short_runs
@pytest.mark.parametrize("inference", ["ep", "laplace"])
def test_approximations_ignore_the_sampler_and_keep_no_old_draws(inference, tmp_path):
    model = sampled(n_warmup=0, n_draws=5).fit(X, CLASSES)
    model.set_params(inference=inference, checkpoint=tmp_path / "unused")
    plain = GPClassifier(inference=inference).fit(X, CLASSES)
    assert_array_equal(model.fit(X, CLASSES).predict_proba(X), plain.predict_proba(X))
    assert not hasattr(model, "trace_") and not any(tmp_path.iterdir())
    with pytest.raises(NotFittedError, match="not been fitted by sampling"):
        model.sample_more(1)
