"""What every mixture of a table's rows has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from bayesnp.base.columns import column_names
from bayesnp.base.inputs import TakesGaps
from bayesnp.base.mixed import (
    as_table,
    fill_gaps,
    read_mixed,
)
from bayesnp.base.options import read_real
from bayesnp.base.targets import MeanScore
from bayesnp.conjugate import Conjugate, NormalInverseWishart
from bayesnp.families.base import Parameters
from bayesnp.families.choice import COLLAPSIBLE, takes_prior
from bayesnp.families.columns import LABELS, FamilyOption, column_families, profiles
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import empty_statistics
from bayesnp.mixtures.blocks import Blocks, Data
from bayesnp.mixtures.posterior import Mixture, Posterior
from bayesnp.mixtures.seeding import Points
from bayesnp.mixtures.workflow import MixtureWorkflow
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.special import log_sum_exp


def _check_dof(value: Any, name: str) -> None:
    if value != math.inf:
        read_real(value, name, 2, 1e6, "(]")


Dof = Annotated[float, _check_dof] | None


class TableMixture(
    TakesGaps, MeanScore, MixtureWorkflow, DensityMixin, BaseEstimator, ABC
):
    """Reads a table, and says what clusters imply for its rows and for new ones."""

    family: FamilyOption
    dof: Dof
    prior: Conjugate | None

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the normalised log predictive density of each row, of shape (n,).

        Gaps are integrated out.
        """
        data, log_tails = self._read(X)
        total, count = np.full(data.n_rows, -np.inf), 0
        for mixture in self._mixtures():
            total = np.logaddexp(total, mixture.over_rows(data, log_sum_exp))
            count += 1
        return total - np.log(count) + log_tails

    def fit_predict(self, X: ArrayLike, y: None = None) -> Indices:
        """Fit, and return ``labels_``."""
        return self.fit(X).labels_

    @abstractmethod
    def _mixtures(self) -> Iterable[Mixture]:
        """Return the mixtures whose average is the predictive density."""

    def _read(self, X: ArrayLike) -> tuple[Data, Array]:
        numbers = read_mixed(self, X, getattr(self, "_levels", {}), reset=False)
        return self._blocks.encode(numbers)

    def _read_training(self, X: ArrayLike) -> tuple[Data, Points]:
        """Drop any earlier fit, and give each column its family."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        names, self._levels = column_families(
            as_table(X), self.family, "family", COLLAPSIBLE
        )
        numbers = read_mixed(self, X, self._levels, reset=True)
        self._blocks = Blocks(numbers, names, self.prior, self.dof)
        public = [name.replace(LABELS, "categorical") for name in names]
        self.families_ = dict(zip(column_names(self), public, strict=True))
        self._numbers, self._gaps = numbers, np.isnan(numbers)
        self.reconstruction_ = fill_gaps(
            self, X, self._gaps, np.nan_to_num(numbers), self._levels
        )
        symbols = [
            d for d, name in enumerate(public) if name in ("categorical", "bernoulli")
        ]
        return self._blocks.encode_training(numbers), Points.of(numbers, symbols)

    def _reconstruct(
        self, data: Data, draws: Iterable[tuple[Mixture, Indices | None]]
    ) -> None:
        """Fill gaps with means or likeliest symbols, over mixtures and any labels."""
        if not len(rows := np.flatnonzero(self._gaps.any(axis=1))):
            return
        data, totals, count = data.take(rows), [0.0] * len(data.parts), 0
        for mixture, labels in draws:
            found = [
                mixture.expected_entries(
                    data.take(b), None if labels is None else labels[rows[b]]
                )
                for b in mixture.batches(data)
            ]
            totals = [
                t + np.concatenate(each)
                for t, *each in zip(totals, *found, strict=True)
            ]
            count += 1
        filled = np.zeros(self._gaps.shape)
        for columns, total in zip(
            self._blocks.columns, map(np.asarray, totals), strict=True
        ):
            if total.ndim == 3:  # The symbol past a column's labels is for a new one.
                for c, column in enumerate(columns):
                    total[:, c, len(self._levels.get(column, total[0, 0])) :] = 0
            filled[np.ix_(rows, columns)] = (
                total.argmax(axis=2) if total.ndim == 3 else total / count
            )
        filled = np.where(
            np.isnan(constants := self._blocks.constants), filled, constants
        )
        self.reconstruction_ = fill_gaps(
            self, self.reconstruction_, self._gaps, filled, self._levels
        )

    def _describe(self, posterior: Posterior, thetas: list[Parameters]) -> None:
        """Name the parameters. Of blocks that share a name, the first wins."""
        means = []
        blocks = zip(self._blocks.columns, posterior.families, thetas, strict=True)
        for columns, family, theta in reversed(list(blocks)):
            self.__dict__.update(described := family.describe(theta))
            if isinstance(family, Gaussian) and not takes_prior("gaussian", self.prior):
                # Undo the jitter of constant columns.
                constants = self._blocks.constants[columns]
                np.copyto(described["means_"], constants, where=~np.isnan(constants))
            means.append((columns, described["means_"]))
        self.profiles_ = profiles(means, column_names(self), self._levels)
        self.prior_, self.dof_ = self.prior, posterior.dof
        if isinstance(family, Gaussian):
            self.covariances_ = described["covariances_"] / (1 - 2 / posterior.dof)
        if isinstance(family, Gaussian) and len(self._blocks.hyperpriors[0].start):
            self.prior_ = NormalInverseWishart(
                *(x[0] for x in family.posteriors(empty_statistics(family, 1)))
            )
