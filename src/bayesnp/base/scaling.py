"""How much a column varies, whether it does at all, and standardising it."""

from typing import Any, NamedTuple, Self

import numpy as np

from bayesnp.numerics.arrays import Array

# What a few dozen operations can add to a float64, and a few to a float32.
_DOUBLE, _SINGLE = 64 * 2.0**-52, 4 * 2.0**-23
# What a difference of large numbers can leave, as between times since 1970.
_CANCELLED = 2.0**-12


def level_constants(table: Array) -> Array:
    """Overwrite each column that varies only by rounding with one of its values.

    Standardising would otherwise magnify the rounding into a signal. NaN stays.
    """
    low, high = np.fmin.reduce(table) / 2, np.fmax.reduce(table) / 2
    is_narrow = (low < high) & (high - low <= _CANCELLED * np.abs(high))
    for column in np.flatnonzero(is_narrow):
        observed = ~np.isnan(table[:, column])
        if _is_rounding(values := np.sort(table[observed, column])):
            table[observed, column] = values[(len(values) - 1) // 2]
    return table


def column_means(values: Array) -> Array:
    """Return each column's mean, which for a constant is exactly that constant."""
    return np.where(np.ptp(values, axis=0) > 0, values.mean(axis=0), values[0])[()]


def standard_deviation(values: Array) -> Array:
    """Return each column's standard deviation, or 1 where it has no spread."""
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)


def column_scales(values: Array, name: str) -> Array:
    """Return :func:`standard_deviation`, or refuse one that cannot be squared."""
    with np.errstate(over="ignore"):
        stds = standard_deviation(values)
    if not ((stds > 1e-140) & (stds < 1e140)).all():
        raise ValueError(
            f"{name} has a column too large or small to square. Rescale it."
        )
    return stds


class Units(NamedTuple):
    """The centre and the scale of each column, or of one vector."""

    centre: Any
    scale: Any

    @classmethod
    def of(cls, values: Array, name: str = "X") -> Self:
        """Return the means and the standard deviations."""
        scales = column_scales(values, name)[()]
        return cls(column_means(values), scales)

    def standardise(self, values: Array) -> Array:
        """Measure values from the centre, in scales."""
        return (values - self.centre) / self.scale

    def restore(self, standardised: Array) -> Array:
        """Undo that."""
        return self.centre + self.scale * standardised


def _is_rounding(values: Array) -> bool:
    """Judge sorted values that nearly agree. Exact ones are as meant."""
    size = abs(values[0])
    if np.ptp(values) <= _DOUBLE * size:
        return bool(size > 2**53 or (values % 1).any())
    with np.errstate(over="ignore"):
        is_single = values == values.astype(np.float32)
    doubles = values[~is_single]
    if np.ptp(values) <= _SINGLE * size and (
        not len(doubles) or np.ptp(doubles) <= _DOUBLE * size
    ):
        return bool((values[is_single] % 2**-3).any())
    # A difference keeps the coarse binary grid of its terms, and errs by a few steps.
    step = 2.0 ** np.floor(np.log2(np.ptp(values) / 2))
    ends = values[[0, -1]]
    is_on_grid = (ends % step == 0) & (ends % 2**-16 != 0)
    are_most_near = np.mean(values % (step / 4) == 0) > 0.5
    return bool(is_on_grid.any() and are_most_near) and len(np.unique(values)) <= 32
