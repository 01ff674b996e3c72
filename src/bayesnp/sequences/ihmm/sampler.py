"""A sweep of the infinite HMM: the path, by either sampler, and then the parameters."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesnp.families import loops
from bayesnp.families.base import Family, Parameters
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.numerics.dispatch import glue
from bayesnp.sequences.hmm import search
from bayesnp.sequences.hmm.forward_backward import Path
from bayesnp.sequences.hmm.variational import Series
from bayesnp.sequences.ihmm import paths
from bayesnp.sequences.ihmm.beam import draw_path, draw_slices
from bayesnp.sequences.ihmm.direct_assignment import reassign
from bayesnp.sequences.ihmm.hdp import (
    HDP,
    Hyperpriors,
    bases,
    draw_transitions,
    extend,
    redraw,
)
from bayesnp.sequences.ihmm.paths import Data, PathStatistics


class Prior(NamedTuple):
    """The model, and the number of random labels to start from. 0 searches instead."""

    family: Family
    hyperpriors: Hyperpriors
    n_initial_states: int = 0


class State(NamedTuple):
    """The path and its states' parameters. The last two are only for the record."""

    path: Path
    hdp: HDP
    transitions: Array
    theta: Parameters
    log_likelihood: float = 0.0
    predecessors: float = 1.0


class _Trace(NamedTuple):
    n_states: int
    log_likelihood: float
    concentration: float
    top_concentration: float
    stickiness: float
    predecessors: float


class _PerRow(NamedTuple):
    states: Path
    weights: Array
    transitions: Array
    log_constants: Array
    coefficients: Array


class _Averaged(NamedTuple):
    changes: Mask


def first_path(
    rng: Rng, data: Data, prior: Prior, most: int
) -> tuple[Path, Parameters]:
    """Return random labels, or a searched path of at most so many, and their θ."""
    family, K = prior.family, prior.n_initial_states
    if not K:
        return search.find_path(rng, family, Series(*data[:2]), most)
    path = rng.integers(K, size=len(data.rows), dtype=np.int16)
    return path, family.mean_parameters(loops.empty_statistics(family, K))


def initialise(rng: Rng, data: Data, prior: Prior) -> tuple[State, None]:
    """Draw the parameters given a first path."""
    path, theta = first_path(rng, data, prior, search.MOST_STATES)
    K = len(theta.log_constants)
    scales = loops.draw_scales(rng, prior.family, len(path))
    hdp = HDP(np.full(K + 1, 1 / (K + 1)), *(each.start for each in prior.hyperpriors))
    statistics = paths.path_statistics(prior.family, theta, data, path, scales)
    return given_path(rng, hdp, statistics, 1.0, prior), None


def beam_step(rng: Rng, state: State, data: Data, prior: Prior, tuning: None) -> State:
    """Make a sweep of the beam sampler."""
    hdp, statistics, work = beam_pass(rng, state, data, prior.family)
    return given_path(rng, hdp, statistics, work[0] / work[1], prior)


def shared_step(
    rng: Rng, state: State, data: Data, prior: Prior, tuning: None, beam_pass: Callable
) -> State:
    """Make the same sweep, with its pass over the steps shared among workers."""
    hdp, statistics, work = beam_pass(rng, state, data, prior.family)
    return given_path(rng, hdp, statistics, work[0] / work[1], prior)


def gibbs_step(rng: Rng, state: State, data: Data, prior: Prior, tuning: None) -> State:
    """Make a sweep of the direct-assignment sampler."""
    hdp, theta = reassign(rng, prior.family, state.hdp, state.theta, data, state.path)
    scales = loops.draw_scales(rng, prior.family, len(state.path))
    statistics = paths.path_statistics(prior.family, theta, data, state.path, scales)
    return given_path(rng, hdp, statistics, 1.0, prior)


@glue
def beam_pass(
    rng: Rng, state: State, data: Data, family: Family
) -> tuple[HDP, PathStatistics, Indices]:
    """Draw the slices, the states that they bring into view, and then a new path."""
    slices, least = draw_slices(rng, state.transitions, state.path, data.first)
    hdp, pi, theta = extended(rng, family, state, least)
    scales = loops.draw_scales(rng, family, len(slices))
    path, work = draw_path(rng, family, theta, pi, data, slices, least, state.path)
    return hdp, paths.path_statistics(family, theta, data, path, scales), work


@glue
def extended(
    rng: Rng, family: Family, state: State, rarest: float
) -> tuple[HDP, Array, Parameters]:
    """Bring into view every state that a transition as likely as ``rarest`` reaches."""
    hdp, transitions = extend(rng, state.hdp, state.transitions, rarest)
    n_new = len(transitions) - len(state.transitions)
    return hdp, transitions, loops.with_prior_draws(rng, family, state.theta, n_new)


@glue
def given_path(
    rng: Rng, old: HDP, statistics: PathStatistics, predecessors: float, prior: Prior
) -> State:
    """Forget the states that are off the path, and redraw everything else."""
    weights, counts, stats, log_likelihood = paths.keep_states(statistics, old.weights)
    hdp = redraw(rng, HDP(weights, old[1], old[2], old[3]), counts, prior.hyperpriors)
    transitions = draw_transitions(rng, hdp.concentration, bases(hdp), counts)
    theta = loops.posterior_draws(rng, prior.family, stats)
    return State(statistics.path, hdp, transitions, theta, log_likelihood, predecessors)


def record(state: State, data: Data, prior: Prior, tuning: None) -> Record:
    """Note the sizes, and enough to rebuild the model."""
    path, hdp, transitions, theta, log_likelihood, terms = state
    weights, alpha, gamma, rho = hdp
    return Record(
        _Trace(len(weights) - 1, log_likelihood, alpha, gamma, rho, terms),
        _PerRow(path, weights, transitions, theta.log_constants, theta.coefficients),
        _Averaged(path[1:] != path[:-1]),
    )


BEAM = Sampler(
    name="infinite HMM, beam",
    version=2,
    initialise=initialise,
    step=beam_step,
    record=record,
    compiled=True,
    dims={"states": ("step",)},
    unjudged=("predecessors",),
    advice="The number of states is slowest to settle, as near copies come and go.",
    max_kept=100,
)
GIBBS = replace(BEAM, name="infinite HMM, Gibbs", step=gibbs_step, compiled=False)
