"""Telling a series' noise from its changes: outliers, rounding and the usual scale."""

import numpy as np

from bayesnp.base.ties import jitter
from bayesnp.numerics.arrays import Array, Mask
from bayesnp.numerics.running import running_median

# The median distance between two draws of a standard normal.
_MEDIAN_MOVE = 0.954
# A median of five follows any run of three, which is then a segment and no outlier.
_WINDOW, _SCALE_WINDOW, _OUTLYING, _STRAY = 5, 31, 4.0, 6.0
# Less noise than this, in standard deviations, would cost the recursions their digits.
_LEAST_NOISE = 1e-6


def find_outliers(X: Array) -> Mask:
    """Mark the values far from the running median of their column (Hampel's filter).

    A value's size alone cannot tell, since a short segment may lie as far out.
    """
    return _departures(X) > _OUTLYING


def find_strays(X: Array) -> Mask:
    """Mark the steps that lie further out still, and are too rare to be a season."""
    sizes = _departures(X)
    recurring = np.sort(sizes, axis=0)[-max(len(X) // 20, 2) :][0]
    return (sizes > np.maximum(_STRAY, 3 * recurring)).any(axis=1)


def dequantise(Z: Array) -> tuple[Array, Array, Array]:
    """Spread standardised values over their rounding. Add the noise and the drift.

    A run of ties would otherwise pass for a segment without noise. A column's drift is
    its median move, and its noise comes from the moves' distances to that.
    """
    Z, noise, drift = Z.copy(), np.ones(Z.shape[1]), np.zeros(Z.shape[1])
    for d, column in enumerate(Z.T):
        z = column[observed := ~np.isnan(column)]
        if len(z) > 1:
            if not _is_staircase(z):
                # The whole of a step, even if it is over a standard deviation.
                unit = max(_resolution(z), 1)
                column[observed] = z = z + unit * jitter(z[:, None] / unit)[:, 0]
            if len(z) >= _WINDOW:  # Over two steps, so that a zigzag has none
                drift[d] = np.median(z[2:] - z[:-2]) / 2
            noise[d] = np.median(abs(np.diff(z) - drift[d])) / _MEDIAN_MOVE
    return Z, np.maximum(noise, _LEAST_NOISE), drift


def _departures(X: Array) -> Array:
    """Return each value's distance from the running median, in the noise about it."""
    departures = np.zeros(X.shape)
    for column, sizes in zip(X.T / 32, departures.T, strict=True):  # Against overflow
        x = column[observed := ~np.isnan(column)]
        if len(x) >= _WINDOW and np.ptp(x) > 0:
            moves = abs(np.diff(x, prepend=x[1]))
            least = max(np.median(moves), _resolution(x))
            local = running_median(moves, min(_SCALE_WINDOW, len(x)))
            noise = np.maximum(local, least) / _MEDIAN_MOVE
            distances = abs(x - _smoothed(x))
            sizes[observed] = distances / np.maximum(noise, 1e-100 * distances)
    return departures


def _resolution(x: Array) -> float:
    return float(np.diff(np.unique(x)).min())


def _smoothed(x: Array) -> Array:
    return running_median(x, min(_WINDOW, len(x)))


def _is_staircase(z: Array) -> bool:
    """Say whether values only ever move from one long run to another."""
    return np.mean(np.diff(z) != 0) < 0.1 and np.array_equal(z, _smoothed(z))
