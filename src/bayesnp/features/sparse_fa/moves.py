"""Moves along the ridges of a factor model, where Gibbs sampling only creeps.

Turning, stretching or shifting the scores leaves the fit as it was, if the loadings
and the intercept follow. Each function overwrites the arrays that it changes.
"""

import math

import numpy as np

from bayesnp.features.ibp.columns import accept
from bayesnp.features.sparse_fa.regression import Regression, count_users, set_loadings
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit


@njit
def rotate(
    rng: Rng, regression: Regression, scores: Array, slab: float, n_proposals: int
) -> None:
    """Propose to turn pairs of factors' scores, with all of their loadings summed out.

    The columns are independent once each factor has its stick, which given m users is
    Beta(m, D − m + 1). Turning a factor against one of few users splits it, and the
    reverse merges the two.
    """
    G, noise, gram, pulls, _ = regression
    K, D = len(G) - 1, len(noise)
    h, new, weights = np.empty((2, D)), np.empty((2, D)), np.empty((4, D))
    for _ in range(n_proposals if K > 1 else 0):
        i = int(rng.random() * K)
        j = (i + 1 + int(rng.random() * (K - 1))) % K
        odds = (
            _draw_odds(rng, count_users(G, i), D),
            _draw_odds(rng, count_users(G, j), D),
        )
        a, b, c = gram[i, i], gram[i, j], gram[j, j]
        for d in range(D):
            h[0, d] = pulls[i, d] + a * G[i, d] + b * G[j, d]
            h[1, d] = pulls[j, d] + b * G[i, d] + c * G[j, d]
        before = _weigh(h, (a, b, c), noise, slab, odds, weights)
        angle = math.pi / 2 * (2 * rng.random() - 1) * rng.random()
        cos, sin = math.cos(angle), math.sin(angle)
        _turn(h, 0, 1, cos, sin)
        pair = (
            cos * cos * a + 2 * cos * sin * b + sin * sin * c,
            cos * sin * (c - a) + (cos * cos - sin * sin) * b,
            sin * sin * a - 2 * cos * sin * b + cos * cos * c,
        )
        after = _weigh(h, pair, noise, slab, odds, weights)
        if not accept(rng, after - before):
            continue
        _draw_pair(rng, h, pair, noise, slab, weights, new)
        if count_users(new, 0) and count_users(new, 1):
            for matrix in (G, pulls, gram, scores):
                _turn(matrix, i, j, cos, sin)
            _turn(gram.T, i, j, cos, sin)
            set_loadings(regression, i, new[0])
            set_loadings(regression, j, new[1])


@in_loop
def _draw_odds(rng: Rng, users: int, D: int) -> float:
    return rng.standard_gamma(1.0 * users) / rng.standard_gamma(D - users + 1.0)


@in_loop
def _turn(rows: Array, i: int, j: int, cos: float, sin: float) -> None:
    for n in range(rows.shape[1]):
        x, y = rows[i, n], rows[j, n]
        rows[i, n], rows[j, n] = cos * x + sin * y, cos * y - sin * x


@njit(fastmath={"contract", "arcp"}, _nrt=False)
def _weigh(
    h: Array,
    gram: tuple[float, float, float],
    noise: Array,
    slab: float,
    odds: tuple[float, float],
    weights: Array,
) -> float:
    """Return log p(X | scores) up to a constant, given the pair's products h with X.

    ``weights`` gets each column's probabilities of neither, the first, the second and
    both, up to a factor.
    """
    log_total, product = 0.0, 1.0
    for d in range(len(noise)):
        ridge, x, y = noise[d] / slab, h[0, d], h[1, d]
        a, b, c = gram[0] + ridge, gram[1], gram[2] + ridge
        half, determinant = 0.5 / noise[d], a * c - b * b
        both = half * (c * x * x - 2 * b * x * y + a * y * y) / determinant
        weights[0, d] = math.exp(-both)
        weights[1, d] = (
            odds[0] * math.sqrt(ridge / a) * math.exp(half * x * x / a - both)
        )
        weights[2, d] = (
            odds[1] * math.sqrt(ridge / c) * math.exp(half * y * y / c - both)
        )
        weights[3, d] = odds[0] * odds[1] * ridge / math.sqrt(determinant)
        log_total += both
        product *= weights[0, d] + weights[1, d] + weights[2, d] + weights[3, d]
        if not 1e-100 < product < 1e100:
            log_total, product = log_total + math.log(product), 1.0
    return log_total + math.log(product)


@njit(_nrt=False)
def _draw_pair(
    rng: Rng,
    h: Array,
    gram: tuple[float, float, float],
    noise: Array,
    slab: float,
    weights: Array,
    out: Array,
) -> None:
    """Draw which of the pair each column has, and then its loadings, last first."""
    for d in range(len(noise)):
        neither, first, second = weights[0, d], weights[1, d], weights[2, d]
        level = rng.random() * (neither + first + second + weights[3, d]) - neither
        has_first = 0 <= level < first or level >= first + second
        a, b, c = gram[0] + noise[d] / slab, gram[1], gram[2] + noise[d] / slab
        out[0, d] = out[1, d] = 0.0
        if level >= first:
            slope = has_first * b / a
            out[1, d] = _draw(rng, h[1, d] - slope * h[0, d], c - slope * b, noise[d])
        if has_first:
            out[0, d] = _draw(rng, h[0, d] - b * out[1, d], a, noise[d])


@in_loop
def _draw(rng: Rng, pull: float, power: float, noise: float) -> float:
    return pull / power + math.sqrt(noise / power) * rng.standard_normal()


@njit(fastmath={"contract", "reassoc"}, _nrt=False)
def stretch(rng: Rng, loadings: Array, scores: Array, slab: float) -> None:
    """Propose to multiply each factor's scores by s, and divide its loadings by s."""
    (K, N), D = scores.shape, len(loadings)
    for k in range(K):
        users, power, size = 0, 0.0, 0.0
        for d in range(D):
            users, size = users + (loadings[d, k] != 0), size + loadings[d, k] ** 2
        for n in range(N):
            power += scores[k, n] ** 2
        s = math.exp(1.7 * rng.standard_normal() / math.sqrt(N + users))
        loss = (s * s - 1) * (power - size / (slab * s * s)) / 2
        if accept(rng, (N - users) * math.log(s) - loss):
            for d in range(D):
                loadings[d, k] /= s
            for n in range(N):
                scores[k, n] *= s


@njit(fastmath={"contract", "reassoc"}, _nrt=False)
def shift(
    rng: Rng, loadings: Array, scores: Array, intercept: Array, variance: float
) -> None:
    """Draw a constant to add to each factor's scores, at the intercept's expense."""
    (K, N), D = scores.shape, len(loadings)
    for k in range(K):
        pull, power = 0.0, 1.0 * N
        for d in range(D):
            pull += intercept[d] * loadings[d, k] / variance
            power += loadings[d, k] ** 2 / variance
        for n in range(N):
            pull -= scores[k, n]
        constant = _draw(rng, pull, power, 1.0)
        for d in range(D):
            intercept[d] -= constant * loadings[d, k]
        for n in range(N):
            scores[k, n] += constant
