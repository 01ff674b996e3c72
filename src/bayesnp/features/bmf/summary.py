"""One factorisation to stand for many draws."""

import numpy as np

from bayesnp.features.bmf.entries import Entries, Matrix
from bayesnp.features.bmf.split_merge import fit
from bayesnp.features.bmf.updates import State
from bayesnp.features.bmf.weights import posterior
from bayesnp.features.ibp.columns import log_prior

_N_ITERATIONS = 10


def log_joint(state: State, entries: Entries) -> float:
    """Return about log p(X, U, V), charging for the weights as the BIC does."""
    errors = state.errors(entries)
    volume = len(errors) * np.log(state.noise_variance) + state.W.size * np.log(
        len(errors)
    )
    prior = sum(
        log_prior(side.Z.sum(axis=0), len(side.Z), side.mass)
        for side in (state.rows, state.columns)
    )
    return prior - (errors @ errors / state.noise_variance + volume) / 2


def tidy(state: State, data: Matrix) -> State:
    """Drop a draw's idle features, and move the weights and offsets to their means."""
    for _ in range(_N_ITERATIONS):
        for entries in data.by_row, data.by_column:
            state = _tidy_rows(state, entries).transposed()
    return state


def _tidy_rows(state: State, entries: Entries) -> State:
    """Keep a feature, commonest first, if it makes X likelier by a factor of n."""
    given, rows, W = state.given(entries), state.rows, state.W.copy()
    residuals = entries.values - state.intercept - rows.offsets[entries.rows]
    residuals -= fit(given, rows.Z, W)
    kept = []
    for k in np.argsort(rows.Z.sum(axis=0), kind="stable"):
        residuals += fit(given, rows.Z[:, [k]], W[[k]])
        own = posterior(given, rows.Z[:, [k]], residuals)
        if own.log_evidence > np.log(len(residuals)):
            W[[k]] = own.weights(np.zeros((1, W.shape[1])))
            residuals -= fit(given, rows.Z[:, [k]], W[[k]])
            kept.append(k)
    order = np.array(kept[::-1], np.intp)
    sums = np.bincount(entries.columns, residuals, len(given.V))
    return state._replace(
        rows=rows._replace(Z=rows.Z.take(order, axis=1)),
        columns=state.columns._replace(offsets=given.shrinkage * sums),
        W=W[order],
    )
