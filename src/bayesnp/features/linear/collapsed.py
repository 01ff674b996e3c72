"""Accelerated conjugate Gibbs sampling (Doshi-Velez and Ghahramani 2009).

The weights are integrated out, but their posterior (M, S) is carried from row to row.
Without row n it predicts N(xₙ; zₙM, σ²(1 / λₙ + zₙSzₙᵀ) I), for a row of precision
λₙ, which is all that its conditional needs. So a sweep costs O(NK(K + D)).
"""

import numpy as np

from bayesnp.features.ibp.columns import (
    Binary,
    accept,
    add_row,
    count_singletons,
    replace_singletons,
    shuffle,
)
from bayesnp.features.linear.weights import binary_posterior, ridges
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

# Rows are padded to a multiple of this, as the odd end of a loop is slow.
_LANES = 8


@njit
def sweep(
    rng: Rng,
    X: Array,
    observed: Binary,
    Z: Binary,
    variances: tuple[float, float],
    mass: float,
    max_features: int,
    precisions: Array,
) -> tuple[Binary, Array, Indices]:
    """Redraw each row of Z together with its entries of X that are not seen, in place.

    ``variances`` are those of the noise and of a weight. Returns the new Z, the
    W = [M | S] that was carried to it, and the rows of W that are in use. Each sweep
    computes W afresh at its start.
    """
    (N, D), K = X.shape, Z.shape[1]
    births, n_slots = np.zeros(N, np.intp), K
    for _ in range(rng.poisson(mass)):
        births[int(rng.random() * N)] += 1
        n_slots = min(n_slots + 1, max_features)
    ridge, start = ridges(n_slots, variances[0], variances[1]), _padded(D)
    M, root = binary_posterior(Z, X, precisions, ridge)
    S, W = root.T @ root, np.zeros((len(ridge), start + _padded(len(ridge))))
    for k in range(len(W)):
        if k <= K:
            add_row(W[k, :D], 1.0, M, k)
            add_row(W[k, start : start + K + 1], 1.0, S, k)
        else:
            W[k, start + k] = 1 / ridge[k]
    slots, counts = np.zeros((N, n_slots), np.bool_), np.zeros(n_slots, np.intp)
    for n in range(N):
        for k in range(K):
            slots[n, k] = Z[n, k]
            counts[k] += Z[n, k]
    work = np.zeros((2, len(W)), np.intp), np.zeros((3, W.shape[1]))
    given = precisions, variances[0], variances[0] / variances[1], births
    _sweep(rng, X, observed, slots, counts, K, W, work, *given)

    used, K = np.zeros(len(W), np.intp), 0
    for k in range(n_slots):
        used[K + 1] = k + 1
        K += counts[k] > 0
    pruned = np.empty((N, K), np.bool_)
    for n in range(N):
        for k in range(K):
            pruned[n, k] = slots[n, used[k + 1] - 1]
    return pruned, W, used[: K + 1]


@in_loop
def _padded(n: int) -> int:
    return (n + _LANES - 1) // _LANES * _LANES


# It allocates nothing, which spares it the counting of references.
@njit(fastmath={"contract", "reassoc"}, _nrt=False)
def _sweep(
    rng: Rng,
    X: Array,
    observed: Binary,
    slots: Binary,
    others: Indices,
    width: int,
    W: Array,
    work: tuple[Indices, Array],
    precisions: Array,
    variance: float,
    ridge: float,
    births: Indices,
) -> None:
    """Slot k is row k + 1 of W = [M | S], where a free slot holds the prior.

    Many rows keep their features. So the posterior without the row, W + g·uv, is read
    through v = zW − [x | 0], its part u = Sz and the gain g, and is written only if the
    row changes. Under it, t is to the present z what v is under W, with the part s, and
    the variance is inflated by 1 / λ + z·s.
    """
    (N, D), (lists, vectors) = X.shape, work
    order, held, v, t, mask = lists[0], lists[1], vectors[0], vectors[1], vectors[2]
    start = _padded(D)
    u, s = v[start:], t[start:]
    shuffle(rng, order, width)
    for n in range(N):
        z, n_observed, length = slots[n], 0, start + _padded(width + 1)
        for j in range(len(v)):
            v[j] = W[0, j]
        for d in range(D):
            v[d], mask[d] = v[d] - X[n, d], observed[n, d]
            n_observed += observed[n, d]
        n_held = 0
        for k in range(width):  # A branch on z[k] would often be mispredicted.
            held[n_held] = k + 1
            n_held += z[k]
            others[k] -= z[k]
        for k in held[:n_held]:
            add_row(v, 1.0, W, k)
        leverage, squares = u[0], 0.0
        for k in held[:n_held]:
            leverage += u[k]
        growth = 1 / (1 - precisions[n] * leverage)
        gain, inflation = growth * precisions[n], growth / precisions[n]
        for j in range(len(v)):
            t[j] = growth * v[j]
        for d in range(start):
            squares += mask[d] * t[d] ** 2
        changed = n_observed < D

        for i in range(width):
            k = order[i]
            if not others[k]:
                continue
            sign, pull, row = 1.0 - 2.0 * z[k], gain * u[k + 1], W[k + 1]
            new_inflation = inflation + 2 * sign * s[k + 1] + row[start + k + 1]
            new_inflation += pull * u[k + 1]
            new_squares = 0.0
            for d in range(start):
                error = t[d] + sign * (row[d] + pull * v[d])
                new_squares += mask[d] * error**2
            shrink = inflation / new_inflation
            misfit = (new_squares * shrink - squares) / (inflation * variance)
            # A change that agrees with m other rows, and loses x of the log
            # likelihood, is accepted with the probability m / ((N − m) eˣ).
            m = others[k] + z[k] * (N - 2 * others[k])
            against = (N - m) * rng.random()
            # Bounds from below on log and exp refuse most changes without either.
            x = (misfit + n_observed * (1 - shrink)) / 2
            if (6 + x * (6 + x * (3 + x))) * against > 6 * m:
                continue
            if np.exp((misfit - n_observed * np.log(shrink)) / 2) * against < m:
                z[k] = not z[k]
                inflation = new_inflation
                squares = new_squares
                changed = True
                for j in range(length):
                    t[j] += sign * (row[j] + pull * v[j])

        # A singleton's weights have their prior, so it only widens the spread.
        n_singletons, room = count_singletons(z, others, width)
        n_new = births[n]
        if n_new != n_singletons and n_new <= room:
            new_inflation = inflation + (n_new - n_singletons) / ridge
            misfit = squares * (1 / new_inflation - 1 / inflation) / variance
            if accept(
                rng, -(misfit + n_observed * np.log(new_inflation / inflation)) / 2
            ):
                width = replace_singletons(z, others, width, n_new)
                inflation, changed = new_inflation, True
                shuffle(rng, order, width)
                for k in range(width):
                    if not others[k]:
                        s[k + 1] = z[k] / ridge

        if changed:
            for d in range(D):
                if not observed[n, d]:
                    error = np.sqrt(variance * inflation) * rng.standard_normal()
                    X[n, d] += error + t[d]
                    t[d] = -error
            _exchange(W, width + 1, start, v, np.sqrt(gain), t, 1 / np.sqrt(inflation))
        for k in range(width):
            others[k] += z[k]


@njit(fastmath={"contract"}, _nrt=False)
def _exchange(
    W: Array, size: int, start: int, old: Array, a: float, new: Array, b: float
) -> None:
    """Take a row out of the posterior, with the gain a², and put one in, with b²."""
    length = start + _padded(size)
    for j in range(length):  # Scaling both factors alike keeps S symmetric.
        old[j], new[j] = a * old[j], b * new[j]
    for k in range(size):
        out, into, row = old[start + k], new[start + k], W[k]
        for j in range(length):
            row[j] = row[j] + out * old[j] - into * new[j]
