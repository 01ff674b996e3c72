"""A sweep of the infinite HMM: the path, by either sampler, and then the parameters."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesnp.families import loops
from bayesnp.families.base import Family, Parameters, Statistics
from bayesnp.families.hyperpriors import Hyperprior as EmissionPrior
from bayesnp.families.hyperpriors import (
    build_family,
    resample,
)
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.dispatch import glue
from bayesnp.numerics.jit import njit
from bayesnp.sequences.hmm import search
from bayesnp.sequences.hmm.forward_backward import Path, count_transitions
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
    walk_alpha_and_rho,
)
from bayesnp.sequences.ihmm.paths import Data, PathStatistics
from bayesnp.sequences.ihmm.split_merge import split_merge

# A sweep with capped slices takes up to five times as long.
_CAPPED_STEPS = 2000


class Moves(NamedTuple):
    """What a sweep adds to the papers' samplers. By default, nothing."""

    #: How often the slices are capped, and where.
    share_capped: float = 0.0
    cap: float = 1.0
    n_split_merges: int = 0
    usual_size: float = 100.0

    @classmethod
    def for_steps(cls, T: int) -> "Moves":
        """Open the transitions that a path may well make. On long ones, do so less."""
        return cls(
            min(_CAPPED_STEPS / T, 1.0), 3 / min(T + 10, 10**4), 10 + min(T // 2000, 10)
        )


class Prior(NamedTuple):
    """The model, and how to sample it."""

    emission: EmissionPrior
    hyperpriors: Hyperpriors
    #: Whether the rows have gaps or mixing scales to draw.
    is_augmented: bool = False
    moves: Moves = Moves()
    #: The number of random labels to start from. 0 searches instead.
    n_initial_states: int = 0


class State(NamedTuple):
    """The path, the parameters, and h of θ's prior. The rest is for the record."""

    path: Path
    hdp: HDP
    transitions: Array
    theta: Parameters
    h: Array
    log_likelihood: float = 0.0
    predecessors: float = 1.0


class Pass(NamedTuple):
    """A new path among the states in view, and the terms in each of the beam's sums."""

    hdp: HDP
    theta: Parameters
    statistics: PathStatistics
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
    hyperparameters: Array


class _Averaged(NamedTuple):
    changes: Mask


def initialise(
    rng: Rng, data: Data, prior: Prior, most: int = search.MOST_STATES
) -> tuple[State, None]:
    """Draw the parameters given random labels, or a path of at most so many states."""
    h, K = prior.emission.start.copy(), prior.n_initial_states
    family = build_family(prior.emission, h)
    if K:
        path = rng.integers(K, size=len(data.rows), dtype=np.int16)
        theta = family.mean_parameters(loops.empty_statistics(family, K))
    else:
        path, theta = search.find_path(rng, family, Series(*data[:2]), most)
    K = len(theta.log_constants)
    hdp = HDP(np.full(K + 1, 1 / (K + 1)), *(each.start for each in prior.hyperpriors))
    drawn = Pass(hdp, theta, paths.path_statistics(family, theta, data, path))
    return given_path(rng, drawn, h, data, prior._replace(moves=Moves())), None


def beam_step(rng: Rng, state: State, data: Data, prior: Prior, tuning: None) -> State:
    """Make a sweep of the beam sampler."""
    return given_path(rng, beam_pass(rng, state, data, prior), state.h, data, prior)


def shared_step(
    rng: Rng, state: State, data: Data, prior: Prior, tuning: None, beam_pass: Callable
) -> State:
    """Make the same sweep, with its pass over the steps shared among workers."""
    return given_path(rng, beam_pass(rng, state, data, prior), state.h, data, prior)


def gibbs_step(rng: Rng, state: State, data: Data, prior: Prior, tuning: None) -> State:
    """Make a sweep of the direct-assignment sampler."""
    family = build_family(prior.emission, state.h)
    hdp, theta = reassign(rng, family, state.hdp, state.theta, data, state.path)
    drawn = Pass(hdp, theta, paths.path_statistics(family, theta, data, state.path))
    return given_path(rng, drawn, state.h, data, prior)


@glue
def beam_pass(rng: Rng, state: State, data: Data, prior: Prior) -> Pass:
    """Draw the slices, the states that they bring into view, and then a new path."""
    family, cap = build_family(prior.emission, state.h), draw_cap(rng, prior.moves)
    slices, least = draw_slices(rng, state.transitions, state.path, data.first, cap)
    hdp, pi, theta = extended(rng, family, state, least)
    path, work = draw_path(rng, family, theta, pi, data, slices, least, cap, state.path)
    statistics = paths.path_statistics(family, theta, data, path)
    return Pass(hdp, theta, statistics, work[0] / work[1])


@glue
def draw_cap(rng: Rng, moves: Moves) -> float:
    """Return this sweep's cap on the slices."""
    return moves.cap if moves.cap < 1 and rng.random() < moves.share_capped else 1.0


@glue
def extended(
    rng: Rng, family: Family, state: State, rarest: float
) -> tuple[HDP, Array, Parameters]:
    """Bring into view every state that a transition as likely as ``rarest`` reaches."""
    hdp, transitions = extend(rng, state.hdp, state.transitions, rarest)
    n_new = len(transitions) - len(state.transitions)
    return hdp, transitions, loops.with_prior_draws(rng, family, state.theta, n_new)


@glue
def given_path(rng: Rng, drawn: Pass, h: Array, data: Data, prior: Prior) -> State:
    """Forget the states off the path, split and merge the rest, and redraw all else."""
    family, (old, _, statistics, predecessors) = build_family(prior.emission, h), drawn
    rows, path = conjugate_rows(rng, family, drawn, data, prior), statistics.path
    weights, counts, stats, log_likelihood = paths.keep_states(statistics, old.weights)
    if prior.is_augmented:
        stats = loops.label_statistics(family, rows, path, len(weights) - 1)
    hdp = HDP(weights, old[1], old[2], old[3])
    for _ in range(prior.moves.n_split_merges):
        given = rows, data.first, path, hdp, counts, stats, prior.moves.usual_size
        weights = split_merge(rng, family, *given)
        if len(weights):
            hdp = HDP(weights, old[1], old[2], old[3])
            counts = count_transitions(path, data.first, len(weights) - 1)
            stats = loops.label_statistics(family, rows, path, len(weights) - 1)
    if prior.moves.n_split_merges:
        hdp = walk_alpha_and_rho(rng, hdp, counts, prior.hyperpriors)
    hdp = redraw(rng, hdp, counts, prior.hyperpriors)
    transitions = draw_transitions(rng, hdp.concentration, bases(hdp), counts)
    theta = draw_emissions(rng, prior.emission, stats, h)
    return State(path, hdp, transitions, theta, h, log_likelihood, predecessors)


@glue
def conjugate_rows(
    rng: Rng, family: Family, drawn: Pass, data: Data, prior: Prior
) -> Array:
    """Return the rows, with any gaps and mixing scales drawn given the new path."""
    if not prior.is_augmented:
        return data.rows
    return loops.augmented(rng, family, drawn.theta, data.rows, drawn.statistics.path)


@njit
def draw_emissions(
    rng: Rng, emission: EmissionPrior, stats: Statistics, h: Array
) -> Parameters:
    """Move the emissions' hyperparameters in place, and then return a draw of θ."""
    resample(emission, rng, stats, h)
    return loops.posterior_draws(rng, build_family(emission, h), stats)


def record(state: State, data: Data, prior: Prior, tuning: None) -> Record:
    """Note the sizes, and enough to rebuild the model."""
    path, hdp, transitions, theta, h, log_likelihood, terms = state
    weights, alpha, gamma, rho = hdp
    return Record(
        _Trace(len(weights) - 1, log_likelihood, alpha, gamma, rho, terms),
        _PerRow(path, weights, transitions, theta.log_constants, theta.coefficients, h),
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
    advice="Many states that overlap mix slowly. If they follow a drift or a cycle, "
    "try 'autoregressive' emissions, or BayesianChangepoints.",
    max_kept=100,
)
GIBBS = replace(BEAM, name="infinite HMM, Gibbs", step=gibbs_step, compiled=False)
