"""Ways to cut some points into pieces, for a search that splits clusters."""

import numpy as np
from scipy.special import entr

from bayesnp.numerics.arrays import Array, Indices

_N_HALVINGS, _N_AXES, _MOST_SLICES = 4, 4, 6


def likely_cuts(Z: Array) -> list[Indices]:
    """Return some labellings of the points: a few in two, and maybe one in more slices.

    They are cut along the columns, the main axes, the axes of least kurtosis, or the
    radius. The third kind finds a gap at any angle, however long the clusters beside it
    (Cardoso 1989). Slices are for a row of clusters, which gains only once all are
    apart.
    """
    if (n := len(Z)) < 4 or not (Z := Z[:, np.ptp(Z, axis=0) > 0]).size:
        return []
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    axes, sizes, _ = np.linalg.svd(Z, full_matrices=False)
    white = np.sqrt(n) * axes[:, sizes > 1e-4 * sizes[0]]
    radii = np.sum(white**2, axis=1, keepdims=True)
    flattest = np.linalg.eigh(white.T @ (radii * white))[1][:, :_N_AXES]
    for _ in range(4):  # FastICA's steps sharpen them (Hyvärinen 1999).
        flattest = white.T @ (white @ flattest) ** 3 / n - 3 * flattest
        flattest /= np.linalg.norm(flattest, axis=0) + 1e-12
    flat = white @ flattest
    halvings = _halvings(np.hstack([Z, white[:, :_N_AXES], flat, np.sqrt(radii)]))
    line = flat[:, np.mean(flat**4, axis=0).round(6).argmin()]
    slicings = [_slices(line, m) for m in range(1, min(_MOST_SLICES, n // 10) + 1)]
    _, best = min(slicings, key=lambda each: each[0], default=(0, np.zeros(1, int)))
    return halvings + [best] * int(best.max() > 1)


def _halvings(lines: Array) -> list[Indices]:
    """Return the best thresholds on the best lines, by a Gaussian on each side."""
    n, ordered = len(lines), np.sort(lines, axis=0)
    variances = lines.var(axis=0) + 1e-12
    costs = _costs(ordered, variances)[:-1] + _costs(ordered[::-1], variances)[-2::-1]
    # One end of a line is nearly always a little apart, so a side needs a tenth.
    least = max(2, n // 10)
    costs[np.diff(ordered, axis=0) < 1e-9] = np.inf
    costs[: least - 1] = costs[n - least :] = np.inf
    best = np.argsort(costs.min(axis=0).round(6), kind="stable")[:_N_HALVINGS]
    return [
        (lines[:, j] > ordered[costs[:, j].argmin(), j]).astype(np.intp)
        for j in best
        if costs[:, j].min() < np.inf
    ]


def _costs(ordered: Array, variances: Array) -> Array:
    """Return minus the log likelihood of the first 1, 2, … values as one component."""
    m = np.arange(1, len(ordered) + 1)[:, None]
    own = np.cumsum(ordered**2, axis=0) / m - (np.cumsum(ordered, axis=0) / m) ** 2
    return m * (np.log(own / variances + 0.01 + 1 / m) / 2 - np.log(m / len(ordered)))


def _slices(line: Array, m: int) -> tuple[float, Indices]:
    """Make a few steps of k-means. Return such a cost for each row, and the labels."""
    low, high = np.quantile(line, [0.03, 0.97])
    centres = np.linspace(low, high, m)
    for _ in range(3):
        labels = np.searchsorted((centres[1:] + centres[:-1]) / 2, line)
        sizes = np.bincount(labels, minlength=m)
        centres = (np.bincount(labels, line, m) + centres) / (sizes + 1)
    variance = np.mean((line - centres[labels]) ** 2) + 0.002
    cost = np.log(variance) / 2 + entr(sizes / len(line)).sum()
    return cost, np.unique(labels, return_inverse=True)[1]
