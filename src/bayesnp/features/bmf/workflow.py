"""The workflow of binary matrix factorisation, as a regression on pairs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bayesnp.features.bmf.entries import Entries, Matrix
from bayesnp.features.bmf.sampler import restore
from bayesnp.features.bmf.updates import State
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.workflow.curves import CurveRegression, Curves
from bayesnp.workflow.draws import kept_draws, named, scalars


class PairWorkflow(CurveRegression):
    """An entry has no latent variable: features belong to rows and columns."""

    def _curves(self: Any, rng: Rng, n: int) -> Curves:
        run = self._fitted_run()
        draws, data = kept_draws(run, n), run.data
        states = [restore(draw) for draw in draws]

        def at(pairs: Any) -> Array:
            return data.centre + data.scale * np.array([*means_at(pairs, states, data)])

        counts = "n_row_features", "n_column_features"
        parameters = scalars(draws, *counts, "noise", "weight_scale")
        for name in "row", "column":
            sides = (getattr(state, f"{name}s") for state in states)
            stds = [data.scale * side.offset_variance**0.5 for side in sides]
            parameters[f"{name}_offset_scale"] = named(stds)
        return Curves(at, parameters["noise"].draws, parameters, len(run.chains))


def means_at(pairs: Indices, states: Iterable[State], data: Matrix) -> Iterator[Array]:
    """Yield each state's standardised means at pairs of codes, of shape (n, 2)."""
    rows, columns = pairs.T
    zeros = Entries.of(rows, columns, np.zeros(len(rows)), data.shape[0])
    unsort = np.argsort(np.lexsort((columns, rows)))
    for state in states:
        yield -state.errors(zeros)[unsort]
