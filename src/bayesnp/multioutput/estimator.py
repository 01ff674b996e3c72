"""What every regressor on several outputs shares: its data, units and scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from bayesnp.base.inputs import read_inputs
from bayesnp.base.outputs import output_names, read_outputs
from bayesnp.base.scaling import Units, column_scales
from bayesnp.kernels.options import read_training_inputs
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Observed
from bayesnp.workflow.estimator import Conditional

_MOST_JOINT = 5000


class MultiOutputModel(Conditional, RegressorMixin, BaseEstimator, ABC):
    """Inputs X of shape (n, d) and outputs Y of (n, D), with NaN where unobserved.

    A subclass sees only standardised outputs, unless ``standardize`` is off.
    """

    standardize: bool

    @abstractmethod
    def _moments(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and variance of new standardised outputs, each (n, D)."""

    @abstractmethod
    def _covariance(self, X: Array) -> Array:
        """Return the covariance of new standardised outputs, of shape (n, D, D)."""

    @abstractmethod
    def _log_density(self, X: Array, Y: Array) -> Array:
        """Return the log density of each row's observed, standardised outputs."""

    @abstractmethod
    def _interval(self, X: Array, level: float) -> Array:
        """Return the ends for new standardised outputs, of shape (2, n, D)."""

    @abstractmethod
    def _draw_outputs(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw new standardised outputs jointly, in shape (size, n, D)."""

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the outputs' mean at each row of X, of shape (n, D).

        ``return_std`` adds the standard deviation of a new observation. If Y was a
        vector at ``fit``, so are these.
        """
        mean, variance = self._moments(self._read_inputs(X))
        mean, std = self._units.restore(mean), self._units.scale * np.sqrt(variance)
        if self._is_vector:
            mean, std = mean[:, 0], std[:, 0]
        return (mean, std) if return_std else mean

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95
    ) -> tuple[Array, Array]:
        """Return the ends of each output's central interval, for a new observation."""
        lower, upper = self._as_given(self._interval(self._read_inputs(X), level))
        return lower, upper

    def predict_covariance(self, X: ArrayLike) -> Array:
        """Return the covariance of a new observation at each row, of (n, D, D)."""
        covariance = self._covariance(self._read_inputs(X))
        return covariance * np.outer(self._units.scale, self._units.scale)

    def log_predictive(self, X: ArrayLike, Y: ArrayLike) -> Array:
        """Return each row's joint log density in Y's units, of shape (n,).

        Missing entries are integrated out. No row is told of the others.
        """
        X, Y = self._read_rows(X, Y)
        return self._log_density(X, Y) - ~np.isnan(Y) @ np.log(self._units.scale)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return R² on each output's observed rows, averaged over the outputs."""
        mean = np.column_stack([self.predict(X)])
        Y = read_outputs(self, y, len(mean), reset=False)
        if np.isnan(Y).all():
            raise ValueError("y is all NaN, so there is nothing to score.")
        columns = zip(Y.T, mean.T, ~np.isnan(Y.T), strict=True)
        scores = [r2_score(y[rows], f[rows]) for y, f, rows in columns if rows.any()]
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _as_given(self, standardised: Array) -> Array:
        Y = self._units.restore(standardised)
        return Y[..., 0] if self._is_vector else Y

    def _observed(self) -> Observed:
        Y = self._training[1]
        return Observed("Y", Y[:, 0] if self._is_vector else Y, self.output_names_)

    def _simulate_y(self, rng: Rng, X: ArrayLike, n: int) -> Array:
        if len(rows := self._read_inputs(X)) > _MOST_JOINT:
            raise ValueError(
                f"X has {len(rows):,} rows, past the limit of {_MOST_JOINT:,} for "
                "joint draws. Draw at fewer rows, or use predict."
            )
        return self._as_given(self._draw_outputs(rng, rows, n))

    def _in_units(
        self, rows: Iterable[tuple[Array, Array]]
    ) -> Iterator[tuple[Array, Array]]:
        """Take the training rows' log likelihoods and replicates to Y's units."""
        volumes = ~np.isnan(self._training[1]) @ np.log(self._units.scale)
        return ((logs - volumes, self._as_given(new)) for logs, new in rows)

    def _read_inputs(self, X: ArrayLike) -> Array:
        return read_inputs(self, X, reset=False)

    def _read_rows(self, X: ArrayLike, Y: ArrayLike) -> tuple[Array, Array]:
        """Return new rows, with Y standardised as it was at ``fit``."""
        X = self._read_inputs(X)
        Y = read_outputs(self, Y, len(X), reset=False)
        return X, self._units.standardise(Y)

    def _read_training(self, X: Any, Y: Any) -> tuple[Array, Array]:
        """Return the rows on which something is observed, with Y standardised."""
        X, Y = self._read_every_row(X, Y)
        rows = ~np.isnan(Y).all(axis=1)
        return X[rows], Y[rows]

    def _read_every_row(self, X: Any, Y: Any) -> tuple[Array, Array]:
        """Learn the outputs' units, and return X with the standardised Y."""
        X = read_training_inputs(self, X)
        outputs = read_outputs(self, Y, len(X), reset=True)
        observed = ~np.isnan(outputs)
        if unseen := output_names(self, ~observed.any(axis=0)):
            raise ValueError(f"Y's columns {unseen} are all NaN. Leave them out.")
        self._training = X, outputs
        self._is_vector = np.asarray(Y).ndim == 1
        self._units = Units(np.zeros(outputs.shape[1]), np.ones(outputs.shape[1]))
        if self.standardize:
            # Clipping makes a constant output exactly zero, whatever the rounding.
            ends = np.nanmin(outputs, axis=0), np.nanmax(outputs, axis=0)
            scales = [column_scales(y[~np.isnan(y)], "Y") for y in outputs.T]
            self._units = Units(np.nanmean(outputs, 0).clip(*ends), np.array(scales))
        return X, self._units.standardise(outputs)
