"""When a fit with no ``n_draws`` stops: once its chains agree, or its budget is spent.

The rule reads only the draws, and at fixed lengths. So where a run was interrupted, and
on how many workers it ran, cannot change where it ends.
"""

from typing import Any

import numpy as np

from bayesnp.inference.chains.diagnostics import has_converged
from bayesnp.inference.chains.sampler import Quantities

_FIRST_DRAWS, _GROWTH = 250, 1.5
_SMALL_ROWS, _LEAST_BUDGET = 300, 1000


def budget_for(data: Any, budget: int) -> int:
    """Cut a small table's budget of draws in proportion as there are more rows."""
    share = _SMALL_ROWS / max(_n_rows(data), _SMALL_ROWS)
    return max(int(share * budget), min(budget, _LEAST_BUDGET))


def next_length(trace: Quantities, n_draws: int, budget: int) -> int:
    """Return the first length that the draws pass at, or have not yet reached."""
    n = _FIRST_DRAWS
    while n <= min(n_draws, budget) and not has_converged(
        {name: values[:, :n] for name, values in trace.items()}
    ):
        n = int(_GROWTH * n)
    return min(n, budget)


def _n_rows(data: Any) -> int:
    if isinstance(data, tuple):
        return max(map(_n_rows, data), default=0)
    return len(data) if isinstance(data, np.ndarray) and data.ndim else 0
