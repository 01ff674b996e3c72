"""The convolved prior, seen through its latent functions' values at m inputs."""

import numpy as np
from scipy.linalg import block_diag

from bayesnp.kernels import RBF
from bayesnp.multioutput.convolved.correlation import Cells, add_covariances, gradients
from bayesnp.multioutput.convolved.prior import ConvolvedPrior
from bayesnp.multioutput.prior import Entries
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.linalg import cholesky, invert_lower
from bayesnp.numerics.special import decay

_JITTER = 1e-8


class Projection:
    """The features V = K_fu L⁻ᵀ, where u holds the Qm values and K_uu = LLᵀ.

    VVᵀ is the part of the outputs' covariance that u explains.
    """

    def __init__(self, prior: ConvolvedPrior, inducing: Array) -> None:
        self.prior, self.inducing = prior, inducing
        self.kernels = [RBF(scales) for scales in np.exp(prior.log_latent)]
        own = block_diag(*(kernel(inducing) for kernel in self.kernels))
        self.whitener = invert_lower(cholesky(own + _JITTER * np.eye(len(own))))

    def features(self, X: Array) -> Array:
        """Return V at every output and row, of shape (D, n, Qm)."""
        (Q, D), m = self.prior.mixing.shape, len(self.inducing)
        cross, entries = np.zeros((Q, m, D * len(X))), Entries.all(X, D)
        for q in range(Q):
            cells = self._cells(q), self.prior.cells(q, entries)
            add_covariances(cross[q], *cells, np.array([0, m]), False)
        return (cross.reshape(Q * m, -1).T @ self.whitener.T).reshape(D, len(X), -1)

    def gradient(self, by_V: Array, V: Array, X: Array) -> Array:
        """Pull a derivative by V back to ``point``, for a function of VVᵀ alone."""
        (Q, D), m = self.prior.mixing.shape, len(self.inducing)
        by_V, V = by_V.reshape(-1, Q * m), V.reshape(-1, Q * m)
        by_cross = (self.whitener.T @ by_V.T).reshape(Q, m, -1)
        by_own = -0.5 * self.whitener.T @ (V.T @ by_V) @ self.whitener
        by_own = by_own.reshape(Q, m, Q, m)

        by_latent, by_scales, by_mixing = [], [], []
        entries = Entries.all(X, D)
        for q in range(Q):
            cells = self._cells(q), self.prior.cells(q, entries)
            left, right = gradients(by_cross[q], *cells, np.array([0, m]), False)
            by_outputs = right.reshape(-1, D, len(X)) @ np.ones(len(X))
            own = self.kernels[q].gradient(by_own[q, :, q], self.inducing).theta[:-1]
            by_latent.append(own + left[1:, 0])
            by_scales.append(by_outputs[1:].T)
            by_mixing.append(by_outputs[0])
        return self.prior.chain(*map(np.array, (by_latent, by_scales, by_mixing)))

    def _cells(self, q: int) -> Cells:
        scales, m = np.exp(self.prior.log_latent[q, :, None]), len(self.inducing)
        return np.ones(m), self.inducing.T.copy(), scales.repeat(m, axis=1)


def own_blocks(prior: ConvolvedPrior, X: Array) -> Array:
    """Return each output's covariance between the rows, of shape (D, n, n)."""
    rho = _own_correlations(prior, _squared_gaps(X))
    return np.einsum("qd,qdp->dp", prior.mixing**2, rho).reshape(-1, len(X), len(X))


def own_blocks_gradient(prior: ConvolvedPrior, weights: Array, X: Array) -> Array:
    """Differentiate Σ weights · own_blocks by ``point``."""
    gaps = _squared_gaps(X)
    terms = _own_correlations(prior, gaps) * weights.reshape(len(weights), -1)
    by_scales = terms @ gaps.T * (prior.mixing[..., None] / prior.lengthscales) ** 2
    return prior.chain(0.0, by_scales, 2 * prior.mixing * terms.sum(axis=2))


def _squared_gaps(X: Array) -> Array:
    return np.square(X.T[:, :, None] - X.T[:, None, :]).reshape(X.shape[1], -1)


def _own_correlations(prior: ConvolvedPrior, gaps: Array) -> Array:
    squared = prior.lengthscales.reshape(-1, len(gaps)) ** -2 @ gaps
    return decay(squared, 0.5).reshape(*prior.mixing.shape, -1)
