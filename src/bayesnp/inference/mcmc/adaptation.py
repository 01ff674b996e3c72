"""Learning a step size for each coordinate during warm-up."""

from typing import NamedTuple, Self

import numpy as np

from bayesnp.numerics.arrays import Array

# The shares of warm-up at which the steps take the proportions of the recent draws.
_WINDOW_ENDS = 0.1, 0.2, 0.3, 0.5, 0.8


class Steps(NamedTuple):
    """The step sizes, and Welford's running moments of the draws in this window."""

    sizes: Array
    n: int
    mean: Array
    squares: Array

    @classmethod
    def start(cls, sizes: Array) -> Self:
        """Open a window."""
        return cls(sizes, 0, np.zeros_like(sizes), np.zeros_like(sizes))


def adapt_steps(
    steps: Steps, point: Array, surplus: float, sweep: int, n_warmup: int
) -> Steps:
    """Lengthen the steps by the surplus of acceptance, with a gain that dies away."""
    n, gap = steps.n + 1, point - steps.mean
    sizes = steps.sizes * np.exp(2 * surplus / np.sqrt(n))
    squares = steps.squares + gap**2 * (n - 1) / n
    if all(sweep != int(share * n_warmup) for share in _WINDOW_ENDS):
        return Steps(sizes, n, steps.mean + gap / n, squares)
    if n >= 10 and squares.all():
        std = np.sqrt(squares)
        sizes = std * np.exp(np.log(sizes / std).mean())
    return Steps.start(sizes)
