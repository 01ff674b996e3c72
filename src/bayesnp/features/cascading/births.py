"""Births and deaths of parents that have one child, by which widths and depth change.

A newborn is a new customer of the buffet above it. It may bring new parents of its own,
and they theirs, all drawn from the prior. A death takes with it the ancestors that are
left childless. So the ancestors cancel from the Metropolis–Hastings ratio.
"""

import numpy as np

from bayesnp.features.cascading.network import (
    Layer,
    Network,
    Priors,
    parents_of,
    prune,
    squash,
)
from bayesnp.numerics.arrays import Array, Rng

# The births proposed to a layer in a sweep: at most so many, and so many for each unit.
_MOST_BIRTHS, _MOST_EACH = 8, 0.25


def birth_odds(rate: float, n_singletons: int) -> float:
    """Return the prior's factor for one more unshared parent: a Poisson's ratio."""
    return rate / (n_singletons + 1)


def births_and_deaths(rng: Rng, network: Network, m: int, priors: Priors) -> None:
    """Offer each unit of layer m a new parent, or the loss of an unshared one."""
    K, edges = network[m].width, network[m].weights != 0
    probability = min(_MOST_BIRTHS / K, _MOST_EACH)
    is_birth = rng.random(K) < probability
    n_singletons = edges[:, edges.sum(axis=0) == 1].sum(axis=1)
    rate, choice = network[m].settings.rate(K), (1 - probability) / probability
    for k in rng.permutation(np.flatnonzero(is_birth | (n_singletons > 0))):
        odds = choice * birth_odds(rate, n_singletons[k] - (not is_birth[k]))
        if is_birth[k]:
            _birth(rng, network, m, k, odds, priors)
        else:
            _death(rng, network, m, k, odds)


def _birth(
    rng: Rng, network: Network, m: int, k: int, odds: float, priors: Priors
) -> None:
    grown, layer = network.copy(), network[m]
    if not _grow(rng, grown, m + 1, 1, priors):
        return
    parent = squash(grown[m + 1].inputs[:, -1])
    residual = _residual(layer, k, layer.weights[k], network[m + 1])
    log_factor, mean, precision = _weigh(layer, k, parent, residual)
    if rng.standard_exponential() > -log_factor - np.log(odds):
        column = np.zeros(layer.width)
        column[k] = rng.normal(mean, precision**-0.5)
        grown[m] = layer._replace(weights=np.column_stack([layer.weights, column]))
        network[:] = grown


def _death(rng: Rng, network: Network, m: int, k: int, odds: float) -> None:
    layer, above = network[m : m + 2]
    has = np.flatnonzero(layer.weights[k])
    j = rng.choice(has[np.count_nonzero(layer.weights[:, has], axis=0) == 1])
    without = layer.weights[k].copy()
    without[j] = 0
    residual = _residual(layer, k, without, above)
    log_factor = _weigh(layer, k, squash(above.inputs[:, j]), residual)[0]
    if rng.standard_exponential() > log_factor + np.log(odds):
        network[m] = layer._replace(weights=layer.weights.copy())
        network[m].weights[k] = without
        prune(network, m + 1)


def _residual(layer: Layer, k: int, weights: Array, above: Layer) -> Array:
    has = np.flatnonzero(weights)
    fitted = squash(above.inputs[:, has]) @ weights[has] + layer.biases[k]
    return layer.inputs[:, k] - fitted


def _weigh(
    layer: Layer, k: int, parent: Array, residual: Array
) -> tuple[float, float, float]:
    """Return an edge's log Bayes factor, and its weight's mean and precision."""
    prior = layer.settings.weight_precision
    p = layer.precisions[k] * (parent @ parent) + prior
    h = layer.precisions[k] * (parent @ residual)
    return (np.log(prior / p) + h * h / p) / 2, h / p, p


def _grow(rng: Rng, network: Network, m: int, n_new: int, priors: Priors) -> bool:
    """Add units from the prior to layer m, and say whether they and theirs had room."""
    layer = network[m]
    K, settings = layer.width, layer.settings
    if K + n_new > priors.max_width:
        return False
    edges = layer.weights != 0
    for n in range(K, K + n_new):
        room = m + 1 < len(network)
        shared = rng.random(edges.shape[1]) * (n + settings.concentration)
        row = np.ones(len(shared) + room * rng.poisson(settings.rate(n + 1)), bool)
        row[: len(shared)] = shared < edges.sum(axis=0)
        edges = _stack(edges, row[None])
    n_above = edges.shape[1] - layer.weights.shape[1]
    if n_above and not _grow(rng, network, m + 1, n_above, priors):
        return False

    noise, added = priors.hidden_noise, edges[K:]
    new = layer._replace(
        weights=added * rng.normal(0, settings.weight_precision**-0.5, added.shape),
        biases=rng.normal(0, settings.bias_precision**-0.5, n_new),
        precisions=rng.gamma(noise.shape, 1 / noise.rate, n_new),
    )
    network[m] = Layer(
        _stack(layer.weights, new.weights),
        np.concatenate([layer.biases, new.biases]),
        np.concatenate([layer.precisions, new.precisions]),
        np.hstack([layer.inputs, new.draw(rng, parents_of(network, m))]),
        settings,
    )
    return True


def _stack(rows: np.ndarray, longer: np.ndarray) -> np.ndarray:
    """Put longer rows under a matrix, which is filled out with zeros."""
    both = np.zeros((len(rows) + len(longer), longer.shape[1]), rows.dtype)
    both[: len(rows), : rows.shape[1]], both[len(rows) :] = rows, longer
    return both
