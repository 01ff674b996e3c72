"""A likelihood as the compiled loops see it: a term for each row and column.

The loops know a likelihood by one method, ``log_term(n, d, total, Z, weights)``. The
*total* is entry (n, d) of intercept + Z · weights, with any proposed change made.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numba import cfunc

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.cache import stamped
from bayesnp.numerics.dispatch import by_method
from bayesnp.numerics.interrupts import deferred
from bayesnp.numerics.jit import njit


@by_method
def log_term(terms: Any, n: int, d: int, total: float, Z: Array, W: Array) -> float:
    """Return the log likelihood of the data that depend on one total."""
    return terms.log_term(n, d, total, Z, W)


class Entries(NamedTuple):
    """Entries that are independent given their totals. NaN marks a missing one.

    ``density(x, total, a, b)`` is called through a pointer. So the loops are compiled
    once for every such likelihood, a reader's included.
    """

    X: Array
    density: Any
    a: float = 0.0
    b: float = 0.0

    def log_term(self, n: int, d: int, total: float, Z: Array, W: Array) -> float:
        x = self.X[n, d]
        return self.density(x, total, self.a, self.b) if x == x else 0.0


def pointer_to(density: Callable, *, on_disk: bool = True) -> Any:
    """Compile a log density of four floats for :class:`Entries`."""
    with deferred(), stamped(density):
        return cfunc("f8(f8, f8, f8, f8)", cache=on_disk, error_model="numpy")(density)


#: As :func:`pointer_to`, for the library's own densities, each when it is first used.
compiled = cache(pointer_to)


@njit
def sum_terms(terms: Any, totals: Array, Z: Array, W: Array) -> float:
    """Add up the terms of all rows and columns."""
    result = 0.0
    for n in range(totals.shape[0]):
        for d in range(totals.shape[1]):
            result += log_term(terms, n, d, totals[n, d], Z, W)
    return result
