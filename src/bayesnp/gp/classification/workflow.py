"""The workflow of a classifier."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax

from bayesnp.gp.estimator import check_dense_size
from bayesnp.gp.priors.base import Conditioned
from bayesnp.kernels import Kernel
from bayesnp.likelihoods.multinomial_probit import MultinomialProbit
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.workflow.draws import Draws, Observed, Parameter
from bayesnp.workflow.estimator import Conditional

#: The mean and the variance of f at some rows.
Moments = tuple[Array, Array]


class ClassificationWorkflow(Conditional):
    """A row's own f is integrated out: its probability is given all the other rows."""

    def _observed(self: Any) -> Observed:
        return Observed("y", 1.0 * self._codes, levels={0: pd.Index(self.classes_)})

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        kernels, problems = [], []
        for fit in self._fits:
            points, rest = self._draw_points(rng, fit.hyperposterior, n)
            models = fit.hyperposterior.models(points) if points else [(0, fit.kernel)]
            kernels.append([kernel for _, kernel in models])
            problems.append(self._moments(fit, points, n))
        rows = self._rows(rng, zip(*problems, strict=True))
        return rest._replace(parameters=self._by_problem(kernels), rows=rows)

    def _by_problem(self: Any, kernels: list[list[Kernel]]) -> dict[str, Parameter]:
        """Name each problem's draws, after its class if there are several."""
        found: dict[str, Parameter] = {}
        for name, draws in zip(self.classes_, kernels, strict=False):
            found |= self._kernel_parameters(draws, f"{name}: " * (len(kernels) > 1))
        return found

    def _moments(
        self: Any, fit: Any, points: list[Array], n: int
    ) -> Iterator[tuple[Moments, Moments]]:
        """Yield f's moments without each row's label and with it, for each draw."""
        posterior = fit.hyperposterior
        if points:
            yield from (_both(each.conditioned) for each in posterior.fits(points))
            return
        both = np.array(_both(posterior.prior.condition(posterior.sites)))
        if fit.active is not None:  # The other rows are not in the fit at all.
            own, both = both, np.array([fit.mixture.marginals(self._inputs)] * 2)
            both[..., fit.active] = own
        yield from repeat(tuple(both), n)

    def _rows(
        self: Any, rng: Rng, draws: Iterable[Sequence[tuple[Moments, Moments]]]
    ) -> Iterator[tuple[Array, NDArray]]:
        for problems in draws:
            left_out, fitted = map(self._class_logs, zip(*problems, strict=True))
            yield left_out[range(len(left_out)), self._codes], _choose(rng, fitted)

    def _class_logs(self: Any, problems: Sequence[Moments]) -> Array:
        """Return each class's log probability, (n, C), from each problem's moments."""
        if isinstance(likelihood := self._likelihood, MultinomialProbit):
            moments = np.reshape(problems, (2, likelihood.n_classes, -1))
            return likelihood.log_probabilities(*moments)
        signs = [1.0] if len(problems) > 1 else [-1.0, 1.0]
        logs = [likelihood.log_predictive(s, *each) for each in problems for s in signs]
        return log_softmax(np.transpose(logs), axis=1)

    def _simulate_y(self: Any, rng: Rng, X: ArrayLike, n: int) -> NDArray:
        check_dense_size(len(rows := self._read(X)), "Draw at fewer rows.")
        problems = [
            rng.permutation(np.vstack([f for _, f in fit.mixture.draw(rng, rows, n)]))
            for fit in self._fits
        ]
        draws = zip(*problems, strict=True)
        logs = (self._class_logs([(f, 0 * f) for f in each]) for each in draws)
        return self.classes_[[_choose(rng, each) for each in logs]]


def _both(conditioned: Conditioned) -> tuple[Moments, Moments]:
    return conditioned.left_out(), (conditioned.mean, conditioned.marginal_variance())


def _choose(rng: Rng, logs: Array) -> Indices:
    return np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)
