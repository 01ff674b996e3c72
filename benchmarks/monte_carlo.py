"""The samplers on compiled functions, beside the same loops in Python."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from harness import race, report
from numba import njit
from sklearn.exceptions import ConvergenceWarning

from bayesnp import datasets, inference
from bayesnp.mixtures import DirichletProcessMixture
from bayesnp.parametric import IsingModel, lattices
from bayesnp.sequences import InfiniteHMM

X = np.random.default_rng(0).normal(2, 2, 20)
CHAIN = {"n_chains": 1, "n_warmup": 0, "n_draws": 10}


@njit
def log_prior(theta):
    return -(theta[0] ** 2) / 200


@njit
def draw_prior(rng):
    return rng.normal(0, 10, 1)


@njit
def log_joint(theta):
    """The clutter problem, up to a constant."""
    total = -(theta[0] ** 2) / 200
    for x in X:
        signal = math.exp(-((x - theta[0]) ** 2) / 2)
        total += math.log(signal + math.exp(-(x**2) / 20) / math.sqrt(10))
    return total


def vectorised(theta):
    signal = np.exp(-((X - theta[0]) ** 2) / 2)
    clutter = np.exp(-(X**2) / 20) / math.sqrt(10)
    return np.log(signal + clutter).sum() - theta[0] ** 2 / 200


@njit
def gradient(theta):
    total = -theta[0] / 100
    for x in X:
        signal = math.exp(-((x - theta[0]) ** 2) / 2)
        clutter = math.exp(-(x**2) / 20) / math.sqrt(10)
        total += (x - theta[0]) * signal / (signal + clutter)
    return np.full(1, total)


@njit
def conditional(rng, state, i):
    """The state is θ, and then whether each reading is signal."""
    if i == 0:
        precision, total = 0.01, 0.0
        for k in range(len(X)):
            precision += state[k + 1]
            total += state[k + 1] * X[k]
        return rng.normal(total / precision, precision**-0.5)
    x = X[i - 1]
    odds = math.sqrt(10) * math.exp(x**2 / 20 - (x - state[0]) ** 2 / 2)
    return 1.0 if rng.random() * (1 + odds) < odds else 0.0


def row(name: str, sample: Callable, *functions: Callable) -> dict[str, str]:
    plain = [function.py_func for function in functions]
    contenders = partial(sample, *functions), partial(sample, *plain)
    (fast, ours), (slow, same) = race(*contenders, rounds=4, clock=time.process_time)
    assert np.allclose(ours.draws[0], same.draws[0], atol=1e-4)
    return {
        "Sampler": name,
        "Compiled (ms)": f"{1000 * fast:.1f}",
        "Python (ms)": f"{1000 * slow:.0f}",
        "Ratio": f"{slow / fast:.0f}×" if slow > 10 * fast else f"{slow / fast:.1f}×",
    }


def recording(name: str, model, n_sweeps: int) -> dict[str, str]:
    """Time recorded sweeps in compiled stretches, and one call at a time."""
    run = model._run
    stepwise = replace(run, sampler=replace(run.sampler, compiled=False))
    tasks = (each.tasks(n_sweeps)[0] for each in (run, stepwise))
    (fast, _), (slow, _) = race(*tasks, rounds=3, clock=time.process_time)
    return {
        "A recorded sweep of": name,
        "In stretches (µs)": f"{1e6 * fast / n_sweeps:.1f}",
        "From Python (µs)": f"{1e6 * slow / n_sweeps:.0f}",
        "Ratio": f"{slow / fast:.0f}×",
    }


def small_problems() -> list[dict[str, str]]:
    walk = inference.metropolis(log_joint, 2, step_size=1, thin=1, **CHAIN)
    series = np.random.default_rng(0).normal(np.repeat([2, 0], [28, 72]))
    hmm = InfiniteHMM(n_chains=1).fit(series[:, None])
    mixture = DirichletProcessMixture(n_chains=1).fit(datasets.load_faithful())
    return [
        recording("`metropolis`, one move", walk, 100_000),
        recording("`InfiniteHMM`, 100 steps", hmm, 5000),
        recording("`DirichletProcessMixture`, 272 eruptions", mixture, 2000),
    ]


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    report("small_problems", small_problems())
    proposal = log_joint, draw_prior, log_prior
    grid = np.linspace(-10, 10, 2001)[:, None]
    bound = max(vectorised(theta) - log_prior(theta) for theta in grid) + 0.01
    walk = partial(inference.metropolis, start=2, step_size=1, thin=2000, **CHAIN)
    slide = partial(
        inference.hamiltonian_monte_carlo, start=2, step_size=0.1, thin=100, **CHAIN
    )
    scan = partial(inference.gibbs, start=np.ones(21), thin=1000, **CHAIN)
    couple = partial(
        inference.coupling_from_the_past,
        bottom=-np.ones(256),
        top=np.ones(256),
        n_draws=3,
        args=IsingModel((16, 16), 0.35)._sweep_args(),
    )
    reject = partial(inference.rejection_sampling, log_bound=bound, n_draws=500)
    anneal = partial(inference.annealed_importance_sampling, n_temperatures=20)
    often = partial(walk, thin=10, n_draws=1000)
    rows = [
        row("Rejection", reject, *proposal),
        row("Importance", inference.importance_sampling, *proposal),
        row("Annealed importance", anneal, *proposal),
        row("Metropolis", walk, log_joint),
        row("Hamiltonian", slide, log_joint, gradient),
        row("Gibbs", scan, conditional),
        row("Coupling from the past, 16×16 Ising", couple, lattices._sweep),
        row("Metropolis, recording every tenth move", often, log_joint),
    ]
    log_joint.py_func = vectorised
    rows += [row("Metropolis, against a NumPy density", walk, log_joint)]
    report("monte_carlo", rows)


if __name__ == "__main__":
    main()
