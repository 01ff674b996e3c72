"""Each sampler leaves the posterior invariant, and a planted fault is seen."""

import itertools
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logit, softmax

from bayesnp.conjugate import DirichletCategorical, NormalInverseWishart
from bayesnp.families.categorical import Categorical
from bayesnp.families.gapped import WithGaps
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.gaussian_hyperprior import GaussianHyperprior
from bayesnp.families.hyperpriors import Fixed, Strengths, build_family, joined
from bayesnp.families.loops import log_densities, no_parameters, with_prior_draws
from bayesnp.families.negative_binomial import NegativeBinomial
from bayesnp.families.poisson import Poisson
from bayesnp.families.product import factors
from bayesnp.inference import geweke
from bayesnp.processes import ChineseRestaurant
from bayesnp.sequences import InfiniteHMM
from bayesnp.sequences.ihmm import blocks, hdp, sampler
from bayesnp.sequences.ihmm.hdp import HDP, Hyperprior, Hyperpriors
from bayesnp.sequences.ihmm.paths import Data, path_statistics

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
# Caps among the likely transitions, and splits that are tried only now and then.
MOVES = sampler.Moves(0.8, 0.2, 4, 4.0)
# These rows only set the hyperprior: Student's t about the step before, and a label.
JOINT = GaussianHyperprior.of(np.array([[-1.0, -1], [1, 1]]))
LEARNT = joined(
    [
        WithGaps(JOINT._replace(order=1, noise_dof=3.0), JOINT.start),
        Strengths(EMISSIONS["categorical"].with_gaps(), np.zeros(1)),
    ],
    [np.zeros((1, 5)), np.zeros((1, 1))],
)


def fixed(name, settings, moves=MOVES):
    emission = Fixed(EMISSIONS[name], np.zeros(0))
    return sampler.Prior(emission, settings, name == "student", moves)


SYMBOLS = fixed("categorical", PLAIN)


def draw_emission_prior(rng, emission):
    """Return h, from the priors that the hyperpriors' docstrings state."""
    if emission is not LEARNT:
        return emission.start
    scalars = logit(rng.random()), *rng.normal([-2, 0, 1 + np.log(2)], [1, 4, 2])
    log_c, eta = rng.normal(0, 4, 2), 2 + np.exp(scalars[3])
    B = stats.wishart.rvs(eta, np.diag(np.exp(log_c)) / eta, random_state=rng)
    root, mean = np.linalg.cholesky(B), rng.normal(0, 10, 2)
    return np.r_[scalars, log_c, mean, root.flat, rng.normal(0, 2)]


def draw_theta(rng, prior, K):
    h = draw_emission_prior(rng, prior.emission)
    return with_prior_draws(rng, build_family(prior.emission, h), no_parameters(), K), h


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
    theta, h = draw_theta(rng, prior, len(used))
    return sampler.State(path.astype(np.int16), levels, transitions.copy("C"), theta, h)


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
    chain = sampler.State(path, levels, transitions, *draw_theta(rng, prior.chain, L))
    return blocks.State(chain, blocks.Blocks(labels, zeta, eta))


def draw_data(rng, state, prior):
    state, prior = getattr(state, "chain", state), getattr(prior, "chain", prior)
    parts, family = [], build_family(prior.emission, state.h)
    for part, theta in factors(family, state.theta.take(state.path)):
        past = rng.normal(size=(len(FIRST), part.n_lags(), part.parameter_shape()[0]))
        X = part.simulate(rng, theta, past)
        parts.append(
            np.c_[np.ones(len(X)), past[:, 0], X] if past.size else part.encode(X)
        )
    rows = np.hstack(parts)
    rows[MISSING] = np.nan
    if prior.emission is LEARNT:
        rows[[0, 1, 4, 4, 6], [3, 4, 3, 4, 4]], rows[7, 5] = np.nan, 3
    return Data.of(rows, FIRST, least_steps=3)


def statistics(emission):
    def of_chain(state, data):
        path, (weights, alpha, gamma, rho) = state.path, state.hdp
        logs = log_densities(build_family(emission, state.h), state.theta, data.rows)
        fits = logs[[0, 4, 6], path[[0, 4, 6]]]
        learnt = {}
        if emission is LEARNT:
            # Free of the noise's size, these are about χ² and about standard normal.
            W = state.theta.coefficients[path, :2, :5]
            distances = np.square(W @ data.rows[:, :5, None])[[2, 5, 7, 8, 9]].sum(1)
            root = build_family(emission, state.h).first.root
            learnt = {
                "h": np.tanh(state.h / [2, 3, 4, 3, 4, 4, 10, 10, 3, 1, 3, 3, 2]),
                "distance": np.tanh(distances / 4).mean(),
                "whitened": np.tanh(np.square(W[[0, 1, 4]] @ root).mean(1) / 8).mean(0),
            }
        return learnt | {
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
        statistics=statistics(getattr(prior, "chain", prior).emission)[has_blocks],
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
    ("step", "prior"),
    [
        (sampler.BEAM, fixed("gaussian", PLAIN)),
        (sampler.BEAM, fixed("student", STICKY)),
        (sampler.BEAM, fixed("autoregressive", PLAIN)),
        (sampler.BEAM, fixed("categorical", STICKY)),
        (sampler.BEAM, fixed("categorical", PLAIN, sampler.Moves())),
        (sampler.BEAM, fixed("poisson", PLAIN, sampler.Moves())),
        (sampler.BEAM, fixed("negative_binomial", PLAIN, sampler.Moves())),
        (sampler.BEAM, sampler.Prior(LEARNT, STICKY, True, MOVES)),
        (sampler.GIBBS, fixed("gaussian", STICKY, sampler.Moves())),
        (sampler.GIBBS, fixed("categorical", PLAIN, sampler.Moves())),
    ],
)
def test_geweke(step, prior, sample_factor):
    assert worst_score(step, prior, sample_factor) < 4


def test_geweke_with_blocks(sample_factor):
    assert worst_score(blocks.BLOCKS, block_prior(), sample_factor) < 4


# Each takes a function's arguments, and gets one wrong.
FAULTS = {
    "no new states come into view": ("extend", lambda *x: (*x[:-1], 2.0)),
    "the weights forget the cap": ("draw_path", lambda *x: (*x[:7], 1.0, x[8])),
    "a split misreads γ": (
        "split_merge",
        lambda *x: (*x[:5], x[5]._replace(top_concentration=3 * x[5][2]), *x[6:]),
    ),
    "α miscounts": ("walk_alpha_and_rho", lambda *x: (*x[:2], 5 * x[2], x[3])),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_geweke_sees_a_planted_fault(fault, monkeypatch):
    name, spoil = FAULTS[fault]
    right = getattr(sampler, name)
    monkeypatch.setattr(sampler, name, lambda *given: right(*spoil(*given)))
    moves = sampler.Moves() if name == "extend" else MOVES
    assert worst_score(sampler.BEAM, SYMBOLS._replace(moves=moves), 2) > 5


def test_geweke_sees_customers_counted_as_tables(monkeypatch):
    monkeypatch.setattr(hdp, "draw_tables", lambda rng, counts, *_: counts.copy())
    assert worst_score(sampler.GIBBS, SYMBOLS, 1) > 6


def test_geweke_sees_blocks_that_ignore_the_transitions(monkeypatch):
    right = blocks._reassign_blocks
    monkeypatch.setattr(blocks, "_reassign_blocks", lambda *a: right(*a[:3], 0 * a[3]))
    assert worst_score(blocks.BLOCKS, block_prior(), 2) > 4


@pytest.mark.parametrize("a", [2.5, 150.0])
def test_the_tables_have_the_restaurants_mean(a):
    rng, n = np.random.default_rng(0), 3000
    tables = hdp.draw_tables(rng, np.full((100, 100), float(n)), a, np.ones((100, 100)))
    probabilities = a / (a + np.arange(n))
    assert tables.mean() == pytest.approx(probabilities.sum(), abs=tables.std() / 25)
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


TINY = np.array([0, 0, 1, 0, 1, 1, 1]), DirichletCategorical([0.3, 0.3])


@cache
def exact_pairs():
    """Return the pairs of steps, and the probability that each shares a state."""
    x, base = TINY
    exact = {
        path: probability
        * math.exp(sum(base.log_evidence(x[np.equal(path, k)]) for k in set(path)))
        for path, probability in franchise(len(x), 1.5, 2.0).items()
    }
    total, pairs = sum(exact.values()), list(itertools.combinations(range(len(x)), 2))
    return pairs, [
        sum(p for s, p in exact.items() if s[i] == s[j]) / total for i, j in pairs
    ]


def test_splits_and_merges_alone_give_the_exact_posterior(sample_factor):
    (x, base), (pairs, expected) = TINY, exact_pairs()
    family, rng = Categorical.of(base.concentration), np.random.default_rng(0)
    priors = Hyperpriors(Hyperprior(1.5), Hyperprior(2.0), Hyperprior(0.0))
    prior = sampler.Prior(Fixed(family, np.zeros(0)), priors, False, MOVES, 1)
    data, paths = Data.of(x[:, None] + 0.0, np.arange(len(x)) == 0), []
    state = sampler.initialise(rng, data, prior)[0]
    for _ in range(6000 * sample_factor):
        statistics = path_statistics(family, state.theta, data, state.path)
        drawn = sampler.Pass(state.hdp, state.theta, statistics)
        state = sampler.given_path(rng, drawn, state.h, data, prior)
        paths.append(state.path.copy())
    together = [np.mean([path[i] == path[j] for path in paths]) for i, j in pairs]
    assert_allclose(together, expected, atol=0.05 / math.sqrt(sample_factor))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("inference", ["split_merge", "beam", "gibbs"])
def test_each_sampler_gives_the_exact_posterior(inference, sample_factor, monkeypatch):
    (x, base), (pairs, expected) = TINY, exact_pairs()
    name, n_draws = "GIBBS" if inference == "gibbs" else "BEAM", 6000 * sample_factor
    keeping_all = replace(getattr(sampler, name), max_kept=1500)
    monkeypatch.setattr(f"bayesnp.sequences.ihmm.model.{name}", keeping_all)
    options = {"concentration": 1.5, "top_concentration": 2.0, "n_chains": 1}
    model = InfiniteHMM("categorical", inference=inference, prior=base, **options)
    model.set_params(stickiness=0, n_warmup=50, n_draws=n_draws).fit(x)
    paths = model._run.per_row("states")[0]
    together = [np.mean(paths[:, i] == paths[:, j]) for i, j in pairs]
    assert_allclose(together, expected, atol=0.06)
    changes = [1 - expected[pairs.index((t, t + 1))] for t in range(len(x) - 1)]
    tolerance = 0.05 / math.sqrt(sample_factor)
    assert_allclose(model.changepoint_probability_[1:], changes, atol=tolerance)
