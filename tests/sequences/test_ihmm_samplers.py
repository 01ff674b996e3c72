"""Each sampler leaves the posterior invariant, and a planted fault is seen."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from bayesnp.conjugate import DirichletCategorical, NormalInverseWishart
from bayesnp.families.categorical import Categorical
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import no_parameters, with_prior_draws
from bayesnp.families.negative_binomial import NegativeBinomial
from bayesnp.families.poisson import Poisson
from bayesnp.inference import geweke
from bayesnp.processes import ChineseRestaurant
from bayesnp.sequences import InfiniteHMM
from bayesnp.sequences.ihmm import blocks, hdp, sampler
from bayesnp.sequences.ihmm.hdp import HDP, Hyperprior, Hyperpriors
from bayesnp.sequences.ihmm.paths import Data

FIRST = np.array([1, 0, 0, 0, 0, 0, 1, 1, 0, 0], bool)
MISSING, UNIFORM = 3, Hyperprior(0.5, 1.0, 1.0)
PLAIN = Hyperpriors(*[Hyperprior(1.0, 4.0, 2.0)] * 2, Hyperprior(0.0))
STICKY = Hyperpriors(Hyperprior(1.0, 4.0, 1.0), Hyperprior(1.0, 3.0, 2.0), UNIFORM)
ONE = NormalInverseWishart([0], 0.5, 5, [[3]]), np.zeros(1)
EMISSIONS = {
    "gaussian": Gaussian.of(
        NormalInverseWishart([0, 0], 0.5, 5, np.eye(2)), np.ones(2)
    ),
    "student": Gaussian.of(*ONE, noise_dof=2.0),
    "autoregressive": Gaussian.of(*ONE, order=1),
    "categorical": Categorical.of([0.4, 0.6, 0.8]),
    "poisson": Poisson(np.array([1.5, 0.7]), np.array([0.5, 1.0])),
    "negative_binomial": NegativeBinomial(*np.c_[[4.0, 3.0, 1.5]]),
}
SYMBOLS = sampler.Prior(EMISSIONS["categorical"], PLAIN)


def draw_hyperparameters(rng, priors):
    alpha, gamma = (rng.gamma(each.a, 1 / each.b) for each in priors[:2])
    return alpha, gamma, rng.random() if priors.stickiness.a else 0.0


def draw_walk(rng, alpha, bases):
    """Simulate the path from each row's urn, and then the rows given the path."""
    urns, path = alpha * bases, []
    for is_first in FIRST:
        urn = urns[0 if is_first else path[-1] + 1]
        path.append(np.searchsorted(np.cumsum(urn), rng.random() * urn.sum()))
        urn[path[-1]] += 1
    return np.array(path, np.int16), urns


def draw_rows(rng, urns):
    logs = np.log(rng.gamma(urns + 1)) - rng.exponential(size=urns.shape) / urns
    return softmax(logs, axis=1)


def draw_infinite(rng, prior):
    """Break so many sticks that what is left is lost in rounding."""
    alpha, gamma, rho = draw_hyperparameters(rng, prior.hyperpriors)
    left = np.exp(-np.cumsum(rng.exponential(size=int(10 + 30 * gamma))) / gamma)
    weights = -np.diff(left, prepend=1)
    bases = np.vstack([weights, (1 - rho) * weights + rho * np.eye(len(weights))])
    path, urns = draw_walk(rng, alpha, bases)
    used, path = np.unique(path, return_inverse=True)

    def gather(table):
        return np.column_stack([table[:, used], np.delete(table, used, 1).sum(axis=1)])

    transitions = draw_rows(rng, gather(urns[np.r_[0, used + 1]]))
    levels = HDP(gather(weights[None])[0], alpha, gamma, rho)
    theta = with_prior_draws(rng, prior.family, no_parameters(), len(used))
    return sampler.State(path.astype(np.int16), levels, transitions.copy("C"), theta)


def draw_blocks(rng, prior):
    alpha, gamma, rho = draw_hyperparameters(rng, prior.chain.hyperpriors)
    L, (_, shape, rate) = prior.max_states, prior.block_concentration
    zeta, eta = rng.gamma(shape, 1 / rate), rng.random()
    labels = ChineseRestaurant(zeta).sample(L, rng)
    weights = draw_rows(rng, np.full((1, L), gamma / L))[0] + 1e-200
    own = (labels[:, None] == labels) * weights
    bases = (1 - eta) * weights + eta * own / own.sum(axis=1, keepdims=True)
    bases = np.vstack([weights, (1 - rho) * bases + rho * np.eye(L)])
    path, urns = draw_walk(rng, alpha, bases)
    transitions = np.column_stack([draw_rows(rng, urns), np.zeros(L + 1)])
    levels = HDP(np.append(weights, 0), alpha, gamma, rho)
    theta = with_prior_draws(rng, prior.chain.family, no_parameters(), L)
    chain = sampler.State(path, levels, transitions, theta)
    return blocks.State(chain, blocks.Blocks(labels, zeta, eta))


def draw_data(rng, state, prior):
    state, family = (
        getattr(state, "chain", state),
        getattr(prior, "chain", prior).family,
    )
    past = rng.normal(size=(len(FIRST), family.n_lags(), 1))
    X = family.simulate(rng, state.theta.take(state.path), past)
    rows = np.c_[np.ones(len(X)), past[:, 0], X] if past.size else family.encode(X)
    rows[MISSING] = np.nan
    return Data.of(rows, FIRST, least_steps=3)


def statistics(family):
    def of_chain(state, data):
        path, (weights, alpha, gamma, rho) = state.path, state.hdp
        fits = [
            family.log_density(state.theta, path[t], data.rows, t) for t in (0, 4, 6)
        ]
        return {
            "n_states": np.tanh(len(set(path)) / 4),
            "stays": np.mean(path[1:] == path[:-1]),
            "same": path[[0, 2, MISSING, 6]] == path[[7, 4, 4, 9]],
            "concentrations": np.tanh([alpha / 4, gamma / 3]),
            "stickiness": rho,
            "weight": weights[path[[0, 5]]],
            "transition": state.transitions[
                [0, path[1] + 1, path[6] + 1], path[[0, 2, 6]]
            ],
            "fit": np.tanh(np.array(fits) / 2 + 1),
            "theta": np.tanh(
                np.square(state.theta.coefficients[path[1], :, :2]).sum(0) / 4
            ),
        }

    def of_blocks(state, data):
        (labels, zeta, eta), path = state.blocks, state.chain.path
        return of_chain(state.chain, data) | {
            "n_blocks": len(set(labels)) / len(labels),
            "within": np.mean(labels[path[1:]] == labels[path[:-1]]),
            "block weight": state.chain.hdp.weights[:-1] @ (labels == labels[path[2]]),
            "zeta and eta": [np.tanh(zeta / 2), eta],
        }

    return of_chain, of_blocks


def worst_score(step, prior, size):
    has_blocks = isinstance(prior, blocks.Prior)
    scores = geweke(
        step,
        prior,
        draw_state=draw_blocks if has_blocks else draw_infinite,
        draw_data=draw_data,
        statistics=statistics(getattr(prior, "chain", prior).family)[has_blocks],
        n_chains=150 * size,
        n_sweeps=8,
    )
    return scores.abs().max()


def block_prior():
    """Even weights and rows near their bases let the blocks show in a short path."""
    priors = Hyperpriors(Hyperprior(1.0, 10.0, 1.0), Hyperprior(1.0, 6.0, 1.0), UNIFORM)
    return blocks.Prior(
        SYMBOLS._replace(hyperpriors=priors), 5, Hyperprior(1.0, 3.0, 2.0), UNIFORM
    )


@pytest.mark.parametrize(
    ("step", "family", "settings"),
    [
        (sampler.BEAM, "gaussian", PLAIN),
        (sampler.BEAM, "student", STICKY),
        (sampler.BEAM, "autoregressive", PLAIN),
        (sampler.BEAM, "categorical", STICKY),
        (sampler.BEAM, "poisson", PLAIN),
        (sampler.BEAM, "negative_binomial", PLAIN),
        (sampler.GIBBS, "gaussian", STICKY),
        (sampler.GIBBS, "categorical", PLAIN),
    ],
)
def test_geweke(step, family, settings, sample_factor):
    prior = sampler.Prior(EMISSIONS[family], settings)
    assert worst_score(step, prior, sample_factor) < 4


def test_geweke_with_blocks(sample_factor):
    assert worst_score(blocks.BLOCKS, block_prior(), sample_factor) < 4


def test_geweke_sees_a_beam_that_brings_no_new_states_into_view(monkeypatch):
    monkeypatch.setattr(sampler, "extend", lambda *given: hdp.extend(*given[:-1], 2.0))
    assert worst_score(sampler.BEAM, SYMBOLS, 1) > 6


def test_geweke_sees_customers_counted_as_tables(monkeypatch):
    monkeypatch.setattr(hdp, "draw_tables", lambda rng, counts, *_: counts.copy())
    assert worst_score(sampler.GIBBS, SYMBOLS, 1) > 6


def test_geweke_sees_blocks_that_ignore_the_transitions(monkeypatch):
    right = blocks._reassign_blocks
    monkeypatch.setattr(blocks, "_reassign_blocks", lambda *a: right(*a[:3], 0 * a[3]))
    assert worst_score(blocks.BLOCKS, block_prior(), 2) > 4


def test_the_tables_have_the_restaurants_mean():
    rng, a, n = np.random.default_rng(0), 2.5, 3000
    tables = hdp.draw_tables(rng, np.full((100, 100), float(n)), a, np.ones((100, 100)))
    probabilities = a / (a + np.arange(n))
    assert tables.mean() == pytest.approx(probabilities.sum(), abs=0.15)
    assert tables.var() == pytest.approx(probabilities @ (1 - probabilities), rel=0.06)


def franchise(n_steps, alpha, gamma):
    """Return the prior of each partition, by following every seating of the steps."""
    prior = {}

    def seat(path, tables, probability):
        if len(path) == n_steps:
            prior[path] = prior.get(path, 0) + probability
            return
        row = path[-1] if path else -1
        rows = [-1, *path][: len(path)]
        customers = [k for j, k in zip(rows, path, strict=True) if j == row]
        probability /= alpha + len(customers)
        for k in customers:
            seat((*path, k), tables, probability)
        for k, weight in [*((k, 1) for k in tables), (len(set(path)), gamma)]:
            share = alpha * weight / (gamma + len(tables))
            seat((*path, k), (*tables, k), probability * share)

    seat((), (), 1.0)
    return prior


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("inference", ["beam", "gibbs"])
def test_both_samplers_give_the_exact_posterior(inference, sample_factor, monkeypatch):
    x, base = np.array([0, 0, 1, 0, 1]), DirichletCategorical([0.3, 0.3])
    exact = {
        path: probability
        * math.exp(sum(base.log_evidence(x[np.equal(path, k)]) for k in set(path)))
        for path, probability in franchise(len(x), 1.5, 2.0).items()
    }
    total, pairs = sum(exact.values()), list(itertools.combinations(range(len(x)), 2))
    expected = [
        sum(p for s, p in exact.items() if s[i] == s[j]) / total for i, j in pairs
    ]

    name, n_draws = inference.upper(), 6000 * sample_factor
    keeping_all = replace(getattr(sampler, name), max_kept=1500)
    monkeypatch.setattr(f"bayesnp.sequences.ihmm.model.{name}", keeping_all)
    options = {"concentration": 1.5, "top_concentration": 2.0, "n_chains": 1}
    model = InfiniteHMM("categorical", inference=inference, prior=base, **options)
    model.set_params(n_warmup=50, n_draws=n_draws).fit(x)
    paths = model._run.per_row("states")[0]
    together = [np.mean(paths[:, i] == paths[:, j]) for i, j in pairs]
    assert_allclose(together, expected, atol=0.06)
    changes = [1 - expected[pairs.index((t, t + 1))] for t in range(4)]
    tolerance = 0.05 / math.sqrt(sample_factor)
    assert_allclose(model.changepoint_probability_[1:], changes, atol=tolerance)
