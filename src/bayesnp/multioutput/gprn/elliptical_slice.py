"""Elliptical slice moves (Murray, Adams and MacKay 2010) on one node or its weights.

The data pin the product W f̂ far more tightly than either part, so draws of each given
the other move slowly along the ridge between them. Each move here integrates out some
of the other part. ``residual`` is what the remaining nodes leave of Y.
"""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit

# By then the point is the start, to within rounding.
_MAX_SHRINKS = 200


@njit
def move_node(
    rng: Rng,
    node: Array,
    prior_draws: Array,
    covariance: Array,
    noise: Array,
    observed: Array,
    counts: Array,
    scatter_roots: Array,
) -> Array:
    """Move f̂, of shape (n,), once for each prior draw, with its weights summed out.

    Each output's residual is then N(0, K_w ∘ f̂f̂ᵀ + σ_y² I), so the ``counts[p]``
    outputs with the pattern ``observed[p]`` and the ``noise[p]`` enter only through
    their scatter, GᵀG with G = ``scatter_roots[p]``, however many they are.
    """
    work = np.empty((len(node) + scatter_roots.shape[1], len(node)))

    def likelihood(f: Array) -> float:
        return _node_likelihood(
            f, covariance, noise, observed, counts, scatter_roots, work
        )

    current = likelihood(node)
    for other in prior_draws:
        level, angle = current - rng.standard_exponential(), math.tau * rng.random()
        low, high = angle - math.tau, angle
        for _ in range(_MAX_SHRINKS):
            point = node * math.cos(angle) + other * math.sin(angle)
            value = likelihood(point)
            if value >= level:
                node, current = point, value
                break
            low, angle, high = _shrunk(rng, low, angle, high)
    return node


@njit
def weights_angle(
    rng: Rng,
    weights: Array,
    prior_draw: Array,
    residual: Array,
    observed: Array,
    smooth: Array,
    white: Array,
    noise: Array,
) -> float:
    """Return how far to turn W, (n, D), towards a prior draw, with ε summed out.

    Row i is then N(w fᵢ, sᵢ wwᵀ + N), for the ``smooth`` node f, its ``white``
    variance s and N = diag(noise). That depends on w through wᵀN⁻¹w and wᵀN⁻¹r alone,
    so after one pass over the outputs each angle costs O(n).
    """
    sums, precision = np.zeros((len(smooth), 5)), 1 / noise
    for i in range(len(smooth)):
        for d in range(weights.shape[1]):
            if observed[i, d]:
                w, v, r = weights[i, d], prior_draw[i, d], residual[i, d]
                for k, product in enumerate((w * w, 2 * w * v, v * v, w * r, v * r)):
                    sums[i, k] += product * precision[d]
    level = _weights_likelihood(0.0, sums, smooth, white) - rng.standard_exponential()
    angle = math.tau * rng.random()
    low, high = angle - math.tau, angle
    for _ in range(_MAX_SHRINKS):
        if _weights_likelihood(angle, sums, smooth, white) >= level:
            return angle
        low, angle, high = _shrunk(rng, low, angle, high)
    return 0.0


@njit
def _shrunk(
    rng: Rng, low: float, angle: float, high: float
) -> tuple[float, float, float]:
    low, high = (angle, high) if angle < 0 else (low, angle)
    return low, low + (high - low) * rng.random(), high


@njit(fastmath={"reassoc", "contract"})
def _node_likelihood(
    f: Array,
    K: Array,
    noise: Array,
    observed: Array,
    counts: Array,
    scatter_roots: Array,
    L: Array,
) -> float:
    """Return −Σ_p (m_p log |L| + ‖L⁻¹Gᵀ‖² / 2), where LLᵀ is pattern p's covariance.

    Cholesky's recurrence, run on G's rows as if they lay below the matrix, solves them.
    """
    n, total = len(f), 0.0
    for p in range(len(observed)):
        for j in range(n):
            pivot, column = 0.0, f[j] * observed[p, j]
            for i in range(j, len(L)):
                if i < n:
                    entry = f[i] * observed[p, i] * K[j, i] * column
                else:
                    entry = scatter_roots[p, i - n, j]
                for k in range(j):
                    entry -= L[i, k] * L[j, k]
                if i == j:
                    pivot = 1 / math.sqrt(noise[p] + max(entry, 0.0))
                    total += counts[p] * math.log(pivot)
                L[i, j] = entry * pivot
                if i >= n:
                    total -= L[i, j] ** 2 / 2
    return total


@njit
def _weights_likelihood(angle: float, sums: Array, f: Array, white: Array) -> float:
    """Return Σᵢ ((2bf − af² + sb²) / (1 + sa) − log(1 + sa)) / 2.

    Here a = wᵀN⁻¹w and b = wᵀN⁻¹r.
    """
    cos, sin, total = math.cos(angle), math.sin(angle), 0.0
    for i in range(len(f)):
        a = sums[i, 0] * cos**2 + sums[i, 1] * cos * sin + sums[i, 2] * sin**2
        b = sums[i, 3] * cos + sums[i, 4] * sin
        growth = 1 + white[i] * a
        total += (2 * b * f[i] - a * f[i] ** 2 + white[i] * b**2) / growth
        total -= math.log(growth)
    return total / 2
