"""Columns of labels as inputs, and how much each column matters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesnp import plot
from bayesnp.gp import GPClassifier, GPRegressor, SparseGPRegressor
from bayesnp.kernels import RBF

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "dose": rng.normal(size=120),
        "site": rng.choice(["north", "$south", "east"], 120),
        "idle": rng.choice(list("abcd"), 120),
    }
)
EFFECT = TABLE["site"].map({"north": 2, "$south": -2, "east": 0.0})
Y = TABLE["dose"] + EFFECT + 0.2 * rng.normal(size=120)


@pytest.mark.parametrize(
    "model",
    [GPRegressor(), SparseGPRegressor(20), GPRegressor(RBF([1, 1, 1]))],
    ids=repr,
)
def test_labels_are_inputs_and_relevance_is_each_columns_share(model):
    model.fit(TABLE[:80], Y[:80])
    assert np.std(model.predict(TABLE[80:]) - Y[80:]) < 0.3
    expected = [TABLE["dose"][:80].std(), EFFECT[:80].std(), 0]
    assert_allclose(model.relevance_, expected, atol=0.2)


def test_any_type_of_label_gives_the_same_answer():
    codes = TABLE.assign(site=pd.Categorical(EFFECT.astype(int)))
    plain, coded = (GPRegressor().fit(X, Y).predict(X) for X in (TABLE, codes))
    assert_allclose(coded, plain)


def test_a_new_label_has_wide_error_bars_and_a_gap_is_named():
    model = GPRegressor().fit(TABLE, Y)
    known, new = (
        model.predict(TABLE.assign(site=site), return_std=True)[1]
        for site in ("east", "west")
    )
    assert (new > 2 * known).all()
    with pytest.raises(
        ValueError, match="'site' has NaN or a missing label at position 0"
    ):
        model.predict(TABLE.assign(site=TABLE["site"].shift()))


def test_the_plot_of_a_classifiers_relevance_names_the_columns():
    ax = plot.relevance(GPClassifier().fit(TABLE, EFFECT > 1))
    assert [label.get_text() for label in ax.get_yticklabels()] == [*TABLE]
    dose, site, idle = (bar.get_width() for bar in ax.patches)
    assert site > 5 * max(dose, idle)


@pytest.mark.parametrize("seed", range(3))
def test_labels_share_a_quickly_varying_curve(seed):
    rng = np.random.default_rng(seed)
    x, codes = rng.uniform(0, 30, 300), rng.integers(10, size=300)
    y = 3 * np.sin(x) + rng.normal(0, 2, 10)[codes] + rng.normal(0, 0.3, 300)
    table = pd.DataFrame({"x": x, "label": pd.Categorical(codes)})
    assert GPRegressor().fit(table[:150], y[:150]).score(table[150:], y[150:]) > 0.95
