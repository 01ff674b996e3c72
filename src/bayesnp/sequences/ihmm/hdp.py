"""The hierarchical Dirichlet process over transitions between states (Teh et al. 2006).

The states have weights β ~ GEM(γ). The transitions out of state j are πⱼ ~ DP(α, bⱼ),
about the base bⱼ = (1 − ρ) β + ρ δⱼ, which for ρ > 0 is the sticky model of Fox et al.
(2011). The first state has a row of its own, on top, about β.

With K states in view, β and each row have K + 1 entries. The last is all the others.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import as_index, glue, in_loop, jitable, lean
from bayesnp.numerics.draws import LEAST, draw_log_beta, fill_dirichlet
from bayesnp.numerics.jit import njit

MAX_STATES = 2000
_N_WALKS, _ALL = 6, as_index(-1)


class Hyperprior(NamedTuple):
    """A start, and a Gamma(a, b) or Beta(a, b) prior. a = 0 fixes it."""

    start: float
    a: float = 0.0
    b: float = 0.0


class Hyperpriors(NamedTuple):
    """Those of α, γ and ρ."""

    concentration: Hyperprior
    top_concentration: Hyperprior
    stickiness: Hyperprior


class HDP(NamedTuple):
    """β, α, γ and ρ."""

    weights: Array
    concentration: float
    top_concentration: float
    stickiness: float


@njit
def bases(hdp: HDP) -> Array:
    """Return b, of shape (K + 1, K + 1)."""
    b = np.empty((len(hdp.weights), len(hdp.weights)))
    for row in range(len(b)):
        for k in range(len(b)):
            b[row, k] = base(hdp.weights, hdp.stickiness, row, k)
    return b


@in_loop
def base(weights: Array, rho: float, row: int, k: int) -> float:
    """Return one entry of b."""
    return (1 - rho) * weights[k] + rho * (row == k + 1) if row else weights[k]


@njit
def draw_transitions(rng: Rng, alpha: float, b: Array, counts: Array) -> Array:
    """Return π given the number of each transition."""
    transitions = np.empty(b.shape)
    for row in range(len(b)):
        for k in range(len(b)):
            count = counts[row, k] if k + 1 < len(b) else 0.0
            transitions[row, k] = alpha * b[row, k] + count
        fill_dirichlet(rng, transitions[row])
    return transitions


@glue
def redraw(rng: Rng, old: HDP, counts: Array, priors: Hyperpriors) -> HDP:
    """Move β and the hyperparameters, with π integrated out. Every state is in use.

    Each row's transitions are customers at tables, and each table took its state from
    the row's base. Given the table counts, everything is conjugate.
    """
    b = bases(old)
    tables = draw_tables(rng, counts, old.concentration, b)
    alpha, rho = draw_alpha_and_rho(rng, old, b, counts, tables, priors)
    weights, gamma = _draw_weights(rng, tables, old.top_concentration, priors[1])
    return HDP(weights, alpha, gamma, rho)


@lean
def log_transitions(counts: Array, hdp: HDP, a: int, b: int) -> float:
    """Return the log probability of a path with π integrated out.

    Only the transitions into states a and b and out of them count, or with −1 all do.
    """
    (weights, alpha, _, rho), log = hdp, 0.0
    for row in range(len(counts)):
        is_whole, size = a < 0 or row == a + 1 or row == b + 1, 0.0
        for k in range(counts.shape[1]):
            if counts[row, k] and (is_whole or k in (a, b)):
                prior = max(alpha * base(weights, rho, row, k), LEAST)
                log += math.lgamma(prior + counts[row, k]) - math.lgamma(prior)
                size += counts[row, k]
        if is_whole and size:
            log += math.lgamma(alpha) - math.lgamma(alpha + size)
    return log


@njit
def walk_alpha_and_rho(rng: Rng, hdp: HDP, counts: Array, priors: Hyperpriors) -> HDP:
    """Make Metropolis steps in log α and logit ρ, with no tables to hold them back.

    A step in both keeps α(1 − ρ), which is what a path with few changes tells of.
    """
    log = _log_posterior(counts, hdp, priors)
    for move in range(_N_WALKS):
        weights, alpha, gamma, rho = hdp
        factor = math.exp(math.exp(1 - 3 * rng.random()) * rng.standard_normal())
        if move % 3 and priors.stickiness.a:
            total = rho * factor + 1 - rho
            rho, factor = rho * factor / total, total if move % 3 == 1 else 1.0
        alpha = alpha * factor if priors.concentration.a else alpha
        proposal = HDP(weights, alpha, gamma, rho)
        proposed = _log_posterior(counts, proposal, priors)
        if log - proposed < rng.standard_exponential():
            hdp, log = proposal, proposed
    return hdp


@lean
def _log_posterior(counts: Array, hdp: HDP, priors: Hyperpriors) -> float:
    (_, alpha, _, rho), (_, shape, rate) = hdp, priors.concentration
    log = (
        log_transitions(counts, hdp, _ALL, _ALL)
        + shape * math.log(alpha)
        - rate * alpha
    )
    _, a, b = priors.stickiness
    return log + (a * math.log(rho) + b * math.log1p(-rho) if a else 0.0)


@njit
def draw_tables(rng: Rng, counts: Array, alpha: float, b: Array) -> Array:
    """Return the number of tables at which each cell's customers sit.

    With i before it, a customer opens one with probability a / (a + i), for a = αb.
    That only falls, so a geometric jump and a rejection pass over the many who do not.
    """
    tables = np.zeros(counts.shape)
    for j in range(counts.shape[0]):
        for k in range(counts.shape[1]):
            a, i = max(alpha * b[j, k], LEAST), 1.0
            tables[j, k] = counts[j, k] > 0
            while a > 100 and i < min(counts[j, k], 15 * a):  # Too many open to jump.
                tables[j, k] += rng.random() * (a + i) < a
                i += 1
            while i < counts[j, k]:
                later = i + np.floor(rng.standard_exponential() / math.log1p(a / i))
                if later < counts[j, k] and rng.random() * (a + later) < a + i:
                    tables[j, k] += 1
                i = later + 1
    return tables


@njit
def draw_alpha_and_rho(
    rng: Rng, old: HDP, b: Array, counts: Array, tables: Array, priors: Hyperpriors
) -> tuple[float, float]:
    """Draw α and ρ. The tables that are due to ρδ are taken out of ``tables``."""
    (_, alpha, _, rho), sizes, n_tables = old, np.zeros(len(counts)), 0.0
    n_sticky, n_plain = 0.0, 0.0
    for row in range(len(counts)):
        for k in range(counts.shape[1]):
            sizes[row] += counts[row, k]
            n_tables += tables[row, k]
            for _ in range(int(tables[row, k]) if row == k + 1 and rho else 0):
                is_sticky = rng.random() * b[row, k] < rho
                tables[row, k] = tables[row, k] - is_sticky
                n_sticky = n_sticky + is_sticky
            n_plain += tables[row, k] if row else 0.0
    prior = priors.stickiness
    if prior.a:
        rho = math.exp(draw_log_beta(rng, prior.a + n_sticky, prior.b + n_plain)[0])
    return draw_concentration(rng, alpha, priors.concentration, n_tables, sizes), rho


@njit
def _draw_weights(
    rng: Rng, tables: Array, gamma: float, prior: Hyperprior
) -> tuple[Array, float]:
    """Draw β and γ. The tables are the customers of one more restaurant."""
    K = tables.shape[1]
    weights, total = np.zeros(K + 1), np.zeros(1)
    for row in range(len(tables)):
        for k in range(K):
            weights[k] += tables[row, k]
            total[0] += tables[row, k]
    weights[K] = gamma = draw_concentration(rng, gamma, prior, float(K), total)
    fill_dirichlet(rng, weights)
    return weights, gamma


@jitable
def draw_concentration(
    rng: Rng, alpha: float, prior: Hyperprior, n_tables: float, sizes: Array
) -> float:
    """Move α under its prior times α^tables ∏ⱼ Γ(α) / Γ(α + nⱼ).

    Each ratio of gammas is a beta integral, so given wⱼ ~ Beta(α, nⱼ), α is gamma.
    """
    for _ in range(5 if prior.a else 0):
        rate = prior.b
        for size in sizes:
            rate -= draw_log_beta(rng, alpha, size)[0] if size else 0.0
        alpha = max(rng.standard_gamma(prior.a + n_tables) / rate, 1e-100)
    return alpha


@njit
def extend(rng: Rng, hdp: HDP, pi: Array, rarest: float) -> tuple[HDP, Array]:
    """Bring states into view until each row leaves the others under ``rarest``."""
    weights, alpha, gamma, rho = hdp
    K = len(weights) - 1
    while True:
        largest = 0.0
        for row in range(K + 1):
            largest = max(largest, pi[row, K])
        if largest < rarest or len(weights) == K + 1:
            weights, pi = _resized(weights, pi, K + 1, 0 if largest < rarest else 32)
        if largest < rarest:
            return HDP(weights, alpha, gamma, rho), pi
        if K >= MAX_STATES:
            raise ValueError(
                "The chain needs more than 2,000 states. Lower top_concentration."
            )
        kept = math.exp(-rng.standard_exponential() / gamma)
        weights[K], weights[K + 1] = weights[K] * (1 - kept), weights[K] * kept
        for row in range(K + 1):
            scale = alpha * (1 - rho) if row else alpha
            new, rest = draw_log_beta(rng, scale * weights[K], scale * weights[K + 1])
            pi[row, K + 1] = pi[row, K] * math.exp(rest)
            pi[row, K] *= math.exp(new)
        K += 1
        for k in range(K + 1):
            pi[K, k] = alpha * base(weights, rho, K, k)
        fill_dirichlet(rng, pi[K, : K + 1])


@jitable
def _resized(weights: Array, pi: Array, n: int, room: int) -> tuple[Array, Array]:
    new_weights, new_pi = np.zeros(n + room), np.zeros((n + room, n + room))
    for row in range(n):
        new_weights[row] = weights[row]
        for k in range(n):
            new_pi[row, k] = pi[row, k]
    return new_weights, new_pi
