"""Reading y, with one value for each row, and scoring a model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import column_or_1d

from bayesnp.base.numbers import as_array, read_numbers
from bayesnp.base.scaling import level_constants
from bayesnp.numerics.arrays import Array


class MeanScore:
    """For an estimator with ``score_samples``."""

    def score(self: Any, X: ArrayLike, y: None = None) -> float:
        """Return the mean of :meth:`score_samples`."""
        return float(self.score_samples(X).mean())


class Regressor(RegressorMixin):
    """A regressor whose ``score`` reads y as its ``fit`` does."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> float:
        """Return R² of the predictive means."""
        predicted = self.predict(X)
        y = read_real_targets(self, y, len(predicted))
        weights = read_weights(sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))


class LatentRegressor(Regressor):
    """One with ``predict_latent``, for a function that is seen through ``noise_``."""

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the mean of a new observation at each row, of shape (n,).

        With ``return_std``, also return its standard deviation, noise included.
        """
        if not return_std:
            return self._mean(X)
        mean, std = self.predict_latent(X)
        return mean, np.hypot(std, self.noise_)

    def _mean(self, X: ArrayLike) -> Array:
        return self.predict_latent(X)[0]


def read_targets(model: BaseEstimator, y: Any, n_rows: int) -> NDArray:
    """Return y as a vector of any type, with one value for each row and no gaps."""
    if y is None:
        raise ValueError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    y = as_array(y)
    if len(missing := np.flatnonzero(pd.isna(y))):
        raise ValueError(f"y has a missing value (NaN) at position {missing[0]}.")
    y = column_or_1d(y, warn=True)
    if y.dtype.kind == "f":
        read_numbers(y, "y")
    if len(y) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}."
        )
    return y


def read_real_targets(model: BaseEstimator, y: Any, n_rows: int) -> Array:
    """Return y as a vector of finite floats, with one for each row."""
    values = read_numbers(read_targets(model, y, n_rows), "y")
    return level_constants(values[:, None])[:, 0]


def read_weights(weights: Any) -> Array | None:
    """Return the rows' weights in a score, if there are any."""
    return None if weights is None else read_numbers(weights, "sample_weight")
