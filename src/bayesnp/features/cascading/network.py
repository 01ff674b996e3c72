"""A belief network with its units' values, and the priors of its parts.

A unit's input is y = bias + Σ weight · parent + Gaussian noise, and its output is
u = tanh(y / 2). Everything is written in y, so that no density needs a Jacobian.

A network is a list of layers with the visible one first. Its length is fixed, and the
layers above its depth have no units.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.numerics.arrays import Array, Rng


class Priors(NamedTuple):
    """The priors of each layer's settings and each unit's precision, and two limits."""

    mass: GammaPrior = GammaPrior()
    concentration: GammaPrior = GammaPrior()
    weight: GammaPrior = GammaPrior()
    bias: GammaPrior = GammaPrior()
    visible_noise: GammaPrior = GammaPrior(1.0, 0.1)
    hidden_noise: GammaPrior = GammaPrior()
    max_depth: int = 8
    max_width: int = 200
    initial_widths: tuple[int, ...] | None = None


class Settings(NamedTuple):
    """What a layer's units share: α, β, and the precisions of weights and biases.

    ``noise_factor`` multiplies the rate of the prior on their own precisions. Only the
    visible layer learns it.
    """

    mass: float
    concentration: float
    weight_precision: float
    bias_precision: float
    noise_factor: float = 1.0

    @classmethod
    def draw(cls, rng: Rng, priors: Priors) -> "Settings":
        """Draw all but ``noise_factor`` from the prior."""
        parts = priors.mass, priors.concentration, priors.weight, priors.bias
        return cls(*(float(part.draw(rng)) for part in parts))


class Layer(NamedTuple):
    """K units with P parents in all, in N rows. A weight of zero is no edge."""

    weights: Array  # (K, P)
    biases: Array  # (K,)
    precisions: Array  # (K,)
    inputs: Array  # (N, K)
    settings: Settings

    @property
    def width(self) -> int:
        """The number of units."""
        return len(self.biases)

    def means(self, parents: Array) -> Array:
        """Return the mean inputs, (N, K), given the parents' outputs, (N, P)."""
        return parents @ self.weights.T + self.biases

    def draw(self, rng: Rng, parents: Array) -> Array:
        """Draw the inputs given the parents' outputs."""
        noise = rng.standard_normal((len(parents), self.width))
        return self.means(parents) + noise / np.sqrt(self.precisions)


Network = list[Layer]


def squash(inputs: Array) -> Array:
    """Return the outputs of units with these inputs."""
    return np.tanh(inputs / 2)


def depth(network: Sequence[Layer]) -> int:
    """Count the hidden layers that have units."""
    return sum(layer.width > 0 for layer in network[1:])


def parents_of(network: Sequence[Layer], m: int) -> Array:
    """Return the outputs of the layer above layer m."""
    if m + 1 == len(network):
        return np.zeros((len(network[m].inputs), 0))
    return squash(network[m + 1].inputs)
