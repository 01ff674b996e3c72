"""What ``inference="mcmc"`` adds to a classifier that EP has fitted."""

from abc import ABC

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.warning import warn
from bayesnp.base.workers import one_thread
from bayesnp.gp.classification.base import Classification
from bayesnp.gp.inference import mcmc
from bayesnp.gp.posterior import SampledPosterior
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.run import Run
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array

# With fewer draws in the overlap, the log evidence may be out by half a nat or more.
_LEAST_OVERLAP = 10


class SampledClassification(Classification, SamplingOptions, ABC):
    """Replaces each Gaussian posterior, and its evidence, by Monte Carlo ones."""

    inference: str

    def _fit_all(self, kernel: Kernel, X: Array, signs: Array) -> None:
        self._forget_draws()
        if self.inference != "mcmc":
            super()._fit_all(kernel, X, signs)
            return
        # EP's rounding reaches the draws, so it too must not depend on the cores.
        with one_thread():
            super()._fit_all(kernel, X, signs)
            kernels = tuple(fit.posterior.kernel for fit in self._fits)
            references = tuple(
                mcmc.reference(fit.posterior.kernel(X), fit.sites) for fit in self._fits
            )
            prior = mcmc.Priors(kernels, references, self.likelihood)
            self._sample(mcmc.SAMPLER, mcmc.Data(X, signs), prior)

    def _summarise(self, run: Run) -> None:
        X, signs = run.data
        draws = np.concatenate(run.per_row("f"))
        log_weights = np.concatenate(run.trace()["log_weight"])
        rng, fits = np.random.default_rng(int(run.seed)), []
        for problem, (kernel, q) in enumerate(zip(*run.prior[:2], strict=True)):
            posterior = SampledPosterior.given(kernel, X, draws[:, problem])
            given = self._likelihood, signs[problem], log_weights[:, problem]
            log_evidence, overlap = mcmc.bridge(rng, q, *given)
            if overlap < _LEAST_OVERLAP:
                warn(
                    "log_evidence_ is unreliable: too few draws lie where EP's "
                    "Gaussian and the posterior overlap. Call sample_more.",
                    ConvergenceWarning,
                )
            fit = self._fits[problem]
            fits.append(fit._replace(posterior=posterior, log_evidence=log_evidence))
        self._keep(fits)
