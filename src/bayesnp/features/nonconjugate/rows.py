"""Moves within a row of Z, given the weights: flips, swaps, births and deaths.

Z holds floats: zero where a row lacks a feature, and elsewhere a draw from the
distribution of its values, which for a binary matrix is always one. The slots are as in
:mod:`bayesnp.features.ibp.columns`.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesnp.features.ibp.columns import accept, add_row, shuffle
from bayesnp.features.nonconjugate.distributions import (
    ONE,
    Distribution,
    draw,
    log_density,
)
from bayesnp.features.nonconjugate.entries import log_term
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

_BIRTH_PROBABILITY, _N_TRIES, _N_NUDGES = 0.1, 12, 3


class Row(NamedTuple):
    """What the moves overwrite. ``fits`` has the present terms of the row in hand."""

    Z: Array  # (N, slots)
    weights: Array  # (slots, D)
    totals: Array  # (N, D)
    fits: Array  # (D,)
    new_fits: Array  # (D,)


def sweep(
    rng: Rng,
    terms: Any,
    Z: Array,
    weights: Array,
    totals: Array,
    distributions: tuple[Distribution, Distribution],
    mass: float,
    max_features: int,
    n_passes: int,
    flips: bool,
) -> tuple[Array, Array]:
    """Move each row of Z, and return it with its weights. ``totals`` is kept in step.

    ``distributions`` are those of Z's values and of the weights. Without ``flips``,
    there are only births and deaths.
    """
    (N, K), D = Z.shape, weights.shape[1]
    row = Row(
        np.zeros((N, max_features)),
        np.zeros((max_features, D)),
        totals,
        *np.empty((2, D)),
    )
    counts, order = np.zeros((2, max_features), np.intp)
    row.Z[:, :K], row.weights[:K], counts[:K] = Z, weights, np.count_nonzero(Z, axis=0)
    visits, odds = np.tile(np.arange(N), n_passes), np.zeros(max_features)
    _sweep(rng, terms, row, visits, counts, order, odds, K, flips, *distributions, mass)
    used = np.flatnonzero(counts)
    return row.Z.take(used, axis=1), row.weights[used]


def decode(
    terms: Any, weights: Array, intercept: Array, shares: Array, values: Distribution
) -> Array:
    """Return the mean of each row of Z, given the weights and the features' shares.

    Every row uses the same random numbers, so its answer depends on no other row.
    """
    N, (K, D) = len(terms.X), weights.shape
    totals, order = np.tile(intercept, (N, 1)), np.zeros(K, np.intp)
    row = Row(np.zeros((N, K)), np.array(weights, order="C"), totals, *np.empty((2, D)))
    means, odds = np.zeros((N, K)), shares / (1 - shares)
    for n in range(N):
        _decode(np.random.default_rng(0), terms, row, n, odds, order, values, means[n])
    return means


@in_loop
def _propose(
    terms: Any, row: Row, n: int, k: int, at_k: float, j: int, at_j: float, least: float
) -> None:
    """Add to two entries of a row, if its log likelihood gains more than ``least``."""
    Z, W, totals, fits, new_fits = row
    before, gain = (Z[n, k], Z[n, j]), 0.0
    Z[n, k] += at_k
    Z[n, j] += at_j
    for d in range(len(fits)):
        change = at_k * W[k, d] + at_j * W[j, d]
        if change:
            new_fits[d] = log_term(terms, n, d, totals[n, d] + change, Z, W)
            gain += new_fits[d] - fits[d]
    if gain > least:
        for d in range(len(fits)):
            change = at_k * W[k, d] + at_j * W[j, d]
            if change:
                totals[n, d] += change
                fits[d] = new_fits[d]
    else:
        Z[n, k], Z[n, j] = before


@njit
def _move_entries(
    rng: Rng,
    terms: Any,
    row: Row,
    n: int,
    odds: Array,
    order: Indices,
    width: int,
    values: Distribution,
) -> None:
    """Propose to flip each entry, to swap it with another, and to nudge its value.

    ``odds`` are the prior odds of having each slot. One with odds of zero is not
    shared, and is only nudged. A swap lets a row pass between two like features.
    """
    Z, is_real = row.Z, values.kind != ONE
    for d in range(len(row.fits)):
        row.fits[d] = log_term(terms, n, d, row.totals[n, d], Z, row.weights)
    shuffle(rng, order, width)
    for place in range(width):
        k = order[place]
        for move in range(2 + _N_NUDGES * is_real):
            z, j, at_j = Z[n, k], k, 0.0
            if move == 0 and odds[k]:
                at_k, prior = (-z, 1 / odds[k]) if z else (draw(rng, values), odds[k])
                log_prior = np.log(prior)
            elif move == 1 and odds[k]:
                j = int(rng.random() * width)
                if not odds[j] or (z == 0) == (Z[n, j] == 0):
                    continue
                sign = -1.0 if is_real and rng.random() < 0.5 else 1.0
                at_k, at_j = sign * Z[n, j] - z, sign * z - Z[n, j]
                log_prior = np.log(odds[j] / odds[k] if z else odds[k] / odds[j])
            elif move > 1 and z:
                at_k = rng.standard_normal() * np.exp(-4 * rng.random())
                log_prior = log_density(values, z + at_k) - log_density(values, z)
            else:
                continue
            least = -rng.standard_exponential() - log_prior
            _propose(terms, row, n, k, at_k, j, at_j, least)


@njit
def _weigh(
    rng: Rng,
    terms: Any,
    row: Row,
    n: int,
    k: int,
    value: float,
    distribution: Distribution,
    is_birth: bool,
) -> float:
    """Estimate the log of the likelihood with a singleton, over that without it.

    The row must be without it. Each weight is averaged over several tries from the
    prior. A birth keeps one of them, in proportion to its likelihood, and a death
    counts the present weight as one. That makes the pair of moves exact.
    """
    Z, W, log_ratio = row.Z, row.weights, 0.0
    for d in range(W.shape[1]):
        total, top, summed = row.totals[n, d], -np.inf, 0.0
        without = log_term(terms, n, d, total, Z, W)
        for attempt in range(_N_TRIES):
            w = draw(rng, distribution) if is_birth or attempt else W[k, d]
            fit = log_term(terms, n, d, total + value * w, Z, W) if w else without
            if fit > top:
                top, summed = fit, summed * np.exp(top - fit)
            share = np.exp(fit - top) if fit < top else 1.0
            summed += share
            if is_birth and rng.random() * summed < share:
                W[k, d] = w
        log_ratio += top + np.log(summed / _N_TRIES) - without
    return log_ratio


@njit
def _sweep(
    rng: Rng,
    terms: Any,
    row: Row,
    visits: Indices,
    others: Indices,
    order: Indices,
    odds: Array,
    width: int,
    flips: bool,
    values: Distribution,
    distribution: Distribution,
    mass: float,
) -> None:
    Z, N = row.Z, len(row.Z)
    for n in visits:
        for k in range(width):
            others[k] -= Z[n, k] != 0
            odds[k] = others[k] / (N - others[k])
        in_use = Row(Z, row.weights[: width + 1], row.totals, row.fits, row.new_fits)
        if flips:
            _move_entries(rng, terms, in_use, n, odds, order, width, values)

        # A birth takes the first free slot, and a death a singleton at random.
        is_birth, n_singletons, k = rng.random() < _BIRTH_PROBABILITY, 0, -1
        for j in range(min(width + 1, len(others))):
            if not others[j] and Z[n, j]:
                n_singletons += 1
                k = j if not is_birth and rng.random() * n_singletons < 1 else k
            elif not others[j] and is_birth and k < 0:
                k = j
        if k >= 0:
            value = draw(rng, values) if is_birth else Z[n, k]
            add_row(row.totals[n], -Z[n, k], row.weights, k)
            Z[n, k] = 0.0
            # The number of singletons is Poisson(α / N).
            prior = mass / N / (n_singletons + is_birth) * (1 / _BIRTH_PROBABILITY - 1)
            gain = np.log(prior)
            gain += _weigh(rng, terms, in_use, n, k, value, distribution, is_birth)
            if accept(rng, gain if is_birth else -gain) == is_birth:
                Z[n, k], width = value, max(width, k + 1)
                add_row(row.totals[n], value, row.weights, k)
        for k in range(width):
            others[k] += Z[n, k] != 0


@njit
def _decode(
    rng: Rng,
    terms: Any,
    row: Row,
    n: int,
    odds: Array,
    order: Indices,
    values: Distribution,
    mean: Array,
) -> None:
    for sweep in range(-100, 400):
        _move_entries(rng, terms, row, n, odds, order, len(odds), values)
        if sweep >= 0:
            add_row(mean, 1.0, row.Z, n)
    for k in range(len(mean)):
        mean[k] /= 400
