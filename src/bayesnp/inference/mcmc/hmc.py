"""Hamiltonian Monte Carlo that integrates a Gaussian prior exactly.

The target is N(x₁; 0, I) exp(f(x₁, x₂)). Between kicks from f, x₁ and its momentum
turn on a circle and x₂ drifts (Shahbaba, Lan, Johnson and Neal 2014). Directions that
f ignores then add no error, however many there are.
"""

from collections.abc import Callable

import numpy as np
from numba.extending import register_jitable

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit

# A trajectory whose density has fallen by this much has diverged.
_DIVERGED = 1e4


@register_jitable
def split_hamiltonian(
    rng: Rng,
    start: Array,
    log_factor: Callable[..., tuple[float, Array]],
    n_gaussian: int,
    step_size: float,
    n_steps: int,
    args: tuple = (),
) -> tuple[Array, float]:
    """Return the next point, and the probability that the move had of acceptance.

    ``log_factor(x, *args)`` returns f and its gradient, and x₁ is the first
    ``n_gaussian`` coordinates. With none, this is the usual leapfrog method.
    """
    position, momentum = start.copy(), rng.standard_normal(len(start))

    def energy(value: float) -> float:
        gaussian = position[:n_gaussian]
        return float(gaussian @ gaussian + momentum @ momentum) / 2 - value

    first, gradient = log_factor(position, *args)
    before, kick = energy(first), step_size / 2
    for _ in range(n_steps):
        _kick_and_move(position, momentum, gradient, kick, step_size, n_gaussian)
        value, gradient = log_factor(position, *args)
        if not value > first - _DIVERGED - len(start):
            return start, 0.0
        kick = step_size
    momentum += step_size / 2 * gradient
    gain = before - energy(value)
    acceptance = float(np.exp(min(0.0, gain))) if np.isfinite(gain) else 0.0
    return (position if rng.random() < acceptance else start), acceptance


@njit
def _kick_and_move(
    x: Array, p: Array, gradient: Array, kick: float, time: float, n_gaussian: int
) -> None:
    cos, sin = np.cos(time), np.sin(time)
    for i in range(n_gaussian):
        kicked = p[i] + kick * gradient[i]
        x[i], p[i] = cos * x[i] + sin * kicked, cos * kicked - sin * x[i]
    for i in range(n_gaussian, len(x)):
        p[i] += kick * gradient[i]
        x[i] += time * p[i]
