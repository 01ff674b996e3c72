"""The warning fires when it should, by ArviZ's figures, and names the culprit."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference.chains.diagnostics import _r_hat, find_fault, summarise
from tests.inference.toy import SAMPLER, Toy

pytestmark = pytest.mark.filterwarnings("error")

NOISE = np.random.default_rng(0).normal(size=(4, 501))
LEVELS = np.arange(4)[:, None]


@pytest.mark.parametrize(
    ("draws", "fault"),
    [
        (NOISE, None),
        (NOISE[:1], None),
        (NOISE > 0, None),
        (np.full((4, 50), 0.1), None),
        (np.empty((4, 50, 0)), None),
        (NOISE + LEVELS, "The chains disagree"),
        (NOISE * 10**LEVELS, "The chains disagree"),
        (np.zeros((4, 50), int) + LEVELS, "over 100 for x"),
        (np.zeros((2, 50), int) + LEVELS[:2], "over 100 for x"),
        (NOISE[:1] + np.linspace(0, 5, 501), "two halves of the chain disagree"),
        (np.dstack([NOISE, NOISE + LEVELS, NOISE + LEVELS / 2]), "for x[1]."),
        (NOISE[:, :3], "too few draws"),
        (NOISE[:1, :3], "too few draws"),
        (NOISE[:1, :1], "too few draws"),
        (np.where(NOISE > 3, np.nan, NOISE), "x are not finite"),
    ],
)
def test_faults_are_found_and_every_case_has_a_table(draws, fault):
    found = find_fault({"x": draws})
    assert found is None if fault is None else fault in found
    assert len(summarise({"x": draws})) == draws[0, 0].size


def test_r_hat_is_arvizs():
    entries = np.array(
        [NOISE, NOISE + LEVELS, NOISE * (1 + LEVELS), NOISE.round(), NOISE.cumsum(1)]
    )
    assert_allclose(_r_hat(entries), array_stats.rhat(entries), rtol=1e-12)


def test_a_lone_chain_is_judged_by_its_halves():
    # Its halves agree, and its quarters do not.
    draws = NOISE[:1, :500] + np.repeat([0, 1, 0, 1], 125)
    halves = draws.reshape(2, -1)
    r_hat = summarise({"x": draws}).loc["x", "r_hat"]
    assert r_hat == pytest.approx(
        array_stats.rhat(halves, method="identity"), abs=0.005
    )
    assert find_fault({"x": draws}) is None
    assert array_stats.rhat(halves) > 1.1


def test_chains_that_agree_are_quiet_whatever_their_tuning():
    model = Toy(n_warmup=100, n_draws=1000).fit()
    table, draws = model.diagnostics(), model.trace_["mean"].to_numpy()
    assert table.index.tolist() == ["mean"]
    assert table.loc["mean", "r_hat"] == pytest.approx(array_stats.rhat(draws), 1e-12)
    assert table.loc["mean", "ess_bulk"] == array_stats.ess(draws)


def test_the_warning_names_the_quantities_and_says_what_to_try():
    message = r"for width, .* for visits\[\d\]\. Call sample_more.*Or give up\."
    with pytest.warns(ConvergenceWarning, match=message):
        Toy(replace(SAMPLER, unjudged=())).fit()


def test_more_draws_can_end_the_warning():
    with pytest.warns(ConvergenceWarning, match="too few draws"):
        model = Toy(n_draws=2).fit()
    with warnings.catch_warnings(action="error"):
        assert model.sample_more(1000).diagnostics()["r_hat"].max() < 1.05
