"""The collapsed sampler of a Pitman–Yor mixture, for the chain runner."""

import math
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.families.base import Clusters, Family, Parameters, Statistics
from bayesnp.families.hyperpriors import Hyperprior, build_family, resample
from bayesnp.families.loops import collapse, label_statistics, posterior_draws
from bayesnp.inference.chains.sampler import Record, Sampler, chain_number
from bayesnp.mixtures import outliers
from bayesnp.mixtures.concentration import draw_concentration, draw_discount
from bayesnp.mixtures.dp.augmentation import (
    Gaps,
    augmented,
    impute,
)
from bayesnp.mixtures.dp.gibbs import SCRATCH_ROWS, gibbs
from bayesnp.mixtures.dp.split_merge import split_merge
from bayesnp.mixtures.dp.tails import draw_scales, propose_tail
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import jitable
from bayesnp.processes.partitions import partition_log_probability

_SPARE_CLUSTERS = 8


class Rows(NamedTuple):
    """The encoded rows of all the blocks, side by side."""

    values: Array
    #: Each complete row's log density as an outlier, or else −inf.
    backgrounds: Array
    n_gaussian: int
    gaps: Gaps | None
    #: An order in which rows that are near in space tend to be near.
    order: Indices


class Model(NamedTuple):
    """The priors, with NaN for a number that is learnt, and the moves to make."""

    hyperprior: Hyperprior
    discount: float
    concentration: float
    dof: float
    has_outliers: bool
    n_split_merges: int


class State(NamedTuple):
    """Labels from −1 to K − 1, K, the hyperparameters, and the values in the gaps."""

    labels: Indices
    n_clusters: int
    concentration: float
    discount: float
    tail: float
    h: Array
    fills: Array
    scales: Array
    n_outliers: int = 0
    #: log p(X, labels | the hyperparameters), with the gaps filled.
    log_joint: float = np.nan


class _Trace(NamedTuple):
    n_clusters: int
    n_outliers: int
    concentration: float
    discount: float
    inverse_dof: float
    log_joint: float


class _PerRow(NamedTuple):
    labels: NDArray[np.int32]
    hyperparameters: Array
    fills: Array
    scales: Array


def take_turns(
    starts: list[State], rng: Rng, rows: Rows, model: Model
) -> tuple[State, None]:
    """Give each chain the next of these."""
    return deepcopy(starts[chain_number(rng) % len(starts)]), None


def step(rng: Rng, state: State, rows: Rows, model: Model, tuning: None) -> State:
    """Redraw the prior, any scales and gaps, then the partition, and then α and d."""
    labels, K, alpha, d, tail, h, fills, scales = state[:8]
    family, n, D = build_family(model.hyperprior, h), len(labels), rows.n_gaussian
    values, backgrounds = rows.values, rows.backgrounds
    if tail > 0 or len(fills):
        values = augmented(rows.values, D, fills, scales)
    # Starting each sweep from the labels keeps rounding errors from building up.
    room = K + model.n_split_merges + _SPARE_CLUSTERS
    stats = label_statistics(family, values, labels, room)
    in_use = Statistics(stats.counts[:K], stats.sums[:K])
    resample(model.hyperprior, rng, in_use, h)
    family = build_family(model.hyperprior, h)
    learns_tail = math.isnan(model.dof)
    proposed = propose_tail(rng, tail, n * D) if learns_tail else tail
    if max(tail, proposed) > 0 or len(fills):
        theta = posterior_draws(rng, family, in_use)
        proposed = draw_scales(
            rng,
            model.hyperprior,
            h,
            theta,
            values,
            D,
            labels,
            scales,
            tail,
            proposed,
            learns_tail,
        )
        family = build_family(model.hyperprior, h)
        _impute_any(
            rng, family, theta, in_use.counts, values, rows.gaps, state, proposed
        )
        values = augmented(rows.values, D, fills, scales)
        stats = label_statistics(family, values, labels, room)
    tail = proposed
    # The clusters' densities lack w^(D/2), so it comes off the outliers' too.
    log_factor = 0.0
    if tail > 0:
        backgrounds = backgrounds.copy()
        for t in range(n):
            log = D / 2 * math.log(scales[t])
            backgrounds[t], log_factor = backgrounds[t] - log, log_factor + log
    clusters = collapse(family, stats)
    members = np.empty((2, n + 1), np.intp)
    for _ in range(model.n_split_merges if n > 1 else 0):
        split_merge(
            rng, family, values, rows.order, labels, clusters, alpha, d, members
        )
    t = int(n == 1)
    while t < n:
        scratch = np.zeros((SCRATCH_ROWS, room + 2))
        t = gibbs(
            rng, family, values, backgrounds, labels, clusters, alpha, d, t, scratch
        )
        if t < n:
            room *= 2
            clusters = collapse(family, label_statistics(family, values, labels, room))
    sizes, n_outliers, log_joint = _renumber(labels, clusters, backgrounds)
    if math.isnan(model.concentration):
        alpha = draw_concentration(rng, alpha, d, len(sizes), n - n_outliers)
    if math.isnan(model.discount):
        alpha, d = draw_discount(rng, alpha, d, sizes, math.isnan(model.concentration))
    log_joint += partition_log_probability(sizes, alpha, d)
    if model.has_outliers:
        log_joint += outliers.log_evidence(n_outliers, n - n_outliers)
    log_joint += log_factor + _of_outliers_with_gaps(labels, rows.gaps, scales, D)
    return State(
        labels, len(sizes), alpha, d, tail, h, fills, scales, n_outliers, log_joint
    )


@jitable
def _impute_any(
    rng: Rng,
    family: Family,
    theta: Parameters,
    counts: Array,
    values: Array,
    gaps: Gaps | None,
    state: State,
    tail: float,
) -> None:
    """With no gaps, numba compiles none of this."""
    if gaps is not None:
        labels, _, alpha, d, _, _, fills, scales = state[:8]
        impute(
            rng,
            family,
            theta,
            counts,
            values,
            gaps,
            labels,
            fills,
            scales,
            tail,
            alpha,
            d,
        )


@jitable
def _of_outliers_with_gaps(
    labels: Indices, gaps: Gaps | None, scales: Array, D: int
) -> float:
    total = 0.0
    if gaps is not None:
        for g, t in enumerate(gaps.positions):
            if labels[t] < 0:
                total += gaps.backgrounds[g] - D / 2 * math.log(scales[t])
    return total


@jitable
def _renumber(
    labels: Indices, clusters: Clusters, backgrounds: Array
) -> tuple[Array, int, float]:
    """Number the clusters from 0. Return their sizes, the outliers, and log p(X)."""
    sizes = np.empty(len(clusters.counts))
    ranks = np.empty(len(clusters.counts), np.intp)
    K, n_outliers, total = 0, 0, 0.0
    for k, count in enumerate(clusters.counts):
        if count:
            total += clusters.log_marginals[k]
            sizes[K], ranks[k], K = count, K, K + 1
    for t in range(len(labels)):
        if labels[t] >= 0:
            labels[t] = ranks[labels[t]]
        else:
            n_outliers += 1
            total += backgrounds[t] if backgrounds[t] > -np.inf else 0.0
    return sizes[:K], n_outliers, total


def record(state: State, rows: Rows, model: Model, tuning: None) -> Record:
    """Note what does not depend on the clusters' numbering, and the rest as per-row."""
    # Chains that agree on one partition must not differ by rounding.
    log_joint = np.rint(1e4 * state.log_joint) / 1e4
    trace = _Trace(
        state.n_clusters,
        state.n_outliers,
        state.concentration,
        state.discount,
        max(state.tail, 0.0),
        log_joint,
    )
    return Record(
        trace,
        _PerRow(state.labels.astype(np.int32), state.h, state.fills, state.scales),
        (),
    )


def sampler(starts: list[State]) -> Sampler:
    """Return the sampler whose chains start from these states, by turns."""
    return Sampler(
        name="Dirichlet process mixture",
        version=3,
        initialise=partial(take_turns, starts),
        step=step,
        record=record,
        compiled=True,
        advice="A larger n_split_merges helps chains that are stuck on other clusters.",
        max_kept=250,
    )
