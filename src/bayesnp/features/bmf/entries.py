"""The observed entries of a matrix, listed by row and by column."""

from typing import NamedTuple

import numpy as np

from bayesnp.base.scaling import column_scales
from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit


class Entries(NamedTuple):
    """Entries in order of row, with row i's from ``starts[i]`` to ``starts[i + 1]``."""

    starts: Indices
    rows: Indices
    columns: Indices
    values: Array

    @classmethod
    def of(cls, rows: Indices, columns: Indices, values: Array, n: int) -> "Entries":
        """Sort the entries of a matrix with n rows."""
        order = np.lexsort((columns, rows))
        rows, columns = rows[order].astype(np.intp), columns[order].astype(np.intp)
        return cls(
            np.searchsorted(rows, np.arange(n + 1)), rows, columns, values[order]
        )


class Matrix(NamedTuple):
    """X and its transpose, whose values stand for ``centre + scale * values``."""

    by_row: Entries
    by_column: Entries
    centre: float
    scale: float

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.by_row.starts) - 1, len(self.by_column.starts) - 1

    @classmethod
    def of(
        cls, rows: Indices, columns: Indices, values: Array, shape: tuple[int, int]
    ) -> "Matrix":
        """Standardise the entries, and list them both ways."""
        least = values.min()
        scale = float(column_scales(above := values - least, "The matrix"))
        standard = (above - above.mean()) / scale
        return cls(
            Entries.of(rows, columns, standard, shape[0]),
            Entries.of(columns, rows, standard, shape[1]),
            float(least + above.mean()),
            scale,
        )


@njit
def products(entries: Entries, U: Binary, H: Array) -> Array:
    """Return UH at each entry, for U of shape (N, K) and H of shape (K, D)."""
    starts, columns = entries.starts, entries.columns
    totals = np.zeros(len(columns))
    for i in range(len(U)):
        for k in range(len(H)):
            if U[i, k]:
                for p in range(starts[i], starts[i + 1]):
                    totals[p] += H[k, columns[p]]
    return totals
