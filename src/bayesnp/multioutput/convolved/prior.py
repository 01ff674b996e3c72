"""Outputs as latent functions seen through Gaussian blurs (Álvarez and Lawrence).

Blurring an RBF process of length-scale ℓ by a Gaussian of width s gives one of
length-scale l = √(ℓ² + 2s²). Two blurs of the same process have the correlation

    ρ(x, z) = Π_c √(2 l_c m_c / (l_c² + m_c²)) exp(−(x_c − z_c)² / (l_c² + m_c²)),

for length-scales l and m, over the columns c. With m = ℓ, the second is the latent
function itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesnp.multioutput.prior import LOG_BOUND, SIGNAL_SIZE, Entries, Prior
from bayesnp.numerics.arrays import Array, Mask
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decay

# Prior standard deviations.
_LATENT_WIDTH, _BLUR_WIDTH = 1.5, 1.0


@dataclass(frozen=True)
class ConvolvedPrior(Prior):
    """cov(f_d(x), f_e(z)) = Σ_q w_qd w_qe ρ(x, z; l_qd, l_qe), with l = ℓ cosh(blur).

    So an output can have no blur at all, and a wide blur acts as a logarithm does.
    """

    log_latent: Array  # log ℓ, of shape (Q, d)
    blur: Array  # (Q, D, d)
    mixing: Array  # w, of shape (Q, D)

    @property
    def lengthscales(self) -> Array:
        """The length-scales l, of shape (Q, D, d)."""
        return np.exp(self.log_latent)[:, None] * np.cosh(self.blur)

    @property
    def point(self) -> Array:
        return self._fill(self.log_latent, self.blur, self.mixing)

    def at(self, point: Array) -> Self:
        old = self.log_latent, self.blur, self.mixing
        new = np.split(point, np.cumsum([part.size for part in old[:2]]))
        return type(self)(*(a.reshape(b.shape) for a, b in zip(new, old, strict=True)))

    def bounds(self, learn_kernels: bool, learn_weights: Mask) -> Array:
        of_scales = LOG_BOUND * learn_kernels
        return self._fill(of_scales, of_scales, np.where(learn_weights, np.inf, 0.0))

    def strides(self, noise: Array) -> Array:
        # Every output pulls on ℓ. A blur matters less than a weight does.
        return self._fill(3 * np.sum(noise**-2) ** -0.5, 3 * noise[:, None], noise)

    def hyperprior(self, X: Array) -> tuple[Array, Array]:
        of_mixing = SIGNAL_SIZE / np.sqrt(len(self.mixing))
        widths = self._fill(_LATENT_WIDTH, _BLUR_WIDTH, of_mixing)
        return self._fill(self.log_latent, 0.0, 0.0), widths

    def between(self, left: Entries, right: Entries | None = None) -> Array:
        right = left if right is None else right
        matrix = np.zeros((len(left.rows), len(right.rows)))
        for q in range(len(self.mixing)):
            w, v = self.mixing[q, left.outputs], self.mixing[q, right.outputs]
            add_covariances(matrix, w, v, *self.cells(q, left), *self.cells(q, right))
        return matrix

    def at_rows(self, X: Array) -> Array:
        D = self.mixing.shape[1]
        at_one = self.between(Entries.all(X[:1], D))
        return np.broadcast_to(at_one, (len(X), D, D))

    def gradient(self, weights: Array, entries: Entries) -> Array:
        by_scales, by_mixing = np.zeros_like(self.blur), np.zeros_like(self.mixing)
        for q, w in enumerate(self.mixing[:, entries.outputs]):
            cells = self.cells(q, entries)
            by_w, by_log_l = left_gradient(weights, w, w, *cells, *cells)
            np.add.at(by_mixing[q], entries.outputs, 2 * by_w)
            np.add.at(by_scales[q], entries.outputs, 2 * by_log_l.T)
        return self.chain(0.0, by_scales, by_mixing)

    def cells(self, q: int, entries: Entries) -> tuple[Array, Array]:
        """Return each cell's inputs and q-th length-scales, each of shape (d, N)."""
        inputs, scales = entries.X.T, self.lengthscales[q].T
        return inputs.take(entries.rows, axis=1), scales.take(entries.outputs, axis=1)

    def chain(
        self, by_latent: float | Array, by_scales: Array, by_mixing: Array
    ) -> Array:
        """Turn derivatives by log ℓ alone, log l and w into one by ``point``."""
        by_blur = by_scales * np.tanh(self.blur)
        return self._fill(by_latent + by_scales.sum(axis=1), by_blur, by_mixing)

    def _fill(self, *values: float | Array) -> Array:
        """Lay values out as ``point`` is."""
        parts = zip(values, (self.log_latent, self.blur, self.mixing), strict=True)
        return np.concatenate([np.broadcast_to(v, p.shape).ravel() for v, p in parts])


_compiled = njit(fastmath={"contract", "reassoc"})


@_compiled
def add_covariances(
    matrix: Array, w: Array, v: Array, X: Array, L: Array, Z: Array, M: Array
) -> None:
    """Add wᵢ vⱼ ρ(xᵢ, zⱼ; lᵢ, mⱼ), where X, L, Z and M have a column for each cell."""
    rho, work = np.empty(len(v)), np.empty((1, len(v)))
    for i in range(len(w)):
        _correlate(rho, work, X[:, i], L[:, i], Z, M)
        for j in range(len(v)):
            matrix[i, j] += w[i] * v[j] * rho[j]


@_compiled
def left_gradient(
    weights: Array, w: Array, v: Array, X: Array, L: Array, Z: Array, M: Array
) -> tuple[Array, Array]:
    """Differentiate Σᵢⱼ weightsᵢⱼ wᵢ vⱼ ρ(xᵢ, zⱼ; lᵢ, mⱼ) by w and by log L."""
    by_w, by_log_l = np.zeros_like(w), np.zeros_like(L)
    terms, work = np.empty(len(v)), np.empty((1, len(v)))
    for i in range(len(w)):
        _correlate(terms, work, X[:, i], L[:, i], Z, M)
        for j in range(len(v)):
            terms[j] *= weights[i, j] * v[j]
        by_w[i] = terms.sum()
        for c in range(len(X)):
            x, squared, z, m, total = X[c, i], L[c, i] ** 2, Z[c], M[c], 0.0
            for j in range(len(v)):
                inverse = 1 / (squared + m[j] ** 2)
                total += terms[j] * inverse * (2 * (x - z[j]) ** 2 * inverse - 1)
            by_log_l[c, i] = w[i] * (by_w[i] / 2 + squared * total)
    return by_w, by_log_l


@_compiled
def _correlate(
    rho: Array, work: Array, x: Array, scales: Array, Z: Array, M: Array
) -> None:
    """Overwrite ``rho`` with one cell's correlations with the cells (Z, M)."""
    rho[:], work[:] = 1.0, 0.0
    for c in range(len(x)):
        here, scale, z, m, exponent = x[c], scales[c], Z[c], M[c], work[0]
        for j in range(len(rho)):
            inverse = 1 / (scale**2 + m[j] ** 2)
            rho[j] *= 2 * scale * m[j] * inverse
            exponent[j] += (here - z[j]) ** 2 * inverse
    decay(work, 1.0)
    for j in range(len(rho)):
        rho[j] = np.sqrt(rho[j]) * work[0, j]
