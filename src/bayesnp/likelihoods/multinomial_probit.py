"""The label is the class whose f, plus standard Gaussian noise, is the largest.

Let the classes' f be independent Gaussians, with sⱼ² = 1 + vⱼ, and let t be the noisy
value of class k. Then p(k) = ∫ N(t; mₖ, sₖ²) ∏ Φ((t − mⱼ) / sⱼ) dt over j ≠ k, which is
an integral in one dimension (Girolami and Rogers 2006).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from bayesnp.likelihoods.base import LabelLikelihood
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.dispatch import in_loop, lean
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decayed, quick_exp

_HALF_NODES, _N_DEVIATIONS, _N_NEWTON_STEPS = 16, 6.5, 4
_FAR_TAIL, _ROOT_TWO_PI = -10.0, math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class MultinomialProbit(LabelLikelihood):
    """A :class:`.base.Likelihood` for EP, whose arrays list one class after another.

    So y has a 1 for each row among its n_classes · n entries, and otherwise 0.
    """

    n_classes: int

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        """Return each row's log Z at the place of its label, and zero elsewhere."""
        return self._tilt(y, mean, variance)[0]

    def tilted_moments(
        self, y: Array, mean: Array, variance: Array
    ) -> tuple[Array, Array]:
        """Return the slope and the curvature of log Z in each mean."""
        _, slope, curvature = self._tilt(y, mean, variance)
        return slope, curvature

    def log_probabilities(self, mean: Array, variance: Array) -> Array:
        """Return each class's log probability, (n, C), from marginals of (C, n)."""
        labels = np.repeat(np.eye(self.n_classes), mean.shape[1], axis=1)
        logs = [self.log_predictive(y, mean, variance)[y > 0] for y in labels]
        return log_softmax(np.transpose(logs), axis=1)

    def _tilt(self, y: Array, mean: Array, variance: Array) -> Array:
        """Return log Z, its slopes and its curvatures, of shape (3, n_classes · n)."""
        y, mean, variance = (a.reshape(self.n_classes, -1) for a in (y, mean, variance))
        found = np.zeros((3, *y.shape))
        _tilt(y.argmax(axis=0), mean.copy(), np.sqrt(1 + variance), found)
        return found.reshape(3, -1)


@njit
def _tilt(labels: Indices, means: Array, stds: Array, found: Array) -> None:
    """Fill in each row by the trapezium rule, on nodes even in asinh about the mode."""
    terms = np.empty((3, len(means)))
    for i in range(len(labels)):
        k, mean, std, sums = labels[i], means[:, i], stds[:, i], found[:, :, i]
        mode, width, peak = _mode(k, mean, std, terms)
        limit, total = math.asinh(_N_DEVIATIONS * std[k] / width), 0.0
        for node in range(-_HALF_NODES, _HALF_NODES + 1):
            grown = quick_exp(node * limit / _HALF_NODES)
            t = mode + width * (grown - 1 / grown) / 2
            log_height = _rivals(t, k, mean, std, terms) - peak
            weight = math.exp(log_height) * (grown + 1 / grown) / 2
            total += weight
            for j in range(len(mean)):
                sums[1, j] += weight * terms[1, j]
                sums[2, j] += weight * (terms[2, j] - terms[1, j] ** 2)
        for j in range(len(mean)):
            sums[1, j] /= total
            sums[2, j] = min(sums[2, j] / total + sums[1, j] ** 2, std[j] ** -2)
        step = width * limit / _HALF_NODES / (std[k] * _ROOT_TWO_PI)
        sums[0, k] = peak + math.log(total * step)


@lean
def _mode(k: int, mean: Array, std: Array, terms: Array) -> tuple[float, float, float]:
    """Return the integrand's mode, twice its width there, and its log height.

    Its log has a convex slope, so Newton's steps from the label's mean never overshoot.
    """
    t, curvature, peak = mean[k], 1.0, 0.0
    for _ in range(_N_NEWTON_STEPS):
        peak, curvature = _rivals(t, k, mean, std, terms), terms[2, k] + std[k] ** -2
        t += (terms[1, k] - (t - mean[k]) / std[k] ** 2) / curvature
    return t, 2 / math.sqrt(curvature), peak


@in_loop
def _rivals(t: float, k: int, mean: Array, std: Array, terms: Array) -> float:
    """Return the log integrand, and write ∏ Φ's log slopes and curvatures in the means.

    Raising the label's own mean is the same as lowering every rival's.
    """
    log, product = -(((t - mean[k]) / std[k]) ** 2) / 2, 1.0
    terms[1, k] = terms[2, k] = 0.0
    for j in range(len(mean)):
        if j == k:
            continue
        z = (t - mean[j]) / std[j]
        if z > _FAR_TAIL:
            cdf = math.erfc(-z * math.sqrt(0.5)) / 2
            ratio, product = decayed(z**2 / 2) / (_ROOT_TWO_PI * cdf), product * cdf
        else:  # Mills' ratio, by its continued fraction.
            ratio = -z - 1 / (z + 2 / (z + 3 / (z + 4 / z)))
            log -= z**2 / 2 + math.log(_ROOT_TWO_PI * ratio)
        if product < 1e-200:
            log, product = log + math.log(product), 1.0
        terms[1, j], terms[2, j] = -ratio / std[j], ratio * (z + ratio) / std[j] ** 2
        terms[1, k] -= terms[1, j]
        terms[2, k] += terms[2, j]
    return log + math.log(product)
