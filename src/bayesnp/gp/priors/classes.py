"""One latent function for each class, independent and under one kernel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesnp.gp.posterior import ClassPosterior
from bayesnp.gp.priors.base import Conditioned, Prior
from bayesnp.gp.sites import Sites
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array


@dataclass
class ClassPrior(Prior):
    """Copies of a prior. The latent values list one class after another."""

    shared: Prior
    n_classes: int

    def __post_init__(self) -> None:
        self.kernel, self.X = self.shared.kernel, self.shared.X

    @property
    def point(self) -> Array:
        return self.shared.point

    @property
    def bounds(self) -> Array:
        return self.shared.bounds

    @property
    def variance(self) -> Array:
        return np.tile(self.shared.variance, self.n_classes)

    @property
    def n_basis(self) -> int:
        return round(self.shared.n_basis * self.n_classes**0.5)

    def with_kernel(self, kernel: Kernel) -> Self:
        return replace(self, shared=self.shared.with_kernel(kernel))

    def at(self, point: Array) -> Self:
        return replace(self, shared=self.shared.at(point))

    def condition(self, sites: Sites) -> "ClassConditioned":
        return ClassConditioned(self, sites)


class ClassConditioned(Conditioned):
    """Each class's prior times its own sites."""

    def __init__(self, prior: ClassPrior, sites: Sites) -> None:
        self.prior, self.sites = prior, sites
        own = map(Sites, *(np.split(each, prior.n_classes) for each in sites))
        self._classes = [*map(prior.shared.condition, own)]
        self.alpha = np.concatenate([each.alpha for each in self._classes])
        self.log_det = sum(each.log_det for each in self._classes)

    def cavities(self) -> tuple[Array, Array]:
        """Return them less the classes' average mean, which is zero at a fixed point.

        The labels say nothing of that average, so EP would be slow to forget its start.
        """
        mean, variance = super().cavities()
        average = self.mean.reshape(self.prior.n_classes, -1).mean(axis=0)
        return mean - np.tile(average, self.prior.n_classes), variance

    def left_out(self) -> tuple[Array, Array]:
        """The means move less than the cavities say.

        Labels pin the differences between C classes about C / (C − 1) times as firmly
        as the classes' separate sites do.
        """
        (precision, location), C = self.sites, self.prior.n_classes
        firmer = self.prior.condition(Sites(precision * C / (C - 1), location))
        return self.mean - firmer.cavity_variance() * self.alpha, self.cavity_variance()

    def cavity_variance(self) -> Array:
        return np.concatenate([each.cavity_variance() for each in self._classes])

    def gradient(self) -> Array:
        return np.sum([each.gradient() for each in self._classes], axis=0)

    def posterior(self) -> ClassPosterior:
        return ClassPosterior([each.posterior() for each in self._classes])
