"""A Markov chain over the nodes and the weights, at fixed kernels and noises.

Given the nodes, each output's weights are an independent GP regression, and so is a
node given the weights. A sweep makes those exact draws for each node in turn, with
the elliptical slice moves between them, and then trades scale between
the node and its weights.
"""

import math
from itertools import cycle
from typing import NamedTuple, Self

import numpy as np

from bayesnp.inference.mcmc.slice import slice_sample
from bayesnp.multioutput.gprn import elliptical_slice
from bayesnp.multioutput.gprn.expansion import Expansion
from bayesnp.multioutput.gprn.factor import SpectralFactor
from bayesnp.multioutput.gprn.hyperparameters import Hyperparameters
from bayesnp.multioutput.gprn.node_move import move_node
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.multioutput.gprn.variational import Moments
from bayesnp.numerics.arrays import Array, Rng

# A move on a node factorises an n × n matrix for each pattern, several times over.
# Moves share this budget of patterns · n³, so there are none past 46 rows.
_NODE_BUDGET, _MAX_NODE_MOVES, _WEIGHT_MOVES = 10**5, 10, 1


class Prior(NamedTuple):
    """The Gaussian priors at the training rows, and where chains begin."""

    hyper: Hyperparameters
    nodes: tuple[Expansion, ...]
    weights: Expansion
    start: Moments | None

    @classmethod
    def at(cls, X: Array, hyper: Hyperparameters, start: Moments | None = None) -> Self:
        smooth = [Expansion.of(kernel, X) for kernel in hyper.node_kernels]
        nodes = map(Expansion.scaled, cycle(smooth), hyper.signal, hyper.node_noise)
        # Outputs with their own noises can share a factorisation only of features.
        kernel, is_equal = hyper.weight_kernel, not np.ptp(hyper.noise)
        weights = Expansion.of(kernel, X) if is_equal else Expansion.whole(kernel(X))
        return cls(hyper, tuple(nodes), weights, start)


class State(NamedTuple):
    """The values at every row, and their coefficients u, which a sweep only writes."""

    nodes: Array  # (q, n), with their noise
    weights: Array  # (q, n, D)
    node_coefficients: Array  # (q, r, 1), with zeros past a node's own rank
    weight_coefficients: Array  # (q, r, D)

    @classmethod
    def at(cls, nodes: Array, weights: Array, prior: Prior) -> Self:
        q, _, D = weights.shape
        u = np.zeros((q, max(len(node.pivots) for node in prior.nodes), 1))
        v = np.zeros((q, len(prior.weights.pivots), D))
        return cls(np.array(nodes, order="C"), np.array(weights, order="C"), u, v)


class Moves(NamedTuple):
    """How many elliptical slice moves a sweep makes on each node, and its weights."""

    node: int
    weights: int

    @classmethod
    def suited_to(cls, data: Observations) -> Self:
        affordable = _NODE_BUDGET // (len(data.patterns) * len(data.X) ** 3)
        return cls(min(affordable, _MAX_NODE_MOVES), _WEIGHT_MOVES)


def initialise(rng: Rng, data: Observations, prior: Prior) -> tuple[State, None]:
    """Start about the variational fit, more widely than it and at a random scale."""
    assert prior.start is not None
    f, variance, W, _ = prior.start
    f = f + 2 * np.sqrt(variance) * rng.standard_normal(f.shape)
    scale = np.exp(rng.normal(0, 0.2, (len(f), 1)))
    return State.at(f * scale, W / scale[..., None], prior), None


def step(
    rng: Rng, state: State, data: Observations, prior: Prior, tuning: Moves | None
) -> State:
    """Move each node and its weights, given the others."""
    moves = tuning or Moves.suited_to(data)
    f, W, u, v = state
    residual, noise = data.residual(f, W), prior.hyper.noise
    for j, node_prior in enumerate(prior.nodes):
        residual += data.observed * f[j, :, None] * W[j]
        if moves.node:
            others = node_prior.draw_prior(rng, moves.node)[1]
            f[j] = move_node(rng, f[j], others, residual, data, prior.weights, noise)
        v[j], W[j] = _draw_weights(rng, f[j], residual, data, prior)

        sites = _node_sites(W[j], residual, data, noise)
        drawn = node_prior.draw_coefficients(rng, *sites)
        smooth = node_prior.features @ drawn
        for _ in range(moves.weights):
            other_v, other = prior.weights.draw_prior(rng, W.shape[2])
            given = residual, data.observed, smooth[:, 0], node_prior.white, noise
            angle = elliptical_slice.weights_angle(rng, W[j], other, *given)
            v[j] = v[j] * math.cos(angle) + other_v * math.sin(angle)
            W[j] = W[j] * math.cos(angle) + other * math.sin(angle)
        sites = _node_sites(W[j], residual, data, noise)
        f[j] = node_prior.draw_values(rng, smooth, *sites)[:, 0]
        residual -= data.observed * f[j, :, None] * W[j]

        node_whitened = node_prior.whitened(drawn, f[j, :, None])
        c = _rescaling(rng, node_whitened, prior.weights.whitened(v[j], W[j]))
        f[j], u[j, : len(drawn)], W[j], v[j] = f[j] / c, drawn / c, W[j] * c, v[j] * c
    return state


def _draw_weights(
    rng: Rng, node: Array, residual: Array, data: Observations, prior: Prior
) -> tuple[Array, Array]:
    expansion, noise = prior.weights, prior.hyper.noise
    v, W = np.empty((len(expansion.pivots), residual.shape[1])), np.empty_like(residual)
    for _, outputs in data.patterns:
        precision = data.observed[:, outputs[0]] * node**2
        shift, own = node[:, None] * residual[:, outputs], noise[outputs]
        if own.min() < own.max():
            drawn = SpectralFactor(expansion, precision, shift, own).draw(rng)
            v[:, outputs], W[:, outputs] = drawn, expansion.features @ drawn
            continue
        precision, shift = precision / own[0], shift / own[0]
        v[:, outputs] = drawn = expansion.draw_coefficients(rng, precision, shift)
        smooth = expansion.features @ drawn
        W[:, outputs] = expansion.draw_values(rng, smooth, precision, shift)
    return v, W


def _rescaling(rng: Rng, node: Array, weights: Array) -> float:
    """Draw c for the move (f̂, W) → (f̂ / c, cW), which only the priors can feel.

    The density of log c is that of their whitened variables, times the move's Jacobian.
    """
    a, b = float(weights @ weights), float(node @ node)
    power = len(weights) - len(node)

    def log_density(x: float) -> float:
        return power * x - (a * math.exp(2 * x) + b * math.exp(-2 * x)) / 2

    width = 2 / math.sqrt(len(weights) + len(node))
    return math.exp(slice_sample(rng, log_density, 0.0, width=width)[0])


def _node_sites(
    weights: Array, residual: Array, data: Observations, noise: Array
) -> tuple[Array, Array]:
    pull = data.observed * weights / noise
    precision = np.einsum("nd,nd->n", pull, weights)
    return precision, np.einsum("nd,nd->n", pull, residual)[:, None]
