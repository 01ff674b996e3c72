"""How long these samplers run."""

from typing import Any

from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.sampler import Sampler

# Four chains take about 20 seconds. The time is reckoned and never measured, so that a
# seed gives the same draws on any machine.
_CHAIN_MILLISECONDS, _LEAST_DRAWS = 5000, 250


class FeatureSampling(SamplingOptions):
    """Draws until the chains agree, within a budget that the table's size sets."""

    def _sample_within(
        self, sampler: Sampler, data: Any, prior: Any, milliseconds: float
    ) -> None:
        """Sample, given the time of a sweep on a table this size with many features."""
        n_sweeps = int(_CHAIN_MILLISECONDS / milliseconds)
        budget = max(n_sweeps - type(self).n_warmup, _LEAST_DRAWS)
        self._budget = budget  # type: ignore[misc]
        self._sample(sampler, data, prior)
