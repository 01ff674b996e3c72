"""The interface of an observation family, and the arrays that it works on."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.dispatch import by_method, in_loop

SCREEN_ROWS = 8


class Statistics(NamedTuple):
    """The sufficient statistics of K groups of rows. They add up over rows."""

    counts: Array  # (K,)
    sums: Array  # (K, ·, ·), of s(x)

    def take(self, index: Any) -> Self:
        """Return those of some groups."""
        return type(self)(self.counts[index], self.sums[index])

    def plus(self, other: Self) -> Self:
        """Return those of each group joined to its counterpart."""
        return type(self)(self.counts + other.counts, self.sums + other.sums)

    def times(self, weights: float | Array) -> Self:
        """Return those of the same rows, counted so many times, in all or by group."""
        sums = np.reshape(weights, (-1, 1, 1)) * self.sums
        return type(self)(weights * self.counts, sums)


class Parameters(NamedTuple):
    """K densities. Each log density is a constant plus a term in x."""

    log_constants: Array  # (K,)
    coefficients: Array  # (K, ·, ·)

    def take(self, index: Any) -> Self:
        """Return some of the densities."""
        return type(self)(self.log_constants[index], self.coefficients[index])


_Groups = TypeVar("_Groups", Statistics, Parameters)


class Clusters(NamedTuple):
    """K groups of rows with their parameters integrated out, ready to predict."""

    counts: Array  # (K,)
    log_marginals: Array  # (K,)
    #: The statistics' sums, in the form that ``prepare`` gave them. (K, ·, ·)
    posteriors: Array
    #: What is slow to compute of each posterior's normaliser. (K,)
    log_normalisers: Array
    #: The predictive's constant, for a row outside the cluster and one inside. (K, 2)
    log_constants: Array
    #: Room for one row, since hot loops must not allocate.
    scratch: Array


class Options(NamedTuple):
    """What a model tells a family, besides the training rows and any prior."""

    #: From the rows to a default ``NormalInverseWishart``.
    gaussian_prior: Any = None
    #: Each symbol's default.
    pseudo_count: float = 1.0
    n_symbols: int | None = None
    order: Any = None
    dof: Any = None
    #: Whether the rows are in order of time.
    is_series: bool = False


class Family:
    """A likelihood and its prior. A subclass is also a named tuple, of that prior.

    Row t of ``rows`` is an encoded observation, which begins with NaN if it is missing.
    If only some entries are, densities integrate them out, and a Gaussian's row has NaN
    there until it is augmented. numba compiles the first part of this interface into
    the loops that call it.
    """

    def shape(self) -> tuple[int, int]:
        """Return the shape of s(x)."""
        raise NotImplementedError

    def parameter_shape(self) -> tuple[int, int]:
        """Return the shape of one draw's coefficients."""
        raise NotImplementedError

    def add(self, sums: Array, k: int, rows: Array, t: int, weight: float) -> None:
        """Add weight · s(x) to ``sums[k]``."""
        raise NotImplementedError

    def log_marginal(self, stats: Statistics, k: int) -> float:
        """Return the log density of group k's rows, with θ integrated out."""
        raise NotImplementedError

    def sample_parameters(
        self, rng: Rng, stats: Statistics, k: int, out: Array
    ) -> float:
        """Draw θ given group k. Write its coefficients, and return its constant."""
        raise NotImplementedError

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        """Return log p(x | θₖ)."""
        raise NotImplementedError

    def log_stretch(
        self, theta: Parameters, k: int, rows: Array, start: int, stop: int
    ) -> float:
        """Return the sum of that over some rows, but for the missing."""
        return sum_log_densities(self, theta, k, rows, start, stop)

    def prepare(self, clusters: Clusters, k: int) -> None:
        """Make cluster k ready to predict, from its count and its plain sums."""

    def log_predictive(
        self, clusters: Clusters, k: int, rows: Array, t: int, inside: int
    ) -> float:
        """Return log p(x | cluster k's other rows). ``inside`` is 1 if it holds x."""
        raise NotImplementedError

    def write_screen(
        self, clusters: Clusters, k: int, log_weight: float, screen: Array
    ) -> None:
        """Write what ``screen_row`` needs of cluster k, in that column of ``screen``.

        With a cluster in each column, a loop over them can vectorise.
        """

    def screen_row(
        self,
        clusters: Clusters,
        screen: Array,
        rows: Array,
        t: int,
        floor: float,
        out: Array,
    ) -> None:
        """Write above 0 wherever log weight + log p(x | k) may pass the floor."""
        for k in range(len(out)):
            out[k] = 1.0

    def update(
        self, clusters: Clusters, k: int, rows: Array, t: int, sign: int
    ) -> float:
        """Add x to cluster k, or remove it, and return log p(x | its other rows).

        The cluster's count has changed already.
        """
        raise NotImplementedError

    def add_expected(
        self, theta: Parameters, sums: Array, k: int, rows: Array, t: int, share: float
    ) -> None:
        """Add share · s(x), averaged over any mixing scale and gaps given θₖ."""
        add(self, sums, k, rows, t, share)

    def augment(self, rng: Rng, theta: Parameters, k: int, rows: Array, t: int) -> None:
        """Draw those in place, so that the row is conjugate."""

    # The rest is NumPy.

    def n_lags(self) -> int:
        """Return how many earlier steps a row holds."""
        return 0

    def check(self, X: Array) -> None:
        """Refuse observations that the family cannot give."""

    def encode(self, X: Array, first: Mask | None = None) -> Array:
        """Return the rows for X. ``first`` marks the steps that begin sequences."""
        return np.ascontiguousarray(X)

    def log_tail(self, X: Array) -> Array:
        """Return what each log predictive lacks, where ``encode`` had to clip."""
        return np.zeros(len(X))

    def mean_parameters(self, stats: Statistics) -> Parameters:
        """Return θ at the centre of each posterior."""
        raise NotImplementedError

    def expected_parameters(self, stats: Statistics) -> Parameters:
        """Return those whose "log density" is E log p(x | θ), for variational Bayes."""
        raise NotImplementedError

    def log_likelihood(self, theta: Parameters, stats: Statistics) -> Array:
        """Return the total log density of each group, under its own θ."""
        linear = np.sum(theta.coefficients * stats.sums, axis=(1, 2))
        return stats.counts * theta.log_constants + linear

    def simulate(self, rng: Rng, theta: Parameters, past: Array) -> Array:
        """Draw an observation from each θ, after ``past``, of shape (K, lags, D)."""
        raise NotImplementedError

    def describe(self, theta: Parameters) -> dict[str, Array]:
        """Return θ as a fitted model's attributes, in the data's own units."""
        raise NotImplementedError


class Columns(Family):
    """Independent columns. The first field of its tuple has an entry for each.

    A strength multiplies the pseudo-observations of a column's prior, and keeps its
    mean.
    """

    def log_column(self, stats: Statistics, k: int, d: int, strength: float) -> float:
        """Return column d's share of group k's log marginal, at this strength."""
        raise NotImplementedError

    def strengthened(self, strengths: Array) -> "Columns":
        """Return the family with these strengths."""
        raise NotImplementedError

    def log_background(self, X: Array) -> Array | None:
        """Return each row's log probability as an outlier, if values can be wild."""
        return None


add = by_method(Family.add)
log_column = by_method(Columns.log_column, allocates=True)
log_density = by_method(Family.log_density)


@in_loop
def sum_log_densities(
    family: Family, theta: Parameters, k: int, rows: Array, start: int, stop: int
) -> float:
    """Do ``log_stretch`` a row at a time."""
    log = 0.0
    for t in range(start, stop):
        if not math.isnan(rows[t, 0]):
            log += log_density(family, theta, k, rows, t)
    return log


def check_whole(X: Array, largest: float, advice: str = "", name: str = "X") -> None:
    """Refuse anything but NaN and whole numbers from 0 to ``largest``."""
    if len(bad := np.argwhere((X < 0) | (largest < X) | (X % 1 > 0))):
        row, column = bad[0]
        raise ValueError(
            f"{name} must hold whole numbers from 0 to {largest:,}, but has "
            f"{X[row, column]:g} at row {row}, column {column}.{advice}"
        )


def concatenate(groups: Iterable[_Groups]) -> _Groups:
    """Lay statistics, or parameters, end to end."""
    first, *others = groups
    return type(first)(*map(np.concatenate, zip(first, *others, strict=True)))
