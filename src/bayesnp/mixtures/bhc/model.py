"""Bayesian hierarchical clustering."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster
from scipy.special import gammaln, logsumexp
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.fitting import all_or_nothing, estimator
from bayesnp.base.mixed import row_names
from bayesnp.conjugate import Conjugate
from bayesnp.families.columns import FamilyOption
from bayesnp.families.loops import cluster_rows
from bayesnp.families.product import side_by_side
from bayesnp.inference.summaries.newick import newick, read_labels
from bayesnp.mixtures import outliers
from bayesnp.mixtures.base import Dof
from bayesnp.mixtures.bhc.agglomeration import agglomerate, as_linkage, descend, weigh
from bayesnp.mixtures.blocks import Data
from bayesnp.mixtures.concentration import Grid
from bayesnp.mixtures.dp.variational import StickBreaking
from bayesnp.mixtures.infinite import InfiniteMixture
from bayesnp.mixtures.posterior import Mixture, Posterior
from bayesnp.mixtures.uncollapsed import Clustering
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.workflow.draws import Draws

_MAX_ROWS, _MOST_FOR_ALL = 10_000, 500
_MAX_WORK = 2 * 10**10
# A node whose weight is so many nats below the largest is left out of predictions.
_NEGLIGIBLE = 36


@estimator
class BayesianHierarchicalClustering(InfiniteMixture):
    """A tree built from the bottom, by merging what is likeliest to be one cluster.

    The model is :class:`DirichletProcessMixture` with no discount. The posterior is
    restricted to the partitions that cut the tree, and summed exactly over those
    (Heller and Ghahramani 2005). The same X gives the same tree. It takes up to 10,000
    rows, with :ref:`gaps, wild values and labels <mixture-tables>`.

    A rough variational fit comes first. It gives the prior, the outliers, each row's
    mixing scale, a draw for each gap, and clusters. Pairs are then merged in order of
    their Bayes factors, within those clusters first. Up to 500 rows, that order is also
    tried without the clusters, and so is the paper's, by posterior probability. The
    tree with the highest bound is kept.

    Parameters
    ----------
    concentration : float, optional
        α, above 0. By default the tree is built with α = 1, and α is then integrated
        out under an exponential prior with that mean.
    family, dof, prior
        As for :class:`DirichletProcessMixture`.

    Attributes
    ----------
    linkage_ : ndarray of shape (n − 1, 4)
        The tree, for :mod:`scipy.cluster.hierarchy`. A node's height is minus the log
        of the probability that all its rows share a cluster. Outliers join last, one
        unit above the rest.
    labels_ : ndarray of shape (n,)
        The tree cut where that probability is a half, with 0 for the largest cluster.
    lower_bound_ : float
        On the Dirichlet process mixture's log evidence, in X's units, given ``prior_``
        and with the gaps filled.
    row_names_ : list or None
        X's index, which names the leaves, unless it only counts the rows.
    n_clusters_, outliers_, weights_, profiles_, means_, covariances_, reconstruction_
        As for :class:`DirichletProcessMixture`.
    families_, prior_, concentration_, dof_
        As for :class:`DirichletProcessMixture`.

    Examples
    --------
    >>> X = [[-2.1], [-2.0], [-1.8], [-2.2], [-1.9], [1.9], [2.0], [2.3], [2.1]]
    >>> BayesianHierarchicalClustering().fit_predict(X).tolist()
    [0, 0, 0, 0, 0, 1, 1, 1, 1]
    """

    concentration: float | None = None
    _: KW_ONLY
    family: FamilyOption = None
    dof: Dof = None
    prior: Conjugate | None = None

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from X, of shape (n, D)."""
        alpha = self._read_concentration(0.0)
        data, points = self._read_training(X)
        h, grid, n = self._blocks.start, Grid.of(alpha), data.n_rows
        size = np.prod(side_by_side(self._blocks.families(h), data.parts).shape())
        most = min(_MAX_ROWS, int((_MAX_WORK / size) ** 0.5))
        if n > most:
            raise ValueError(
                f"X has {n:,} rows. The time is quadratic, so with these columns the "
                f"limit is {most:,}. Use DirichletProcessMixture."
            )
        groups, dof, share, self.lower_bound_ = None, self._blocks.dof, 0.0, 0.0
        if len(h) or self._gaps.any() or dof < np.inf:
            rng = np.random.default_rng(0)
            q = StickBreaking(rng, self._blocks, data, points, grid)
            self._reconstruct(data, [(q.mixture(), None)])
            fills, scales = q.augment()
            h, groups, dof, share = (
                q.state.h,
                q.labels,
                q.dof,
                q.state.outlier_share(data),
            )
            data = data.augmented(fills, scales)
            self.lower_bound_ = _bound_of_scales(
                scales[groups >= 0], dof, self._blocks.n_gaussian
            )
        inliers = np.ones(n, bool) if groups is None else groups >= 0
        if data.backgrounds is not None:
            self.lower_bound_ += data.backgrounds[~inliers].sum()
            self.lower_bound_ += outliers.log_evidence(n - inliers.sum(), inliers.sum())
        kin = None if groups is None else groups[inliers]
        pairs, heights, mixture = self._grow(data.take(inliers), kin, h, dof, grid)
        self._mixture = mixture._replace(outlier_share=share)
        self.linkage_ = as_linkage(pairs, heights, inliers)
        flat = fcluster(self.linkage_, np.log(2), "distance") if n > 1 else 0
        self._keep_partition(data, np.where(inliers, flat, -1), h, dof, 0.0)
        self.row_names_ = row_names(X)
        return self

    def to_newick(self, labels: Iterable[object] | None = None) -> str:
        """Return the tree in Newick format, with the heights of ``linkage_``.

        ``labels`` names the leaves. The default is ``row_names_``, or numbers from 0.
        """
        check_is_fitted(self)
        names = read_labels(
            self.row_names_ if labels is None else labels, len(self.labels_)
        )
        heights = [0.0] * len(names) + self.linkage_[:, 2].tolist()
        return newick(names, self.linkage_[:, :2].astype(int).tolist(), heights)

    def _grow(
        self, data: Data, groups: Indices | None, h: Array, dof: float, grid: Grid
    ) -> tuple[Indices, Array, Mixture]:
        """Return the best tree's merges, its nodes' heights, and their mixture."""
        n, families, trees = data.n_rows, self._blocks.families(h), []
        family, rows = side_by_side(families, data.parts), np.hstack(data.parts)
        alphas, _, log_priors = grid
        orders = [(False, groups)]
        if n <= _MOST_FOR_ALL:
            orders += [(True, None)] + [(False, None)] * (groups is not None)
        for order in orders:
            clusters = cluster_rows(family, rows, np.arange(n), n + 1)
            pairs = agglomerate(
                family, rows, clusters, float(self.concentration or 1), *order
            )
            log_r, bounds = weigh(pairs, clusters, alphas)
            trees.append((bounds + log_priors, pairs, log_r))
        bounds, pairs, log_r = max(trees, key=lambda tree: logsumexp(tree[0]).round(6))
        log_probabilities = bounds - logsumexp(bounds)
        self.lower_bound_ = float(self.lower_bound_ + logsumexp(bounds))
        self.concentration_ = float(np.exp(log_probabilities) @ alphas)

        is_cluster, within = descend(pairs, log_r)
        nodes = _nodes(Posterior.of(families, data, np.arange(n), 2 * n, dof), pairs)
        seats = np.vstack(
            [is_cluster + np.log(nodes.counts[:-1, None]), np.log(alphas)]
        )
        logs = logsumexp(seats - np.log(n + alphas) + log_probabilities, axis=1)
        kept = np.append(logs[:-1] > logs.max() - _NEGLIGIBLE, True)
        heights = -logsumexp(within + log_probabilities, axis=1)
        return pairs, heights, Mixture(nodes.take(kept), logs[kept], 0.0)

    def _mixtures(self) -> list[Mixture]:
        return [self._mixture]

    def _clusterings(self, n: int) -> tuple[list[Clustering], Draws]:
        labels = np.where(self.outliers_, -1, self.labels_)
        method = (
            "Draws given the clusters of labels_, which leave out doubt about those."
        )
        clustering = Clustering(self._partition, labels, self.concentration_, 0.0)
        return [clustering] * n, Draws({}, (), method=method)


def _bound_of_scales(scales: Array, dof: float, D: int) -> float:
    """Return Σ E[D log w / 2] − KL(q(w) ‖ p(w)), where q is gamma with these means."""
    if dof == np.inf:
        return 0.0
    a, b = (dof + D) / 2, dof / 2
    constant = gammaln(a) - gammaln(b) + b * np.log(b) + a
    return float(np.sum(constant - a * np.log(a / scales) - b * scales))


def _nodes(leaves: Posterior, pairs: Indices) -> Posterior:
    """Give each node its children's statistics, in place."""
    for array in (array for stats in leaves.stats for array in stats):
        for node, (a, b) in enumerate(pairs, len(pairs) + 1):
            array[node] = array[a] + array[b]
    return leaves
