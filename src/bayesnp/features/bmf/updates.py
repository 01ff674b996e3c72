"""The state of a binary matrix factorisation, and one sweep over it.

The model treats rows and columns alike, so a sweep is one update, made on X and then on
its transpose. Only observed entries are ever visited.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.conjugate.hyperpriors import GammaPrior, draw_mass
from bayesnp.features.bmf.entries import Entries, Matrix, products
from bayesnp.features.bmf.rows import Rows
from bayesnp.features.bmf.split_merge import fit, split_merge
from bayesnp.features.bmf.weights import Given, posterior
from bayesnp.features.ibp import gibbs
from bayesnp.features.ibp.columns import Binary
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE
from bayesnp.numerics.arrays import Array, Rng

_BLOCK = 6  # The features whose weights are drawn together.


class Model(NamedTuple):
    """The priors of each side's α and of the precisions, and the moves to make."""

    mass: GammaPrior
    noise: GammaPrior
    weight: GammaPrior
    offset: GammaPrior
    max_features: int
    n_split_merges: int


class Side(NamedTuple):
    """The features and offsets of the rows, or of the columns."""

    Z: Binary
    offsets: Array
    offset_variance: float
    mass: float


class State(NamedTuple):
    """xᵢⱼ = intercept + aᵢ + bⱼ + uᵢWvⱼ + noise."""

    rows: Side
    columns: Side
    W: Array
    intercept: float
    noise_variance: float
    weight_variance: float

    def transposed(self) -> "State":
        """Return the same state, as one for Xᵀ."""
        return self._replace(rows=self.columns, columns=self.rows, W=self.W.T.copy())

    def given(self, entries: Entries) -> Given:
        """Return what the posterior of the weights holds fixed."""
        ridge = self.noise_variance / self.columns.offset_variance
        counts = np.bincount(entries.columns, minlength=len(self.columns.Z))
        variances = self.noise_variance, self.weight_variance
        return Given(entries, self.columns.Z, 1 / (counts + ridge), *variances)

    def errors(self, entries: Entries) -> Array:
        """Return each entry less its mean."""
        fitted = products(entries, self.rows.Z, self.W @ self.columns.Z.T)
        fitted += (
            self.rows.offsets[entries.rows] + self.columns.offsets[entries.columns]
        )
        return entries.values - self.intercept - fitted


def step(rng: Rng, state: State, data: Matrix, model: Model, tuning: None) -> State:
    """Redraw the rows' features and weights, then the columns', and the scales."""
    for entries in data.by_row, data.by_column:
        state = _draw_rows(rng, state, entries, model)
        state = draw_weights(rng, state, entries, model).transposed()
    return draw_scales(rng, state, data.by_row, model)


def _draw_rows(rng: Rng, state: State, entries: Entries, model: Model) -> State:
    """Draw each row's features with its offset integrated out, and then the offset."""
    rows, columns, W, intercept, noise, weight = state
    targets = entries.values - intercept - columns.offsets[entries.columns]
    ridge = noise / rows.offset_variance
    scales = map(float, (noise, ridge, weight**0.5))
    likelihood = Rows.of(entries, targets, columns.Z, *scales)
    U, W = gibbs.sweep(rng, likelihood, rows.Z, W, float(rows.mass), model.max_features)
    residuals = targets - products(entries, U, W @ columns.Z.T)
    sums = np.bincount(entries.rows, residuals, len(U))
    shrinkage = 1 / (np.diff(entries.starts) + ridge)
    offsets = rng.normal(shrinkage * sums, np.sqrt(noise * shrinkage))
    return state._replace(rows=rows._replace(Z=U, offsets=offsets), W=W)


def draw_weights(rng: Rng, state: State, entries: Entries, model: Model) -> State:
    """Split or merge, and draw W and the intercept, then the columns' offsets.

    Those offsets are integrated out until they are drawn.
    """
    given, rows, W = state.given(entries), state.rows, state.W.copy()
    U = rows.Z
    residuals = entries.values - state.intercept - rows.offsets[entries.rows]
    residuals -= fit(given, U, W)
    for _ in range(model.n_split_merges):
        U, W, residuals = split_merge(
            rng, given, U, W, residuals, rows.mass, model.max_features
        )
    order = rng.permutation(len(W))
    for block in np.split(order, range(_BLOCK, len(W), _BLOCK)):
        residuals += fit(given, Z := U.take(block, axis=1), W[block])
        normals = rng.standard_normal((len(block), W.shape[1]))
        W[block] = posterior(given, Z, residuals).weights(normals)
        residuals -= fit(given, Z, W[block])

    shrinkage, columns = given.shrinkage, state.columns
    counts = np.bincount(entries.columns, minlength=len(shrinkage))
    sums = np.bincount(entries.columns, residuals + state.intercept, len(shrinkage))
    trust = shrinkage / columns.offset_variance
    precision = trust @ counts + 1 / INTERCEPT_VARIANCE
    intercept = float(rng.normal(trust @ sums / precision, precision**-0.5))
    means = shrinkage * (sums - intercept * counts)
    offsets = rng.normal(means, np.sqrt(state.noise_variance * shrinkage))
    sides = rows._replace(Z=U), columns._replace(offsets=offsets)
    return State(*sides, W, intercept, *state[4:])


def draw_scales(rng: Rng, state: State, entries: Entries, model: Model) -> State:
    def variance(prior: GammaPrior, values: Array) -> float:
        return 1 / prior.draw(rng, values.size / 2, float(np.vdot(values, values)) / 2)

    rows, columns = (
        side._replace(
            offset_variance=variance(model.offset, side.offsets),
            mass=draw_mass(rng, model.mass, side.Z.shape[1], len(side.Z)),
        )
        for side in (state.rows, state.columns)
    )
    noise = variance(model.noise, state.errors(entries))
    weight = variance(model.weight, state.W)
    return State(rows, columns, state.W, state.intercept, noise, weight)
