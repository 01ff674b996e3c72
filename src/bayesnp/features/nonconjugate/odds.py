"""Changing many log odds at once, with one logarithm in all.

For p = expit(t) and q = 1 − p, adding δ to t adds log(q + p eᵟ) to log(1 + eᵗ). Keeping
q as well as p keeps the digits of both.
"""

import math

from bayesnp.numerics.arrays import Array
from bayesnp.numerics.dispatch import in_loop


@in_loop
def log_growth(p: Array, q: Array, factors: Array) -> float:
    """Return Σ log(q + p · factor)."""
    log_total, product = 0.0, 1.0
    for d in range(len(p)):
        product *= q[d] + p[d] * factors[d]
        if not 1e-100 < product < 1e100:
            log_total, product = log_total + math.log(product), 1.0
    return log_total + math.log(product)


@in_loop
def multiply_odds(p: Array, q: Array, factors: Array) -> None:
    """Multiply each p / q by its factor, in place."""
    for d in range(len(p)):
        share = 1 / (q[d] + p[d] * factors[d])
        p[d], q[d] = p[d] * factors[d] * share, q[d] * share
