"""A sampler for Neal's (1996) network with one hidden layer.

The targets y are N(f(x), 1/τ). The offset c is N(0, 1), and each group of weights is
N(0, 1/α), with its own precision α. The joint prior has one more factor for each
input, (1 + ridge |w|² / 12)⁻⁶, which leaves α's conditional distribution as it was.

A sweep takes several turns, each of which moves all the weights by Hamiltonian Monte
Carlo and then draws the precisions given them.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.parametric.bnn.network import Data, forward
from bayesnp.parametric.bnn.trajectory import draw_target, move_weights

_TARGET_ACCEPTANCE = 0.8


class Prior(NamedTuple):
    """Gamma priors on each group's α and then on τ, each array of shape (D + 3,)."""

    n_hidden: int
    shapes: Array
    rates: Array
    ridge: float
    noise: float | None = None  # A number fixes τ at 1 / noise².


class State(NamedTuple):
    """The weights, each group's α and then τ, and the last sweep's acceptance."""

    weights: Array
    precisions: Array
    acceptance: float = 1.0


class Tuning(NamedTuple):
    """The leapfrog's step, in conditional standard deviations, and how many to take."""

    step_size: float
    n_steps: int = 100
    n_trajectories: int = 8
    hold_inputs: bool = False  # Keep each input's α at 1, early in warm-up.


def draw_precisions(rng: Rng, weights: Array, data: Data, prior: Prior) -> Array:
    """Draw each from Gamma(shape + k / 2, rate + Σ z² / 2), for its k terms z."""
    groups = weights[:-1].reshape(-1, prior.n_hidden)
    errors = data.y - forward(weights, data.inputs)[0]
    counts = np.append(np.full(len(groups), prior.n_hidden), len(errors))
    squares = np.append((groups**2).sum(axis=1), errors @ errors)
    precisions = rng.standard_gamma(prior.shapes + counts / 2) / (
        prior.rates + squares / 2
    )
    if prior.noise is not None:
        precisions[-1] = prior.noise**-2
    return precisions


def initialise(rng: Rng, data: Data, prior: Prior) -> tuple[State, Tuning]:
    """Start with every input in use, since one that is switched off wakes slowly."""
    weights = rng.normal(0, 0.5, (len(data.inputs) + 1) * prior.n_hidden + 1)
    return State(weights, draw_precisions(rng, weights, data, prior)), Tuning(0.2)


def step(rng: Rng, state: State, data: Data, prior: Prior, tuning: Tuning) -> State:
    """Move the weights along a trajectory and draw the precisions, several times."""
    weights, precisions, total = state.weights, state.precisions, 0.0
    given = prior.shapes, prior.rates, prior.ridge, len(data.y), tuning.hold_inputs
    for _ in range(tuning.n_trajectories):
        target = draw_target(rng, weights, precisions, *given)
        step_size = tuning.step_size * rng.uniform(0.5, 1.5)
        weights, acceptance = move_weights(
            rng, weights, data, target, step_size, tuning.n_steps
        )
        precisions = draw_precisions(rng, weights, data, prior)
        if tuning.hold_inputs:
            precisions[:-3] = 1.0
        total += acceptance
    return State(weights, precisions, total / tuning.n_trajectories)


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
    version=3,
    initialise=initialise,
    step=step,
    record=record,
    adapt=adapt,
    dims={"relevance": ("input",)},
    unjudged=("acceptance",),
    advice="Relevances mix slowest: the predictions often agree well before.",
    max_kept=250,
)
