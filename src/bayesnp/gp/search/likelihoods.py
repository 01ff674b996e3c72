"""Leaving the Gaussian likelihood when the data object to it.

Each row's error, had it been left out, is free once a model is fitted. A likelihood is
tried only if it would explain those errors better, and is kept only if its evidence is
higher by more than its handicap.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from bayesnp.base.robust import robust_units, wild_values
from bayesnp.base.scaling import Units
from bayesnp.gp.inference.variational import RegressionFit
from bayesnp.gp.search.noise_basis import NoiseBasis
from bayesnp.gp.search.problem import Problem, leader
from bayesnp.inference.approximate.hyperparameters import Mode
from bayesnp.likelihoods.counts import COUNTS, NegativeBinomial, Poisson, are_counts
from bayesnp.likelihoods.noise import Noise
from bayesnp.likelihoods.observation import Observation
from bayesnp.numerics.arrays import Array

Search = Callable[[Problem, Mode | None], list[Mode]]
Change = Callable[[Observation], Observation]

#: The log prior odds of the Gaussian over each likelihood.
HANDICAPS = {
    "gaussian": 0,
    "student": 3,
    "heteroscedastic": 3,
    "heteroscedastic_student": 6,
    "poisson": 1,
    "negative_binomial": 3,
}
_NOISE_SHARE, _DOF = 0.3, 4.0
# Student's t must not call more of the rows than this outliers, or than the second if
# many targets are equal, as they are where most are zero.
_MOST_OUTLIERS, _MOST_BESIDE_A_SPIKE = 0.15, 0.02
_FEWEST_ROWS, _STRAINED = 10, 2.5
# Errors below this share of the targets' spread have no shape worth a model.
_EXACT = 1e-3


def usual_likelihood(
    name: str, y: Array, noise: float | None, *, is_robust: bool
) -> Observation:
    """Return a likelihood at the centre of its prior, as yet with a constant noise."""
    if name in COUNTS:
        tame = y[~wild_values(y[:, None])[:, 0]]
        centre, largest = np.log(tame.mean() + 0.5 / len(y)), tame.max()
        variance = np.log(tame + 0.5).var() + 1 / (1 + tame.mean())
        if name == "poisson":
            return Poisson(centre, variance, 0.0, largest)
        return NegativeBinomial(centre, variance, _NOISE_SHARE * variance**0.5, largest)
    units = robust_units(y[:, None]) if is_robust else Units.of(y[:, None], "y")
    centre, scale = (float(each[0]) for each in units)
    level = _NOISE_SHARE * scale if noise is None else noise
    gaussian = Noise(centre, scale**2, level, is_fixed=noise is not None)
    return _heavy(y, gaussian) if name.endswith("student") else gaussian


def varying(fit: RegressionFit) -> Change:
    """Return the change that lets the noise follow the inputs and this fit's mean."""
    # A row's own target must not set its level, or the noise would be told its error.
    X, (levels, _) = fit.conditioned.prior.X, fit.conditioned.cavities()
    basis = NoiseBasis(fit.conditioned.posterior(), X, fit.y - fit.likelihood.centre)
    return partial(
        replace,
        basis=basis,
        weights=np.zeros(len(basis.widths)),
        design=basis(X, levels),
        rounding=_rounding(fit.y),
    )


def changed(problem: Problem, mode: Mode, change: Change) -> tuple[Problem, Mode]:
    """Return the problem under a changed likelihood, and the mode that it leads to."""
    new = problem.under(
        change(problem.evidence.likelihood), change(mode.fit.likelihood)
    )
    starts = [start := new.adopt(mode)]
    if _is_strained(start):
        starts.append(replace(start, z=0 * start.z))
    return new, leader(new.optimise(starts))


def choose_likelihood(problem: Problem, search: Search) -> list[Mode]:
    """Search under the Gaussian, and again under any likelihood that does better."""
    modes, tried, is_searched = search(problem, None), {"gaussian"}, True
    while len(problem.X) >= _FEWEST_ROWS:
        best, trials = leader(modes), []
        for change in _objections(best.fit):
            if (name := change(best.fit.likelihood).name) not in tried:
                tried.add(name)
                trials.append(changed(problem, best, change))
        if not (trials := [each for each in trials if _score(each[1]) > _score(best)]):
            break
        problem, hint = max(trials, key=lambda trial: _score(trial[1]))
        problem = replace(problem, own_starts=[hint.fit.likelihood.theta])
        # After a wild value the kernel is no guide, so search before going further.
        is_searched = _is_strained(best)
        modes = _search_again(problem, search, hint) if is_searched else [hint]
    return modes if is_searched else _search_again(problem, search, modes[0])


def _search_again(problem: Problem, search: Search, hint: Mode) -> list[Mode]:
    return [each for each in search(problem, hint) if _is_plausible(each.fit)] or [hint]


def _is_strained(mode: Mode) -> bool:
    """Say whether a hyperparameter is far out, as a wild value would drive it."""
    return bool(abs(mode.z).max(initial=0) > _STRAINED)


def _score(mode: Mode) -> float:
    fit = mode.fit
    if not _is_plausible(fit):
        return -np.inf
    score = mode.log_mass - HANDICAPS[fit.likelihood.name]
    if fit.likelihood.name == "gaussian":
        # The others pay for y's rounding in their evidence.
        score -= len(fit.y) * np.log1p(_rounding(fit.y) / fit.likelihood.scale**2) / 2
    return score


def _is_plausible(fit: RegressionFit) -> bool:
    """Refuse a noise that gains by fitting equal targets, and ignoring the rest."""
    if not isinstance(noise := fit.likelihood, Noise):
        return True
    errors, n = fit.y - noise.centre - fit.marginals[0], len(fit.y)
    is_spiked = np.unique(fit.y, return_counts=True)[1].max() > n / 3
    is_outlier = abs(errors) > (np.inf if noise.is_gaussian else 6 * noise.scales)
    if is_outlier.sum() > 1 + n * (
        _MOST_BESIDE_A_SPIKE if is_spiked else _MOST_OUTLIERS
    ):
        return False
    if is_spiked and noise.basis:  # Its mean must not lean towards the spike.
        return bool(
            abs(errors[~is_outlier].mean()) < errors[~is_outlier].std() / n**0.5
        )
    return True


def _objections(fit: RegressionFit) -> Iterator[Change]:
    """Yield changes under which the leave-one-out errors would be likelier."""
    y, noise = fit.y, fit.likelihood
    if isinstance(noise, NegativeBinomial) and np.mean(noise.dispersion**2 * y) < 1:
        yield lambda _: usual_likelihood("poisson", y, None, is_robust=True)
    if not isinstance(noise, Noise):
        return
    mean, variance = fit.conditioned.cavities()
    std = np.sqrt(variance + np.maximum(noise.scales**2, fit.floor))
    errors = (y - noise.centre - mean) / std
    if np.median(abs(errors * std)) < _EXACT * noise.variance**0.5:
        return
    if noise.is_gaussian and _gain_from_tails(errors) > 2:
        yield partial(_heavy, y)
    is_uneven = False
    if noise.basis is None:
        change = varying(fit)
        if is_uneven := _gain_from_basis(errors, change(noise)) > 0:
            yield change
    if are_counts(y).all() and (
        is_uneven or np.mean(noise.centre + mean < 2 * std) > 0.2
    ):
        yield lambda _: usual_likelihood("negative_binomial", y, None, is_robust=True)


def _gain_from_tails(errors: Array) -> float:
    """Return the log likelihood ratio of Student's t, matched at the median size."""
    dof = np.array([[2.5], [4], [8]])
    scales = max(np.median(abs(errors)), 1e-9) / stats.t.ppf(0.75, dof)
    heavy = stats.t.logpdf(errors, dof, scale=scales).sum(axis=1).max()
    return heavy - stats.norm.logpdf(errors, scale=np.mean(errors**2) ** 0.5).sum()


def _gain_from_basis(errors: Array, noise: Any) -> float:
    """Return a log Bayes factor, to second order in the weights of the log noise."""
    design = noise.design * noise.basis.widths
    squares = np.minimum(errors**2, 20 * np.median(errors**2) + 1e-18)
    slope = (squares / squares.mean() - 1) @ design
    precision = np.eye(len(slope)) + 2 * design.T @ design
    fitted = slope @ np.linalg.solve(precision, slope)
    return float(fitted - np.linalg.slogdet(precision).logabsdet) / 2


def _heavy(y: Array, noise: Noise) -> Noise:
    # A wild value may have raised the Gaussian's scale past any use.
    scale = noise.scale if noise.is_fixed else min(noise.scale, noise.variance**0.5)
    return replace(noise, dof=_DOF, scale=scale, rounding=_rounding(y))


def _rounding(y: Array) -> float:
    """Return the variance of rounding to the least step in y, if values repeat."""
    steps = np.diff(y := np.sort(y))
    is_step = steps > 1e-13 * abs(y[1:])
    return 0.0 if is_step.all() or not is_step.any() else steps[is_step].min() ** 2 / 12
