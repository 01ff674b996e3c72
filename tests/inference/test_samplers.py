import pickle

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy.stats import kstest, loggamma
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference import gibbs, hamiltonian_monte_carlo, metropolis
from bayesnp.inference.mcmc import steps
from bayesnp.inference.mcmc.adaptation import Steps

SHORT = {"n_warmup": 100, "n_draws": 300, "n_chains": 2}


@njit
def log_density(x):
    """x[0] is log-gamma with shape 3, and x[1] is N(x[0], 1)."""
    return 3 * x[0] - np.exp(x[0]) - (x[1] - x[0]) ** 2 / 2


@njit
def gradient(x):
    return np.array([3 - np.exp(x[0]) + x[1] - x[0], x[0] - x[1]])


@njit
def conditional(rng, x, i):
    """Of two standard normals with a correlation of 0.6."""
    return 0.6 * x[1 - i] + 0.8 * rng.standard_normal()


def least_p_value(step, n, density=log_density):
    """Exact draws must still be exact after a right move, and must have moved."""
    rng = np.random.default_rng(0)
    start = loggamma(3).rvs(n, rng)[:, None] + [0, 1] * rng.normal(size=(n, 1))
    given = steps.Target(density, gradient, 10, 3), None, Steps.start(np.r_[0.5, 0.8])
    end = np.array([step(rng, steps.State(x, 0), *given).theta for x in start])
    assert np.corrcoef(start[:, 0], end[:, 0])[0, 1] < 0.6
    first, second = kstest(end[:, 0], loggamma(3).cdf), kstest(end @ [-1, 1], "norm")
    return min(first.pvalue, second.pvalue)


def test_moves_leave_the_target_invariant(sample_factor):
    for step in steps.metropolis_step, steps.hamiltonian_step:
        assert least_p_value(step, 2000 * sample_factor) > 1e-3


def test_that_test_sees_a_wrong_term():
    wrong = steps.metropolis_step, 2000, lambda x: log_density(x) + 0.5 * x[0]
    assert least_p_value(*wrong) < 1e-6


def test_gibbs_gives_the_joint_of_its_conditionals():
    draws = gibbs(conditional, [5, -5], thin=3).draws
    assert np.cov(draws.T) == pytest.approx(np.array([[1, 0.6], [0.6, 1]]), abs=0.08)


@pytest.mark.parametrize(
    ("sample", "functions"),
    [
        (metropolis, [log_density]),
        (hamiltonian_monte_carlo, [log_density, gradient]),
        (gibbs, [conditional]),
    ],
)
def test_compiled_and_python_chains_are_the_same(sample, functions):
    options = SHORT if sample is gibbs else SHORT | {"step_size": 0.4, "thin": 8}
    options |= {"n_steps": 2} if len(functions) == 2 else {}
    compiled = sample(*functions, [1, 1], **options)
    plain = sample(*(each.py_func for each in functions), [1, 1], **options)
    assert compiled.draws[:50] == pytest.approx(plain.draws[:50], abs=1e-6)
    assert compiled._run.sampler.compiled


@pytest.mark.parametrize("method", ["Metropolis", "Hamiltonian"])
def test_warm_up_learns_unlike_scales(method):
    std = np.array([1e-3, 10])
    functions = [lambda x: -((x / std) ** 2).sum() / 2, lambda x: -x / std**2]
    if method == "Metropolis":
        chains, wanted = metropolis(functions[0], [0, 0], n_chains=2), 0.3
    else:
        chains, wanted = hamiltonian_monte_carlo(*functions, [0, 0], n_chains=2), 0.8
    assert chains.draws.std(axis=0) == pytest.approx(std, rel=0.1)
    assert chains.acceptance_rate == pytest.approx(wanted, abs=0.12)
    assert chains.diagnostics()["ess_bulk"].min() > 400


def test_more_draws_continue_exactly():
    whole = metropolis(log_density, [1, 1], n_draws=600)
    halves = metropolis(log_density, [1, 1], n_draws=300).sample_more(300)
    assert (whole.draws == halves.draws).all()


def test_chains_in_separate_modes_warn():
    with pytest.warns(ConvergenceWarning, match="disagree"):
        chains = metropolis(lambda x: -((abs(x) - 50) ** 2), [[-50], [50]], **SHORT)
    means = chains.trace_["theta"].mean("draw").values.ravel()
    assert means == pytest.approx([-50, 50], abs=1)


def test_chains_that_never_move_warn():
    with pytest.warns(ConvergenceWarning, match="never moved"):
        metropolis(lambda x: -x @ x, [0, 0], step_size=1e6, **SHORT)


@pytest.mark.parametrize("prepare", [lambda function: function, njit])
def test_nan_is_named(prepare):
    with pytest.raises(ValueError, match="returned NaN"):
        metropolis(prepare(lambda x: -x[0] if x[0] > 0 else np.nan), [1])


def test_nan_in_a_gradient_or_a_conditional_is_named():
    with pytest.raises(ValueError, match="gradient returned NaN"):
        hamiltonian_monte_carlo(lambda x: -x @ x, lambda x: np.where(x, np.nan, 0), [0])
    with pytest.raises(ValueError, match="conditional returned NaN"):
        gibbs(lambda rng, x, i: np.nan, [0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [-1]}, "Start inside"),
        ({"start": [[1], [2]]}, "each of 4 chains"),
        ({"start": [np.nan]}, "start has NaN"),
        ({"start": [1], "step_size": 0}, "step_size"),
        ({"start": [1], "thin": 0}, "thin"),
        ({"start": [1], "n_draws": 10**9}, "past the limit"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        metropolis(lambda x: -x[0] if x[0] > 0 else -np.inf, **options)


def bell(x):
    return -x @ x / 2


def test_pickled_chains_continue_exactly():
    chains = hamiltonian_monte_carlo(bell, np.negative, [0, 0], **SHORT)
    restored = pickle.loads(pickle.dumps(chains))
    assert (restored.sample_more(5).draws == chains.sample_more(5).draws).all()


@pytest.mark.parametrize("pack", [pd.Series, list, np.squeeze])
def test_a_gradient_may_be_any_array_like(pack):
    ours, usual = (
        hamiltonian_monte_carlo(bell, slope, 0, n_steps=3, **SHORT)
        for slope in (lambda x: pack(-x), np.negative)
    )
    assert (ours.draws == usual.draws).all()


def test_a_conditional_that_returns_an_array_is_named():
    with pytest.raises(ValueError, match="conditional must return one number"):
        gibbs(lambda rng, x, i: rng.normal(x), [0, 0])
