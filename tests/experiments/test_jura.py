import numpy as np
import pandas as pd
import pytest

from bayesnp.experiments import jura
from bayesnp.experiments.comparison import judge_claims
from bayesnp.experiments.definition import Task

pytestmark = pytest.mark.data("jura")


@pytest.mark.parametrize("dataset", ["JURA", "SPLITS"])
def test_no_method_is_shown_the_hidden_cadmium(dataset, monkeypatch):
    shown = []
    monkeypatch.setattr(
        jura, "fill_cadmium", lambda _, sites, seed: shown.append(sites) or 0.0
    )
    task = Task(dataset, "GPRN (VB)", 3)
    sites, hidden = jura.load(task)
    assert jura.run(task)["mae"] == pytest.approx(sites["Cd"][hidden].mean())
    assert hidden.sum() == 100
    assert np.array_equal(shown[0]["Cd"].isna(), hidden)


def test_methods_share_their_splits_and_repeats_do_not():
    first, same, other = (
        jura.load(Task("SPLITS", *key))[1] for key in [("a", 0), ("b", 0), ("a", 1)]
    )
    assert (first == same).all()
    assert (first != other).any()


def test_the_independent_gp_scores_as_published():
    assert jura.run(Task("JURA", "GP", 0))["mae"] == pytest.approx(0.574, abs=0.015)


@pytest.mark.parametrize(("sign", "verdict"), [(1, "holds"), (-1, "fails")])
def test_the_claims_hold_of_the_slides_own_order_and_fail_of_its_reverse(sign, verdict):
    slide = {"GPRN (VB)": (0.40, 3781), "SLFM (VB)": (0.42, 1643)}
    rng = np.random.default_rng(0)
    rows = [
        ("SPLITS", method, repeat, metric, value**sign * rng.uniform(1, 1.01))
        for method in jura.ON_SPLITS
        for metric, value in zip(
            ("mae", "seconds"), slide.get(method, (0.46, 700)), strict=True
        )
        for repeat in range(10)
    ]
    results = pd.DataFrame(
        rows, columns=["dataset", "method", "repeat", "metric", "value"]
    )
    assert set(judge_claims("jura", results)["verdict"]) == {verdict}
