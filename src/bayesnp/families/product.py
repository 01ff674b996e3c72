"""Two families side by side, for a table with two kinds of column. They can nest.

The first takes the top left of every array, and the second what lies below, after one
row in which it keeps its normaliser and constants. So the loops that are written for
one family serve a product as they stand.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesnp.families import loops
from bayesnp.families.base import Clusters, Family, Parameters, Statistics, add
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import glue


class _Parts(NamedTuple):
    first: Family
    second: Family
    width: int  # of the first's rows
    first_shape: tuple[int, int]
    second_shape: tuple[int, int]


class Product(_Parts, Family):
    """A row is the first's row, and then the second's. Any Gaussian is first."""

    def shape(self) -> tuple[int, int]:
        (P, Q), (R, S) = self.first_shape, self.second_shape
        return P + 1 + R, max(Q, S, 3)

    parameter_shape = shape

    def add(self, sums: Array, k: int, rows: Array, t: int, weight: float) -> None:
        (top, bottom), (left, right) = _cut(self, sums), _cut_rows(self, rows)
        add(self.first, top, k, left, t, weight)
        add(self.second, bottom, k, right, t, weight)

    def log_marginal(self, stats: Statistics, k: int) -> float:
        top, bottom = cut_statistics(self, stats)
        log = loops.log_marginal(self.first, top, k)
        return log + loops.log_marginal(self.second, bottom, k)

    def sample_parameters(
        self, rng: Rng, stats: Statistics, k: int, out: Array
    ) -> float:
        top, bottom = cut_statistics(self, stats)
        (P, Q), (R, S) = loops.parameter_shape(self.first), self.second_shape
        out.fill(0.0)
        log = loops.sample_into(self.first, rng, top, k, out[:P, :Q])
        return log + loops.sample_into(self.second, rng, bottom, k, out[-R:, :S])

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        top, bottom = _cut_parameters(self, theta)
        left, right = _cut_rows(self, rows)
        log = loops.log_density(self.first, top, k, left, t) - theta.log_constants[k]
        return log + loops.log_density(self.second, bottom, k, right, t)

    def add_expected(
        self, theta: Parameters, sums: Array, k: int, rows: Array, t: int, share: float
    ) -> None:
        (top, bottom), (left, right) = _cut(self, sums), _cut_rows(self, rows)
        own = _cut_parameters(self, theta)[0]
        loops.add_expected(self.first, own, top, k, left, t, share)
        add(self.second, bottom, k, right, t, share)

    def augment(self, rng: Rng, theta: Parameters, k: int, rows: Array, t: int) -> None:
        own, left = _cut_parameters(self, theta)[0], _cut_rows(self, rows)[0]
        loops.augment(self.first, rng, own, k, left, t)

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

    def mean_parameters(self, stats: Statistics) -> Parameters:
        return self._stack([f.mean_parameters(s) for f, s in self._pairs(stats)])

    def expected_parameters(self, stats: Statistics) -> Parameters:
        return self._stack([f.expected_parameters(s) for f, s in self._pairs(stats)])

    def log_likelihood(self, theta: Parameters, stats: Statistics) -> Array:
        parts = zip(self._pairs(stats), _cut_parameters(self, theta), strict=True)
        first, second = (family.log_likelihood(own, s) for (family, s), own in parts)
        return first + second - stats.counts * theta.log_constants

    def _pairs(self, stats: Statistics) -> list[tuple[Family, Statistics]]:
        families = self.first, self.second
        return list(zip(families, cut_statistics(self, stats), strict=True))

    def _stack(self, parts: list[Parameters]) -> Parameters:
        W = np.zeros((len(parts[0].log_constants), *self.shape()))
        for view, part in zip(_cut(self, W), parts, strict=True):
            view[:, : part.coefficients.shape[1]] = part.coefficients
        return Parameters(parts[0].log_constants + parts[1].log_constants, W)


def factors(family: Family, theta: Parameters) -> list[tuple[Family, Parameters]]:
    """Return each part of any product, with its coefficients and the whole constant."""
    if not isinstance(family, Product):
        return [(family, theta)]
    (constants, W), rest = _cut_parameters(family, theta)
    first = Parameters(constants, W[:, : family.first.parameter_shape()[0]])
    return [(family.first, first), *factors(family.second, rest)]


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
def _cut_parameters(
    family: Product, theta: Parameters
) -> tuple[Parameters, Parameters]:
    top, bottom = _cut(family, theta.coefficients)
    return Parameters(theta.log_constants, top), Parameters(theta.log_constants, bottom)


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
