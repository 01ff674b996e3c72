"""Priors on a family's prior, which a sampler draws and a bound maximises.

The hyperparameters are one vector h of unbounded numbers. Its first few are scalars,
which move one at a time, with every cluster's parameters integrated out.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesnp.families.base import Columns, Family, Statistics, log_column
from bayesnp.families.product import Product, cut_statistics, side_by_side
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import by_method, glue
from bayesnp.numerics.jit import njit

# The least step of a search, in log units.
_STEP = 1 / 32
_LOG_STRENGTH_SD = 2.0


class Hyperprior:
    """A subclass is also a named tuple, whose ``start`` is a first h."""

    start: Array

    def family(self, h: Array) -> Family:
        """Return the family that has these hyperparameters."""
        raise NotImplementedError

    def log_conditional(self, stats: Statistics, h: Array, j: int) -> float:
        """Return log p(h | these clusters), but for terms that are free of hⱼ."""
        raise NotImplementedError

    def resample(self, rng: Rng, stats: Statistics, h: Array) -> None:
        """Move h in place, and keep its posterior given these clusters."""

    def log_resized(self, W: Array, h: Array, growth: float) -> float:
        """Return log p(θ, h), but for a constant, after a :meth:`resize` of both.

        W is the coefficients of θ before it. The Jacobian is included.
        """
        return 0.0

    def resize(self, h: Array, growth: float) -> None:
        """Move h in place, to suit covariances exp(``growth``) times as large."""

    # The rest is NumPy.

    def optimise(self, stats: Statistics, h: Array) -> None:
        """Move h in place, towards the mode of that posterior."""

    def log_density(self, h: Array, K: int) -> float:
        """Return what h adds to the bound of K clusters, which is at most 0."""
        return 0.0

    def log_background(self, X: Array) -> Array | None:
        """Return each row's log density as an outlier, if this prior needs any."""
        return None


family_at = by_method(Hyperprior.family, allocates=True)
resample = by_method(Hyperprior.resample, allocates=True)
log_resized = by_method(Hyperprior.log_resized, allocates=True)
resize = by_method(Hyperprior.resize)
_log_conditional = by_method(Hyperprior.log_conditional, allocates=True)
_strengthened = by_method(Columns.strengthened, allocates=True)


class _Base(NamedTuple):
    base: Any
    start: Array


class Fixed(_Base, Hyperprior):
    """A prior that is given. Its h is empty."""

    def family(self, h: Array) -> Family:
        return self.base


class Strengths(_Base, Hyperprior):
    """For independent columns: h holds the log of each prior's strength, N(0, 2²).

    A column on which the clusters agree gets a strong prior, and then hardly counts.
    """

    def family(self, h: Array) -> Family:
        strengths = np.empty(len(h))
        for d in range(len(h)):
            strengths[d] = math.exp(h[d])
        return _strengthened(self.base, strengths)

    def log_conditional(self, stats: Statistics, h: Array, j: int) -> float:
        log, strength = -((h[j] / _LOG_STRENGTH_SD) ** 2) / 2, math.exp(h[j])
        for k in range(len(stats.counts)):
            log += log_column(self.base, stats, k, j, strength)
        return log

    def resample(self, rng: Rng, stats: Statistics, h: Array) -> None:
        resample_scalars(rng, self, stats, h, len(h), 1)

    def optimise(self, stats: Statistics, h: Array) -> None:
        optimise_scalars(self, stats, h, len(h))

    def log_density(self, h: Array, K: int) -> float:
        return -float(h @ h) / _LOG_STRENGTH_SD**2 / 2

    def log_background(self, X: Array) -> Array | None:
        return self.base.log_background(X)


class _Pair(NamedTuple):
    first: Any
    second: Any
    base: Product
    start: Array


class Pair(_Pair, Hyperprior):
    """For a sampler's product of families. The first's h comes first."""

    def family(self, h: Array) -> Family:
        n, (_, _, width, first_shape, second_shape) = len(self.first.start), self.base
        first, second = family_at(self.first, h[:n]), family_at(self.second, h[n:])
        return Product(first, second, width, first_shape, second_shape)

    def resample(self, rng: Rng, stats: Statistics, h: Array) -> None:
        n, (top, bottom) = len(self.first.start), cut_statistics(self.base, stats)
        resample(self.first, rng, top, h[:n])
        resample(self.second, rng, bottom, h[n:])

    def log_resized(self, W: Array, h: Array, growth: float) -> float:
        return log_resized(self.first, W, h, growth)

    def resize(self, h: Array, growth: float) -> None:
        resize(self.first, h, growth)


def joined(hyperpriors: list[Hyperprior], parts: list[Array]) -> Hyperprior:
    """Return the one hyperprior of these blocks' rows, laid side by side."""
    first, *others = hyperpriors
    if not others:
        return first
    second = joined(others, parts[1:])
    product = side_by_side([build_family(x, x.start) for x in hyperpriors], parts)
    return Pair(first, second, product, np.append(first.start, second.start))


@njit
def build_family(hyperprior: Hyperprior, h: Array) -> Any:
    """Return the family that has these hyperparameters, quickly from Python too."""
    return family_at(hyperprior, h)


@glue
def resample_scalars(
    rng: Rng, hyperprior: Hyperprior, stats: Statistics, h: Array, n: int, n_alike: int
) -> None:
    """Make Metropolis steps, whose sizes vary widely so that none needs tuning.

    The first few of the n have the same conditional, which need not be computed again.
    """
    log = 0.0
    for j in range(n):
        if not 0 < j < n_alike:
            log = _log_conditional(hyperprior, stats, h, j)
        old = h[j]
        h[j] += math.exp(1.2 - 2.4 * rng.random()) * rng.standard_normal()
        proposed = _log_conditional(hyperprior, stats, h, j)
        if log - proposed < rng.standard_exponential():
            log = proposed
        else:
            h[j] = old


@njit
def optimise_scalars(
    hyperprior: Hyperprior, stats: Statistics, h: Array, n: int
) -> None:
    """Step each scalar up, or else down, by steps that double while they gain."""
    for j in range(n):
        best = _log_conditional(hyperprior, stats, h, j)
        for step in (_STEP, -_STEP):
            while abs(step) < 8:
                h[j] += step
                log = _log_conditional(hyperprior, stats, h, j)
                if not log > best:
                    h[j] -= step
                    break
                best, step = log, 2 * step
