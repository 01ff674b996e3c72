"""The base of the models that turn each step of a sequence into a hidden vector."""

from typing import Any

from numpy.typing import ArrayLike

from bayesnp.base.table import TableTransformer
from bayesnp.numerics.arrays import Array


class SequenceTransformer(TableTransformer):
    """A transformer that takes missing steps, and ``lengths``."""

    def fit_transform(
        self: Any, X: ArrayLike, y: None = None, *, lengths: ArrayLike | None = None
    ) -> Array:
        """Fit, and return ``transform`` of the same sequences."""
        return self.fit(X, y, lengths=lengths).transform(X, lengths=lengths)
