"""Gaussian vectors under a normal–inverse-Wishart prior, as a linear regression.

A row is r = (x, y), with P regressors x = (1, any earlier steps) and D values y. A
group says y = Ax + noise of covariance Σ. The prior of (A, Σ) is one matrix S, to which
each row adds rrᵀ, and Σ's degrees of freedom ν, to which it adds 1. With x = 1 alone,

    S = [[κ, κmᵀ], [κm, Ψ + κmmᵀ]].

With S = LLᵀ, the last D rows of L⁻¹ whiten y's residual from the posterior mean, and
the first P measure the doubt about that mean. So every kind of θ is a constant and a
matrix W = (some factor) L⁻¹, with log density constant − ‖Wr‖² / 2.

A row whose noise has covariance Σ / w is √w r, and its density then lacks w^(D/2).
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import digamma

from bayesnp.base.robust import robust_units
from bayesnp.base.scaling import column_means
from bayesnp.families.base import (
    Clusters,
    Family,
    Options,
    Parameters,
    Statistics,
    add,
    sum_log_densities,
)
from bayesnp.families.norms import lag_norm, mahalanobis, squared_norm
from bayesnp.families.scales import draw_scale, mean_scale, scale_row, student_constant
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.dispatch import glue, in_loop, lean
from bayesnp.numerics.triangular import factorise, invert, update_inverse

PRIORS, IS_COLLAPSIBLE = ("NormalInverseWishart", "NormalNormal"), True
#: The most columns, times one more than the order of an autoregression.
MAX_WIDTH = 300
# Rows are clipped here, in the prior's standard deviations, so that they can be
# squared.
_FARTHEST = 1e100
# So many degrees of freedom hold a known noise still, to one part in 30,000.
_KNOWN = 1e9
# Added to a diagonal, so that a far row cannot round a scatter matrix to singular.
_ROUNDING = 2.0**-46
_LOG_2PI = math.log(2 * math.pi)


class _Prior(NamedTuple):
    origin: Array  # (D,), from which rows are measured, since raw sums lose digits
    root: Array  # L for the prior's S
    scatter: Array  # S itself
    dof: float
    noise_dof: float  # for Student's t, and otherwise inf
    student_constant: float  # what that adds to the Gaussian's log constant


class Gaussian(_Prior, Family):
    """Its statistics are Σ rrᵀ, and a cluster's posterior is L⁻¹."""

    @classmethod
    def of(
        cls, prior: Any, origin: Array, order: int = 0, noise_dof: float = math.inf
    ) -> Self:
        """Build it from a normal–inverse-Wishart. Lags' coefficients centre on 0."""
        D, kappa, root_of_scale = len(origin), prior.strength, _cholesky(prior.scale)
        # Under the prior, the lags together move y about as far as the mean's doubt.
        lag_weight = math.sqrt(order * D * (1 + kappa) / prior.dof)
        root = np.zeros((1 + D * (order + 1),) * 2)
        for i in range(1, len(root), D):
            weight = lag_weight if i + D < len(root) else 1.0
            root[i : i + D, i : i + D] = weight * root_of_scale
        root[0, 0] = math.sqrt(kappa)
        root[-D:, 0] = math.sqrt(kappa) * (prior.mean - origin)
        constant = student_constant(noise_dof, D)
        scatter, dof = root @ root.T, float(prior.dof)
        return cls(origin.copy(), root, scatter, dof, noise_dof, constant)

    def shape(self) -> tuple[int, int]:
        return len(self.root), len(self.root)

    def parameter_shape(self) -> tuple[int, int]:
        return len(self.origin), len(self.root)

    def add(self, sums: Array, k: int, rows: Array, t: int, weight: float) -> None:
        if rows.shape[1] == 2:  # The loops would cost most.
            _add_product(sums, k, rows, t, weight, 2)
        else:
            _add_product(sums, k, rows, t, weight, rows.shape[1])

    def log_marginal(self, stats: Statistics, k: int) -> float:
        D, n = len(self.origin), stats.counts[k]
        after = log_normaliser(_posterior_root(self, stats.sums, k), self.dof + n, D)
        return after - log_normaliser(self.root, self.dof, D) - n * D / 2 * _LOG_2PI

    def sample_parameters(
        self, rng: Rng, stats: Statistics, k: int, out: Array
    ) -> float:
        """W = (Z, B) L⁻¹, with Z normal and BᵀB Wishart, as in Bartlett (1933)."""
        L, (D, M) = _posterior_root(self, stats.sums, k), out.shape
        P, constant = M - D, -D / 2 * _LOG_2PI
        for i in range(D):
            for j in range(D):
                out[i, P + j] = rng.standard_normal() * (j > i)
        for i in range(D):
            # With a dof barely above D − 1, the last of these can underflow to zero.
            square = 2 * rng.standard_gamma((self.dof + stats.counts[k] - i) / 2)
            out[i, P + i] = math.sqrt(max(square, 1e-200))
            constant += math.log(out[i, P + i]) - math.log(L[P + i, P + i])
        for i in range(D):
            for j in range(P):
                out[i, j] = -rng.standard_normal()
            for j in range(M - 1, -1, -1):  # Solve wL = this row.
                out[i, j] /= L[j, j]
                for m in range(j):
                    out[i, m] -= out[i, j] * L[j, m]
        return constant

    def log_density(self, theta: Parameters, k: int, rows: Array, t: int) -> float:
        distance, nu = _norm(theta.coefficients, k, rows, t), self.noise_dof
        if nu == math.inf:
            return theta.log_constants[k] - distance / 2
        constant = theta.log_constants[k] + self.student_constant
        return constant - (nu + len(self.origin)) / 2 * math.log1p(distance / nu)

    def log_stretch(
        self, theta: Parameters, k: int, rows: Array, start: int, stop: int
    ) -> float:
        """In one plain column, it pays to read the coefficients just once."""
        constant, W, log = theta.log_constants[k], theta.coefficients, 0.0
        if W.shape[1] > 1 or W.shape[2] > 2 or self.noise_dof < math.inf:
            return sum_log_densities(self, theta, k, rows, start, stop)
        offset, slope = W[k, 0, 0], W[k, 0, 1]
        for t in range(start, stop):
            z = offset * rows[t, 0] + slope * rows[t, 1]
            log += 0.0 if math.isnan(z) else constant - z * z / 2
        return log

    def prepare(self, clusters: Clusters, k: int) -> None:
        S, log_determinant = clusters.posteriors[k], 0.0
        _add_and_factorise(S, self.scatter)
        for i in range(len(S) - len(self.origin), len(S)):
            log_determinant += 2 * math.log(S[i, i])
        invert(S)
        clusters.log_normalisers[k] = log_determinant
        for inside in range(2):
            clusters.log_constants[k, inside] = _peak(self, clusters.counts[k] - inside)

    def log_predictive(
        self, clusters: Clusters, k: int, rows: Array, t: int, inside: int
    ) -> float:
        """Student's t: a constant, and powers of how much x scales κ and |Ψ|."""
        n, sign = clusters.counts[k], 1 - 2 * inside
        W, D = clusters.posteriors, len(self.origin)
        lagged = lag_norm(W, k, rows, t, D)
        share = sign * ((W[k, 0, 0] * rows[t, 0]) ** 2 + lagged)
        change = sign * (mahalanobis(W, k, rows, t) - lagged) / (1 + share)
        falls = (self.dof + n + sign) * math.log(1 + change) + D * _log1p(share)
        return (
            clusters.log_constants[k, inside]
            - (clusters.log_normalisers[k] + sign * falls) / 2
        )

    def write_screen(
        self, clusters: Clusters, k: int, log_weight: float, screen: Array
    ) -> None:
        screen[0, k] = (
            log_weight + clusters.log_constants[k, 0] - clusters.log_normalisers[k] / 2
        )
        screen[1, k] = self.dof + clusters.counts[k] + 1
        for i in range(min(len(self.root), 3)):
            for j in range(i + 1):
                screen[2 + i * (i + 1) // 2 + j, k] = clusters.posteriors[k, i, j]

    def screen_row(
        self,
        clusters: Clusters,
        screen: Array,
        rows: Array,
        t: int,
        floor: float,
        out: Array,
    ) -> None:
        """For c ≥ 0, log(1 + c) ≥ 2c / (2 + c). Up to two columns are written out."""
        if rows.shape[1] > 3:
            for k in range(len(out)):
                distance = mahalanobis(clusters.posteriors, k, rows, t)
                out[k] = _excess(screen, k, rows[t, 0], distance, floor)
            return
        r0, r1, r2 = rows[t, 0], rows[t, 1], rows[t, -1]
        for k in range(len(out)):
            distance = (screen[3, k] * r0 + screen[4, k] * r1) ** 2
            distance += (screen[5, k] * r0 + screen[6, k] * r1 + screen[7, k] * r2) ** 2
            out[k] = _excess(screen, k, r0, distance, floor)

    def update(
        self, clusters: Clusters, k: int, rows: Array, t: int, sign: int
    ) -> float:
        n, inside, D = clusters.counts[k], int(sign < 0), len(self.origin)
        constants, log_determinant = clusters.log_constants, clusters.log_normalisers[k]
        share = sign * (clusters.posteriors[k, 0, 0] * rows[t, 0]) ** 2
        share += sign * lag_norm(clusters.posteriors, k, rows, t, D)
        growth = update_inverse(clusters.posteriors[k], rows[t], sign, clusters.scratch)
        log_change = math.log(growth / (1 + share))
        clusters.log_normalisers[k] += log_change
        peak, older = constants[k, inside], constants[k, 1 - inside]
        constants[k, 1 - inside] = peak
        if sign > 0 and n > 1:  # Γ(h + 1) = h Γ(h) spares two slow calls.
            constants[k, 0] = older - _log1p(-D / (self.dof + n - 1))
        else:
            constants[k, inside] = _peak(self, n - inside)
        falls = (self.dof + n) * log_change + D * _log1p(share)
        return peak - (log_determinant + sign * falls) / 2

    def add_expected(
        self, theta: Parameters, sums: Array, k: int, rows: Array, t: int, share: float
    ) -> None:
        if self.noise_dof < math.inf:
            distance = _norm(theta.coefficients, k, rows, t)
            share *= mean_scale(self.noise_dof, len(self.origin), distance)
        add(self, sums, k, rows, t, share)

    def augment(self, rng: Rng, theta: Parameters, k: int, rows: Array, t: int) -> None:
        distance = _norm(theta.coefficients, k, rows, t)
        scale_row(rows, t, draw_scale(rng, self.noise_dof, len(self.origin), distance))

    def n_lags(self) -> int:
        return (len(self.root) - 1) // len(self.origin) - 1

    def encode(self, X: Array, first: Mask | None = None) -> Array:
        """A step whose earlier steps are missing counts as missing itself."""
        root = np.exp(-self._log_excess(X) / 2)[:, None]  # Its square may underflow.
        values = (X - self.origin) * root * root
        lags: list[Array] = []
        for _ in range(self.n_lags()):
            lags.append(np.roll(lags[-1] if lags else values, 1, axis=0))
            lags[-1][first] = np.nan
        rows = np.column_stack([np.ones(len(X)), *lags, values])
        if lags:
            rows[np.isnan(np.hstack(lags)).any(axis=1)] = np.nan
        return np.ascontiguousarray(rows)

    def log_tail(self, X: Array) -> Array:
        """So far out only a new cluster matters, and its tail has this power."""
        return -(self.dof + 1) * self._log_excess(X)

    def posteriors(self, stats: Statistics) -> tuple[Array, Array, Array, Array]:
        """Return each group's m, κ, ν and Ψ, where there are no lags."""
        S = self.scatter + stats.sums
        means = S[:, 0, 1:] / S[:, 0, :1]
        scales = S[:, 1:, 1:] - S[:, :1, :1] * (means[:, :, None] * means[:, None])
        return self.origin + means, S[:, 0, 0], self.dof + stats.counts, scales

    def mean_parameters(self, stats: Statistics, extra_dof: float = 0.0) -> Parameters:
        """Return the posterior mean of A, and Σ = Ψ / (ν + ``extra_dof``)."""
        D, dofs = len(self.origin), self.dof + stats.counts + extra_dof
        W = np.sqrt(dofs)[:, None, None] * _inverse_roots(self, stats.sums)[:, -D:]
        logs = np.log(W[:, :, -D:].diagonal(axis1=1, axis2=2))
        return Parameters(logs.sum(axis=1) - D / 2 * _LOG_2PI, W)

    def expected_parameters(self, stats: Statistics) -> Parameters:
        """E[Σ⁻¹] = νΨ⁻¹, and E[log |Σ⁻¹|] = Σᵢ ψ((ν − i) / 2) − log |Ψ / 2|."""
        D, dofs = len(self.origin), self.dof + stats.counts[:, None]
        W = _inverse_roots(self, stats.sums)
        logs = np.log(W.diagonal(axis1=1, axis2=2)[:, -D:])
        logs += (digamma((dofs - np.arange(D)) / 2) - math.log(math.pi)) / 2
        W[:, :-D] *= math.sqrt(D)
        W[:, -D:] *= np.sqrt(dofs)[:, None]
        return Parameters(logs.sum(axis=1), W)

    def predictive_parameters(
        self, stats: Statistics, noise_dof: float
    ) -> tuple[Parameters, Array]:
        """Return each predictive t and its degrees of freedom, given no lags.

        Student noise multiplies two gamma variables, and one with their mean and about
        their variance stands for the product.
        """
        D, kappas = len(self.origin), self.scatter[0, 0] + stats.sums[:, 0, 0]
        dofs, shares = self.dof + stats.counts - D + 1, kappas / (kappas + 1)
        W = (
            np.sqrt(dofs * shares)[:, None, None]
            * _inverse_roots(self, stats.sums)[:, 1:]
        )
        constants = np.log(W.diagonal(1, 1, 2)).sum(axis=1) - D / 2 * _LOG_2PI
        return Parameters(constants, W), 1 / (1 / dofs + shares**2 / noise_dof)

    def log_likelihood(self, theta: Parameters, stats: Statistics) -> Array:
        W = theta.coefficients
        squares = np.sum(W @ stats.sums * W, axis=(1, 2))
        return stats.counts * theta.log_constants - squares / 2

    def unpack(self, theta: Parameters) -> tuple[Array, Array]:
        """Return A, of shape (K, D, P), and a square root of Σ, (K, D, D)."""
        W, D, units = theta.coefficients, len(self.origin), self._units()
        root = units[:, None] * np.linalg.inv(W[:, :, -D:] * units)
        return -root @ W[:, :, :-D], root

    def simulate(self, rng: Rng, theta: Parameters, past: Array) -> Array:
        (A, root), K, nu = self.unpack(theta), len(past), self.noise_dof
        noise = rng.standard_normal((K, len(self.origin), 1))
        if nu < math.inf:
            noise /= np.sqrt(rng.chisquare(nu, (K, 1, 1)) / nu)
        lags = (past - self.origin).reshape(K, A.shape[2] - 1, 1)
        values = A[..., 0] + (A[..., 1:] @ lags + root @ noise)[..., 0]
        bound = _FARTHEST * self._units()  # A state from the prior may be explosive.
        return self.origin + np.clip(values, -bound, bound)

    def describe(self, theta: Parameters) -> dict[str, Array]:
        A, root = self.unpack(theta)
        (K, D, _), levels = A.shape, self.origin + A[..., 0]
        if not self.n_lags():
            return {"means_": levels, "covariances_": root @ root.mT}
        lags = A[..., 1:].reshape(K, D, -1, D).swapaxes(1, 2)
        return {
            "intercepts_": levels - lags.sum(axis=1) @ self.origin,
            "coefficients_": lags,
            "covariances_": root @ root.mT,
        }

    def _units(self) -> Array:
        return self.root.diagonal()[-len(self.origin) :]

    def _log_excess(self, X: Array) -> Array:
        """Return the log of the factor by which each row is too far to square."""
        with np.errstate(divide="ignore"):
            sizes = np.log(np.abs(X - self.origin)) - np.log(
                self._units().clip(0, 1e50)
            )
        return np.fmax(np.fmax.reduce(sizes, axis=1) - math.log(_FARTHEST), 0)


class _KnownNoise(NamedTuple):
    mean: Array
    strength: float
    dof: float
    scale: Array


def check_width(D: int, order: int = 0) -> None:
    """Refuse too many columns."""
    if D * (order + 1) > MAX_WIDTH:
        raise ValueError(
            f"X has {D} columns{f', at {order + 1} steps' * bool(order)}, past the "
            f"limit of {MAX_WIDTH} for a Gaussian. Reduce them first, as by PCA."
        )


def for_data(
    X: Array, prior: Any, options: Options, order: int = 0, noise_dof: float = math.inf
) -> Gaussian:
    """Refuse a prior that does not suit X, or take the model's default."""
    check_width(D := X.shape[1], order)
    if prior is None:
        prior = options.gaussian_prior(X)
        return Gaussian.of(prior, prior.mean, order, noise_dof)
    X = np.where(np.isnan(X), robust_units(X).centre, X)
    if hasattr(prior, "noise"):
        scale = _KNOWN * prior.noise**2 * np.eye(D)
        prior = _KnownNoise(np.full(D, prior.mean), prior.eta, _KNOWN, scale)
    if len(prior.mean) != D:
        raise ValueError(f"prior is for {len(prior.mean)} columns, but X has {D}.")
    offsets = solve_triangular(_cholesky(prior.scale), (X - prior.mean).T, lower=True)
    if not np.abs(offsets).max() <= 3e6:
        raise ValueError(
            "The prior's scale is lost in rounding beside X's distance from its mean. "
            "Enlarge it, or pass prior=None."
        )
    origin = prior.mean if order else column_means(X)
    return Gaussian.of(prior, origin, order, noise_dof)


@lean
def log_normaliser(root: Array, dof: float, D: int) -> float:
    """Return the log of (2π / κ)^(D/2) Γ_D(ν / 2) |Ψ / 2|^(−ν/2), given L."""
    P, total = len(root) - D, D * (D - 1) / 4 * math.log(math.pi)
    for i in range(P):
        total += D * (_LOG_2PI / 2 - math.log(root[i, i]))
    for i in range(D):
        total += math.lgamma((dof - i) / 2)
        total -= dof * math.log(root[P + i, P + i] / math.sqrt(2))
    return total


@lean
def add_precision(total: Array, W: Array, weight: float) -> None:
    """Add a multiple of WᵀW, which is the quadratic form of one θ with no lags."""
    for m in range(len(total) - 1):
        for i in range(len(total)):
            for j in range(len(total)):
                total[i, j] += weight * W[m, i] * W[m, j]


def _cholesky(matrix: Array) -> Array:
    return np.asarray(np.linalg.cholesky(matrix))


@lean
def _add_and_factorise(sums: Array, scatter: Array) -> None:
    for i in range(len(sums)):
        for j in range(len(sums)):
            sums[i, j] += scatter[i, j]
        sums[i, i] *= 1 + _ROUNDING
    if not factorise(sums):
        raise ValueError(
            "A covariance is singular, since prior.scale is lost in rounding beside "
            "X's variance. Enlarge it, or pass prior=None."
        )


@glue
def _posterior_root(family: Gaussian, sums: Array, k: int) -> Array:
    root = sums[k].copy()
    _add_and_factorise(root, family.scatter)
    return root


def _inverse_roots(family: Gaussian, sums: Array) -> Array:
    """Return L⁻¹ for each group."""
    S = (family.scatter + sums) * (1 + _ROUNDING * np.eye(len(family.root)))
    # An upper triangle needs no pivoting, so the columns' units do not matter.
    return np.ascontiguousarray(np.linalg.inv(_cholesky(S).mT).mT)


@lean
def _peak(family: Gaussian, n: float) -> float:
    """Return the gamma functions and π in Student's t, given n rows."""
    D, half = len(family.origin), (family.dof + max(n, 0) + 1) / 2
    return math.lgamma(half) - math.lgamma(half - D / 2) - D / 2 * math.log(math.pi)


@in_loop
def _log1p(x: float) -> float:
    """Near 0, three terms of 2 artanh(x / (2 + x)) are as exact, and quicker."""
    if abs(x) > 1 / 32:
        return math.log(1 + x)
    s = x / (2 + x)
    return s * (2 + s * s * (2 / 3 + s * s * 0.4))


@in_loop
def _add_product(
    sums: Array, k: int, rows: Array, t: int, weight: float, M: int
) -> None:
    for i in range(M):
        weighted = weight * rows[t, i]
        for j in range(M):
            sums[k, i, j] += weighted * rows[t, j]


@in_loop
def _norm(W: Array, k: int, rows: Array, t: int) -> float:
    if W.shape[1] == 1 and W.shape[2] == 2:  # The loops would cost most.
        return squared_norm(W, k, rows, t, 1, 2)
    return squared_norm(W, k, rows, t, W.shape[1], W.shape[2])


@in_loop
def _excess(
    screen: Array, k: int, root_of_w: float, distance: float, floor: float
) -> float:
    divisor = 2 + 2 * (screen[2, k] * root_of_w) ** 2 + distance
    return (screen[0, k] - floor) * divisor - screen[1, k] * distance
