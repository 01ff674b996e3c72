"""Reading a table with gaps and columns of labels, and handing it back filled."""

import re
from collections.abc import Collection
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.columns import check_columns
from bayesnp.base.inputs import plain_values, read_inputs
from bayesnp.base.labels import check_not_retyped
from bayesnp.base.numbers import as_array, as_floats
from bayesnp.base.table import check_observed
from bayesnp.numerics.arrays import Array, Mask

#: The labels of some columns, by position. A label's code is its place among them.
Levels = dict[int, pd.Index]

MAX_LEVELS = 1000
_MOST_SECONDS = 6e9  # Much more would pass the last date that pandas can hold.
_ADVICE = "Drop it, or make it the index."
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id|row_?names?|index|unnamed: 0)|.*[a-z]I[Dd]")


def as_table(X: Any) -> pd.DataFrame:
    """Return X's columns. There are none if X is no table, as a reader will say."""
    if issparse(X) or (X := X if hasattr(X, "columns") else as_array(X)).ndim != 2:
        return pd.DataFrame()
    return pd.DataFrame(X, columns=getattr(X, "columns", None), copy=False)


def holds_labels(column: pd.Series) -> bool:
    """Say whether a column is of text, categories or booleans."""
    kind = pd.api.types.infer_dtype(column)
    if column.dtype == object:  # pandas overlooks only some kinds of gap.
        kind = pd.api.types.infer_dtype(column.dropna())
    return kind in ("string", "bytes", "boolean", "categorical")


def check_no_identifiers(table: pd.DataFrame, chosen: Collection[int] = ()) -> None:
    """Refuse a column that names or numbers the rows, or holds numbers as text."""
    for position, (name, column) in enumerate(table.items()):
        if position in chosen or (n := column.count()) < 5:
            continue
        if holds_labels(column):
            if (n_labels := column.nunique()) == n or n_labels > max(n / 2, 20):
                raise ValueError(
                    f"X's column {name!r} must hold numbers, or labels that repeat, "
                    f"but looks like row identifiers: {n_labels:,} values in {n:,} "
                    f"rows. {_ADVICE} If it has numbers or dates as text, use "
                    "pandas.to_numeric or pandas.to_datetime."
                )
            if column.dtype != "category":
                _check_not_numbers(
                    name, pd.Series(column.dropna().unique(), dtype=object)
                )
        elif table.shape[1] > 1 and _numbers_rows(name, column):
            raise ValueError(
                f"X's column {name!r} looks like row identifiers. {_ADVICE} If it is a "
                "measurement, convert it to floats."
            )


def find_levels(table: pd.DataFrame, positions: Collection[int]) -> Levels:
    """Return these columns' labels, in order of first appearance."""
    levels = {}
    for position in positions:
        labels = table.iloc[:, position].dropna().astype(object).unique()
        if len(labels) > MAX_LEVELS:
            raise ValueError(
                f"X's column {table.columns[position]!r} has {len(labels):,} labels, "
                f"past the limit of {MAX_LEVELS:,}. Group the rare ones, or drop it."
            )
        levels[position] = pd.Index(labels, dtype=object, tupleize_cols=False)
    return levels


def read_mixed(model: BaseEstimator, X: Any, levels: Levels, *, reset: bool) -> Array:
    """Return X as floats, with NaN for a gap. New labels share the next free code."""
    if levels and not (table := as_table(X).copy(deep=False)).empty:
        if not reset:
            check_is_fitted(model)
            check_columns(
                model, table if hasattr(X, "columns") else as_array(X), reset=False
            )
        for position, known in levels.items():
            column = table.iloc[:, position].astype(object)
            name = f"X's column {table.columns[position]!r}"
            check_not_retyped(column.dropna().unique(), known, name)
            codes = known.get_indexer(pd.Index(column, dtype=object)) % (len(known) + 1)
            table.isetitem(position, np.where(column.isna(), np.nan, codes))
        X = table if hasattr(X, "columns") else table.to_numpy()
    numbers = read_inputs(model, X, reset=reset, allow_nan=True)
    if reset:
        check_observed(model, numbers)
    return numbers


def read_measurements(model: BaseEstimator, X: Any) -> Array:
    """Return a training table that may have gaps, but no text and no identifiers."""
    table = as_table(X)
    check_no_identifiers(
        table, [d for d, x in enumerate(table.dtypes) if x == "category"]
    )
    return read_mixed(model, X, {}, reset=True)


def fill_gaps(
    model: BaseEstimator, X: Any, gaps: Mask, filled: Array, levels: Levels
) -> Any:
    """Return a copy of the training table, with these entries taken from ``filled``."""
    table = as_table(X).copy()
    for position in map(int, np.flatnonzero(gaps.any(axis=0))):
        column, rows = table.iloc[:, position].copy(), gaps[:, position]
        values: Any = filled[rows, position]
        if position in levels:
            values = levels[position][values.astype(int)].tolist()
        elif position in model._time_origins:
            column = plain_values(column)
            values = model._time_origins[position] + pd.to_timedelta(values, unit="s")
            values = values.as_unit(column.dt.unit)
        else:
            kind = column.dtype if column.dtype.kind == "f" else float
            column, values = (
                pd.Series(as_floats(column, "X"), dtype=kind),
                pd.array(values, kind),
            )
        column[rows] = values
        table.isetitem(position, cast(Any, column.set_axis(table.index)))
    if hasattr(X, "columns"):
        return table
    return table.to_numpy(None if levels or model._time_origins else float)


def as_given(model: BaseEstimator, values: Array, levels: Levels) -> Any:
    """Return new rows in the form of the training table, with its labels and times."""
    labels, origins = model._column_labels, model._time_origins
    table = pd.DataFrame(values, columns=labels)
    for position, known in levels.items():
        column = pd.Series(known[values[:, position].astype(int)]).infer_objects()
        table.isetitem(position, cast(Any, column))
    for position, origin in origins.items():
        seconds = values[:, position].clip(-_MOST_SECONDS, _MOST_SECONDS)
        table.isetitem(position, origin + pd.to_timedelta(seconds, unit="s"))
    return table.to_numpy() if labels is None else table


def row_names(X: Any) -> list | None:
    """Return a DataFrame's index, unless it only counts the rows."""
    if not isinstance(X, pd.DataFrame) or X.index.equals(pd.RangeIndex(len(X))):
        return None
    return X.index.tolist()


def _check_not_numbers(name: object, labels: pd.Series) -> None:
    """Refuse measurements that a word among them, or a reader, has turned into text."""
    numbers = pd.to_numeric(labels, errors="coerce")
    odd = labels[numbers.isna()] if numbers.hasnans else labels[numbers % 1 > 0]
    if numbers.count() >= max(10, 0.8 * len(labels)) and len(odd):
        raise ValueError(
            f"X's column {name!r} must hold numbers or labels, but has numbers as "
            f"text, and among them {odd.iloc[0]!r}. Use pandas.to_numeric with "
            "errors='coerce', or if they are labels, astype('category')."
        )


def _numbers_rows(name: object, column: pd.Series) -> bool:
    """Whole numbers do so if they all differ, and are so named or count from 1."""
    if not (isinstance(name, str) and column.dtype.kind in "iu" and column.is_unique):
        return False
    return bool(_IDENTIFIER.fullmatch(name)) or column.tolist() == [
        *range(1, len(column) + 1)
    ]
