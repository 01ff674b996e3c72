"""Keeping rounded values and repeated rows from putting spikes in a density."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from bayesnp.numerics.arrays import Array, Indices, Rng

#: Noise of this relative size keeps constant and collinear columns from a singularity.
LEAST_NOISE = 1e-5
# Fewer distinct values than this are taken as meant, unless they are on a grid.
_FEWEST = 8
# Noise of so many steps of a grid leaves a ripple of under a tenth in the density.
_NOISE_IN_STEPS = 0.4
# Not one with which data are likely to have been simulated, or the two would correlate.
_SEED = 0x9E3779B97F4A7C15


def jitter(Z: Array, least: float = 0.0) -> Array:
    """Return noise that spreads repeated values over their rounding, and repeated rows.

    Otherwise the best density has a spike at each (Nagler 2018). Z is in standard
    deviations. The copies of a value keep their mean, so a lone one does not move. A
    constant has a step of one. Every value also gets noise of ``least`` times 1 + |z|.
    """
    rng, steps = np.random.default_rng(_SEED), np.zeros(Z.shape[1])
    noise = least * (1 + abs(Z)) * rng.standard_normal(Z.shape)
    for d, column in enumerate(Z.T):
        order = np.argsort(column)[: np.sum(~np.isnan(column))]
        is_step = (gaps := np.diff(column[order])) > 1e-9
        draws = _NOISE_IN_STEPS * rng.standard_normal(len(column))[order]
        if is_step.any():
            groups, widths = np.append(0, is_step.cumsum()), _resolutions(gaps[is_step])
            draws, steps[d] = widths[groups] * _centred(draws, groups), widths.max()
        noise[order, d] += draws
    noise += _spread_copies(rng, np.nan_to_num(Z), steps) if Z.size else 0
    return noise


def _spread_copies(rng: Rng, Z: Array, steps: Array) -> Array | float:
    """Spread a row's copies as far as the next row, unless rounding explains them.

    The directions are those between other near rows, so thin clusters stay thin. A few
    distinct rows are taken as meant.
    """
    keys = pd.util.hash_pandas_object(pd.DataFrame(Z.round(9) + 0.0), index=False)
    groups = pd.factorize(keys)[0]
    _, first, counts = np.unique(groups, return_index=True, return_counts=True)
    if len(first) < 2 * _FEWEST or not len(copied := np.flatnonzero(counts > 1)):
        return 0.0
    rows = Z[first]
    tree, sample = KDTree(rows), rows[:: 1 + len(rows) // 500]
    lengths, nearest = tree.query(sample, [2, 3])
    if np.median(lengths[:, 0]) < 1.1 * np.linalg.norm(steps[steps > 0.05]):
        return 0.0
    directions = np.vstack([*(sample[:, None] - rows[nearest]) / lengths[:, :, None]])
    sizes, most = np.zeros(len(rows)), 3 * np.median(lengths)
    sizes[copied] = tree.query(rows[copied], [3])[0][:, 0].clip(0, most)
    chosen = rng.integers(len(directions), size=(4, len(Z)))
    draws = sum(rng.standard_normal((len(Z), 1)) * directions[each] for each in chosen)
    centred = np.column_stack([_centred(each, groups) for each in np.transpose(draws)])
    return _NOISE_IN_STEPS * sizes[groups, None] * centred


def _centred(values: Array, groups: Indices) -> Array:
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]


def _resolutions(steps: Array) -> Array:
    """Return the step of the grid at each distinct value, given the steps between them.

    It is at most a standard deviation. A few values on no grid are taken as meant.
    """
    usual = np.median(steps)
    if len(steps) < _FEWEST:
        multiples = steps / steps.min()
        usual = steps.min() * (
            1 if np.allclose(multiples, multiples.round(), 0, 0.05) else 0.1
        )
    return np.minimum(np.append(steps, 1), np.append(1, steps)).clip(0, min(usual, 1))
