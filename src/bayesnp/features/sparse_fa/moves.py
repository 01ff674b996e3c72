"""Moves along the ridges of a factor model, where Gibbs sampling only creeps.

Turning, stretching or shifting the scores leaves the fit as it was, if the loadings
and the intercept follow. Each function overwrites the arrays that it changes.
"""

import numpy as np

from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array, Rng

# Which of two factors a column may load on.
_PATTERNS = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])[:, :, None]


def rotate(
    rng: Rng,
    X: Array,
    observed: Binary,
    loadings: Array,
    scores: Array,
    noise: Array,
    slab: float,
) -> None:
    """Propose to turn two factors' scores, with all of their loadings summed out.

    X is (D, N), less its intercept. The columns are independent once each factor has
    its stick, which given m users is Beta(m, D − m + 1).
    """
    if len(scores) < 2:
        return
    pair = rng.permutation(len(scores))[:2]
    users = np.count_nonzero(loadings[:, pair], axis=0)
    sticks = rng.beta(users, len(X) - users + 1)[:, None, None]
    log_prior = np.log(np.where(_PATTERNS, sticks, 1 - sticks)).sum(axis=0)
    held = loadings.copy()
    held[:, pair] = 0.0
    errors = (X - held @ scores) * observed

    def weigh(f: Array) -> tuple[Array, Array, Array]:
        """Return log p(X | f), its terms by pattern, and each posterior as L, L⁻¹h."""
        on, also = _PATTERNS
        gram = (f[[0, 0, 1]] * f[[0, 1, 1]]) @ observed.T / noise
        pull = f @ errors.T / noise
        first = np.sqrt(on * gram[0] + 1 / slab)
        cross = on * also * gram[1] / first
        second = np.sqrt(also * gram[2] + 1 / slab - cross**2)
        a = on * pull[0] / first
        b = (also * pull[1] - cross * a) / second
        log_weights = log_prior + (a**2 + b**2) / 2 - np.log(first * second)
        total = np.logaddexp.reduce(log_weights).sum()
        return total, log_weights, np.array([first, cross, second, a, b])

    angle = rng.uniform(-np.pi, np.pi) * rng.random() ** 2
    cos, sin = np.cos(angle), np.sin(angle)
    turned = np.array([[cos, sin], [-sin, cos]]) @ scores[pair]
    after, log_weights, parts = weigh(turned)
    if rng.standard_exponential() <= weigh(scores[pair])[0] - after:
        return
    choice = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=0)
    has = _PATTERNS[:, choice, 0]
    if has.any(axis=1).all():
        first, cross, second, a, b = parts[:, choice, np.arange(len(X))]
        b = (b + rng.standard_normal(len(X))) / second
        a = (a + rng.standard_normal(len(X)) - cross * b) / first
        loadings[:, pair], scores[pair] = (has * [a, b]).T, turned


def stretch(rng: Rng, loadings: Array, scores: Array, slab: float) -> None:
    """Propose to multiply each factor's scores by s, and divide its loadings by s."""
    (K, N), users = scores.shape, np.count_nonzero(loadings, axis=0)
    s = np.exp(1.7 * rng.standard_normal(K) / np.sqrt(N + users))
    loss = (s**2 - 1) * np.square(scores).sum(axis=1)
    loss += (s**-2 - 1) * np.square(loadings).sum(axis=0) / slab
    s[rng.standard_exponential(K) <= loss / 2 - (N - users) * np.log(s)] = 1.0
    scores *= s[:, None]
    loadings /= s


def shift(
    rng: Rng, loadings: Array, scores: Array, intercept: Array, variance: float
) -> None:
    """Draw a constant to add to each factor's scores, at the intercept's expense."""
    K, N = scores.shape
    precision = N * np.eye(K) + loadings.T @ loadings / variance
    pull = intercept @ loadings / variance - scores.sum(axis=1)
    pull += np.linalg.cholesky(precision) @ rng.standard_normal(K)
    constants = np.linalg.solve(precision, pull)
    scores += constants[:, None]
    intercept -= loadings @ constants
