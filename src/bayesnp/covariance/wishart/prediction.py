"""From one draw of the Wishart process at the training rows to Σ at other inputs."""

from typing import NamedTuple

import numpy as np

from bayesnp.covariance.wishart.roots import square_root
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array

# A smooth function cannot be conditioned on exact values in floating point. So U is
# seen through noise of this standard deviation, against its own of one.
_BLUR = 1e-3


class Draw(NamedTuple):
    """A kernel, L, the values of U as (n, D ν), and a seed for what is left to draw."""

    kernel: Kernel
    L: Array
    values: Array
    seed: int


def covariances(draw: Draw, X: Array, new: Array, *, expected: bool) -> Array:
    """Return L U Uᵀ Lᵀ at the new rows, of shape (m, D, D), given U at the rows X.

    Each new U is Gaussian, with a mean M and one variance v for all its entries. With
    ``expected``, return L (M Mᵀ + ν v I) Lᵀ. Otherwise draw U, with the same whitened
    variables at every row, so that asking for other rows as well does not change a
    row's draw.
    """
    rng = np.random.default_rng(draw.seed)
    (n, width) = draw.values.shape
    D = len(draw.L)
    whitened = rng.standard_normal(width)
    precision = np.append(np.full(n, _BLUR**-2), np.zeros(len(new)))
    pull = np.zeros((len(precision), width))
    pull[:n] = (draw.values + _BLUR * rng.standard_normal((n, width))) / _BLUR**2

    root = square_root(draw.kernel, np.vstack([X, new]), precision)
    mean, variance = root.apply(root.apply_transpose(pull))[n:], root.variances()[n:]
    U = mean if expected else mean + np.outer(np.sqrt(variance), whitened)
    A = draw.L @ U.reshape(len(new), D, -1)
    if expected:
        return A @ A.mT + np.multiply.outer(width // D * variance, draw.L @ draw.L.T)
    return A @ A.mT
