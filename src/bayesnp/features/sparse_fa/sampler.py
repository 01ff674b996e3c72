"""The sampler of sparse factor analysis, for the chain runner."""

from typing import NamedTuple

import numpy as np

from bayesnp.base.scaling import standard_deviation
from bayesnp.base.table import Table
from bayesnp.conjugate.hyperpriors import GammaPrior, draw_mass
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE
from bayesnp.features.measurements import typical
from bayesnp.features.sparse_fa import collapsed, moves
from bayesnp.features.sparse_fa.regression import (
    NOISE_SHAPE,
    Priors,
    Regression,
    redraw,
)
from bayesnp.features.sparse_fa.scores import draw_scores
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.chains.settled import moments
from bayesnp.numerics.arrays import Array, Rng

_N_FIRST = 5
# A sweep's passes over the columns, and its default rotations for each factor.
_N_PASSES, _ROTATIONS = 3, 20


class Model(NamedTuple):
    """The priors of α, of the loadings' precision and of the noises' rate.

    ``noise`` is a fixed variance, or None. ``least_noise`` is a variance added to each
    of a column's squared errors, so that an exact fit keeps a finite precision.

    Columns in like units share one rate. Standardised ones each have their own, as a
    column that the factors explain says nothing of one that they leave alone.
    """

    mass: GammaPrior
    slab: GammaPrior
    rate: GammaPrior
    noise: float | None
    least_noise: Array
    max_factors: int
    n_rotations: int | None
    shares_rate: bool


class State(NamedTuple):
    """Xᵀ = intercept + loadings @ scores + noise. ``noise``, ``slab`` are variances."""

    loadings: Array  # (D, K)
    scores: Array  # (K, N)
    intercept: Array  # (D,)
    noise: Array  # (D,)
    rates: Array  # (D,)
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
    scales = np.ones(D), 1 / model.slab.mean(), model.mass.mean()
    return State(G, F, np.zeros(D), np.full(D, model.noise or 1.0), *scales), None


def step(rng: Rng, state: State, data: Table, model: Model, tuning: None) -> State:
    """Redraw the loadings without the scores, then the scores, then all given them."""
    G, F, intercept, noise = state[:4]
    priors, gaps = priors_of(state, data, model), ~data.observed.T.copy()
    X = complete(rng, data, G, F, intercept, noise)
    X -= intercept[:, None]
    G = collapsed.sweep(
        rng, X, G, noise, priors, state.mass, model.max_factors, _N_PASSES
    )
    X[gaps] = 0.0
    F = draw_scores(rng, X, gaps, G, noise)

    regression = regress(rng, data, G, F, intercept, noise)
    n_rotations = (
        _ROTATIONS * len(F) if model.n_rotations is None else model.n_rotations
    )
    moves.rotate(rng, regression, F, priors.slab, n_rotations)
    redraw(rng, regression, priors)
    G, intercept = regression.coefficients[:-1].T.copy(), regression.coefficients[-1]
    moves.shift(rng, G, F, intercept, INTERCEPT_VARIANCE)
    moves.stretch(rng, G, F, priors.slab)

    rates = state.rates
    if model.noise is None and model.shares_rate:
        rates[:] = model.rate.draw(rng, NOISE_SHAPE * len(X), (1 / noise).sum())
    elif model.noise is None:
        shapes = np.full(len(X), model.rate.shape + NOISE_SHAPE)
        rates = rng.standard_gamma(shapes) / (model.rate.rate + 1 / noise)
    slab = 1 / model.slab.draw(rng, np.count_nonzero(G) / 2, float(np.vdot(G, G)) / 2)
    mass = draw_mass(rng, model.mass, len(F), len(X))
    return State(G, F, intercept, noise, rates, slab, mass)


def priors_of(state: State, data: Table, model: Model) -> Priors:
    """Return the priors of the columns' regressions, given the hyperparameters."""
    rates = state.rates + data.observed.sum(axis=0) * model.least_noise / 2
    return Priors(float(state.slab), rates, model.noise is not None)


def complete(
    rng: Rng, data: Table, G: Array, F: Array, intercept: Array, noise: Array
) -> Array:
    """Return a copy of Xᵀ, with its missing entries drawn given everything else."""
    X = data.values.T.copy()
    n, d = np.divmod(np.flatnonzero(~data.observed), len(X))
    if len(n):
        errors = np.sqrt(noise[d]) * rng.standard_normal(len(d))
        X[d, n] = intercept[d] + (G @ F)[d, n] + errors
    return X


def regress(
    rng: Rng, data: Table, G: Array, F: Array, intercept: Array, noise: Array
) -> Regression:
    """Return the regression of a completed table on the scores."""
    X = complete(rng, data, G, F, intercept, noise)
    coefficients, regressors = (
        np.empty((len(F) + 1, len(X))),
        np.ones((len(F) + 1, X.shape[1])),
    )
    coefficients[:-1], coefficients[-1], regressors[:-1] = G.T, intercept, F
    return Regression.of(X, coefficients, noise, regressors)


def shared(loadings: Array) -> Array:
    """Leave out the factors that have only one column."""
    return loadings[:, np.count_nonzero(loadings, axis=0) > 1]


def lone_variances(loadings: Array) -> Array:
    """Return what those factors add to each column's variance."""
    return np.square(loadings) @ (np.count_nonzero(loadings, axis=0) == 1)


def record(state: State, data: Table, model: Model, tuning: None) -> Record:
    """Note a draw, counting the factors that have only one column as its noise."""
    is_shared = np.count_nonzero(state.loadings, axis=0) > 1
    G = state.loadings[:, is_shared]
    noise = state.noise + lone_variances(state.loadings)
    fitted = state.intercept + (G @ state.scores[is_shared]).T
    misfit = np.square((data.values - fitted) * data.observed).sum(axis=0) / noise
    volume = data.observed.sum(axis=0) * np.log(2 * np.pi * noise * data.scale**2)
    trace = {
        "n_factors": G.shape[1],
        "n_loadings": np.count_nonzero(G),
        "mass": state.mass,
        "weight_scale": typical(data.scale) * np.sqrt(state.slab),
        "log_likelihood": -(misfit + volume).sum() / 2,
    }
    marginal = {"intercept": state.intercept, "noise": noise}
    averaged = moments(fitted) | {"full": float(len(is_shared) >= model.max_factors)}
    return Record(trace, state._asdict(), averaged | marginal)


SAMPLER = Sampler(
    name="Sparse factor analysis",
    version=3,
    initialise=initialise,
    step=step,
    record=record,
    advice="A larger n_rotations helps chains that are stuck on blends of factors.",
    max_kept=50,
)
