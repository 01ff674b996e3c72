"""A fit with no ``n_draws`` draws until its chains agree, or its budget is spent."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.chains.stopping import budget_for
from tests.inference.toy import Toy


def initialise(rng, data, prior):
    return rng.normal(size=1), None


def step(rng, state, data, prior, tuning):
    """The prior's one number is the correlation of successive standard normals."""
    return prior[0] * state + np.sqrt(1 - prior[0] ** 2) * rng.normal()


def record(state, data, prior, tuning):
    return Record({"x": state[0], "constant": 1}, averaged={"powers": state})


WALK = Sampler(name="walk", version=1, initialise=initialise, step=step, record=record)


def walk(correlation, **options):
    return Toy(WALK, correlation, n_draws=None, n_chains=4).set_params(**options)


def test_slower_chains_run_longer_and_all_end_precise():
    quick, slow = walk(0.0).fit(), walk(0.85).fit()
    assert quick.n_draws_ == 250 and 1000 < slow.n_draws_ < Toy._budget
    assert slow.diagnostics().loc["x", "ess_bulk"] >= 400
    assert slow.trace_.equals(walk(0.85, n_draws=slow.n_draws_).fit().trace_)


def test_chains_that_never_meet_spend_the_budget_and_warn():
    with pytest.warns(ConvergenceWarning, match="disagree"):
        assert walk(1.0).fit().n_draws_ == Toy._budget


def test_what_is_not_judged_does_not_prolong_a_fit():
    assert walk(1.0, sampler=replace(WALK, unjudged=("x",))).fit().n_draws_ == 250


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_stored", [7, 400])
def test_a_resumed_fit_stops_where_an_unbroken_one_does(n_stored, tmp_path):
    walk(0.85, n_draws=n_stored, checkpoint=tmp_path / "run").fit()
    for _ in range(2):
        resumed = walk(0.85, checkpoint=tmp_path / "run").fit()
        assert resumed.trace_.equals(walk(0.85).fit().trace_)


def test_more_rows_get_fewer_draws_down_to_a_floor():
    budgets = [budget_for((1, (np.zeros((n, 2)),)), 8000) for n in (9, 600, 10**5)]
    assert budgets == [8000, 4000, 1000]
