"""Exact answers on six rows, from `conjugate` and `processes` alone."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import logsumexp

from bayesnp.conjugate import (
    BetaBernoulli,
    BetaNegativeBinomial,
    DirichletCategorical,
    GammaPoisson,
    NormalInverseWishart,
)
from bayesnp.processes import PitmanYor

PARTITIONS = [
    labels
    for labels in product(*map(range, range(1, 7)))
    if all(labels[i] <= max(labels[:i]) + 1 for i in range(1, 6))
]


class SixRows(NamedTuple):
    family: str
    prior: object
    X: np.ndarray
    partitions = PARTITIONS

    def log_evidence(self, rows):
        if self.family == "gaussian":
            return self.prior.log_evidence(rows)
        return sum(map(self.prior.log_evidence, rows.T))

    def log_predictive(self, rows, new):
        joined = [self.log_evidence(np.vstack([rows, x])) for x in new]
        return np.array(joined) - self.log_evidence(rows)

    def log_likelihoods(self):
        term = cache(lambda rows: self.log_evidence(self.X[list(rows)]))
        return np.array(
            [
                sum(term(tuple(np.flatnonzero(z == k))) for k in set(z))
                for z in np.array(PARTITIONS)
            ]
        )

    def log_joints(self, alpha, d=0.0):
        process = PitmanYor(d, alpha)
        log_priors = [*map(process.log_probability, PARTITIONS)]
        return self.log_likelihoods() + log_priors

    def density(self, log_joints, alpha, d, new):
        """Return new rows' log density, under a posterior on the partitions."""
        term = cache(lambda rows: self.log_predictive(self.X[list(rows)], new))
        terms = []
        for z, log_joint in zip(np.array(PARTITIONS), log_joints, strict=True):
            weights = np.append(np.bincount(z) - d, alpha + (z.max() + 1) * d)
            for k, weight in enumerate(weights / (6 + alpha)):
                rows = tuple(np.flatnonzero(z == k))
                terms.append(log_joint + np.log(weight) + term(rows))
        return logsumexp(terms, axis=0) - logsumexp(log_joints)


CASES = {
    "gaussian": (
        NormalInverseWishart([1, -1], 0.3, 3.5, [[1, 0.4], [0.4, 2]]),
        [[-0.5, -2], [0.1, -1.2], [0.4, -2.6], [1.9, 0.3], [2.4, -0.4], [1.2, 1.5]],
    ),
    "poisson": (GammaPoisson(2, 0.5), [[0, 5], [1, 7], [2, 4], [6, 1], [4, 0], [5, 3]]),
    "negative_binomial": (
        BetaNegativeBinomial(3, 2, 2),
        [[0], [1], [1], [9], [4], [20]],
    ),
    "bernoulli": (
        BetaBernoulli(0.4, 0.7),
        [[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1], [0, 0, 1]],
    ),
    "categorical": (
        DirichletCategorical([0.2, 0.5, 0.3]),
        [[0, 1], [0, 1], [0, 2], [2, 2], [2, 0], [1, 0]],
    ),
}


@pytest.fixture(params=CASES)
def six(request):
    prior, X = CASES[request.param]
    return SixRows(request.param, prior, np.array(X, float))
