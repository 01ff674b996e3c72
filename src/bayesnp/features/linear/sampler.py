"""The three exact samplers of the linear-Gaussian model, for the chain runner."""

from typing import NamedTuple

import numpy as np

from bayesnp.base.table import Table
from bayesnp.conjugate.hyperpriors import GammaPrior, draw_mass
from bayesnp.features.ibp import gibbs, stick_breaking
from bayesnp.features.ibp.columns import Binary
from bayesnp.features.linear import collapsed
from bayesnp.features.linear.decoding import feature_probabilities
from bayesnp.features.linear.split_merge import split_merge
from bayesnp.features.linear.weights import design, posterior, ridges
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.processes import IndianBuffet

_UNCOLLAPSED = {"nonconjugate": gibbs.sweep, "slice": stick_breaking.sweep}
_PILOT_ROWS, _PILOT_SWEEPS = 150, 500


class Model(NamedTuple):
    """The priors of α and of the two precisions, and the moves to make."""

    mass: GammaPrior
    noise: GammaPrior
    weight: GammaPrior
    max_features: int
    inference: str
    n_split_merges: int


class State(NamedTuple):
    """Z, (N, K), and the weights, (1 + K, D), of which the first is the intercept."""

    Z: Binary
    weights: Array
    mass: float
    noise_variance: float
    weight_variance: float


class Tuning(NamedTuple):
    """The least noise that a sweep assumes, which is above zero only in warm-up."""

    least_noise: float = 0.0
    cools: bool = False


class Gaussian(NamedTuple):
    """The likelihood as the non-conjugate samplers see it, of X less the intercept."""

    X: Array
    observed: Binary
    noise_variance: float
    weight_scale: float

    def log_likelihood(self, row: int, total: Array) -> float:
        squares = 0.0
        for d in range(len(total)):
            squares += self.observed[row, d] * (self.X[row, d] - total[d]) ** 2
        return -squares / (2 * self.noise_variance)

    def draw_weights(self, rng: Rng, out: Array) -> None:
        for d in range(len(out)):
            out[d] = self.weight_scale * rng.standard_normal()


def initialise(rng: Rng, data: Table, model: Model) -> tuple[State, Tuning]:
    """Start from a draw of the buffet, with all the variance put down to noise."""
    if len(data.values) > 2 * _PILOT_ROWS:
        return _from_pilot(rng, data, model), Tuning()
    mass = model.mass.mean()
    drawn = IndianBuffet(min(mass, 5)).sample(len(data.values), rng)
    Z = drawn[:, : model.max_features].astype(bool)
    variances = 1.0, 1 / model.weight.mean()
    weights = _draw_weights(rng, Z, data.values, variances)
    return State(Z, weights, mass, *variances), Tuning(cools=True)


def _from_pilot(rng: Rng, data: Table, model: Model) -> State:
    """Warm up on a few rows, and then deal out the features so found to all of them.

    The more rows there are, the harder it is to undo tangled features.
    """
    rows = rng.choice(len(data.values), _PILOT_ROWS, replace=False)
    few = data._replace(values=data.values[rows], observed=data.observed[rows])
    # The noise's prior grows with the number of entries, and must shrink with it.
    rate = model.noise.rate * _PILOT_ROWS / len(data.values)
    model = model._replace(noise=model.noise._replace(rate=rate))
    state, tuning = initialise(rng, few, model)
    for sweep in range(_PILOT_SWEEPS):
        state = step(rng, state, few, model, tuning)
        tuning = adapt(state, tuning, sweep, _PILOT_SWEEPS)
    intercept, own = state.weights[0], state.weights[1:]
    noise = np.sqrt(state.noise_variance)
    shares = state.Z.sum(axis=0) / (_PILOT_ROWS + 1)
    X = (data.values - intercept) / noise
    Z = feature_probabilities(X, data.observed, own / noise, shares, beam=16) > 0.5
    Z[rows] = state.Z
    return state._replace(Z=Z)


def adapt(state: State, tuning: Tuning, sweep: int, n_warmup: int) -> Tuning:
    """Let the noise fall only gradually, over the first three quarters of warm-up.

    Clean data would otherwise freeze the first, tangled features that fit them.
    """
    least = max(1 - (sweep + 1) / (0.75 * n_warmup), 0.0)
    return tuning._replace(least_noise=least) if tuning.cools else tuning


def step(rng: Rng, state: State, data: Table, model: Model, tuning: Tuning) -> State:
    """Redraw Z and the weights, propose splits and merges, and redraw α and the scales.

    Each row of Z is drawn with its missing entries integrated out. For the weights and
    the proposals they are sampled, and then forgotten.
    """
    Z, weights, mass = state.Z, state.weights, float(state.mass)
    noise_variance = max(state.noise_variance, tuning.least_noise**2)
    variances = float(noise_variance), float(state.weight_variance)
    most = model.max_features
    if model.inference == "gibbs":
        X = _complete(rng, data, Z, weights, variances[0])
        Z = collapsed.sweep(rng, X, data.observed, Z, variances, mass, most)[0]
    else:
        rows = data.values - weights[0]
        likelihood = Gaussian(rows, data.observed, variances[0], variances[1] ** 0.5)
        sweep = _UNCOLLAPSED[model.inference]
        Z, own = sweep(rng, likelihood, Z, weights[1:], mass, most)
        X = _complete(rng, data, Z, np.vstack([weights[0], own]), variances[0])
    weights = _draw_weights(rng, Z, X, variances)
    for _ in range(model.n_split_merges):
        Z, weights = split_merge(rng, X, Z, weights, variances, mass, most)

    squares = _squared_error(data, design(Z) @ weights)
    noise = model.noise.draw(rng, np.count_nonzero(data.observed) / 2, squares / 2)
    own = weights[1:]
    weight = model.weight.draw(rng, own.size / 2, float(np.vdot(own, own)) / 2)
    mass = draw_mass(rng, model.mass, Z.shape[1], len(Z))
    return State(Z, weights, mass, 1 / noise, 1 / weight)


def record(state: State, data: Table, model: Model, tuning: Tuning) -> Record:
    """Note, in the data's units, what does not depend on the features' order."""
    fitted = design(state.Z) @ state.weights
    noise = data.scale * np.sqrt(state.noise_variance)
    misfit = _squared_error(data, fitted) / state.noise_variance
    volume = np.count_nonzero(data.observed) * np.log(2 * np.pi * noise**2)
    trace = {
        "n_features": state.Z.shape[1],
        "mass": state.mass,
        "noise": noise,
        "weight_scale": data.scale * np.sqrt(state.weight_variance),
        "log_likelihood": -(misfit + volume) / 2,
    }
    return Record(trace, per_row={"Z": state.Z}, averaged={"fitted": fitted})


def _complete(
    rng: Rng, data: Table, Z: Binary, weights: Array, variance: float
) -> Array:
    """Return a copy of X, with its missing entries drawn given everything else."""
    X, gaps = data.values.copy(), ~data.observed
    if gaps.any():
        X[gaps] = rng.normal((design(Z) @ weights)[gaps], np.sqrt(variance))
    return X


def _draw_weights(
    rng: Rng, Z: Binary, X: Array, variances: tuple[float, float]
) -> Array:
    M, root = posterior(design(Z), X, ridges(Z.shape[1], *variances))
    return M + np.sqrt(variances[0]) * root @ rng.standard_normal(M.shape)


def _squared_error(data: Table, fitted: Array) -> float:
    errors = data.values - fitted
    errors *= data.observed
    return float(np.vdot(errors, errors))


SAMPLER = Sampler(
    name="Linear-Gaussian IBP",
    version=1,
    initialise=initialise,
    step=step,
    record=record,
    adapt=adapt,
    advice="A larger n_split_merges helps chains that are stuck on other features.",
    max_kept=50,
)
