"""A Hamiltonian move of all the weights, with each group's precision integrated out.

Given its precision α, a group of weights can change its size only a little, and α
follows. Under α ~ Gamma(a, r), the group w is Student's t instead, with

    log p(w) = −(a + H / 2) log(r + |w|² / 2) + constant,

so that one trajectory can carry it to quite another size.

The steps should suit each α and each unit's v², but a move whose steps depend on what
it moves is not reversible. So they depend on auxiliary variables, which are rough
observations of those. These are drawn first, and their likelihood joins the target.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit
from bayesnp.parametric.bnn.network import Data, forward, rough_gradient

RIDGE_DOF = 12.0
# Each auxiliary variable is Gamma, with this shape and a rate of α or of v² + least.
_GROUP_SHAPE, _UNIT_SHAPE = 1.0, 1.5
_HELD_SHAPE = 1e4
# The least v² that counts, in units of its conditional variance.
_LEAST_SQUARE = 10.0
# About the mean square of tanh's slope over the rows, and of tanh itself.
_SLOPE_SQUARE, _VALUE_SQUARE = 0.3, 0.6


class Target(NamedTuple):
    """What the weights' density is given, with the auxiliary variables taken in."""

    shapes: Array  # a, for each group
    rates: Array  # r
    ridge: float  # A further precision on an input's weights, while they are small.
    tau: float
    unit_rates: Array  # Each unit's auxiliary variable.
    least: float


def draw_target(
    rng: Rng,
    weights: Array,
    precisions: Array,
    shapes: Array,
    rates: Array,
    ridge: float,
    n_rows: int,
    hold_inputs: bool,
) -> Target:
    """Draw the auxiliary variables. With ``hold_inputs``, they pin the inputs' α."""
    alphas, tau = precisions[:-1], precisions[-1]
    counts = np.full(len(alphas), _GROUP_SHAPE)
    if hold_inputs:
        counts[:-2] = _HELD_SHAPE
    v, least = weights[:-1].reshape(len(alphas), -1)[-1], _LEAST_SQUARE / (n_rows * tau)
    return Target(
        shapes[:-1] + counts,
        rates[:-1] + rng.standard_gamma(counts) / alphas,
        ridge,
        tau,
        rng.standard_gamma(_UNIT_SHAPE, len(v)) / (v**2 + least),
        least,
    )


def move_weights(
    rng: Rng, weights: Array, data: Data, target: Target, step_size: float, n_steps: int
) -> tuple[Array, float]:
    """Return the next weights, and the probability that the move had of acceptance."""
    new, momentum = weights.copy(), rng.standard_normal(len(weights))
    inputs, y, table = data
    gain = follow(new, momentum, step_size, n_steps, inputs, y, table, *target)
    acceptance = float(np.exp(min(gain, 0.0))) if np.isfinite(gain) else 0.0
    return (new if rng.random() < acceptance else weights), acceptance


@njit
def follow(
    weights: Array,
    momentum: Array,
    step_size: float,
    n_steps: int,
    inputs: Array,
    y: Array,
    table: NDArray[np.float32],
    shapes: Array,
    rates: Array,
    ridge: float,
    tau: float,
    unit_rates: Array,
    least: float,
) -> float:
    """Overwrite the weights and momentum with the leapfrog's end. Return the log ratio.

    The arguments come apart, as numba is slow to read named tuples from Python.
    """
    target = Target(shapes, rates, ridge, tau, unit_rates, least)
    steps = _step_sizes(target, len(y), step_size)
    work = np.empty((len(unit_rates) + 1, table.shape[1]), np.float32)
    force = np.empty(len(weights))
    before = _energy(weights, momentum, inputs, y, target)
    for step in range(n_steps + 1):
        rough_gradient(weights, table, work, force)
        add_prior(force, weights, target)
        kick, drift = 1.0 if 0 < step < n_steps else 0.5, 1.0 * (step < n_steps)
        for k in range(len(weights)):
            momentum[k] += kick * steps[k] * force[k]
            weights[k] += drift * steps[k] * momentum[k]
    return before - _energy(weights, momentum, inputs, y, target)


@njit(fastmath={"reassoc", "contract"}, _nrt=False)
def add_prior(force: Array, weights: Array, target: Target) -> None:
    """Turn the gradient of −|y − f|² / 2 into that of the log density."""
    G, H = len(target.shapes), len(target.unit_rates)
    for g in range(G):
        square = _square(weights, g * H, H)
        alpha = (target.shapes[g] + H / 2) / (target.rates[g] + square / 2)
        if g < G - 2:
            alpha += target.ridge / (1 + target.ridge * square / RIDGE_DOF)
        for j in range(H):
            force[g * H + j] = (
                target.tau * force[g * H + j] - alpha * weights[g * H + j]
            )
    for j in range(H):
        v = weights[(G - 1) * H + j]
        pull = _UNIT_SHAPE / (v**2 + target.least) - target.unit_rates[j]
        force[(G - 1) * H + j] += 2 * v * pull
    force[-1] = target.tau * force[-1] - weights[-1]


@njit
def log_density(weights: Array, inputs: Array, y: Array, target: Target) -> float:
    """Return the exact log density of the weights, less a constant."""
    G, H = len(target.shapes), len(target.unit_rates)
    f, value = forward(weights, inputs)[0], -(weights[-1] ** 2) / 2
    for i in range(len(y)):
        value -= target.tau * (y[i] - f[i]) ** 2 / 2
    for g in range(G):
        square = _square(weights, g * H, H)
        value -= (target.shapes[g] + H / 2) * np.log(target.rates[g] + square / 2)
        if g < G - 2:
            value -= RIDGE_DOF / 2 * np.log1p(target.ridge * square / RIDGE_DOF)
    for j in range(H):
        rate = weights[(G - 1) * H + j] ** 2 + target.least
        value += _UNIT_SHAPE * np.log(rate) - target.unit_rates[j] * rate
    return value


@njit
def _step_sizes(target: Target, n_rows: int, step_size: float) -> Array:
    """Scale the step by a guess at each weight's conditional standard deviation."""
    G, H, from_data = len(target.shapes), len(target.unit_rates), n_rows * target.tau
    steps = np.empty(G * H + 1)
    for g in range(G):
        alpha = target.shapes[g] / target.rates[g]
        for j in range(H):
            v_square = _UNIT_SHAPE / target.unit_rates[j]
            share = _SLOPE_SQUARE * v_square if g < G - 1 else _VALUE_SQUARE
            steps[g * H + j] = step_size / np.sqrt(alpha + share * from_data)
    steps[-1] = step_size / np.sqrt(1 + _VALUE_SQUARE * from_data)
    return steps


@njit
def _energy(
    weights: Array, momentum: Array, inputs: Array, y: Array, target: Target
) -> float:
    kinetic = _square(momentum, 0, len(momentum)) / 2
    return kinetic - log_density(weights, inputs, y, target)


@njit(fastmath={"reassoc", "contract"}, forceinline=True)
def _square(x: Array, start: int, length: int) -> float:
    total = 0.0
    for k in range(length):
        total += x[start + k] ** 2
    return total
