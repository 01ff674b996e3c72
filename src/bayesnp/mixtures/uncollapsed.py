"""One draw of a mixture's weights and parameters, which its fit integrated out."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from bayesnp.base.mixed import Levels
from bayesnp.families.base import Parameters, concatenate
from bayesnp.families.columns import simulate_rows
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import posterior_draws, with_prior_draws
from bayesnp.mixtures import outliers
from bayesnp.mixtures.blocks import Data
from bayesnp.mixtures.posterior import Mixture
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.processes.partitions import seat


class Clustering(NamedTuple):
    """A mixture, each training row's cluster in it, and the prior of its weights."""

    mixture: Mixture
    labels: Indices
    concentration: float
    #: None for a finite mixture. In any other, the last cluster is for new ones.
    discount: float | None = None


class Uncollapsed(NamedTuple):
    """A mixture whose θ are known, and the clustering that they were drawn from."""

    mixture: Mixture
    source: Clustering

    @classmethod
    def draw(cls, rng: Rng, source: Clustering) -> Self:
        """The weights are Dirichlet about their means (Pitman 1996)."""
        posterior, log_weights, share, thetas = source.mixture
        if thetas is not None:
            return cls(source.mixture, source)
        n = posterior.counts.sum()
        shapes = np.exp(log_weights) * (n + source.concentration if n else 1)
        weights = np.maximum(rng.gamma(shapes), 1e-100 * shapes + 1e-300)
        thetas = [posterior_draws(rng, *block) for block in posterior.blocks()]
        share = share and outliers.draw_share(rng, share, len(source.labels))
        return cls(
            Mixture(posterior, np.log(weights / weights.sum()), share, thetas), source
        )

    def log_likelihood(self, data: Data) -> Array:
        """Return each training row's log density, with its cluster summed out.

        The θ of a cluster that holds no other row is that row's own latent variable, so
        it is integrated out too. Otherwise leaving the row out would change too much.
        """
        mixture, labels = self.mixture, self.source.labels
        K, logs = len(mixture.log_weights), mixture.over_rows(data, np.asarray)
        nothing = mixture.posterior.take([0]).times(0)
        new = Mixture(nothing, np.zeros(1), mixture.outlier_share)
        sizes = np.bincount(labels[(labels >= 0) & (labels < K)], minlength=K)
        is_own = sizes == (labels[:, None] == np.arange(K))
        is_own &= mixture.posterior.counts < sizes + 0.5
        fresh = new.over_rows(data, np.asarray)[:, :1] + mixture.log_weights
        logs[:, :K] = np.where(is_own, fresh, logs[:, :K])
        return logsumexp(logs, axis=1)

    def simulate(
        self, rng: Rng, n: int, places: list[Indices], levels: Levels
    ) -> tuple[Array, Indices]:
        """Return rows that are no outliers, and their clusters, new ones last."""
        posterior, log_weights, _, drawn = self.mixture
        K, thetas = len(log_weights), drawn or []
        labels = rng.choice(K, n, p=np.exp(log_weights - logsumexp(log_weights)))
        if (d := self.source.discount) is not None and (new := labels == K - 1).any():
            labels[new] += seat(
                rng, new.sum(), self.source.concentration + (K - 1) * d, d
            )
            pairs, extra = (
                zip(posterior.families, thetas, strict=True),
                labels.max() + 1 - K,
            )
            thetas = [with_prior_draws(rng, *pair, extra) for pair in pairs]
        families = [
            f._replace(noise_dof=posterior.dof) if isinstance(f, Gaussian) else f
            for f in posterior.families
        ]
        blocks = zip(places, families, (x.take(labels) for x in thetas), strict=True)
        past = np.empty((n, 0, sum(map(len, places))))
        return simulate_rows(rng, blocks, past, levels), labels


def joined(draws: list[Uncollapsed], clusters: list[Indices]) -> list[Parameters]:
    """Return each block's θ of some clusters in each draw, end to end."""
    chosen = (
        [theta.take(each) for theta in draw.mixture.thetas or []]
        for draw, each in zip(draws, clusters, strict=True)
    )
    return [concatenate(block) for block in zip(*chosen, strict=True)]
