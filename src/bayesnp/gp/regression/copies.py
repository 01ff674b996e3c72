"""Rows with equal inputs: accidental copies, and conflicts that need noise."""

import numpy as np
import pandas as pd

from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array, Indices, Mask


def originals(X: Array, y: Array) -> Mask:
    """Mark the rows to keep, which leaves out copies that chance cannot explain.

    Copies would pass for measurements with no noise. Rounded targets may well agree, so
    it counts only if the groups of equal inputs agree more than half way from chance to
    always.
    """
    twin = _first_with_inputs(X)
    sizes = np.bincount(twin, minlength=len(y))
    agrees = np.bincount(twin, y != y[twin], len(y)) == 0
    is_first, is_group = twin == np.arange(len(y)), sizes > 1
    if not is_group.any():
        return is_first
    shares = pd.Series(y[is_first]).value_counts(normalize=True).to_numpy()
    chance = np.mean([np.sum(shares**size) for size in sizes[is_group]])
    if agrees[is_group].mean() <= (1 + chance) / 2:
        return np.ones(len(y), bool)
    return is_first | ~agrees[twin]


def places(X: Array, kept: Mask) -> Indices:
    """Return where each row, or the one that it copies, lies among those kept."""
    place = np.cumsum(kept) - 1
    return place if kept.all() else np.where(kept, place, place[_first_with_inputs(X)])


def check_no_conflict(X: Array, y: Array, kernel: Kernel | None) -> None:
    """Refuse equal inputs with different targets, for a model without noise."""
    twin = _first_with_inputs(X)
    for row in np.flatnonzero(y != y[twin]):
        pair = [twin[row], row]
        # A White term gives equal inputs different values, so it can fit both.
        if kernel is None or np.ptp(kernel(X[pair])) == 0:
            raise ValueError(
                f"Rows {pair[0]} and {pair[1]} have the same inputs but different "
                f"targets, {y[pair[0]]:g} and {y[pair[1]]:g}, which noise=0 cannot "
                "explain. Pass noise=None to learn the noise."
            )


def _first_with_inputs(X: Array) -> Indices:
    _, first, group = np.unique(X, axis=0, return_index=True, return_inverse=True)
    return first[group.ravel()]
