"""A small model that uses every part of the chain runner.

yᵢ ~ N(mean, 1), with mean ~ N(0, scale²), by adaptive random-walk Metropolis. The
state also drags along integer labels whose number changes from sweep to sweep.
"""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from bayesnp.base.fitting import all_or_nothing
from bayesnp.inference import Record, Sampler, SamplingMixin

Y = np.linspace(0, 2, 200)


class Data(NamedTuple):
    y: np.ndarray


class Prior(NamedTuple):
    scale: float


class State(NamedTuple):
    mean: float
    accepted: bool
    labels: np.ndarray
    visits: np.ndarray


class Tuning(NamedTuple):
    width: np.float64


def initialise(rng, data, prior):
    state = State(rng.normal(), False, np.zeros(1, np.int8), np.zeros(2))
    return state, Tuning(np.float64(1))


def step(rng, state, data, prior, tuning):
    def log_density(mean):
        return -(np.sum((data.y - mean) ** 2) + (mean / prior.scale) ** 2) / 2

    proposal = state.mean + tuning.width * rng.normal()
    gain = log_density(proposal) - log_density(state.mean)
    accepted = bool(gain > -rng.exponential())
    state.visits[int(accepted)] += 1  # A step may write to its state,
    [child] = rng.spawn(1)  # and may spawn generators.
    labels = child.integers(5, size=rng.integers(1, 9), dtype=np.int8)
    return State(proposal if accepted else state.mean, accepted, labels, state.visits)


def adapt(state, tuning, sweep, n_warmup):
    return Tuning(tuning.width * np.exp((state.accepted - 0.44) / np.sqrt(1 + sweep)))


def record(state, data, prior, tuning):
    return Record(
        trace={"mean": state.mean, "width": tuning.width, "visits": state.visits},
        per_row={"residual": data.y[:3] - state.mean, "labels": state.labels},
        averaged={"powers": state.mean ** np.arange(3)},
    )


SAMPLER = Sampler(
    name="toy",
    version=1,
    initialise=initialise,
    step=step,
    adapt=adapt,
    record=record,
    dims={"visits": ("outcome",), "residual": ("row",)},
    unjudged=("width", "visits"),
    advice="Or give up.",
    max_kept_bytes=400,
)


class Toy(SamplingMixin, BaseEstimator):
    def __init__(
        self,
        sampler=SAMPLER,
        scale=1.0,
        *,
        n_warmup=30,
        n_draws=100,
        n_chains=2,
        random_state=0,
        n_jobs=None,
        progress=False,
        checkpoint=None,
    ):
        self.sampler, self.scale = sampler, scale
        self.n_warmup, self.n_draws, self.n_chains = n_warmup, n_draws, n_chains
        self.random_state, self.n_jobs = random_state, n_jobs
        self.progress, self.checkpoint = progress, checkpoint

    @all_or_nothing
    def fit(self, y=Y):
        self._sample(self.sampler, Data(y), Prior(self.scale))
        return self

    @all_or_nothing
    def update(self, y, n_warmup=10):
        def move(rng, state):
            state.visits[:] = 0
            return state._replace(mean=state.mean + 0.01 * rng.normal())

        data = Data(np.append(self._run.data.y, y))
        self._carry_over(move, data, self._run.prior, n_warmup=n_warmup)
        return self

    def _summarise(self, run):
        self.powers_ = run.mean("powers")


def outcome(model):
    """All that a fit has computed, for ``numpy.testing.assert_equal``."""
    run = model._run
    chains = [(chain.rng.bit_generator.state, *chain[1:]) for chain in run.chains]
    return run.trace(), run.kept, chains, model.powers_


def watched(callback):
    """The toy sampler, calling ``callback(count)`` before its count-th step."""
    counter = count(1)

    def watched_step(*arguments):
        callback(next(counter))
        return step(*arguments)

    return replace(SAMPLER, step=watched_step)
