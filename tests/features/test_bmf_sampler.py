from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features.bmf import split_merge, updates
from bayesnp.features.bmf.entries import Entries, Matrix
from bayesnp.features.bmf.sampler import SAMPLER
from bayesnp.features.bmf.updates import Model, Side, State
from bayesnp.features.bmf.weights import posterior
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE
from bayesnp.inference import geweke
from bayesnp.processes import IndianBuffet

SEEN = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 0]], bool)
ROWS, COLUMNS = np.nonzero(SEEN)
PROPER = Model(*map(GammaPrior, [4, 4, 4, 4], [3, 1, 4, 2]), 5, 1)


def draw_side(rng, model, n):
    while True:
        mass = model.mass.draw(rng)
        Z = rng.permutation(IndianBuffet(mass).sample(n, rng), axis=1)
        if Z.shape[1] <= model.max_features:
            break
    variance = 1 / model.offset.draw(rng)
    return Side(Z.astype(bool, "C"), rng.normal(0, variance**0.5, n), variance, mass)


def draw_state(rng, model):
    rows, columns = (draw_side(rng, model, n) for n in SEEN.shape)
    noise, weight = 1 / model.noise.draw(rng), 1 / model.weight.draw(rng)
    W = rng.normal(0, weight**0.5, (rows.Z.shape[1], columns.Z.shape[1]))
    return State(
        rows, columns, W, rng.normal(0, INTERCEPT_VARIANCE**0.5), noise, weight
    )


def means(state):
    rows, columns, W, intercept = state[:4]
    offsets = intercept + rows.offsets[:, None] + columns.offsets
    return (offsets + rows.Z @ W @ columns.Z.T)[SEEN]


def draw_data(rng, state, model):
    x = rng.normal(means(state), state.noise_variance**0.5)
    return Matrix(
        Entries.of(ROWS, COLUMNS, x, 4), Entries.of(COLUMNS, ROWS, x, 3), 0, 1
    )


def statistics(state, data):
    errors = (data.by_row.values - means(state)) / state.noise_variance**0.5
    U, V = state.rows.Z, state.columns.Z
    return {
        "counts": [np.tanh((U.sum(axis=0) == m).sum() / 2) for m in range(1, 5)],
        "features": [*state.W.shape, U[0].sum(), U[3].sum(), V[1].sum()],
        "scales": np.tanh([*state[4:], *state.rows[2:], *state.columns[2:]]),
        "weights": np.tanh(np.square(state.W).sum() / 10),
        "offsets": np.tanh([state.rows.offsets[0], state.columns.offsets[0]]),
        "intercept": np.tanh((data.by_row.values[0] - state.intercept) / 3),
        "errors": np.tanh(errors[[0, 3, 6]]),
    }


def only_weights(rng, state, data, model, tuning):
    """Split and merge, with no Gibbs sweep of the features to hide a fault."""
    model = model._replace(n_split_merges=6)
    return updates.draw_weights(rng, state, data.by_row, model)


def worst_score(step, size=1):
    z = geweke(
        replace(SAMPLER, step=step),
        PROPER,
        draw_state=draw_state,
        draw_data=draw_data,
        statistics=statistics,
        n_chains=200 * size,
        n_sweeps=5,
    )
    return z.abs().max()


@pytest.mark.parametrize("step", [SAMPLER.step, only_weights])
def test_the_sampler_and_its_split_merge_pass_geweke(step, sample_factor):
    assert worst_score(step, sample_factor) < 4


def test_toggles_pass_geweke_without_splits_and_merges(sample_factor, monkeypatch):
    toggles = [move for move in split_merge.MOVES if move[0] is split_merge.toggle]
    monkeypatch.setattr(split_merge, "MOVES", toggles)
    assert worst_score(only_weights, sample_factor) < 4


def test_geweke_catches_a_wrong_birth_rate(monkeypatch):
    right = updates.gibbs.sweep
    monkeypatch.setattr(
        updates.gibbs, "sweep", lambda *a: right(*a[:-2], 2 * a[-2], a[-1])
    )
    assert worst_score(SAMPLER.step) > 4


def test_geweke_catches_splits_that_forget_their_own_probability(monkeypatch):
    monkeypatch.setattr(split_merge, "_log_probability", lambda size, n_rows: 0.0)
    assert worst_score(only_weights) > 4


def test_the_weights_posterior_is_that_of_a_plain_regression():
    rng = np.random.default_rng(0)
    U, V = rng.random((4, 3)) < 0.6, np.array([[1, 0], [1, 1], [0, 1]], bool)
    sides = (Side(Z, np.zeros(len(Z)), 0.7, 1.0) for Z in (U, V))
    state = State(*sides, np.zeros((3, 2)), 0.0, 0.3, 2.0)
    x = rng.normal(size=len(ROWS))
    found = posterior(state.given(Entries.of(ROWS, COLUMNS, x, 4)), U, x)

    design = np.kron(U, V)[SEEN.ravel()].astype(float)
    without = 0.3 * np.eye(len(x)) + 0.7 * (COLUMNS[:, None] == COLUMNS)
    full = without + 2.0 * design @ design.T
    logs = [stats.multivariate_normal(cov=each).logpdf(x) for each in (full, without)]
    assert_allclose(found.log_evidence, logs[0] - logs[1])
    mean = 2.0 * design.T @ np.linalg.solve(full, x)
    assert_allclose(found.weights(np.zeros((3, 2))).ravel(), mean, atol=1e-12)
