"""One Gaussian factor of the variational posterior, for functions that share it."""

import numpy as np
from scipy.linalg import blas

from bayesnp.numerics import linalg
from bayesnp.numerics.arrays import Array

# Any sites give a valid bound. Weaker ones than this, relative to the prior, would
# only lose digits from the variances.
_LEAST_PRECISION = 1e-7


class Factor:
    """q(g) ∝ N(g; 0, K) exp(hᵀg − gᵀTg/2), for each of m columns h and a diagonal T.

    With C = K + T⁻¹ = LLᵀ and α = C⁻¹T⁻¹h, the mean is Kα, the covariance is
    T⁻¹ − T⁻¹C⁻¹T⁻¹, and twice the divergence from the prior is
    log |TC| + αᵀKα − Σᵢ Tᵢ Var(gᵢ). K is never inverted, so it may be singular.

    Parameters
    ----------
    covariance : ndarray of shape (n, n)
        K, which is overwritten.
    precision : ndarray of shape (n,)
    shift : ndarray of shape (n, m)

    Attributes
    ----------
    mean : ndarray of shape (n, m)
    variance : ndarray of shape (n,)
    divergence : float
        KL(q ‖ prior), summed over the columns.
    root, whitened : ndarray of shapes (n, n) and (n, m)
        L⁻¹ and Lᵀα, from which to predict.
    """

    def __init__(self, covariance: Array, precision: Array, shift: Array) -> None:
        diagonal = np.einsum("ii->i", covariance)
        noise = 1 / np.maximum(precision, _LEAST_PRECISION / (diagonal.max() or 1))
        location = noise[:, None] * shift
        diagonal += noise
        lower = linalg.cholesky(covariance)
        self.root = linalg.invert_lower(lower)
        self.whitened = self.root @ location
        self._alpha = self.root.T @ self.whitened
        self.mean = location - noise[:, None] * self._alpha
        explained = np.maximum(1 - noise * np.einsum("ij,ij->j", *2 * [self.root]), 0)
        self.variance = noise * explained
        volume = linalg.log_determinant(lower) - np.log(noise).sum() - explained.sum()
        self.divergence = (
            float(shift.shape[1] * volume + np.vdot(self._alpha, self.mean)) / 2
        )

    def sensitivity(self) -> Array:
        """Return −∂ divergence / ∂K with q held still: Σ (ααᵀ − C⁻¹) / 2."""
        alpha, inverse = self._alpha, linalg.lower_gram(self.root)
        beta = -alpha.shape[1] / 2
        return blas.dgemm(
            0.5, alpha, alpha, beta, inverse.T, trans_b=True, overwrite_c=True
        ).T
