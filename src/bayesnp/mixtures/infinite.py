"""What the mixtures of unlimited size have in common."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from bayesnp.base.options import read_real
from bayesnp.inference.summaries.partitions import by_size
from bayesnp.mixtures.base import TableMixture
from bayesnp.mixtures.blocks import Data
from bayesnp.mixtures.outliers import mean_share
from bayesnp.mixtures.posterior import Mixture, Posterior
from bayesnp.numerics.arrays import Array, Indices, Rng

_MAX_CONCENTRATION = 1e12


class InfiniteMixture(TableMixture):
    """Describes one partition, and places new rows in it."""

    concentration: float | None
    concentration_: float

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability that a new row joins each cluster of ``labels_``.

        The shape is (n, ``n_clusters_`` + 1). The last column is for none of them.
        """
        data = self._read(X)[0]
        return self._partition.over_rows(
            data, lambda logs: softmax(_or_none(logs), axis=1)
        )

    def predict(self, X: ArrayLike) -> Indices:
        """Return each row's likeliest cluster, or ``n_clusters_`` for none of them."""
        data = self._read(X)[0]
        return self._partition.over_rows(
            data, lambda logs: _or_none(logs).argmax(axis=1)
        )

    def _read_concentration(self, discount: float) -> float | None:
        if self.concentration is None:
            return None
        bounds = 0 - discount, _MAX_CONCENTRATION
        return read_real(self.concentration, "concentration", *bounds, "(]")

    def _prior_weights(self, rng: Rng, excess: float) -> tuple[int, float, float]:
        d, alpha = getattr(self, "discount", 0.0), self.concentration
        d = rng.uniform(max(-(alpha or 0), 0), 1) if d is None else float(d)
        return 1, excess - d if alpha is None else self._read_concentration(d) or 0.0, d

    def _keep_partition(
        self, augmented: Data, labels: NDArray, h: Array, dof: float, discount: float
    ) -> None:
        """Number these clusters from the largest, with one for each outlier, −1."""
        self.outliers_ = labels < 0
        self.labels_, distinct = by_size(alone(labels))
        self.n_clusters_ = K = len(distinct)
        families, alpha = self._blocks.families(h), self.concentration_
        mixture = seat(families, augmented, self.labels_, dof, alpha, discount)
        share = mixture.outlier_share and mean_share(self.outliers_.sum(), len(labels))
        is_outlier = np.append(distinct > labels.max(), False)
        logs = np.where(is_outlier, -np.inf, mixture.log_weights)
        self._partition = Mixture(mixture.posterior, logs, share)
        self.weights_ = np.exp(logs[:-1])
        # Counted so many times, an outlier is its own mean, whatever the prior.
        posterior = mixture.posterior.times(np.where(is_outlier, 1e6, 1)).take(slice(K))
        self._describe(posterior, posterior.means())


def seat(
    families: list, augmented: Data, labels: NDArray, dof: float, alpha: float, d: float
) -> Mixture:
    """Return the mixture that a new row meets. Its last cluster is empty.

    The weights are (nₖ − d) / (n + α) for the K others, and (α + Kd) / (n + α) for
    that.
    """
    K = int(labels.max()) + 1
    posterior = Posterior.of(families, augmented, labels.astype(np.intp), K + 1, dof)
    n = posterior.counts.sum()
    weights = np.append(posterior.counts[:-1] - d, alpha + K * d)
    share = (
        0.0
        if augmented.backgrounds is None
        else mean_share(len(labels) - n, len(labels))
    )
    return Mixture(posterior, np.log(weights / (n + alpha)), share)


def alone(labels: NDArray) -> NDArray:
    """Give each outlier, −1, a label of its own, along the last axis."""
    is_outlier = labels < 0
    return np.where(
        is_outlier, labels.max() + is_outlier.cumsum(-1, labels.dtype), labels
    )


def _or_none(logs: Array) -> Array:
    """Join the terms for a new cluster and for an outlier."""
    logs[:, -2] = np.logaddexp(logs[:, -2], logs[:, -1])
    return logs[:, :-1]
