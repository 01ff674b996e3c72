from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesnp.base.table import Table
from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE
from bayesnp.features.sparse_fa import collapsed, moves, regression, sampler
from bayesnp.features.sparse_fa.regression import NOISE_SHAPE
from bayesnp.features.sparse_fa.sampler import SAMPLER, Model, State
from bayesnp.features.sparse_fa.summary import condition, consensus
from bayesnp.inference import geweke
from bayesnp.processes import IndianBuffet

SEEN = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]], bool)
N, D = SEEN.shape
PROPER = Model(
    GammaPrior(4, 3),
    GammaPrior(4, 4),
    GammaPrior(4, 8),
    None,
    np.zeros(D),
    5,
    None,
    False,
)
SHARED = PROPER._replace(shares_rate=True)
FIXED = SHARED._replace(noise=0.3)


def draw_state(rng, model):
    while True:
        mass = model.mass.draw(rng)
        Z = IndianBuffet(mass).sample(D, rng)
        if Z.shape[1] <= model.max_factors:
            break
    slab = 1 / model.slab.draw(rng)
    rates = np.array([model.rate.draw(rng) for _ in range(D)])
    if model.shares_rate:
        rates[:] = rates[0]
    G = rng.permutation(Z, axis=1) * rng.normal(0, slab**0.5, Z.shape)
    F = rng.standard_normal((Z.shape[1], N))
    intercept = rng.normal(0, INTERCEPT_VARIANCE**0.5, D)
    noise = rates / rng.standard_gamma(NOISE_SHAPE, D)
    if model.noise:
        noise[:] = model.noise
    return State(np.ascontiguousarray(G), F, intercept, noise, rates, slab, mass)


def draw_data(rng, state, model):
    X = rng.normal(state.fitted().T, np.sqrt(state.noise))
    return Table(X * SEEN, SEEN, np.zeros(D), 1.0)


def statistics(state, data):
    errors = ((data.values - state.fitted().T) / np.sqrt(state.noise))[SEEN]
    counts = np.count_nonzero(state.loadings, axis=0)
    return {
        "factors": [np.tanh((counts == m).sum() / 2) for m in range(1, 4)],
        "columns": np.count_nonzero(state.loadings, axis=1),
        "scales": np.tanh([state.slab, state.mass, *state.rates[:2], *state.noise[:2]]),
        "loadings": np.tanh(np.square(state.loadings).sum() / 8),
        "scores": np.tanh(np.square(state.scores).sum(axis=0) / 4),
        "means": np.tanh(np.square(state.scores.mean(axis=1)).sum()),
        "intercept": np.tanh(data.values[0, 0] - state.intercept[0]),
        "errors": np.tanh(errors[[0, 3, 9]]),
    }


def only_sweep(rng, state, data, model, tuning):
    G, _, intercept, noise = state[:4]
    X = sampler.complete(rng, data, *state[:4]) - intercept[:, None]
    priors = sampler.priors_of(state, data, model)
    G = collapsed.sweep(rng, X, G, noise, priors, state.mass, model.max_factors, 3)
    F = sampler.draw_scores(rng, X * SEEN.T, ~SEEN.T.copy(), G, noise)
    return state._replace(loadings=G, scores=F)


def only_rotate(rng, state, data, model, tuning, slab_factor=1):
    sums = sampler.regress(rng, data, *state[:4])
    moves.rotate(rng, sums, state.scores, slab_factor * state.slab, 5)
    return state._replace(loadings=sums.coefficients[:-1].T.copy())


def worst_score(step, size=1, model=PROPER):
    z = geweke(
        replace(SAMPLER, step=step),
        model,
        draw_state=draw_state,
        draw_data=draw_data,
        statistics=statistics,
        n_chains=200 * size,
        n_sweeps=6,
    )
    return z.abs().max()


@pytest.mark.parametrize(
    ("step", "model"),
    [
        *product([SAMPLER.step], [PROPER, SHARED, FIXED]),
        *product([only_sweep], [PROPER, FIXED]),
    ],
)
def test_the_sampler_and_its_parts_pass_geweke(step, model, sample_factor):
    assert worst_score(step, sample_factor, model) < 4


def test_geweke_catches_a_wrong_birth_rate(monkeypatch):
    right = collapsed._sweep
    monkeypatch.setattr(collapsed, "_sweep", lambda *a: right(*a[:-1], a[-1] // 2))
    assert worst_score(SAMPLER.step) > 4


def test_the_sums_of_products_follow_every_move():
    rng = np.random.default_rng(0)
    X, F, G = (rng.normal(size=shape) for shape in [(6, 9), (4, 9), (4, 6)])
    F[-1], start = 1, F.copy()
    sums = regression.Regression.of(X, G, np.ones(6), F)
    moves.rotate(rng, sums, F[:-1], 1.0, 50)
    regression.redraw(rng, sums, regression.Priors(1.0, np.ones(6), False))
    assert (start != F)[:-1].all()
    for ours, fresh in zip(
        sums, regression.Regression.of(X, *sums[:2], F), strict=True
    ):
        assert_allclose(ours, fresh, atol=1e-10)


def test_rotations_pass_geweke_but_not_under_the_wrong_slab(sample_factor):
    # Every state should have a pair to turn, and noise enough to let it.
    crowded = PROPER._replace(mass=GammaPrior(fixed=2.0), rate=GammaPrior(8, 2))
    assert worst_score(only_rotate, sample_factor, crowded) < 4
    assert worst_score(partial(only_rotate, slab_factor=3), 1, crowded) > 4


def test_stretching_alone_keeps_the_fit_and_the_prior(sample_factor):
    rng, K, slab = np.random.default_rng(0), 5000 * sample_factor, 3.0
    uses = np.arange(D)[:, None] < rng.integers(1, D + 1, K)
    G, F = uses * rng.normal(0, slab**0.5, (D, K)), rng.standard_normal((K, N))
    fit, start = G @ F, F.copy()
    for _ in range(20):
        moves.stretch(rng, G, F, slab)
    assert_allclose(G @ F, fit)
    assert (start != F).mean() > 0.99
    for standard in F[:, 0], G[0] / slab**0.5:
        assert stats.kstest(standard**2, stats.chi2(1).cdf).pvalue > 1e-4


def test_shifting_alone_keeps_the_fit_and_the_prior(sample_factor):
    # An intercept as narrow as the scores lets both priors be felt.
    rng, variance, squares = np.random.default_rng(0), 0.5, []
    for _ in range(1500 * sample_factor):
        G, F = rng.standard_normal((D, 2)), rng.standard_normal((2, N))
        intercept = rng.normal(0, variance**0.5, D)
        fit, start = intercept + (G @ F).T, F.copy()
        moves.shift(rng, G, F, intercept, variance)
        assert np.allclose(intercept + (G @ F).T, fit) and (start != F).all()
        squares.append([N * np.sum(F.mean(1) ** 2), intercept @ intercept / variance])
    for found, dof in zip(np.transpose(squares), (2, D), strict=True):
        assert stats.kstest(found, stats.chi2(dof).cdf).pvalue > 1e-4


@pytest.mark.parametrize("K", [0, 2])
def test_scores_and_densities_are_those_of_the_full_gaussian(K):
    rng = np.random.default_rng(0)
    X, G, noise = rng.normal(size=(N, D)), rng.normal(size=(D, K)), rng.random(D) + 0.1
    for x, s, f, density in zip(X, SEEN, *condition(X, SEEN, G, noise), strict=True):
        covariance = (G @ G.T + np.diag(noise))[s][:, s]
        assert_allclose(density, stats.multivariate_normal(cov=covariance).logpdf(x[s]))
        assert_allclose(f, G[s].T @ np.linalg.solve(covariance, x[s]))


def test_consensus_undoes_order_and_sign_and_drops_passing_factors():
    G = np.array([[2.0, 2, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0]]).T
    passing = np.column_stack([G, [0, 0, 0, 0, 3, 3]])
    means, shares = consensus([passing, -G, G[:, ::-1], G[:, :1]])
    assert_allclose(means, G.T * [[1], [0.75]])
    assert_allclose(shares, (G.T != 0) * [[1], [0.75]])
