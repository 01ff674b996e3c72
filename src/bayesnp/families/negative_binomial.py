"""Independent counts that vary more than Poisson's: the failures before r successes.

The variance is mean + mean² / r. For a fixed r, a beta prior on the probability p of a
success is conjugate. No prior on r is, so the groups share one for each column.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp, softmax
from scipy.stats import rankdata

from bayesnp.base.robust import wild_values
from bayesnp.families.base import Options, Parameters
from bayesnp.families.counts import Counts, mean_counts
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.draws import draw_log_beta

PRIORS, IS_COLLAPSIBLE = ("BetaNegativeBinomial",), True
_SIZES = 2.0 ** np.r_[-3:10:0.5, 10:26:2]
_MOST_GROUPS, _MOST_ROWS, _MOST_PAIRS, _N_ITERATIONS = 6, 500, 5000, 40


class _Prior(NamedTuple):
    a: Array
    b: Array
    r: Array


class NegativeBinomial(_Prior, Counts):
    """h = Γ(x + r) / (x! Γ(r)), c = r log p and φ = log(1 − p)."""

    def log_normaliser(self, d: int, total: float, n: float, strength: float) -> float:
        a = self.a[d] + (strength - 1) * (self.a[d] - 1) + n * self.r[d]
        b = strength * self.b[d] + total
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    def strengthened(self, strengths: Array) -> "NegativeBinomial":
        """The mean count is rb / (a − 1)."""
        return NegativeBinomial(
            1 + strengths * (self.a - 1), strengths * self.b, self.r
        )

    def sample_column(
        self, rng: Rng, d: int, total: float, n: float
    ) -> tuple[float, float]:
        log_p, log_q = draw_log_beta(rng, self.a[d] + n * self.r[d], self.b[d] + total)
        return self.r[d] * log_p, log_q

    def log_base(self, X: Array) -> Array:
        return _log_base(X, self.r)

    def natural(self, log: Any, totals: Array, n: Array) -> tuple[Array, Array]:
        a, b = self.a + n * self.r, self.b + totals
        return self.r * (log(a) - log(a + b)), log(b) - log(a + b)

    def simulate(self, rng: Rng, theta: Parameters, past: Array) -> Array:
        rates = rng.gamma(self.r, self.describe(theta)["means_"] / self.r)
        return rng.poisson(np.minimum(rates, 1e18)).astype(float)

    def describe(self, theta: Parameters) -> dict[str, Array]:
        odds = np.expm1(-theta.coefficients[:, 0, : len(self.r)])
        return {"means_": self.r / np.maximum(odds, 1e-100), "r_": self.r}


def for_data(X: Array, prior: Any, options: Options) -> NegativeBinomial:
    """By default r is estimated, and the prior's mean count is its column's mean."""
    ones = np.ones(X.shape[1])
    if prior is not None:
        return NegativeBinomial(prior.a * ones, prior.b * ones, prior.r * ones)
    means = mean_counts(X)
    tame = np.where(wild_values(X), np.nan, X)
    r = np.empty(len(means))
    for d, column in enumerate(tame.T):
        x = column[~np.isnan(column)]
        persists = options.is_series and _persists(x)
        r[d] = _r_of_neighbours(x) if persists else _r_of_groups(x)
    return NegativeBinomial(1 + r / means, ones, r)


def _log_base(x: Array, r: Array) -> Array:
    return -betaln(x + 1, r) - np.log(x + r)


def _persists(x: Array) -> bool:
    """Say whether neighbours' ranks clearly correlate."""
    ranks = rankdata(x) - (len(x) + 1) / 2
    return bool(ranks[1:] @ ranks[:-1] > max(0.2, 3 / len(x) ** 0.5) * (ranks @ ranks))


def _r_of_neighbours(x: Array) -> float:
    """Return the likeliest r, if most neighbours have one mean.

    Given their sum, one of the two is then beta-binomial, whatever that mean. For the
    other pairs, it is taken as uniform.
    """
    stride, r = 1 + len(x) // _MOST_PAIRS, _SIZES[:, None]
    a, b = x[:-1:stride], x[1::stride]
    ratios = _log_base(a, r) + _log_base(b, r) - _log_base(a + b, 2 * r)
    ratios = np.exp(ratios + np.log1p(a + b))
    fits = [np.log(share + (1 - share) * ratios).sum(1) for share in (0.003, 0.03, 0.2)]
    return float(_SIZES[np.max(fits, axis=0).argmax()])


def _r_of_groups(column: Array) -> float:
    """Return the r of the best small mixture by BIC, since groups add variance too."""
    n = min(len(column), _MOST_ROWS)
    quantiles = np.quantile(column, (np.arange(n) + 0.5) / n, method="inverted_cdf")
    values, counts = np.unique(quantiles, return_counts=True)
    r, x, scores = _SIZES[:, None, None], values[:, None], []
    for K in range(1, _MOST_GROUPS + 1):  # EM for every r at once, over (r, value, K)
        means, weights = np.quantile(column, (np.arange(K) + 0.5) / K) + 0.1, 1 / K
        for _ in range(_N_ITERATIONS):
            logs = np.log(weights) - r * np.log1p(means / r) - x * np.log1p(r / means)
            shares = counts[:, None] * softmax(logs, axis=2) + 1e-12
            sizes = shares.sum(axis=1, keepdims=True)
            means, weights = (values @ shares + 1e-9)[:, None] / sizes, sizes / n
        fits = logsumexp(logs + _log_base(x, r), axis=2) @ counts
        scores.append(fits - K * math.log(n))
    return float(_SIZES[np.max(scores, axis=0).argmax()])
