"""A running median."""

import numpy as np
import pandas as pd

from bayesnp.numerics.arrays import Array


def running_median(x: Array, window: int) -> Array:
    """Return the upper median about each entry, with the ends mirrored.

    SciPy's ``median_filter`` corrupts memory in 1.15, and errs on short input in 1.17.
    """
    padded = pd.Series(np.pad(x, (window // 2, (window - 1) // 2), mode="reflect"))
    return padded.rolling(window).quantile(0.5, "higher").to_numpy()[window - 1 :]
