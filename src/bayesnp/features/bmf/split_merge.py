"""Metropolis–Hastings moves on whole features, with their weights integrated out.

Several sets of binary columns can fit equally well: a and b do what a ∧ b, a ∧ ¬b and
¬a ∧ b do, and with the offsets a does what ¬a does. Changing one entry at a time never
gets from one to another. Each proposal here takes a few columns, and returns new ones
with log q(old | new) − log q(new | old), or None if it does not apply.
"""

import math

import numpy as np
from scipy.special import betaln, digamma

from bayesnp.features.bmf.entries import products
from bayesnp.features.bmf.weights import Given, posterior
from bayesnp.features.ibp.columns import Binary, accept, log_prior
from bayesnp.numerics.arrays import Array, Rng

Proposal = tuple[Binary, float] | None
_N_BYSTANDERS = 2


def split(rng: Rng, U: Binary) -> Proposal:
    """Take some rows that have all of these features out of them, into a new one.

    With no features, this is a birth. The number of rows m has a probability ∝ 1 / m.
    """
    if not len(overlap := np.flatnonzero(U.all(axis=1))):
        return None
    sums = np.cumsum(1 / np.arange(1, len(overlap) + 1))
    size = 1 + int(np.searchsorted(sums, rng.random() * sums[-1]))
    piece = np.zeros((len(U), 1), bool)
    piece[rng.choice(overlap, size, replace=False)] = True
    return np.hstack([U ^ piece, piece]), -_log_probability(size, len(overlap))


def merge(rng: Rng, U: Binary) -> Proposal:
    """Undo a split: give the last feature's rows all of the others in its place."""
    others, piece = U[:, :-1], U[:, -1:]
    if (others & piece).any():
        return None
    merged = others | piece
    return merged, _log_probability(int(piece.sum()), int(merged.all(axis=1).sum()))


def toggle(rng: Rng, U: Binary) -> Proposal:
    """Flip the first feature in the rows that have all of the others, if any."""
    new = U.copy()
    new[:, 0] ^= U[:, 1:].all(axis=1)
    return new, 0.0


def _log_probability(size: int, n_rows: int) -> float:
    harmonic = digamma(n_rows + 1) + np.euler_gamma
    return betaln(size, n_rows - size + 1) - math.log(harmonic)


# Each proposal with the number of columns that it takes. Its reverse is as likely.
MOVES = [(split, 0), (merge, 1), (split, 1), (merge, 2), (split, 2), (merge, 3)]
MOVES += [(toggle, 1), (toggle, 2)]


def split_merge(
    rng: Rng,
    given: Given,
    U: Binary,
    W: Array,
    residuals: Array,
    mass: float,
    max_features: int,
) -> tuple[Binary, Array, Array]:
    """Make one proposal, and return U, W and the residuals, offsets left in.

    A few other features have their weights integrated out too, to take up any slack.
    """
    (N, K), (propose, n_old) = U.shape, MOVES[rng.integers(len(MOVES))]
    order = rng.permutation(K)
    if n_old > K or not (proposal := propose(rng, U[:, order[:n_old]])):
        return U, W, residuals
    new, log_ratio = proposal
    new_K = K - n_old + new.shape[1]
    if new_K > max_features or not new.any(axis=0).all():
        return U, W, residuals
    freed, rest = np.split(order, [n_old + _N_BYSTANDERS])
    old, new = U.take(freed, axis=1), np.hstack([new, U[:, freed[n_old:]]])
    # There are K! / (K − n)! ways to choose n columns in order.
    log_ratio += math.lgamma(K + 1) - math.lgamma(new_K + 1)
    log_ratio += log_prior(new.sum(axis=0), N, mass) - log_prior(
        old.sum(axis=0), N, mass
    )
    targets = residuals + fit(given, old, W[freed])
    before, after = (posterior(given, each, targets) for each in (old, new))
    if not accept(rng, log_ratio + after.log_evidence - before.log_evidence):
        return U, W, residuals
    drawn = after.weights(rng.standard_normal((new.shape[1], W.shape[1])))
    U, W = np.hstack([new, U[:, rest]]), np.vstack([drawn, W[rest]])
    return np.ascontiguousarray(U), W, targets - fit(given, new, drawn)


def fit(given: Given, U: Binary, W: Array) -> Array:
    """Return UWVᵀ at each entry."""
    return products(given.entries, np.ascontiguousarray(U), W @ given.V.T)
