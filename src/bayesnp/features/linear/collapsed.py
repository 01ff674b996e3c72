"""Accelerated conjugate Gibbs sampling (Doshi-Velez and Ghahramani 2009).

The weights are integrated out, but their posterior (M, S) is carried from row to row.
Without row n it predicts N(xₙ; zₙM, σ²(1 + zₙSzₙᵀ) I), which is all that the row's
conditional needs. So a sweep costs O(NK(K + D)).
"""

import numpy as np

from bayesnp.features.ibp.columns import (
    Binary,
    accept,
    add_row,
    count_singletons,
    prune,
    replace_singletons,
    shuffle,
    with_room,
)
from bayesnp.features.linear.weights import design, posterior, ridges, update
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit


def sweep(
    rng: Rng,
    X: Array,
    observed: Binary,
    Z: Binary,
    variances: tuple[float, float],
    mass: float,
    max_features: int,
) -> tuple[Binary, Array, Array]:
    """Redraw each row of Z together with its entries of X that are not seen, in place.

    ``variances`` are those of the noise and of a weight. Returns the new Z, and the
    M and S that were carried to it. Each sweep computes them afresh at its start.
    """
    ridge, size = ridges(max_features, *variances), 1 + Z.shape[1]
    M, S = np.zeros((len(ridge), X.shape[1])), np.diag(1 / ridge)
    M[:size], root = posterior(design(Z), X, ridge[:size])
    S[:size, :size] = root @ root.T
    slots, counts = with_room(Z, max_features)
    work = (
        np.zeros((2, len(S)), np.intp),
        np.zeros((2, len(S))),
        np.empty((3, X.shape[1])),
    )
    rest = variances[0], ridge[1], rng.poisson(mass / len(X), len(X))
    _sweep(rng, X, observed, slots, counts, size - 1, M, S, work, *rest)
    kept = np.flatnonzero(np.append(1, counts))
    return prune(slots, counts), M[kept], S[kept][:, kept]


# It allocates nothing, which spares it the counting of references.
@njit(fastmath={"contract", "reassoc"}, _nrt=False)
def _sweep(
    rng: Rng,
    X: Array,
    observed: Binary,
    slots: Binary,
    others: Indices,
    width: int,
    M: Array,
    S: Array,
    work: tuple[Indices, Array, Array],
    variance: float,
    ridge: float,
    births: Indices,
) -> None:
    """Slot k is row k + 1 of M and S, where a free slot holds the prior.

    Most rows keep their features. So the posterior without the row, M − g·ue and
    S + g·uu, is read through u, e and the gain g, and written only if the row changes.
    Under it, the present z has the error r, with s = Sz and its variance inflated by 1
    + z·s.
    """
    (N, D), (lists, by_slot, by_column) = X.shape, work
    order, held, u, s = lists[0], lists[1], by_slot[0], by_slot[1]
    e, r, mask = by_column[0], by_column[1], by_column[2]
    shuffle(rng, order, width)
    for n in range(N):
        z, n_observed = slots[n], 0
        for d in range(D):
            e[d], mask[d] = X[n, d] - M[0, d], observed[n, d]
            n_observed += observed[n, d]
        for j in range(width + 1):
            u[j] = S[0, j]
        n_held = 0
        for k in range(width):  # A branch on z[k] would often be mispredicted.
            held[n_held] = k + 1
            n_held += z[k]
            others[k] -= z[k]
        for k in held[:n_held]:
            add_row(e, -1.0, M, k)
            for j in range(width + 1):
                u[j] += S[k, j]
        leverage, squares = u[0], 0.0
        for k in range(width):
            leverage += z[k] * u[k + 1]
        inflation = gain = 1 / (1 - leverage)
        for j in range(width + 1):
            s[j] = gain * u[j]
        for d in range(D):
            r[d] = gain * e[d]
            squares += mask[d] * r[d] ** 2
        changed = n_observed < D

        for i in range(width):
            k = order[i]
            if not others[k]:
                continue
            sign, pull = 1.0 - 2.0 * z[k], gain * u[k + 1]
            new_inflation = inflation + 2 * sign * s[k + 1] + S[k + 1, k + 1]
            new_inflation += pull * u[k + 1]
            new_squares = 0.0
            for d in range(D):
                error = r[d] - sign * (M[k + 1, d] - pull * e[d])
                new_squares += mask[d] * error**2
            shrink = inflation / new_inflation
            misfit = (new_squares * shrink - squares) / (inflation * variance)
            # A change that agrees with m other rows, and loses x of the log
            # likelihood, has the probability m / (m + (N − m) eˣ).
            m, uniform = others[k] + z[k] * (N - 2 * others[k]), rng.random()
            threshold = m * (1 - uniform) / ((N - m) * uniform)
            # Bounds from below on log and exp refuse most changes without either.
            x = (misfit + n_observed * (1 - shrink)) / 2
            if 6 + x * (6 + x * (3 + x)) > 6 * threshold:
                continue
            if np.exp((misfit - n_observed * np.log(shrink)) / 2) < threshold:
                z[k] = not z[k]
                inflation = new_inflation
                squares = new_squares
                changed = True
                for d in range(D):
                    r[d] -= sign * (M[k + 1, d] - pull * e[d])
                for j in range(width + 1):
                    s[j] += sign * (S[k + 1, j] + pull * u[j])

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
                    X[n, d] += error - r[d]
                    r[d] = error
            update(S, M, width + 1, u, e, -gain)
            update(S, M, width + 1, s, r, 1 / inflation)
        for k in range(width):
            others[k] += z[k]
