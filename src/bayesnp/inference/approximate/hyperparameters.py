"""Integrating an evidence over a Gaussian prior on its hyperparameters, cheaply.

Everything works in the whitened z, whose prior is N(0, I) and which is free of units.
Laplace's approximation weighs the posterior's modes. It also shapes a short run of
Hamiltonian Monte Carlo, which gives a few weighted points. Draws from the Gaussian
itself would not do: an idle input's length-scale may be as long as it likes, but not
short.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from scipy.special import softmax

from bayesnp.base.progress import count_step
from bayesnp.inference.approximate.optimise import maximise
from bayesnp.inference.mcmc.hmc import split_hamiltonian
from bayesnp.numerics.arrays import Array, Rng

# A search ends when a step promises less than this many nats.
_GAIN = 2e-3
_SEARCH_BOUND, _DRAW_BOUND = 20.0, 8.0
_DIFFERENCE = 0.02
_MAX_LEAPFROGS = 8
# A mode with less of the mass than this is left out.
_LEAST_WEIGHT = 0.05


class Fit(Protocol):
    """A model at one value of its hyperparameters."""

    @property
    def log_evidence(self) -> float: ...

    def gradient(self) -> Array: ...


_Fit = TypeVar("_Fit", bound=Fit)


class Hyperprior(NamedTuple):
    """The point mean + root z. Entries past the root's last row have no prior."""

    mean: Array
    root: Array

    def point(self, z: Array) -> Array:
        """Return the hyperparameters."""
        point = self.mean.copy()
        point[: len(self.root)] += self.root @ z
        return point

    def whiten(self, point: Array) -> Array:
        """Return the most probable z that comes nearest to a point."""
        p = len(self.root)
        return np.linalg.lstsq(self.root, point[:p] - self.mean[:p])[0].astype(float)

    def slope(self, z: Array, gradient: Array) -> Array:
        """Return the log posterior's gradient by z, from the log evidence's."""
        return gradient[: len(self.root)] @ self.root - z


@dataclass
class Mode(Generic[_Fit]):
    """A local maximum of the evidence times the prior."""

    evidence: Callable[..., _Fit]
    prior: Hyperprior
    z: Array
    n_iter: int = 0
    #: The log prior probability of this model among those that it is weighed against.
    log_prior: float = 0.0
    label: Any = None
    #: Options of the evidence that make it quicker, but too rough to take differences.
    roughly: Mapping[str, Any] = field(default_factory=dict)

    def moved_to(self, point: Array) -> Self:
        """Return a start for a search, as near to the point as the prior allows."""
        return replace(self, z=self.prior.whiten(point))

    def optimised(self, max_iter: int, *, move_rest: bool = False) -> Self:
        """Search from here. ``move_rest`` also tunes the entries that have no prior."""
        q, (mean, root) = len(self.z), self.prior
        rest = np.arange(len(root), len(mean) if move_rest else 0)

        def unpack(x: Array) -> tuple[Hyperprior, Array]:
            moved = mean.copy()
            moved[rest] = x[q:]
            return Hyperprior(moved, root), x[:q]

        def objective(x: Array) -> tuple[float, Array]:
            prior, z = unpack(x)
            try:
                fit = self.evidence(prior.point(z), **self.roughly)
            except np.linalg.LinAlgError:
                return -1e30, np.zeros(len(x))
            gradient = fit.gradient()
            slope = np.append(prior.slope(z, gradient), gradient[rest])
            return fit.log_evidence - float(z @ z) / 2, slope

        start = np.append(self.z, mean[rest])
        bounds = np.append(np.full(q, _SEARCH_BOUND), np.full(len(rest), np.inf))
        x, n_iter = maximise(objective, start, bounds, tol=_GAIN, max_iter=max_iter)
        prior, z = unpack(x)
        return replace(self, prior=prior, z=z, n_iter=n_iter)

    @cached_property
    def fit(self) -> _Fit:
        """The model at the mode."""
        return self.evidence(self.prior.point(self.z))

    @property
    def log_height(self) -> float:
        """An upper bound on :attr:`log_mass` that needs no curvature."""
        return self.log_prior + self.fit.log_evidence - float(self.z @ self.z) / 2

    @property
    def log_mass(self) -> float:
        """Laplace's estimate of the log of the integral about this mode."""
        return self.log_height - float(np.log(self._curvatures[0]).sum()) / 2

    @cached_property
    def root(self) -> Array:
        """The symmetric root of the covariance of z, which rounding barely moves."""
        values, vectors = self._curvatures
        return (vectors / np.sqrt(values)) @ vectors.T

    @cached_property
    def _curvatures(self) -> Any:
        """The Hessian's eigenvalues, at least the prior's, and its eigenvectors."""
        here = self.prior.slope(self.z, self.fit.gradient())
        hessian = np.empty((len(here), len(here)))
        for row, z in zip(
            hessian, self.z + _DIFFERENCE * np.eye(len(here)), strict=True
        ):
            there = self.prior.slope(z, self.evidence(self.prior.point(z)).gradient())
            row[:] = (here - there) / _DIFFERENCE
        # A difference errs by more along a sharper coordinate, so trust the other's.
        trust = 1 / np.maximum(hessian.diagonal(), 1)[:, None]
        hessian = (trust * hessian + (trust * hessian).T) / (trust + trust.T)
        values, vectors = np.linalg.eigh(hessian)
        return np.maximum(values, 1), vectors

    def log_posterior(self, x: Array) -> tuple[float, Array, _Fit | None]:
        """Return its value and gradient at z = mode + root x, and the model there."""
        z = self.z + self.root @ x
        if np.abs(z - self.z).max() < _DRAW_BOUND:
            try:
                fit = self.evidence(self.prior.point(z), **self.roughly)
            except np.linalg.LinAlgError:
                return -np.inf, x, None
            slope = self.prior.slope(z, fit.gradient()) @ self.root
            return fit.log_evidence - float(z @ z) / 2, slope, fit
        return -np.inf, x, None

    def draws(self, rng: Rng, n_draws: int, effort: int = 1) -> Iterator[_Fit]:
        """Yield the model at each step of a chain. A step that fails repeats the last.

        A quarter turn about the Gaussian is an independent draw if that is exact, and
        takes one leapfrog. Each step that is unlikely to pass asks for more of them.
        With more ``effort``, about so many quarter turns also reach heavy tails.
        """
        x, n_leapfrogs = np.zeros(len(self.z)), 1
        slope = self.prior.slope(self.z, self.fit.gradient()) @ self.root
        current: Any = (self.log_height - self.log_prior, slope, self.fit)
        latest = current

        def log_ratio(to: Array) -> tuple[float, Array]:
            nonlocal latest
            latest = current if np.array_equal(to, x) else self.log_posterior(to)
            return latest[0] + float(to @ to) / 2, latest[1] + to

        while n_draws:
            step, n_steps = np.pi / 2 / n_leapfrogs, n_leapfrogs
            if effort > 1:
                step *= rng.uniform(0.6, 1)
                n_steps = int(rng.integers(n_leapfrogs, 2 * effort * n_leapfrogs))
            moved, acceptance = split_hamiltonian(
                rng, x, log_ratio, len(x), step, n_steps
            )
            if moved is not x:
                x, current = moved, latest
            if acceptance < 0.3 and n_leapfrogs < _MAX_LEAPFROGS:
                n_leapfrogs += 1 + n_leapfrogs // 3
            else:
                n_draws -= 1
                count_step()
                yield current[2]


def weigh(modes: Sequence[Mode]) -> list[tuple[float, Mode]]:
    """Return the modes that hold much of the mass, with their shares, largest first."""
    first, *others = sorted(modes, key=lambda mode: -mode.log_height)
    # Few coordinates are pinned to less than a twentieth of their prior's width.
    lowest = first.log_height - 3 * len(first.z) + np.log(_LEAST_WEIGHT)
    kept = [first]
    for mode in others:
        if mode.log_height > lowest:
            best = max(each.log_mass for each in kept)
            kept += [mode] if mode.log_height > best + np.log(_LEAST_WEIGHT) else []
    if len(kept) == 1:
        return [(1.0, first)]
    kept.sort(key=lambda mode: -mode.log_mass)
    weights = softmax([mode.log_mass for mode in kept])
    weights = weights[weights >= min(_LEAST_WEIGHT, weights[0])]
    return list(zip(weights / weights.sum(), kept, strict=False))


def weighted_points(
    rng: Rng, modes: list[tuple[float, Mode[_Fit]]], n_points: int, effort: int = 1
) -> Iterator[tuple[float, _Fit]]:
    """Yield about so many models with weights that sum to one, or with 0 the modes."""
    for share, mode in modes:
        if not (n_draws := round(share * n_points) * bool(len(mode.z))):
            yield share, mode.fit
            continue
        last, count = None, 0
        for fit in mode.draws(rng, n_draws, effort):
            if last is not None and fit is not last:
                yield share * count / n_draws, last
                count = 0
            last, count = fit, count + 1
        yield share * count / n_draws, fit
