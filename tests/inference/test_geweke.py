"""Geweke's test passes right samplers, and fails wrong ones."""

from dataclasses import replace

import numpy as np
import pytest

from bayesnp.inference import geweke
from tests.inference import toy


def prove(step, **options):
    """x ~ N(0, 1) and y ~ N(x, 1), so that x | y ~ N(y / 2, 1 / 2)."""
    model = {
        "draw_state": lambda rng, prior: rng.normal(),
        "draw_data": lambda rng, x, prior: rng.normal(x),
        "statistics": lambda x, y: {"x": np.tanh(x), "gap": np.tanh(y - x)},
    }
    return geweke(replace(toy.SAMPLER, step=step), None, **model | options)


def gibbs(shift=0.0, variance=0.5):
    return lambda rng, x, y, prior, tuning: rng.normal(y / 2 + shift, variance**0.5)


def sluggish(rng, x, y, prior, tuning):
    return y / 2 + 0.99 * (x - y / 2) + rng.normal() * np.sqrt((1 - 0.99**2) / 2)


@pytest.mark.parametrize("step", [gibbs(), sluggish])
def test_a_right_step_passes(step, sample_factor):
    assert prove(step, n_chains=300 * sample_factor).abs().max() < 4


@pytest.mark.parametrize(
    ("step", "statistic"),
    [
        (gibbs(shift=0.2), "x"),
        (gibbs(variance=0.8), "x²"),
        (lambda rng, *_: rng.normal(), "gap²"),  # It ignores the data.
    ],
)
def test_a_wrong_step_fails(step, statistic, sample_factor):
    assert prove(step, n_chains=500 * sample_factor)[statistic] > 5


def test_scores_are_standard_normal_even_when_mixing_is_slow(sample_factor):
    seeds = range(60 * sample_factor)
    z = [prove(sluggish, n_chains=30, n_sweeps=6, random_state=s)["x"] for s in seeds]
    assert np.std(z) == pytest.approx(1.04, abs=0.3 / sample_factor**0.5)  # Student's t


def test_the_runners_own_toy_is_right(sample_factor):
    def draw_state(rng, prior):
        return toy.initialise(rng, None, prior)[0]

    z = geweke(
        toy.SAMPLER,
        toy.Prior(1.0),
        toy.Tuning(1.0),
        draw_state=draw_state,
        draw_data=lambda rng, state, prior: toy.Data(rng.normal(state.mean, size=2)),
        statistics=lambda state, data: {"gap": np.tanh(data.y - state.mean), "one": 1},
        n_chains=200 * sample_factor,
    )
    assert z.index.tolist() == ["gap[0]", "gap[1]", "one", "gap[0]²", "gap[1]²", "one²"]
    assert z.abs().max() < 4


def test_a_state_that_caches_the_data_is_refreshed():
    def step(rng, state, y, prior, tuning):
        return rng.normal(state[1] / 2, 0.5**0.5), state[1]

    model = {
        "draw_state": lambda rng, prior: (rng.normal(), 0.0),
        "draw_data": lambda rng, state, prior: rng.normal(state[0]),
        "statistics": lambda state, y: {"x": np.tanh(state[0])},
    }
    assert prove(step, **model).abs().max() > 5
    fresh = prove(step, **model, refresh=lambda state, y, prior: (state[0], y))
    assert fresh.abs().max() < 4


def test_a_step_that_gives_nan_cannot_pass():
    with pytest.raises(ValueError, match="statistic x is not always finite"):
        prove(lambda *_: np.nan, n_chains=2)
