"""What a varying noise may follow: each input, and the level of the function."""

from dataclasses import replace

import numpy as np

from bayesnp.gp.posterior import Posterior
from bayesnp.numerics.arrays import Array

_N_KNOTS = 200
_N_FOR_INPUTS, _N_FOR_LEVEL, _MAX_INPUTS = 10, 3, 30


class NoiseBasis:
    """Cosines of the ranks of the inputs, and of the mean that an earlier fit predicts.

    The k-th has a weight of about 1 / k, so that the log noise wanders like a Brownian
    path. Ranks put the detail where the rows are, and hold it still beyond them. The
    mean is ranked among the targets y, so that a flat one explains nothing.
    """

    def __init__(self, pilot: Posterior, X: Array, y: Array) -> None:
        self.pilot = replace(pilot, root=np.empty((0, 0)))
        self.inputs = np.flatnonzero(np.ptp(X, axis=0) > 0)
        self.inputs = self.inputs[: _MAX_INPUTS * (len(self.inputs) <= _MAX_INPUTS)]
        d = len(self.inputs)
        sizes = [max(_N_FOR_INPUTS // max(d, 1), 1)] * d + [_N_FOR_LEVEL]
        self.owners = np.repeat(np.arange(d + 1), sizes)
        self.orders = np.concatenate([np.arange(1, size + 1) for size in sizes])
        self.widths = np.where(self.owners < d, max(d, 1) ** -0.5, 0.5) / self.orders
        self.knots = [*map(_distribution, [*X.T[self.inputs], y])]

    def __call__(self, X: Array, levels: Array | None = None) -> Array:
        levels = self.pilot.mean(X) if levels is None else levels
        pairs = zip([*X.T[self.inputs], levels], self.knots, strict=True)
        ranks = np.column_stack([np.interp(x, *knots) for x, knots in pairs])
        return np.cos(np.pi * self.orders * ranks[:, self.owners])


def _distribution(values: Array) -> tuple[Array, Array]:
    """Return some of the distinct values, and the share of the rows below each."""
    distinct, counts = np.unique(values, return_counts=True)
    kept = np.unique(np.linspace(0, len(distinct) - 1, _N_KNOTS).astype(int))
    return distinct[kept], ((counts.cumsum() - counts / 2) / len(values))[kept]
