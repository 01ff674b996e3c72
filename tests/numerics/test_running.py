import numpy as np
import pytest

from bayesnp.numerics.running import running_median


@pytest.mark.parametrize(
    ("window", "expected"),
    [(3, [9, 2, 7, 3, 7]), (4, [9, 9, 7, 7, 7]), (9, [3, 7, 3, 7, 3])],
)
def test_the_ends_are_mirrored_even_for_a_long_window(window, expected):
    assert running_median(np.array([1.0, 9, 2, 7, 3]), window).tolist() == expected
