"""A search for a good state to start a chain from.

From random features a chain soon fits X well, but with many tangled ones, and it stays
there. Given the columns' features, though, the rows follow the linear-Gaussian model in
a few dimensions, whose sampler is good at untangling. So the two take turns.
"""

import warnings

import numpy as np
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning

from bayesnp.features.bmf.entries import Entries, Matrix
from bayesnp.features.bmf.summary import log_joint
from bayesnp.features.bmf.updates import (
    Model,
    Side,
    State,
    draw_scales,
    draw_weights,
    step,
)
from bayesnp.features.ibp.columns import Binary
from bayesnp.features.linear.decoding import feature_probabilities
from bayesnp.features.linear.model import LinearGaussianIBP
from bayesnp.numerics.arrays import Rng

_N_ITERATIONS, _N_SWEEPS, _N_FEATURES, _PILOT_ROWS, _PILOT_SWEEPS = 4, 15, 5, 200, 100


def initialise(rng: Rng, data: Matrix, model: Model) -> tuple[State, None]:
    """Return the most probable of the states that the iterations end in."""
    K = min(_N_FEATURES, model.max_features)
    U, V = (rng.random((n, K)) < 1 / 2 for n in data.shape)
    states = [_settle(rng, data, model, U, V)]
    # A lone row or column, beside the newcomer, cannot tell features from offsets.
    while len(states) < _N_ITERATIONS and states[-1].W.size and min(data.shape) > 2:
        U = _untangle(rng, states[-1], data.by_row, model)
        V = _untangle(rng, states[-1].transposed(), data.by_column, model)
        states.append(_settle(rng, data, model, U, V))
    return max(states, key=lambda state: log_joint(state, data.by_row)), None


def _settle(rng: Rng, data: Matrix, model: Model, U: Binary, V: Binary) -> State:
    """Fit everything else to these features, and then make a few sweeps."""
    U, V = (Z.compress(Z.any(axis=0), axis=1) for Z in (U, V))
    rows, columns = (Side(Z, np.zeros(len(Z)), 1.0, model.mass.mean()) for Z in (U, V))
    state = State(rows, columns, np.zeros((U.shape[1], V.shape[1])), 0.0, 1.0, 1.0)
    held = model._replace(n_split_merges=0)
    for entries in 5 * [data.by_row, data.by_column]:
        state = draw_weights(rng, state, entries, held)
        state = draw_scales(rng, state, entries, held).transposed()
    for _ in range(_N_SWEEPS):
        state = step(rng, state, data, model, None)
    return state


def _untangle(rng: Rng, state: State, entries: Entries, model: Model) -> Binary:
    """Project the rows on the span of V, and find features in the fullest of them."""
    U, V, counts = state.rows.Z, state.columns.Z, np.diff(entries.starts)
    basis = linalg.orth(V - V.mean(axis=0))
    if not basis.size:
        return U
    # The fit stands in for what is missing, and the errors are scaled up to match.
    errors = state.errors(entries) * len(V) / counts[entries.rows]
    shape = len(U), len(V)
    Y = sparse.csr_array((errors, entries.columns, entries.starts), shape) @ basis
    Y += U @ (state.W @ (V.T @ basis))
    fullest = np.argsort(-(counts + rng.random(len(U))))[:_PILOT_ROWS]
    pilot = LinearGaussianIBP(
        standardize=False,
        robust=False,
        n_scans=1,
        max_features=model.max_features,
        n_warmup=_PILOT_SWEEPS,
        n_draws=1,
        n_chains=1,
        random_state=rng,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        pilot.fit(Y[fullest])
    shares = pilot.assignments_.mean(axis=0)
    Y, weights = (Y - pilot.intercept_) / pilot.noise_, pilot.components_ / pilot.noise_
    return (
        feature_probabilities(Y, np.ones(Y.shape, bool), weights, shares, beam=16)
        > 1 / 2
    )
