"""The distribution of new observations, under a mixture over hyperparameters."""

import numpy as np
from scipy.optimize.elementwise import find_root

from bayesnp.gp.posterior import Mixture
from bayesnp.numerics.arrays import Array, Indices, Rng


class Predictive:
    """That distribution at each of some rows."""

    def __init__(self, mixture: Mixture, X: Array) -> None:
        self.mixture = mixture
        self.parts = [
            (each.likelihood.at_rows(X), each.posterior.marginals(X))
            for each in mixture
        ]

    def moments(self) -> tuple[Array, Array]:
        """Return its mean and its standard deviation."""
        each = [likelihood.moments(*f) for likelihood, f in self.parts]
        mean, variance = self.mixture.pooled(each)
        return mean, np.sqrt(variance)

    def log_density(self, y: Array) -> Array:
        """Return the log density of y, or for counts its log probability."""
        each = [likelihood.log_predictive(y, *f) for likelihood, f in self.parts]
        return self.mixture.log_mean(each)

    def quantile(self, share: float) -> Array:
        """Return the least y that has this share of the mass at or below it."""
        mean, std = self.moments()
        std = np.maximum(std, 1e-300)
        # Chebyshev's inequality brackets it. A count's may be vast, hence the sinh.
        far = np.full(len(mean), 1.01 / np.sqrt(min(share, 1 - share)))
        is_count = self.parts[0][0].is_discrete
        centre, unit, low, high = mean, std, -far, far
        if is_count:
            centre, unit, low = 0 * mean, 1 + 0 * std, -1 + 0 * far
            high = mean + far * std + 1

        grids = _staggered_grids(len(self.parts))

        def excess(u: Array, rows: Indices) -> Array:
            y = centre[rows] + unit[rows] * np.sinh(u)
            each = [
                likelihood.of_rows(rows).cdf(y, m[rows], v[rows], nodes)
                for (likelihood, (m, v)), nodes in zip(self.parts, grids, strict=True)
            ]
            return self.mixture.mean(each) - share

        found = find_root(
            excess,
            (np.arcsinh(low), np.arcsinh(high)),
            args=(np.arange(len(mean)),),
            tolerances={"xatol": 1e-8},
        )
        y = centre + unit * np.sinh(np.nan_to_num(found.x))
        return np.abs(np.ceil(y)) if is_count else y


def _staggered_grids(n: int) -> list[Array]:
    """Return even nodes for each of n components, each set between the others'.

    Given f, a large count's distribution function is nearly a step. So the nodes must
    be close, but it is enough that they are so over the whole mixture.
    """
    step = np.clip(n / 25, 0.1, 1.0)
    return [np.arange(-5.5 + step * (0.618 * k % 1), 5.5, step) for k in range(n)]


def draw(rng: Rng, mixture: Mixture, X: Array, n_samples: int, latent: bool) -> Array:
    """Draw jointly at the rows, each draw under one component: (n_samples, n)."""
    draws = [
        likelihood.centre + f if latent else likelihood.at_rows(X).sample(rng, f)
        for likelihood, f in mixture.draw(rng, X, n_samples)
    ]
    return rng.permutation(np.vstack(draws)) if len(draws) > 1 else draws[0]
