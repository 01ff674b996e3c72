"""What the regressors and the classifiers share: inputs, searches and size limits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.fitting import SearchOptions
from bayesnp.base.options import one_of
from bayesnp.base.workers import one_thread
from bayesnp.gp.hyperposterior import Hyperposterior
from bayesnp.gp.inference.evidence import Evidence, Fit, maximise_evidence
from bayesnp.gp.inputs import Encoding
from bayesnp.gp.posterior import Component, Mixture
from bayesnp.gp.priors.base import Prior
from bayesnp.gp.search.problem import Problem, leader
from bayesnp.inference.approximate.hyperparameters import Mode, weigh, weighted_points
from bayesnp.kernels import RBF, Kernel
from bayesnp.kernels.options import check_times
from bayesnp.kernels.starts import left_out
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.workflow.covariances import kernel_parameters
from bayesnp.workflow.draws import Draws, Parameter, describe_chain, named
from bayesnp.workflow.estimator import Conditional

# A fit holds up to ten matrices of this many entries, at 0.8 GB each.
MAX_ROWS = 10_000
MAX_ENTRIES = MAX_ROWS**2
# Each point keeps a matrix, so the most rows for so many points.
_N_POINTS = {400: 32, 700: 16, 2000: 8}
# With so many rows for each hyperparameter, and for ten more, the doubt about them
# would add about 3% to an error bar.
_AMPLE_ROWS = 15
# On fewer rows the posterior is far from Gaussian, and further steps cost little.
_FEW_ROWS = 60
_N_PROBES = 200

Hyperparameters = Annotated[str, one_of("integrate", "maximize")]
SampledHyperparameters = Annotated[str, one_of("integrate", "maximize", "nuts")]


class Learnt(NamedTuple):
    """The fit at the best hyperparameters, the mixture over all, and the modes."""

    fit: Fit
    n_iter: int
    mixture: Mixture
    mode: Mode | None = None
    rivals: Sequence[Mode] = ()

    def hyperposterior(self) -> Hyperposterior:
        """Return what further draws need."""
        return Hyperposterior.of(self.fit.conditioned, self.rivals)


class GaussianProcess(SearchOptions, Conditional, BaseEstimator, ABC):
    """The base of the estimators in this package."""

    kernel: Kernel | None
    optimize: bool

    hyperparameters = "maximize"
    _is_dense = False

    @abstractmethod
    def _check_size(self, n_rows: int) -> None:
        """Refuse too many rows, before anything that takes time or memory."""

    @abstractmethod
    def _prior(self, kernel: Kernel, X: Array, rng: Rng) -> Prior:
        """Return the prior to start from."""

    @abstractmethod
    def _latent_mean(self, X: Array) -> Array:
        """Return the posterior mean of f, with the rows along the last axis."""

    @property
    def relevance_(self) -> Array:
        """How much of f each column of X explains, as a standard deviation.

        It is the root mean square change in f's mean when that column is shuffled among
        some training rows, over √2. Unlike a length-scale, it counts a straight effect.
        """
        check_is_fitted(self)
        rows, sources = self._probes, self._encoding.columns
        others = np.random.default_rng(0).permutation(rows)
        shuffled = (
            np.where(sources == d, others, rows) for d in range(self.n_features_in_)
        )
        mean = self._latent_mean(rows)
        changes = [np.mean((self._latent_mean(X) - mean) ** 2) for X in shuffled]
        return np.sqrt(np.array(changes) / 2)

    @property
    def _finds_structure(self) -> bool:
        """Whether one column would be searched for a trend and seasons."""
        return False

    @property
    def _is_plain(self) -> bool:
        return self.hyperparameters == "maximize"

    def _read_training(self, X: Any) -> Array:
        self._encoding = Encoding.of(X)
        X = self._encoding.read(self, X, reset=True)
        check_times(self, None if self._encoding.levels else X)
        if self._finds_structure:
            self._encoding = self._encoding.narrowed(X)
            X = X if self._encoding.only is None else X[:, [self._encoding.only]]
        self._probes = X[:: 1 + len(X) // _N_PROBES].copy()
        return X

    def _read(self, X: object) -> Array:
        check_is_fitted(self)
        return self._encoding.read(self, X, reset=False)

    def _kernel(self, X: Array) -> Kernel:
        """Return the user's kernel for these columns, or one that suits any table."""
        if self.kernel is None:
            return RBF(np.ones(X.shape[1]))
        return (
            self._encoding.widened(self.kernel)
            if self._encoding.levels
            else self.kernel
        )

    def _free(self, kernel: Kernel) -> Mask:
        """Mark the entries of theta that start from the data."""
        if self.kernel is None:
            return np.ones(len(kernel.theta), bool)
        return left_out(kernel) & self.optimize

    def _problem(
        self, evidence: Evidence, own_starts: list[Array], has_offset: bool, rng: Rng
    ) -> Problem:
        scales = self._encoding.scales(evidence.prior.X, is_robust=not self._is_plain)
        n_restarts = self.n_restarts if self.optimize else 0
        columns = self._encoding.columns
        return Problem(
            evidence, scales, columns, own_starts, has_offset, n_restarts, rng
        )

    def _alone(self, fit: Fit, n_iter: int) -> Learnt:
        return Learnt(fit, n_iter, self._mixture([(1.0, fit)]))

    def _maximum(self, evidence: Evidence, *, learn: bool = False) -> Learnt:
        """Maximise the evidence, over the prior too if ``optimize`` or ``learn``."""
        learn, max_iter = learn or self.optimize, getattr(self, "max_iter", None)
        return self._alone(*maximise_evidence(evidence, learn, max_iter))

    def _integrate(self, problem: Problem, modes: list[Mode]) -> Learnt:
        """Weigh the modes, and take points about them if the doubt matters."""
        best, n_points = leader(modes), self._n_points(problem, modes)
        if not self._is_dense and self.optimize:  # Now move the pseudo-inputs too.
            modes = [best := best.optimised(self.max_iter, move_rest=True)]
        weighted = weigh(modes) if n_points else [(1.0, best)]
        best = weighted[0][1]
        fit = cast(Evidence, best.evidence).settled(best.prior.point(best.z))
        if not n_points or not len(best.z):
            return self._alone(fit, best.n_iter)._replace(mode=best, rivals=modes)
        effort = int(np.clip(_FEW_ROWS // len(problem.X), 1, 4))
        points = weighted_points(problem.rng, weighted, n_points, effort)
        return Learnt(fit, best.n_iter, self._mixture(points), best, modes)

    def _n_points(self, problem: Problem, modes: list[Mode]) -> int:
        """Say how many points to take: none if the doubt is small, or too costly."""
        n_rows, n_columns = problem.X.shape
        # However long a series is, few of its rows say how it goes on.
        is_series = self._is_dense and n_columns == 1 and self.optimize
        is_ample = n_rows >= _AMPLE_ROWS * (10 + len(modes[0].prior.root))
        if not self._takes_points or (is_ample and not is_series):
            return 0
        size = problem.evidence.prior.n_basis
        return max((n for most, n in _N_POINTS.items() if size <= most), default=0)

    @property
    def _takes_points(self) -> bool:
        return self.hyperparameters == "integrate"

    def _mixture(self, points: Iterable[tuple[float, Any]]) -> Mixture:
        return Mixture(
            Component(weight, fit.conditioned.posterior(), self._likelihood_of(fit))
            for weight, fit in points
        )

    @abstractmethod
    def _likelihood_of(self, fit: Any) -> Any:
        """Return the likelihood under which a fit predicts."""

    def _draw_points(
        self, rng: Rng, posterior: Hyperposterior, n: int
    ) -> tuple[list[Array], Draws]:
        """Return draws of the hyperparameters, or none if they are held, and how."""
        if not posterior.modes:
            return [], Draws(
                {}, (), method="The hyperparameters are held at one value."
            )
        points, how = posterior.draw(rng, n)
        drawn = {"point": named(points, entry=None)}
        return points, Draws({}, (), method=describe_chain(drawn, len(points), how))

    def _kernel_parameters(
        self, kernels: list[Kernel], prefix: str = ""
    ) -> dict[str, Parameter]:
        return kernel_parameters(kernels, self._encoding.names(self), prefix)

    def _threads(self, n_rows: int) -> AbstractContextManager:
        """Keep BLAS to one thread, unless the matrices are large enough to share.

        NumPy and SciPy each bring a pool of threads. On small matrices the two get in
        each other's way, and a fit takes many times as long.
        """
        return nullcontext() if self._is_dense and n_rows > 2000 else one_thread()


def check_dense_size(n_rows: int, advice: str) -> None:
    """Refuse a covariance matrix between more than ``MAX_ROWS`` rows."""
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"X has {n_rows:,} rows, past the limit of {MAX_ROWS:,} for an exact "
            f"Gaussian process. {advice}"
        )


def check_basis_size(requested: int, name: str, n_rows: int) -> None:
    """Refuse a matrix between the rows and a basis that is too large."""
    size = min(int(requested), n_rows)
    if size * n_rows > MAX_ENTRIES:
        raise ValueError(
            f"{n_rows:,} rows times {name}={size:,} is past the limit of "
            f"{MAX_ENTRIES:,}. Use {name}={MAX_ENTRIES // n_rows:,} or fewer rows."
        )
