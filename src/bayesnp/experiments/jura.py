"""Cadmium in the Swiss Jura, predicted with the help of nickel and zinc.

Cadmium is hidden at 100 of the 359 sites, and ``mae`` is the mean absolute error there,
in mg/kg. ``seconds`` is the processor time of the whole fit, restarts included.

On JURA the hidden sites are the usual ones, and a repeat is a seed. On SPLITS a repeat
hides another hundred at random, the same for every method.

GPRN (VB) and SLFM (VB) model standardised logarithms, and their starred forms the raw
values. The other methods model standardised values, or logarithms where they say so. A
prediction from logarithms is the exponential of their mean.

The talk's four VB rows take their kernels from the authors' search, in
``jura_kernels``. GPRN (VB, best bound) is the estimator left to find its own.
"""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from bayesnp import datasets
from bayesnp.datasets.files import download
from bayesnp.experiments import jura_kernels
from bayesnp.experiments.definition import Experiment, Task, Tolerance
from bayesnp.experiments.diagnostics import counting_warnings
from bayesnp.gp import GPRegressor
from bayesnp.multioutput import (
    CoKriging,
    ConvolvedGP,
    CoregionalGP,
    GPRegressionNetwork,
    IndependentGPs,
)
from bayesnp.numerics.arrays import Array

PLACE, METALS = ["x", "y"], ["Cd", "Ni", "Zn"]
N_HIDDEN, N_REPEATS = 100, 10


class Method(NamedTuple):
    """A model, and what is done before it is fitted."""

    model: BaseEstimator
    in_logs: bool = False
    constant_weights: bool = False  # in the authors' search for a network's kernels


_HELD = GPRegressionNetwork(2, optimize=False)
_RAW = GPRegressionNetwork(2, optimize=False, standardize=False)
NETWORKS = {
    "GPRN (VB)": Method(_HELD, in_logs=True),
    "GPRN* (VB)": Method(_RAW),
    "SLFM (VB)": Method(_HELD, in_logs=True, constant_weights=True),
    "SLFM* (VB)": Method(_RAW, constant_weights=True),
    "GPRN (VB, best bound)": Method(GPRegressionNetwork(2), in_logs=True),
}
# The talk's rivals maximise the evidence.
BASELINES = {
    "SLFM": CoregionalGP(n_kernels=2, rank=1, hyperparameters="maximize"),
    "Co-kriging": CoKriging(n_kernels=2, hyperparameters="maximize"),
    "ICM": CoregionalGP(rank=2, hyperparameters="maximize"),
    "CMOGP": ConvolvedGP(n_latent=2, n_restarts=2, hyperparameters="maximize"),
    "GP": IndependentGPs(hyperparameters="maximize"),
    # Not in the talk: one output, with the other two metals as further inputs.
    "GP on Ni and Zn": GPRegressor(hyperparameters="maximize"),
}
METHODS = {
    **NETWORKS,
    **{name: Method(model) for name, model in BASELINES.items()},
    **{
        f"{name} (log)": Method(model, in_logs=True)
        for name, model in BASELINES.items()
    },
}
# The others start from a fixed point, so a second seed would repeat the first.
SEEDED = (*NETWORKS, "CMOGP", "CMOGP (log)")
ON_SPLITS = (
    "GPRN (VB)",
    "GPRN (VB, best bound)",
    "ICM",
    "ICM (log)",
    "SLFM (log)",
    "CMOGP (log)",
    "GP on Ni and Zn (log)",
)


@counting_warnings
def run(task: Task) -> dict[str, float]:
    """Score one method on the sites that it was not shown."""
    sites, hidden = load(task)
    shown = sites.assign(Cd=sites["Cd"].mask(hidden))
    start = time.process_time()
    predicted = fill_cadmium(task.method, shown, task.seed)
    seconds = time.process_time() - start
    return {"mae": abs(predicted - sites["Cd"][hidden]).mean(), "seconds": seconds}


def load(task: Task) -> tuple[pd.DataFrame, np.ndarray]:
    """Return all the sites, and a mask of those at which cadmium is hidden."""
    train, test, _ = datasets.load_jura()
    sites = pd.concat([train, test])
    hidden = np.arange(len(sites)) >= len(sites) - N_HIDDEN
    if task.dataset == "SPLITS":
        hidden = np.random.default_rng(task.repeat).permutation(hidden)
    return sites, hidden


def fill_cadmium(method: str, sites: pd.DataFrame, seed: int) -> Array:
    """Return a method's predictions at the sites whose cadmium is NaN."""
    model, in_logs, constant_weights = METHODS[method]
    X, Y = sites[PLACE].to_numpy(), sites[METALS].to_numpy()
    Y, gaps = np.log(Y) if in_logs else Y, np.isnan(Y[:, 0])
    model = clone(model).set_params(random_state=seed)
    if isinstance(model, GPRegressor):
        X = np.hstack([X, Y[:, 1:]])
        mean = model.fit(X[~gaps], Y[~gaps, 0]).predict(X[gaps])
    elif isinstance(model, GPRegressionNetwork):
        if not model.optimize:
            model.node_kernel, model.weight_kernel = jura_kernels.search(
                X,
                (Y - np.nanmean(Y, 0)) / np.nanstd(Y, 0) if model.standardize else Y,
                np.random.default_rng(seed),
                constant_weights=constant_weights,
            )
        mean = model.fit(X, Y).reconstruction_[gaps, 0]
    else:
        mean = model.fit(X, Y).predict(X[gaps])[:, 0]
    return np.exp(mean) if in_logs else np.asarray(mean)


EXPERIMENT = Experiment(
    name="jura",
    tasks=[
        *(
            Task("JURA", method, repeat)
            for method in METHODS
            for repeat in range(N_REPEATS if method in SEEDED else 1)
        ),
        *(
            Task("SPLITS", method, repeat)
            for method in ON_SPLITS
            for repeat in range(N_REPEATS)
        ),
    ],
    run=run,
    quick_tasks=[Task("JURA", method, 0) for method in ("ICM", "GP")],
    quick_tolerance=1e-3,
    prepare=lambda dataset: download("jura"),
    cost=lambda task: task.method in SEEDED,
    tolerances={"mae": Tolerance(absolute=0.015)},
)
