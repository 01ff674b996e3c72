"""Drawing the hyperparameters from their posterior, by a short Hamiltonian chain.

Laplace's approximation would not suit them. Rotating the mixing weights changes
nothing, so their mode is a curved ridge, and its Hessian would take a gradient for
each of up to thousands of parameters. The chain just drifts along the ridge, and needs
only a scale for each parameter.
"""

from collections import Counter
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bayesnp.base.progress import count_step
from bayesnp.inference.mcmc.hmc import split_hamiltonian
from bayesnp.multioutput.search import Objective
from bayesnp.numerics.arrays import Array, Rng

# With so many values of every output, the doubt adds about 1% to an error bar.
_AMPLE_VALUES = 100
# With so few values in all, the longest chain takes under a second.
_FEW_VALUES = 240
_FEWEST_DRAWS, _MOST_DRAWS = 8, 32
_N_LEAPFROGS = 8
_N_PROBES, _DIFFERENCE = 8, 0.01
_FIRST_STEP, _TARGET_ACCEPTANCE = 0.5, 0.75
# In prior standard deviations. Beyond it a kernel's parameters may overflow.
_DRAW_BOUND = 8.0


def count_draws(Y: Array, n_iter: int, max_iter: int) -> int:
    """Return how many draws the doubt is worth, after a search of ``n_iter`` steps.

    On larger data the chain takes about twice the search's gradients.
    """
    counts = np.count_nonzero(~np.isnan(Y), axis=0)
    if counts.min() >= _AMPLE_VALUES:
        return 0
    most = min(_MOST_DRAWS, 2 * max_iter // _N_LEAPFROGS)
    if counts.sum() <= _FEW_VALUES:
        return most
    return min(most, max(_FEWEST_DRAWS, 2 * n_iter // _N_LEAPFROGS))


def draws(
    rng: Rng, objective: Objective, mode: Array, n_draws: int
) -> list[tuple[float, Array]]:
    """Return the points that a chain from the mode visits, with their shares of it."""
    objective = replace(objective, noise_power=0.0)  # A chain sees volume by itself.
    free, scales = objective.bounds > 0, _scales(rng, objective, mode)

    def point(x: Array) -> Array:
        moved = mode.copy()
        moved[free] += scales * x
        return moved

    @lru_cache(
        _N_LEAPFROGS + 1
    )  # Each trajectory starts where an earlier one has been.
    def at(key: bytes) -> tuple[float, Array]:
        moved = point(x := np.frombuffer(key))
        if not (abs(moved - mode) <= _DRAW_BOUND * objective.widths).all():
            return -np.inf, x
        try:
            value, gradient = objective(moved)
        except np.linalg.LinAlgError:
            return -np.inf, x
        return value, scales * gradient[free]

    x, step = np.zeros(len(scales)), _FIRST_STEP * max(1, len(scales) / 8) ** -0.25
    visits: Counter[bytes] = Counter()
    for index in range(n_draws):
        jittered = step * rng.uniform(0.5, 1.5)
        x, acceptance = split_hamiltonian(
            rng, x, lambda to: at(to.tobytes()), 0, jittered, _N_LEAPFROGS
        )
        # Coarse feedback keeps rounding errors, as from other units, from growing.
        excess = round(4 * acceptance) / 4 - _TARGET_ACCEPTANCE
        step *= np.exp(excess / np.sqrt(1 + index))
        visits[x.tobytes()] += 1
        count_step()
    return [(n / n_draws, point(np.frombuffer(key))) for key, n in visits.items()]


def _scales(rng: Rng, objective: Objective, mode: Array) -> Array:
    """Estimate each free parameter's standard deviation, with the others held.

    For random signs v, the mean of (Hv)² is the squared length of each row of the
    Hessian H, which stands in for its diagonal (Jacobi equilibration).
    """
    free, strides = objective.bounds > 0, objective.strides
    signs = rng.choice([-1, 1], (_N_PROBES, len(mode))) * free
    here = objective(mode)[1]
    changes = [objective(mode + _DIFFERENCE * strides * v)[1] - here for v in signs]
    curvatures = np.sqrt(np.mean(np.square(changes), axis=0)) / (_DIFFERENCE * strides)
    return np.maximum(curvatures, objective.widths**-2.0)[free] ** -0.5
