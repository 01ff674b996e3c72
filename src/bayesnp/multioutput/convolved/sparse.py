"""The DTC, FITC and PITC forms of the convolved model, linear in the outputs.

Each takes y ~ N(0, VVᵀ + Λ), where Λ is the noise plus what is kept of the residual
K − VVᵀ: nothing, its diagonal, or one block for each output. Arrays hold the whole
table, outputs first. A missing cell has y = 0, V = 0 and Λ = 1, so it adds nothing.
"""

from abc import abstractmethod

import numpy as np

from bayesnp.multioutput.convolved.inducing import (
    Projection,
    own_blocks,
    own_blocks_gradient,
)
from bayesnp.multioutput.convolved.prior import ConvolvedPrior
from bayesnp.multioutput.posterior import Posterior
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.gaussian import low_rank_log_density
from bayesnp.numerics.linalg import cholesky, invert_lower, log_determinant

# Λ gains this share of the prior variance, which rounding in K − VVᵀ cannot undo.
_JITTER = 1e-8


class SparsePosterior(Posterior):
    """Woodbury's identity, with A = I + VᵀΛ⁻¹V, for any block-diagonal Λ.

    Given the inducing values, a new observation is independent of all others, and
    keeps its whole residual variance. Each output also has a constant, whose prior
    variance is ``offset_variance``. That adds a term of rank one to its block of Λ.
    """

    prior: ConvolvedPrior

    @abstractmethod
    def _solve(self, values: Array) -> tuple[Array, float]:
        """Return Λ⁻¹ values, for values of shape (D, n, k), and log |Λ|."""

    @abstractmethod
    def _diagonal(self) -> Array:
        """Return that of Λ⁻¹, of shape (D, n)."""

    @abstractmethod
    def _through_kept(self, F: Array) -> tuple[Array, Array, Array]:
        """Pull back ½(FFᵀ − Λ⁻¹), which on Λ's blocks is the derivative by Λ.

        Return its trace for each output, and the derivatives through the kept residual
        by V and, holding V, by ``point``.
        """

    def __init__(
        self,
        prior: ConvolvedPrior,
        noise: Array,
        X: Array,
        Y: Array,
        inducing: Array,
        offset_variance: float = 0.0,
    ) -> None:
        self.prior, self.noise, self.X, self.observed = prior, noise, X, ~np.isnan(Y.T)
        self.variance = np.square(prior.mixing).sum(axis=0)[:, None]
        self.floor = noise[:, None] ** 2 + _JITTER * self.variance
        self.projection = Projection(prior, inducing)
        self.V = self.projection.features(X) * self.observed[..., None]
        M = self.V.shape[2]
        self.row_size = len(noise) * M

        both = np.dstack([self.V, np.nan_to_num(Y.T)])
        self.solved, log_det = self._solve_with_offsets(both, offset_variance)
        gram = both.reshape(-1, M + 1).T @ self.solved.reshape(-1, M + 1)
        factor = cholesky(np.eye(M) + gram[:M, :M])
        self.root = invert_lower(factor).T  # root rootᵀ = A⁻¹
        self.along = gram[M, :M] @ self.root
        self.log_evidence = -0.5 * float(
            gram[M, M]
            - self.along @ self.along
            + log_det
            + log_determinant(factor)
            + self.observed.sum() * np.log(2 * np.pi)
        )

    def gradient(self) -> tuple[Array, Array]:
        # The derivative by the covariance is ½(FFᵀ − Λ⁻¹), with F = [Λ⁻¹V root, α].
        mean, F = self.root @ self.along, self._roots()
        traces, by_V, by_point = self._through_kept(np.dstack([F, self.lost]))
        by_V = by_V + np.tensordot(F, np.vstack([-self.root.T, mean]), 1)
        by_point = by_point + self.projection.gradient(by_V, self.V, self.X)
        by_point += self._through_variance(_JITTER * traces)
        return by_point, 2 * self.noise**2 * traces

    def moments(self, X: Array) -> tuple[Array, Array]:
        mean, shared, own = self._predict(X)
        return mean, np.square(shared).sum(axis=2) + own

    def joint_moments(self, X: Array) -> tuple[Array, Array]:
        mean, shared, own = self._predict(X)
        return mean, shared @ shared.mT + own[..., None] * np.eye(len(self.noise))

    def log_density(self, X: Array, Y: Array) -> Array:
        mean, shared, own = self._predict(X)
        return low_rank_log_density(Y - mean, shared, own)

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        mean, shared, own = self._predict(X)
        latents = rng.standard_normal((len(self.root), size))
        return rng.normal(mean + np.moveaxis(shared @ latents, -1, 0), np.sqrt(own))

    def precisions(self) -> tuple[Array, Array]:
        F = self._roots().swapaxes(0, 1)
        own = (self._diagonal() - np.square(self.lost).sum(axis=2)).T
        shared = F[..., :-1] @ F[..., :-1].mT
        return F[..., -1], own[..., None] * np.eye(len(self.noise)) - shared

    def _roots(self) -> Array:
        """Return Λ⁻¹V root, and last α = C⁻¹y, in shape (D, n, M + 1)."""
        mean = self.root @ self.along
        mix = np.block([[self.root, -mean[:, None]], [np.zeros_like(mean), 1.0]])
        return np.tensordot(self.solved, mix, 1)

    def _predict(self, X: Array) -> tuple[Array, Array, Array]:
        """Return the mean, and the covariance as shared sharedᵀ + diag(own)."""
        V = self.projection.features(X)
        shared = (V.swapaxes(0, 1) - self.levels[:, :-1]) @ self.root
        own = (self.floor + self._residual(V)).T + self.offset_doubt
        return shared @ self.along + self.levels[:, -1], shared, own

    def _solve_with_offsets(
        self, values: Array, variance: float
    ) -> tuple[Array, float]:
        """Do as ``_solve`` for Λ + variance 11ᵀ, whose inverse is Λ⁻¹ − lost lostᵀ.

        Given the inducing values, ``levels`` holds the offset that each column of
        values would imply, and ``offset_doubt`` its variance.
        """
        D, n, k = values.shape
        if not variance:
            self.lost, self.levels = np.empty((D, n, 0)), np.zeros((D, k))
            self.offset_doubt = np.zeros(D)
            return self._solve(values)
        solved, log_det = self._solve(np.dstack([values, self.observed]))
        solved, of_ones = solved[..., :-1], solved[..., -1:]
        self.offset_doubt = doubt = 1 / (1 / variance + of_ones.sum(axis=(1, 2)))
        self.lost = of_ones * np.sqrt(doubt)[:, None, None]
        self.levels = doubt[:, None] * solved.sum(axis=1)
        solved = solved - of_ones * self.levels[:, None]
        return solved, log_det + np.log(variance / doubt).sum()

    def _residual(self, V: Array) -> Array:
        return self.variance - np.einsum("dnm,dnm->dn", V, V)

    def _through_variance(self, by_variance: Array) -> Array:
        by_mixing = 2 * self.prior.mixing * by_variance
        return self.prior.chain(0.0, np.zeros_like(self.prior.blur), by_mixing)


class Fitc(SparsePosterior):
    """Keeps the residual's diagonal."""

    _kept = 1.0

    def _solve(self, values: Array) -> tuple[Array, float]:
        diagonal = self.floor + self._kept * self._residual(self.V)
        self.inverse = self.observed / diagonal
        return values * self.inverse[..., None], np.log(diagonal[self.observed]).sum()

    def _diagonal(self) -> Array:
        return self.inverse

    def _through_kept(self, F: Array) -> tuple[Array, Array, Array]:
        by_diagonal = (np.einsum("dnm,dnm->dn", F, F) - self.inverse) / 2
        traces = by_diagonal.sum(axis=1)
        by_V = (-2 * self._kept * by_diagonal)[..., None] * self.V
        return traces, by_V, self._through_variance(self._kept * traces)


class Dtc(Fitc):
    """Keeps none of the residual."""

    _kept = 0.0


class Pitc(SparsePosterior):
    """Keeps the residual within each output."""

    def _solve(self, values: Array) -> tuple[Array, float]:
        both_observed = self.observed[:, :, None] & self.observed[:, None, :]
        blocks = own_blocks(self.prior, self.X) * both_observed
        blocks -= self.V @ np.ascontiguousarray(self.V.mT)
        np.einsum("dii->di", blocks)[:] += np.where(self.observed, self.floor, 1.0)
        factors = np.linalg.cholesky(blocks)
        roots = _invert_stack(factors)
        self.inverse = np.ascontiguousarray(roots.mT) @ roots * both_observed
        log_det = 2 * np.log(factors.diagonal(axis1=1, axis2=2)).sum()
        return self.inverse @ values, log_det

    def _diagonal(self) -> Array:
        return self.inverse.diagonal(axis1=1, axis2=2)

    def _through_kept(self, F: Array) -> tuple[Array, Array, Array]:
        by_blocks = (F @ np.ascontiguousarray(F.mT) - self.inverse) / 2
        by_point = own_blocks_gradient(self.prior, by_blocks, self.X)
        return np.einsum("dii->d", by_blocks), -2 * by_blocks @ self.V, by_point


def _invert_stack(lower: np.ndarray) -> Array:
    """Invert triangular matrices by halves, all at once. NumPy has no call for it."""
    if lower.shape[1] == 1:
        return 1 / lower
    half, inverse = lower.shape[1] // 2, np.zeros(lower.shape)
    A = inverse[:, :half, :half] = _invert_stack(lower[:, :half, :half])
    C = inverse[:, half:, half:] = _invert_stack(lower[:, half:, half:])
    inverse[:, half:, :half] = -C @ lower[:, half:, :half] @ A
    return inverse


APPROXIMATIONS: dict[str, type[SparsePosterior]] = {
    "dtc": Dtc,
    "fitc": Fitc,
    "pitc": Pitc,
}
