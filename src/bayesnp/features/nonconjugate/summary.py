"""One set of features from many draws, which differ in their order and number."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesnp.features.nonconjugate.state import Model
from bayesnp.features.workflow import unit_rows
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array

_LEAST_COSINE, _N_CANDIDATES = 0.7, 10


class Features(NamedTuple):
    """Means over the draws that have each feature, with the commonest feature first."""

    Z: Array  # (N, K)
    probabilities: Array  # (N, K), that an entry of Z is not zero
    weights: Array  # (K, D)
    support: Array  # (K,), the share of the draws that have the feature
    intercept: Array  # (D,), which gives the totals the same means as in the draws


def consensus(draws: list[Quantities], model: Model) -> Features:
    """Return the features that recur in over half of the draws.

    Each draw is matched to the one, among a few, whose features recur most. Features
    match if their terms in Z · weights are alike. Gaussian weights have no sign of
    their own: negating them only negates a real Z, or complements a binary one.
    """
    complements = model.has_complements

    def opposite(Z: Array, W: Array, where: Array) -> tuple[Array, Array]:
        return np.where(where, complements - Z, Z), np.where(where[:, None], -W, W)

    def directions(draw: Quantities) -> tuple[Array, Array]:
        Z = draw["Z"] - complements * draw["Z"].mean(axis=0)
        return unit_rows(Z.T), unit_rows(draw["weights"])

    def summarise(reference: Quantities) -> list[Array]:
        columns, weights = directions(reference)
        sums = [np.zeros(each.shape) for each in (columns, columns, weights)]
        count = np.zeros(len(weights))
        for draw, (their_columns, their_weights) in zip(draws, units, strict=True):
            signed = weights @ their_weights.T
            cosines = signed * (columns @ their_columns.T)
            cosines *= cosines > _LEAST_COSINE
            pairs = linear_sum_assignment(cosines, maximize=True)
            ours, theirs = (each[cosines[pairs] > 0] for each in pairs)
            own = draw["Z"][:, theirs], draw["weights"][theirs]
            Z, W = opposite(*own, signed[ours, theirs] < 0)
            for total, term in zip(sums, (Z.T, Z.T != 0, W), strict=True):
                total[ours] += term
            count[ours] += 1
        stable = count > len(draws) / 2
        means = [total[stable] / count[stable, None] for total in sums]
        return [*means, count[stable] / len(draws)]

    units = [directions(draw) for draw in draws]
    candidates = map(summarise, draws[:: -(-len(draws) // _N_CANDIDATES)])
    values, has, W, support = max(candidates, key=lambda each: each[-1].sum())
    if complements:
        Z, W = opposite(values.T, W, values.mean(axis=1) > 1 / 2)
        probabilities = Z
    else:
        (Z, W), probabilities = opposite(values.T, W, (W**3).sum(axis=1) < 0), has.T
    order = np.argsort(-probabilities.sum(axis=0), kind="stable")
    means = [each["intercept"] + each["Z"].mean(0) @ each["weights"] for each in draws]
    intercept = np.mean(means, axis=0) - Z.mean(axis=0) @ W
    return Features(
        Z[:, order], probabilities[:, order], W[order], support[order], intercept
    )
