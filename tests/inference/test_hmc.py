import numpy as np
import pytest
from scipy.stats import kstest, loggamma, norm

from bayesnp.inference.mcmc.hmc import split_hamiltonian


def log_factor(x):
    """With N(0, 1) on x[0], this makes it N(1, 1/4), and x[1] log-gamma."""
    value = 4 * x[0] - 1.5 * x[0] ** 2 + 3 * x[1] - np.exp(x[1])
    return value, np.array([4 - 3 * x[0], 3 - np.exp(x[1])])


def test_exact_draws_stay_exact_and_move(sample_factor):
    rng, targets = np.random.default_rng(0), (norm(1, 0.5), loggamma(3))
    start = np.column_stack([t.rvs(3000 * sample_factor, rng) for t in targets])
    end = np.array([split_hamiltonian(rng, x, log_factor, 1, 0.7, 2)[0] for x in start])
    for target, before, after in zip(targets, start.T, end.T, strict=True):
        assert kstest(after, target.cdf).pvalue > 1e-3
        assert np.corrcoef(before, after)[0, 1] < 0.5


def test_the_gaussian_part_is_exact_at_any_step_size():
    rng = np.random.default_rng(0)
    _, acceptance = split_hamiltonian(
        rng, rng.normal(size=10_000), lambda x: (0.0, 0 * x), 10_000, 2.5, 7
    )
    assert acceptance == pytest.approx(1)


@pytest.mark.parametrize(("value", "slope"), [(np.nan, 0), (-1, np.nan)])
def test_a_trajectory_that_meets_nan_is_rejected(value, slope):
    def broken(x):
        return (value, slope * x) if x.any() else (0.0, 0 * x)

    point, acceptance = split_hamiltonian(
        np.random.default_rng(0), np.zeros(2), broken, 1, 0.1, 1
    )
    assert acceptance == 0
    assert not point.any()
