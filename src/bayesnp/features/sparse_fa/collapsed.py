"""Sampling sparse loadings, one column of X at a time, with the scores integrated out.

X's columns are the buffet's customers, and the factors are its dishes. Given the other
columns, the scores have means M, (K, N), and one covariance V. So a column with the
loadings g and the noise ψ is N(gM, v), where v = gVg + ψ. With v held, that is a linear
regression. Each move therefore holds v, and lets ψ take up the change in gVg.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.features.ibp.columns import accept, add_row, shuffle
from bayesnp.features.sparse_fa.regression import (
    NOISE_SHAPE,
    Priors,
    count_users,
    draw_loading,
)
from bayesnp.features.sparse_fa.scores import posterior
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit
from bayesnp.numerics.linalg import low_rank_root

_FAST = {"contract", "reassoc"}


class Scores(NamedTuple):
    """M, V and C = MMᵀ, by slot. A free slot holds the prior."""

    means: Array
    covariance: Array
    gram: Array


class Column(NamedTuple):
    """For the column in hand: its errors r = x − gM, and by slot Mr and Vg."""

    errors: Array
    pulls: Array
    spreads: Array


def sweep(
    rng: Rng,
    X: Array,
    loadings: Array,
    noise: Array,
    priors: Priors,
    mass: float,
    max_factors: int,
    n_passes: int,
) -> Array:
    """Return new loadings, (D, K), and overwrite the noise variances.

    X is (D, N), with no gaps and less its intercept. Only N and XXᵀ matter, so a root
    of that stands for a long table.
    """
    D, N = X.shape
    if N > D:
        X = np.ascontiguousarray(low_rank_root(X @ X.T)[0])
    for births in rng.poisson(mass / D, (n_passes, D)):
        K = loadings.shape[1]
        size = min(K + int(births.sum()), max_factors)
        G = np.zeros((D, size))
        G[:, :K] = loadings
        M, V = posterior(X, G, noise)
        users = _sweep(rng, X, N, G, noise, Scores(M, V, M @ M.T), priors, births)
        loadings = G.compress(users, axis=1)
    return loadings


@njit(fastmath=_FAST)
def _sweep(
    rng: Rng,
    X: Array,
    N: int,
    G: Array,
    noise: Array,
    scores: Scores,
    priors: Priors,
    births: Indices,
) -> Indices:
    """Visit each column in turn, and return how many use each slot."""
    (D, K), (_, V, C) = G.shape, scores
    pulls, spreads, newborn = np.empty(K), np.empty(K), np.empty(K)
    column = Column(np.empty(X.shape[1]), pulls, spreads)
    order, others = np.zeros(K, np.intp), np.zeros(K, np.intp)
    for k in range(K):
        others[k] = count_users(G.T, k)
    for d in range(D):
        g, rate = G[d], priors.rates[d]
        squares, explained = _measure(X[d], g, scores, column)
        _update(scores, column, squares, -1 / (noise[d] - explained))
        squares, explained = _measure(X[d], g, scores, column)
        total = noise[d] + explained
        shuffle(rng, order, K)
        for k in range(K):
            others[k] -= g[k] != 0
        for i in range(K):
            k = int(order[i])
            if not others[k]:
                continue
            old = g[k]
            # Under a fixed noise v must change, so propose at its value for gₖ = 0.
            assumed = total
            if priors.is_fixed:
                assumed += old * (old * V[k, k] - 2 * spreads[k])
            power, pull = C[k, k] / assumed, (pulls[k] + old * C[k, k]) / assumed
            odds = others[k] / (D - others[k])
            change = draw_loading(rng, power, pull, priors.slab, odds) - old
            if not change:
                continue
            growth = change * (2 * spreads[k] + change * V[k, k])
            new_squares = squares + change * (change * C[k, k] - 2 * pulls[k])
            if priors.is_fixed:
                gain = _fit(N, new_squares, total + growth) - _fit(N, squares, total)
                gain += (new_squares - squares) / (2 * assumed)
            else:
                gain = _prior_gain(noise[d], noise[d] - growth, rate)
            if accept(rng, gain):
                g[k], squares = old + change, new_squares
                total += growth * priors.is_fixed
                noise[d] -= growth * (not priors.is_fixed)
                add_row(pulls, -change, C, k)
                add_row(spreads, change, V, k)

        # A singleton's scores have their prior, so it only adds its square to v.
        n_new, room, growth = births[d], 0, 0.0
        for k in range(K):
            if not others[k]:
                newborn[k] = 0.0
                if room < n_new:
                    newborn[k] = math.sqrt(priors.slab) * rng.standard_normal()
                room, growth = room + 1, growth + newborn[k] ** 2 - g[k] ** 2
        if priors.is_fixed:
            gain = _fit(N, squares, total + growth) - _fit(N, squares, total)
        else:
            gain = _prior_gain(noise[d], noise[d] - growth, rate)
        if n_new <= room and accept(rng, gain):
            noise[d] -= growth * (not priors.is_fixed)
            for k in range(K):
                if not others[k]:
                    g[k] = newborn[k]

        squares, explained = _measure(X[d], g, scores, column)
        _update(scores, column, squares, 1 / (noise[d] + explained))
        for k in range(K):
            others[k] += g[k] != 0
    return others


@in_loop
def _fit(n: int, squares: float, variance: float) -> float:
    return -(n * math.log(variance) + squares / variance) / 2


@in_loop
def _prior_gain(old: float, new: float, rate: float) -> float:
    """Return the change in the log prior density of a noise variance."""
    if new <= 0:
        return -np.inf
    return (NOISE_SHAPE + 1) * math.log(old / new) + rate * (1 / old - 1 / new)


@njit(fastmath=_FAST, _nrt=False)
def _measure(x: Array, g: Array, scores: Scores, column: Column) -> tuple[float, float]:
    """Fill ``column``, and return r·r and gVg."""
    (M, V, _), (r, pulls, spreads) = scores, column
    squares, explained = 0.0, 0.0
    for n in range(len(x)):
        r[n] = x[n]
    for k in range(len(g)):
        if g[k]:
            add_row(r, -g[k], M, k)
    for n in range(len(x)):
        squares += r[n] * r[n]
    for k in range(len(g)):
        pull, spread = 0.0, 0.0
        for n in range(len(x)):
            pull += M[k, n] * r[n]
        for j in range(len(g)):
            spread += V[k, j] * g[j]
        pulls[k], spreads[k] = pull, spread
        explained += g[k] * spread
    return squares, explained


@njit(fastmath={"contract"}, _nrt=False)
def _update(scores: Scores, column: Column, squares: float, gain: float) -> None:
    """Add a column, with the gain 1 / (ψ + gVg), or take it out: −1 / (ψ − gVg)."""
    (M, V, C), (r, pulls, spreads) = scores, column
    for k in range(len(pulls)):
        step = gain * spreads[k]
        for n in range(len(r)):
            M[k, n] += step * r[n]
        pull = gain * (pulls[k] + step * squares)
        for j in range(len(pulls)):
            V[k, j] -= gain * (spreads[k] * spreads[j])  # So that V stays symmetric.
            C[k, j] += step * pulls[j] + pull * spreads[j]
