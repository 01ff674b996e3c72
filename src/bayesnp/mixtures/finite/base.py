"""What the finite mixtures have in common."""

from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.fitting import estimator
from bayesnp.base.options import Count, NonNegative, Positive
from bayesnp.base.warning import warn
from bayesnp.conjugate import Conjugate
from bayesnp.families.base import Parameters
from bayesnp.families.columns import FamilyOption
from bayesnp.mixtures.base import Dof, TableMixture
from bayesnp.mixtures.blocks import Data
from bayesnp.mixtures.concentration import Grid
from bayesnp.mixtures.finite.em import IN_USE, State, Variational
from bayesnp.mixtures.finite.search import Search
from bayesnp.mixtures.finite.weights import DirichletWeights
from bayesnp.mixtures.posterior import Mixture
from bayesnp.mixtures.uncollapsed import Clustering
from bayesnp.numerics.arrays import Array, Indices, Rng, Seed
from bayesnp.workflow.draws import VARIATIONAL, Draws

MAX_ENTRIES = 10**7


@estimator
class MixtureByEM(TableMixture):
    """Starts and ends a search, and predicts from the one mixture that it finds."""

    n_components: Count = 10
    max_iter: Count = 1000
    tol: NonNegative = 1e-6
    _: KW_ONLY
    concentration: Positive | None = None
    family: FamilyOption = None
    dof: Dof = None
    prior: Conjugate | None = None
    random_state: Seed = 0
    progress: bool = False

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each component's probability for each row, of shape (n, K).

        They are given that the row is no outlier.
        """
        data = self._read(X)[0]
        return self._mixture.over_rows(data, lambda logs: softmax(logs[:, :-1], axis=1))

    def predict(self, X: ArrayLike) -> Indices:
        """Return each row's most probable component, where 0 is the largest.

        An outlier, or a row that goes to an empty component, gets ``n_components_``.
        """
        data = self._read(X)[0]
        return np.minimum(self._likeliest(data), self.n_components_)

    def _mixtures(self) -> list[Mixture]:
        return [self._mixture]

    def _clusterings(self, n: int) -> tuple[list[Clustering], Draws]:
        labels = np.where(self.outliers_, -1, self.labels_)
        clusterings = [Clustering(self._mixture, labels, self.concentration_)] * n
        if self._mixture.thetas is not None:
            return clusterings, Draws.of_estimates({}, (), "A mode, found by EM.")
        return clusterings, Draws({}, (), method=VARIATIONAL)

    def _prior_weights(self, rng: Rng, excess: float) -> tuple[int, float, None]:
        return self.n_components, self.concentration or excess, None

    def _likeliest(self, data: Data) -> Indices:
        return self._mixture.over_rows(data, lambda logs: logs.argmax(axis=1))

    def _start(self, X: ArrayLike) -> tuple[Search, State]:
        data, points = self._read_training(X)
        size = sum(
            np.prod(f.shape()) for f in self._blocks.families(self._blocks.start)
        )
        if self.n_components * int(size) > MAX_ENTRIES:
            raise ValueError(
                f"{self.n_components:,} components of {size:,} numbers each are past "
                f"the limit of {MAX_ENTRIES:,}. Use fewer components, or reduce the "
                "columns first, for instance by PCA."
            )
        rng = np.random.default_rng(self.random_state)
        search = Search(rng, Variational(self._blocks, data), points)
        weights = DirichletWeights(
            Grid.of(self.concentration), np.zeros(self.n_components)
        )
        return search, search.start(weights)

    def _optimise(
        self, search: Search, state: State, *, moves: bool
    ) -> tuple[State, Array]:
        """Return the last state, largest component first, and the objectives."""
        state, history, self.converged_ = search.optimise(
            state, self.max_iter, self.tol, moves=moves
        )
        if self.tol and not self.converged_:
            warn(
                f"EM had not converged in {self.max_iter} iterations. Raise max_iter.",
                ConvergenceWarning,
            )
        self.n_iter_ = len(history)
        order = np.argsort(-state.posterior.counts, kind="stable")
        posterior = state.posterior.take(order).padded(self.n_components)
        return state.with_clusters(posterior), history

    def _keep(
        self,
        X: ArrayLike,
        data: Data,
        state: State,
        thetas: list[Parameters] | None = None,
    ) -> None:
        self.weights_, share = state.weights.mean(), state.outlier_share(data)
        self._mixture = Mixture(state.posterior, np.log(self.weights_), share, thetas)
        self.n_components_ = max(1, int((state.weights.counts > IN_USE).sum()))
        self.concentration_ = state.weights.mean_concentration()
        best = self._likeliest(self._read(X)[0])
        self.labels_ = np.minimum(best, self.n_components_)
        self.outliers_ = best == self.n_components
        self._describe(state.posterior, thetas or state.posterior.means())
        self._reconstruct(data, [(self._mixture, None)])
