"""A user's likelihood, as a vector of probabilities over a list of outcomes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.numbers import as_array, read_numbers
from bayesnp.numerics.arrays import Array

LogLikelihood = Callable[[Any, Any], ArrayLike]

_LOST_MASS = 1e-4


class Experiment:
    """p(x | θ) at the outcomes. A density is weighted by the trapezium rule."""

    def __init__(
        self, log_likelihood: LogLikelihood, outcomes: ArrayLike, *, density: bool
    ) -> None:
        self.log_likelihood, self.outcomes = log_likelihood, as_array(outcomes)
        if not (self.outcomes.ndim and len(self.outcomes)):
            raise ValueError("outcomes must list the values that x can take.")
        self.widths = np.ones(len(self.outcomes))
        if density:
            grid = read_numbers(self.outcomes, "outcomes")
            if grid.ndim != 1 or not ((gaps := np.diff(grid)) > 0).all():
                raise ValueError("For a density, outcomes must be an increasing grid.")
            self.widths = (np.append(gaps, 0) + np.append(0, gaps)) / 2

    def unchecked(self, theta: Array) -> Array:
        """Return the probabilities, which may be NaN, for θ of shape () or (d,)."""
        with np.errstate(all="ignore"):
            logs = np.asarray(self.log_likelihood(self.outcomes, theta[()]), float)
            if logs.shape != self.widths.shape:
                raise ValueError(
                    "log_likelihood(x, theta) must return a number for each outcome, "
                    f"in shape {self.widths.shape}, not {logs.shape}."
                )
            return np.exp(logs) * self.widths

    def probabilities(self, theta: Array) -> Array:
        """Return the probabilities, or say why they are not a distribution."""
        p = self.unchecked(theta)
        if len(bad := np.flatnonzero(np.isnan(p))):
            raise ValueError(
                f"log_likelihood is NaN at x = {self.outcomes[bad[0]]} and θ = {theta}."
            )
        if abs(p.sum() - 1) > _LOST_MASS:
            raise ValueError(
                f"At θ = {theta} the outcomes' probabilities sum to {p.sum():.6g}, not "
                "1. Keep the likelihood's constants, and list every likely outcome. "
                "For a continuous x, pass a wide, fine grid and density=True."
            )
        return p


def read_parameters(theta: ArrayLike) -> Array:
    """Return values of θ, in shape (m,) for one parameter or (m, d) for several."""
    values = np.atleast_1d(read_numbers(theta, "theta"))
    if values.ndim > 2 or not values.size:
        raise ValueError(f"theta must have shape (m,) or (m, d), not {values.shape}.")
    return values
