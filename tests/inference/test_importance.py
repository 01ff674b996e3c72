import numpy as np
import pytest
from numba import njit
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference import (
    annealed_importance_sampling,
    importance_sampling,
    rejection_sampling,
)


@njit
def log_density(x):
    """An unnormalised Beta(8, 4)."""
    return 7 * np.log(x[0]) + 3 * np.log(1 - x[0]) if 0 < x[0] < 1 else -np.inf


@njit
def propose(rng):
    return rng.random(1)


@njit
def log_proposal(x):
    return 0.0 if 0 <= x[0] <= 1 else -np.inf


COMPILED = log_density, propose, log_proposal
PLAIN = tuple(function.py_func for function in COMPILED)
LOG_EVIDENCE, LOG_PEAK = special.betaln(8, 4), 7 * np.log(0.7) + 3 * np.log(0.3)
METHODS = {
    "rejection": lambda *f, **options: rejection_sampling(*f, LOG_PEAK, **options),
    "importance": importance_sampling,
    "annealed": lambda *f, **options: annealed_importance_sampling(
        *f, n_temperatures=10, **options
    ),
}


def gaussian(d, std):
    """A narrow Gaussian with an integral of std^d, and a standard normal proposal."""
    constant = d / 2 * np.log(2 * np.pi)
    return (
        lambda x: -(x @ x) / (2 * std**2) - constant,
        lambda rng: rng.standard_normal(d),
        lambda x: -(x @ x) / 2 - constant,
    )


def test_accepted_draws_follow_the_target():
    result = rejection_sampling(*COMPILED, LOG_PEAK, n_draws=50_000)
    assert stats.kstest(result.draws[:, 0], stats.beta(8, 4).cdf).pvalue > 1e-3


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_the_evidence_is_right_and_so_is_its_standard_error(method, sample_factor):
    seeds = range(200 * sample_factor)
    runs = [method(*COMPILED, n_draws=500, random_state=seed) for seed in seeds]
    ratios = np.exp([run.log_evidence - LOG_EVIDENCE for run in runs])
    # Rejection stops at a count of successes, which biases its rate by under 1 / 500.
    assert abs(ratios.mean() - 1) < 4 * stats.sem(ratios) + 1 / 500
    errors = [run.standard_error for run in runs]
    assert np.mean(errors) == pytest.approx(ratios.std(), rel=0.2)


@pytest.mark.parametrize("name", ["importance", "annealed"])
def test_estimates_are_right_and_so_are_their_standard_errors(name):
    runs = [METHODS[name](*COMPILED, n_draws=500, random_state=k) for k in range(100)]
    means, errors = np.transpose([run.estimate(lambda x: x[0]) for run in runs])
    assert stats.kstest((means - 8 / 12) / errors, "norm").pvalue > 1e-3


def test_the_effective_size_matches_its_closed_form():
    share = np.exp(2 * LOG_EVIDENCE - special.betaln(15, 7))
    result = importance_sampling(*COMPILED, n_draws=100_000)
    assert result.effective_size == pytest.approx(100_000 * share, rel=0.02)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_compiled_and_python_draws_are_the_same(method):
    compiled, plain = method(*COMPILED, n_draws=300), method(*PLAIN, n_draws=300)
    assert compiled.draws == pytest.approx(plain.draws)
    assert compiled.log_evidence == pytest.approx(plain.log_evidence)


def test_annealing_succeeds_where_the_weights_collapse():
    with pytest.warns(ConvergenceWarning, match="weights have collapsed"):
        importance_sampling(*gaussian(5, 0.1))
    result = annealed_importance_sampling(*map(njit, gaussian(5, 0.1)), n_draws=500)
    assert abs(result.log_evidence - 5 * np.log(0.1)) < 4 * result.standard_error < 0.4
    with pytest.warns(ConvergenceWarning, match="Raise n_temperatures"):
        annealed_importance_sampling(*gaussian(5, 0.1), n_temperatures=3)


@pytest.mark.parametrize("functions", [COMPILED, PLAIN])
def test_an_envelope_that_is_too_low_or_too_high_is_named(functions):
    with pytest.raises(ValueError, match="envelope is too low"):
        rejection_sampling(*functions, LOG_PEAK - 0.01)
    with pytest.raises(ValueError, match="Only 0 of 100 proposals"):
        rejection_sampling(*functions, 50, max_proposals=100)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_nan_is_named(method):
    with pytest.raises(ValueError, match="log_density returned NaN at"):
        method(lambda x: -9.0 if x[0] < 0.9 else np.nan, *PLAIN[1:])


def test_a_proposal_that_misses_or_contradicts_itself_is_named():
    with pytest.raises(ValueError, match="Every importance weight is zero"):
        importance_sampling(log_density, lambda rng: 2 + rng.random(), lambda x: 0)
    with pytest.raises(ValueError, match="a point that propose drew"):
        importance_sampling(log_density, lambda rng: 2.0, log_proposal)
