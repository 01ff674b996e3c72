"""Fitting and prediction under Gaussian noise, for either kind of prior."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.base import clone

from bayesnp.base.fitting import all_or_nothing
from bayesnp.base.options import read_count
from bayesnp.base.scaling import standard_deviation
from bayesnp.base.targets import LatentRegressor, read_real_targets
from bayesnp.base.warning import warn
from bayesnp.gp.estimator import GaussianProcess, check_dense_size, default_rbf
from bayesnp.gp.inference.evidence import RegressionFit, learn_regression, regress
from bayesnp.gp.priors.base import Prior
from bayesnp.kernels import Constant, Kernel
from bayesnp.kernels.options import read_training_inputs
from bayesnp.numerics.arrays import Array, Rng, Seed

# The search starts from the best of these, relative to the data's own scales.
# From a single start it often explains a quickly varying function as noise.
_STRETCHES = (1, 1 / 4, 1 / 16, 1 / 64)
_NOISE_SHARES = (0.3, 0.03)


class Regression(LatentRegressor, GaussianProcess, ABC):
    """y = f(x) + noise, with a Gaussian process prior on f."""

    noise: float | None

    @abstractmethod
    def _prior(self, kernel: Kernel, X: Array, rng: Rng) -> Prior:
        """Return the prior to start from, or refuse an X that is too large."""

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from inputs X, of shape (n, d), and targets y, of shape (n,)."""
        X = read_training_inputs(self, X)
        y = read_real_targets(self, y, len(X))
        self._check_noise(X, y)
        self.prior_mean_ = float(y.mean()) if self.kernel is None else 0.0
        with self._threads(len(X)):
            best = self._learn(X, y - self.prior_mean_)
        self._posterior = best.conditioned.posterior()
        self.kernel_ = self._posterior.kernel
        self.noise_ = _noise_to_report(best, y, is_learnt=self.noise is None)
        self.log_evidence_ = float(best.log_evidence)
        self.n_iter_ = best.n_iter
        return self

    def _mean(self, X: ArrayLike) -> Array:
        X = self._read(X)
        return self.prior_mean_ + self._posterior.mean(X)

    def predict_latent(self, X: ArrayLike) -> tuple[Array, Array]:
        """Return the mean and standard deviation of f itself, each of shape (n,)."""
        X = self._read(X)
        mean, variance = self._posterior.marginals(X)
        return self.prior_mean_ + mean, np.sqrt(variance)

    def log_predictive(self, X: ArrayLike, y: ArrayLike) -> Array:
        """Return each row's log predictive density in y's units, of shape (n,)."""
        mean, std = self.predict(X, return_std=True)
        y = read_real_targets(self, y, len(mean))
        return norm.logpdf(y, mean, std)

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Seed = None,
        *,
        latent: bool = False,
    ) -> Array:
        """Draw new observations jointly at the rows, in shape (n, n_samples).

        With ``latent``, draw f itself, without the noise. Before ``fit``, a model
        with a kernel draws from its prior, and a noise of None counts as zero.
        """
        read_count(n_samples, "n_samples")
        from_prior = None if hasattr(self, "kernel_") else self.kernel
        X = read_training_inputs(clone(self), X) if from_prior else self._read(X)
        check_dense_size(len(X), "Draw at fewer rows, or use predict.")
        if from_prior:
            mean, covariance, noise = np.zeros(len(X)), from_prior(X), self.noise or 0
        else:
            mean = self.prior_mean_ + self._posterior.mean(X)
            covariance, noise = self._posterior.covariance(X), self.noise_
        # The symmetric square root exists for a singular covariance, and unlike the
        # eigenvectors it is the same on every machine.
        variances, axes = np.linalg.eigh(covariance)
        widths = np.sqrt(np.maximum(variances, 0) + (0 if latent else noise**2))
        whitened = np.random.default_rng(random_state).standard_normal(
            (n_samples, len(X))
        )
        return (mean + (whitened @ axes * widths) @ axes.T).T

    def _learn(self, X: Array, y: Array) -> RegressionFit:
        rng = np.random.default_rng(self.random_state)
        scale = float(standard_deviation(y))
        noises = [scale * share for share in _NOISE_SHARES]
        noises = noises if self.noise is None else [self.noise]
        kernels = self._default_kernels(X, scale)
        if self.kernel:
            rescaled = _rescaled(self.kernel, X, y) if self.optimize else []
            kernels = [self.kernel, *rescaled]
        if self.kernel is None and np.ptp(y) == 0:
            # Flat targets would drive every variance to zero, and claim certainty.
            return regress(self._prior(kernels[0], X, rng), y, noises[0])

        candidates = [(kernel, noise) for kernel in kernels for noise in noises]
        kernel, noise = candidates[0]
        if len(candidates) > 1:
            kernel, noise = max(
                candidates,
                key=lambda c: regress(self._prior(c[0], X, rng), y, c[1]).log_evidence,
            )
        fits = (
            learn_regression(
                self._prior(start, X, rng),
                y,
                noise,
                learn_prior=self.optimize,
                learn_noise=self.noise is None,
                max_iter=getattr(self, "max_iter", None),
            )
            for start in self._starts(kernel, rng)
        )
        return max(fits, key=lambda fit: fit.log_evidence)

    def _default_kernels(self, X: Array, scale: float) -> list[Kernel]:
        # The targets' mean is only an estimate; the offset carries its uncertainty.
        offset = Constant(scale**2, fixed="variance")
        stretches = _STRETCHES if self.optimize else _STRETCHES[:1]
        return [default_rbf(X, scale**2, stretch) + offset for stretch in stretches]

    def _check_noise(self, X: Array, y: Array) -> None:
        if self.noise != 0:
            return
        _, first, group = np.unique(X, axis=0, return_index=True, return_inverse=True)
        twin = first[group.ravel()]
        for row in np.flatnonzero(y != y[twin]):
            pair = [twin[row], row]
            # A White term gives equal inputs different values, so it can fit both.
            if self.kernel is None or np.ptp(self.kernel(X[pair])) == 0:
                raise ValueError(
                    f"Rows {pair[0]} and {pair[1]} have the same inputs but different "
                    f"targets, {y[pair[0]]:g} and {y[pair[1]]:g}, which noise=0 cannot "
                    "explain. Pass noise=None to learn the noise."
                )


def _rescaled(kernel: Kernel, X: Array, y: Array) -> list[Kernel]:
    """Return the kernel with its learnt variances scaled to the size of y, if any."""
    learnt = kernel.parameters(learnt_only=True)
    names = np.repeat(list(learnt), [value.size for value in learnt.values()])
    is_variance = np.array([name.endswith("variance") for name in names], dtype=bool)
    total = kernel.diag(X).sum()
    if not (total and y.any() and is_variance.any()):
        return []
    # In a product of kernels, the total grows as a power of the variances.
    power = kernel.diag_gradient(np.ones(len(X)), X)[is_variance].sum() / total
    shift = np.log(y @ y / total) / max(power, 1)
    return [kernel.with_theta(kernel.theta + shift * is_variance)]


def _noise_to_report(fit: RegressionFit, y: Array, *, is_learnt: bool) -> float:
    """Return the noise for error bars, and warn if its floor has blunted the fit."""
    used = fit.floored_noise
    if used > max(1.01 * fit.noise, 0.01 * float(standard_deviation(y))):
        warn(
            f"The noise was raised to {used:.3g}, the least that floating point allows "
            "beside this kernel's variance. Centre y and rescale X, or use the default "
            "kernel."
        )
        return used
    return used if is_learnt else float(fit.noise)
