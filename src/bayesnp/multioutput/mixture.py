"""Predictions that average over values of the hyperparameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesnp.multioutput.posterior import Posterior
from bayesnp.multioutput.search import Objective
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.batches import row_batches
from bayesnp.workflow.curves import mixture_interval


@dataclass(frozen=True)
class Mixture:
    """The posteriors at some weighted points or, if there are none, the ``best``.

    Each point meets the data afresh when it is asked, so that memory does not grow
    with their number.
    """

    best: Posterior
    objective: Objective
    mode: Array
    points: list[tuple[float, Array]]

    def moments(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and variance of new observations, each of shape (n, D)."""
        return self._pooled(X, lambda each, rows: each.moments(X[rows]), np.square)

    def joint_moments(self, X: Array) -> tuple[Array, Array]:
        """Return their mean, and their covariance at each row, of shape (n, D, D)."""
        return self._pooled(
            X,
            lambda each, rows: each.joint_moments(X[rows]),
            lambda gap: gap[:, :, None] * gap[:, None],
        )

    def log_density(self, X: Array, Y: Array) -> Array:
        """Return the log predictive density of each row's observed outputs."""
        parts = self._ask(X, lambda each, rows: [each.log_density(X[rows], Y[rows])])
        return np.logaddexp.reduce([np.log(weight) + log for weight, (log,) in parts])

    def interval(self, X: Array, level: float) -> Array:
        """Return the ends of each output's central interval, of shape (2, n, D)."""
        parts = self._ask(X, lambda each, rows: each.moments(X[rows]))
        weights, moments = zip(*parts, strict=True)
        means, variances = np.reshape(moments, (len(weights), 2, -1)).swapaxes(0, 1)
        ends = mixture_interval(means, np.sqrt(variances), level, np.array(weights))
        return ends.reshape(2, len(X), -1)

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw jointly at the rows, each time under one component: (size, n, D)."""
        if not self.points:
            return self.best.draw(rng, X, size)
        counts = rng.multinomial(size, [weight for weight, _ in self.points])
        draws = [
            self.objective.posterior(point).draw(rng, X, count)
            for count, (_, point) in zip(counts, self.points, strict=True)
            if count
        ]
        return rng.permutation(np.concatenate(draws))

    def _pooled(
        self, X: Array, ask: Callable[[Posterior, slice], Any], square: Callable
    ) -> tuple[Array, Array]:
        """Add the spread of the means to the mean of the spreads, one at a time."""
        parts = self._ask(X, ask)
        total, (mean, spread) = next(parts)
        for weight, (other, own) in parts:
            total += weight
            share, gap = weight / total, other - mean
            mean += share * gap
            spread += share * (own - spread + (1 - share) * square(gap))
        return mean, spread

    def _ask(
        self, X: Array, ask: Callable[[Posterior, slice], Any]
    ) -> Iterator[tuple[float, list[Array]]]:
        """Yield each component's weight and answers, found some rows at a time."""
        others = ((w, self.objective.posterior(point)) for w, point in self.points)
        for weight, each in others if self.points else [(1.0, self.best)]:
            batches = (ask(each, rows) for rows in row_batches(len(X), each.row_size))
            yield weight, [*map(np.concatenate, zip(*batches, strict=True))]
