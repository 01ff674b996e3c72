"""Ridge regression on every subset of D columns, in O(2ᴰ) time in all.

Both functions take A = [X y]ᵀ[X y], with 1 added to the first D of its diagonal.
Eliminating a subset's columns from A, as Gauss would, gives pivots whose product is
|I + XₘᵀXₘ|, and leaves yᵀ(I + XₘXₘᵀ)⁻¹y in the corner.

Subsets are counted in binary, with column 0 as the highest bit. Each then adds one
column j to a subset that is still on a stack, and only the columns after j need an
update. Half of the subsets end in the last column, a quarter in the one before, and so
on, so the mean cost of a subset does not grow with D.
"""

import numpy as np

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit


@njit
def score_subsets(A: Array) -> tuple[Array, Array]:
    """Return log |I + XₘᵀXₘ| and yᵀ(I + XₘXₘᵀ)⁻¹y for each m, both of shape (2ᴰ,)."""
    D = len(A) - 1
    stack, level = _new_stack(A), 0
    log_dets, residuals = np.zeros(1 << D), np.full(1 << D, A[D, D])
    for subset in range(1, 1 << D):
        dropped = _trailing_zeros(subset)
        level -= dropped
        j = D - 1 - dropped
        _eliminate(stack, level, j)
        log_dets[subset] = log_dets[subset & (subset - 1)] + np.log(stack[level, j, j])
        level += 1
        residuals[subset] = stack[level, D, D]
    return log_dets, residuals


@njit
def sum_moments(A: Array, shares: Array, noise_variances: Array) -> Array:
    """Return Σₘ sharesₘ E[uuᵀ | m] for u = (w, −1), of shape (D + 1, D + 1).

    Given m, the weights w are N((I + XₘᵀXₘ)⁻¹Xₘᵀy, σₘ² (I + XₘᵀXₘ)⁻¹), and zero outside
    it. All the subsets that extend one share its step of back-substitution, which is
    linear. So that step is taken once, on their summed moments.
    """
    D = len(A) - 1
    stack, level = _new_stack(A), 0
    moments, noises = np.zeros(stack.shape), np.zeros(D + 1)
    moments[0, D, D] = shares[0]
    for subset in range(1, (1 << D) + 1):
        dropped = _trailing_zeros(subset)
        for j in range(D - 1, D - 1 - dropped, -1):
            level -= 1
            _substitute(stack, moments, noises[level + 1], level, j)
            noises[level] += noises[level + 1]
        if dropped < D:
            _eliminate(stack, level, D - 1 - dropped)
            level += 1
            moments[level, D, D] = shares[subset]
            noises[level] = shares[subset] * noise_variances[subset]
    return moments[0]


@njit
def _new_stack(A: Array) -> Array:
    stack = np.zeros((len(A), len(A), len(A)))
    for a, b in np.ndindex(A.shape):
        stack[0, a, b] = A[a, b]
    return stack


@njit
def _trailing_zeros(number: int) -> int:
    count = 0
    while not number >> count & 1:
        count += 1
    return count


@njit(inline="always")
def _eliminate(stack: Array, level: int, j: int) -> None:
    """Write on the next level the upper triangle that eliminating column j leaves."""
    for a in range(j + 1, len(stack)):
        ratio = stack[level, j, a] / stack[level, j, j]
        for b in range(a, len(stack)):
            stack[level + 1, a, b] = stack[level, a, b] - ratio * stack[level, j, b]


@njit(inline="always")
def _substitute(stack: Array, moments: Array, noise: float, level: int, j: int) -> None:
    """Move the next level's moments to this one, and add those of wⱼ.

    With S this level's matrix, wⱼ given the later entries of u is Gaussian, with mean
    −Σₐ Sⱼₐuₐ / Sⱼⱼ and variance σ² / Sⱼⱼ.
    """
    pivot = stack[level, j, j]
    moments[level, j, j] += noise / pivot
    for a in range(j + 1, len(stack)):
        cross = 0.0
        for b in range(j + 1, len(stack)):
            cross -= stack[level, j, b] / pivot * moments[level + 1, a, b]
            moments[level, a, b] += moments[level + 1, a, b]
            moments[level + 1, a, b] = 0.0
        moments[level, j, a] += cross
        moments[level, a, j] += cross
        moments[level, j, j] -= stack[level, j, a] / pivot * cross
