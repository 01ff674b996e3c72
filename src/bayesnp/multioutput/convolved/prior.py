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

from bayesnp.multioutput.convolved.correlation import Cells, add_covariances, gradients
from bayesnp.multioutput.prior import LOG_BOUND, SIGNAL_SIZE, Entries, Prior
from bayesnp.numerics.arrays import Array, Indices, Mask
from bayesnp.numerics.linalg import mirror_upper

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
        other = left if right is None else right
        matrix, ends = np.zeros((len(left.rows), len(other.rows))), self._ends(left)
        for q in range(len(self.mixing)):
            cells = self.cells(q, left), self.cells(q, other)
            add_covariances(matrix, *cells, ends, right is None)
        if right is None:
            mirror_upper(matrix)
        return matrix

    def at_rows(self, X: Array) -> Array:
        D = self.mixing.shape[1]
        at_one = self.between(Entries.all(X[:1], D))
        return np.broadcast_to(at_one, (len(X), D, D))

    def gradient(self, weights: Array, entries: Entries) -> Array:
        totals = []
        for q in range(len(self.mixing)):
            cells = self.cells(q, entries)
            left, right = gradients(weights, cells, cells, self._ends(entries), True)
            D = left.shape[1]
            totals.append(left + [np.bincount(entries.outputs, by, D) for by in right])
        both = 2 * np.array(totals)
        return self.chain(0.0, both[:, 1:].mT, both[:, 0])

    def cells(self, q: int, entries: Entries) -> Cells:
        """Return the cells' q-th weights, (N,), inputs and length-scales, (d, N)."""
        X, outputs, rows = entries
        scales = self.lengthscales[q].T.take(outputs, axis=1)
        return self.mixing[q].take(outputs), X.T.take(rows, axis=1), scales

    def chain(
        self, by_latent: float | Array, by_scales: Array, by_mixing: Array
    ) -> Array:
        """Turn derivatives by log ℓ alone, log l and w into one by ``point``."""
        by_blur = by_scales * np.tanh(self.blur)
        return self._fill(by_latent + by_scales.sum(axis=1), by_blur, by_mixing)

    def _ends(self, entries: Entries) -> Indices:
        return np.searchsorted(entries.outputs, np.arange(self.mixing.shape[1] + 1))

    def _fill(self, *values: float | Array) -> Array:
        """Lay values out as ``point`` is."""
        parts = zip(values, (self.log_latent, self.blur, self.mixing), strict=True)
        return np.concatenate([np.broadcast_to(v, p.shape).ravel() for v, p in parts])
