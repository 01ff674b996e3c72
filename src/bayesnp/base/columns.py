"""Remembering a table's columns, so that a later table can be held to them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data


def check_columns(model: BaseEstimator, X: Any, *, reset: bool) -> None:
    """Remember a table's columns, or without ``reset`` refuse any others.

    scikit-learn does so only for labels that are all text.
    """
    labels = getattr(X, "columns", None)
    if reset:
        model._column_labels = labels
    try:
        validate_data(model, X, reset=reset, skip_check_array=True)
        if not are_same_columns(column_names(model), labels):
            raise ValueError(f"X has the columns {list(X.columns)}.")
    except ValueError as error:
        if model._column_labels is None:
            raise
        names = column_names(model)
        raise ValueError(f"{error}\nX needs the columns {names}.") from None


def column_names(model: BaseEstimator) -> list:
    """Return the labels of the columns seen at ``fit``, or else their positions."""
    labels = model._column_labels
    return list(range(model.n_features_in_) if labels is None else labels)


def are_same_columns(fitted: Sequence | None, given: Sequence | None) -> bool:
    """Say whether two tables' labels allow them to have the same columns.

    Labels may have become text in a file. Those that pandas makes up say nothing,
    unless the other table uses one of them too.
    """
    if fitted is None or given is None:
        return True
    first, second = ([*map(str, pd.Index(labels))] for labels in (fitted, given))
    made_up = [*map(str, range(len(first)))]
    return first == second or (
        made_up in (first, second) and {*first}.isdisjoint(second)
    )
