"""The correlation ρ of two blurs, between lists of cells, and its derivatives.

Cells have weights, inputs and length-scales: w, X and L on the left, and v, Z and M on
the right, with a column for each cell. The left comes in runs of one output, which
``ends`` mark off. What depends on the scales alone is found once for a run.
With ``upper``, both lists are the same, and only j ≥ i is visited.
"""

import numpy as np

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decayed

Cells = tuple[Array, Array, Array]

_compiled = njit(fastmath={"contract"})


@_compiled
def add_covariances(
    matrix: Array, left: Cells, right: Cells, ends: Indices, upper: bool
) -> None:
    """Add wᵢ vⱼ ρ(xᵢ, zⱼ; lᵢ, mⱼ)."""
    (w, X, L), (v, Z, M) = left, right
    for run in range(len(ends) - 1):
        first = ends[run]
        if first == ends[run + 1]:
            continue
        height, inverse = _between_scales(L[:, first], M)
        for i in range(first, ends[run + 1]):
            start = i * upper
            row, factor, other = matrix[i, start:], height[start:], v[start:]
            decay = _decays(X[:, i], Z, inverse, start)
            for j in range(len(row)):
                row[j] += w[first] * other[j] * factor[j] * decay[j]


@_compiled
def gradients(
    weights: Array, left: Cells, right: Cells, ends: Indices, upper: bool
) -> tuple[Array, Array]:
    """Differentiate Σᵢⱼ weightsᵢⱼ wᵢ vⱼ ρ(xᵢ, zⱼ; lᵢ, mⱼ), for each run and right cell.

    The first row of each result is by the weight, and the rest by the log scales. With
    ``upper``, the diagonal counts half.
    """
    (w, X, L), (v, Z, M) = left, right
    by_left = np.zeros((1 + len(X), len(ends) - 1))
    by_right = np.zeros((1 + len(X), len(v)))
    for run in range(len(ends) - 1):
        first = ends[run]
        if first == ends[run + 1]:
            continue
        height, inverse = _between_scales(L[:, first], M)
        # Sums over the run of the terms, and of those times each squared gap.
        sums = np.zeros(by_right.shape)
        for i in range(first, ends[run + 1]):
            start = i * upper
            terms = _decays(X[:, i], Z, inverse, start)
            if upper:
                terms[0] /= 2
            row, total = weights[i, start:], sums[0, start:]
            for j in range(len(terms)):
                terms[j] *= row[j]
                total[j] += terms[j]
            for c in range(len(X)):
                x, z, total = X[c, i], Z[c, start:], sums[1 + c, start:]
                for j in range(len(terms)):
                    total[j] += terms[j] * (x - z[j]) ** 2
        own, plain = w[first], 0.0
        for j in range(len(v)):
            plain += height[j] * v[j] * sums[0, j]
            by_right[0, j] += height[j] * own * sums[0, j]
        by_left[0, run] = plain
        for c in range(len(X)):
            sloped = 0.0
            for j in range(len(v)):
                size, p = own * height[j] * v[j], inverse[c, j]
                slope = size * p * (2 * p * sums[1 + c, j] - sums[0, j])
                sloped += slope
                by_right[1 + c, j] += size * sums[0, j] / 2 + M[c, j] ** 2 * slope
            by_left[1 + c, run] = own * plain / 2 + L[c, first] ** 2 * sloped
    return by_left, by_right


@_compiled
def _between_scales(scales: Array, M: Array) -> tuple[Array, Array]:
    """Return ρ at no distance, and 1 / (l² + m²)."""
    height, inverse = np.ones(M.shape[1]), np.empty(M.shape)
    for c in range(len(M)):
        scale = scales[c]
        for j in range(len(height)):
            inverse[c, j] = 1 / (scale**2 + M[c, j] ** 2)
            height[j] *= np.sqrt(2 * scale * M[c, j] * inverse[c, j])
    return height, inverse


@_compiled
def _decays(x: Array, Z: Array, inverse: Array, start: int) -> Array:
    """Return exp(−Σ_c (x_c − z_c)² / (l_c² + m_c²)), from the cell ``start`` on."""
    exponent = np.zeros(Z.shape[1] - start)
    for c in range(len(x)):
        here, z, p = x[c], Z[c, start:], inverse[c, start:]
        for j in range(len(exponent)):
            exponent[j] += (here - z[j]) ** 2 * p[j]
    for j in range(len(exponent)):
        exponent[j] = decayed(exponent[j])
    return exponent
