"""Loops over rows and groups, written once and compiled for each family."""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnp.families.base import (
    Clusters,
    Family,
    Parameters,
    Statistics,
    add,
    log_density,
)
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import as_index, by_method, glue, in_loop, jitable, lean
from bayesnp.numerics.jit import njit

Labels = NDArray[np.signedinteger]

shape = by_method(Family.shape)
parameter_shape = by_method(Family.parameter_shape)
add_expected = by_method(Family.add_expected)
log_stretch = by_method(Family.log_stretch)
prepare = by_method(Family.prepare)
log_predictive = by_method(Family.log_predictive)
write_screen = by_method(Family.write_screen)
screen_row = by_method(Family.screen_row)
update = by_method(Family.update)
augment = by_method(Family.augment)
log_marginal = by_method(Family.log_marginal, allocates=True)
sample_into = by_method(Family.sample_parameters, allocates=True)

# A share of a row below this changes no sum.
_LEAST_SHARE = 1e-17
_MAX_NUMBERS = 10**8


@jitable
def empty_statistics(family: Family, K: int) -> Statistics:
    """Return the statistics of K groups with no rows."""
    P, Q = shape(family)
    return Statistics(np.zeros(K), np.zeros((K, P, Q)))


@njit
def log_marginals(family: Family, stats: Statistics) -> Array:
    """Return each group's log marginal likelihood."""
    logs = np.empty(len(stats.counts))
    for k in range(len(logs)):
        logs[k] = log_marginal(family, stats, k)
    return logs


@njit
def log_densities(family: Family, theta: Parameters, rows: Array) -> Array:
    """Return each row's log density under each θ, (n, K). A missing row has 0."""
    logs = np.zeros((len(rows), len(theta.log_constants)))
    for t in range(len(rows)):
        if not math.isnan(rows[t, 0]):
            for k in range(logs.shape[1]):
                logs[t, k] = log_density(family, theta, k, rows, t)
    return logs


@njit
def soft_statistics(
    family: Family, theta: Parameters, rows: Array, shares: Array
) -> Statistics:
    """Return the statistics of groups that have these shares of the rows, (n, K)."""
    stats = empty_statistics(family, shares.shape[1])
    counts, sums = stats
    for t in range(len(rows)):
        if not math.isnan(rows[t, 0]):
            for k in range(len(counts)):
                if shares[t, k] > _LEAST_SHARE:
                    counts[k] += shares[t, k]
                    add_expected(family, theta, sums, k, rows, t, shares[t, k])
    return stats


@njit
def expected_statistics(
    family: Family, theta: Parameters, rows: Array, labels: Labels
) -> Statistics:
    """Return the same for rows that each lie wholly in one group."""
    stats = empty_statistics(family, len(theta.log_constants))
    for t in range(len(rows)):
        if not math.isnan(rows[t, 0]):
            stats.counts[labels[t]] += 1
            add_expected(family, theta, stats.sums, as_index(labels[t]), rows, t, 1.0)
    return stats


@njit
def sample_parameters(
    rng: Rng, family: Family, stats: Statistics, groups: Indices, kept: Parameters
) -> Parameters:
    """Return ``kept``, and then a draw of θ for each of these groups."""
    (P, Q), n_kept = parameter_shape(family), len(kept.log_constants)
    K = n_kept + len(groups)
    constants, coefficients = np.empty(K), np.empty((K, P, Q))
    for k in range(K):
        if k < n_kept:
            constants[k] = kept.log_constants[k]
            copy_matrix(kept.coefficients, k, coefficients, k)
        else:
            group, out = groups[k - n_kept], coefficients[k]
            constants[k] = sample_into(family, rng, stats, group, out)
    return Parameters(constants, coefficients)


@njit
def augmented(
    rng: Rng, family: Family, theta: Parameters, rows: Array, labels: Labels
) -> Array:
    """Return the rows with their gaps and mixing scales drawn, given each one's θ."""
    values = rows.copy()
    for t in range(len(rows)):
        if not math.isnan(rows[t, 0]):
            augment(family, rng, theta, as_index(labels[t]), values, t)
    return values


@glue
def no_parameters() -> Parameters:
    """Return the parameters of no groups."""
    return Parameters(np.zeros(0), np.zeros((0, 0, 0)))


@glue
def with_prior_draws(rng: Rng, family: Family, theta: Parameters, n: int) -> Parameters:
    """Return θ, and then n draws from the prior."""
    empty = empty_statistics(family, 1)
    return sample_parameters(rng, family, empty, np.zeros(n, np.intp), theta)


@glue
def posterior_draws(rng: Rng, family: Family, stats: Statistics) -> Parameters:
    """Return a draw of θ for every group."""
    groups = np.arange(len(stats.counts))
    return sample_parameters(rng, family, stats, groups, no_parameters())


@njit
def label_statistics(family: Family, rows: Array, labels: Labels, K: int) -> Statistics:
    """Return the statistics of the K groups that these labels make. −1 is in none."""
    P, Q = shape(family)
    if K * P * Q > _MAX_NUMBERS:
        raise ValueError(
            "The clusters are past the limit of 100,000,000 numbers. Use fewer "
            "columns, or a prior that expects broader clusters."
        )
    stats = empty_statistics(family, K)
    counts, sums = stats
    for t in range(len(rows)):
        if labels[t] >= 0 and not math.isnan(rows[t, 0]):
            counts[labels[t]] += 1
            add(family, sums, as_index(labels[t]), rows, t, 1.0)
    return stats


@njit
def collapse(family: Family, stats: Statistics) -> Clusters:
    """Integrate out each group's parameters. The statistics are overwritten."""
    (counts, sums), (K, _, Q) = stats, stats.sums.shape
    logs, normalisers, constants = np.empty(K), np.zeros(K), np.zeros((K, 2))
    clusters = Clusters(counts, logs, sums, normalisers, constants, np.empty(Q))
    for k in range(K):
        if k and not counts[k] and not counts[k - 1]:
            copy_cluster(clusters, k - 1, k)
        else:
            logs[k] = log_marginal(family, stats, k)
            prepare(family, clusters, k)
    return clusters


def cluster_rows(
    family: Family, rows: Array, labels: Indices, n_empty: int
) -> Clusters:
    """Return the clusters that these labels make, and then some empty ones."""
    K = int(labels.max()) + 1 + n_empty
    return collapse(family, label_statistics(family, rows, labels.astype(np.intp), K))


@njit
def log_predictives(family: Family, clusters: Clusters, rows: Array) -> Array:
    """Return each new row's log predictive density in each cluster, (n, K)."""
    logs = np.empty((len(rows), len(clusters.counts)))
    for t in range(len(rows)):
        for k in range(logs.shape[1]):
            logs[t, k] = log_predictive(family, clusters, k, rows, t, 0)
    return logs


@in_loop
def move_row(
    family: Family, clusters: Clusters, k: int, rows: Array, t: int, sign: int
) -> None:
    """Add row t to cluster k, or with a sign of −1 remove it."""
    clusters.counts[k] += sign
    clusters.log_marginals[k] += sign * update(family, clusters, k, rows, t, sign)


@lean
def copy_cluster(clusters: Clusters, source: int, target: int) -> None:
    """Overwrite one cluster with another."""
    counts, logs, posteriors, normalisers, constants, _ = clusters
    counts[target], logs[target] = counts[source], logs[source]
    normalisers[target] = normalisers[source]
    for inside in range(2):
        constants[target, inside] = constants[source, inside]
    copy_matrix(posteriors, source, posteriors, target)


@in_loop
def copy_matrix(source: Array, j: int, target: Array, k: int) -> None:
    """Do ``target[k] = source[j]``, which would take seconds longer to compile."""
    for p in range(source.shape[1]):
        for q in range(source.shape[2]):
            target[k, p, q] = source[j, p, q]
