"""The one step that serves every likelihood, for the chain runner."""

from typing import NamedTuple

import numpy as np

from bayesnp.conjugate.hyperpriors import draw_mass
from bayesnp.features.nonconjugate import search
from bayesnp.features.nonconjugate.distributions import EXPONENTIAL, GAUSSIAN
from bayesnp.features.nonconjugate.state import Model, State
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.chains.settled import moments
from bayesnp.numerics.arrays import Array, Rng

_N_REPAIRS = 4


class Tuning(NamedTuple):
    """How far warm-up has gone, and whether this sweep tries to drop a feature."""

    progress: float = 1.0
    prunes: bool = False


def initialise(rng: Rng, X: Array, model: Model) -> tuple[State, Tuning]:
    """Return the first state, and a tuning under which a sweep is exact."""
    return search.start(rng, X, model), Tuning()


def adapt(state: State, tuning: Tuning, sweep: int, n_warmup: int) -> Tuning:
    """Prune at every second sweep of a part of warm-up."""
    progress, (first, last) = (sweep + 1) / n_warmup, search.PRUNING
    return Tuning(progress, first < progress < last and sweep % 2 == 0)


def step(rng: Rng, state: State, X: Array, model: Model, tuning: Tuning) -> State:
    """Make a sweep. In warm-up, also see whether the others can replace a feature."""
    parameters = model.likelihood.warm(state.parameters, tuning.progress)
    state = sweep(rng, state._replace(parameters=parameters), X, model)
    if tuning.prunes and model.prunes:
        shared = np.flatnonzero(np.count_nonzero(state.Z, axis=0) > 1)
        for k in rng.permutation(shared)[:1]:
            rival = search.without(rng, state, k, model)
            for _ in range(_N_REPAIRS):
                rival = sweep(rng, rival._replace(parameters=parameters), X, model)
            return max(state, rival, key=lambda each: search.merit(each, X, model))
    return state


def sweep(rng: Rng, state: State, X: Array, model: Model) -> State:
    """Move the features and their weights, and then the shared numbers."""
    Z, W, intercept, _, _, parameters = model.likelihood.scan(rng, X, state, model)
    if model.has_complements:
        complement(rng, Z, W, intercept, model.intercept_scale)

    if model.weights.kind == GAUSSIAN:
        scale = model.precision.draw(rng, W.size / 2, float(np.vdot(W, W)) / 2) ** -0.5
    elif model.weights.kind == EXPONENTIAL:
        scale = 1 / model.precision.draw(rng, W.size, W.sum())
    else:
        scale = rng.beta(1 + W.sum(), 1 + W.size - W.sum())
    mass = draw_mass(rng, model.mass, Z.shape[1], len(Z))
    state = State(Z, W, intercept, mass, scale, parameters)
    return model.likelihood.redraw(rng, X, state)


def complement(rng: Rng, Z: Array, W: Array, intercept: Array, scale: float) -> None:
    """Propose that a feature pass to the rows that lack it, with the same totals.

    Its weights change sign, and the intercept takes them up. If m rows had it, the
    buffet's probability is multiplied by m / (N − m).
    """
    for k in rng.permutation(len(W))[:1]:
        m, moved = Z[:, k].sum(), intercept + W[k]
        gain = (intercept @ intercept - moved @ moved) / (2 * scale**2)
        if m < len(Z) and rng.standard_exponential() > np.log(len(Z) / m - 1) - gain:
            Z[:, k], W[k], intercept[:] = 1 - Z[:, k], -W[k], moved


def record(state: State, X: Array, model: Model, tuning: Tuning) -> Record:
    """Note what does not depend on the features' order, and keep some matrices."""
    own, fitted = model.likelihood.describe(X, state)
    trace = {"n_features": state.Z.shape[1], "mass": state.mass, **own}
    per_row = {"Z": state.Z, "weights": state.weights, "intercept": state.intercept}
    per_row |= {
        "scale": np.array(state.scale),
        "parameters": np.array(state.parameters),
    }
    return Record(trace, per_row, moments(fitted) | {"parameters": state.parameters})


SAMPLER = Sampler(
    name="Non-conjugate IBP",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    adapt=adapt,
    advice="Chains often differ only in rare features: see support_.",
    max_kept=50,
)
