from itertools import product

import numpy as np
import pytest
from numba import njit
from scipy.stats import chisquare

from bayesnp.inference import coupling_from_the_past
from bayesnp.inference.montecarlo import cftp
from bayesnp.parametric import IsingModel, RandomWalk
from bayesnp.parametric.lattices import _sweep

MODEL = IsingModel((3, 3), coupling=0.3, field=0.1)
MAGNET = IsingModel((3, 3), coupling=0.6)
UP = np.ones((3, 3))


def fit_p_value(draws, model=MODEL):
    """A χ² test over all states, with those expected under five times pooled."""
    expected = len(draws) * model.enumerate()[1]
    bits = draws.reshape(len(draws), -1) > 0
    counts = np.bincount(bits @ 2 ** np.arange(bits.shape[1]), minlength=len(expected))
    cells = np.unique(
        np.where(expected < 5, -1, np.arange(len(expected))), return_inverse=True
    )[1]
    return chisquare(np.bincount(cells, counts), np.bincount(cells, expected)).pvalue


def test_enumeration_matches_a_sum_over_edges():
    states, probabilities = MODEL.enumerate()
    sites = list(product(range(3), repeat=2))
    edges = [(a, b) for a in sites for b in sites if np.subtract(a, b) @ [1, 1] == 1]
    edges = [(a, b) for a, b in edges if abs(np.subtract(a, b)).sum() == 1]
    weights = np.exp(
        [0.3 * sum(s[a] * s[b] for a, b in edges) + 0.1 * s.sum() for s in states]
    )
    assert (len(edges), len(np.unique(states, axis=0))) == (12, 512)
    assert probabilities == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("model", [MODEL, MAGNET, IsingModel((2, 4), 0.5, -0.2)])
def test_coupling_from_the_past_fits_the_enumerated_model(model, sample_factor):
    assert fit_p_value(model.sample_exact(50_000 * sample_factor).draws, model) > 1e-3


def test_forward_coupling_fails_the_same_test():
    @njit
    def first_meetings(rng, n, probability_up, width):
        lows, highs = -np.ones((n, 9)), np.ones((n, 9))
        for k in range(n):
            while lows[k].sum() < highs[k].sum():
                uniforms = rng.random(9)
                _sweep(lows[k], uniforms, probability_up, width)
                _sweep(highs[k], uniforms, probability_up, width)
        return lows

    draws = first_meetings(np.random.default_rng(0), 50_000, *MAGNET._sweep_args())
    assert fit_p_value(draws, MAGNET) < 1e-6


@pytest.mark.parametrize("model", [MODEL, IsingModel((3, 3), -0.3, 0.1)])
def test_gibbs_sampling_fits_the_enumerated_model(model):
    assert fit_p_value(model.gibbs(UP, 400_000)[19::20], model) > 1e-3


@pytest.mark.parametrize("walk", [RandomWalk(3), RandomWalk(21), RandomWalk(6, 0.65)])
def test_the_walk_is_sampled_exactly(walk, sample_factor):
    draws, lookback = walk.sample_exact(20_000 * sample_factor)
    assert chisquare(np.bincount(draws), len(draws) * walk.probabilities())[1] > 1e-3
    assert lookback.min() >= walk.n_states - 1


def test_a_python_update_gives_the_compiled_draws():
    def update(state, uniforms):
        state[0] = min(max(state[0] + (1 if uniforms[0] < 0.5 else -1), 0), 4)

    plain = coupling_from_the_past(update, 0, 4, 100)
    assert (plain.draws[:, 0] == RandomWalk(5).sample_exact(100).draws).all()


def test_chains_that_cross_or_never_meet_are_named(monkeypatch):
    with pytest.raises(ValueError, match="not monotone"):
        coupling_from_the_past(lambda state, u: np.negative(state, out=state), -1, 1)
    monkeypatch.setattr(cftp, "_MAX_UNIFORMS", 10_000)
    with pytest.raises(ValueError, match="not coalesced"):
        IsingModel((10, 10), 2).sample_exact()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IsingModel((3, 3), -1).sample_exact(), "negative coupling"),
        (lambda: IsingModel((3, 3), np.nan), "coupling has NaN"),
        (lambda: IsingModel((3, 3), 1, UP), "one number"),
        (lambda: coupling_from_the_past(np.minimum, 0, 1), "must overwrite"),
        (lambda: IsingModel(3, 1), "rows, columns"),
        (lambda: IsingModel((5, 5), 1).enumerate(), "past the limit"),
        (lambda: MODEL.gibbs(0 * UP, 1), "-1 or"),
        (lambda: MODEL.sample_exact(10**9), "past the limit"),
        (lambda: RandomWalk(3, 1), "up must"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
