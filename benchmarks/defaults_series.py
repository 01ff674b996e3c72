"""Forecasts of seasonal series with no options, beside statsmodels and scikit-learn."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from defaults_regression import LEVEL, scores
from harness import report
from joblib import Parallel, delayed
from public_data import public_table, timed_fit
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from bayesnp.gp import GPRegressor

# The defaults were settled on the first group. The second was listed before any fit.
DEVELOPED_ON = [
    "datasets/AirPassengers",
    "datasets/ldeaths",
    "datasets/nottem",
    "datasets/UKgas",
    "datasets/USAccDeaths",
    "fpp2/a10",
    "Stat2Data/CO2Hawaii",
]
UNSEEN = [
    "datasets/JohnsonJohnson",
    "datasets/UKDriverDeaths",
    "forecast/wineind",
    "fpp2/ausbeer",
    "fpp2/auscafe",
    "fpp2/elecequip",
    "fpp2/h02",
    "fpp2/usmelec",
]
# Each forecast runs for two years, from so many years before the end.
YEARS, ORIGINS = 2, (2, 3, 4)


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the times in years, as a column, and the values."""
    table = public_table(name)
    if "CO2" in table:
        table = table.assign(
            time=table["Year"] + table["Month"] / 12, value=table["CO2"]
        )
    return table[["time"]].to_numpy(), table["value"].to_numpy(float)


def exponential_smoothing(y: np.ndarray, future: np.ndarray, season: int) -> dict:
    """Score the seasonal ETS model with the best AICc. It is told the period."""
    with warnings.catch_warnings(action="ignore"):
        fits = [
            ETSModel(pd.Series(y), kind, trend, damped, kind, season).fit(disp=False)
            for kind in ("add", "mul")
            for trend, damped in ((None, False), ("add", False), ("add", True))
        ]
        best = min(fits, key=lambda fit: fit.aicc)
        forecast = best.get_prediction(len(y), len(y) + len(future) - 1, rng=0)
    mean, low, high = forecast.summary_frame(1 - LEVEL)[
        ["mean", "pi_lower", "pi_upper"]
    ].T.values
    covered = np.mean((low <= future) & (future <= high))
    return {"mse": np.mean((future - mean) ** 2), "covered": covered}


def scikit_learn() -> Any:
    """Return its regressor with a trend, a yearly season and medium-term variation."""
    yearly = kernels.ExpSineSquared(1.0, 1.0, periodicity_bounds="fixed")
    kernel = 1.0 * kernels.RBF(50) + 0.1 * kernels.RBF(100) * yearly
    kernel += 0.01 * kernels.RationalQuadratic() + kernels.WhiteKernel(0.01)
    return GaussianProcessRegressor(kernel, normalize_y=True)


def forecasts(name: str) -> list[dict[str, Any]]:
    (X, y), rows = load(name), []
    GPRegressor().fit(X[:20], y[:20])  # Compiles.
    season = round(1 / np.diff(X[:, 0]).mean())
    for origin in ORIGINS:
        n = len(y) - origin * season
        later = slice(n, n + YEARS * season)
        naive = np.mean((np.tile(y[n - season : n], YEARS) - y[later]) ** 2)
        shared = {"data": name, "naive": naive}
        for label, model in {
            "Ours": GPRegressor(),
            "scikit-learn": scikit_learn(),
        }.items():
            fitted, cost = timed_fit(model, X[:n], y[:n])
            rows.append(
                shared | {"model": label} | cost | scores(fitted, X[later], y[later])
            )
        rows.append(
            shared | {"model": "ETS"} | exponential_smoothing(y[:n], y[later], season)
        )
    return rows


def main() -> None:
    found = Parallel(n_jobs=-1)(map(delayed(forecasts), DEVELOPED_ON + UNSEEN))
    results = pd.DataFrame([row for rows in found for row in rows])
    means = results.groupby(["data", "model"], sort=False).mean(numeric_only=True)
    means["error"] = np.sqrt(means["mse"] / means["naive"])

    def row(label: str, size: str, own: pd.DataFrame) -> dict[str, str]:
        cells = {m: f"{s['error']:.2f}, {s['covered']:.0%}" for m, s in own.iterrows()}
        seconds = f"{own.loc['Ours', 'seconds']:.1f}"
        return {"Series": label, "Rows": size, **cells, "Our seconds": seconds}

    rows = [
        row(
            name.replace("/", ": ") + " †" * (name in DEVELOPED_ON),
            str(len(load(name)[1])),
            means.loc[name],
        )
        for name in DEVELOPED_ON + UNSEEN
    ]
    for label, names in ("Mean", DEVELOPED_ON + UNSEEN), ("Mean of the unseen", UNSEEN):
        rows.append(
            row(label, "", means.loc[names].groupby("model", sort=False).mean())
        )
    report("defaults_series", rows)
