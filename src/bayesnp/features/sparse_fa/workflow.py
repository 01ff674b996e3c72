"""The workflow of sparse factor analysis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesnp.base.columns import column_names
from bayesnp.features.sparse_fa.sampler import lone_variances, shared
from bayesnp.features.sparse_fa.summary import condition
from bayesnp.features.workflow import (
    FeatureWorkflow,
    matched,
)
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Parameter, named, scalars


class FactorWorkflow(FeatureWorkflow):
    """A draw is on the scale of the standardised table."""

    def _training_rows(self: Any) -> Array:
        return self._numbers

    def _parameters(self: Any, draws: Sequence[Quantities]) -> dict[str, Parameter]:
        table, names = self._table, column_names(self)
        reference = self.components_ / table.scale
        loadings = [matched(shared(each["loadings"]).T, reference) for each in draws]
        noises = [each["noise"] + lone_variances(each["loadings"]) for each in draws]
        means = np.array([each["intercept"] for each in draws])
        return scalars(draws, "n_factors", "n_loadings", "mass", "weight_scale") | {
            "mean": named(table.in_units(means), column=names),
            "noise": named(table.scale * np.sqrt(noises), column=names),
            "loading": named(
                table.scale * np.array(loadings), factor=None, column=names
            ),
        }

    def _log_likelihood(self: Any, rng: Rng, draw: Quantities) -> Array:
        (X, _, _, scale), G = self._table, draw["loadings"]
        observed = ~np.isnan(self._observed().scored())
        logs = condition(X - draw["intercept"], observed, G, draw["noise"])[1]
        return logs - observed @ np.log(scale)

    def _new_rows(self: Any, rng: Rng, draw: Quantities, n: int) -> Array:
        G = draw["loadings"]
        means = draw["intercept"] + rng.standard_normal((n, G.shape[1])) @ G.T
        return self._table.in_units(rng.normal(means, np.sqrt(draw["noise"])))
