import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone


@pytest.fixture(scope="session")
def finite_differences():
    """Central differences of a scalar function of an array."""

    def differentiate(function, point, step=1e-5):
        moves = step * np.eye(point.size).reshape(point.size, *point.shape)
        slopes = [function(point + move) - function(point - move) for move in moves]
        return np.reshape(slopes, point.shape) / (2 * step)

    return differentiate


@pytest.fixture(scope="session")
def assert_refused():
    """Check that a fit fails with this message, and leaves nothing behind."""

    def check(model, message, *data, **options):
        before = set(vars(model := clone(model).set_params(**options)))
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(*data)
        assert set(vars(model)) == before

    return check


@pytest.fixture
def peak_bytes():
    """Trace memory through the test, and give a way to read its peak so far."""
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
