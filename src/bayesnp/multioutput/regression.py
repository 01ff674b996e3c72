"""Fitting and prediction for one Gaussian process over all the outputs."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.fitting import SearchOptions, all_or_nothing
from bayesnp.base.numbers import read_numbers
from bayesnp.base.warning import warn
from bayesnp.base.workers import one_thread
from bayesnp.multioutput.estimator import MultiOutputModel
from bayesnp.multioutput.exact import ExactPosterior
from bayesnp.multioutput.posterior import Posterior
from bayesnp.multioutput.prior import Prior
from bayesnp.multioutput.search import (
    Conditioner,
    height,
    optimise,
    principal_mixing,
    strides_for,
)
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.batches import row_batches

# An exact fit holds up to five matrices of this side, at 0.8 GB each.
MAX_OBSERVATIONS = 10_000

_THREADED_OBSERVATIONS = 2000
# The search starts from the best of these, relative to the inputs' spread.
_STRETCHES = (1, 1 / 4, 1 / 16, 1 / 64)
_SIGNAL_SHARE = 0.8


class JointRegression(SearchOptions, MultiOutputModel):
    """y_d(x) = f_d(x) + noise_d, with a joint Gaussian process prior on the f_d."""

    noise: ArrayLike | None
    optimize: bool
    max_iter: int

    standardize = True
    _is_dense = True
    _unknown_means = False

    @abstractmethod
    def _n_latent(self, Y: Array) -> int:
        """Count the latent functions."""

    @abstractmethod
    def _prior(self, X: Array, mixing: Array, stretch: float) -> Prior:
        """Return a prior to start from, for a ``mixing`` of shape (D, n_latent)."""

    @abstractmethod
    def _report(self, prior: Any) -> None:
        """Name the fitted prior's parts, in the data's units."""

    def _conditioner(self, X: Array, Y: Array, rng: Rng) -> Conditioner:
        """Return the inference to use, or refuse data that are too large."""
        if (size := np.count_nonzero(~np.isnan(Y))) > MAX_OBSERVATIONS:
            raise ValueError(
                f"Y has {size:,} observed values, past the limit of "
                f"{MAX_OBSERVATIONS:,} for an exact model. Use SparseConvolvedGP."
            )
        return partial(ExactPosterior, X=X, Y=Y, unknown_means=self._unknown_means)

    @all_or_nothing
    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Learn from inputs X, of shape (n, d), and outputs Y, of shape (n, D).

        NaN marks an output that was not observed at a row.
        """
        X, Y = self._read_training(X, Y)
        counts = np.count_nonzero(~np.isnan(Y), axis=0)
        # On small matrices NumPy's and SciPy's threads get in each other's way.
        is_large = self._is_dense and counts.sum() > _THREADED_OBSERVATIONS
        with nullcontext() if is_large else one_thread():
            self._posterior, self.n_iter_ = self._learn(X, Y)
        self.noise_ = self._posterior.noise * self._units.scale
        # A flat prior on a mean takes up one observation's units.
        log_units = (counts - self._unknown_means) @ np.log(self._units.scale)
        self.log_evidence_ = float(self._posterior.log_evidence - log_units)
        self._report(self._posterior.prior)
        if self.n_iter_ >= self.max_iter:
            message = f"The evidence had not settled by max_iter={self.max_iter} steps."
            warn(message, ConvergenceWarning)
        return self

    def _learn(self, X: Array, Y: Array) -> tuple[Posterior, int]:
        rng = np.random.default_rng(self.random_state)
        n_latent = self._n_latent(Y)
        given = read_noise(self.noise, self._units.scale)
        condition = self._conditioner(X, Y, rng)
        mixing = np.sqrt(_SIGNAL_SHARE) * principal_mixing(Y, n_latent)
        noise = np.sqrt(1 - np.square(mixing).sum(axis=1)) if given is None else given
        # A flat output would drive its noise to zero, and claim certainty.
        learn_noise = (given is None) & (np.nanmax(Y, axis=0) > np.nanmin(Y, axis=0))

        stretches = _STRETCHES if self.optimize else _STRETCHES[:1]
        first = max(
            (self._prior(X, mixing, stretch) for stretch in stretches),
            key=lambda prior: condition(prior, noise).log_evidence,
        )
        is_free = first.bounds(self.optimize) > 0
        shakes = rng.standard_normal((self.n_restarts, len(is_free))) * is_free
        others = map(first.at, first.point + shakes * strides_for(first, noise))
        fits = (
            optimise(
                condition,
                prior,
                noise,
                learn_kernels=self.optimize,
                learn_noise=learn_noise,
                max_iter=self.max_iter,
            )
            for prior in [first, *others]
        )
        return max(fits, key=lambda fit: height(fit[0]))

    def _moments(self, X: Array) -> tuple[Array, Array]:
        parts = (self._posterior.moments(X[rows]) for rows in self._batches(X))
        mean, variance = map(np.concatenate, zip(*parts, strict=True))
        return mean, variance

    def _covariance(self, X: Array) -> Array:
        return np.concatenate(
            [self._posterior.covariance(X[rows]) for rows in self._batches(X)]
        )

    def _log_density(self, X: Array, Y: Array) -> Array:
        return np.concatenate(
            [self._posterior.log_density(X[rows], Y[rows]) for rows in self._batches(X)]
        )

    def _batches(self, X: Array) -> Iterator[slice]:
        return row_batches(len(X), self._posterior.row_size)


def read_noise(noise: ArrayLike | None, scale: Array) -> Array | None:
    """Return the ``noise`` option for each standardised output, if it is given."""
    if noise is None:
        return None
    values = read_numbers(noise, "noise")
    if values.shape not in [(), scale.shape] or (values <= 0).any():
        raise ValueError(
            "noise must be None, a positive number, or one for each of the "
            f"{len(scale)} outputs, not {noise!r}."
        )
    return values / scale
