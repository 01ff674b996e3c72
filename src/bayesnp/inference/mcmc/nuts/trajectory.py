"""One transition of multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017).

Momenta are whitened by the metric, so they are standard normal. The arithmetic on
vectors is compiled once, for every target. Only the loop around it calls the target,
and that runs as Python unless it is compiled into a caller.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesnp.inference.mcmc.nuts.metric import Metric, stretch
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import jitable, lean
from bayesnp.numerics.jit import njit

#: ``(theta, data, prior) -> (log density, gradient)``
Target = Callable[[Array, Any, Any], tuple[float, Array]]

# A trajectory whose energy has risen by this much has diverged.
_DIVERGED = 1000.0
# The rows that describe an end of the trajectory, and those of a finished subtree.
_POSITION, _MOMENTUM, _FORCE = 0, 1, 2
_FIRST, _LAST, _SUM = 0, 1, 2


class Draw(NamedTuple):
    """A point, and how the trajectory that chose it went."""

    theta: Array
    log_density: float
    energy: float = 0.0
    acceptance: float = 0.0
    step_size: float = 0.0
    n_steps: int = 0
    diverging: bool = False
    reached_max_depth: bool = False


class State(NamedTuple):
    """The last draw, and the gradient there."""

    draw: Draw
    gradient: Array


@jitable
def transition(
    rng: Rng,
    state: State,
    target: Target,
    data: Any,
    prior: Any,
    metric: Metric,
    step_size: float,
    max_depth: int,
) -> State:
    """Double a trajectory until it turns back or diverges, and draw a point of it."""
    theta, value = state.draw.theta, state.draw.log_density
    ends, subtrees = (
        np.empty((2, 3, len(theta))),
        np.empty((max_depth + 2, 3, len(theta))),
    )
    for i in range(len(theta)):
        ends[0, _MOMENTUM, i] = rng.standard_normal()
    initial = _begin(ends, subtrees, metric, theta, state.gradient) - value
    chosen = candidate = theta, state.gradient, value, initial
    log_weight, acceptance, n_steps, turned, diverging = 0.0, 0.0, 0, 0, False
    for depth in range(max_depth):
        side = 1 if rng.random() < 0.5 else 0
        end, step = ends[side], step_size if side else -step_size
        _face(subtrees, ends, side)
        new_log_weight = -math.inf
        for _ in range(1 << depth):
            n_steps += 1
            theta = _kick_and_drift(end, metric, step)
            value, gradient = target(theta, data, prior)
            energy = math.nan
            if math.isfinite(value):
                energy = _kick(end, metric, gradient, step / 2) - value
            gain = initial - energy
            diverging = not gain > -_DIVERGED
            if diverging:
                break
            acceptance += math.exp(min(gain, 0.0))
            new_log_weight = np.logaddexp(new_log_weight, gain)
            if rng.random() < math.exp(gain - new_log_weight):
                candidate = theta, gradient.copy(), value, energy
            turned = _merge(subtrees, end, n_steps + 1)
            if turned:
                break
        # From a point of a half that stops within itself, this tree is never built.
        if diverging or 0 < turned < 2 << depth:
            break
        # Biased progressive sampling favours the new half, which is further away.
        if rng.random() < math.exp(min(new_log_weight - log_weight, 0.0)):
            chosen = candidate
        log_weight = np.logaddexp(log_weight, new_log_weight)
        if turned:
            break
    theta, gradient, value, energy = chosen
    is_cut = not (turned or diverging)
    acceptance /= n_steps
    draw = Draw(theta, value, energy, acceptance, step_size, n_steps, diverging, is_cut)
    return State(draw, gradient)


@njit
def _begin(
    ends: Array, subtrees: Array, metric: Metric, theta: Array, gradient: Array
) -> float:
    """Make a trajectory of one point, given its momentum. Return its kinetic energy."""
    kinetic = _kick(ends[0], metric, gradient, 0.0)
    for i in range(len(theta)):
        ends[0, _POSITION, i] = theta[i]
        for row in range(3):
            ends[1, row, i] = ends[0, row, i]
            subtrees[0, row, i] = ends[0, _MOMENTUM, i]
    return kinetic


@njit
def _face(subtrees: Array, ends: Array, side: int) -> None:
    """Order the tree so far, so that it ends on the side where it is to grow."""
    for i in range(ends.shape[2]):
        subtrees[0, _FIRST, i] = ends[1 - side, _MOMENTUM, i]
        subtrees[0, _LAST, i] = ends[side, _MOMENTUM, i]


@njit
def _kick_and_drift(end: Array, metric: Metric, step: float) -> Array:
    """Make a leapfrog step as far as the new position, and return a copy of that."""
    theta = np.empty(end.shape[1])
    for i in range(len(theta)):
        end[_MOMENTUM, i] += step / 2 * end[_FORCE, i]
        theta[i] = end[_MOMENTUM, i]
    stretch(metric, theta)
    for i in range(len(theta)):
        end[_POSITION, i] += step * metric.scales[i] * theta[i]
        theta[i] = end[_POSITION, i]
    return theta


@njit
def _kick(end: Array, metric: Metric, gradient: Array, time: float) -> float:
    """Whiten the gradient, push the momentum by it, and return the kinetic energy."""
    force, squares = end[_FORCE], 0.0
    for i in range(len(force)):
        force[i] = metric.scales[i] * gradient[i]
    stretch(metric, force)
    for i in range(len(force)):
        end[_MOMENTUM, i] += time * force[i]
        squares += end[_MOMENTUM, i] * end[_MOMENTUM, i]
    return squares / 2


@njit
def _merge(subtrees: Array, end: Array, n_points: int) -> int:
    """Add a point, and return the size of the least subtree that it turns, or 0.

    The stack has a subtree for each binary one in the number of points, so subtrees
    merge as digits carry.
    """
    top, earlier, size = 0, n_points - 1, 1
    while earlier:
        top, earlier = top + (earlier & 1), earlier >> 1
    for row in range(3):
        for i in range(end.shape[1]):
            subtrees[top, row, i] = end[_MOMENTUM, i]
    while not n_points & size:
        old, new = subtrees[top - 1], subtrees[top]
        top, size = top - 1, 2 * size
        # The last two span the seam, where a turn could hide from both halves.
        if (
            _turns(old[_FIRST], new[_LAST], old[_SUM], new[_SUM])
            or _turns(old[_FIRST], new[_FIRST], old[_SUM], new[_FIRST])
            or _turns(old[_LAST], new[_LAST], old[_LAST], new[_SUM])
        ):
            return size
        for i in range(end.shape[1]):
            old[_LAST, i] = new[_LAST, i]
            old[_SUM, i] += new[_SUM, i]
    return 0


@lean
def _turns(first: Array, last: Array, left_sum: Array, right_sum: Array) -> bool:
    """The generalised criterion: either end's momentum opposes the sum of them all."""
    at_first = at_last = 0.0
    for i in range(len(first)):
        at_first += first[i] * (left_sum[i] + right_sum[i])
        at_last += last[i] * (left_sum[i] + right_sum[i])
    return at_first <= 0 or at_last <= 0
