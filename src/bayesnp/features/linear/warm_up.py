"""How the noise is steered in up to three quarters of warm-up."""

from typing import NamedTuple

import numpy as np

from bayesnp.base.table import Table
from bayesnp.features.linear.state import State
from bayesnp.features.measurements import typical
from bayesnp.numerics.arrays import Array

_N_IMPUTATIONS = 5


class Tuning(NamedTuple):
    """Bounds on each column's noise, which hold while ``least_noise`` is above zero.

    The noise falls only gradually, since clean data would freeze the first, tangled
    features that fit them. But a column with a scale of its own could take a feature
    that is not yet found for noise, so it must come down to ``most_noise``, (D,). For
    the like reason the noise is Gaussian until then.

    ``n_split_merges`` stands in for the model's. Once the features are untangled, few
    of those proposals are accepted.
    """

    least_noise: float = 0.0
    most_noise: Array | None = None
    cools: bool = False
    n_split_merges: int = 5


def adapt(state: State, tuning: Tuning, sweep: int, n_warmup: int) -> Tuning:
    """Lower the least noise, and at the end the splits and merges."""
    if sweep + 1 == n_warmup:
        tuning = tuning._replace(n_split_merges=1)
    least = max(1 - (sweep + 1) / (0.75 * n_warmup), 0.0)
    # Far below any noise it does nothing, while Gaussian tails breed rare features.
    if tuning.most_noise is not None and least < tuning.most_noise.min() / 2:
        least = 0.0
    return tuning._replace(least_noise=least) if tuning.cools else tuning


def bounded(state: State, tuning: Tuning) -> State:
    """Bring the noise within its bounds."""
    least, most = tuning[:2]
    if not least:
        return state
    if most is None:
        return state._replace(noise_variance=max(state.noise_variance, least**2))
    noise = np.minimum(np.sqrt(state.noise_variance) * state.scales, most).clip(least)
    scales = noise / typical(noise)
    return state._replace(
        weights=state.weights * (state.scales / scales),
        noise_variance=typical(noise) ** 2,
        weight_variance=state.weight_variance * typical(state.scales) ** 2,
        scales=scales,
    )


def unexplained(data: Table, least_variances: Array) -> Array:
    """Return the spread that principal components leave in each standardised column.

    They are those above the Marchenko–Pastur edge, which pure noise would not reach.
    """
    values, observed, counts = *data[:2], data.observed.sum(axis=0)
    edge, X = np.sqrt(observed.mean()) * np.sqrt(values.shape).sum(), values
    rank = np.sum(np.linalg.svd(X, compute_uv=False) > edge)
    for _ in range(1 if observed.all() else _N_IMPUTATIONS):
        U, sizes, V = np.linalg.svd(X, full_matrices=False)
        fitted = U[:, :rank] * sizes[:rank] @ V[:rank]
        X = np.where(observed, values, fitted)
    squares = np.square(X - fitted).sum(axis=0)
    return np.sqrt(squares / np.maximum(counts - rank, 1) + least_variances)
