"""The infinite HMM with no options on real series, beside hmmlearn's best by BIC."""

import logging

import numpy as np
import pandas as pd
from harness import report
from hmmlearn.hmm import GaussianHMM
from public_data import public_table, timed_fit
from threadpoolctl import threadpool_limits

from bayesnp.sequences import InfiniteHMM

#: Each table's columns, and whether to take their changes in percent.
SERIES = {
    "datasets/Nile": (["value"], False),
    "MASS/geyser": (["waiting"], False),
    "datasets/faithful": (["eruptions", "waiting"], False),
    "datasets/lynx": (["value"], False),
    "datasets/LakeHuron": (["value"], False),
    "datasets/discoveries": (["value"], False),
    "datasets/treering": (["value"], False),
    "datasets/nottem": (["value"], False),
    "MASS/beav2": (["temp"], False),
    "MASS/SP500": (["dat"], False),
    "datasets/EuStockMarkets": (["DAX", "FTSE"], True),
    "datasets/airquality": (["Wind", "Temp"], False),
}
MOST_STEPS, SHARE = 660, 0.75


def peer_score(train: np.ndarray, whole: np.ndarray) -> float:
    """Score the later steps, under the best of one to six states and three starts."""
    centre, scale = train.mean(axis=0), train.std(axis=0)
    train, whole = (train - centre) / scale, (whole - centre) / scale
    # Without these faint priors, a state that empties divides by zero.
    faint = {"means_weight": 1e-3, "transmat_prior": 1.001}
    fits = [
        GaussianHMM(K, "full", n_iter=200, random_state=seed, **faint).fit(train)
        for K in range(1, 7)
        for seed in range(3)
    ]
    best = min(fits, key=lambda each: each.bic(train))
    total = best.score(whole) - best.score(train)
    return total / (len(whole) - len(train)) - np.log(scale).sum()


def compare(name: str) -> dict[str, str]:
    columns, are_prices = SERIES[name]
    X: pd.DataFrame = public_table(name)[columns]
    X = (100 * X.pct_change().dropna() if are_prices else X).tail(MOST_STEPS)
    n = int(SHARE * len(X))
    model, cost = timed_fit(InfiniteHMM(), X[:n])
    return {
        "Series": name,
        "Steps × columns": f"{n} × {len(columns)}",
        "States": f"{model.n_states_}",
        "Score": f"{model.score_samples(X)[n:].mean():.2f}",
        "hmmlearn": f"{peer_score(X[:n].to_numpy(float), X.to_numpy(float)):.2f}",
        "Seconds": f"{cost['seconds']:.1f}",
        "Least effective size": f"{model.diagnostics()['ess_bulk'].min():.0f}",
        "Warned": "yes" if cost["warned"] else "no",
    }


def main() -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1):
        timed_fit(InfiniteHMM(n_draws=5), np.arange(9.0)[:, None])
        report("defaults_regimes", [compare(name) for name in SERIES])
