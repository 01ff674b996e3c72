"""A Markov chain over the nodes and the weights, at fixed kernels and noises.

Given the nodes, each output's weights are an independent GP regression, and so is a
node given the weights. A sweep makes those exact draws for each node in turn, with
the elliptical slice moves of ``ellipses`` between them, and then trades scale between
the node and its weights.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from bayesnp.inference.mcmc.slice import slice_sample
from bayesnp.multioutput.gprn import elliptical_slice
from bayesnp.multioutput.gprn.expansion import Expansion
from bayesnp.multioutput.gprn.hyperparameters import Hyperparameters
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
        shared = Expansion.of(hyper.node_kernel, X)
        nodes = tuple(map(shared.scaled, hyper.signal, hyper.node_noise))
        return cls(hyper, nodes, Expansion.of(hyper.weight_kernel, X), start)


class State(NamedTuple):
    """The values at every row, and their coefficients u, which a sweep only writes."""

    nodes: Array  # (q, n), with their noise
    weights: Array  # (q, n, D)
    node_coefficients: Array  # (q, r, 1)
    weight_coefficients: Array  # (q, r, D)

    @classmethod
    def at(cls, nodes: Array, weights: Array, prior: Prior) -> Self:
        q, _, D = weights.shape
        u = np.zeros((q, len(prior.nodes[0].pivots), 1))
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
    f, variance, W = prior.start
    f = f + 2 * np.sqrt(variance) * rng.standard_normal(f.shape)
    scale = np.exp(rng.normal(0, 0.2, (len(f), 1)))
    return State.at(f * scale, W / scale[..., None], prior), None


def step(
    rng: Rng, state: State, data: Observations, prior: Prior, tuning: Moves | None
) -> State:
    """Move each node and its weights, given the others."""
    moves = tuning or Moves.suited_to(data)
    f, W, u, v = state
    residual = data.residual(f, W)
    for j, node_prior in enumerate(prior.nodes):
        residual += data.observed * f[j, :, None] * W[j]
        if moves.node:
            others = node_prior.draw_prior(rng, moves.node)[1]
            f[j] = _move_node(rng, f[j], others, residual, data, prior)
        v[j], W[j] = _draw_weights(rng, f[j], residual, data, prior)

        noise = prior.hyper.noise
        sites = _node_sites(W[j], residual, data, noise)
        u[j] = node_prior.draw_coefficients(rng, *sites)
        smooth = node_prior.features @ u[j]
        for _ in range(moves.weights):
            other_v, other = prior.weights.draw_prior(rng, W.shape[2])
            given = residual, data.observed, smooth[:, 0], node_prior.white, noise
            angle = elliptical_slice.weights_angle(rng, W[j], other, *given)
            v[j] = v[j] * math.cos(angle) + other_v * math.sin(angle)
            W[j] = W[j] * math.cos(angle) + other * math.sin(angle)
        sites = _node_sites(W[j], residual, data, noise)
        f[j] = node_prior.draw_values(rng, smooth, *sites)[:, 0]
        residual -= data.observed * f[j, :, None] * W[j]

        node_whitened = node_prior.whitened(u[j], f[j, :, None])
        c = _rescaling(rng, node_whitened, prior.weights.whitened(v[j], W[j]))
        f[j], u[j], W[j], v[j] = f[j] / c, u[j] / c, W[j] * c, v[j] * c
    return state


def _move_node(
    rng: Rng,
    node: Array,
    prior_draws: Array,
    residual: Array,
    data: Observations,
    prior: Prior,
) -> Array:
    groups = [pattern.outputs for pattern in data.patterns]
    counts = np.array([len(outputs) for outputs in groups])
    roots = np.zeros((len(groups), min(counts.max(), len(node)), len(node)))
    for root, outputs in zip(roots, groups, strict=True):
        columns = residual[:, outputs].T
        short = columns if len(columns) <= len(node) else np.linalg.qr(columns, "r")
        root[: len(short)] = short
    features, white, _ = prior.weights
    return elliptical_slice.move_node(
        rng,
        node,
        prior_draws.T.copy(),
        features @ features.T + np.diag(white),
        prior.hyper.noise,
        data.observed[:, [outputs[0] for outputs in groups]].T.copy(),
        counts,
        roots,
    )


def _draw_weights(
    rng: Rng, node: Array, residual: Array, data: Observations, prior: Prior
) -> tuple[Array, Array]:
    expansion, noise = prior.weights, prior.hyper.noise
    v, W = np.empty((len(expansion.pivots), residual.shape[1])), np.empty_like(residual)
    for _, outputs in data.patterns:
        precision = data.observed[:, outputs[0]] * node**2 / noise
        shift = (node / noise)[:, None] * residual[:, outputs]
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
    weights: Array, residual: Array, data: Observations, noise: float
) -> tuple[Array, Array]:
    precision = np.einsum("nd,nd->n", data.observed * weights, weights)
    return precision / noise, np.einsum("nd,nd->n", weights, residual)[:, None] / noise
