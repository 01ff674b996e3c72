"""Gaussian process regression and classification, exact and sparse."""

from bayesnp.gp.classification.bayes_point import BayesPointMachine
from bayesnp.gp.classification.model import (
    GPClassifier,
    InformativeVectorMachine,
    SparseGPClassifier,
)
from bayesnp.gp.regression.model import GPRegressor, SparseGPRegressor

__all__ = [
    "BayesPointMachine",
    "GPClassifier",
    "GPRegressor",
    "InformativeVectorMachine",
    "SparseGPClassifier",
    "SparseGPRegressor",
]
