"""First clusters, from distances between rows."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

from bayesnp.base.robust import robust_units, wild_values
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.numerics.batches import row_batches

#: Past so many standard deviations, a row starts as an outlier and founds no cluster.
FARTHEST = 1e5
_SEEDING_ROWS, _N_SEEDINGS, _MOST_INDICATORS = 2000, 5, 8


class Points(NamedTuple):
    """The rows in robust standard deviations, and which of them have a wild value."""

    Z: Array
    is_wild: Mask

    @classmethod
    def of(cls, X: Array, symbols: Collection[int] = ()) -> Self:
        """Give the commonest symbols of those columns an indicator each. Gaps are 0."""
        numbers, indicators = np.delete(X, list(symbols), axis=1), []
        for column in (X[:, d] for d in symbols):
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]
            indicators.append(column[:, None] == values[commonest])
        with np.errstate(over="ignore"):
            Z = np.nan_to_num(robust_units(numbers).standardise(numbers))
        # On a binary grid distances are exact, so ties fall alike in any units.
        Z = np.round(Z.clip(-FARTHEST, FARTHEST) * 2**16) / 2**16
        return cls(np.hstack([Z, *indicators]), wild_values(numbers).sum(axis=1) > 0)

    def take(self, chosen: Mask) -> Self:
        """Return some of the rows."""
        return type(self)(self.Z[chosen], self.is_wild[chosen])

    def most_cells(self) -> int:
        """Return how many cells leave each enough rows to have a shape."""
        return max(2, len(self.Z) // (self.Z.shape[1] + 4))

    def are_in_range(self) -> Mask:
        """Say which rows could found a cluster."""
        return np.abs(self.Z).max(axis=1) < FARTHEST

    def cells(self, rng: Rng, K: int, chosen: Mask) -> Indices:
        """Label the chosen rows by the nearest of K well-spread ones, and others −1."""
        labels, Z = np.full(len(self.Z), -1), self.Z[chosen]
        if len(Z):
            rows = Z[rng.choice(len(Z), min(len(Z), _SEEDING_ROWS), replace=False)]
            n_seeds = min(K, len(np.unique(rows, axis=0)))
            seedings = (
                kmeans_plusplus(rows, n_seeds, random_state=seed)[0]
                for seed in rng.integers(2**32, size=_N_SEEDINGS)
            )
            seeds = min(
                seedings, key=lambda s: cdist(rows, s, "sqeuclidean").min(1).sum()
            )
            nearest = [
                cdist(Z[b], seeds).argmin(1) for b in row_batches(len(Z), K, 2**16)
            ]
            labels[chosen] = np.unique(np.concatenate(nearest), return_inverse=True)[1]
        return labels

    def are_tame(self) -> Mask:
        """Say which rows have no wild value, or mark all if most have one."""
        return ~self.is_wild | (self.is_wild.mean() > 0.5) & self.are_in_range()
