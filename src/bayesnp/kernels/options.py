"""Checks on a kernel that is given to an estimator."""

from typing import Annotated, Any

import numpy as np
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator

from bayesnp.base.inputs import read_inputs
from bayesnp.base.warning import warn
from bayesnp.kernels.base import Kernel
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
    """Read X at ``fit``, and if it holds times, try the model's kernels on them."""
    X = read_inputs(model, X, reset=True)
    if model._time_origins:
        for option in model.get_params(deep=False).values():
            if isinstance(option, Kernel):
                _check_seconds(option, X)
    return X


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
