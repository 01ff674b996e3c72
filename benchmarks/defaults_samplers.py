"""Every sampler with no options, on two real data sets: does it converge, and when?"""

from typing import Any

import numpy as np
from harness import report
from joblib import Parallel, delayed
from public_data import timed_fit
from sampler_data import DATA
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from bayesnp import (
    covariance,
    features,
    gp,
    mixtures,
    multioutput,
    parametric,
    sequences,
    trees,
)


def logistic(x: float, total: float) -> float:
    return x * total - np.logaddexp(0, total)


SAMPLERS: list[tuple[Any, str, str]] = [
    (gp.GPRegressor(hyperparameters="nuts"), "mcycle", "trees"),
    (gp.GPClassifier(inference="mcmc"), "Pima", "crabs"),
    (multioutput.GPRegressionNetwork(inference="mcmc"), "weather", "passengers"),
    (covariance.WishartProcess(), "EuStockMarkets", "Garch"),
    (parametric.BayesianNeuralNetwork(), "Auto", "mcycle"),
    (parametric.ProbabilisticMatrixFactorization(), "movielens", "InstEval"),
    (mixtures.DirichletProcessMixture(), "faithful", "iris"),
    (trees.DiffusionTree(), "USArrests", "iris"),
    (features.SparseFactorAnalysis(), "bfi", "USJudgeRatings"),
    (features.LinearGaussianIBP(), "bfi", "USJudgeRatings"),
    (features.SparseICA(), "USJudgeRatings", "iris"),
    (features.CascadingIBP(), "USJudgeRatings", "iris"),
    (features.BinaryMatrixFactorization(), "movielens", "InstEval"),
    (features.HiddenCauses(), "bfi, halved", "animals"),
    (features.OverlappingClusters(), "bfi, halved", "animals"),
    (features.LatentFeatureModel(logistic), "bfi, halved", "animals"),
    (features.EliminationByAspects(), "Bundesliga", "celebrities"),
    (sequences.InfiniteHMM(), "Nile", "geyser"),
    (sequences.BlockDiagonalHMM(), "Nile", "geyser"),
    (sequences.FactorialHMM(), "Seatbelts", "airquality"),
]


def measure(model: Any, name: str) -> dict[str, str]:
    data = DATA[name]()
    with threadpool_limits(1):
        timed_fit(clone(model).set_params(n_warmup=4, n_draws=4, n_chains=1), *data)
        fit, cost = timed_fit(model, *data)
    diagnostics = fit.diagnostics()
    return {
        "Model": f"`{type(model).__name__}`",
        "Data": name,
        "Rows": f"{len(data[0])}",
        "Draws": f"{fit.n_draws_:,}",
        "Seconds": f"{cost['seconds']:.0f}",
        "Worst R-hat": f"{diagnostics['r_hat'].max():.2f}",
        "Least effective size": f"{diagnostics['ess_bulk'].min():.0f}",
        "Warned": "yes" if cost["warned"] else "no",
    }


def main() -> None:
    fits = (delayed(measure)(model, x) for model, *names in SAMPLERS for x in names)
    report("defaults_samplers", Parallel(n_jobs=-1)(fits))
