"""Maximising an evidence from its gradient."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from bayesnp.base.progress import count_step
from bayesnp.numerics.arrays import Array

Objective = Callable[[Array], tuple[float, Array]]

# Bounded coordinates are logarithms. A longer step tends to end on a plateau.
_LONGEST_STEP = 5.0


class Optimum(NamedTuple):
    """Where a search ended, and after how many iterations."""

    point: Array
    n_iter: int


def maximise(
    objective: Objective, start: Array, bounds: Array, *, tol: float, max_iter: int
) -> Optimum:
    """Maximise from ``start`` by L-BFGS-B, until a step promises less than ``tol``.

    The objective returns a value and its gradient. Each coordinate stays within its
    ``bounds`` of the start: zero holds it still, and infinity frees it. Adding a
    constant to the objective, as a change of units does, changes nothing.
    """
    if not (bounds > 0).any():
        return Optimum(start, n_iter=0)
    best, n_iter = _Visit(start, *objective(start)), 0
    while n_iter < max_iter:
        optimise = _Search(objective, best, start, bounds, tol)
        optimise.run(max_iter - n_iter)
        gain, best = optimise.best.value - best.value, optimise.best
        n_iter += max(optimise.n_iter, 1)
        # Unless it ended on level ground, its idea of the curvature had gone wrong.
        if optimise.is_level or gain < tol:
            break
    return Optimum(best.point, n_iter)


class _Stop(Exception):
    """The step on offer is not worth an evaluation."""


class _Visit(NamedTuple):
    point: Array
    value: float
    gradient: Array


class _Search:
    """One run of L-BFGS-B, which sees a loss in scaled offsets from its first point."""

    def __init__(
        self,
        objective: Objective,
        first: _Visit,
        centre: Array,
        bounds: Array,
        tol: float,
    ) -> None:
        self.objective, self.tol = objective, tol
        self.free, self.bounded = bounds > 0, np.isfinite(bounds)
        # Within bounds, L-BFGS-B's first step is the whole gradient, which can leap
        # onto a plateau. In these units that step is at most one.
        self.unit = max(1.0, float(np.linalg.norm(first.gradient[self.free]))) ** -0.5
        ends = centre - first.point + np.array([-bounds, bounds])
        self.bounds = Bounds(*ends[:, self.free] / self.unit)
        self.first = self.best = self.latest = self.accepted = first
        self.n_iter, self.is_level = 0, False

    def run(self, max_iter: int) -> None:
        with suppress(_Stop):
            minimize(
                self._loss,
                np.zeros(self.free.sum()),
                jac=True,
                method="L-BFGS-B",
                bounds=self.bounds,
                callback=self._accept,
                options={"maxiter": max_iter, "ftol": 0.0, "gtol": 0.0, "maxcor": 20},
            )

    def _loss(self, offset: Array) -> tuple[float, Array]:
        point = self.first.point.copy()
        point[self.free] += self.unit * offset
        self._vet(point - self.accepted.point)
        self.latest = (
            _Visit(point, *self.objective(point)) if offset.any() else self.first
        )
        if self.latest.value > self.best.value:
            self.best = self.latest
        gradient = self.unit * self.latest.gradient[self.free]
        return self.first.value - self.latest.value, -gradient

    def _vet(self, step: Array) -> None:
        if (abs(step[self.bounded]) > _LONGEST_STEP).any():
            raise _Stop
        # Judging a step by its promise, not its outcome, spares the line search
        # from hunting for gains that are below the objective's own error.
        if self.n_iter and self.accepted.gradient @ step < self.tol:
            self.is_level = self.latest is self.accepted
            raise _Stop

    def _accept(self, offset: Array) -> None:
        self.accepted = self.latest
        self.n_iter += 1
        count_step()
