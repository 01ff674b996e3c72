"""A summary reads well in any units, keeps names as text, and reports a failed fit."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bayesnp import plot
from bayesnp.mixtures import DirichletProcessMixture, VariationalGaussianMixture
from bayesnp.parametric import BayesianLinearRegression
from bayesnp.workflow import estimator

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(100, 2)), columns=["<script>", "$x$"])
y = rng.normal(X["$x$"] ** 2)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_printed_numbers_keep_two_digits_of_their_doubt(unit):
    summary = BayesianLinearRegression().fit(X, unit * (1e4 + y)).summary(0.9)
    line = next(x for x in str(summary).splitlines() if x.startswith("intercept"))
    row = summary.table.loc["intercept"]
    assert np.allclose([*map(float, line.split()[1:])], row, 0, row["sd"] / 10)
    assert "5%" in str(summary) and "95%" in str(summary)


def test_names_stay_text():
    html = BayesianLinearRegression().fit(X, y).summary()._repr_html_()
    assert "coef[&lt;script&gt;]" in html and "<script>" not in html


def test_a_long_table_shows_some_of_every_parameter():
    summary = BayesianLinearRegression().fit(rng.normal(size=(100, 90)), y).summary()
    assert len(summary.table) == 92 and len(str(summary).splitlines()) < 70
    assert "noise" in str(summary) and "more rows" in str(summary)


def test_a_warning_that_was_silenced_still_shows_until_it_no_longer_holds():
    with warnings.catch_warnings(action="ignore"):
        model = DirichletProcessMixture(n_draws=2).fit(y[:20, None])
    assert "Not converged: There are too few draws" in str(model.summary())
    summary = model.sample_more(1000).summary()
    assert not summary.faults and "4 chains of 1,002 draws" in summary.method


def test_an_export_leaves_out_empty_rows_and_explains_its_codes():
    table = X.assign(kind=np.where(y > 1, "high", "low")).mask(X["$x$"] > 1, axis=0)
    observed = VariationalGaussianMixture().fit(table).to_arviz()["observed_data"]["X"]
    assert observed["row"].values.tolist() == table.dropna().index.tolist()
    assert '"high"' in observed.attrs["labels"]


def test_an_export_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(estimator, "_MOST_VALUES", 9900)
    with pytest.raises(ValueError, match="past the limit of 99"):
        BayesianLinearRegression().fit(X, y).to_arviz()


@pytest.mark.parametrize(("degree", "is_caught"), [(1, True), (2, False)])
def test_a_predictive_check_catches_a_missed_bend(degree, is_caught):
    model, ax = BayesianLinearRegression(degree).fit(X, y), Figure().subplots()
    plot.predictive_check(model, statistic=lambda y: y.corr(X["$x$"] ** 2), ax=ax)
    assert ax.get_title().startswith("0%") == is_caught


def test_a_check_of_labels_counts_them():
    table = X.assign(kind=np.where(np.arange(100) < 30, "$a$", "b"))
    model, ax = VariationalGaussianMixture().fit(table), Figure().subplots()
    plot.predictive_check(model, "kind", ax=ax)
    *others, own = (patch.get_data().values for patch in ax.patches)
    assert own.tolist() == [30, 70] and np.allclose(np.mean(others, 0), own, atol=4)
    assert ax.get_xticklabels()[0].get_text() == r"\$a\$"


def test_the_pages_example_runs():
    page = (Path(__file__).parents[2] / "book/workflow.md").read_text("utf-8")
    [code] = re.findall(r"(?s)```python\n(.*?)```", page)
    exec(code, found := {})
    assert found["new_students"].shape == (100, 3)
