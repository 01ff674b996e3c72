import numpy as np
import pytest
from sklearn.base import clone

from bayesnp.base import progress
from bayesnp.gp import GPClassifier, GPRegressor
from bayesnp.mixtures import FactorAnalyzers, VariationalGaussianMixture
from bayesnp.multioutput import IndependentGPs

X = np.random.default_rng(0).normal(size=(30, 3))
y = np.sin(X[:, 0]) + X[:, 1] > 0


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)


def last_line(capsys):
    [line] = capsys.readouterr().err.split("\n")[:-1]
    return line.split("\r")[-1]


@pytest.mark.parametrize(
    "model",
    [
        GPRegressor(hyperparameters="maximize"),
        VariationalGaussianMixture(2),
        FactorAnalyzers(1),
    ],
)
def test_the_counter_ends_at_the_number_of_steps(model, capsys):
    quiet = clone(model).fit(X, y)
    assert capsys.readouterr().err == ""
    clone(model).set_params(progress=True).fit(X, y)
    name, count, *_ = last_line(capsys).split()
    assert name == f"{type(model).__name__}:"
    assert int(count) == pytest.approx(quiet.n_iter_, abs=1)


def test_fits_within_a_fit_share_one_counter(capsys):
    model = IndependentGPs(hyperparameters="maximize", progress=True)
    model.fit(X[:, :1], X[:, 1:])
    steps = sum(each.n_iter_ for each in model.estimators_)
    assert int(last_line(capsys).split()[1]) == pytest.approx(steps, abs=2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_counter_ends_before_a_sampler_begins(capsys):
    GPClassifier(inference="mcmc", n_warmup=2, n_draws=3, progress=True).fit(X, y)
    counter, bar, _ = capsys.readouterr().err.split("\n")
    assert "steps" in counter
    assert "5/5" in bar
