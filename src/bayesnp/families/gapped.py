"""The Gaussian, for rows in which some entries are missing.

It is a type of its own, since numba's loops over whole rows are then twice as fast.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesnp.families import loops
from bayesnp.families.base import Family, Parameters, Statistics, add
from bayesnp.families.gaps import add_covariance, condition, workspace
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.hyperpriors import Hyperprior, family_at, resample
from bayesnp.families.norms import squared_norm
from bayesnp.families.scales import draw_scale, mean_scale, scale_row, student_constant
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import as_index, in_loop, jitable

_LOG_2PI = math.log(2 * math.pi)


class Gapped(Gaussian):
    """Given θₖ, a row's quadratic form is P = WₖᵀWₖ, on which ``gaps`` conditions."""

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        (n_gaps, gap), W = _find_gaps(rows, t), theta.coefficients
        if not n_gaps:
            return loops.log_density(_whole(self), theta, k, rows, t)
        if n_gaps == 1:
            log_factor, distance = _one_gap(W, k, rows, t, gap)
        else:
            log_factor, distance = _many_gaps(W, as_index(k), rows, as_index(t))
        D, nu = len(self.origin) - n_gaps, self.noise_dof
        log = theta.log_constants[k] + log_factor + student_constant(nu, D)
        if nu == math.inf:
            return log - distance / 2
        return log - (nu + D) / 2 * math.log1p(distance / nu)

    def add_expected(
        self, theta: Parameters, sums: Array, k: int, rows: Array, t: int, share: float
    ) -> None:
        if _find_gaps(rows, t)[0]:
            _add_expected(self, theta.coefficients, sums, k, rows, t, share)
        else:
            loops.add_expected(_whole(self), theta, sums, k, rows, t, share)

    def augment(self, rng: Rng, theta: Parameters, k: int, rows: Array, t: int) -> None:
        if _find_gaps(rows, t)[0]:
            _draw(self, rng, theta.coefficients, k, rows, t)
        else:
            loops.augment(_whole(self), rng, theta, k, rows, t)


class _Inner(NamedTuple):
    whole: Hyperprior
    start: Array


class WithGaps(_Inner, Hyperprior):
    """A Gaussian's hyperprior, whose family takes gaps."""

    def family(self, h: Array) -> Family:
        whole: Any = family_at(self.whole, h)
        return Gapped(*whole)

    def resample(self, rng: Rng, stats: Statistics, h: Array) -> None:
        resample(self.whole, rng, stats, h)


@in_loop
def _whole(family: Gapped) -> Gaussian:
    return Gaussian(*family)


@in_loop
def _find_gaps(rows: Array, t: int) -> tuple[int, int]:
    """Return how many there are, and the last."""
    n_gaps, gap = 0, 0
    for d in range(rows.shape[1]):
        if math.isnan(rows[t, d]):
            n_gaps, gap = n_gaps + 1, d
    return n_gaps, gap


@jitable
def _at_mean(
    W: Array, k: int, rows: Array, t: int
) -> tuple[Array, Indices, Array, float, float]:
    """Return the filled row, (1, ·), its gaps, their root, the log factor and rᵀPr."""
    M = rows.shape[1]
    row, P = np.empty((1, M)), np.zeros((M, M))
    for i in range(M):
        row[0, i] = rows[t, i]
        if math.isnan(rows[t, i]):  # No other rows of P are read.
            for m in range(W.shape[1]):
                for j in range(M):
                    P[i, j] += W[k, m, i] * W[k, m, j]
    gaps, noise, root = workspace(row[0])
    log_factor = condition(P, row[0], gaps, noise, root)
    return row, gaps, root, log_factor, squared_norm(W, k, row, 0, W.shape[1], M)


@jitable
def _many_gaps(W: Array, k: int, rows: Array, t: int) -> tuple[float, float]:
    """Return the last two alone, to a caller that may not hold new arrays."""
    return _at_mean(W, k, rows, t)[3:]


@in_loop
def _one_gap(W: Array, k: int, rows: Array, t: int, gap: int) -> tuple[float, float]:
    """Return those for the usual case, which needs no matrix."""
    square, pull, precision = 0.0, 0.0, 0.0
    for m in range(W.shape[1]):
        z = 0.0
        for j in range(rows.shape[1]):
            z += W[k, m, j] * (0.0 if j == gap else rows[t, j])
        square, pull = square + z * z, pull + z * W[k, m, gap]
        precision += W[k, m, gap] ** 2
    distance = max(square - pull * (pull / precision), 0.0)
    return (_LOG_2PI - math.log(precision)) / 2, distance


@jitable
def _add_expected(
    family: Gapped, W: Array, sums: Array, k: int, rows: Array, t: int, share: float
) -> None:
    row, gaps, root, _, distance = _at_mean(W, k, rows, t)
    scale = mean_scale(family.noise_dof, len(family.origin) - len(gaps), distance)
    add(family, sums, k, row, 0, share * scale)
    add_covariance(sums, k, gaps, root, share)


@jitable
def _draw(family: Gapped, rng: Rng, W: Array, k: int, rows: Array, t: int) -> None:
    """Draw the mixing scale, and then the gaps."""
    row, gaps, root, _, distance = _at_mean(W, k, rows, t)
    scale = draw_scale(rng, family.noise_dof, len(family.origin) - len(gaps), distance)
    for i, d in enumerate(gaps):
        rows[t, d], noise = row[0, d], rng.standard_normal() / math.sqrt(scale)
        for j in range(i + 1):
            rows[t, gaps[j]] += root[i, j] * noise
    scale_row(rows, t, scale)
