"""The hyperparameters by NUTS, in the coordinates that Laplace's Gaussian whitens."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesnp.inference.approximate.hyperparameters import Mode
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.mcmc.nuts.sampler import nuts_sampler
from bayesnp.numerics.arrays import Array, Rng

NAME = "GP hyperparameters"


def sampler(mode: Mode, has_offset: bool) -> Sampler:
    """Return chains that start about a mode. They trace each parameter by its name.

    ``has_offset`` says that a constant was added to the kernel that the user knows.
    """
    return nuts_sampler(
        NAME,
        1,
        partial(_target, mode),
        partial(_start, mode),
        record=partial(_record, mode, has_offset),
        metric="diagonal",
        target_acceptance=0.95,
        divergence_advice="Fix the kernel's least certain parameter, or the noise.",
        dims={"whitened": ("hyperparameter",)},
    )


def identity(mode: Mode) -> tuple[tuple, tuple]:
    """Return the data and the prior, by which a checkpoint knows its run."""
    evidence: Any = mode.evidence
    likelihood = type(evidence.likelihood).__name__, evidence.method.__name__
    settings = getattr(evidence.likelihood, "scale", None), *mode.prior, mode.z
    return (evidence.prior.X, evidence.y), (evidence.prior.kernel, likelihood, settings)


def model_at(mode: Mode, x: Array) -> tuple[float, Array, Any]:
    """Return ``mode.log_posterior``, always from the mode's own sites."""
    fresh: Any = copy(mode)
    fresh.evidence = replace(fresh.evidence, sites=mode.fit.conditioned.sites)
    fresh.roughly = {}
    return fresh.log_posterior(x)


def _target(mode: Mode, x: Array, *_: Any) -> tuple[float, Array]:
    return model_at(mode, x)[:2]


def _start(mode: Mode, rng: Rng, *_: Any) -> Array:
    x = rng.standard_normal(len(mode.root))
    return x if np.isfinite(_target(mode, x)[0]) else 0 * x


def _record(mode: Mode, has_offset: bool, x: Array, *_: Any) -> Record:
    evidence: Any = mode.evidence
    n_own, kernel = len(evidence.likelihood.theta), evidence.prior.kernel
    own, theta = np.split(mode.prior.point(mode.z + mode.root @ x), [n_own])
    likelihood = evidence.likelihood.with_theta(own)
    kernel = (kernel.left if has_offset else kernel).with_theta(theta)
    trace = {"whitened": x} | kernel.parameters(learnt_only=True)
    return Record(trace | likelihood.parameters(), {}, {})
