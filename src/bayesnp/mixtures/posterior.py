"""Some clusters of a table's rows, and the mixture that they make."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import gen_batches

from bayesnp.families.base import Family, Parameters, Statistics, concatenate
from bayesnp.families.expectation import Expectation, expectation, log_predictives
from bayesnp.families.gaps import complete
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import label_statistics, log_marginals
from bayesnp.mixtures.blocks import Data
from bayesnp.numerics.arrays import Array, Indices


class Posterior(NamedTuple):
    """Each block's family, and its statistics in each of K clusters."""

    families: list[Family]
    stats: list[Statistics]
    #: Of the Student noise in a Gaussian block.
    dof: float = math.inf

    @classmethod
    def of(
        cls, families: list[Family], data: Data, labels: Indices, K: int, dof: float
    ) -> Self:
        """Return the clusters that these labels make, of rows that are augmented."""
        pairs = zip(families, data.parts, strict=True)
        return cls(
            families, [label_statistics(*pair, labels, K) for pair in pairs], dof
        )

    @property
    def counts(self) -> Array:
        return self.stats[0].counts

    def blocks(self) -> list[tuple[Any, Statistics]]:
        """Pair each family with its statistics."""
        return list(zip(self.families, self.stats, strict=True))

    def take(self, index: Any) -> Self:
        """Return some of the clusters."""
        return self._replace(stats=[each.take(index) for each in self.stats])

    def joined(self, other: Self) -> Self:
        """Return these clusters, and then the others."""
        pairs = zip(self.stats, other.stats, strict=True)
        return self._replace(stats=[concatenate(pair) for pair in pairs])

    def plus(self, other: Self) -> Self:
        """Return each cluster merged with its counterpart."""
        return self._replace(stats=list(map(Statistics.plus, self.stats, other.stats)))

    def times(self, weight: float | Array) -> Self:
        """Return the clusters with each row counted so many times."""
        return self._replace(stats=[each.times(weight) for each in self.stats])

    def padded(self, K: int) -> Self:
        """Return K clusters, of which the new ones are empty."""
        return self.joined(self.take(np.zeros(K - len(self.counts), int)).times(0))

    def log_marginals(self) -> Array:
        """Return the log density of each cluster's rows."""
        return np.sum([log_marginals(*block) for block in self.blocks()], axis=0)

    def means(self) -> list[Parameters]:
        """Return each block's θ at the centre of each posterior."""
        return [family.mean_parameters(stats) for family, stats in self.blocks()]

    def steps(self, thetas: list[Parameters]) -> list[Expectation]:
        """Return each block's part of an E step, at these θ."""
        return [
            expectation(*pair, self.dof)
            for pair in zip(self.families, thetas, strict=True)
        ]


class Mixture(NamedTuple):
    """Clusters with log weights, and the probability that a row is in none."""

    posterior: Posterior
    log_weights: Array
    outlier_share: float
    #: Each block's θ, if it is taken as known.
    thetas: list[Parameters] | None = None

    def terms(self, data: Data) -> Array:
        """Return each row's log joint density with each cluster, and then with none."""
        logs = np.full((len(self.log_weights) + 1, data.n_rows), -np.inf)
        posterior = self.posterior
        logs[:-1] = self.log_weights[:, None] + np.log1p(-self.outlier_share)
        if self.thetas is None:
            for block, rows in zip(posterior.blocks(), data.parts, strict=True):
                logs[:-1] += log_predictives(*block, rows, posterior.dof)
        else:
            steps = posterior.steps(self.thetas)
            for step, rows in zip(steps, data.parts, strict=True):
                logs[:-1] += step(rows)[0]
        if data.backgrounds is not None:
            logs[-1] = data.backgrounds + np.log(self.outlier_share)
        return logs.T

    def over_rows(self, data: Data, reduce: Any) -> Any:
        """Apply a function to the terms of a few rows at a time, and join those."""
        return np.concatenate(
            [reduce(self.terms(data.take(b))) for b in self.batches(data)]
        )

    def batches(self, data: Data) -> Iterator[slice]:
        """Yield as many rows at a time as fit in the cache, but at least a few."""
        M = data.parts[0].shape[1]
        return gen_batches(data.n_rows, 32 + 2**18 // (M * (len(self.log_weights) + M)))

    def expected_entries(
        self, data: Data, labels: Indices | None = None
    ) -> list[Array]:
        """Return each block's expected entries, given those of each row that are seen.

        For symbols they are probabilities. An outlier's entries say nothing.
        """
        weights, K = softmax(self.log_weights), len(self.log_weights)
        if labels is None:
            shares = softmax(self.terms(data), axis=1)
        else:
            shares = 1.0 * (labels[:, None] % (K + 1) == np.arange(K + 1))
        shares, unplaced, entries = shares[:, :-1], shares[:, -1:], []
        thetas = self.thetas or self.posterior.means()
        for family, theta, rows in zip(
            self.posterior.families, thetas, data.parts, strict=True
        ):
            if isinstance(family, Gaussian):
                W = theta.coefficients
                filled = complete(W.mT @ W, rows)[0][:, :, 1:]
                placed = np.einsum("nk,knd->nd", shares, filled)
                entries.append(family.origin + placed)
            else:
                means = family.describe(theta)["means_"]
                entries.append(np.tensordot(shares + unplaced * weights, means, 1))
        return entries
