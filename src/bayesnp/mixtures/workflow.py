"""The workflow of a mixture of a table's rows."""

from typing import Any

import numpy as np

from bayesnp.base.columns import column_names
from bayesnp.base.mixed import Levels, as_given
from bayesnp.base.options import check_options
from bayesnp.families.base import Options
from bayesnp.families.columns import given_family
from bayesnp.families.loops import empty_statistics
from bayesnp.mixtures.blocks import Blocks
from bayesnp.mixtures.posterior import Mixture, Posterior
from bayesnp.mixtures.uncollapsed import Clustering, Uncollapsed, joined
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.workflow.draws import Draws, Observed, Parameter, named
from bayesnp.workflow.estimator import Generative
from bayesnp.workflow.groups import emitted, match


class MixtureWorkflow(Generative):
    """The reported clusters are those of ``labels_``, but for the outliers'."""

    family: Any
    dof: float | None
    prior: Any
    concentration: float | None
    labels_: Indices
    outliers_: Mask
    _blocks: Blocks
    _levels: Levels
    _numbers: Array

    def _clusterings(self, n: int) -> tuple[list[Clustering], Draws]:
        """Return about n to draw from, and what else there is to say of the draws."""
        raise NotImplementedError

    def _prior_weights(
        self, rng: Rng, excess: float
    ) -> tuple[int, float, float | None]:
        """Return how many empty clusters to start from, α, and any discount.

        ``excess`` is a draw of α + d from its prior, for an α that is not given.
        """
        raise NotImplementedError

    def _observed(self) -> Observed:
        return Observed("X", self._numbers, column_names(self), self._levels)

    def _draw_posterior(self, rng: Rng, n: int) -> Draws:
        clusterings, rest = self._clusterings(n)
        draws = [Uncollapsed.draw(rng, each) for each in clusterings]
        data, log_tails = self._blocks.encode(self._observed().scored())
        rows = (
            (
                each.log_likelihood(data) + log_tails,
                self._rows(rng, each, data.n_rows)[0],
            )
            for each in draws
        )
        return rest._replace(parameters=self._named(draws) | rest.parameters, rows=rows)

    def _named(self, draws: list[Uncollapsed]) -> dict[str, Parameter]:
        reported, matches = self._reported(), [self._match(each) for each in draws]
        thetas = joined(draws, [clusters[reported] for clusters, _ in matches])
        families = draws[0].mixture.posterior.families
        blocks = zip(self._blocks.columns, families, thetas, strict=True)
        found = emitted(
            blocks, column_names(self), self._levels, cluster=reported.tolist()
        )
        weights = [
            np.exp(each.mixture.log_weights) @ shares[:, reported]
            for each, (_, shares) in zip(draws, matches, strict=True)
        ]
        if "sd" in found:  # Student's scale falls short of its standard deviation.
            dofs = np.array([each.mixture.posterior.dof for each in draws])
            found["sd"].draws[...] /= np.sqrt(1 - 2 / dofs)[:, None, None]
            self._level_constants(found)
        return {"weight": named(weights, cluster=reported.tolist())} | found

    def _level_constants(self, found: dict[str, Parameter]) -> None:
        """Undo the jitter that a learnt prior gives a column of one value."""
        (means, axes), stds, names = (
            found["mean"],
            found["sd"].draws,
            column_names(self),
        )
        for place, column in enumerate(self._blocks.columns[0]):
            if self.prior is None and not np.isnan(x := self._blocks.constants[column]):
                means[..., [*axes["feature"]].index(names[column])] = x
                stds[..., place] = 0

    def _reported(self) -> Indices:
        return np.unique(self.labels_[~self.outliers_ | self.outliers_.all()])

    def _match(self, draw: Uncollapsed) -> tuple[Indices, Array]:
        reference = np.where(self.outliers_, -1, self.labels_)
        n_clusters, K = len(draw.mixture.log_weights), self.labels_.max() + 1
        return match(draw.source.labels, n_clusters, reference, K)

    def _rows(self, rng: Rng, draw: Uncollapsed, n: int) -> tuple[Array, Indices]:
        X, labels = draw.simulate(rng, n, self._blocks.columns, self._levels)
        constants = self._blocks.constants
        is_kept = np.isnan(constants) | (self.prior is not None)
        return np.where(is_kept, X, constants), labels

    def _simulate(self, rng: Rng, n: int) -> tuple[Any, Indices]:
        draw = Uncollapsed.draw(rng, self._any_clustering(rng))
        (X, labels), shares = self._rows(rng, draw, n), self._match(draw)[1]
        # As in ``predict``, any other cluster has the label after the last.
        other = getattr(self, "n_clusters_", None) or vars(self)["n_components_"]
        renamed = np.append(np.where(shares.any(1), shares.argmax(1), other), other)
        return as_given(self, X, self._levels), renamed[labels.clip(max=len(shares))]

    def _any_clustering(self, rng: Rng) -> Clustering:
        return self._clusterings(1)[0][0]

    def _simulate_prior(self, rng: Rng, n: int) -> tuple[Array, Indices]:
        check_options(self, type(self))
        if (given := given_family(self.family, self.prior, Options())) is None:
            raise self._no_prior("a prior, for one family")
        (family, D), (K, alpha, d) = given, self._prior_weights(rng, rng.exponential())
        posterior = Posterior(
            [family], [empty_statistics(family, K)], self.dof or np.inf
        )
        mixture = Mixture(posterior, np.full(K, np.log(alpha / K if K > 1 else 1)), 0.0)
        draw = Uncollapsed.draw(rng, Clustering(mixture, np.arange(0), alpha, d))
        return draw.simulate(rng, n, [np.arange(D)], {})
