"""What a plot reads: a model's results, and columns with their names and dates."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bayesnp.base.inputs import plain_values


def fitted_result(model: Any, *names: str) -> Any:
    """The first of these results that the model has."""
    check_is_fitted(model)
    for name in names:
        if hasattr(model, name):
            return getattr(model, name)
    raise TypeError(
        f"This plot needs a model with {' or '.join(names)}, and a "
        f"{type(model).__name__} has none."
    )


def position(name: object, names: Any, argument: str) -> int:
    """Where a column stands, given the name that the user passed as `argument`."""
    if name not in (names := list(names)):
        raise ValueError(f"{argument} must be among {names}, not {name!r}.")
    return names.index(name)


def in_terms_of(column: pd.Series, values: np.ndarray) -> Any:
    """Values as a model holds them, in the terms of its training column."""
    if column.dtype.kind in "mM":
        return column.min() + pd.to_timedelta(values, unit="s")
    return values


def drawable(values: Any) -> Any:
    """Matplotlib knows dates but not durations, which are drawn in seconds."""
    return values / pd.Timedelta(seconds=1) if values.dtype.kind == "m" else values


def read_columns(model: Any, X: Any, y: Any, names: list[str]) -> list[pd.Series]:
    """The columns of `X`, called `names` unless they have names of their own."""
    check_is_fitted(model)
    check_consistent_length(X, y)
    table = pd.DataFrame(X)
    if table.shape[1] != len(names):
        raise ValueError(
            f"X has {table.shape[1]} columns, and this plot needs {len(names)}."
        )
    if not isinstance(X, pd.DataFrame):
        table.columns = pd.Index(names)
    return [plain_values(column) for _, column in table.items()]


def spread_over(
    column: pd.Series, count: int, span: tuple[Any, Any] | None = None
) -> pd.Index:
    """Evenly spaced values across `span`, or across the column and a margin."""
    dated = column.dtype.kind in "mM"
    if span is None:
        low, high = (column if dated else column.astype(float)).agg(["min", "max"])
        margin: Any = (high - low) / 20 or (pd.Timedelta(seconds=1) if dated else 1.0)
        span = low - margin, high + margin
    if column.dtype.kind == "m":
        return pd.timedelta_range(*span, periods=count)
    if dated:
        return pd.date_range(*span, periods=count, tz=column.dt.tz)
    return pd.Index(np.linspace(*span, count))


def shaped_like(X: Any, columns: list[Any]) -> pd.DataFrame | np.ndarray:
    """New inputs in the form of `X`, so that the model finds the names it knows."""
    table = pd.DataFrame(dict(enumerate(columns)))
    if isinstance(X, pd.DataFrame):
        return table.set_axis(X.columns, axis="columns")
    return table.to_numpy()
