"""BFGS for an objective that is −∞ outside a region, and cheap to evaluate.

SciPy's line searches give up at an infinite value, so this one only halves its step.
"""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.warning import warn
from bayesnp.inference.approximate.optimise import Objective
from bayesnp.numerics.arrays import Array

_MAX_ITER = 5000
_TOLERANCE = 1e-11
# Short steps keep to the nearest maximum, so rounding has no say in which is found.
_LONGEST_STEP = 0.2
_HALVINGS = 0.5 ** np.arange(30)


def optimise(objective: Objective, point: Array) -> Array:
    """Return a local maximum, from a finite start whose coordinates are of order 1."""
    value, gradient = objective(point)
    metric = _inverse_curvature(objective, point, gradient)
    for _ in range(_MAX_ITER):
        direction = metric @ gradient
        if gradient @ direction < _TOLERANCE:
            return point
        direction *= min(1.0, _LONGEST_STEP / float(np.linalg.norm(direction)))
        for fraction in _HALVINGS:
            step = fraction * direction
            new_value, new_gradient = objective(point + step)
            if new_value > value + 1e-4 * (gradient @ step):
                break
        else:
            return point  # What is left to gain is lost in rounding.
        metric = _revise(metric, step, gradient - new_gradient)
        point, value, gradient = point + step, new_value, new_gradient
    warn(
        f"The likelihood was still rising after {_MAX_ITER} steps. Use more rows or "
        "fewer series.",
        ConvergenceWarning,
    )
    return point


def _inverse_curvature(objective: Objective, point: Array, gradient: Array) -> Array:
    """Invert the Hessian, by differences, with its eigenvalues made 1 or more."""
    nudge = 1e-7
    slopes = [objective(point + move)[1] for move in nudge * np.eye(len(point))]
    hessian = (np.array(slopes) - gradient) / nudge
    spectrum, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    return axes / np.hypot(spectrum, 1) @ axes.T


def _revise(metric: Array, step: Array, fall: Array) -> Array:
    """Apply the BFGS formula, unless the step met no downward curvature."""
    curvature = step @ fall
    if curvature <= 0:
        return metric
    expected = metric @ fall
    gap = (1 + fall @ expected / curvature) / 2 * step - expected
    change = np.outer(gap / curvature, step)
    return metric + change + change.T
