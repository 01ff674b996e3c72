import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from bayesnp.inference.approximate.optimise import maximise


def valley(point):
    return -rosen(point), -rosen_der(point)


def test_finds_the_top_of_a_curved_ridge():
    optimum = maximise(valley, np.zeros(4), np.full(4, 9), tol=1e-12, max_iter=500)
    assert_allclose(optimum.point, 1, atol=1e-4)


def test_reach_holds_bounds_and_frees():
    def bowl(point):
        return -np.sum((point - 5) ** 2), -2 * (point - 5)

    optimum = maximise(
        bowl, np.ones(3), np.array([0, 2, np.inf]), tol=1e-9, max_iter=50
    )
    assert_allclose(optimum.point, [1, 3, 5], atol=1e-5)


def test_a_steep_start_does_not_leap_onto_a_plateau():
    def cliff_then_plateau(point):
        fall, bump = 1e3 * np.exp(-8 * point), np.exp(-((point - 2) ** 2))
        return (bump - fall).sum(), 8 * fall - 2 * (point - 2) * bump

    optimum = maximise(
        cliff_then_plateau, np.zeros(1), np.full(1, 30), tol=1e-9, max_iter=100
    )
    assert_allclose(optimum.point, 2, atol=1e-2)


def test_stops_at_its_budget():
    assert maximise(valley, np.zeros(4), np.full(4, 9), tol=0, max_iter=3).n_iter == 3
