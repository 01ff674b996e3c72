"""Neal's (1996) sampler for a network with one hidden layer.

The network is f(x) = c + Σⱼ vⱼ tanh(bⱼ + Σ_d w_dj x_d), and y is N(f(x), 1/τ). Its
weights are one vector: D + 2 groups of H (w for each input, then b, then v), and last
c, which is N(0, 1). Each group is N(0, 1/α), with its own precision α. A sweep moves
all the weights by Hamiltonian Monte Carlo, and draws the precisions given them.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.mcmc.hmc import split_hamiltonian
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decay

_TARGET_ACCEPTANCE = 0.8


class Data(NamedTuple):
    """The inputs as made by ``as_columns``, (D + 1, n), and the targets, (n,)."""

    inputs: Array
    y: Array


class Prior(NamedTuple):
    """Gamma priors on each group's α and then on τ, each array of shape (D + 3,)."""

    n_hidden: int
    shapes: Array
    rates: Array
    noise: float | None = None  # A number fixes τ at 1 / noise².


class State(NamedTuple):
    """The weights, each group's α and then τ, and the last move's probability."""

    weights: Array
    precisions: Array
    acceptance: float = 1.0


class Tuning(NamedTuple):
    """The leapfrog's step, relative to ``step_scales``, and how many to take."""

    step_size: float
    n_steps: int = 100
    hold_inputs: bool = False  # Keep each input's α at 1, early in warm-up.


def as_columns(X: Array) -> Array:
    """Return Xᵀ above a row of ones, of shape (D + 1, n)."""
    return np.ascontiguousarray(np.vstack([X.T, np.ones(len(X))]))


@njit
def forward(weights: Array, inputs: Array) -> tuple[Array, Array]:
    """Return f at each row, (n,), and the hidden units' values, (H, n)."""
    H = (len(weights) - 1) // (len(inputs) + 1)
    hidden = weights[: -H - 1].reshape(len(inputs), H).T @ inputs
    # tanh |a| = (1 − e) / (1 + e) for e = exp(−2|a|), and this exp is vectorised.
    decayed = decay(np.abs(hidden), 2.0)
    f = np.full(inputs.shape[1], weights[-1])
    for j in range(H):
        unit, e, v = hidden[j], decayed[j], weights[j - H - 1]
        for i in range(len(f)):
            unit[i] = np.copysign((1 - e[i]) / (1 + e[i]), unit[i])
            f[i] += v * unit[i]
    return f, hidden


@njit(fastmath={"reassoc", "contract"})
def log_density(
    position: Array, scales: Array, alphas: Array, tau: float, inputs: Array, y: Array
) -> tuple[float, Array]:
    """Return −(τ |y − f|² + Σ αw²) / 2 at w = scales · position, and its gradient."""
    weights = scales * position
    errors, hidden = forward(weights, inputs)
    H, value, gradient = len(hidden), 0.0, np.zeros(len(weights))
    for i in range(len(y)):
        errors[i] = y[i] - errors[i]
        value -= tau * errors[i] ** 2 / 2
        gradient[-1] += errors[i]
    for j in range(H):
        unit, v, total = hidden[j], weights[j - H - 1], 0.0
        for i in range(len(y)):
            total += errors[i] * unit[i]
            unit[i] = errors[i] * v * (1 - unit[i] ** 2)
        gradient[j - H - 1] = total
    for k, by_weight in enumerate((inputs @ hidden.T).ravel()):
        gradient[k] = by_weight
    for k in range(len(weights)):
        value -= alphas[k] * weights[k] ** 2 / 2
        gradient[k] = scales[k] * (tau * gradient[k] - alphas[k] * weights[k])
    return value, gradient


def for_each_weight(by_group: Array, for_offset: float, n_hidden: int) -> Array:
    """Spread a value for each group, and one for c, over the vector of weights."""
    return np.append(np.repeat(by_group, n_hidden), for_offset)


def step_scales(precisions: Array, n_rows: int, n_hidden: int) -> Array:
    """Guess each weight's conditional standard deviation, for standardised inputs.

    The guess may use the precisions but not the weights, or the move would not be
    reversible. So v² is replaced by its prior mean.
    """
    alphas, from_data = precisions[:-1], n_rows * precisions[-1]
    curvatures = alphas + from_data / alphas[-1]
    curvatures[-1] = alphas[-1] + from_data
    return for_each_weight(curvatures, 1 + from_data, n_hidden) ** -0.5


def draw_precisions(rng: Rng, weights: Array, data: Data, prior: Prior) -> Array:
    """Draw each from Gamma(shape + k / 2, rate + Σ z² / 2), for its k terms z."""
    groups = weights[:-1].reshape(-1, prior.n_hidden)
    errors = data.y - forward(weights, data.inputs)[0]
    counts = np.append(np.full(len(groups), prior.n_hidden), len(errors))
    squares = np.append((groups**2).sum(axis=1), errors @ errors)
    precisions = rng.gamma(prior.shapes + counts / 2) / (prior.rates + squares / 2)
    if prior.noise is not None:
        precisions[-1] = prior.noise**-2
    return precisions


def initialise(rng: Rng, data: Data, prior: Prior) -> tuple[State, Tuning]:
    """Start with every input in use, since one that is switched off wakes slowly."""
    weights = rng.normal(0, 0.5, (len(data.inputs) + 1) * prior.n_hidden + 1)
    return State(weights, draw_precisions(rng, weights, data, prior)), Tuning(0.2)


def step(rng: Rng, state: State, data: Data, prior: Prior, tuning: Tuning) -> State:
    """Move the weights along one trajectory, then draw the precisions."""
    alphas = for_each_weight(state.precisions[:-1], 1.0, prior.n_hidden)
    scales = step_scales(state.precisions, len(data.y), prior.n_hidden)
    fixed = scales, alphas, state.precisions[-1], *data
    position, acceptance = split_hamiltonian(
        rng,
        state.weights / scales,
        lambda position: log_density(position, *fixed),
        n_gaussian=0,
        step_size=tuning.step_size * rng.uniform(0.5, 1.5),
        n_steps=tuning.n_steps,
    )
    weights = scales * position
    precisions = draw_precisions(rng, weights, data, prior)
    if tuning.hold_inputs:
        precisions[:-3] = 1.0
    return State(weights, precisions, acceptance)


def adapt(state: State, tuning: Tuning, sweep: int, n_warmup: int) -> Tuning:
    """Nudge the step towards the target rate of acceptance, ever more gently.

    The inputs stay in use for a quarter of warm-up. Otherwise one can be switched off
    before the weights have found its effect, which then passes for noise.
    """
    change = (state.acceptance - _TARGET_ACCEPTANCE) / np.sqrt(sweep + 4)
    step_size = float(tuning.step_size * np.exp(change))
    return tuning._replace(step_size=step_size, hold_inputs=sweep < n_warmup // 4)


def record(state: State, data: Data, prior: Prior, tuning: Tuning) -> Record:
    """Note what does not depend on the hidden units' order or signs."""
    stds = state.precisions**-0.5
    trace = {"relevance": stds[:-3], "noise": stds[-1], "acceptance": state.acceptance}
    return Record(trace, per_row={"weights": state.weights, "noise": stds[-1]})


SAMPLER = Sampler(
    name="BayesianNeuralNetwork",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    adapt=adapt,
    dims={"relevance": ("input",)},
    unjudged=("acceptance",),
    advice="Relevances mix slowly, and most slowly when the noise is small.",
    max_kept=250,
)
