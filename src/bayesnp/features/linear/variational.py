"""Mean-field inference in the finite model (after Doshi-Velez et al. 2009).

Each entry of Z and of the weights has a factor of its own. The factors of the two
precisions, and the joint factor of α and the columns' probabilities, are always at
their best, so the bound integrates them out. Of the ``max_features`` columns, those
that are surely empty are counted but not stored. The noise is Gaussian.

Where each column has a scale s, the weights are in the table's units, and t = 1 / s²
multiplies the precisions of the column's noise and weights. It has a Gamma factor.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import (
    betaln,
    digamma,
    entr,
    expit,
    gammaln,
    log_softmax,
    logsumexp,
    softmax,
)

from bayesnp.base.progress import count_step
from bayesnp.base.table import Table
from bayesnp.features.linear.scales import SCALE_SHAPE
from bayesnp.features.linear.state import Model
from bayesnp.features.linear.weights import INTERCEPT_VARIANCE, ridges
from bayesnp.numerics.arrays import Array, Rng

MAX_STEPS = 500
_TOLERANCE = 1e-6  # of the bound, for each entry of X
_TRIAL_STEPS, _PATIENCE = 10, 10
_MASSES = np.exp(np.arange(-12, 6, 0.2))


class Factors(NamedTuple):
    """q(Z), q(A) and q(t). The first row of each matrix is the intercept's."""

    probabilities: Array  # (1 + K, N)
    means: Array  # (1 + K, D)
    variances: Array  # (1 + K, D)
    precisions: Array  # (D,), the mean of each t


class MeanField:
    """The bound on log p(X) for one table, and the steps that raise it."""

    def __init__(self, data: Table, model: Model) -> None:
        self.X = data.values
        self.observed = data.observed.astype(float)
        self.model = model
        self.n_observed = np.count_nonzero(data.observed)
        self.counts = self.observed.sum(axis=0)
        shape, rate, fixed = model.mass
        self.masses = _MASSES if fixed is None else np.array([fixed])
        density = stats.gamma.logpdf(self.masses, shape, scale=1 / rate)
        self.log_masses = log_softmax(density + np.log(self.masses))

    def residuals(self, q: Factors) -> Array:
        """Return X less its mean under q, and 0 where it is missing."""
        return (self.X - q.probabilities.T @ q.means) * self.observed

    def squared_errors(self, q: Factors) -> Array:
        """Return each column's expected sum of squared errors."""
        squares = np.square(self.residuals(q)).sum(axis=0)
        doubts = q.probabilities @ self.observed * (q.means**2 + q.variances)
        doubts -= q.probabilities**2 @ self.observed * q.means**2
        return squares + doubts.sum(axis=0) + self.counts * self.model.least_variances

    def noise_terms(self, q: Factors) -> tuple[float, float]:
        """Return half the number of errors, and half their expected sum of squares."""
        return self.n_observed / 2, float(self.squared_errors(q) @ q.precisions) / 2

    def weight_terms(self, q: Factors) -> tuple[float, float]:
        """Return the same for the features' weights."""
        squares = (q.means**2 + q.variances)[1:] @ q.precisions
        return q.means[1:].size / 2, squares.sum() / 2

    def shapes(self, q: Factors) -> Array:
        """Return the shape of each q(t)."""
        return SCALE_SHAPE + (self.counts + len(q.means)) / 2

    def scale_terms(self, q: Factors) -> float:
        """Return the rest of what t adds to the bound, in which E log t cancels."""
        if not self.model.learns_scales:
            return 0.0
        a, b, t = SCALE_SHAPE, self.shapes(q), q.precisions
        prior = a * np.log(a) - gammaln(a) - a * t
        return float((prior + gammaln(b) + b - b * np.log(b / t)).sum())

    def mass_terms(self, q: Factors) -> Array:
        """Return, for each α, the log of p(α) Πₖ a B(mₖ + a, N − mₖ + 1).

        Here a = α / ``max_features``, and mₖ is the expected number of ones.
        """
        N, most = len(self.X), self.model.max_features
        a, m = self.masses / most, q.probabilities[1:].sum(axis=1, keepdims=True)
        empty = (most - len(m)) * betaln(a, N + 1)
        used = betaln(m + a, N - m + 1).sum(axis=0)
        return self.log_masses + most * np.log(a) + used + empty

    def bound(self, q: Factors) -> float:
        """Return the lower bound."""
        intercept = (
            q.precisions * (q.means[0] ** 2 + q.variances[0]) / INTERCEPT_VARIANCE
        )
        return float(
            self.model.noise.log_evidence(*self.noise_terms(q))
            - self.n_observed * np.log(2 * np.pi) / 2
            + self.model.weight.log_evidence(*self.weight_terms(q))
            - (intercept + np.log(INTERCEPT_VARIANCE)).sum() / 2
            + (1 + np.log(q.variances)).sum() / 2
            + self.scale_terms(q)
            + logsumexp(self.mass_terms(q))
            + (entr(q.probabilities) + entr(1 - q.probabilities)).sum()
        )

    def step(self, q: Factors) -> Factors:
        """Set each feature's weights, and then who has it, to their best in turn."""
        noise = self.model.noise.mean(*self.noise_terms(q))
        weight = self.model.weight.mean(*self.weight_terms(q))
        shares, a = softmax(self.mass_terms(q)), self.masses / self.model.max_features
        errors, observed = self.residuals(q), self.observed
        probabilities, means, variances, t = q = Factors(*map(np.copy, q))
        for k in reversed(range(len(probabilities))):
            errors += np.outer(probabilities[k], means[k]) * observed
            prior = weight if k else 1 / INTERCEPT_VARIANCE
            variances[k] = 1 / (prior + noise * probabilities[k] @ observed) / t
            means[k] = noise * t * variances[k] * (probabilities[k] @ errors)
            if k:
                m = probabilities[k].sum()
                log_odds = shares @ digamma(m + a) - digamma(len(observed) - m + 1)
                gain = errors @ (t * means[k])
                gain -= observed @ (t * (means[k] ** 2 + variances[k])) / 2
                probabilities[k] = expit(log_odds + noise * gain)
            errors -= np.outer(probabilities[k], means[k]) * observed
        if self.model.learns_scales:
            noise = self.model.noise.mean(*self.noise_terms(q))
            total = ridges(len(means) - 1, 1.0, 1 / weight) @ (means**2 + variances)
            total += noise * self.squared_errors(q)
            t[:] = self.shapes(q) / (SCALE_SHAPE + total / 2)
        return q

    def optimise(self, q: Factors, bounds: list[float]) -> tuple[Factors, bool]:
        """Step until the bound settles, noting each value. Say whether it did."""
        for _ in range(MAX_STEPS):
            bounds.append(self.bound(q := self.step(q)))
            count_step()
            if bounds[-1] - bounds[-2] < _TOLERANCE * self.n_observed:
                return q, True
        return q, False

    def with_birth(self, rng: Rng, q: Factors) -> Factors:
        """Add a feature for the rows whose errors resemble those of a random row."""
        roots = np.sqrt(q.precisions)
        errors = self.residuals(q) * roots
        sizes = np.square(errors).sum(axis=1) + 1e-300
        row = rng.choice(len(sizes), p=sizes / sizes.sum())
        has = errors @ errors[row] >= rng.choice([0, 0.5]) * sizes[row]
        mean = has @ errors / (1 + has @ self.observed) / roots
        new = has, mean, q.variances[0]
        return Factors._make([*map(np.vstack, zip(q[:3], new, strict=True)), q[3]])

    def search(self, rng: Rng) -> tuple[Factors, Array, bool]:
        """Start with no features, and keep each birth or death that raises the bound.

        Returns the factors, the bound after each step, and whether it had settled.
        """
        N, D = self.X.shape
        q = Factors(
            np.ones((1, N)), np.zeros((1, D)), np.full((1, D), 1 / N), np.ones(D)
        )
        q, settled = self.optimise(q, bounds := [self.bound(q)])
        failures = 0
        # Some births are tried, and then the death of each feature.
        while (k := failures - _PATIENCE + 1) < len(q.probabilities):
            failures += 1
            if k > 0:
                kept = [np.delete(each, k, axis=0) for each in q[:3]]
                trial = Factors._make([*kept, q.precisions])
            elif len(q.probabilities) <= self.model.max_features:
                trial = self.with_birth(rng, q)
            else:
                continue
            for _ in range(_TRIAL_STEPS):
                trial = self.step(trial)
            if (bound := self.bound(trial)) > bounds[-1] + 1:
                bounds.append(bound)
                (q, settled), failures = self.optimise(trial, bounds), 0
        return q, np.array(bounds), settled
