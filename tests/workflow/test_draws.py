"""Named draws and new data have the distributions that they should."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesnp.conjugate import GammaPoisson, NormalInverseWishart
from bayesnp.gp import GPClassifier
from bayesnp.kernels import RBF
from bayesnp.mixtures import DirichletProcessMixture, VariationalGaussianMixture
from bayesnp.multioutput import CoregionalGP, GPRegressionNetwork, SparseConvolvedGP
from bayesnp.parametric import (
    BayesianLinearRegression,
    ProbabilisticMatrixFactorization,
    SubsetAveragedRegression,
)
from bayesnp.sequences import BayesianChangepoints, FactorialHMM, FiniteHMM, InfiniteHMM
from bayesnp.workflow.curves import mixture_interval

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal([100, 0], [10, 0.1], (15, 2)), columns=["mass", "tilt"])
y = 3 * X["mass"] + rng.normal(0, 5, 15)
STATES = np.tile(np.repeat([0, 1], [30, 10]), 4)
SERIES = pd.DataFrame({"flow": rng.normal(500 + 80 * STATES, 10)})
SHORT = {"n_warmup": 100, "n_draws": 100, "n_chains": 2}


@pytest.mark.parametrize(
    "model", [BayesianLinearRegression(2), SubsetAveragedRegression()]
)
def test_drawn_coefficients_give_the_exact_curve_and_its_doubt(model):
    draws = model.fit(X, y).parameter_draws().isel(chain=0)
    design = np.column_stack(
        [X.eval(str(x).replace("^", "**")) for x in draws["term"].values]
    )
    f = draws["intercept"].values[:, None] + draws["coef"].values @ design.T
    mean, std = model.predict_latent(X)
    assert abs((f.mean(axis=0) - mean) / std).max() < 0.12
    assert_allclose(f.std(axis=0), std, rtol=0.1)
    assert_allclose(np.sqrt(np.mean(draws["noise"] ** 2)), model.noise_, rtol=0.03)


def test_an_interval_of_a_mixture_leaves_its_share_in_each_tail():
    means, stds = rng.normal(1e6, 5, (3, 4)), rng.gamma(1, size=(3, 4))
    ends = mixture_interval(means, stds, 0.8, weights := np.array([0.7, 0.2, 0.1]))
    shares = weights @ stats.norm.cdf(ends[:, None], means, stds)
    assert_allclose(shares, [[0.1] * 4, [0.9] * 4], atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        CoregionalGP(max_iter=20),
        SparseConvolvedGP(max_iter=20),
        GPRegressionNetwork(n_restarts=0),
    ],
    ids=repr,
)
def test_samples_of_several_outputs_match_their_moments_and_intervals(model):
    model.fit(X, np.column_stack([y, rng.normal(y / 9)]))
    draws, (mean, std) = model.sample_y(X[:3], 4000, 0), model.predict(X[:3], True)
    assert abs((draws.mean(axis=2) - mean) / std).max() < 0.07
    assert_allclose(draws.std(axis=2), std, rtol=0.08)
    lower, upper = (end[..., None] for end in model.predict_interval(X[:3], 0.8))
    assert_allclose(np.mean([draws < lower, draws > upper], axis=3), 0.1, atol=0.02)


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "b", "c"]])
def test_sampled_labels_are_as_common_as_they_are_probable(labels):
    model = GPClassifier(RBF([10, 1], 4), optimize=False)
    draws = model.fit(X, pd.qcut(y, len(labels), labels=labels)).sample_y(
        X[:4], 1500, 0
    )
    shares = np.transpose([np.mean(draws == each, axis=1) for each in labels])
    assert_allclose(shares, model.predict_proba(X[:4]), atol=0.045)


@pytest.mark.parametrize(
    "model", [VariationalGaussianMixture(), DirichletProcessMixture(**SHORT)]
)
def test_a_clusters_draws_are_about_its_own_rows(model):
    table = model.fit(SERIES).summary().table
    for k, rows in SERIES["flow"].groupby(STATES):
        mean, sd, _, _ = table.loc[f"mean[{k}, flow]"]
        assert abs(mean - rows.mean()) < rows.sem() and 0.7 < sd / rows.sem() < 2
        assert_allclose(table.loc[f"sd[{k}, flow]", "mean"], rows.std(), rtol=0.15)
        assert_allclose(table.loc[f"weight[{k}]", "mean"], len(rows) / 160, atol=0.03)
    new, clusters = model.sample(2000, 0)
    assert_allclose(new.groupby(clusters)["flow"].median()[:2], [500, 580], atol=6)


def test_new_rows_have_the_tables_labels_times_and_constants():
    table = SERIES.assign(
        kind=np.array(["low", "high"])[STATES],
        on=STATES > 0,
        day=pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(rng.normal(size=160), "D"),
        site=7.0,
    )
    model = VariationalGaussianMixture().fit(table)
    assert (model.parameter_draws()["mean"].sel(feature="site") == 7).all()
    new = model.sample(500, 0)[0]
    assert np.mean((new["kind"] == "high") == (new["flow"] > 540)) > 0.95
    assert new["on"].dtype == bool and (new["site"] == 7).all()
    assert abs(new["day"].median() - table["day"].median()) < pd.Timedelta(days=0.5)


@pytest.mark.parametrize("model", [FiniteHMM(2), InfiniteHMM(**SHORT)], ids=repr)
def test_transitions_are_about_their_counts(model):
    means = model.fit(SERIES).summary().table["mean"]
    assert_allclose(means[["mean[0, flow]", "mean[1, flow]"]], [500, 580], atol=4)
    assert_allclose(
        means[["transition[0, 1]", "transition[1, 0]"]], [0.04, 0.09], atol=0.035
    )
    new, states = model.sample(3000, 0)
    assert np.mean(np.diff(states) == 0) > 0.85
    assert abs(new["flow"][states == 1].median() - 580) < 8


def test_a_sources_draws_keep_their_sign():
    table = FactorialHMM(1, **SHORT).fit(SERIES).summary().table
    assert_allclose(table["mean"][:3], [500, 80, 10], atol=4)
    assert (table["sd"][:3] < 3).all()


def test_drawn_segmentations_have_the_exact_number_of_changes():
    model = BayesianChangepoints().fit(rng.normal(np.repeat([0, 2, 0.5], 15))[:, None])
    drawn = model.parameter_draws()["n_changepoints"].values
    exact = model.n_changepoints_probability_
    assert exact.max() < 0.8
    assert_allclose([np.mean(drawn == k) for k in exact.index], exact, atol=0.05)


def test_a_mixtures_prior_has_the_restaurants_clusters_and_the_conjugate_rows():
    prior = NormalInverseWishart([50.0], 0.5, 4, [[9.0]])
    model = DirichletProcessMixture(0.3, 2.0, prior=prior)
    rows, labels = zip(*(model.sample(2, seed) for seed in range(600)), strict=True)
    assert abs(np.mean(np.ptp(labels, axis=1) == 0) - 0.7 / 3) < 0.06
    student = stats.t(4, 50, np.sqrt(9 * 1.5 / 0.5 / 4))
    assert stats.kstest(np.array(rows)[:, 1, 0], student.cdf).pvalue > 0.001


def test_the_infinite_hmms_prior_stays_put_as_often_as_it_should():
    fixed = {"concentration": 3.0, "top_concentration": 4.0, "stickiness": 0.5}
    model = InfiniteHMM("poisson", prior=GammaPoisson(20, 2), **fixed)
    counts, states = zip(*(model.sample(2, seed) for seed in range(600)), strict=True)
    assert abs(np.mean(np.ptp(states, axis=1) == 0) - (0.5 + 0.5 / 5)) < 0.07
    assert abs(np.mean(counts) - 10) < 0.5


def test_a_lines_prior_has_its_stated_spread():
    model = BayesianLinearRegression(weight_scale=2, noise=3)
    assert_allclose(
        model.sample_y([[0], [4]], 4000, 0).var(axis=1), [13, 77], rtol=0.08
    )


def test_the_networks_density_holds_up_with_hundreds_of_outputs():
    x, D = np.linspace(0, 6, 24)[:, None], 300
    Y = rng.normal(rng.normal(size=D) * np.sin(2 * x), 0.3)
    fits = (
        GPRegressionNetwork(inference=each, n_restarts=0, **SHORT).fit(x[::2], Y[::2])
        for each in ("vb", "mcmc")
    )
    variational, sampled = (fit.log_predictive(x[1::2], Y[1::2]).mean() for fit in fits)
    assert abs(sampled - variational) < 2


def test_new_users_differ_from_each_other():
    users, items = np.divmod(np.arange(300), 10)
    ratings = rng.normal(rng.normal(0, 2, 30)[users], 0.1)
    model = ProbabilisticMatrixFactorization(0, **SHORT).fit(
        np.c_[users, items], ratings
    )
    new = model.sample_y(np.c_[100 + np.arange(100) // 2, np.zeros(100, int)], 5, 0)
    assert new.std(axis=0).min() > 1 and abs(new[::2] - new[1::2]).mean() < 0.3
