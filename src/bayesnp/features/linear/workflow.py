"""The workflow of the linear-Gaussian model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesnp.base.columns import column_names
from bayesnp.features.linear.predictive import Features, log_density
from bayesnp.features.workflow import (
    FeatureWorkflow,
    draw_sticks,
    matched,
    more_customers,
    without_own_features,
)
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.workflow.draws import Draws, Parameter, named, scalars

_VARIATIONAL = (
    "Draws of the weights given assignments_, with the variational estimates of all "
    "else. Their intervals are too narrow."
)


class LinearWorkflow(FeatureWorkflow):
    """A draw's weights and noises are on the scale of the standardised table."""

    def _training_rows(self: Any) -> Array:
        return self._numbers

    def _draws(self: Any, rng: Rng, n: int) -> list[Quantities]:
        if self._run is not None:
            return super()._draws(rng, n)
        Z, noises = self.assignments_ > 0, self.column_noise_ / self._table.scale
        means, covariance = self._features(Z)[:2]
        normals = rng.standard_normal((n, *means.shape))
        held = {"Z": Z, "noises": noises, "n_features": Z.shape[1], "mass": self.mass_}
        held |= {"noise": self.noise_, "weight_scale": self.weight_scale_}
        drawn = noises * (means + np.linalg.cholesky(covariance) @ normals)
        return [held | {"weights": weights} for weights in drawn]

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        draws = super()._draw_posterior(rng, n)
        return draws if self._run else draws._replace(method=_VARIATIONAL)

    def _parameters(self: Any, draws: Sequence[Quantities]) -> dict[str, Parameter]:
        table, names = self._table, column_names(self)
        reference = self.components_ / table.scale
        weights = [matched(each["weights"][1:], reference) for each in draws]
        means = [
            np.append(1, each["Z"].mean(axis=0)) @ each["weights"] for each in draws
        ]
        tails = ["dof"] * ("dof" in draws[0])
        return scalars(draws, "n_features", "mass", "weight_scale", *tails) | {
            "mean": named(table.in_units(np.array(means)), column=names),
            "noise": named(
                [table.scale * each["noises"] for each in draws], column=names
            ),
            "weight": named(
                table.scale * np.array(weights), feature=None, column=names
            ),
        }

    def _log_likelihood(self: Any, rng: Rng, draw: Quantities) -> Array:
        (X, _, _, scale), noises = self._table, draw["noises"]
        observed, sticks = (
            ~np.isnan(self._observed().scored()),
            draw_sticks(rng, draw["Z"]),
        )

        def given(rows: Any, kept: Mask) -> Array:
            weights = draw["weights"][np.append(True, kept)] / noises
            features = Features(
                weights,
                np.zeros((len(weights),) * 2),
                sticks[kept],
                float(draw["mass"] / len(X)),
                float(draw["weight_scale"] / draw["noise"]) ** 2,
                float(draw.get("dof", np.inf)),
            )
            return log_density(rng, X[rows] / noises, observed[rows], features)

        return without_own_features(draw["Z"], given) - observed @ np.log(
            scale * noises
        )

    def _new_rows(self: Any, rng: Rng, draw: Quantities, n: int) -> Array:
        Z = more_customers(rng, draw["Z"], float(draw["mass"]), n)
        known, noises = draw["weights"], draw["noises"]
        std = noises * draw["weight_scale"] / draw["noise"]
        new = rng.normal(0, std, (Z.shape[1] + 1 - len(known), len(noises)))
        if "dof" in draw:
            noises = noises * np.sqrt(draw["dof"] / rng.chisquare(draw["dof"], (n, 1)))
        means = known[0] + Z @ np.vstack([known[1:], new])
        return self._table.in_units(rng.normal(means, noises))
