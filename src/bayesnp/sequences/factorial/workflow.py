"""The workflow of a factorial hidden Markov model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesnp.base.columns import column_names
from bayesnp.base.mixed import as_given
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.sequences.factorial.switches import draw_transitions
from bayesnp.sequences.hmm.forward_backward import draw_path, leave_one_out
from bayesnp.workflow.draws import Draws, Observed, any_draw, kept_draws, named, scalars
from bayesnp.workflow.estimator import Generative


class FactorialWorkflow(Generative):
    """The reported sources are those of ``sources_``."""

    def _observed(self: Any) -> Observed:
        values, wild = self._timeline.to_rows(self._values), self.outliers_[:, None]
        return Observed("X", values, column_names(self), set_aside=wild)

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        run, table, timeline = self._fitted_run(), self._table, self._timeline
        draws, first, names = kept_draws(run, n), timeline.first, column_names(self)
        weights = table.scale * np.array([self._aligned(each) for each in draws])
        parameters = {
            "intercept": named(table.centre + weights[:, 0], column=names),
            "component": named(weights[:, 1:], source=None, column=names),
            "noise": named([table.scale * each["noise"] for each in draws]),
        }

        def rows() -> Iterator[tuple[Array, Array]]:
            tame = np.where(table.observed, self._values, np.nan)
            for each in draws:
                moves = draw_transitions(rng, each["paths"], first, run.prior.shape)
                given = moves, each["weights"], table.scale * each["noise"]
                _, transitions, logs = self._joint_chain(tame, *given)
                log = leave_one_out(logs, transitions, first)
                new = self._steps(rng, each, moves, first)
                yield timeline.to_rows(log), timeline.to_rows(new)

        return Draws(parameters | scalars(draws, "n_sources"), rows(), len(run.chains))

    def _aligned(self: Any, draw: Quantities) -> Array:
        """Return a draw's intercept and weights in terms of the reported sources.

        Each of its sources goes to the one that it most resembles, either way up.
        """
        paths, weights = self._timeline.to_rows(draw["paths"].T).T, draw["weights"]
        aligned = np.vstack([weights[0], np.zeros(self.components_.shape)])
        reported = self.sources_ - self.sources_.mean(axis=0)
        reported /= np.maximum(np.linalg.norm(reported, axis=0), 1e-9)
        for path, own in zip(paths, weights[1:], strict=True):
            likeness = (path - path.mean()) @ reported
            if abs(likeness).max(initial=0) > np.sqrt(len(path) * path.var()) / 2:
                is_flipped = likeness[k := abs(likeness).argmax()] < 0
                aligned[1 + k] += -own if is_flipped else own
                aligned[0] += is_flipped * own
            else:
                aligned[0] += path.mean() * own
        return aligned

    def _steps(
        self: Any, rng: Rng, draw: Quantities, moves: Array, first: Mask
    ) -> Array:
        paths = [draw_path(rng, each[[0, 0, 1]], first) for each in moves]
        sources, weights = np.reshape(paths, (-1, len(first))).T, draw["weights"]
        values = rng.normal(weights[0] + sources @ weights[1:], draw["noise"])
        return self._table.in_units(values)

    def _simulate(self: Any, rng: Rng, n: int) -> Any:
        draw = any_draw(rng, run := self._fitted_run())
        moves = draw_transitions(rng, draw["paths"], run.data.first, run.prior.shape)
        return as_given(self, self._steps(rng, draw, moves, np.arange(n) == 0), {})
