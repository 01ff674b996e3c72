"""The training rows, with the outputs grouped by where they have gaps."""

from typing import NamedTuple, Self

import numpy as np

from bayesnp.base.warning import warn
from bayesnp.numerics.arrays import Array, Indices

MAX_ROWS = 5000
# A fit holds a few copies of this many numbers, at 0.8 GB each.
MAX_ENTRIES = 10**8
_MAX_SIZE_RATIO = 100


class Pattern(NamedTuple):
    """Outputs that were observed on the same rows, and so share a factorisation."""

    rows: Indices
    outputs: Indices

    @property
    def block(self) -> tuple[Indices, Indices]:
        """The index of these entries in an array of shape (n, D)."""
        return self.rows[:, None], self.outputs


class Observations(NamedTuple):
    """Inputs X, of shape (n, d), and outputs Y, (n, D), which are 0 where not seen."""

    X: Array
    Y: Array
    observed: Array
    patterns: tuple[Pattern, ...]

    @classmethod
    def of(cls, X: Array, Y: Array) -> Self:
        """Read outputs that have NaN for their gaps."""
        observed = np.ascontiguousarray(~np.isnan(Y))
        groups: dict[bytes, list[int]] = {}
        for output, column in enumerate(observed.T):
            groups.setdefault(column.tobytes(), []).append(output)
        patterns = tuple(
            Pattern(np.flatnonzero(observed[:, outputs[0]]), np.array(outputs))
            for outputs in groups.values()
        )
        filled = np.ascontiguousarray(np.where(observed, Y, 0.0))
        return cls(X, filled, observed.astype(float), patterns)

    def extended(self, X: Array, Y: Array) -> Self:
        """Add rows."""
        old = np.where(self.observed, self.Y, np.nan)
        return self.of(np.vstack([self.X, X]), np.vstack([old, Y]))

    def residual(self, nodes: Array, weights: Array) -> Array:
        """Return Y − W f where seen, for nodes of shape (q, n) and W of (q, n, D)."""
        return self.Y - self.observed * np.einsum("jn,jnd->nd", nodes, weights)

    def check_size(self, n_nodes: int) -> None:
        """Refuse data for which a fit would need more than a few gigabytes."""
        n, D = self.Y.shape
        if n > MAX_ROWS:
            raise ValueError(
                f"X has {n:,} rows, past the limit of {MAX_ROWS:,} for a regression "
                "network. Fit a SparseGPRegressor to each output instead."
            )
        squares = n**2 + sum(len(pattern.rows) ** 2 for pattern in self.patterns)
        if (size := n_nodes * (squares + 4 * n * D)) > MAX_ENTRIES:
            raise ValueError(
                f"{n_nodes:,} nodes on {n:,} rows and {D:,} outputs, with "
                f"{len(self.patterns):,} patterns of gaps, need {size:,} numbers, past "
                f"the limit of {MAX_ENTRIES:,}. Use fewer nodes, rows or outputs."
            )


def flat_outputs(Y: Array) -> np.ndarray:
    """Mark the outputs that are zero throughout, unless all are.

    The others' weights share one prior, so warn if their sizes are far apart.
    """
    sizes = np.sqrt(np.nanmean(Y**2, axis=0))
    flat = sizes == 0
    if not flat.all() and (ratio := sizes.max() / sizes[~flat].min()) > _MAX_SIZE_RATIO:
        warn(
            f"Y's columns differ in size by a factor of {ratio:.3g}, so the largest "
            "will drown the smallest. Rescale them, or use standardize."
        )
    return flat & ~flat.all()
