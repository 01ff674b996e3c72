"""What ``inference="mcmc"`` adds to a classifier that EP has fitted."""

from abc import ABC

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.warning import warn
from bayesnp.base.workers import one_thread
from bayesnp.gp.classification.base import Classification, LabelFit
from bayesnp.gp.inference import mcmc, nuts
from bayesnp.gp.posterior import Component, Mixture, SampledPosterior
from bayesnp.gp.sampled import SampledProcess
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Draws, kept_draws

# With fewer draws in the overlap, the log evidence may be out by half a nat or more.
_LEAST_OVERLAP = 10


class SampledClassification(Classification, SampledProcess, ABC):
    """Replaces each Gaussian posterior, and its evidence, by Monte Carlo ones."""

    inference: str

    @property
    def _takes_points(self) -> bool:
        return self.inference != "mcmc" and super()._takes_points

    def _fit_all(self, X: Array, signs: Array) -> None:
        self._forget_draws()
        if self.hyperparameters == "nuts" and (
            self.inference == "mcmc" or len(signs) > 1
        ):
            raise ValueError(
                "hyperparameters='nuts' needs inference='ep' or 'laplace', and for "
                "more than two classes EP with the probit likelihood."
            )
        if self.inference != "mcmc":
            super()._fit_all(X, signs)
            return
        # EP's rounding reaches the draws, so it too must not depend on the cores.
        with one_thread():
            super()._fit_all(X, signs)
            kernels = tuple(fit.kernel for fit in self._fits)
            references = tuple(
                mcmc.reference(fit.kernel(X), fit.hyperposterior.sites)
                for fit in self._fits
            )
            prior = mcmc.Priors(kernels, references, self.likelihood)
            self._sample(mcmc.SAMPLER, mcmc.Data(X, signs), prior)

    def _keep(self, fits: list[LabelFit]) -> None:
        super()._keep(fits)
        self._sample_hyperparameters(fits[0].mode)

    def _use(self, mixture: Mixture) -> None:
        self._fits = [self._fits[0]._replace(mixture=mixture)]

    def _summarise(self, run: Run) -> None:
        if run.sampler.name == nuts.NAME:
            super()._summarise(run)
            return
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
            mixture = Mixture([Component(1.0, posterior, self._likelihood)])
            fits.append(fit._replace(mixture=mixture, log_evidence=log_evidence))
        self._keep(fits)

    def _draw_posterior(self, rng: Rng, n: int) -> Draws:
        if self._run is None or self._run.sampler.name == nuts.NAME:
            return super()._draw_posterior(rng, n)
        parameters = self._by_problem([[fit.kernel] for fit in self._fits])
        draws = (
            [((f, 0 * f), (f, 0 * f)) for f in x["f"]] for x in kept_draws(self._run, n)
        )
        return Draws(parameters, self._rows(rng, draws), len(self._run.chains))
