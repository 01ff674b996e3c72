"""Reading which entries of a matrix are meant, as a row's label and a column's."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from bayesnp.base.columns import check_columns
from bayesnp.base.labels import check_not_retyped
from bayesnp.base.numbers import as_array
from bayesnp.numerics.arrays import Indices


def read_pairs(
    model: BaseEstimator, X: Any, known: list[pd.Index] | None = None
) -> tuple[list[Indices], list[pd.Index]]:
    """Return the codes of X's two columns of labels, and the labels that they index.

    At ``fit``, labels are numbered as they first appear. Later, pass them as ``known``:
    any other label then gets the code after the last.
    """
    if issparse(X) or np.shape(X)[1:] != (2,):
        raise ValueError(
            "X must be a dense table with two columns of labels, such as a user and an "
            f"item in each row, not of shape {np.shape(X)}."
        )
    if isinstance(X, list | tuple):
        X = [as_array(pair) if np.ma.isMaskedArray(pair) else pair for pair in X]
    table = pd.DataFrame(X)
    check_columns(model, X, reset=known is None)
    if table.empty:
        raise ValueError("X has no rows.")
    if len(gaps := np.flatnonzero(table.isna().any(axis=1))):
        raise ValueError(f"X has a missing label (NaN) at row {gaps[0]}.")
    columns = [column for _, column in table.items()]
    if known is None:
        known = [pd.Index(np.asarray(column.unique())) for column in columns]
    codes = [
        labels.get_indexer(pd.Index(column)) % (len(labels) + 1)
        for labels, column in zip(known, columns, strict=True)
    ]
    for labels, column, own in zip(known, columns, codes, strict=True):
        new = column[own == len(labels)]
        check_not_retyped(new, labels, f"X's column {column.name!r}")
    return codes, known
