"""The likelihood of a row's features, as the non-conjugate sampler takes it."""

from typing import NamedTuple

import numpy as np

from bayesnp.features.bmf.entries import Entries
from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array, Indices, Rng


class Rows(NamedTuple):
    """Row i of X is its offset, plus tVᵀ, plus noise, where t is the sum uᵢW.

    The offset is integrated out. ``ridge`` is the noise's variance over its variance.
    Column j has the features ``held[first[j] : first[j + 1]]``.
    """

    starts: Indices
    columns: Indices
    targets: Array
    first: Indices
    held: Indices
    noise_variance: float
    ridge: float
    weight_scale: float

    @classmethod
    def of(cls, entries: Entries, targets: Array, V: Binary, *scales: float) -> "Rows":
        """List the ones of V, so that an entry costs only as much as it has."""
        owners, held = np.divmod(np.flatnonzero(V), max(V.shape[1], 1))
        first = np.searchsorted(owners, np.arange(len(V) + 1))
        return cls(entries.starts, entries.columns, targets, first, held, *scales)

    def log_likelihood(self, row: int, total: Array) -> float:
        start, stop = self.starts[row], self.starts[row + 1]
        errors, squares = 0.0, 0.0
        for p in range(start, stop):
            error, j = self.targets[p], self.columns[p]
            for q in range(self.first[j], self.first[j + 1]):
                error -= total[self.held[q]]
            errors += error
            squares += error**2
        squares -= errors**2 / (stop - start + self.ridge)
        return -squares / (2 * self.noise_variance)

    def draw_weights(self, rng: Rng, out: Array) -> None:
        for k in range(len(out)):
            out[k] = self.weight_scale * rng.standard_normal()
