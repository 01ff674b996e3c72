"""Slice sampling of the five numbers that govern a tree and its diffusion.

Their priors, for columns of unit variance, are α ~ U(0, 1), θ ~ Exp(1), κ ~ Exp(1),
log σ ~ N(0, 1), and a noise that exceeds its floor by an exponential of mean 0.1.

The times pin down κ, σ and the noise, and those the times. So κ is integrated out until
the end, and two of the lines that are sampled move the times along with the other two.
"""

import math

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import glue
from bayesnp.numerics.jit import njit
from bayesnp.trees.branching import exposure, prior_terms
from bayesnp.trees.state import (
    NOISE_FLOOR,
    Fixed,
    State,
    least_discount,
    log_likelihood,
)

NOISE_MEAN = 0.1
# The lines through a state, and the width of each one's first bracket for one row.
_DISCOUNT, _CONCENTRATION, _SCALE, _NOISE, _SHIFT, _STRETCH = range(6)
_WIDTHS = 6.0, 45.0, 3.0, 15.0, 20.0, 10.0
_N_STRETCHES = 6


@glue
def move_hyperparameters(rng: Rng, state: State, X: Array, fixed: Fixed) -> State:
    """Slice sample along each line that is free, and then draw κ."""
    n, slopes = len(X), state.clock
    given = fixed.discount, fixed.concentration, fixed.scale, fixed.noise, fixed.scale
    for k in range(_STRETCH + _N_STRETCHES):
        line = min(k, _STRETCH)
        if line == _SCALE:
            slopes = prior_terms(state.parent, n, state.discount, state.concentration)[
                1
            ]
        if line == _STRETCH or math.isnan(given[line]):
            # The earlier nodes are the likelier, as they take more along.
            back = int((len(state.parent) - n) * rng.random() ** 2)
            pivot = state.clock[-1 - back]
            state = _slide(rng, state, X, fixed, slopes, line, pivot)
    parent, clock, discount, concentration, rate, scale, noise, shifts = state
    if math.isnan(fixed.divergence_rate):
        rate = rng.standard_gamma(float(len(parent) - n))
        rate /= 1 + exposure(slopes, clock, n)
    return State(parent, clock, discount, concentration, rate, scale, noise, shifts)


@glue
def _slide(
    rng: Rng,
    state: State,
    X: Array,
    fixed: Fixed,
    slopes: Array,
    line: int,
    pivot: float,
) -> State:
    """Shrink a bracket about the present state (Neal 2003, figure 5)."""
    level = along(state, X, fixed, slopes, line, pivot, 0.0)[1]
    level -= rng.standard_exponential()
    width = _WIDTHS[line] / math.sqrt(len(X))
    low = -width * rng.random()
    high = low + width
    for _ in range(100):  # By then only the present state is left.
        x = low + (high - low) * rng.random()
        new, log = along(state, X, fixed, slopes, line, pivot, x)
        if log > level:
            return new
        low, high = (x, high) if x < 0 else (low, x)
    return state


@njit
def along(
    state: State,
    X: Array,
    fixed: Fixed,
    slopes: Array,
    line: int,
    pivot: float,
    x: float,
) -> tuple[State, float]:
    """Return the state at x on a line through this one, and the log density of x.

    A *shift* moves σ and every time, so that the branch points keep their heights. A
    *stretch* scales the times past a pivot, and a noise that is learnt takes up the
    mean height that their leaves lose. The data can hardly tell either from no change.
    """
    parent, clock, discount, concentration, rate, scale, noise, shifts = state
    n, log = len(X), 0.0
    if line == _DISCOUNT:
        discount += x
    elif line == _CONCENTRATION:
        concentration *= math.exp(x)
        log = x - concentration
    elif line == _SCALE:
        scale *= math.exp(x)
    elif line == _NOISE:
        noise, log = NOISE_FLOOR + (noise - NOISE_FLOOR) * math.exp(x), x
    elif line == _SHIFT:
        clock, scale = clock.copy(), scale * math.exp(x / 2)
        for node in range(n, len(clock) - 1):
            clock[node] += x
    else:
        clock, factor = clock.copy(), math.exp(x)
        for node in range(n, len(clock) - 1):
            if clock[node] > pivot:
                clock[node], log = pivot + factor * (clock[node] - pivot), log + x
        if math.isnan(fixed.noise):
            lost, n_moved = 0.0, 0
            for above in parent[:n]:
                if state.clock[above] > pivot:
                    lost += math.exp(-state.clock[above]) - math.exp(-clock[above])
                    n_moved += 1
            noise = math.sqrt(max(noise**2 + scale**2 * lost / max(n_moved, 1), 0.0))
            log -= math.log(noise)  # The variance has moved with a Jacobian of 1.
    is_valid = least_discount(concentration) <= discount < 1
    if not (is_valid and noise >= NOISE_FLOOR and clock[-2] >= 0):
        return state, -math.inf
    new = State(parent, clock, discount, concentration, rate, scale, noise, shifts)
    if line < _SCALE:
        shape, slopes = prior_terms(parent, n, discount, concentration)
        log += shape
    else:
        log += log_likelihood(new, X) - math.log(scale) ** 2 / 2 - noise / NOISE_MEAN
    if math.isnan(fixed.divergence_rate):
        return new, log - (len(parent) - n) * math.log1p(exposure(slopes, clock, n))
    return new, log - rate * exposure(slopes, clock, n)
