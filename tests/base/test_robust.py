import numpy as np
import pytest

from bayesnp.base.robust import robust_units, wild_values

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("tame", "wild"),
    [
        (RNG.normal(size=1000), [12, -1.7e308]),
        (RNG.normal(size=6), [9999]),
        (RNG.normal(size=80), [-999] * 20),
        (np.arange(100) % 25 == 0, [9999]),
        (np.r_[np.zeros(70), RNG.exponential(size=30)], []),
        (np.repeat([10, 11, 50, 51, 100], 60), []),
    ],
)
def test_wild_values_are_found_and_set_no_scale(tame, wild):
    X = np.r_[wild, np.nan, tame][:, None]
    assert np.flatnonzero(wild_values(X)).tolist() == [*range(len(wild))]
    assert robust_units(X).scale == pytest.approx(np.std(tame))
