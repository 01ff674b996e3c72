"""The linear map that whitens a target, and its estimate from draws and gradients.

The estimate minimises the Fisher divergence between the whitened target and a standard
normal, as nutpie's does. With C and F the covariances of the draws and the gradients,
the inverse metric Σ minimises tr(Σ⁻¹C) + tr(ΣF), so ΣFΣ = C. For a Gaussian target
that is exact from any d + 1 points, whether or not the chain has mixed. For any other,
few points would give correlations that are only noise, so a ridge is cross-validated.
"""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.dispatch import lean

# A direction that needs less stretching than this is not worth its cost in each step.
_LEAST_STRETCH = 1.2
# Added to both covariances, as shares of their mean variance.
_RIDGES = np.array([1e-14, 1e-6, 1e-3, 1e-1, 10.0])


class Metric(NamedTuple):
    """Σ = LLᵀ, where L = diag(scales) S, and S stretches along some directions."""

    scales: Array  # (d,)
    directions: Array  # (k, d), orthonormal
    stretches: Array  # (k,)

    @classmethod
    def diagonal(cls, scales: Array) -> Self:
        """Return a metric with no correlations."""
        return cls(scales, np.zeros((0, len(scales))), np.zeros(0))


@lean
def stretch(metric: Metric, vector: Array) -> None:
    """Multiply a vector by the symmetric matrix S, in place."""
    directions = metric.directions
    for k in range(len(directions)):
        along = 0.0
        for i in range(len(vector)):
            along += directions[k, i] * vector[i]
        along *= metric.stretches[k] - 1
        for i in range(len(vector)):
            vector[i] += along * directions[k, i]


def estimate_metric(
    draws: Array, gradients: Array, is_dense: bool, slack: float
) -> Metric | None:
    """Fit a metric to rows of draws and gradients, unless the chain stood still.

    Gradients cannot see the edge of the support. So no scale may be more than
    ``slack`` times the standard deviation of the draws.
    """
    with np.errstate(all="ignore"):
        x, g = draws - draws[0], gradients - gradients[0]  # Constants become zero.
        std = x.std(axis=0)
        # A constant gradient says nothing of scale, so a Gaussian's stands in for it.
        g = np.where(g.any(axis=0), g, -x / std**2)
        scales = np.minimum(np.sqrt(std / g.std(axis=0)), slack * std)
    if not (np.isfinite(std) & (scales > 0)).all():
        return None
    if not is_dense:
        return Metric.diagonal(scales)
    x, g = (x - x.mean(axis=0)) / scales, (g - g.mean(axis=0)) * scales
    # Outside the span of the draws and gradients there is nothing to learn.
    basis = np.linalg.qr(np.vstack([x, g]).T).Q
    x, g = x @ basis, g @ basis
    (root,), _ = _solve(x, g, _best_ridge(x, g))
    axes, stretches, _ = _svd(root)
    stretches = np.minimum(stretches, np.maximum(slack * (x @ axes).std(axis=0), 1))
    kept = (stretches > _LEAST_STRETCH) | (stretches < 1 / _LEAST_STRETCH)
    return Metric(scales, axes.T[kept] @ basis.T, stretches[kept])


def _best_ridge(x: Array, g: Array) -> Array:
    """Choose the ridge whose fit has the least divergence on the last third of rows."""
    n = 2 * len(x) // 3
    roots, inverses = _solve(x[:n], g[:n], _RIDGES)
    whitened = x[n:] @ inverses.mT, g[n:] @ roots
    return _RIDGES[[np.square(whitened).sum(axis=(0, 2, 3)).argmin()]]


def _solve(x: Array, g: Array, ridges: Array) -> tuple[Array, Array]:
    """Return a root of Σ, and its inverse, for each ridge.

    It works on roots of C and F, which keeps twice as many digits as they would.
    """
    _, sizes, axes = _svd(np.asarray(np.linalg.qr(np.stack([x, g]), mode="r")))
    variances = np.zeros((2, x.shape[1]))
    variances[:, : sizes.shape[1]] = sizes**2
    ridged = np.sqrt(variances + ridges[:, None, None] * variances.mean())
    root_c, root_f = (ridged[..., None] * axes).swapaxes(0, 1)
    left, middle, right = _svd(root_f @ root_c.mT)
    weights = middle[..., None] ** -0.5
    return (weights * right @ root_c).mT, weights * left.mT @ root_f


def _svd(matrices: Array) -> Any:
    try:
        return np.linalg.svd(matrices)
    except np.linalg.LinAlgError:  # The fast driver can fail on tied singular values.
        slow = partial(linalg.svd, lapack_driver="gesvd")
        return np.vectorize(slow, signature="(m,n)->(m,m),(k),(n,n)")(matrices)
