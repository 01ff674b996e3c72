"""Every sampler with no options, on two real data sets: does it converge in time?"""

from collections.abc import Callable
from typing import Any

import numpy as np
from feature_tables import FITS
from harness import report
from joblib import Parallel, delayed
from public_data import public_table, timed_fit
from sklearn.base import clone

from bayesnp.covariance import WishartProcess
from bayesnp.gp import GPClassifier, GPRegressor
from bayesnp.mixtures import DirichletProcessMixture
from bayesnp.multioutput import GPRegressionNetwork
from bayesnp.parametric import BayesianNeuralNetwork, ProbabilisticMatrixFactorization
from bayesnp.sequences import BlockDiagonalHMM, FactorialHMM, InfiniteHMM
from bayesnp.trees import DiffusionTree

#: The data's name, and what gives the arguments of ``fit``.
Data = tuple[str, Callable[[], tuple]]
MOST_ROWS = 500


def table(name: str, columns: str = "", target: str = "") -> Data:
    """Take the first complete rows of some columns, or else of all the numbers."""

    def load() -> tuple:
        found = public_table(name)
        inputs = columns.split() or [*found.select_dtypes("number")]
        found = found[inputs + target.split()].dropna().head(MOST_ROWS)
        y = [found[target.split()].squeeze(axis=1)] if target else []
        return found[inputs], *y

    return name, load


def returns(name: str, columns: str, n: int) -> Data:
    """Take the last n changes in some logarithms of prices."""

    def load() -> tuple:
        changes = np.log(public_table(name)[columns.split()]).diff().tail(n)
        return np.arange(n)[:, None], changes

    return name, load


def ratings(name: str, pair: str, target: str) -> Data:
    """Take the first ratings of the items that are rated most."""

    def load() -> tuple:
        found, item = public_table(name), pair.split()[1]
        found = found[found[item].isin(found[item].value_counts().index[:20])]
        return found[pair.split()][:MOST_ROWS], found[target][:MOST_ROWS]

    return name, load


AUTO = table("ISLR/Auto", "displacement horsepower weight acceleration year", "mpg")
STOCKS = returns("datasets/EuStockMarkets", "DAX SMI CAC FTSE", 280)
ARRESTS, NILE = table("datasets/USArrests"), table("datasets/Nile", "value")
GEYSER, MCYCLE = table("MASS/geyser", "waiting"), table("MASS/mcycle", "times", "accel")
SAMPLERS: list[tuple[Any, list[Data]]] = [
    (BayesianNeuralNetwork(), [AUTO, MCYCLE]),
    (
        ProbabilisticMatrixFactorization(),
        [
            ratings("dslabs/movielens", "userId movieId", "rating"),
            ratings("lme4/InstEval", "s d", "y"),
        ],
    ),
    (
        GPRegressor(hyperparameters="nuts"),
        [
            table("datasets/trees", "Girth Height", "Volume"),
            table("datasets/cars", "speed", "dist"),
        ],
    ),
    (
        GPClassifier(inference="mcmc"),
        [
            table("MASS/Pima.tr", "npreg glu bp skin bmi ped age", "type"),
            table("rpart/kyphosis", "Age Number Start", "Kyphosis"),
        ],
    ),
    (
        GPRegressionNetwork(inference="mcmc"),
        [
            table("datasets/airquality", "Temp Wind", "Ozone Solar.R"),
            table("datasets/mtcars", "wt hp", "mpg qsec"),
        ],
    ),
    (WishartProcess(), [STOCKS, returns("Ecdat/Garch", "dm bp cd", 250)]),
    (DirichletProcessMixture(), [table("datasets/faithful"), table("datasets/iris")]),
    (DiffusionTree(), [ARRESTS, table("datasets/iris")]),
    (InfiniteHMM(), [NILE, GEYSER]),
    (BlockDiagonalHMM(), [NILE, GEYSER]),
    (
        FactorialHMM(),
        [table("datasets/faithful"), table("datasets/Seatbelts", "drivers front rear")],
    ),
]


def measure(name: str, model: Any, load: Callable[[], tuple]) -> dict[str, str]:
    data = load()
    # These few sweeps compile it.
    timed_fit(clone(model).set_params(n_warmup=2, n_draws=8, n_chains=1), *data)
    fit, cost = timed_fit(model, *data)
    diagnostics = fit.diagnostics()
    return {
        "Sampler": type(model).__name__,
        "Data": name.rpartition("/")[2],
        "Rows": f"{len(data[0])}",
        "Seconds": f"{cost['seconds']:.1f}",
        "Least ESS": f"{diagnostics['ess_bulk'].min():.0f}",
        "Warned": "yes" if cost["warned"] else "no",
    }


def main() -> None:
    fits = [(name, model, load) for model, sets in SAMPLERS for name, load in sets]
    rows = Parallel(n_jobs=-1)(delayed(measure)(*each) for each in fits + FITS)
    report("defaults_samplers", rows)
