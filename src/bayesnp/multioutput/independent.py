"""The baseline under which no output tells of another."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from bayesnp.base.fitting import SearchOptions, all_or_nothing, estimator
from bayesnp.gp import GPRegressor
from bayesnp.kernels import Kernel
from bayesnp.multioutput.estimator import MultiOutputModel
from bayesnp.multioutput.regression import MAX_OBSERVATIONS, read_noise
from bayesnp.numerics.arrays import Array


@estimator
class IndependentGPs(SearchOptions, MultiOutputModel):
    """A :class:`~bayesnp.gp.GPRegressor` for each output, on the rows that observe it.

    Each output may have up to 10,000 observed values.

    Parameters
    ----------
    kernel, optimize, n_restarts, random_state, progress
        As in :class:`~bayesnp.gp.GPRegressor`. Each output fits its own copy of the
        kernel. A kernel that you pass has a prior mean of zero.
    noise : float or array-like of shape (D,), optional
        The noise's standard deviation, in Y's units. None learns one for each output.

    Attributes
    ----------
    estimators_ : list of GPRegressor
        The model of each output.
    noise_ : ndarray of shape (D,)
        Each output's noise, as a standard deviation.
    log_evidence_ : float
        log p(Y | X), the sum over the outputs.
    """

    # Each regressor sees to its own output's units.
    standardize = False

    kernel: Kernel | None = None
    noise: ArrayLike | None = None
    optimize: bool = True

    @all_or_nothing
    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Learn from inputs X, of shape (n, d), and outputs Y, of shape (n, D).

        NaN marks an output that was not observed at a row.
        """
        X, Y = self._read_training(X, Y)
        observed, noise = ~np.isnan(Y), read_noise(self.noise, self._units.scale)
        if (size := observed.sum(axis=0).max()) > MAX_OBSERVATIONS:
            raise ValueError(
                f"An output has {size:,} observed values, past the limit of "
                f"{MAX_OBSERVATIONS:,} for an exact model. Use SparseConvolvedGP, or a "
                "SparseGPRegressor for each output."
            )
        options = self.get_params(deep=False)
        self.estimators_ = [
            GPRegressor(**options | {"progress": False})  # they share our counter
            .set_params(noise=None if noise is None else noise[output])
            .fit(X[rows], Y[rows, output])
            for output, rows in enumerate(observed.T)
        ]
        self.noise_ = np.array([model.noise_ for model in self.estimators_])
        self.log_evidence_ = sum(model.log_evidence_ for model in self.estimators_)
        return self

    def _moments(self, X: Array) -> tuple[Array, Array]:
        parts = [model.predict(X, return_std=True) for model in self.estimators_]
        mean, std = np.stack(parts, axis=2)
        return mean, std**2

    def _covariance(self, X: Array) -> Array:
        return self._moments(X)[1][..., None] * np.eye(len(self.noise_))

    def _log_density(self, X: Array, Y: Array) -> Array:
        mean, variance = self._moments(X)
        return np.nansum(norm.logpdf(Y, mean, np.sqrt(variance)), axis=1)
