"""Exponential families with their conjugate priors.

The likelihood is p(x | θ) = f(x) g(θ) exp{φ(θ)ᵀs(x)}, and the prior is
p(θ) = h(η, ν) g(θ)^η exp{φ(θ)ᵀν}. Seeing N observations adds N to η and Σ s(xₙ) to ν.

Each object is built from the distribution's usual parameters, and gives η and ν as
``eta`` and ``nu``. The prior is a density over the natural parameters φ, which makes
ν / η the prior mean of s(x). :class:`NormalInverseWishart` notes how it differs.
"""

from bayesnp.conjugate.base import Conjugate
from bayesnp.conjugate.discrete import (
    BetaBernoulli,
    BetaNegativeBinomial,
    DirichletCategorical,
    GammaPoisson,
)
from bayesnp.conjugate.gaussian import NormalInverseWishart, NormalNormal

__all__ = [
    "BetaBernoulli",
    "BetaNegativeBinomial",
    "Conjugate",
    "DirichletCategorical",
    "GammaPoisson",
    "NormalInverseWishart",
    "NormalNormal",
]
