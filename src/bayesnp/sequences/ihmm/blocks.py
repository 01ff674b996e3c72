"""The block-diagonal model's sampler (Stepleton et al. 2009).

Each state lies in a block, and the blocks follow a Chinese restaurant process. A share
η of the weights in a row's base is confined to the row's own block B:

    bⱼ = ρ δⱼ + (1 − ρ) [(1 − η) β + η β 1_B / β(B)].

The paper's ξ is η / (1 − η), and it has no ρ. β(B) counts states that the path never
visits, so as in the paper there are L states in all, with β ~ Dirichlet(γ / L, …).
"""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from bayesnp.families.hyperpriors import build_family
from bayesnp.families.loops import label_statistics, posterior_draws, with_prior_draws
from bayesnp.inference.chains.sampler import Record
from bayesnp.inference.mcmc.slice import slice_sample
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.draws import LEAST, draw_dirichlet
from bayesnp.numerics.jit import njit
from bayesnp.sequences.ihmm import paths, sampler
from bayesnp.sequences.ihmm.hdp import (
    HDP,
    Hyperprior,
    bases,
    draw_alpha_and_rho,
    draw_concentration,
    draw_tables,
    draw_transitions,
)
from bayesnp.sequences.ihmm.paths import Data

_N_FIRST_SWEEPS = 200


class Prior(NamedTuple):
    """The infinite HMM's prior, with L and the priors of ζ and η."""

    chain: sampler.Prior
    max_states: int
    block_concentration: Hyperprior
    cohesion: Hyperprior


class Blocks(NamedTuple):
    """Each state's block, numbered below L, with ζ and η."""

    labels: Indices
    concentration: float
    cohesion: float

    def bases(self, hdp: HDP) -> tuple[Array, Array]:
        """Return b, and the part of it that is due to the blocks."""
        own = np.zeros((len(self.labels) + 1,) * 2)
        own[1:, :-1] = (self.labels[:, None] == self.labels) * hdp.weights[:-1]
        share = (1 - hdp.stickiness) * self.cohesion
        own[1:] = share * (own[1:] / own[1:].sum(axis=1, keepdims=True))
        common = bases(hdp)
        common[1:] = np.maximum(common[1:] - share * hdp.weights, 0)
        return common + own, own


class State(NamedTuple):
    """The infinite HMM's state, with no weight left over, and the blocks."""

    chain: sampler.State
    blocks: Blocks


def initialise(rng: Rng, data: Data, prior: Prior) -> tuple[State, None]:
    """Start each state in its own block: blocks merge more easily than they split.

    The states are the infinite HMM's, whose splits and merges this sampler lacks.
    """
    L, (emission, hyperpriors, *_) = prior.max_states, prior.chain
    chain = sampler.initialise(rng, data, prior.chain, L)[0]
    for _ in range(0 if prior.chain.n_initial_states else _N_FIRST_SWEEPS):
        following = sampler.beam_step(rng, deepcopy(chain), data, prior.chain, None)
        chain = following if following.path.max() < L else chain
    family, path = build_family(emission, chain.h), chain.path
    theta = with_prior_draws(rng, family, chain.theta, L - int(path.max()) - 1)
    sizes = np.bincount(path, None, L) + 1e-3
    hdp = HDP(
        np.append(sizes / sizes.sum(), 0.0), *(each.start for each in hyperpriors)
    )
    blocks = Blocks(np.arange(L), prior.block_concentration.start, prior.cohesion.start)
    drawn = sampler.Pass(hdp, theta, paths.path_statistics(family, theta, data, path))
    return _given_path(rng, drawn, chain.h, blocks, data, prior), None


def step(
    rng: Rng,
    state: State,
    data: Data,
    prior: Prior,
    tuning: None,
    beam_pass: Callable = sampler.beam_pass,
) -> State:
    """Draw the path by the beam sampler, and then the blocks and the parameters."""
    drawn = beam_pass(rng, state.chain, data, prior.chain)
    return _given_path(rng, drawn, state.chain.h, state.blocks, data, prior)


def _given_path(
    rng: Rng, drawn: sampler.Pass, h: Array, blocks: Blocks, data: Data, prior: Prior
) -> State:
    (labels, zeta, eta), (emission, hyperpriors, *_) = blocks, prior.chain
    family, (old, _, statistics, predecessors) = build_family(emission, h), drawn
    rows = sampler.conjugate_rows(rng, family, drawn, data, prior.chain)
    _, counts, stats, log_likelihood = paths.keep_states(statistics, old.weights, True)
    if prior.chain.is_augmented:
        stats = label_statistics(family, rows, statistics.path, len(labels))
    _reassign_blocks(rng, blocks, old, counts)
    n_blocks, sizes = len(np.unique(labels)), np.array([float(len(labels))])
    zeta = draw_concentration(rng, zeta, prior.block_concentration, n_blocks, sizes)

    b, own = blocks.bases(old)
    tables = draw_tables(rng, counts, old.concentration, b)
    alpha, rho = draw_alpha_and_rho(rng, old, b, counts, tables, hyperpriors)
    # Of the tables that are left, each came from the block or from all the states.
    common = (1 - old.stickiness) * (1 - eta) * old.weights[:-1]
    probabilities = own[1:, :-1] / np.maximum(own[1:, :-1] + common, LEAST)
    local = rng.binomial(tables[1:].astype(int), probabilities).sum(axis=0)
    if prior.cohesion.a:
        n_common = tables[1:].sum() - local.sum()
        eta = rng.beta(prior.cohesion.a + local.sum(), prior.cohesion.b + n_common)
    top = old.top_concentration, hyperpriors.top_concentration
    weights, gamma = _reweigh(rng, labels, tables.sum(axis=0), local, *top)

    hdp, blocks = HDP(weights, alpha, gamma, rho), Blocks(labels, zeta, eta)
    pi = draw_transitions(rng, alpha, blocks.bases(hdp)[0], counts)
    # The states off the path would only hold the emissions' prior where it is.
    sampler.draw_emissions(rng, emission, stats.take(stats.counts > 0), h)
    pi[:, -1], theta = 0, posterior_draws(rng, build_family(emission, h), stats)
    chain = sampler.State(
        statistics.path, hdp, pi, theta, h, log_likelihood, predecessors
    )
    return State(chain, blocks)


def _reweigh(
    rng: Rng,
    labels: Indices,
    orders: Array,
    local: Array,
    gamma: float,
    prior: Hyperprior,
) -> tuple[Array, float]:
    """Draw γ and β, given each state's tables and how many came from its block.

    The blocks' total weights, and the shares within each, are independent Dirichlets.
    A table from a block says nothing of that block's total.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    L, members = len(labels), labels == np.arange(labels.max() + 1)[:, None]
    fractions, totals = members.mean(axis=1), members @ orders
    common = totals - members @ local

    def log_density(t: float) -> float:
        gamma = math.exp(t)
        logs = prior.a * t - prior.b * gamma
        logs += gammaln(gamma) - gammaln(gamma + common.sum())
        logs += np.sum(gammaln(gamma / L + orders) - gammaln(gamma / L))
        blocks = gamma * fractions
        return logs + np.sum(gammaln(blocks + common) - gammaln(blocks + totals))

    if prior.a:
        gamma = math.exp(slice_sample(rng, log_density, math.log(gamma))[0])
    within = draw_dirichlet(rng, members * (gamma / L + orders))
    weights = draw_dirichlet(rng, (gamma * fractions + common)[None]) @ within
    return np.append(np.maximum(weights[0], LEAST), 0.0), gamma


@njit
def _reassign_blocks(rng: Rng, blocks: Blocks, hdp: HDP, counts: Array) -> None:
    """Redraw each state's block in place, with π and the tables integrated out."""
    labels, L = blocks.labels, len(blocks.labels)
    sizes, scores = np.zeros(L), np.zeros(L)
    for k in range(L):
        sizes[labels[k]] += 1
        scores[k] = _block_score(blocks, k, hdp, counts)
    for k in range(L):
        left, labels[k] = labels[k], -1
        sizes[left] -= 1
        scores[left] = _block_score(blocks, left, hdp, counts)
        best, choice, chosen_score, may_open = -np.inf, 0, 0.0, True
        for block in range(L):
            if sizes[block] or may_open:
                may_open, labels[k] = may_open and sizes[block] > 0, block
                score = _block_score(blocks, block, hdp, counts)
                # The largest of the log odds plus Gumbel noise is a draw from them.
                prior = sizes[block] if sizes[block] else blocks.concentration
                value = (
                    score - scores[block] + math.log(prior / rng.standard_exponential())
                )
                if value > best:
                    best, choice, chosen_score = value, block, score
        labels[k], scores[choice] = choice, chosen_score
        sizes[choice] += 1


@njit
def _block_score(blocks: Blocks, block: int, hdp: HDP, counts: Array) -> float:
    """Return what a block adds to the log probability of the transitions within it."""
    (labels, _, eta), (weights, alpha, _, rho) = blocks, hdp
    members, n, total, score = np.empty(len(labels), np.intp), 0, 0.0, 0.0
    for k in range(len(labels)):
        if labels[k] == block:
            members[n], n, total = k, n + 1, total + weights[k]
    for j in members[:n]:
        for k in members[:n]:
            count = counts[j + 1, k]
            if count:
                apart = alpha * (rho * (j == k) + (1 - rho) * (1 - eta) * weights[k])
                apart = max(apart, LEAST)
                within = apart + alpha * (1 - rho) * eta * weights[k] / total
                score += math.lgamma(within + count) - math.lgamma(within)
                score -= math.lgamma(apart + count) - math.lgamma(apart)
    return score


def record(state: State, data: Data, prior: Prior, tuning: None) -> Record:
    """Note what the infinite HMM does, and the blocks."""
    parts: Any = sampler.record(state.chain, data, prior.chain, tuning)
    trace, per_row, averaged = (part._asdict() for part in parts)
    used, labels = np.flatnonzero(np.bincount(state.chain.path)), state.blocks.labels
    more = {
        "n_states": len(used),
        "n_blocks": len(np.unique(labels[used])),
        "block_concentration": state.blocks.concentration,
        "cohesion": state.blocks.cohesion,
    }
    return Record({**trace, **more}, {**per_row, "blocks": labels}, averaged)


BLOCKS = replace(
    sampler.BEAM,
    name="block-diagonal HMM",
    initialise=initialise,
    step=step,
    record=record,
    compiled=False,
    advice="Its states cannot split or merge, so InfiniteHMM mixes far better.",
)
