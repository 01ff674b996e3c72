"""The moves on features and weights that need only a likelihood's terms."""

import numpy as np

from bayesnp.features.nonconjugate import rows, weights
from bayesnp.features.nonconjugate.state import Model, State
from bayesnp.numerics.arrays import Array, Rng

_WIDTH, _MOST_PASSES = 8.0, 20


def count_passes(cost: int, budget: int) -> int:
    """Return the passes to make in one call, which has a cost of its own to share."""
    return min(1 + budget // cost, _MOST_PASSES)


def move_rows(
    rng: Rng, X: Array, state: State, model: Model, n_passes: int, *, flips: bool
) -> State:
    """Offer each row births and deaths and, with ``flips``, moves of its entries."""
    terms = model.likelihood.terms(X, state.parameters)
    distributions = model.values, model.weights._replace(scale=float(state.scale))
    given = distributions, float(state.mass), model.max_features, n_passes, flips
    Z, W = rows.sweep(rng, terms, state.Z, state.weights, state.totals(), *given)
    return state._replace(Z=Z, weights=W)


def scan(rng: Rng, X: Array, state: State, model: Model) -> State:
    """Move each row of Z, the weights and the intercept."""
    state = move_rows(rng, X, state, model, count_passes(X.size, 50), flips=True)
    terms, totals = model.likelihood.terms(X, state.parameters), state.totals()
    distribution = model.weights._replace(scale=float(state.scale))
    width = _WIDTH * distribution.scale
    weights.sweep(rng, terms, state.Z, state.weights, totals, distribution, width)
    if model.intercept_scale:
        everyone = np.ones((len(X), 1))
        wide = distribution._replace(scale=model.intercept_scale)
        weights.sweep(rng, terms, everyone, state.intercept[None], totals, wide, width)
    return state
