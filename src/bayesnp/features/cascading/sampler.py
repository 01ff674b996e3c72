"""One sweep of the cascading buffet's sampler, for the chain runner."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, digamma

from bayesnp.base.table import Table
from bayesnp.features.cascading.births import births_and_deaths
from bayesnp.features.cascading.edges import redraw_edges
from bayesnp.features.cascading.network import (
    Layer,
    Priors,
    Settings,
    depth,
    parents_of,
    select,
)
from bayesnp.features.cascading.start import start
from bayesnp.features.cascading.units import Quadratic, redraw_units
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.inference.chains.settled import moments
from bayesnp.inference.mcmc.slice import slice_sample
from bayesnp.numerics.arrays import Rng

State = tuple[Layer, ...]
#: What a kept draw holds of each layer m, under names such as ``weights_0``.
KEPT = ("weights", "biases", "precisions")


def initialise(rng: Rng, data: Table, priors: Priors) -> tuple[State, None]:
    """Start from the data's principal components."""
    return tuple(start(rng, data.values, priors)), None


def step(rng: Rng, state: State, data: Table, priors: Priors, tuning: None) -> State:
    """Redraw any missing entries, and then each layer in turn from the bottom up."""
    network, Y = list(state), data.values
    if not data.observed.all():
        Y = np.where(data.observed, Y, network[0].draw(rng, parents_of(network, 0)))
    network[0] = network[0]._replace(inputs=Y)
    for m in range(len(network)):
        is_last = m == priors.max_depth
        if network[m].width:
            if m:
                # Newborns come last, and an order that depends on the state is biased.
                select(network, m, rng.permutation(network[m].width))
                redraw_units(rng, network, m, Quadratic.of(network[m - 1]))
            if not is_last:
                births_and_deaths(rng, network, m, priors)
                for above in range(m + 1, depth(network) + 1):
                    select(network, above, rng.permutation(network[above].width))
            noise = priors.hidden_noise if m else priors.visible_noise
            network[m] = redraw_edges(rng, network[m], parents_of(network, m), noise)
        settings = _redraw_settings(rng, network[m], priors, is_last)
        network[m] = network[m]._replace(settings=settings)
    return tuple(network)


def _redraw_settings(rng: Rng, layer: Layer, priors: Priors, is_last: bool) -> Settings:
    """Draw β with α integrated out, then α and the two precisions.

    K units whose P parents have mⱼ children give the likelihood
    (αβ)^P exp(−α H) Πⱼ B(mⱼ, K − mⱼ + β), with H = Σᵢ β / (β + i) over i < K.
    """
    if not layer.width:
        return Settings.draw(rng, priors)
    counts, W, b = np.count_nonzero(layer.weights, axis=0), layer.weights, layer.biases
    K, P, prior = 0 if is_last else layer.width, len(counts), priors.concentration

    def harmonic(beta: float) -> float:
        return beta * float(digamma(beta + K) - digamma(beta))

    def log_density(log_beta: float) -> float:
        beta = math.exp(log_beta)
        own = (prior.shape + P) * log_beta - prior.rate * beta
        columns = betaln(counts, K - counts + beta).sum()
        return own + columns + priors.mass.log_evidence(P, harmonic(beta))

    beta = prior.fixed or math.exp(
        slice_sample(rng, log_density, math.log(layer.settings.concentration))[0]
    )
    return Settings(
        float(priors.mass.draw(rng, P, harmonic(beta))),
        beta,
        float(priors.weight.draw(rng, counts.sum() / 2, float(np.vdot(W, W)) / 2)),
        float(priors.bias.draw(rng, len(b) / 2, float(b @ b) / 2)),
    )


def record(state: State, data: Table, priors: Priors, tuning: None) -> Record:
    """Note the network's shape and how closely it fits, and keep the network itself."""
    visible = state[0]
    trace: dict[str, ArrayLike] = {
        "depth": depth(state),
        "widths": [layer.width for layer in state[1:]],
        "n_edges": sum(np.count_nonzero(layer.weights) for layer in state),
        "noise": data.scale * np.median(visible.precisions) ** -0.5,
    }
    kept = {
        f"{name}_{m}": getattr(layer, name)
        for m, layer in enumerate(state)
        for name in KEPT
    }
    return Record(trace, kept, moments(visible.means(parents_of(state, 0))))


SAMPLER = Sampler(
    name="Cascading IBP",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    dims={"widths": ("layer",)},
    advice="Depth and widths mix slowly. Compare several initial_widths.",
    max_kept=50,
    max_kept_bytes=2**26,
)
