"""What ArviZ makes of an export agrees with fitting again without each row."""

import numpy as np
import pytest
from arviz_stats import loo
from numpy.testing import assert_allclose
from sklearn.base import clone

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.covariance import WishartProcess
from bayesnp.features import LinearGaussianIBP
from bayesnp.gp import GPClassifier, GPRegressor, SparseGPRegressor
from bayesnp.kernels import RBF
from bayesnp.mixtures import (
    DirichletProcessMixture,
    FactorAnalyzers,
    VariationalGaussianMixture,
)
from bayesnp.multioutput import CoKriging, CoregionalGP, SparseConvolvedGP
from bayesnp.parametric import BayesianLinearRegression, SubsetAveragedRegression
from bayesnp.sequences import BayesianChangepoints, FiniteHMM
from bayesnp.sequences.hmm.forward_backward import forward, leave_one_out

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto")

rng = np.random.default_rng(0)
X = rng.normal(size=(24, 2))
y = 50 + 10 * np.sin(X[:, 0]) + rng.normal(0, 3, 24)
GROUPS = 100 * (rng.normal(size=(60, 2)) + np.repeat([[0, 0], [7, 7]], 30, axis=0))
PRIOR = NormalInverseWishart([300, 300], 0.05, 5, 3e4 * np.eye(2))


def estimated(model):
    return loo(model.to_arviz(), pointwise=True).elpd_i.values


def refitted(model, X, y=None, rows=None):
    logs = []
    for row in rows or range(len(X)):
        rest = np.arange(len(X)) != row
        if y is None:
            logs.append(clone(model).fit(X[rest]).score_samples(X[[row]]))
        else:
            fit = clone(model).fit(X[rest], y[rest])
            logs.append(fit.log_predictive(X[[row]], y[[row]]))
    return np.ravel(logs)


@pytest.mark.parametrize(
    ("model", "targets", "error"),
    [
        (BayesianLinearRegression(weight_scale=50, typical_noise=3), y, 0.1),
        (SubsetAveragedRegression(), y, 0.2),
        (GPRegressor(RBF(1, 2500), noise=3, optimize=False), y, 1e-6),
        (SparseGPRegressor(24, RBF(1, 2500), noise=3, optimize=False), y, 0.01),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_conditional_model(model, targets, error):
    expected = refitted(model, X, targets)
    assert_allclose(estimated(model.fit(X, targets)), expected, atol=error)


@pytest.mark.parametrize("cuts", [[50], [47, 53], [44, 50, 56]], ids=str)
def test_the_cavities_of_ep_come_near(cuts):
    model, labels = GPClassifier(RBF(1, 4), optimize=False), np.digitize(y, cuts)
    errors = estimated(model.fit(X, labels)) - refitted(model, X, labels)
    assert abs(errors.mean()) < 0.05 and abs(errors).max() < 0.2


def test_a_process_that_learns_its_hyperparameters():
    model, rows = GPRegressor(RBF()), range(6)
    assert_allclose(
        estimated(model.fit(X, y))[:6], refitted(model, X, y, rows), atol=0.25
    )


@pytest.mark.parametrize(
    "model",
    [
        VariationalGaussianMixture(),
        VariationalGaussianMixture(2, prior=PRIOR),
        FactorAnalyzers(1, 2),
    ],
    ids=repr,
)
def test_a_variational_mixture(model):
    rows = range(0, 60, 6)
    expected = refitted(model, GROUPS, rows=rows)
    assert abs(np.mean(estimated(model.fit(GROUPS))[rows] - expected)) < 0.06


def test_a_row_that_is_a_cluster_by_itself_does_not_predict_itself():
    table = np.vstack([GROUPS[::5], [[900, -500]]])
    model = DirichletProcessMixture(concentration=1, prior=PRIOR, n_draws=250)
    expected = refitted(model, table, rows=[0, 12])
    assert_allclose(estimated(model.fit(table))[[0, 12]], expected, atol=0.15)
    assert model.score_samples(table)[12] > expected[1] + 2


@pytest.mark.parametrize(
    "model",
    [
        CoregionalGP(),
        CoKriging(),
        *(SparseConvolvedGP(n_inducing=24, approximation=x) for x in ("fitc", "pitc")),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_several_outputs_with_gaps(model):
    Y = np.column_stack([y, np.where(X[:, 1] > 1, np.nan, y + 9 * X[:, 1])])
    model.set_params(hyperparameters="maximize", max_iter=3).fit(X, Y)
    best, table = model._mixture.best, model._units.standardise(Y)
    condition, expected = model._mixture.objective.condition, []
    for row in range(len(X)):
        rest = np.arange(len(X)) != row
        others = condition(best.prior, best.noise, X=X[rest], Y=table[rest])
        expected.append(best.log_evidence - others.log_evidence)
    volumes = ~np.isnan(Y) @ np.log(model._units.scale)
    assert_allclose(estimated(model), expected - volumes, atol=1e-5)


def test_a_step_given_the_others_is_a_ratio_of_two_likelihoods():
    logs, first = rng.normal(0, 30, (9, 3)), np.isin(np.arange(9), [0, 5])
    transitions = rng.dirichlet(np.ones(3), 4)
    without = (logs * (np.arange(9) != t)[:, None] for t in range(9))
    totals = [forward(each, transitions, first).sum() for each in without]
    expected = forward(logs.copy(), transitions, first).sum() - totals
    assert_allclose(leave_one_out(logs, transitions, first), expected)


@pytest.mark.parametrize("model", [FiniteHMM(2), BayesianChangepoints()], ids=repr)
def test_a_series_scores_about_as_the_truth_does(model):
    errors = GROUPS - np.repeat([[0, 0], [700, 700]], 30, axis=0)
    truth = -np.sum((errors / 100) ** 2 / 2 + np.log(100 * np.sqrt(2 * np.pi)), axis=1)
    assert -0.3 < np.mean(estimated(model.fit(GROUPS)) - truth) < 0.05


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_wishart_processes_draws_average_to_its_predictive_density():
    times, Y = np.arange(30)[:, None], GROUPS[:30]
    model = WishartProcess(n_warmup=50, n_draws=100, n_chains=1).fit(times, Y)
    logs = model.to_arviz()["log_likelihood"]["Y"]
    found = np.log(np.exp(logs).mean(["chain", "draw"]))
    assert_allclose(found, model.log_predictive(times, Y), atol=0.1)


UNTIDY = [
    VariationalGaussianMixture(),
    FactorAnalyzers(1, 2),
    FiniteHMM(2),
    BayesianChangepoints(),
]


@pytest.mark.parametrize("model", UNTIDY, ids=repr)
def test_a_constant_column_hardly_moves_the_score(model):
    plain, padded = (estimated(model.fit(x)) for x in (GROUPS, np.c_[GROUPS, [5] * 60]))
    assert abs(np.mean(padded - plain)) < 0.2


def test_every_family_charges_about_the_same_for_a_wild_value():
    table = GROUPS.copy()
    table[10, 1] = 1e7
    assert np.ptp([estimated(model.fit(table))[10] for model in UNTIDY]) < 8


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_feature_of_one_row_does_not_predict_that_row():
    rng = np.random.default_rng(0)
    table = rng.normal((rng.random((40, 2)) < 0.5) @ rng.normal(0, 2, (2, 12)), 0.3)
    table[0] += rng.normal(0, 2, 12)
    model = LinearGaussianIBP(n_warmup=150, n_draws=100, n_chains=2)
    assert abs(estimated(model.fit(table))[0] - refitted(model, table, rows=[0])) < 2
