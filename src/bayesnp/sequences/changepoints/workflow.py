"""The workflow of a series that is cut into segments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import nbinom, norm

from bayesnp.base.columns import column_names
from bayesnp.base.mixed import as_given
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.sequences.changepoints.posterior import draw_segments
from bayesnp.sequences.changepoints.segments import COUNTS, draw_counts, draw_steps
from bayesnp.workflow.draws import Draws, Observed, named
from bayesnp.workflow.estimator import Generative


class SegmentsWorkflow(Generative):
    """The reported segments are those of ``states_``. New rows continue the last."""

    def _observed(self: Any) -> Observed:
        values = self._timeline.to_rows(self._values)
        return Observed("X", values, column_names(self), set_aside=self.outliers_)

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        series, names, to_rows = (
            self._series,
            column_names(self),
            self._timeline.to_rows,
        )
        drawn, is_count = draw_segments(rng, series, self._filtered, n), self._is_count
        reported = self._timeline.to_steps(self.states_, -1)
        reported[np.setdiff1d(np.arange(len(reported)), series.times)] = -1
        members = reported == np.arange(len(self.kinds_))[:, None]
        shares = members / members.sum(axis=1, keepdims=True)
        seeds = rng.integers(2**63, size=n)

        def steps() -> Iterator[tuple[Array, Array]]:
            """Make each draw afresh, since together they would be too large to keep."""
            for seed, each in zip(seeds, drawn, strict=True):
                yield self._draw_steps(np.random.default_rng(seed), *each)

        def rows() -> Iterator[tuple[Array, Array]]:
            X = self._timeline.to_steps(self._observed().scored())
            for mean, spread in steps():
                if is_count:
                    logs = nbinom.logpmf(X, spread, spread / (spread + mean))
                    new = draw_counts(rng, spread, mean / spread, X.shape)
                else:
                    logs = norm.logpdf(X, mean, np.where(self._varies, spread, 1))
                    new = rng.normal(mean, spread)
                yield to_rows(np.nansum(logs[:, self._varies], axis=1)), to_rows(new)

        averages = np.array([shares @ np.array(each) for each in steps()])
        parameters = {
            "n_changepoints": named([len(starts) - 1 for starts, _ in drawn]),
            "mean": named(averages[:, 0], segment=None, column=names),
        }
        if not is_count:
            parameters["noise"] = named(averages[:, 1], segment=None, column=names)
        method = "Independent draws from the posterior, at the fitted rate of change."
        return Draws(parameters, rows(), method=method)

    @property
    def _is_count(self: Any) -> bool:
        return self._series.kinds[0] == COUNTS

    def _draw_steps(
        self: Any, rng: Rng, starts: Indices, kinds: Indices
    ) -> tuple[Array, Array]:
        """Return ``draw_steps`` in X's units. A step not read copies the next."""
        times, (centre, scale) = self._series.times, self._units
        nearest = times.searchsorted(range(len(self._values))).clip(max=len(times) - 1)
        drawn = np.zeros((2, *self._values.shape))
        if self._varies.any():
            own = np.array(draw_steps(rng, self._series, starts, kinds))
            drawn[..., self._varies] = own[:, nearest]
        return centre + scale * drawn[0], scale * drawn[1]

    def _simulate(self: Any, rng: Rng, n: int) -> Any:
        return as_given(self, self._futures(rng, n, 1)[:, 0], {})
