"""From X as people hold it to the floats that the mathematics takes."""

from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from bayesnp.base.columns import check_columns
from bayesnp.base.numbers import as_array, read_numbers
from bayesnp.base.scaling import level_constants
from bayesnp.numerics.arrays import Array


class TakesGaps:
    """Tells scikit-learn that X may hold NaN. List it before ``BaseEstimator``."""

    def __sklearn_tags__(self) -> Tags:
        tags = cast(Any, super()).__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def read_inputs(
    model: BaseEstimator, X: Any, *, reset: bool, allow_nan: bool = False
) -> Array:
    """Return X as a new float array of shape (n, d), finite but for any allowed NaN.

    A column of dates, times or durations counts seconds from its training minimum.
    With ``reset``, the model remembers those origins and the columns' names.
    Without it, the model must have been fitted, and X must match them.
    """
    if not reset:
        check_is_fitted(model)
    if not issparse(X):
        X = X if hasattr(X, "columns") else as_array(X)
        if X.ndim == 2:
            check_columns(model, X, reset=reset)
            X = _as_numbers(model, X, reset=reset, allow_nan=allow_nan)
        elif X.ndim == 1 and len(X):
            raise ValueError(
                "X must be a table of shape (rows, columns), but is 1D. Reshape your "
                "data: for one column, pass frame[['x']] or x.reshape(-1, 1)."
            )
    if np.shape(X)[:1] == (0,):
        raise ValueError("X has no rows.")
    X = check_array(
        X,
        dtype=np.float64,
        order="C",
        copy=True,
        ensure_all_finite="allow-nan" if allow_nan else True,
        input_name="X",
        estimator=model,
    )
    return level_constants(X) if reset else X


def _as_numbers(model: BaseEstimator, X: Any, *, reset: bool, allow_nan: bool) -> Any:
    if reset:
        model._time_origins = {}
    if (
        isinstance(X, np.ndarray)
        and X.dtype.kind in "biufc"
        and not model._time_origins
    ):
        return X
    table = pd.DataFrame(X, columns=getattr(X, "columns", None))
    numbers = np.empty(table.shape)
    for position, (name, column) in enumerate(table.items()):
        label = f"X's column {name!r}"
        if (column := plain_values(column)).dtype.kind in "mM":
            if reset:
                model._time_origins[position] = column.min()
            column = _seconds_since(model._time_origins.get(position), column, label)
        elif position in model._time_origins:
            raise ValueError(
                f"{label} held times at fit, but now holds {column.dtype}."
            )
        numbers[:, position] = read_numbers(column, label, allow_nan=allow_nan)
    return numbers


def plain_values(column: pd.Series) -> pd.Series:
    """Unwrap categories, and give any dates or durations pandas' own time types."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    kind = pd.api.types.infer_dtype(column)
    if kind == "period":
        return column.infer_objects().dt.to_timestamp()
    if kind.startswith("timedelta"):
        return pd.to_timedelta(column)
    return pd.to_datetime(column) if kind.startswith("date") else column


def _seconds_since(origin: Any, times: pd.Series, label: str) -> pd.Series:
    try:
        return (times - origin).dt.total_seconds()
    except (TypeError, AttributeError):
        raise ValueError(
            f"{label} holds {times.dtype}, which is not what it held at fit. "
            "Pass the same kind of values, with a time zone only if they had one."
        ) from None
