import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesnp.inference.chains.fingerprint import fingerprint
from bayesnp.kernels import RBF, Constant, Linear, Matern, Periodic
from bayesnp.kernels.periodogram import likely_periods
from bayesnp.kernels.starts import from_data

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 2)) * [1e3, 2e3]


@pytest.mark.parametrize(
    "kernel", [RBF(), Linear(), Constant() * Matern(), Linear() * RBF()], ids=repr
)
def test_what_is_left_out_gives_f_the_datas_variance(kernel):
    started = from_data(kernel, X.std(axis=0), 50.0)
    assert started.diag(X).mean() == pytest.approx(50, rel=0.05)


def test_typical_rows_start_at_a_correlation_of_one_over_e():
    logs = np.log(from_data(RBF(), X.std(axis=0), 1.0)(X))
    assert logs.mean() == pytest.approx(-1)


def test_what_is_given_or_fixed_stays():
    kernel = RBF(3.0) * Periodic(period=7, fixed="variance")
    found = from_data(kernel, X.std(axis=0), 50.0).parameters()
    assert_allclose([*found.values()], [3, 50, 1, 1, 7])


def test_a_checkpoint_takes_what_is_left_out_for_one():
    assert fingerprint(RBF()) == fingerprint(RBF(1.0, 1.0)) != fingerprint(RBF(2.0))


@pytest.mark.parametrize("is_even", [True, False])
@pytest.mark.parametrize("period", [4, 12, 52.18])
def test_a_period_stands_out_of_a_wandering_series(period, is_even):
    rng = np.random.default_rng(1)
    x = np.arange(400.0) if is_even else np.sort(rng.uniform(0, 400, 400))
    y = (
        0.3 * rng.normal(size=400).cumsum()
        + x / 10
        + 3 * np.sin(2 * np.pi * x / period)
    )
    y[100] = 1e3
    found = np.array(likely_periods(x, y, np.where(y < 1e3, 1, 1e-9)))
    assert np.abs(400 / found - 400 / period).min() < 0.1
