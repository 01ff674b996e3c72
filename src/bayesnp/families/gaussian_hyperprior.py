"""A hyperprior for Gaussian clusters, after Görür and Rasmussen (2010).

With each column in its robust standard deviations, and its robust mean at 0,

    μₖ ~ N(m, Σₖ / κ),    Σₖ ~ inverse-Wishart(ν, νaB),    B ~ Wishart(η, diag(c) / η).

So aB is the size and shape of a typical cluster. ν says how alike the clusters are, κ
how close, and η how nearly their columns are independent. In turn,

    κ ~ U(0, 1/4),    ν = D + 1 + 20 D u,    logit u ~ N(−2, 1),    m ~ N(0, 10² I),
    log(η − D) ~ N(1 + log D, 2²),    log a, log c ~ N(0, 4²).

Past those limits on κ and ν, copies of a cluster could pass for one. The vector h is

    (logit 4κ, logit u, log a, log(η − D), log c, m, B's Cholesky factor).

An autoregression's coefficients have the variance Σₖ / (a · order · D). So there a and
c, which otherwise only multiply, part the size of the noise from that of the dynamics.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln, logit

from bayesnp.base.robust import robust_units
from bayesnp.families.base import Statistics
from bayesnp.families.gaps import condition
from bayesnp.families.gaussian import Gaussian, add_precision
from bayesnp.families.hyperpriors import (
    Hyperprior,
    build_family,
    optimise_scalars,
    resample_scalars,
)
from bayesnp.families.loops import log_marginals, posterior_draws
from bayesnp.families.norms import squared_norm
from bayesnp.families.scales import student_constant
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import glue, in_loop, lean
from bayesnp.numerics.jit import njit
from bayesnp.numerics.triangular import factorise

# Places in h. The four scalars come first.
_KAPPA, _NU, _SIZE, _ETA, _C = range(5)
_LOG_VARIANCE_SD, _MEAN_SD = 4.0, 10.0
# An outlier's scale, in the columns' standard deviations.
_BACKGROUND = 10.0


class _Units(NamedTuple):
    centre: Array
    scale: Array
    start: Array
    #: Whether h holds the mean of a Wishart q(B), and not a value of B.
    is_variational: bool = False
    order: int = 0
    noise_dof: float = math.inf


class GaussianHyperprior(_Units, Hyperprior):
    """A sampler draws all of h. A bound leaves m at 0, and averages over B."""

    @classmethod
    def of(cls, X: Array) -> Self:
        """Start from round clusters, as wide as the data."""
        D = X.shape[1]
        start = np.r_[0, -3, 0, math.log(D), np.zeros(2 * D), np.eye(D).flat]
        return cls(*robust_units(X), start)

    @classmethod
    def about(cls, family: Gaussian, X: Array) -> Self:
        """Start from a family whose prior has ν = D + 2, and a diagonal scale."""
        (_, scale, h, *_), D = cls.of(X), X.shape[1]
        logs = np.log(family.scatter.diagonal()[-D:] / family.dof / scale**2)
        h[_KAPPA] = logit(min(4 * family.scatter[0, 0], 0.9))
        h[_NU], h[_SIZE] = logit(1 / 20 / D), logs.mean()
        h[_C : _C + D] = logs - logs.mean()
        h[_row(D, 0) :] *= np.repeat(np.exp(h[_C : _C + D] / 2), D)
        h = np.round(h * 2**24) / 2**24  # The last digits vary by processor.
        return cls(family.origin, scale, h, False, family.n_lags(), family.noise_dof)

    def family(self, h: Array) -> Gaussian:
        D, n_lags = len(self.scale), self.order * len(self.scale)
        M = 1 + n_lags + D
        root, scatter = np.zeros((M, M)), np.zeros((M, M))
        kappa, dof = 0.25 / (1 + math.exp(-h[_KAPPA])), _nu(h, D)
        root[0, 0], size = math.sqrt(kappa), math.sqrt(dof * math.exp(h[_SIZE]))
        for i in range(n_lags):
            root[1 + i, 1 + i] = self.scale[i % D] * size * math.sqrt(n_lags / dof)
        for i in range(D):
            root[M - D + i, 0] = self.scale[i] * (root[0, 0] * h[_C + D + i])
            for j in range(i + 1):
                root[M - D + i, M - D + j] = self.scale[i] * (size * h[_row(D, i) + j])
        for i in range(M):
            for j in range(i + 1):
                for m in range(j + 1):
                    scatter[i, j] += root[i, m] * root[j, m]
                scatter[j, i] = scatter[i, j]
        scatter[0, 0], constant = kappa, student_constant(self.noise_dof, D)
        return Gaussian(self.centre, root, scatter, dof, self.noise_dof, constant)

    def log_conditional(self, stats: Statistics, h: Array, j: int) -> float:
        D, K = len(self.scale), len(stats.counts)
        if j >= _C:
            return (
                -((h[j] / _LOG_VARIANCE_SD) ** 2 + _eta(h, D) * _misfit(h, D, j - _C))
                / 2
            )
        log = _log_density(h, D, K * self.is_variational)
        if j != _ETA:
            for term in log_marginals(build_family(self, h), stats):
                log += term
        return log

    def resample(self, rng: Rng, stats: Statistics, h: Array) -> None:
        """m and B are conjugate, given a draw of each μₖ and Σₖ."""
        D = len(self.scale)
        resample_scalars(rng, self, stats, h, _C + D, _ETA)
        family, form = build_family(self, h), np.zeros((1, D + 1, D + 1))
        for W in posterior_draws(rng, family, stats).coefficients:
            for d in range(1, D + 1):  # Overwrite the columns of any lags.
                for i in range(D):
                    W[i, d] = W[i, d + self.order * D]
            add_precision(form[0], W, 1.0)
        _draw_mean(rng, self.scale, form[0].copy(), family.scatter[0, 0], h[_C + D :])
        _draw_shape(rng, self.scale, form, family.dof, len(stats.counts), h)

    def log_resized(self, W: Array, h: Array, growth: float) -> float:
        """a grows with every Σₖ, which leaves its own prior and the means'. No lags."""
        D, root = len(self.scale), build_family(self, h).root
        log = ((h[_SIZE] + growth) / _LOG_VARIANCE_SD) ** 2 + len(W) * D * growth
        for k in range(len(W)):  # The root's first column is √κ (1, m).
            log += math.exp(-growth) * squared_norm(W, k, root.T, 0, D, D + 1)
        return -log / 2

    def resize(self, h: Array, growth: float) -> None:
        h[_SIZE] += growth

    def optimise(self, stats: Statistics, h: Array) -> None:
        """q(B) is B's conditional, given each E[Σₖ⁻¹]. One value of B would overfit."""
        variational = self._replace(is_variational=True)
        D = len(self.scale)
        K = len(stats.counts)
        optimise_scalars(variational, stats, h, _C)
        family, eta = build_family(self, h), _eta(h, D)
        log_c, root = h[_C : _C + D], h[_row(D, 0) :].reshape(D, D)
        W = (
            family.mean_parameters(stats).coefficients[:, :, 1:].reshape(-1, D)
            * self.scale
        )
        precision = (
            np.diag(eta / np.exp(log_c)) + family.dof * math.exp(h[_SIZE]) * W.T @ W
        )
        # With the columns reversed, the inverse's Cholesky factor is triangular too.
        reversed_root = np.linalg.cholesky(
            precision[::-1, ::-1] / (eta + K * family.dof)
        )
        root[:], before = np.linalg.inv(reversed_root.T)[::-1, ::-1], log_c.copy()
        variances, slope = np.sum(root**2, axis=1), 2 / eta / _LOG_VARIANCE_SD**2
        log_c[:] = np.log(variances)
        for _ in range(4):  # Newton's method, for B / c = 1 + slope · log c.
            ratios = variances / np.exp(log_c)
            log_c += (ratios - 1 - slope * log_c) / (ratios + slope)
        # With few rows, B and c hold each other back by this factor. Try the whole way.
        lag = (eta + K * family.dof) / np.sum(
            stats.counts / (1 + stats.counts / family.dof)
        )
        if lag > 5:
            bolder, stretch = h.copy(), np.clip(0.7 * lag * (log_c - before), -0.5, 0.5)
            bolder[_C : _C + D] += stretch
            bolder[_row(D, 0) :] *= np.repeat(np.exp(stretch / 2), D)
            h[:] = max(
                h,
                bolder,
                key=lambda x: (
                    self.log_density(x, K)
                    + log_marginals(build_family(self, x), stats).sum()
                ),
            )

    def log_density(self, h: Array, K: int) -> float:
        """The centre came from the data, which gains K means about D log K / 2."""
        D = len(self.scale)
        return _log_density(h, D, K) - D * math.log(K) / 2

    def log_background(self, X: Array) -> Array:
        """An even mixture of independent Cauchys and one joint Cauchy.

        The first suits a wild entry, and the second a wild row. Its tail is heavier
        than any cluster's. Gaps are integrated out.
        """
        seen, log_scales = ~np.isnan(X), np.log(_BACKGROUND * self.scale)
        with np.errstate(divide="ignore"):
            distances = np.log(np.where(seen, np.abs(X / 2 - self.centre / 2), 0))
        squares = 2 * (distances + math.log(2) - log_scales)
        half = (1 + seen.sum(1)) / 2
        apart = -np.logaddexp(0, squares).sum(axis=1) - seen.sum(1) * math.log(math.pi)
        joint = np.logaddexp.reduce(squares, axis=1, initial=0) + math.log(math.pi)
        joint = gammaln(half) - half * joint
        return np.logaddexp(apart, joint) - math.log(2) - seen @ log_scales


@njit(_nrt=False)
def _log_density(h: Array, D: int, K: int) -> float:
    """Return log p(h) less its peak, but for m. With K > 0, add q(B)'s volume.

    B's density is over the measure that no change of coordinates alters.
    """
    log = -2 * math.log(math.cosh(h[_KAPPA] / 2))
    squares = (h[_NU] + 2) ** 2 + ((h[_ETA] - 1 - math.log(D)) / 2) ** 2
    eta = _eta(h, D)
    squares += (h[_SIZE] / _LOG_VARIANCE_SD) ** 2
    for d in range(D):
        squares += (h[_C + d] / _LOG_VARIANCE_SD) ** 2
        squares += eta * (_misfit(h, D, d) - 1 - 2 * math.log(h[_row(D, d) + d]))
    if K:
        log += _log_volume(eta + K * _nu(h, D), D)
    return log - squares / 2 - _log_volume(eta, D)


@lean
def _log_volume(dof: float, D: int) -> float:
    """Return the log of a Wishart's integral over its peak, but for a constant."""
    log = dof * D / 2 * (1 - math.log(dof / 2))
    for i in range(D):
        log += math.lgamma((dof - i) / 2)
    return log


@glue
def _draw_mean(rng: Rng, scale: Array, form: Array, kappa: float, out: Array) -> None:
    """Draw m, given the quadratic form in (1, m) of Σ (μₖ − m)ᵀΣₖ⁻¹(μₖ − m)."""
    D = len(scale)
    row, entries, noise = np.empty(D + 1), np.empty(D, np.intp), np.empty(D)
    for d in range(D):
        form[d + 1, d + 1] += 1 / (kappa * (_MEAN_SD * scale[d]) ** 2)
        row[0] = 1.0
        entries[d] = d + 1
        noise[d] = rng.standard_normal() / math.sqrt(kappa)
    condition(form, row, entries, noise, np.empty((D, D)))
    for d in range(D):
        out[d] = row[d + 1] / scale[d]


@glue
def _draw_shape(
    rng: Rng, scale: Array, form: Array, nu: float, K: int, h: Array
) -> None:
    """Draw νaB from Wishart(η + Kν, (η / νac + Σ Σₖ⁻¹)⁻¹), given that same form.

    That is how a Gaussian's precision is drawn, so one is made up to draw it.
    """
    D, size = len(scale), nu * math.exp(h[_SIZE])
    scatter, B = np.zeros((D + 1, D + 1)), np.zeros((D + 1, D + 1))
    for d in range(D):
        form[0, 0, d + 1] = form[0, d + 1, 0] = 0.0
        scatter[d + 1, d + 1] = _eta(h, D) / (
            size * math.exp(h[_C + d]) * scale[d] ** 2
        )
    form[0, 0, 0] = B[0, 0] = 1.0
    made_up = Gaussian(scale, scatter, scatter, _eta(h, D) + K * nu, math.inf, 0.0)
    W = posterior_draws(rng, made_up, Statistics(np.zeros(1), form)).coefficients[0]
    for d in range(D):
        W[d, 0] = 0.0
    add_precision(B, W, 1 / size)
    if factorise(B):
        for i in range(D):
            for j in range(i + 1):
                h[_row(D, i) + j] = B[i + 1, j + 1] / scale[i]


@in_loop
def _misfit(h: Array, D: int, d: int) -> float:
    """Return log c + B / c, for one column."""
    variance = 0.0
    for j in range(d + 1):
        variance += h[_row(D, d) + j] ** 2
    return h[_C + d] + variance * math.exp(-h[_C + d])


@in_loop
def _nu(h: Array, D: int) -> float:
    return D + 1 + 20 * D / (1 + math.exp(-h[_NU]))


@in_loop
def _eta(h: Array, D: int) -> float:
    return D + math.exp(h[_ETA])


@in_loop
def _row(D: int, d: int) -> int:
    """Return where in h row d of B's Cholesky factor begins."""
    return _C + (d + 2) * D
