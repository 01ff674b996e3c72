"""Searches under one form of kernel: the default for a table, or the user's own."""

from dataclasses import replace

import numpy as np

from bayesnp.gp.search.problem import Problem
from bayesnp.inference.approximate.hyperparameters import Mode
from bayesnp.kernels import Kernel, Matern, Sum
from bayesnp.kernels.starts import left_out, roles, with_numbers
from bayesnp.numerics.arrays import Array, Mask

# The curvature takes a gradient for each column that has a length-scale of its own.
_MAX_ARD_COLUMNS = 500
# With so many rows for each parameter, one start and one form are enough.
_AMPLE_ROWS = 15
# Values that the user gave are trusted this many nats more than the data's scales.
_TRUST = 3.0
_TRIAL_STEPS, _N_PERIODS = 3, 3


def search_table(problem: Problem, kernel: Kernel, hint: Mode | None) -> list[Mode]:
    """Return modes of an RBF kernel, or of a sum that starts with one, and of variants.

    One length-scale for all wins where the rows are too few to tell the columns apart.
    The Matérn 3/2 kernel wins where the function has kinks, as measured ones often do.
    """
    kernel, d = kernel.with_theta(problem.suggested(kernel)), len(set(problem.columns))
    # Shortened, a 0/1 column would split the rows in two, with no gradient to undo it.
    free = np.ones(len(kernel.theta), bool)
    free[: len(problem.scales)] = [len(np.unique(x[:1000])) > 2 for x in problem.X.T]
    points = problem.starts(kernel, free)
    forms = [True] if d == 1 else [False] if d > _MAX_ARD_COLUMNS else [True, False]
    if len(problem.X) >= _AMPLE_ROWS * (d + 2):
        forms, points = forms[:1], points[: 1 if d > 1 else 2]
    centres = [problem.mode(kernel, ard=each, label=each) for each in forms]
    starts = [centre.moved_to(point) for centre in centres for point in points]
    modes = problem.optimise([*starts, *problem.restarts(centres[0])])
    best = max(modes, key=lambda mode: mode.log_height)
    rough = problem.mode(_roughened(kernel), ard=best.label, label=best.label)
    rough = replace(rough, z=best.z).optimised(_TRIAL_STEPS)
    if rough.log_height > best.log_height - _TRUST:
        modes = problem.optimise([rough], modes)
    return problem.optimise(filter(None, [hint]), modes)


def _roughened(kernel: Kernel) -> Kernel:
    if isinstance(kernel, Sum):
        return _roughened(kernel.left) + kernel.right
    values = kernel.parameters()
    # It needs longer length-scales to look as smooth.
    return Matern(2 * values["lengthscale"], float(values["variance"]), nu=1.5)


def search_given(problem: Problem, kernel: Kernel) -> list[Mode]:
    """Return modes under a prior about the given values, and about the data's scales.

    The second is tried if they differ, so that a poor guess does no lasting harm.
    """
    free = left_out(kernel)
    starts: list[Mode] = []
    priors = [(each, free, 0.0) for each in completions(problem, kernel, free)]
    theta = priors[0][0].theta
    others = np.where(roles(kernel) == "period", theta, problem.suggested(kernel))
    if (abs(others - theta) > 2).any():
        priors.append((kernel.with_theta(others), np.ones_like(free), -_TRUST))
    for centre, is_free, log_prior in priors:
        mode = problem.mode(centre, log_prior=log_prior)
        starts += map(mode.moved_to, problem.starts(centre, is_free))
        starts += problem.restarts(mode)
    return problem.optimise(starts)


def search_held(problem: Problem, kernel: Kernel) -> list[Mode]:
    """Return the mode of the likelihood's parameters alone."""
    n_own, whole = len(problem.own_starts[0]), problem.mode(kernel)
    prior = whole.prior._replace(root=whole.prior.root[:n_own, :n_own])
    mode = replace(whole, prior=prior, z=np.zeros(n_own))
    best = problem.starts(kernel, np.zeros(len(kernel.theta), bool))[0]
    return problem.optimise([mode.moved_to(best)])


def plain_starts(
    problem: Problem, kernel: Kernel, free: Mask
) -> list[tuple[Array, Kernel]]:
    """Return the likelihood's theta and the kernel for each search without a prior.

    A restart moves a given value by N(0, 1) in its logarithm, and draws one that was
    left out about the data's scale.
    """
    n_own, starts = len(problem.own_starts[0]), []
    for each in (choices := completions(problem, kernel, free)):
        own, theta = np.split(problem.starts(each, free)[0], [n_own])
        starts.append((own, each.with_theta(theta) if free.any() else each))
    widths = np.where(free, 2.0 * (roles(kernel) != "period"), 1.0)
    shifts = problem.rng.standard_normal((problem.n_restarts, len(free))) * widths
    others = map(kernel.with_theta, choices[0].theta + shifts)
    return starts + [(starts[0][0], each) for each in others]


def at_scales(problem: Problem, kernel: Kernel, free: Mask) -> Kernel:
    """Return a copy of the kernel, with the free entries at the data's scales."""
    if not free.any():
        return with_numbers(kernel)
    return kernel.with_theta(np.where(free, problem.suggested(kernel), kernel.theta))


def completions(problem: Problem, kernel: Kernel, free: Mask) -> list[Kernel]:
    """Return that copy, or if it has free periods, copies with the likeliest ones.

    Twice a period fits as well as the period, until both have been searched from.
    """
    found, own = [at_scales(problem, kernel, free)], problem.own_starts[0]
    for entry in np.flatnonzero(free & (roles(kernel) == "period")):
        theta, is_entry = found[0].theta, np.arange(len(free)) == entry
        periods = [p for d in range(len(problem.scales)) for p in problem.periods(d)]
        thetas = [theta, *(np.where(is_entry, np.log(p), theta) for p in periods)]
        heights = problem.heights(found[0], (np.append(own, each) for each in thetas))
        best = np.argsort(heights)[::-1][:_N_PERIODS]
        found = [kernel.with_theta(thetas[each]) for each in best]
    return found
