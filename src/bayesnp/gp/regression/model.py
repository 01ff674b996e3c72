"""The exact and the sparse Gaussian process regressor."""

from dataclasses import KW_ONLY

from bayesnp.base.fitting import estimator
from bayesnp.base.options import Count, NonNegative
from bayesnp.gp.estimator import basis_size, check_dense_size
from bayesnp.gp.priors.base import Prior
from bayesnp.gp.priors.dense import DensePrior
from bayesnp.gp.priors.sparse import FitcPrior
from bayesnp.gp.regression.base import Regression
from bayesnp.kernels import Kernel
from bayesnp.kernels.inducing import place_inducing
from bayesnp.kernels.options import OurKernel
from bayesnp.numerics.arrays import Array, Rng


@estimator
class GPRegressor(Regression):
    """Exact Gaussian process regression, for up to 10,000 rows.

    Parameters
    ----------
    kernel : Kernel, optional
        The prior covariance, applied to the data as they are, with a prior mean of
        zero. The default is free of units: an RBF kernel with a length-scale for
        each column (ARD), about the mean of y, which is itself held uncertain.
    noise : float, optional
        The noise's standard deviation, in y's units. None learns it. Less than
        1e-5 of the prior's standard deviation counts as that much.
    optimize : bool
        Whether to learn the kernel's parameters by maximising the evidence. Each
        stays within a factor of 1e10 of where it starts.
    n_restarts : int
        How many more searches to make, from random starts. The best evidence wins.
    random_state : int, Generator or None
        Seeds those starts.
    progress : bool, default False
        Whether to show a count of the steps, as the fit goes.

    Attributes
    ----------
    kernel_ : Kernel
        The fitted kernel, in the data's units.
    noise_ : float
        The noise's standard deviation.
    prior_mean_ : float
        The mean of y under the default kernel, and zero otherwise.
    log_evidence_ : float
        log p(y | X) at the fitted kernel and noise.
    n_iter_ : int
        The steps that the best search took.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(0, 2000, 100).reshape(-1, 1)
    >>> model = GPRegressor().fit(x, 5000 + 1000 * np.sin(x[:, 0] / 400))
    >>> model.predict([[950]]).round()
    array([5694.])
    """

    _is_dense = True

    kernel: OurKernel | None = None
    noise: NonNegative | None = None
    optimize: bool = True

    def _prior(self, kernel: Kernel, X: Array, rng: Rng) -> Prior:
        check_dense_size(len(X), "Use SparseGPRegressor, which is linear in the rows.")
        return DensePrior(kernel, X)


@estimator
class SparseGPRegressor(Regression):
    """Regression through learnt pseudo-inputs (FITC), in O(n m²) time.

    FITC can explain noise by the variance that the pseudo-inputs miss, so ``noise_``
    tends to be low. The error bars of ``predict`` include both.

    Parameters
    ----------
    n_inducing : int
        The number m of pseudo-inputs, cut to the number of distinct rows. They
        start at k-means centres. The product n m may be at most 1e8.
    kernel, noise, n_restarts, random_state, progress
        As in :class:`GPRegressor`.
    optimize : bool
        Whether to learn the kernel's parameters and the pseudo-inputs.
    max_iter : int
        The most steps that one search may take.

    Attributes
    ----------
    kernel_, noise_, prior_mean_, log_evidence_, n_iter_
        As in :class:`GPRegressor`.
    """

    n_inducing: Count = 50
    kernel: OurKernel | None = None
    noise: NonNegative | None = None
    optimize: bool = True
    _: KW_ONLY
    max_iter: Count = 100

    @property
    def inducing_points_(self) -> Array:
        """The pseudo-inputs, of shape (m, d)."""
        return self._posterior.basis

    def _prior(self, kernel: Kernel, X: Array, rng: Rng) -> Prior:
        size = basis_size(self.n_inducing, "n_inducing", len(X))
        return FitcPrior(kernel, X, place_inducing(X, size, rng))
