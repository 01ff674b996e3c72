"""Exact inference under any covariance between outputs, in O(N³) for N observations."""

import numpy as np

from bayesnp.multioutput.posterior import Posterior
from bayesnp.multioutput.prior import Entries, Prior
from bayesnp.multioutput.whitening import Triangular, low_rank
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.gaussian import draw_jointly, log_density
from bayesnp.numerics.linalg import log_determinant

# Inflating the diagonal by this share keeps C positive definite in floating point.
_JITTER = 1e-10
_MOST_JOINT = 10_000
# So many outputs of a few latent functions often have a covariance of low rank.
_MANY_OUTPUTS = 10


class ExactPosterior(Posterior):
    """y ~ N(Hβ, C), where C = K + diag(noise²) and H marks each cell's output.

    The means β are zero or, with ``unknown_means``, integrated out under a flat
    prior (Rasmussen and Williams, section 2.7). Without them H has no columns, and
    the same formulas serve. K includes a constant for each output, whose prior variance
    is ``offset_variance``.
    """

    def __init__(
        self,
        prior: Prior,
        noise: Array,
        X: Array,
        Y: Array,
        unknown_means: bool,
        offset_variance: float = 0.0,
    ) -> None:
        self.prior, self.noise, self.offset_variance = prior, noise, offset_variance
        self.entries = _, outputs, rows = Entries.where(X, ~np.isnan(Y))
        self.row_size = len(rows) * len(noise)
        K, variances = self._between(self.entries), noise[outputs] ** 2
        variances += _JITTER * (K.diagonal() + variances)
        cheap = low_rank(K, variances) if len(noise) >= _MANY_OUTPUTS else None
        self._whiten = cheap or Triangular(K, variances)

        # With W the whitener and WH = UR, estimating β projects Wy off U.
        self.means = np.eye(len(noise), len(noise) * unknown_means)
        self.U, R = np.linalg.qr(self._whiten(self.means[outputs]))
        self.means = self.means @ np.linalg.inv(R)
        whitened = self._whiten(Y[rows, outputs])
        self.along = self.U.T @ whitened
        self.residual = whitened - self.U @ self.along
        self.log_evidence = -0.5 * float(
            self.residual @ self.residual
            + self._whiten.log_determinant
            + log_determinant(abs(R))
            + (len(rows) - len(R)) * np.log(2 * np.pi)
        )

    def gradient(self) -> tuple[Array, Array]:
        by_C = self._whiten.sensitivity(np.column_stack([self.residual, self.U]))
        np.fill_diagonal(by_C, by_C.diagonal() * (1 + _JITTER))
        by_variance = np.bincount(self.entries.outputs, by_C.diagonal())
        return self.prior.gradient(by_C, self.entries), 2 * self.noise**2 * by_variance

    def moments(self, X: Array) -> tuple[Array, Array]:
        mean, covariance = self.joint_moments(X)
        return mean, covariance.diagonal(axis1=1, axis2=2)

    def log_density(self, X: Array, Y: Array) -> Array:
        mean, covariance = self.joint_moments(X)
        return log_density(Y - mean, covariance)

    def joint_moments(self, X: Array) -> tuple[Array, Array]:
        mean, V, doubt = self._predict(X)
        prior = self.prior.at_rows(X) + np.diag(self.noise**2 + self.offset_variance)
        jittered = prior * (1 + _JITTER * np.eye(len(self.noise)))
        return mean, jittered - V @ V.mT + doubt @ doubt.mT

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        n, D = len(X), len(self.noise)
        if n * D > _MOST_JOINT:
            raise ValueError(
                f"{n:,} rows of {D:,} outputs are past the limit of {_MOST_JOINT:,} "
                "values for joint draws. Draw at fewer rows, or use predict."
            )
        mean, *parts = self._predict(X)
        V, doubt = (each.swapaxes(0, 1).reshape(n * D, each.shape[2]) for each in parts)
        covariance = self._between(Entries.all(X, D)) - V @ V.T + doubt @ doubt.T
        rest = draw_jointly(rng, covariance, size).reshape(size, D, n).mT
        return rng.normal(mean + rest, self.noise)

    def precisions(self) -> tuple[Array, Array]:
        (_, outputs, rows), inverse = self.entries, self._whiten.matrix()
        shape = rows.max() + 1, len(self.noise)
        pulls, roots = np.zeros(shape), np.zeros((*shape, len(rows)))
        pulls[rows, outputs] = self.residual @ inverse
        roots[rows, outputs] = (inverse - self.U @ (self.U.T @ inverse)).T
        return pulls, roots @ roots.mT

    def _predict(self, X: Array) -> tuple[Array, Array, Array]:
        """Return the mean, and roots of what the data explain and of what β adds."""
        D = len(self.noise)
        cross = self._between(Entries.all(X, D), self.entries)
        V = self._whiten(cross.T).T.reshape(D, len(X), -1).swapaxes(0, 1)
        return V @ self.residual + self.means @ self.along, V, self.means - V @ self.U

    def _between(self, left: Entries, right: Entries | None = None) -> Array:
        matrix = self.prior.between(left, right)
        if not self.offset_variance:
            return matrix
        is_same = left.outputs[:, None] == (left if right is None else right).outputs
        return np.add(matrix, self.offset_variance, out=matrix, where=is_same)
