"""The weights' factors: which outputs share one, and in which form it costs least."""

import numpy as np

from bayesnp.kernels import Kernel
from bayesnp.multioutput.gprn.expansion import Expansion
from bayesnp.multioutput.gprn.factor import Factor, SpectralFactor
from bayesnp.multioutput.gprn.observations import Observations, Pattern
from bayesnp.numerics.arrays import Array

AnyFactor = Factor | SpectralFactor

# Up to so many rows, calls cost more than their arithmetic, and fewer are better.
_FEW_ROWS = 64
# A factor for each output of a pattern may hold this many numbers in all.
_MOST_SPLIT = 10**7


class Weights:
    """The prior of one node's weights, at the training rows.

    Attributes
    ----------
    groups : list of Pattern
        The rows and outputs of each factor. A spectral one has all the rows.
    """

    def __init__(self, data: Observations, kernel: Kernel, equal_noise: bool) -> None:
        self._data, self._kernel, self._equal_noise = data, kernel, equal_noise
        self._covariance = kernel(data.X)
        self._expansion = Expansion.whole(self._covariance)
        n, rank = self._expansion.features.shape
        self.groups: list[Pattern] = []
        self._is_spectral: list[bool] = []
        for rows, outputs in data.patterns:
            parts = [outputs] if equal_noise else list(outputs[:, None])
            size = len(parts) * len(rows) ** 2
            if is_spectral := (
                n <= _FEW_ROWS
                or (12 * rank + 4 * n) * rank**2 < size * len(rows)
                or (len(parts) > 1 and size > _MOST_SPLIT)
            ):
                rows, parts = np.arange(n), [outputs]
            self.groups += [Pattern(rows, part) for part in parts]
            self._is_spectral += [is_spectral] * len(parts)

    def factors(self, precision: Array, shift: Array, noise: Array) -> list[AnyFactor]:
        """Condition on sites, of shapes (n,) and (n, D), over each output's noise."""
        factors: list[AnyFactor] = []
        K, observed = self._covariance, self._data.observed
        for (rows, outputs), is_spectral in zip(
            self.groups, self._is_spectral, strict=True
        ):
            t, h = precision * observed[:, outputs[0]], shift.take(outputs, axis=1)
            own = noise[outputs[:1] if self._equal_noise else outputs]
            if is_spectral:
                factors.append(SpectralFactor(self._expansion, t, h, own))
            else:
                is_whole = len(rows) == len(K)
                prior = K.copy() if is_whole else K.take(rows, 0).take(rows, 1)
                factors.append(Factor(prior, t[rows] / own, h[rows] / own))
        return factors

    def moments(self, factors: list[AnyFactor]) -> Array:
        """Return the means and variances, in shape (2, n, D), with 0 at Y's gaps."""
        both = np.zeros((2, *self._data.Y.shape))
        for group, factor in zip(self.groups, factors, strict=True):
            block = group.block if len(self.groups) > 1 else group.rows
            both[0][block], both[1][block] = factor.mean, factor.variance
        both *= self._data.observed
        return both

    def gradient(self, factors: list[list[AnyFactor]]) -> Array:
        """Differentiate the bound by the kernel's ``theta``, given every node's."""
        if not len(self._kernel.theta):
            return np.zeros(0)
        total = np.zeros_like(self._covariance)
        for (rows, _), *own in zip(self.groups, *factors, strict=True):
            part = own[0].sensitivity()
            for factor in own[1:]:
                part += factor.sensitivity()
            if len(rows) == len(total):
                total += part
            else:
                total[np.ix_(rows, rows)] += part
        return self._kernel.gradient(total, self._data.X).theta
