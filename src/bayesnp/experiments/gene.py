"""Gene expression through twelve hours: learn one replicate, and predict another.

A repeat draws its genes from the 1,200 that vary most in the training replicate, the
same for every method. 50D-1 and 1000D train on the first replicate and test on the
third, and 50D-2 the other way round.

Both metrics are averages over genes. ``smse`` is the mean squared error over the test
values' variance. ``msll`` is the mean negative log density of a Gaussian with the
predicted mean and variance, less that of one with the training values' own.

``smse_second`` and ``msll_second`` are a sensitivity check, in which the second
replicate takes the place of the third. It has a faulty array at hour 10. The third was
chosen after the second had been scored, for reasons that the book gives.
"""

from typing import Any

import numpy as np
from scipy.stats import norm
from sklearn.base import clone

from bayesnp import datasets
from bayesnp.datasets.files import download
from bayesnp.experiments.definition import Experiment, Task
from bayesnp.experiments.diagnostics import counting_warnings
from bayesnp.kernels import Constant
from bayesnp.multioutput import (
    ConvolvedGP,
    CoregionalGP,
    GPRegressionNetwork,
    IndependentGPs,
    SparseConvolvedGP,
)
from bayesnp.numerics.arrays import Array

HOURS = np.arange(1.0, 13)[:, None]
POOL, N_REPEATS = 1200, 10
FIRST, SECOND, THIRD = range(3)

# The talk's rivals maximise the evidence.
_PLAIN: dict[str, Any] = {"hyperparameters": "maximize"}
MODELS = {
    "GPRN (VB)": GPRegressionNetwork(n_restarts=9),
    "GPRN (MCMC)": GPRegressionNetwork(
        inference="mcmc", n_restarts=9, n_chains=1, n_draws=1000
    ),
    "LMC": CoregionalGP(rank=1, **_PLAIN),
    "CMOGP": ConvolvedGP(max_iter=500, **_PLAIN),
    # With one latent function the exact SLFM is the LMC, so this is its VB form.
    "SLFM": GPRegressionNetwork(weight_kernel=Constant(fixed="variance")),
    "MFITC": SparseConvolvedGP(8, "fitc", max_iter=500, **_PLAIN),
    "MPITC": SparseConvolvedGP(8, "pitc", max_iter=500, **_PLAIN),
    "MDTC": SparseConvolvedGP(8, "dtc", max_iter=500, **_PLAIN),
    "GP": IndependentGPs(**_PLAIN),
}
_EVERYWHERE = ("GPRN (VB)", "GPRN (MCMC)", "Copy", "Mean")
METHODS = {
    "50D-1": (*_EVERYWHERE, "LMC", "CMOGP", "SLFM", "GP"),
    "50D-2": (*_EVERYWHERE, "LMC", "CMOGP", "SLFM", "GP"),
    "1000D": (*_EVERYWHERE, "MFITC", "MPITC", "MDTC"),
}


@counting_warnings
def run(task: Task) -> dict[str, float]:
    """Score one method, with the third replicate and then with the second."""
    train, test = load(task.dataset, task.repeat, THIRD)
    prediction = predict(task, train)
    scores = score(train, test, *prediction)
    train, test = load(task.dataset, task.repeat, SECOND)
    if task.dataset == "50D-2":  # The others still train on the first.
        prediction = predict(task, train)
    check = score(train, test, *prediction)
    return scores | {f"{metric}_second": value for metric, value in check.items()}


def predict(task: Task, train: Array) -> tuple[Array, Array | None]:
    """Return another replicate's mean and, if there is one, standard deviation."""
    if task.method == "Copy":
        return train, None
    if task.method == "Mean":
        return train.mean(axis=0), train.std(axis=0)
    model = clone(MODELS[task.method]).set_params(random_state=task.seed)
    return model.fit(HOURS, train).predict(HOURS, return_std=True)


def score(
    train: Array, test: Array, mean: Array, std: Array | None
) -> dict[str, float]:
    """Return a prediction's SMSE, and its MSLL if it has error bars."""
    scores = {"smse": np.mean((test - mean) ** 2 / test.var(axis=0))}
    if std is not None:
        trivial = norm.logpdf(test, train.mean(axis=0), train.std(axis=0))
        scores["msll"] = np.mean(trivial - norm.logpdf(test, mean, std))
    return scores


def load(dataset: str, repeat: int, other: int) -> tuple[Array, Array]:
    """Pair the first replicate with another, as (hours, genes) to train and to test."""
    pair = datasets.load_gene().transpose(1, 2, 0)[[FIRST, other]]
    train, test = pair[::-1] if dataset == "50D-2" else pair
    pool = np.argsort(-train.var(axis=0), kind="stable")[:POOL]
    n_genes = 1000 if dataset == "1000D" else 50
    genes = np.random.default_rng(repeat).choice(pool, n_genes, replace=False)
    return train[:, genes], test[:, genes]


EXPERIMENT = Experiment(
    name="gene",
    tasks=[
        Task(dataset, method, repeat)
        for dataset, methods in METHODS.items()
        for method in methods
        for repeat in range(N_REPEATS)
    ],
    run=run,
    quick_tasks=[Task("50D-1", method, 0) for method in ("LMC", "Copy", "Mean")],
    quick_tolerance=1e-3,
    prepare=lambda dataset: download("gene"),
    cost=lambda task: task.dataset == "1000D",
    notes=dict.fromkeys(METHODS, datasets.catalogue()["difference"]["gene"]),
    other_data=METHODS,
)
