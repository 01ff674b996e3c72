"""The kernels and variances of a network, and what learning the variances costs."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from bayesnp.kernels import Constant, Kernel, White
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.numerics.arrays import Array

# The authors' Gamma (shape, rate) priors on the precisions of a node's signal, a node's
# noise and the observation noise, for outputs with a mean square of one.
_SHAPES, _RATES = (0.1, 0.1, 1.0), (0.1, 0.01, 0.1)


class Hyperparameters(NamedTuple):
    """Node j, with its noise, has the kernel aⱼ k_f + sⱼ δ. Every weight has k_w.

    ``variances`` holds a₁ … a_q, then s₁ … s_q, then the observation noise σ_y².
    """

    node_kernel: Kernel
    weight_kernel: Kernel
    variances: Array

    @property
    def signal(self) -> Array:
        return self.variances[: len(self.variances) // 2]

    @property
    def node_noise(self) -> Array:
        return self.variances[len(self.variances) // 2 : -1]

    @property
    def noise(self) -> float:
        return float(self.variances[-1])

    def noisy_node_kernel(self, node: int) -> Kernel:
        kernel = Constant(self.signal[node]) * self.node_kernel
        noise = self.node_noise[node]
        return kernel + White(noise) if noise else kernel

    def moved(self, step: Array) -> Self:
        """Add to the logs of k_f's parameters, then k_w's, then the variances."""
        nodes, weights = self.node_kernel, self.weight_kernel
        first, second, third = np.split(
            step, np.cumsum([len(nodes.theta), len(weights.theta)])
        )
        return type(self)(
            nodes.with_theta(nodes.theta + first) if first.any() else nodes,
            weights.with_theta(weights.theta + second) if second.any() else weights,
            self.variances * np.exp(third),
        )


class VariancePrior(NamedTuple):
    """A Gamma prior on the reciprocal of each variance that is ``learnt``.

    A precision λ that scales m Gaussian values has a Gamma factor of shape
    α = α₀ + m/2. Its rate is free, and is set by the variance, which stands for 1/E[λ].
    The bound is then the one that holds for λ fixed at E[λ], plus

        α₀ log(β₀ E[λ]) − β₀ E[λ] + log Γ(α) − log Γ(α₀) + α − α log α.

    So gradient steps on the variances are still variational Bayes.
    """

    learnt: np.ndarray
    unit: float  # The outputs' mean square, which scales the rates.

    def term(self, variances: Array, data: Observations) -> tuple[float, Array]:
        """Return that sum, and its gradient by the log variances."""
        q, learnt = len(variances) // 2, self.learnt
        prior_shape, rate, count = (
            np.repeat(values, [q, q, 1])[learnt]
            for values in (
                _SHAPES,
                _RATES,
                (len(data.X), len(data.X), data.observed.sum()),
            )
        )
        shape, scaled = prior_shape + count / 2, self.unit * rate / variances[learnt]
        constant = gammaln(shape) - gammaln(prior_shape) + shape * (1 - np.log(shape))
        gradient = np.zeros(len(variances))
        gradient[learnt] = scaled - prior_shape
        return float(np.sum(prior_shape * np.log(scaled) - scaled + constant)), gradient
