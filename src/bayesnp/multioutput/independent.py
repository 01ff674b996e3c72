"""The baseline under which no output tells of another."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from bayesnp.base.columns import column_names
from bayesnp.base.fitting import SearchOptions, all_or_nothing, estimator
from bayesnp.gp import GPRegressor
from bayesnp.gp.estimator import SampledHyperparameters
from bayesnp.kernels import Kernel
from bayesnp.kernels.elementary import holds_duration
from bayesnp.kernels.options import OurKernel
from bayesnp.multioutput.estimator import MultiOutputModel
from bayesnp.multioutput.regression import MAX_OBSERVATIONS, read_noise
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Draws, Parameter


@estimator
class IndependentGPs(SearchOptions, MultiOutputModel):
    """A :class:`~bayesnp.gp.GPRegressor` for each output, on the rows that observe it.

    Each output may have up to 10,000 observed values.

    Parameters
    ----------
    kernel, optimize, hyperparameters, n_restarts, random_state, progress
        As in :class:`~bayesnp.gp.GPRegressor`. Each output fits its own copy of the
        kernel. Where it may, each also picks its own likelihood.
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

    kernel: OurKernel | None = None
    noise: ArrayLike | None = None
    optimize: bool = True
    _: KW_ONLY
    hyperparameters: SampledHyperparameters = "integrate"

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
        options["kernel"] = self.kernel and _in_seconds(self.kernel)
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
        total = np.zeros(len(X))
        for model, y, rows in zip(self.estimators_, Y.T, ~np.isnan(Y.T), strict=True):
            if rows.any():
                total[rows] += model.log_predictive(X[rows], y[rows])
        return total

    def _interval(self, X: Array, level: float) -> Array:
        return np.stack(
            [each.predict_interval(X, level) for each in self.estimators_], 2
        )

    def _draw_outputs(self, rng: Rng, X: Array, size: int) -> Array:
        return np.stack([each.sample_y(X, size, rng).T for each in self.estimators_], 2)

    def _draw_posterior(self, rng: Rng, n: int) -> Draws:
        (X, Y), inputs = self._training, column_names(self)
        parts = [each._draw_posterior(rng, n) for each in self.estimators_]
        sizes = {len(x.draws) for part in parts for x in part.parameters.values()}
        n = min(sizes - {1}, default=n)
        parameters = {
            f"{output}: {name}": Parameter(draws[:n], dict.fromkeys(axes, inputs))
            for output, part in zip(self.output_names_, parts, strict=True)
            for name, (draws, axes) in part.parameters.items()
        }

        def rows() -> Iterator[tuple[Array, Array]]:
            seen = ~np.isnan(Y.T)
            # An output is drawn afresh wherever it was not seen.
            replicates = (
                self._draw_outputs(rng, X, n)
                if not seen.all()
                else np.empty((n, *Y.shape))
            )
            for new, *own in zip(
                replicates, *(part.rows for part in parts), strict=False
            ):
                total = np.zeros(len(Y))
                for d, (logs, values) in enumerate(own):
                    total[seen[d]] += logs
                    new[seen[d], d] = values
                yield total, new

        method = "Each output has draws of its own: see the summaries of estimators_."
        return Draws(parameters, self._in_units(rows()), method=method)


def _in_seconds(kernel: Kernel) -> Kernel:
    """Turn durations into numbers, since the regressors see dates as seconds."""
    given, numbers = kernel.get_params(), kernel.parameters()
    return clone(kernel).set_params(
        **{name: numbers[name] for name in numbers if holds_duration(given[name])}
    )
