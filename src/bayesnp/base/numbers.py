"""From values as people hold them to floats, or to an error that names the cause."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesnp.numerics.arrays import Array


def as_array(values: Any) -> NDArray:
    """Do as ``np.asarray``, but keep masks, as gaps, and numbers among text."""
    is_list = isinstance(values, list | tuple)
    if is_list and np.ma.MaskedArray in set(map(type, values)):
        values = list(map(as_array, values))
    elif np.ma.isMaskedArray(values) and values.recordmask.any():
        if values.dtype.kind in "mM":
            return np.asarray(values.filled(values.dtype.type("NaT")))
        kind = float if values.dtype.kind in "biuf" else object
        return np.ma.filled(values.astype(kind), np.nan)
    array = np.asarray(values)
    return np.array(values, object) if is_list and array.dtype.kind in "SU" else array


def as_floats(values: Any, name: str) -> Array:
    """Return a new array of floats, with NaN for any kind of gap."""
    array = as_array(values)
    if array.dtype.kind in "mMc":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.dtype.kind in "OSTU":
        # NumPy would parse "02139", which is a code and not a quantity.
        for text in (each for each in array.flat if isinstance(each, str | bytes)):
            raise ValueError(
                f"{name} must hold numbers, but has the text {str(text)!r}. Encode "
                "labels, and convert numbers with pandas.to_numeric."
            )
        array = np.where(pd.isna(array), np.nan, array)
    try:
        return array.astype(np.float64, order="C")
    except (ValueError, TypeError) as error:
        raise type(error)(f"{name} must hold numbers: {error}") from None


def read_numbers(values: Any, name: str, *, allow_nan: bool = False) -> Array:
    """Return a new array of any shape, finite but for any allowed NaN."""
    numbers = as_floats(values, name)
    if (is_bad := np.isinf(numbers) if allow_nan else ~np.isfinite(numbers)).any():
        fault = "infinity" if allow_nan else "NaN or infinity"
        index = ", ".join(map(str, np.argwhere(is_bad)[0]))
        raise ValueError(f"{name} has {fault}{index and ' at position '}{index}.")
    return numbers


def read_vector(values: Any, name: str) -> Array:
    """Return a number, a vector or a column as a new vector of finite floats."""
    vector = np.atleast_1d(read_numbers(values, name))
    if vector.shape[1:] not in [(), (1,)]:
        raise ValueError(f"{name} must have shape (n,), not {vector.shape}.")
    return vector.ravel()
