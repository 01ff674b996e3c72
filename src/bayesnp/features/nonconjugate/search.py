"""Where chains start, and how warm-up rids them of spare features.

Two features that do the work of one can last for thousands of sweeps, since neither
can go until its rows leave one by one. Nothing here need keep the posterior: it only
chooses the state from which the exact sweeps begin.
"""

import numpy as np

from bayesnp.features.ibp.columns import log_prior
from bayesnp.features.nonconjugate import weights
from bayesnp.features.nonconjugate.distributions import (
    BERNOULLI,
    GAUSSIAN,
    ONE,
    Distribution,
    draw_many,
)
from bayesnp.features.nonconjugate.entries import Entries
from bayesnp.features.nonconjugate.state import Model, State
from bayesnp.numerics.arrays import Array, Rng

#: The part of warm-up that prunes. Its end is left for births to undo any excess.
PRUNING = 0.55, 0.85
_N_FIRST = 12


def start(rng: Rng, X: Array, model: Model) -> State:
    """Begin with many faint features. Losing one is easier than finding one."""
    N, D, distribution = len(X), model.n_weights or X.shape[1], model.weights
    K = min(_N_FIRST, model.max_features)
    Z = (rng.random((N, K)) < 0.2) * draw_many(rng, model.values, N, K)
    Z = Z.take(np.flatnonzero(Z.any(axis=0)), axis=1)
    W = draw_many(
        rng, distribution._replace(scale=distribution.scale / 10), Z.shape[1], D
    )
    parameters, intercept = model.likelihood.warm((), 0.0), np.zeros(D)
    if model.intercept_scale:
        terms = model.likelihood.terms(X, parameters)
        intercept = lone_intercept(
            rng, terms, distribution._replace(scale=model.intercept_scale)
        )
    return State(Z, W, intercept, model.mass.mean(), distribution.scale, parameters)


def lone_intercept(rng: Rng, terms: Entries, distribution: Distribution) -> Array:
    """Draw, in long strides, the intercept of a model with no features."""
    N, D = terms.X.shape
    intercept, totals = (np.full((n, D), distribution.scale / 100) for n in (1, N))
    for _ in range(20):
        width = distribution.scale * np.sqrt(N)
        weights.sweep(
            rng, terms, np.ones((N, 1)), intercept, totals, distribution, width
        )
    return intercept[0]


def cooling(progress: float) -> float:
    """Return a number that falls from 1 to 0 before pruning starts."""
    return max(1 - progress / PRUNING[0], 0.0)


def without(rng: Rng, state: State, k: int, model: Model) -> State:
    """Drop a feature. Half of the time, Gaussian weights take over what they can."""
    Z, W = np.delete(state.Z, k, axis=1).copy(), np.delete(state.weights, k, axis=0)
    taken = np.zeros((1 + len(W), W.shape[1]))
    if model.weights.kind == GAUSSIAN and rng.random() < 0.5:
        shares = np.linalg.lstsq(np.c_[np.ones(len(Z)), Z], state.Z[:, k])[0]
        taken = np.outer(shares, state.weights[k])
    return state._replace(
        Z=Z, weights=W + taken[1:], intercept=state.intercept + taken[0]
    )


def merit(state: State, X: Array, model: Model) -> float:
    """Return the log likelihood, less about the nats needed to state the features."""
    W, counts = state.weights, np.count_nonzero(state.Z, axis=0)
    cost = -log_prior(counts, len(X), state.mass)
    if model.weights.kind == BERNOULLI:
        cost -= np.log(np.where(W, state.scale, 1 - state.scale)).sum()
    else:
        cost += W.shape[1] * (1 + np.log(counts)).sum() / 2
    if model.values.kind != ONE:
        cost += 2 * counts.sum()
    return model.likelihood.describe(X, state)[0]["log_likelihood"] - cost


def power(sharpness: float, progress: float) -> float:
    """Return a power on the likelihood that rises from 1 / sharpness to 1.

    A sharp likelihood would otherwise freeze the first tangled features that fit.
    """
    return 1 / max(1.0, sharpness * cooling(progress) ** 2)
