"""NUTS on any differentiable target, in the form that the chain runner takes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bayesnp.base.options import one_of, read_count, read_real
from bayesnp.inference.chains.sampler import Quantities, Record, Sampler
from bayesnp.inference.mcmc.nuts import warmup
from bayesnp.inference.mcmc.nuts.trajectory import Draw, State, Target, transition
from bayesnp.inference.mcmc.nuts.warmup import Options, Tuning, note, trial_factor
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import glue

#: What is traced of each trajectory. Chains need not agree on these.
STATISTICS = Draw._fields[1:]


def nuts_sampler(
    name: str,
    version: int,
    target: Target,
    start: Callable[[Rng, Any, Any], Array],
    *,
    record: Callable[[Array, Any, Any], Record] | None = None,
    metric: str = "dense",
    target_acceptance: float = 0.8,
    max_depth: int = 10,
    divergence_advice: str = "Try a target_acceptance nearer 1.",
    depth_advice: str = "Try a larger n_warmup or max_depth.",
    **fields: Any,
) -> Sampler:
    """Return a sampler that adapts in warm-up, and warns of faulty trajectories.

    Parameters
    ----------
    name, version
        As for :class:`Sampler`.
    target : callable
        ``(theta, data, prior) -> (log density, gradient)``, called once for each
        leapfrog step. The gradient is a float array of θ's shape. A value that is not
        finite is a divergence, and its gradient is ignored.
    start : callable
        ``(rng, data, prior) -> theta``, of shape (d,).
    record : callable, optional
        ``(theta, data, prior) -> Record`` of mappings, to note in place of ``theta``.
        The ``STATISTICS`` are added to its trace.
    metric, target_acceptance, max_depth
        As for :func:`nuts`. A checkpoint tells them apart only if ``prior`` has them.
    divergence_advice, depth_advice : str
        What the two warnings say to try.
    **fields
        Other fields of the :class:`Sampler`, such as ``dims`` and ``advice``.
    """
    one_of("dense", "diagonal")(metric, "metric")
    options = Options(
        metric == "dense",
        read_real(target_acceptance, "target_acceptance", 0, 1, "()"),
        read_count(max_depth, "max_depth", 1, 30),
    )
    return Sampler(
        name=name,
        version=version,
        initialise=partial(_initialise, target, start, options),
        step=partial(_quiet_sweep, target),
        record=partial(_record_with, record) if record else _record_draw,
        adapt=partial(warmup.adapt, options),
        schedule=warmup.schedule,
        unjudged=(*STATISTICS, *fields.pop("unjudged", ())),
        faults=partial(trajectory_faults, divergence_advice, depth_advice),
        **fields,
    )


def state_at(target: Target, theta: Array, data: Any, prior: Any) -> State:
    """Return the state at a point. It must be made again whenever the data change."""
    theta = np.array(theta, dtype=np.float64)
    value, gradient = target(theta, data, prior)
    gradient = np.array(gradient, dtype=np.float64)
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        raise ValueError(f"The log density and its gradient must be finite at {theta}.")
    if gradient.shape != theta.shape:
        raise ValueError(f"The gradient has shape {gradient.shape}, not {theta.shape}.")
    return State(Draw(theta, float(value)), gradient)


@glue
def sweep(
    target: Target, rng: Rng, state: State, data: Any, prior: Any, tuning: Tuning
) -> State:
    """Make one transition and, in warm-up, learn from it."""
    metric, step_size, max_depth, window = tuning
    step_size *= trial_factor(window.averages)
    new = transition(rng, state, target, data, prior, metric, step_size, max_depth)
    note(window, new.draw.theta, new.gradient, new.draw.acceptance)
    return new


def trajectory_faults(
    divergence_advice: str, depth_advice: str, trace: Quantities
) -> Iterator[str]:
    """Say how many trajectories diverged or were cut short, and what to try."""
    diverging, cut = trace["diverging"], trace["reached_max_depth"]
    if diverging.any():
        yield (
            f"{diverging.sum()} of {diverging.size} trajectories diverged, so the "
            f"draws may miss part of the posterior. {divergence_advice}"
        )
    if cut.any():
        yield (
            f"{cut.sum()} of {cut.size} trajectories reached the maximum depth, which "
            f"slows mixing but adds no bias. {depth_advice}"
        )


def _initialise(
    target: Target, start: Callable, options: Options, rng: Rng, data: Any, prior: Any
) -> tuple[State, Tuning]:
    state = state_at(target, start(rng, data, prior), data, prior)
    return state, warmup.initial_tuning(options, state.gradient)


def _quiet_sweep(*args: Any) -> State:
    # A step that is too long may overflow, and is then reported as a divergence.
    with np.errstate(all="ignore"):
        return sweep(*args)


def _record_draw(state: State, data: Any, prior: Any, tuning: Tuning) -> Record:
    return Record(state.draw, (), ())


def _record_with(
    record: Callable, state: State, data: Any, prior: Any, tuning: Tuning
) -> Record:
    own = record(state.draw.theta, data, prior)
    statistics = {name: getattr(state.draw, name) for name in STATISTICS}
    return own._replace(trace=dict(own.trace) | statistics)
