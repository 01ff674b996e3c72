"""The full Gaussian process classifier and its two sparse relatives."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from operator import attrgetter
from typing import Annotated

from bayesnp.base.fitting import estimator
from bayesnp.base.options import Count, one_of
from bayesnp.gp.classification.base import BinaryFit, Classification
from bayesnp.gp.classification.mcmc import SampledClassification
from bayesnp.gp.estimator import basis_size, check_dense_size
from bayesnp.gp.inference import ivm
from bayesnp.gp.inference.ep import expectation_propagation
from bayesnp.gp.inference.laplace import laplace
from bayesnp.gp.priors.dense import DensePrior
from bayesnp.gp.priors.sparse import FitcPrior
from bayesnp.kernels import Kernel
from bayesnp.kernels.inducing import place_inducing
from bayesnp.kernels.options import OurKernel
from bayesnp.likelihoods import LIKELIHOODS
from bayesnp.numerics.arrays import Array, Indices, Rng

_APPROXIMATIONS: dict[str, Callable] = {
    "ep": expectation_propagation,
    "laplace": laplace,
    "mcmc": expectation_propagation,  # It picks the kernel and shapes the moves.
}


@estimator
class GPClassifier(SampledClassification):
    """Gaussian process classification, up to 10,000 rows.

    Labels may be of any type. More than two classes are fitted one against the
    rest, and their probabilities are normalised.

    Parameters
    ----------
    kernel : Kernel, optional
        The prior covariance, applied to the inputs as they are. The default is free
        of units: an RBF kernel with a length-scale for each column, plus a constant.
    inference : {"ep", "laplace", "mcmc"}
        Expectation propagation, Laplace's approximation, or draws from the exact
        posterior by elliptical slice sampling. Laplace's is less confident than the
        true posterior when the classes are well separated.
    optimize : bool
        Whether to learn the kernel's parameters by maximising the evidence. Each
        stays within a factor of 1e10 of where it starts. The kernel is never
        sampled: "mcmc" draws f under the one that EP's evidence picks.
    likelihood : {"probit", "logistic"}
        The probability of the second class is Φ(f), or has log odds f.
    n_restarts : int
        How many more searches to make, from random starts. The best evidence wins.
    random_state : int, Generator or None
        Seeds those starts, and the chains.
    n_warmup, n_draws, n_chains, n_jobs, progress, checkpoint
        The :ref:`options of every sampler <sampler-options>`. Only "mcmc" uses them.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    kernel_ : Kernel
        The fitted kernel; for more than two classes, a list of one a class.
    log_evidence_ : float
        The approximate log p(y | X); for more than two classes, the sum over them.
        Under "mcmc" it is a bridge-sampling estimate of the exact value.
    n_iter_ : int
        The steps that the best search took; for more than two classes, the most.
    n_draws_, checkpoint_
        Under "mcmc", the draws in each chain, and the file that holds them.

    Notes
    -----
    Under "mcmc", ``trace_`` holds ``log_likelihood``, ``latent`` (f at up to 20 evenly
    spaced training rows) and ``log_weight``, which would be constant if EP were exact.
    Its ``problem`` axis has one entry for two classes, and one a class for more.

    Examples
    --------
    >>> model = GPClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> model.predict([[1.5], [7.5]]).tolist()
    ['a', 'b']
    """

    _is_dense = True

    kernel: OurKernel | None = None
    inference: Annotated[str, one_of(*_APPROXIMATIONS)] = "ep"
    optimize: bool = True
    _: KW_ONLY
    likelihood: Annotated[str, one_of(*LIKELIHOODS)] = "probit"

    def _fit_binary(
        self, kernel: Kernel, X: Array, signs: Array, rng: Rng
    ) -> BinaryFit:
        check_dense_size(len(X), "Use SparseGPClassifier, which is linear in the rows.")
        method, prior = _APPROXIMATIONS[self.inference], DensePrior(kernel, X)
        return self._approximate(method, prior, signs, self.optimize)[0]


@estimator
class SparseGPClassifier(Classification):
    """Classification through learnt pseudo-inputs (FITC with EP), in O(n m²) time.

    Parameters
    ----------
    n_inducing : int
        The number m of pseudo-inputs, cut to the number of distinct rows. They
        start at k-means centres. The product n m may be at most 1e8.
    kernel, likelihood, n_restarts, random_state, progress
        As in :class:`GPClassifier`.
    optimize : bool
        Whether to learn the kernel's parameters and the pseudo-inputs.
    max_iter : int
        The most steps that one search may take. The pseudo-inputs are m d more
        parameters, so a long search can overfit.

    Attributes
    ----------
    classes_, kernel_, log_evidence_, n_iter_
        As in :class:`GPClassifier`.
    """

    n_inducing: Count = 50
    kernel: OurKernel | None = None
    optimize: bool = True
    _: KW_ONLY
    likelihood: Annotated[str, one_of(*LIKELIHOODS)] = "probit"
    max_iter: Count = 50

    @property
    def inducing_points_(self) -> Array | list[Array]:
        """The pseudo-inputs, (m, d); for more than two classes, a list of them."""
        return self._per_class(attrgetter("posterior.basis"))

    def _fit_binary(
        self, kernel: Kernel, X: Array, signs: Array, rng: Rng
    ) -> BinaryFit:
        size = basis_size(self.n_inducing, "n_inducing", len(X))
        prior = FitcPrior(kernel, X, place_inducing(X, size, rng))
        ep = expectation_propagation
        return self._approximate(ep, prior, signs, self.optimize, self.max_iter)[0]


@estimator
class InformativeVectorMachine(Classification):
    """Classification from a greedily chosen subset of the rows, in O(n m²) time.

    Parameters
    ----------
    n_active : int
        The number m of rows to keep, cut to the number of rows. The product n m
        may be at most 1e8.
    kernel, optimize, likelihood, n_restarts, random_state, progress
        As in :class:`GPClassifier`.
    n_rounds : int
        How often to refit the kernel and choose the rows again. The round with the
        best evidence is kept.

    Attributes
    ----------
    classes_, kernel_
        As in :class:`GPClassifier`.
    log_evidence_ : float
        The log probability of each active label given those chosen before it, plus
        that of every other label given the active ones.
    """

    n_active: Count = 100
    kernel: OurKernel | None = None
    optimize: bool = True
    _: KW_ONLY
    likelihood: Annotated[str, one_of(*LIKELIHOODS)] = "probit"
    n_rounds: Count = 8

    @property
    def active_(self) -> Indices | list[Indices]:
        """The rows kept, in the order chosen; for more than two classes, a list."""
        return self._per_class(attrgetter("active"))

    def _fit_binary(
        self, kernel: Kernel, X: Array, signs: Array, rng: Rng
    ) -> BinaryFit:
        size = basis_size(self.n_active, "n_active", len(X))
        n_rounds = self.n_rounds if self.optimize else 0
        best = ivm.alternate(self._likelihood, kernel, X, signs, size, n_rounds)
        conditioned = DensePrior(best.kernel, X[best.active]).condition(best.sites)
        posterior, sites = conditioned.posterior(), best.sites
        return BinaryFit(posterior, best.log_evidence, n_rounds, sites, best.active)
