"""Proofs that the regression network's chain has the right target."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

from bayesnp.inference import geweke
from bayesnp.kernels import RBF, Constant, Matern, White
from bayesnp.multioutput import GPRegressionNetwork
from bayesnp.multioutput.gprn import elliptical_slice, node_move, sampler
from bayesnp.multioutput.gprn.draws import SAMPLER
from bayesnp.multioutput.gprn.hyperparameters import Hyperparameters
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.multioutput.gprn.sampler import Moves, Prior, State

X = np.array([[0.0], [1.5], [0.7]])
# The first pattern has more outputs than there are rows, and the second has a gap.
GAPS = np.zeros((3, 5))
GAPS[1, 4] = np.nan
# The nodes' kernels differ in rank. Two noises are alike, and count as one at first.
HYPER = Hyperparameters(
    (RBF(), Constant()),
    Matern(2.0) + White(0.2),
    np.array([1.0, 0.4, 0.3, 0.6, 0.5]),
    np.array([1, 1.3, 0.3, 4, 2]),
)
EQUAL = HYPER._replace(node_kernels=(RBF(),), precisions=np.ones(5))
EMPTY = Observations.of(X, GAPS)


def scores(size, moves=None, step=SAMPLER.step, n_sweeps=10, hyper=HYPER):
    roots = [np.linalg.cholesky(hyper.noisy_node_kernel(j)(X)) for j in range(2)]
    weight_root = np.linalg.cholesky(hyper.weight_kernel(X))

    def draw_state(rng, prior):
        nodes = [root @ rng.normal(size=3) for root in roots]
        return State.at(nodes, weight_root @ rng.normal(size=(2, 3, 5)), prior)

    def draw_data(rng, state, prior):
        signal = np.einsum("jn,jnd->nd", state.nodes, state.weights)
        return EMPTY._replace(Y=EMPTY.observed * rng.normal(signal, hyper.noise**0.5))

    def statistics(state, data):
        f, W = state.nodes, state.weights
        return {
            "nodes": np.tanh(np.mean(f**2, axis=1)),
            "weights": np.tanh(np.mean(W**2, axis=(1, 2))),
            "rough nodes": np.tanh(np.mean((f[:, 0] - f[:, 2]) ** 2)),
            "rough weights": np.tanh(np.mean((W[:, 0] - W[:, 2]) ** 2)),
            "unseen weight": np.tanh(W[0, 1, 4]),
            "error": np.tanh(np.mean(data.residual(f, W) ** 2)),
            "each error": np.tanh(np.mean(data.residual(f, W) ** 2 / hyper.noise, 0)),
            "agreement": np.tanh(np.mean(data.Y * f[0, :, None] * W[0])),
        }

    return geweke(
        replace(SAMPLER, step=step),
        Prior.at(X, hyper),
        moves,
        draw_state=draw_state,
        draw_data=draw_data,
        statistics=statistics,
        n_chains=200 * size,
        n_sweeps=n_sweeps,
    )


# With few rows a sweep makes both kinds of move, and with many only those on weights.
@pytest.mark.parametrize(
    ("moves", "hyper"),
    [(None, HYPER), (Moves(0, 1), EQUAL)],
    ids=["few rows", "many rows and one noise"],
)
def test_geweke_passes(moves, hyper, sample_factor):
    assert min(Moves.suited_to(EMPTY)) > 0
    assert scores(sample_factor, moves, hyper=hyper).abs().max() < 4


def only_node(rng, state, data, prior, tuning):
    """Move the first node, and redraw the weights that the move integrates out."""
    f, W = state[:2]
    residual = data.residual(f[1:], W[1:])
    others = prior.nodes[0].draw_prior(rng, 10)[1]
    given = residual, data, prior.weights, prior.hyper.noise
    f[0] = node_move.move_node(rng, f[0], others, *given)
    W[0] = sampler._draw_weights(rng, f[0], residual, data, prior)[1]
    return state


def test_the_node_move_alone_passes_geweke_only_with_its_correction(
    sample_factor, monkeypatch
):
    # One bin for all makes the stand-in a poor one.
    monkeypatch.setattr(node_move, "_BIN", 10.0)
    hyper = HYPER._replace(precisions=np.array([0.05, 4, 5, 6, 1]))
    run = partial(scores, sample_factor, step=only_node, n_sweeps=3, hyper=hyper)
    assert run().abs().max() < 4
    monkeypatch.setattr(node_move, "_shortfall", lambda *_: 0.0)
    assert run().abs().max() > 5


def test_the_weight_move_passes_geweke_with_no_exact_draw_of_weights(
    sample_factor, monkeypatch
):
    def step(rng, state, *given):
        kept = zip(state.weight_coefficients, state.weights, strict=True)
        monkeypatch.setattr(sampler, "_draw_weights", lambda *_: next(kept))
        return sampler.step(rng, state, *given)

    monkeypatch.setattr(sampler, "_rescaling", lambda *_: 1.0)
    assert scores(sample_factor, Moves(0, 5), step, n_sweeps=3).abs().max() < 4


def test_rescaling_alone_keeps_the_prior(sample_factor):
    rng, prior, squares = np.random.default_rng(0), Prior.at(X, HYPER), []
    precisions = [
        np.linalg.inv(kernel(X))
        for kernel in (HYPER.noisy_node_kernel(0), HYPER.weight_kernel)
    ]
    for _ in range(2000 * sample_factor):
        u, f = prior.nodes[0].draw_prior(rng, 1)
        v, W = prior.weights.draw_prior(rng, 2)
        whitened = prior.nodes[0].whitened(u, f), prior.weights.whitened(v, W)
        c = sampler._rescaling(rng, *whitened)
        moved = zip((f / c, W * c), precisions, strict=True)
        squares.append([np.vdot(x, precision @ x) for x, precision in moved])
    for found, dof in zip(np.transpose(squares), (f.size, W.size), strict=True):
        assert stats.kstest(found, stats.chi2(dof).cdf).pvalue > 1e-4


def test_geweke_catches_a_node_move_that_miscounts_outputs(sample_factor, monkeypatch):
    right = elliptical_slice.move_node
    monkeypatch.setattr(
        elliptical_slice,
        "move_node",
        lambda *a: right(*a[:6], np.ones_like(a[6]), a[7]),
    )
    assert scores(sample_factor, hyper=EQUAL).abs().max() > 5


def test_geweke_catches_a_weight_move_without_node_noise(sample_factor, monkeypatch):
    right = elliptical_slice.weights_angle
    monkeypatch.setattr(
        elliptical_slice, "weights_angle", lambda *a: right(*a[:6], 0 * a[6], a[7])
    )
    assert scores(sample_factor, Moves(0, 5)).abs().max() > 5


rng = np.random.default_rng(0)
x = np.linspace(0, 6, 30)[:, None]
ROWS = np.sin(2 * x) * (1 + 0.3 * np.cos(x / 2 + [0, 2, 4])) * [1, -1, 1]
ROWS += 0.2 * rng.normal(size=ROWS.shape)
ROWS[10:16, 0] = np.nan
CHAINS = GPRegressionNetwork(inference="mcmc", n_warmup=100, n_draws=600, n_chains=2)


def test_the_chains_agree_with_variational_bayes():
    vb, mcmc = GPRegressionNetwork().fit(x, ROWS), clone(CHAINS).fit(x, ROWS)
    new = x[1:] - 0.1
    (mean, std), (sampled, width) = vb.predict(new, True), mcmc.predict(new, True)
    assert abs(mean - sampled).max() < 0.25 * std.min()
    assert_allclose(width, std, rtol=0.1)
    assert_allclose(mcmc.reconstruction_, vb.reconstruction_, atol=0.06)
    assert_allclose(
        mcmc.predict_correlation(new), vb.predict_correlation(new), atol=0.1
    )
    assert_allclose(mcmc.log_predictive(x, ROWS), vb.log_predictive(x, ROWS), atol=0.4)
    # Flips of sign must not average the parts away.
    product = mcmc.predict_weights(new)[..., 0] * mcmc.predict_nodes(new)
    assert_allclose(product + np.nanmean(ROWS, axis=0), sampled, atol=0.2)
    assert set(mcmc.trace_) == {"log_likelihood", "signal", "weight_norm"}
    assert mcmc.diagnostics()["ess_bulk"].min() > 100


def test_updated_chains_agree_with_an_updated_variational_fit():
    first = np.arange(30) % 3 == 0
    vb = GPRegressionNetwork(node_kernel=RBF(0.8), weight_kernel=RBF(5), optimize=False)
    mcmc = clone(vb).set_params(inference="mcmc", n_draws=600, n_chains=2)
    before = vb.fit(x[first], ROWS[first]).predict(x)
    mcmc.fit(x[first], ROWS[first]).update(x[~first], ROWS[~first])
    after = vb.update(x[~first], ROWS[~first]).predict(x)
    assert abs(mcmc.predict(x) - after).max() < 0.1 < abs(before - after).max() / 2
