"""Loops over a reader's functions, written once and compiled if those are."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba.extending import is_jitted, register_jitable

from bayesnp.base.options import read_count
from bayesnp.inference.density import LogDensity, checked
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.interrupts import call_deferring
from bayesnp.numerics.jit import njit

_MAX_NUMBERS = 10**8

_compiled = cache(njit(cache=False))


def bind(loop: Callable, *functions: Callable) -> Callable:
    """Give a loop its first arguments, and compile it if numba compiled them all."""
    if all(map(is_jitted, functions)):
        return partial(_compiled(loop), *functions)
    return partial(loop, *map(guarded, functions))


def guarded(function: Callable) -> Callable:
    """Make a reader's function safe to call from Python under Ctrl-C."""
    return partial(call_deferring, function) if is_jitted(function) else function


def read_density(log_density: LogDensity, name: str, point: Array) -> LogDensity:
    """Try a log density at one point, and return it in a form that a loop can call."""
    wrapped = checked(log_density, name)
    wrapped(point)
    if not is_jitted(log_density):
        return wrapped
    if np.ndim(log_density(point)):
        raise ValueError(f"A compiled {name} must return a number, not an array.")
    return log_density


def read_n_draws(n_draws: int, size: int, least: int = 1) -> int:
    """Refuse a number of draws, each of this size, that could not be stored."""
    n_draws = read_count(n_draws, "n_draws", least)
    if n_draws * size > _MAX_NUMBERS:
        raise ValueError(
            f"{n_draws:,} draws of {size:,} numbers are past the limit of "
            f"{_MAX_NUMBERS:,} numbers. Ask for fewer at a time."
        )
    return n_draws


@register_jitable
def valid(log_value: float) -> float:
    """Pass on the value of a log density, unless it is NaN or +inf."""
    if not log_value < np.inf:
        raise ValueError(
            "A log density returned NaN or +inf. Return -inf outside its support. To "
            "see the point, pass the uncompiled function, its py_func."
        )
    return log_value
