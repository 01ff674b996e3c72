"""The mixing scale w of Student's t, whose noise has covariance Σ / w.

It is gamma with mean 1 and shape ν / 2. Given D entries at a squared distance d, its
shape is (ν + D) / 2 and its rate (ν + d) / 2. With ν = ∞ it is 1.
"""

import math

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop, lean


@lean
def student_constant(nu: float, D: int) -> float:
    """Return what Student's t adds to the Gaussian's log constant."""
    if nu == math.inf:
        return 0.0
    return math.lgamma((nu + D) / 2) - math.lgamma(nu / 2) - D / 2 * math.log(nu / 2)


@in_loop
def mean_scale(nu: float, D: int, distance: float) -> float:
    """Return the posterior mean of w."""
    return (nu + D) / (nu + distance) if nu < math.inf else 1.0


@lean
def draw_scale(rng: Rng, nu: float, D: int, distance: float) -> float:
    """Return a draw from that posterior."""
    if nu == math.inf:
        return 1.0
    return 2 * rng.standard_gamma((nu + D) / 2) / (nu + distance)


@in_loop
def scale_row(rows: Array, t: int, scale: float) -> None:
    """Multiply a row by √w, after which its noise has covariance Σ."""
    for j in range(rows.shape[1]):
        rows[t, j] *= math.sqrt(scale)
