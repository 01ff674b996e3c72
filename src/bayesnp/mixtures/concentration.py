"""The priors of a concentration α and a discount d that are learnt.

A Pitman–Yor process needs α > −d. So α + d is exponential with mean one, and d is
uniform over what is allowed.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import jitable
from bayesnp.numerics.draws import draw_log_beta
from bayesnp.processes.partitions import partition_log_probability

# The prior has 1e-11 of its mass below, and further down α + d would be lost beside d.
_LEAST = 1e-11


class Grid(NamedTuple):
    """Pairs (α, d), with log weights that turn a sum into the prior's integral."""

    concentrations: Array
    discounts: Array
    log_priors: Array

    @classmethod
    def of(cls, alpha: float | None, d: float | None = 0.0) -> Self:
        """Cover each of the two that is None."""
        least = 0.0 if alpha is None else max(0.0, -alpha)
        learnt = least + (1 - least) * (np.arange(12) + 0.5) / 12
        points = np.arange(-8, 6, 0.35) if alpha is None else np.zeros(1)
        points, discounts = map(
            np.ravel, np.meshgrid(points, learnt if d is None else d)
        )
        alphas = (
            np.exp(points) - discounts if alpha is None else np.full(len(points), alpha)
        )
        return cls(alphas, discounts, log_softmax(points - np.exp(points)))


@jitable
def draw_concentration(
    rng: Rng, alpha: float, d: float, n_clusters: int, n_rows: int
) -> float:
    """Move α under its prior times ∏ₖ₌₁ᴷ⁻¹ (α + kd) Γ(α + 1) / Γ(α + n).

    The ratio is a beta integral, and each factor is (α + d) + (k − 1) d. Given the beta
    variable and which term each factor takes, α + d is gamma (Escobar and West 1995;
    Teh 2006).
    """
    for _ in range(3):
        shape, rate = 1.0, 1.0
        for k in range(n_clusters - 1):
            shape += rng.random() * (alpha + d + k * d) < alpha + d
        if n_rows > 1:
            rate -= draw_log_beta(rng, alpha + 1, n_rows - 1.0)[0]
        alpha = max(rng.standard_gamma(shape) / rate, _LEAST) - d
    return alpha


@jitable
def draw_discount(
    rng: Rng, alpha: float, d: float, sizes: Array, moves_alpha: bool
) -> tuple[float, float]:
    """Make Metropolis steps in d. A learnt α moves too, so that α + d stays."""
    log = partition_log_probability(sizes, alpha, d)
    for size in (0.3, 0.1, 0.03):
        step = size * rng.standard_normal()
        new_alpha, new_d = alpha - moves_alpha * step, d + step
        if 0 <= new_d < 1 and new_alpha + new_d > 0:
            proposed = partition_log_probability(sizes, new_alpha, new_d)
            if log - proposed < rng.standard_exponential():
                alpha, d, log = new_alpha, new_d, proposed
    return alpha, d
