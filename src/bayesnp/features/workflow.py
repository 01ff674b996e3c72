"""The workflow of a model whose rows are independent, given a draw of its features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesnp.base.columns import column_names
from bayesnp.base.mixed import as_given
from bayesnp.features.ibp.columns import Binary
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.processes.checks import check_size
from bayesnp.workflow.draws import Draws, Observed, Parameter, kept_draws
from bayesnp.workflow.estimator import N_DRAWS, Generative

_LEAST_COSINE = 0.7


class FeatureWorkflow(Generative):
    """A subclass says what its table was, and what one draw makes of it."""

    def _training_rows(self) -> Array:
        """Return the table in its own units, with NaN for a gap."""
        raise NotImplementedError

    def _parameters(self, draws: Sequence[Quantities]) -> dict[str, Parameter]:
        raise NotImplementedError

    def _log_likelihood(self, rng: Rng, draw: Quantities) -> Array:
        """Return each training row's log density, with its features summed out."""
        raise NotImplementedError

    def _new_rows(self, rng: Rng, draw: Quantities, n: int) -> Array:
        raise NotImplementedError

    def _draws(self: Any, rng: Rng, n: int) -> list[Quantities]:
        return kept_draws(self._fitted_run(), n)

    def _observed(self) -> Observed:
        wild = getattr(self, "outliers_", False)
        return Observed("X", self._training_rows(), column_names(self), set_aside=wild)

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        draws, N = self._draws(rng, n), len(self._observed().values)
        rows = (
            (self._log_likelihood(rng, draw), self._new_rows(rng, draw, N))
            for draw in draws
        )
        n_chains = len(self._run.chains) if self._run else 1
        return Draws(self._parameters(draws), rows, n_chains)

    def _simulate(self: Any, rng: Rng, n: int) -> Any:
        check_size(n * self.n_features_in_, "Ask for fewer rows.")
        draws = self._draws(rng, N_DRAWS)
        return as_given(
            self, self._new_rows(rng, draws[rng.integers(len(draws))], n), {}
        )


def without_own_features(Z: Array, log_density: Callable[[Any, Mask], Array]) -> Array:
    """Score each row with the features that others have. Its own would flatter it.

    ``log_density(rows, features)`` allows for features that are new, as those then are.
    """
    held = Z != 0
    own = held & (held.sum(axis=0) == 1)
    logs = log_density(slice(None), np.ones(Z.shape[1], bool))
    for row in np.flatnonzero(own.any(axis=1)):
        logs[[row]] = log_density([row], ~own[row])
    return logs


def matched(weights: Array, reference: Array) -> Array:
    """Give a draw's features, (K′, D), the order and signs of others, (K, D).

    Where the draw has nothing like one of those, its weights are zero.
    """
    cosines = unit_rows(reference) @ unit_rows(weights).T
    cosines *= abs(cosines) > _LEAST_COSINE
    places, own = linear_sum_assignment(abs(cosines), maximize=True)
    aligned = np.zeros(reference.shape)
    aligned[places] = weights[own] * np.sign(cosines[places, own])[:, None]
    return aligned


def unit_rows(rows: Array) -> Array:
    """Scale each row that is not zero to the length 1."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1.0)


def draw_sticks(rng: Rng, Z: Array) -> Array:
    """Draw each feature's probability, given which the rows are independent."""
    counts = np.count_nonzero(Z, axis=0)
    return rng.beta(counts, len(Z) - counts + 1)


def more_customers(rng: Rng, Z: Array, mass: float, n: int) -> Binary:
    """Draw the buffet's next n rows. Features that Z lacks come after its own.

    Customer i brings Poisson(α / i) of those, each with a stick that is Beta(1, i).
    """
    places = len(Z) + 1 + np.arange(n)
    firsts = np.repeat(places, rng.poisson(mass / places))
    new = rng.random((n, len(firsts))) < rng.beta(1, firsts)
    new = (new & (places[:, None] > firsts)) | (places[:, None] == firsts)
    return np.hstack([rng.random((n, Z.shape[1])) < draw_sticks(rng, Z), new])
