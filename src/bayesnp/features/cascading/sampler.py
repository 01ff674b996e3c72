"""One step of the cascading buffet's sampler, for the chain runner."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.table import Table
from bayesnp.features.cascading.births import N_PROPOSALS, births_and_deaths
from bayesnp.features.cascading.edges import redraw_edges
from bayesnp.features.cascading.hidden import redraw_hidden
from bayesnp.features.cascading.network import Priors
from bayesnp.features.cascading.settings import redraw_settings
from bayesnp.features.cascading.start import start
from bayesnp.features.cascading.state import State, fill_means
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.chains.settled import moments
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit

#: What a kept draw holds of each layer m, under names such as ``weights_0``.
KEPT = ("weights", "biases", "precisions")


def count_passes(n_rows: int, n_columns: int) -> int:
    """Return the passes in a sweep. On a small table one costs less than its record."""
    return min(max(50_000 // (n_rows * (n_columns + 20)), 1), 25)


def initialise(rng: Rng, data: Table, priors: Priors) -> tuple[State, None]:
    """Start from the data's principal components."""
    network = start(rng, data.values, priors)
    return State.of(network, max(layer.width for layer in network[1:])), None


def step(rng: Rng, state: State, data: Table, priors: Priors, tuning: None) -> State:
    """Make a sweep, and before each of its passes make room for any newborns."""
    state.inputs[state.first[0] :] = data.values.T
    gaps = np.flatnonzero(~data.observed.T)
    table = np.array([(*prior[:2], prior.fixed or 0) for prior in priors[:6]], float)
    n_left, most = count_passes(*data.values.shape), priors.max_width
    while n_left := _make_passes(rng, state, gaps, table, most, n_left):
        state = State.of(state.layers(), min(len(state.weights) + 32, most))
    return state


@njit
def _make_passes(
    rng: Rng, state: State, gaps: Indices, priors: Array, max_width: int, n_passes: int
) -> int:
    """In each pass, draw the missing entries, then each layer from the bottom up.

    Return how many passes are left for want of room.
    """
    N, n_layers = state.inputs.shape[1], len(state.settings)
    means = np.empty((1, N))
    for n_done in range(n_passes):
        for m in range(1, n_layers):
            if len(state.weights) < min(state.widths[m] + N_PROPOSALS, max_width):
                return n_passes - n_done
        unit = -1
        for gap in gaps:
            if unit != state.first[0] + gap // N:
                unit = state.first[0] + gap // N
                fill_means(state, 0, unit, means, 0)
            noise = rng.standard_normal() / math.sqrt(state.precisions[unit])
            state.inputs[unit, gap % N] = means[0, gap % N] + noise
        for m in range(n_layers):
            if state.widths[m]:
                if m:
                    redraw_hidden(rng, state, m, priors)
                if m + 1 < n_layers:
                    births_and_deaths(rng, state, m, priors)
                redraw_edges(rng, state, m, priors)
            redraw_settings(rng, state, m, priors)
    return 0


def record(state: State, data: Table, priors: Priors, tuning: None) -> Record:
    """Note the network's shape and how closely it fits, and keep the network itself."""
    network = state.layers()
    visible, widths = network[0], state.widths[1:-1]
    in_use = np.arange(len(state.weights)) < widths[:, None]
    trace: dict[str, ArrayLike] = {
        "depth": np.count_nonzero(widths),
        "widths": widths,
        "n_edges": state.n_children @ in_use.ravel(),
        "noise": data.scale * np.median(visible.precisions) ** -0.5,
    }
    kept = {
        f"{name}_{m}": getattr(layer, name)
        for m, layer in enumerate(network)
        for name in KEPT
    }
    return Record(trace, kept, moments(visible.means(state.outputs[: widths[0]].T)))


SAMPLER = Sampler(
    name="Cascading IBP",
    version=3,
    initialise=initialise,
    step=step,
    record=record,
    dims={"widths": ("layer",)},
    advice="Depth and widths mix slowly. Compare several initial_widths.",
    max_kept=50,
    max_kept_bytes=2**26,
)
