"""The workflow of the cascading buffet's network."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from bayesnp.base.columns import column_names
from bayesnp.base.table import Table
from bayesnp.features.cascading.network import Layer
from bayesnp.features.cascading.prediction import descend, log_density
from bayesnp.features.cascading.sampler import KEPT
from bayesnp.features.workflow import (
    FeatureWorkflow,
)
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Parameter, named, scalars

_MOST_ROWS, _MOST_NUMBERS = 256, 2**24


class NetworkWorkflow(FeatureWorkflow):
    """Hidden units have no names that last, so only the visible ones are listed."""

    def _restore(self: Any, draw: Quantities) -> list[Layer]:
        return [
            layer._replace(**{name: draw[f"{name}_{m}"] for name in KEPT})
            for m, layer in enumerate(self._network)
        ]

    def _log_density(
        self: Any, network: Sequence[Layer], table: Table, seed: int
    ) -> Array:
        Y, observed = table[:2]
        logs = [
            log_density(np.random.default_rng(seed), network, Y[rows], observed[rows])
            for rows in batches(network, len(Y))
        ]
        return np.concatenate(logs) + (observed * self._visible.log_slopes(Y)).sum(
            axis=1
        )

    def _fantasies(self: Any, rng: Rng, network: Sequence[Layer], n: int) -> Array:
        means = descend(network, np.zeros((n, 0)), rng)
        return self._visible.in_units(rng.normal(means, network[0].precisions ** -0.5))

    def _training_rows(self: Any) -> Array:
        Y, observed = self._fitted_run().data[:2]
        return np.where(observed, self._visible.in_units(Y), np.nan)

    def _parameters(self: Any, draws: Sequence[Quantities]) -> dict[str, Parameter]:
        scale, widths = (
            self._fitted_run().data.scale,
            [each["widths"] for each in draws],
        )
        noises = [scale * each["precisions_0"] ** -0.5 for each in draws]
        return scalars(draws, "depth", "n_edges") | {
            "width": named(widths, layer=None),
            "noise": named(noises, column=column_names(self)),
        }

    def _log_likelihood(self: Any, rng: Rng, draw: Quantities) -> Array:
        table = self._fitted_run().data
        return self._log_density(self._restore(draw), table, rng.integers(2**63))

    def _new_rows(self, rng: Rng, draw: Quantities, n: int) -> Array:
        return self._fantasies(rng, self._restore(draw), n)


def batches(network: Sequence[Layer], n_rows: int) -> Iterator[slice]:
    """Split the rows, as each may have its own gaps and so its own square matrix."""
    size = min(_MOST_ROWS, _MOST_NUMBERS // max(network[1].width, 1) ** 2)
    return gen_batches(n_rows, size)
