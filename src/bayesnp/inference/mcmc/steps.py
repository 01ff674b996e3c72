"""One sweep of Metropolis, HMC or Gibbs on a reader's own density, for the runner."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from bayesnp.inference.chains.sampler import Record
from bayesnp.inference.density import LogDensity
from bayesnp.inference.loops import valid
from bayesnp.inference.mcmc.adaptation import Steps
from bayesnp.inference.mcmc.hmc import split_hamiltonian
from bayesnp.inference.mcmc.metropolis import tempered_walk
from bayesnp.numerics.arrays import Array, Rng


class State(NamedTuple):
    """The point, and the mean acceptance of the last sweep's moves."""

    theta: Array
    acceptance: float


class Target(NamedTuple):
    """A log density or a conditional, any gradient, and how long to move."""

    function: Any
    gradient: Any
    thin: int
    n_steps: int = 0


def metropolis_step(
    rng: Rng, state: State, target: Target, prior: None, steps: Steps
) -> State:
    """Make some random-walk moves."""
    theta, acceptance, _ = tempered_walk(
        target.function, _flat, rng, state.theta, steps.sizes, target.thin, 1.0
    )
    return State(theta, acceptance)


def hamiltonian_step(
    rng: Rng, state: State, target: Target, prior: None, steps: Steps
) -> State:
    """Follow some trajectories."""
    z, total = state.theta / steps.sizes, 0.0
    given = steps.sizes, target.function, target.gradient
    for _ in range(target.thin):
        # A fixed length could match a period of the motion, and go nowhere.
        jitter = 0.5 + rng.random()
        z, acceptance = split_hamiltonian(
            rng, z, _in_steps, 0, jitter, target.n_steps, given
        )
        total += acceptance
    return State(z * steps.sizes, total / target.thin)


def gibbs_step(
    rng: Rng, state: State, target: Target, prior: None, steps: Steps
) -> State:
    """Make some passes through the coordinates."""
    theta = state.theta.copy()
    for _ in range(target.thin):
        for i in range(len(theta)):
            theta[i] = target.function(rng, theta, i)
            if not np.isfinite(theta[i]):
                raise ValueError("conditional returned NaN or infinity.")
    return State(theta, 1.0)


def record(state: State, target: Target, prior: None, steps: Steps) -> Record:
    """Trace the whole state."""
    return Record(state, (), ())


@register_jitable
def _flat(x: Array) -> float:
    return 0.0


@register_jitable
def _in_steps(
    z: Array, step: Array, log_density: LogDensity, gradient: Callable[[Array], Array]
) -> tuple[float, Array]:
    """Return the log density and its gradient in the coordinates z = x / step."""
    x = z * step
    value = valid(log_density(x))
    if value == -np.inf:
        return value, z
    slope = gradient(x) * step
    if np.isnan(slope).any():
        raise ValueError("gradient returned NaN where log_density is finite.")
    return value, slope
