"""Checks on a kernel that is given to an estimator."""

from itertools import chain
from typing import Annotated, Any

import numpy as np
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator

from bayesnp.base.inputs import read_inputs
from bayesnp.base.warning import warn
from bayesnp.kernels.base import Kernel
from bayesnp.kernels.elementary import holds_duration
from bayesnp.kernels.starts import left_out, roles
from bayesnp.numerics.arrays import Array


def check_kernel(kernel: object, name: str = "kernel") -> None:
    """Refuse a ``kernel`` option that is neither None nor one of ours."""
    if not isinstance(kernel, Kernel | None):
        raise TypeError(
            f"{name} must come from bayesnp.kernels, or be None, "
            f"not {kernel!r} from {getattr(kernel, '__module__', 'builtins')}."
        )


OurKernel = Annotated[Kernel, check_kernel]


def read_training_inputs(model: BaseEstimator, X: Any) -> Array:
    """Read X at ``fit``, and try the model's kernels on any times that it holds."""
    X = read_inputs(model, X, reset=True)
    check_times(model, X)
    return X


def check_times(model: BaseEstimator, X: Array | None) -> None:
    """Refuse durations in a kernel without times in X, and doubt plain numbers with."""
    options = model.get_params(deep=False).values()
    for kernel in chain(
        *(each if isinstance(each, list) else [each] for each in options)
    ):
        if not isinstance(kernel, Kernel):
            continue
        if model._time_origins:
            is_length = np.isin(roles(kernel), ["lengthscale", "period"])
            is_learnt = getattr(model, "optimize", True)
            is_free = is_learnt and (left_out(kernel) & is_length).any()
            if X is not None and not is_free:
                _check_seconds(kernel, X)
        elif any(map(holds_duration, kernel.get_params().values())):
            raise ValueError(
                "The kernel has a duration, but X has no column of dates or durations. "
                "Give a number in X's units, or convert X with pandas.to_datetime."
            )


def _check_seconds(kernel: Kernel, X: Array) -> None:
    """Warn of a length-scale that was meant in days, and so relates no two rows."""
    between = squareform(kernel(np.unique(X, axis=0)[:100]), checks=False)
    variance = kernel.diag(X).max()
    # A constant kernel makes all rows alike on purpose.
    if len(between) > 1 and np.ptp(between) <= 1e-9 * variance < variance - between[0]:
        warn(
            f"Under {kernel}, near rows are no more alike than far ones. X's times "
            "count seconds, so give length-scales in seconds: a day is 86,400."
        )
