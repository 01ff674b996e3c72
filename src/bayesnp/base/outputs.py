"""Reading a table of outputs, in which NaN marks what was not observed."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bayesnp.base.columns import are_same_columns
from bayesnp.base.numbers import as_array, read_numbers
from bayesnp.base.scaling import level_constants
from bayesnp.numerics.arrays import Array


def read_outputs(model: BaseEstimator, Y: Any, n_rows: int, *, reset: bool) -> Array:
    """Return Y as a new float array of shape (n, D), with NaN where missing.

    With ``reset``, the model remembers the columns as ``output_names_``. Without it,
    Y must match them.
    """
    if Y is None:
        raise ValueError(
            f"{type(model).__name__} requires y to be passed, but the target y is "
            "None. Call fit(X, Y), with the times or other inputs as X."
        )
    labels, values = getattr(Y, "columns", None), as_array(Y)
    if values.ndim not in (1, 2):
        raise ValueError(f"Y must be dense, of shape (n, D), not {values.shape}.")
    table = pd.DataFrame(values, columns=labels)
    names = list(table.columns)
    if len(table) != n_rows or not names:
        raise ValueError(
            "X and Y have inconsistent numbers of samples, or Y has no columns: "
            f"X has {n_rows} rows and Y has shape {table.shape}."
        )
    if reset:
        model.output_names_, model._output_labels = names, labels
    elif len(names) != len(model.output_names_) or not are_same_columns(
        model._output_labels, labels
    ):
        raise ValueError(f"Y has the columns {names}, not {model.output_names_}.")
    outputs = np.column_stack(
        [
            read_numbers(column, f"Y's column {name!r}", allow_nan=True)
            for name, column in table.items()
        ]
    )
    return level_constants(outputs) if reset else outputs


def output_names(model: BaseEstimator, chosen: ArrayLike) -> list:
    """Return the names of the outputs that a mask picks out."""
    return [model.output_names_[column] for column in np.flatnonzero(chosen)]
