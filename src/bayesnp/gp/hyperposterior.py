"""What a fit keeps, so that it can draw its hyperparameters when it is asked to."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from bayesnp.gp.priors.base import Conditioned, Prior
from bayesnp.gp.sites import Sites
from bayesnp.inference.approximate.hyperparameters import Mode, weigh
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array, Rng

# Each draw factorises a few matrices, so the most rows for so many draws. With more
# rows than any, Laplace's Gaussian stands in for the chain.
_N_DRAWS, _N_LAPLACE = {100: 400, 250: 250, 400: 100}, 100
_EFFORT = 3


class Hyperposterior(NamedTuple):
    """The best fit's prior and sites, and any modes, all without their matrices."""

    prior: Prior
    sites: Sites
    modes: Sequence[Mode] = ()

    @classmethod
    def of(cls, conditioned: Conditioned, modes: Iterable[Mode] = ()) -> Self:
        """Keep the modes of kernels like the best, whose parameters mean the same."""
        prior = conditioned.prior.with_kernel(kernel := conditioned.prior.kernel)
        alike = []
        for mode in modes:
            evidence: Any = mode.evidence
            if len(mode.z) and _form(own := evidence.prior.kernel) == _form(kernel):
                alike.append(replace(mode, evidence=evidence.under(own)))
        return cls(prior, conditioned.sites, alike)

    def draw(self, rng: Rng, n: int) -> tuple[list[Array], str]:
        """Return at most n points, with the modes taking turns, and the method."""
        size = self.prior.n_basis
        points: list[Array] = []
        n_steps = max((k for most, k in _N_DRAWS.items() if size <= most), default=0)
        weighted = weigh([replace(m, evidence=copy(m.evidence)) for m in self.modes])
        counts = rng.multinomial(
            min(n, n_steps or _N_LAPLACE), [w for w, _ in weighted]
        )
        for count, (_, mode) in zip(counts, weighted, strict=True):
            if n_steps:
                points += map(_point, mode.draws(rng, count, _EFFORT))
            else:
                steps = rng.standard_normal((count, len(mode.z))) @ mode.root
                points += map(mode.prior.point, mode.z + steps)
        how = "Hamiltonian Monte Carlo" if n_steps else "Laplace's approximation"
        turns = np.concatenate([(np.arange(k) + 0.5) / max(k, 1) for k in counts])
        return [points[i] for i in np.argsort(turns, kind="stable")], how

    def models(self, points: Iterable[Array]) -> list[tuple[Any, Kernel]]:
        """Return the likelihood and the kernel at each point."""
        evidence: Any = self.modes[0].evidence
        likelihood, kernel = evidence.likelihood, evidence.prior.kernel
        ends = np.cumsum([len(likelihood.theta), len(kernel.theta)])
        parts = (np.split(point, ends) for point in points)
        return [(likelihood.with_theta(a), kernel.with_theta(b)) for a, b, _ in parts]

    def fits(self, points: Iterable[Array]) -> Iterator[Any]:
        """Yield the fit at each point."""
        evidence: Any = self.modes[0].evidence
        return map(replace(evidence, sites=self.sites), points)


def _form(kernel: Kernel) -> str:
    return repr(kernel.with_theta(np.zeros_like(kernel.theta)))


def _point(fit: Any) -> Array:
    likelihood = getattr(fit, "likelihood", None)
    return np.append(getattr(likelihood, "theta", []), fit.conditioned.prior.point)
