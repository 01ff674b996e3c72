"""Running EM, plain or variational, until its objective stops rising."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.options import one_of
from bayesnp.base.progress import count_step
from bayesnp.base.warning import warn
from bayesnp.numerics.arrays import Array

_Fit = TypeVar("_Fit")
Inference = Annotated[str, one_of("variational", "em")]


def optimise(
    iterations: Iterator[tuple[float, _Fit]], max_iter: int, least_gain: float
) -> tuple[Array, _Fit]:
    """Iterate until a step gains too little. Return the objectives and last fit."""
    objectives: list[float] = []
    for objective, fit in islice(iterations, max_iter):  # noqa: B007
        objectives.append(objective)
        count_step()
        if _has_converged(objectives, least_gain):
            break
    return np.array(objectives), fit


def keep_objectives(model: Any, objectives: Array, least_gain: float) -> None:
    """Set ``lower_bound_``, ``lower_bounds_`` and ``n_iter_``; warn if cut short."""
    model.lower_bounds_, model.n_iter_ = objectives, len(objectives)
    model.lower_bound_ = float(objectives[-1])
    if least_gain and not _has_converged(list(objectives), least_gain):
        message = (
            f"EM had not converged in {len(objectives)} iterations. Raise max_iter."
        )
        warn(message, ConvergenceWarning)


def _has_converged(objectives: list[float], least_gain: float) -> bool:
    return len(objectives) > 1 and abs(objectives[-1] - objectives[-2]) < least_gain
