"""Random-walk Metropolis moves, as a loop that numba can compile."""

import numpy as np
from numba.extending import register_jitable

from bayesnp.inference.density import LogDensity
from bayesnp.inference.loops import valid
from bayesnp.numerics.arrays import Array, Rng


@register_jitable
def tempered_walk(
    log_density: LogDensity,
    log_base: LogDensity,
    rng: Rng,
    x: Array,
    step: Array,
    n_moves: int,
    beta: float,
) -> tuple[Array, float, float]:
    """Make Metropolis moves under q (f / q)^β, for a density f and a base q.

    Returns the last point, the share of moves accepted, and log (f / q) there.
    """
    base = valid(log_base(x))
    ratio, n_accepted = valid(log_density(x)) - base, 0
    for _ in range(n_moves):
        new = rng.standard_normal(len(x))
        new *= step
        new += x
        new_base = valid(log_base(new))
        if new_base == -np.inf:
            continue
        new_ratio = valid(log_density(new)) - new_base
        level = base + beta * ratio - rng.standard_exponential()
        if new_base + beta * new_ratio > level:
            x, base, ratio = new, new_base, new_ratio
            n_accepted += 1
    return x, n_accepted / n_moves, ratio
