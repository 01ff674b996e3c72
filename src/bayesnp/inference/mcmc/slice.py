"""Slice sampling on a line and on an ellipse: moves with no step size to get wrong."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.numerics.arrays import Array, Rng

_Point = TypeVar("_Point")

# By then the bracket is some 1e-40 of its first width.
_MAX_SHRINKS = 200


def slice_sample(
    rng: Rng,
    log_density: Callable[[float], float],
    x: float,
    current: float | None = None,
    *,
    width: float = 1.0,
    max_steps: int = 100,
) -> tuple[float, float]:
    """Move one number by stepping out and shrinkage (Neal 2003, figures 3 and 5).

    Parameters
    ----------
    rng : Generator
    log_density : callable
        The target's log density, up to a constant, and −inf outside its support.
    x : float
        The present point.
    current : float, optional
        ``log_density(x)``, if it is known.
    width : float
        A guess at the target's scale. Any value is valid, but a poor one is slow.
    max_steps : int
        The most widths that the bracket may span.

    Returns
    -------
    x, current : float
        The next point, and its log density.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x, current = slice_sample(rng, lambda x: -x if x > 0 else -np.inf, 1.0)
    >>> x > 0 and current == -x
    True
    """
    if not (0 < width < math.inf and max_steps >= 1):
        raise ValueError(
            "width must be positive and finite, and max_steps at least 1, "
            f"not {width} and {max_steps}."
        )
    x = float(x)
    level = _level(rng, log_density, x, current)
    low = -width * rng.random()
    high = low + width
    steps_down = int(max_steps * rng.random())
    for _ in range(steps_down):
        if _evaluate(log_density, x + low) < level:
            break
        low -= width
    for _ in range(max_steps - 1 - steps_down):
        if _evaluate(log_density, x + high) < level:
            break
        high += width
    first = low + (high - low) * rng.random()
    return _shrink(rng, log_density, lambda move: x + move, level, low, first, high)


def elliptical_slice(
    rng: Rng,
    log_likelihood: Callable[[Array], float],
    x: ArrayLike,
    prior_draw: ArrayLike,
    current: float | None = None,
) -> tuple[Array, float]:
    """Move under N(x; 0, Σ) times a likelihood (Murray, Adams and MacKay 2010).

    For a prior with another mean, move the difference from that mean.

    Parameters
    ----------
    rng : Generator
    log_likelihood : callable
        The log of the target over the Gaussian, up to a constant. It may be −inf.
    x : ndarray of any shape
        The present point.
    prior_draw : ndarray of the same shape
        A fresh draw from N(0, Σ), which with x defines the ellipse.
    current : float, optional
        ``log_likelihood(x)``, if it is known.

    Returns
    -------
    x : ndarray
        The next point.
    current : float
        Its log likelihood.
    """
    start, other = np.asarray(x, dtype=float), np.asarray(prior_draw, dtype=float)
    if start.shape != other.shape:
        raise ValueError(f"x has shape {start.shape}, but prior_draw {other.shape}.")

    def on_ellipse(angle: float) -> Array:
        return start * math.cos(angle) + other * math.sin(angle)

    level = _level(rng, log_likelihood, start, current)
    angle = math.tau * rng.random()
    return _shrink(
        rng, log_likelihood, on_ellipse, level, angle - math.tau, angle, angle
    )


def _level(rng: Rng, log_density: Callable, x: Any, current: float | None) -> float:
    current = _evaluate(log_density, x) if current is None else current
    if not math.isfinite(current):
        raise ValueError(
            f"The log density is {current} at the start, {x}. Start from a point of "
            "positive, finite density."
        )
    return current - rng.standard_exponential()


def _evaluate(log_density: Callable, x: Any) -> float:
    value = float(log_density(x))
    if not value < math.inf:
        raise ValueError(
            f"The log density is {'NaN' if math.isnan(value) else value} at {x}. It "
            "must be finite, or -inf outside the support."
        )
    return value


def _shrink(
    rng: Rng,
    log_density: Callable[[_Point], float],
    curve: Callable[[float], _Point],
    level: float,
    low: float,
    move: float,
    high: float,
) -> tuple[_Point, float]:
    """Narrow a bracket towards the start, ``curve(0)``, until a point is accepted."""
    for _ in range(_MAX_SHRINKS):
        point = curve(move)
        if (value := _evaluate(log_density, point)) >= level:
            return point, value
        low, high = (move, high) if move < 0 else (low, move)
        move = low + (high - low) * rng.random()
    raise ValueError(
        "The slice shrank to nothing. The log density must give the same value each "
        "time, and `current` must be its value at x."
    )
