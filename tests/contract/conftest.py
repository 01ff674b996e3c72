from functools import cache

import pytest
from numba import njit

from bayesnp.features.nonconjugate import custom
from bayesnp.gp import estimator
from bayesnp.sequences.factorial import sampler

_compile_once = cache(njit("f8(f8, f8)"))


def pytest_itemcollected(item):
    """Any warning is a fault here, but for those that such short fits must give."""
    short = "ignore::sklearn.exceptions.ConvergenceWarning"
    # joblib replaces a worker that has grown by compiling. As an error, its notice of
    # that would end the thread that hands out the work, and the fit would hang.
    replaced = "ignore:A worker stopped while some jobs were given"
    item.add_marker(pytest.mark.filterwarnings("error", short, replaced), append=False)


@pytest.fixture(autouse=True)
def _save_time(monkeypatch):
    """There are hundreds of fits, so each must not search or compile at length."""
    monkeypatch.setattr(custom, "njit", lambda *_, **__: _compile_once)
    monkeypatch.setattr(estimator, "_N_POINTS", {2000: 4})
    monkeypatch.setattr(estimator, "_FEW_ROWS", 0)
    monkeypatch.setattr(sampler, "_N_SEARCHES", 3)
