"""How long these samplers run, and what they say if that is too short."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.fitting import estimator
from bayesnp.base.options import Count
from bayesnp.base.warning import warn
from bayesnp.features.settled import what_has_settled
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.sampler import Quantities, Sampler

# Four chains take about 20 seconds. The time is reckoned and never measured, so that a
# seed gives the same draws on any machine.
_CHAIN_MILLISECONDS, _LEAST_DRAWS = 5000, 250


@estimator
class FeatureSampling(SamplingOptions):
    """Draws until the chains agree, within a budget that the table's size sets."""

    _: KW_ONLY
    n_draws: Count | None = None

    def _sample_within(
        self, sampler: Sampler, data: Any, prior: Any, milliseconds: float
    ) -> None:
        """Sample, given the time of a sweep on a table this size with many features."""
        n_sweeps = int(_CHAIN_MILLISECONDS / milliseconds)
        budget = max(n_sweeps - type(self).n_warmup, _LEAST_DRAWS)
        self._budget = budget  # type: ignore[misc]
        self._sample(sampler, data, prior)

    def _say_what_has_settled(
        self,
        run: Run,
        predictions: str,
        features: str,
        means: Iterable[Quantities] = (),
    ) -> None:
        if message := what_has_settled(run, predictions, features, means):
            warn(message, ConvergenceWarning)
