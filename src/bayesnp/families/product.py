"""Two families side by side, for a table with two kinds of column. They can nest.

The first takes the top left of every array, and the second what lies below, after one
row in which it keeps its normaliser and constants. So the loops that are written for
one family serve a product as they stand.
"""

from typing import Any, NamedTuple

from bayesnp.families import loops
from bayesnp.families.base import Clusters, Family, Parameters, Statistics
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import glue


class _Parts(NamedTuple):
    first: Family
    second: Family
    width: int  # of the first's rows
    first_shape: tuple[int, int]
    second_shape: tuple[int, int]


class Product(_Parts, Family):
    """A row is the first's row, and then the second's. It has no NumPy methods."""

    def shape(self) -> tuple[int, int]:
        (P, Q), (R, S) = self.first_shape, self.second_shape
        return P + 1 + R, max(Q, S, 3)

    parameter_shape = shape

    def add(self, sums: Array, k: int, rows: Array, t: int, weight: float) -> None:
        (top, bottom), (left, right) = _cut(self, sums), _cut_rows(self, rows)
        loops.add(self.first, top, k, left, t, weight)
        loops.add(self.second, bottom, k, right, t, weight)

    def log_marginal(self, stats: Statistics, k: int) -> float:
        top, bottom = cut_statistics(self, stats)
        log = loops.log_marginal(self.first, top, k)
        return log + loops.log_marginal(self.second, bottom, k)

    def sample_parameters(
        self, rng: Rng, stats: Statistics, k: int, out: Array
    ) -> float:
        top, bottom = cut_statistics(self, stats)
        (P, Q), (R, S) = loops.parameter_shape(self.first), self.second_shape
        log = loops.sample_into(self.first, rng, top, k, out[:P, :Q])
        return log + loops.sample_into(self.second, rng, bottom, k, out[-R:, :S])

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        (constants, W), (left, right) = theta, _cut_rows(self, rows)
        (P, Q), (R, S) = loops.parameter_shape(self.first), self.second_shape
        top = Parameters(constants, W[:, :P, :Q])
        bottom = Parameters(constants, W[:, -R:, :S])
        log = loops.log_density(self.first, top, k, left, t) - constants[k]
        return log + loops.log_density(self.second, bottom, k, right, t)

    def prepare(self, clusters: Clusters, k: int) -> None:
        top, bottom = _cut_clusters(self, clusters)
        loops.prepare(self.first, top, k)
        loops.prepare(self.second, bottom, k)

    def log_predictive(
        self, clusters: Clusters, k: int, rows: Array, t: int, inside: int
    ) -> float:
        top, bottom = _cut_clusters(self, clusters)
        left, right = _cut_rows(self, rows)
        log = loops.log_predictive(self.first, top, k, left, t, inside)
        return log + loops.log_predictive(self.second, bottom, k, right, t, inside)

    def update(
        self, clusters: Clusters, k: int, rows: Array, t: int, sign: int
    ) -> float:
        top, bottom = _cut_clusters(self, clusters)
        left, right = _cut_rows(self, rows)
        log = loops.update(self.first, top, k, left, t, sign)
        return log + loops.update(self.second, bottom, k, right, t, sign)


def side_by_side(families: list[Family], parts: list[Array]) -> Any:
    """Return the one family of these families' rows, laid side by side."""
    first, *others = families
    if not others:
        return first
    second = side_by_side(others, parts[1:])
    return Product(first, second, parts[0].shape[1], first.shape(), second.shape())


@glue
def cut_statistics(family: Product, stats: Statistics) -> tuple[Statistics, Statistics]:
    """Return a view of each part's statistics."""
    top, bottom = _cut(family, stats.sums)
    return Statistics(stats.counts, top), Statistics(stats.counts, bottom)


@glue
def _cut(family: Product, sums: Array) -> tuple[Array, Array]:
    (P, Q), S = family.first_shape, family.second_shape[1]
    return sums[:, :P, :Q], sums[:, P + 1 :, :S]


@glue
def _cut_rows(family: Product, rows: Array) -> tuple[Array, Array]:
    return rows[:, : family.width], rows[:, family.width :]


@glue
def _cut_clusters(family: Product, clusters: Clusters) -> tuple[Clusters, Clusters]:
    counts, logs, posteriors, normalisers, constants, scratch = clusters
    (top, bottom), own = _cut(family, posteriors), posteriors[:, family.first_shape[0]]
    first = Clusters(counts, logs, top, normalisers, constants, scratch)
    return first, Clusters(counts, logs, bottom, own[:, 0], own[:, 1:3], scratch)
