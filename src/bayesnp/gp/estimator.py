"""What the regressors and the classifiers share: options, starts and size limits."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
from sklearn.base import BaseEstimator, clone

from bayesnp.base.fitting import SearchOptions
from bayesnp.base.inputs import read_inputs
from bayesnp.base.scaling import standard_deviation
from bayesnp.base.workers import one_thread
from bayesnp.kernels import RBF, Kernel
from bayesnp.numerics.arrays import Array, Rng

# A fit holds up to ten matrices of this many entries, at 0.8 GB each.
MAX_ROWS = 10_000
MAX_ENTRIES = MAX_ROWS**2


class GaussianProcess(SearchOptions, BaseEstimator):
    """The base of the estimators in this package."""

    kernel: Kernel | None
    optimize: bool

    _is_dense = False

    def _starts(self, kernel: Kernel, rng: Rng) -> list[Kernel]:
        """Return the kernel, then copies with N(0, 1) added to its log parameters."""
        shape = (self.n_restarts if self.optimize else 0, len(kernel.theta))
        others = map(kernel.with_theta, kernel.theta + rng.standard_normal(shape))
        return [clone(kernel), *others]

    def _threads(self, n_rows: int) -> AbstractContextManager:
        """Keep BLAS to one thread, unless the matrices are large enough to share.

        NumPy and SciPy each bring a pool of threads. On small matrices the two get in
        each other's way, and a fit takes many times as long.
        """
        return nullcontext() if self._is_dense and n_rows > 2000 else one_thread()

    def _read(self, X: object) -> Array:
        return read_inputs(self, X, reset=False)


def default_rbf(X: Array, variance: float, stretch: float = 1.0) -> RBF:
    """Return an ARD kernel under which typical rows have a correlation near 1/e."""
    return RBF(stretch * np.sqrt(X.shape[1]) * standard_deviation(X), variance)


def check_dense_size(n_rows: int, advice: str) -> None:
    """Refuse a covariance matrix between more than ``MAX_ROWS`` rows."""
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"X has {n_rows:,} rows, past the limit of {MAX_ROWS:,} for an exact "
            f"Gaussian process. {advice}"
        )


def basis_size(requested: int, name: str, n_rows: int) -> int:
    """Return how many basis rows to use, or refuse a matrix that is too large."""
    size = min(int(requested), n_rows)
    if size * n_rows > MAX_ENTRIES:
        raise ValueError(
            f"{n_rows:,} rows times {name}={size:,} is past the limit of "
            f"{MAX_ENTRIES:,}. Use {name}={MAX_ENTRIES // n_rows:,} or fewer rows."
        )
    return size
