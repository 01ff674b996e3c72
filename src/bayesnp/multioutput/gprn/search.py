"""Maximising the bound: sweeps over the factors, inside steps of the hyperparameters.

Variational EM would hold the factors still while a kernel moves, which pins the kernel
to the functions fitted under the old one. Here the factors are solved again at each
trial point, so L-BFGS maximises a bound from which they have been collapsed.
"""

from contextlib import suppress
from functools import partial

import numpy as np

from bayesnp.inference.approximate.optimise import maximise
from bayesnp.multioutput.gprn.hyperparameters import Hyperparameters, VariancePrior
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.multioutput.gprn.variational import Approximation, Bound, Moments
from bayesnp.numerics.arrays import Array

_FIRST_SWEEPS, _SWEEPS_PER_STEP = 10, 4
# Rescaling or rotating the nodes against the weights barely changes the fit, so plain
# sweeps creep along those ridges.
_MOMENTUM = 0.9
# How far the log of a hyperparameter may move in one round of L-BFGS.
_REACH = 10.0


class _OutOfSweeps(Exception):
    """The search has used its budget."""


class Search:
    """One ascent from one start. A trial that lowers the bound is discarded.

    Attributes
    ----------
    best : Approximation
    history : list of float
        The bound of ``best`` after each sweep.
    converged : bool
        Whether the bound levelled off within ``max_sweeps``.
    """

    def __init__(
        self, data: Observations, prior: VariancePrior, tol: float, max_sweeps: int
    ) -> None:
        self.data, self.prior, self.tol, self.max_sweeps = data, prior, tol, max_sweeps
        self.history: list[float] = []
        self.converged = False

    def run(self, hyper: Hyperparameters, start: Moments, free: np.ndarray) -> None:
        """Fit the factors, and the hyperparameters that the mask ``free`` picks."""
        with suppress(_OutOfSweeps):
            bound = Bound(self.data, hyper, self.prior)
            self._settle(bound, start, _FIRST_SWEEPS, self.tol / 10)
            gain = np.inf
            while gain > self.tol:
                before = self.best.bound
                maximise(
                    partial(self._collapsed, self.best.hyper),
                    np.zeros(len(free)),
                    _REACH * free,
                    tol=self.tol / 10,
                    max_iter=self.max_sweeps,
                )
                gain = self.best.bound - before
            self.converged = True

    def hold(self, hyper: Hyperparameters, start: Moments) -> None:
        """Fit the nodes and the weights alone."""
        with suppress(_OutOfSweeps):
            bound = Bound(self.data, hyper, self.prior, hold_noise=True)
            self._settle(bound, start, self.max_sweeps + 1, self.tol / 10)
            self.converged = True

    def _collapsed(self, origin: Hyperparameters, step: Array) -> tuple[float, Array]:
        bound = Bound(self.data, origin.moved(step), self.prior)
        q = self._settle(
            bound, self.best.moments, _SWEEPS_PER_STEP, self.tol / 10, self.best.bound
        )
        return q.bound, bound.gradient(q)

    def _settle(
        self,
        bound: Bound,
        start: Moments,
        n_sweeps: int,
        tol: float,
        rival: float | None = None,
    ) -> Approximation:
        """Sweep until the gain is below ``tol``, or small beside the rival's gap."""
        q = self._sweep(bound, start)
        last, momentum = q.moments, 0.0
        for _ in range(n_sweeps - 1):
            trial = self._sweep(bound, _beyond(last, q.moments, momentum))
            if (gain := trial.bound - q.bound) < 0 and momentum:
                momentum = 0.0
                continue
            last, q, momentum = q.moments, trial, _MOMENTUM
            if gain < tol or (rival is not None and gain < abs(q.bound - rival) / 10):
                break
        return q

    def _sweep(self, bound: Bound, start: Moments) -> Approximation:
        if len(self.history) >= self.max_sweeps:
            raise _OutOfSweeps
        q = bound.sweep(start)
        if not self.history or q.bound > self.history[-1]:
            self.best: Approximation = q
        self.history.append(self.best.bound)
        return q


def _beyond(last: Moments, now: Moments, momentum: float) -> Moments:
    return now._replace(
        nodes=now.nodes + momentum * (now.nodes - last.nodes),
        weights=now.weights + momentum * (now.weights - last.weights),
        precisions=now.precisions * (now.precisions / last.precisions) ** momentum,
    )
