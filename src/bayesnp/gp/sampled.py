"""What ``hyperparameters="nuts"`` adds to an exact model."""

from abc import abstractmethod
from typing import Any

import numpy as np

from bayesnp.base.workers import one_thread
from bayesnp.gp.estimator import GaussianProcess
from bayesnp.gp.hyperposterior import Hyperposterior
from bayesnp.gp.inference import nuts
from bayesnp.gp.posterior import Mixture
from bayesnp.inference.approximate.hyperparameters import Mode
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Draws

# Predictions average over so many evenly spaced draws, each of which keeps a matrix.
_MOST_DRAWS, _FEWEST_DRAWS, _MAX_ENTRIES = 200, 4, 2**25


class SampledProcess(GaussianProcess, SamplingOptions):
    """Replaces the few weighted points by draws of the hyperparameters."""

    @abstractmethod
    def _use(self, mixture: Mixture) -> None:
        """Predict from this mixture from now on."""

    def _sample_hyperparameters(
        self, mode: Mode | None, has_offset: bool = False
    ) -> None:
        # If every parameter is fixed, or y is flat, there is nothing to draw.
        if self.hyperparameters != "nuts" or mode is None or not len(mode.z):
            return
        self._mode = mode
        self._sample(nuts.sampler(mode, has_offset), *nuts.identity(mode))

    def _most_draws(self, data: Any) -> int:
        """A draw by NUTS factorises several matrices."""
        if self.hyperparameters != "nuts":
            return super()._most_draws(data)
        return int(np.clip(25_000 // len(data[0]), 250, 1000))

    def _summarise(self, run: Run) -> None:
        draws = np.concatenate(run.trace()["whitened"])
        size = self._mode.fit.conditioned.prior.n_basis
        n = min(
            len(draws), np.clip(_MAX_ENTRIES // size**2, _FEWEST_DRAWS, _MOST_DRAWS)
        )
        chosen = draws[np.linspace(0, len(draws) - 1, n).astype(int)]
        with one_thread():
            fits = ((1 / n, nuts.model_at(self._mode, x)[2]) for x in chosen)
            self._use(self._mixture(fits))

    def _draw_points(
        self, rng: Rng, posterior: Hyperposterior, n: int
    ) -> tuple[list[Array], Draws]:
        if self._run is None:
            return super()._draw_points(rng, posterior, n)
        chains, mode = self._run.trace()["whitened"], self._mode
        each = min(chains.shape[1], max(n // len(chains), 1))
        draws = np.concatenate(chains[:, np.arange(each) * chains.shape[1] // each])
        return [*map(mode.prior.point, mode.z + draws @ mode.root)], Draws(
            {}, (), len(chains)
        )

    def _forget_draws(self) -> None:
        super()._forget_draws()
        self.__dict__.pop("_mode", None)
