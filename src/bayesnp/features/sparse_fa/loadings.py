"""Gibbs sampling of sparse loadings, one column of X at a time.

X's columns are the buffet's customers, and the factors are its dishes. Arrays hold the
factors' ``scores`` as (K, N), the ``loadings`` as (D, K), and the data as (D, N).
"""

import numpy as np

from bayesnp.features.ibp.columns import (
    Binary,
    accept,
    add_row,
    count_singletons,
    flips,
    replace_singletons,
    shuffle,
    with_room,
)
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit


def sweep(
    rng: Rng,
    errors: Array,
    observed: Binary,
    loadings: Array,
    scores: Array,
    noise: Array,
    slab: float,
    mass: float,
    max_factors: int,
) -> tuple[Array, Array]:
    """Redraw each column's factors, and return the loadings and the scores.

    ``errors`` are the present residuals, and are overwritten. ``noise``, of shape (D,),
    and ``slab`` are the variances of the noise and of a loading that is not zero.
    """
    K = len(scores)
    slots, counts = with_room(loadings != 0, max_factors)
    G, F = np.zeros(slots.shape), np.empty((max_factors, scores.shape[1]))
    G[:, :K], F[:K] = loadings, scores
    _sweep(rng, errors, observed, slots, counts, G, F, K, noise, slab, mass)
    return G.compress(counts > 0, axis=1), F[counts > 0]


@njit(fastmath={"contract", "reassoc"})
def _sweep(
    rng: Rng,
    errors: Array,
    observed: Binary,
    slots: Binary,
    others: Indices,
    G: Array,
    F: Array,
    width: int,
    noise: Array,
    slab: float,
    mass: float,
) -> None:
    """Draw shared factors with the loading integrated out, then replace singletons.

    A singleton's scores are integrated out, which adds its squared loading to the
    column's noise. Entries that are not seen take no part in either.
    """
    (D, N), order = errors.shape, np.zeros(len(others), np.intp)
    newborn = np.empty(len(others))
    shuffle(rng, order, width)
    for d in range(D):
        e, z, g = errors[d], slots[d], G[d]
        for k in order[:width]:
            others[k] -= z[k]
            if not others[k]:
                continue
            power, pull = 0.0, 0.0
            for n in range(N):
                power += observed[d, n] * F[k, n] ** 2
                pull += observed[d, n] * F[k, n] * e[n]
            precision = power / noise[d] + 1 / slab
            mean = (pull + g[k] * power) / noise[d] / precision
            gain = (precision * mean**2 - np.log(precision * slab)) / 2
            odds = others[k] / (D - others[k])
            z[k] ^= flips(rng, z[k], odds, -gain if z[k] else gain)
            new = mean + rng.standard_normal() / np.sqrt(precision) if z[k] else 0.0
            if new != g[k]:
                add_row(e, g[k] - new, F, k)
                g[k] = new

        n_singletons, room = count_singletons(z, others, width)
        n_new = rng.poisson(mass / D)
        if n_singletons + n_new and n_new <= room:
            before, after, squares, n_observed = noise[d], noise[d], 0.0, 0
            for k in range(width):
                if z[k] and not others[k]:
                    add_row(e, g[k], F, k)
                    before += g[k] ** 2
            for j in range(n_new):
                newborn[j] = np.sqrt(slab) * rng.standard_normal()
                after += newborn[j] ** 2
            for n in range(N):
                squares += observed[d, n] * e[n] ** 2
                n_observed += observed[d, n]
            loss = n_observed * np.log(after / before) + squares * (
                1 / after - 1 / before
            )
            if accept(rng, -loss / 2):
                width = replace_singletons(z, others, width, n_new)
                shuffle(rng, order, width)
                for k in range(width):
                    if not others[k]:
                        n_new -= z[k]
                        g[k] = newborn[n_new] if z[k] else 0.0
                        if z[k]:
                            after = _draw_singletons(
                                rng, F[k], e, observed[d], g[k], after
                            )
        for k in range(width):
            others[k] += z[k]


@njit
def _draw_singletons(
    rng: Rng, f: Array, e: Array, observed: Binary, g: float, total: float
) -> float:
    """Draw f, and take gf out of e, whose variance is total. Return what is left."""
    left = max(total - g**2, 0.0)
    for n in range(len(f)):
        f[n] = rng.standard_normal()
        if observed[n]:
            f[n] = g * e[n] / total + np.sqrt(left / total) * f[n]
            e[n] -= g * f[n]
    return left
