"""The sampler of sparse factor analysis, for the chain runner."""

from typing import NamedTuple

import numpy as np

from bayesnp.base.scaling import standard_deviation
from bayesnp.base.table import Table
from bayesnp.conjugate.hyperpriors import GammaPrior, draw_mass
from bayesnp.features.ibp.columns import Binary
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE
from bayesnp.features.sparse_fa import loadings, moves
from bayesnp.features.sparse_fa.summary import condition
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Rng

#: Each column's noise precision is Gamma with this shape, and a rate that they share.
NOISE_SHAPE = 2.0
_N_FIRST = 5


class Model(NamedTuple):
    """The priors of α, of the loadings' precision and of the noises' rate.

    ``noise`` is a fixed variance, or None. ``least_noise`` is a variance added to each
    squared error, so that a column which is fitted exactly keeps a finite precision.
    """

    mass: GammaPrior
    slab: GammaPrior
    rate: GammaPrior
    noise: float | None
    least_noise: float
    max_factors: int
    n_rotations: int


class State(NamedTuple):
    """Xᵀ = intercept + loadings @ scores + noise. ``noise``, ``slab`` are variances."""

    loadings: Array  # (D, K)
    scores: Array  # (K, N)
    intercept: Array  # (D,)
    noise: Array  # (D,)
    rate: float
    slab: float
    mass: float

    def fitted(self) -> Array:
        """Return the mean of Xᵀ."""
        return self.intercept[:, None] + self.loadings @ self.scores


def initialise(rng: Rng, data: Table, model: Model) -> tuple[State, None]:
    """Start with a few factors, each of which copies one column for others to join.

    With none, α would shrink, and the first birth could take hundreds of sweeps.
    """
    D = data.values.shape[1]
    chosen = rng.permutation(D)[: min(_N_FIRST, model.max_factors)]
    G, sizes = np.zeros((D, len(chosen))), standard_deviation(data.values[:, chosen])
    G[chosen, np.arange(len(chosen))] = sizes
    F = (data.values[:, chosen] / sizes).T
    scales = 1.0, 1 / model.slab.mean(), model.mass.mean()
    return State(G, F, np.zeros(D), np.full(D, model.noise or 1.0), *scales), None


def step(rng: Rng, state: State, data: Table, model: Model, tuning: None) -> State:
    """Redraw the loadings, the scores, the intercept and the hyperparameters.

    Missing entries are integrated out.
    """
    G, F, intercept, noise = state[:4]
    slab, mass = float(state.slab), float(state.mass)
    X, observed = data.values.T.copy(), data.observed.T.copy()
    X -= intercept[:, None]
    G, F = loadings.sweep(
        rng, X - G @ F, observed, G, F, noise, slab, mass, model.max_factors
    )
    for _ in range(model.n_rotations):
        moves.rotate(rng, X, observed, G, F, noise, slab)
    F = _draw_scores(rng, X, observed, G, noise)

    n_observed, errors = observed.sum(axis=1), data.values.T - G @ F
    precision = n_observed / noise + 1 / INTERCEPT_VARIANCE
    mean = (errors * observed).sum(axis=1) / noise / precision
    intercept = mean + rng.standard_normal(len(X)) / np.sqrt(precision)
    rate = state.rate
    if model.noise is None:
        squares = np.square((errors - intercept[:, None]) * observed).sum(axis=1)
        squares += n_observed * model.least_noise
        noise = (rate + squares / 2) / rng.standard_gamma(NOISE_SHAPE + n_observed / 2)
        rate = model.rate.draw(rng, NOISE_SHAPE * len(X), float((1 / noise).sum()))

    moves.shift(rng, G, F, intercept, INTERCEPT_VARIANCE)
    moves.stretch(rng, G, F, slab)
    slab = 1 / model.slab.draw(rng, np.count_nonzero(G) / 2, float(np.vdot(G, G)) / 2)
    mass = draw_mass(rng, model.mass, len(F), len(X))
    return State(G, F, intercept, noise, rate, slab, mass)


def record(state: State, data: Table, model: Model, tuning: None) -> Record:
    """Note a draw, counting the factors that have only one column as its noise."""
    is_shared = np.count_nonzero(state.loadings, axis=0) > 1
    shared = state.loadings[:, is_shared]
    noise = state.noise + np.square(state.loadings[:, ~is_shared]).sum(axis=1)
    fitted = state.intercept + (shared @ state.scores[is_shared]).T
    misfit = np.square((data.values - fitted) * data.observed).sum(axis=0) / noise
    volume = data.observed.sum(axis=0) * np.log(2 * np.pi * noise * data.scale**2)
    trace = {
        "n_factors": shared.shape[1],
        "n_loadings": np.count_nonzero(shared),
        "mass": state.mass,
        "weight_scale": data.scale * np.sqrt(state.slab),
        "log_likelihood": -(misfit + volume).sum() / 2,
    }
    marginal = {"intercept": state.intercept, "noise": noise}
    averaged = {"fitted": fitted, "full": float(len(is_shared) >= model.max_factors)}
    return Record(trace, {"loadings": shared, **marginal}, averaged | marginal)


def _draw_scores(rng: Rng, X: Array, observed: Binary, G: Array, noise: Array) -> Array:
    """Correct a draw from the prior by the posterior mean given the rest of X."""
    F = rng.standard_normal((G.shape[1], X.shape[1]))
    simulated = G @ F + np.sqrt(noise)[:, None] * rng.standard_normal(X.shape)
    return F + condition((X - simulated).T, observed.T, G, noise)[0].T


SAMPLER = Sampler(
    name="Sparse factor analysis",
    version=1,
    initialise=initialise,
    step=step,
    record=record,
    advice="A larger n_rotations helps chains that are stuck on blends of factors.",
    max_kept=50,
)
