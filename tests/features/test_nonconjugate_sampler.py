from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features.nonconjugate import (
    aspects,
    causes,
    choices,
    clusters,
    custom,
    laplace,
    links,
    logistic,
    rows,
    sampler,
    sources,
)
from bayesnp.features.nonconjugate.distributions import (
    BERNOULLI,
    EXPONENTIAL,
    GAUSSIAN,
    LAPLACE,
    ONE,
    Distribution,
)
from bayesnp.features.nonconjugate.entries import Entries, compiled
from bayesnp.features.nonconjugate.state import Model, State
from bayesnp.features.nonconjugate.summary import consensus
from bayesnp.inference import geweke
from bayesnp.processes import IndianBuffet

GAPS = np.array([[1, 1, 1], [1, np.nan, 1], [1, 1, 1], [np.nan, 1, 1]])
N, D = GAPS.shape
NOISE = GammaPrior(4, 2)


def proper(name):
    if name == "counts":
        own = custom.make_custom(
            lambda x, t: x * np.log(t) - t, None, GAPS, np.r_[1, 2]
        )
        model = Model(own, Distribution(EXPONENTIAL), intercept_scale=1.0)
    elif name == "sources":
        model = sources.make_model(sources.GaussianNoise(NOISE))
    else:
        model = {"causes": causes, "choices": choices, "clusters": clusters}[name].MODEL
    if name != "choices":
        model = model._replace(precision=GammaPrior(4, 8))
    scale = min(model.intercept_scale, 2.0)
    return model._replace(mass=GammaPrior(4, 3), max_features=5, intercept_scale=scale)


def draw_state(rng, model):
    while True:
        mass = model.mass.draw(rng)
        Z = rng.permutation(IndianBuffet(mass).sample(N, rng), axis=1).astype(float)
        if Z.shape[1] <= model.max_features:
            break
    shape, precision = (Z.shape[1], model.n_weights or D), model.precision.draw(rng)
    if model.weights.kind == BERNOULLI:
        scale = rng.random()
        W, intercept = 1.0 * (rng.random(shape) < scale), np.zeros(D)
    else:
        is_gaussian = model.weights.kind == GAUSSIAN
        unit = rng.standard_normal if is_gaussian else rng.standard_exponential
        scale = precision ** (-0.5 if is_gaussian else -1)
        W, intercept = scale * unit(shape), model.intercept_scale * unit(shape[1])
    parameters = (1.0,) if isinstance(model.likelihood, custom.Custom) else ()
    if model.weights.kind == BERNOULLI:
        parameters = rng.random(), rng.random()
    elif model.values.kind == LAPLACE:
        Z, parameters = Z * rng.laplace(size=Z.shape), (NOISE.draw(rng),)
    return State(np.ascontiguousarray(Z), W, intercept, mass, scale, parameters)


def by_aspects(Z, weights):
    probabilities = np.full((len(Z), len(Z)), 0.5)
    for i, j in product(range(len(Z)), repeat=2):
        own, other = weights[Z[i] > Z[j]].sum(), weights[Z[j] > Z[i]].sum()
        if own + other:
            probabilities[i, j] = 0.005 + 0.99 * own / (own + other)
    return probabilities


def simulator(name, state):
    totals = state.totals()
    if name == "causes":
        leak, strength = state.parameters
        return stats.bernoulli, (1 - (1 - leak) * (1 - strength) ** totals,)
    if name == "sources":
        return stats.norm, (totals, state.parameters[0] ** -0.5)
    if name == "choices":
        return stats.binom, (5, by_aspects(state.Z, state.weights[:, 0]))
    return (
        (stats.poisson, (totals,))
        if name == "counts"
        else (stats.bernoulli, (expit(totals),))
    )


def draw_data(name, rng, state):
    family, arguments = simulator(name, state)
    X = 1.0 * family.rvs(*arguments, random_state=rng)
    return np.triu(X, 1) + np.tril(5 - X.T, -1) if name == "choices" else X * GAPS


def worst_score(name, size=1):
    model = proper(name)

    def statistics(state, X):
        Z, W = state.Z, state.weights
        counts, (own, mean) = (Z != 0).sum(axis=0), model.likelihood.describe(X, state)
        return {
            "features": [np.tanh((counts == m).sum() / 2) for m in range(1, N + 1)],
            "rows": (Z != 0).sum(axis=1),
            "shared": np.tanh([state.mass, state.scale, *state.parameters]),
            "sizes": np.tanh([abs(Z).sum() / 6, abs(W).sum() / 8, W[:, 0].sum() / 3]),
            "intercept": np.tanh(abs(state.intercept).mean() / 2),
            "fit": np.tanh(own["log_likelihood"] / 15),
            "errors": np.tanh(np.nanmean(abs(X - mean), axis=1) / 2),
        }

    z = geweke(
        sampler.SAMPLER,
        model,
        sampler.Tuning(),
        draw_state=draw_state,
        draw_data=lambda rng, state, _: draw_data(name, rng, state),
        statistics=statistics,
        n_chains=150 * size,
        n_sweeps=6,
    )
    return z.abs().max()


NAMES = ["causes", "choices", "sources", "clusters", "counts"]


@pytest.mark.parametrize("name", NAMES)
def test_each_likelihood_passes_geweke(name, sample_factor):
    assert worst_score(name, sample_factor) < 4


def sharper(state):
    return state._replace(parameters=(2 * state.parameters[0],))


@pytest.mark.parametrize(
    ("name", "module", "fault"),
    [
        ("causes", links, lambda X, state: (1 - X, state)),
        ("choices", aspects, lambda X, state: (X.T.copy(), state)),
        ("sources", laplace, lambda X, state: (X, sharper(state))),
        ("clusters", logistic, lambda X, state: (1 - X, state)),
        ("counts", rows, lambda terms, Z: (terms._replace(X=terms.X + 1), Z)),
    ],
)
def test_geweke_catches_a_wrong_term_in_each_likelihood(
    name, module, fault, monkeypatch
):
    right = module.sweep
    monkeypatch.setattr(
        module, "sweep", lambda rng, a, b, *rest: right(rng, *fault(a, b), *rest)
    )
    assert worst_score(name) > 4


def test_geweke_catches_a_wrong_birth_rate(monkeypatch):
    right = rows._sweep
    monkeypatch.setattr(rows, "_sweep", lambda *a: right(*a[:-1], 3 * a[-1]))
    assert worst_score("clusters") > 4


def test_complements_alone_pass_geweke(sample_factor):
    def step(rng, state, totals, model, tuning):
        for _ in range(20):
            sampler.complement(rng, *state[:3], model.intercept_scale)
        assert np.allclose(state.totals(), totals)
        return state

    z = geweke(
        replace(sampler.SAMPLER, step=step),
        proper("clusters")._replace(mass=GammaPrior(fixed=2.0)),
        draw_state=draw_state,
        draw_data=lambda rng, state, _: state.totals(),
        statistics=lambda state, _: {
            "features": np.bincount(state.Z.sum(axis=0, dtype=int), minlength=N + 1),
            "intercept": np.tanh(np.mean(state.intercept**2) / 8),
            "overlap": np.tanh(state.weights @ state.intercept / 5).sum(),
        },
        n_chains=1500 * sample_factor,
        n_sweeps=1,
    )
    assert z.abs().max() < 4


def test_stretching_sources_alone_keeps_the_fit_and_the_prior(sample_factor):
    rng, K, scale = np.random.default_rng(0), 5000 * sample_factor, 2.0
    Z = (np.arange(N)[:, None] < rng.integers(1, N + 1, K)) * rng.laplace(size=(N, K))
    state = start = State(Z, rng.normal(0, scale, (K, D)), np.zeros(D), 1.0, scale, ())
    for _ in range(20):
        state = sources.stretch(rng, state)
    assert_allclose(state.totals(), start.totals())
    assert (state.weights != start.weights).mean() > 0.99
    assert stats.kstest(abs(state.Z[0]), "expon").pvalue > 1e-4
    squares = np.square(state.weights / scale).sum(axis=1)
    assert stats.kstest(squares, stats.chi2(D).cdf).pvalue > 1e-4


def test_rescaling_aspects_alone_keeps_the_ratios_and_the_prior(sample_factor):
    rng, sums = np.random.default_rng(0), []
    for W in rng.standard_exponential((1000 * sample_factor, 3, 1)):
        state = State(np.eye(3), W, np.zeros(1), 1.0, 1.0, ())
        new = choices.Aspects().redraw(rng, None, state).weights
        assert np.allclose(new / new.sum(), W / W.sum())
        sums.append(new.sum())
    assert stats.kstest(sums, stats.gamma(3).cdf).pvalue > 1e-4


def moved_entries(rng, terms, Z, W, intercept, odds, values):
    """Return Z after five passes over each row's entries."""
    row = rows.Row(Z.copy(), W, intercept + Z @ W, *np.empty((2, W.shape[1])))
    order = np.zeros(len(W), np.intp)
    for n in np.repeat(range(len(Z)), 5):
        rows._move_entries(rng, terms, row, n, odds, order, len(W), values)
    return row.Z


def test_swaps_alone_share_like_features_by_their_odds(sample_factor):
    # The data insist on exactly one of three equal features, so every flip is refused.
    rng, n, odds = np.random.default_rng(0), 1000 * sample_factor, np.array([1.0, 2, 5])
    terms = Entries(np.ones((n, 2)), compiled(clusters.log_density))
    Z, W = 1.0 * rng.multinomial(1, odds / 8, n), np.tile([80.0, -80], (3, 1))
    new = moved_entries(rng, terms, Z, W, np.array([-40, 120]), odds, Distribution(ONE))
    assert (new.sum(axis=1) == 1).all() and (new != Z).any(axis=1).mean() > 0.4
    assert stats.chisquare(new.sum(axis=0), n * odds / 8).pvalue > 1e-4


def test_nudges_alone_keep_the_joint_distribution(sample_factor):
    # A feature with odds of zero is neither flipped nor swapped.
    rng, n = np.random.default_rng(0), 2000 * sample_factor
    X = rng.normal(Z := rng.laplace(size=(n, 1)), 2)
    terms = sources.GaussianNoise(NOISE).terms(X, (1 / 4,))
    new = moved_entries(
        rng, terms, Z, np.ones((1, 1)), 0, np.zeros(1), Distribution(LAPLACE)
    )
    assert (new != Z).mean() > 0.99
    assert stats.kstest(abs(new.ravel()), "expon").pvalue > 1e-4
    assert stats.kstest((X - new).ravel() ** 2 / 4, stats.chi2(1).cdf).pvalue > 1e-4


@pytest.mark.parametrize("name", NAMES[:4])
def test_the_traced_likelihood_is_scipys(name):
    rng, model = np.random.default_rng(1), proper(name)
    state = draw_state(rng, model)
    X, (family, arguments) = draw_data(name, rng, state), simulator(name, state)
    terms = (family.logpdf if name == "sources" else family.logpmf)(X, *arguments)
    expected = np.nansum(np.triu(terms, 1) if name == "choices" else terms)
    assert state.Z.size
    assert_allclose(model.likelihood.describe(X, state)[0]["log_likelihood"], expected)


def test_decoding_agrees_with_enumeration():
    rng, shares = np.random.default_rng(0), np.array([0.2, 0.5, 0.7])
    W, intercept, X = rng.normal(size=(3, D)), rng.normal(size=D), GAPS * np.eye(N, D)
    sets = np.array([*product([0, 1], repeat=3)])
    fits = np.nansum(stats.bernoulli.logpmf(X[:, None], expit(intercept + sets @ W)), 2)
    joint = np.exp(fits) * stats.bernoulli.pmf(sets, shares).prod(axis=1)
    terms = Entries(X, compiled(clusters.log_density))
    found = rows.decode(terms, W, intercept, shares, Distribution(ONE))
    assert_allclose(found, joint @ sets / joint.sum(axis=1)[:, None], atol=0.07)


def test_consensus_undoes_order_and_complements_and_drops_passing_features():
    Z = np.array([[1.0, 1, 0, 0, 0, 0, 0], [0, 1, 1, 1, 0, 0, 0]]).T
    W, zeros = np.array([[2.0, 0, 1], [0, 3, -1]]), np.zeros(3)
    draws = [
        (1 - Z, -W, W.sum(axis=0)),
        (Z[:, ::-1], W[::-1], zeros),
        (np.c_[Z, np.eye(7)[6]], np.r_[W, [[1e-9, 0, 0]]], zeros),
        (Z[:, :1], W[:1], Z[:, 1].mean() * W[1]),
    ]
    names = "Z", "weights", "intercept"
    found = consensus([dict(zip(names, d, strict=True)) for d in draws], clusters.MODEL)
    assert_allclose(found.Z, Z[:, ::-1])
    assert_allclose(found.weights, W[::-1])
    assert_allclose(found.support, [0.75, 1])
    assert_allclose(found.intercept, 0, atol=1e-8)
