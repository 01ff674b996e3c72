"""Real data of the sizes that people have, as the arguments of a fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from public_data import public_table

from bayesnp.datasets import load_celebrities


def columns(name: str, names: str = "", n_rows: int = 500) -> pd.DataFrame:
    """Return the first complete rows of some columns, or of all that hold numbers."""
    table = public_table(name)
    table = table[names.split()] if names else table.select_dtypes("number")
    return table.dropna().head(n_rows)


def regression(name: str, target: str, inputs: str, n_rows: int = 500) -> tuple:
    table = columns(name, f"{inputs} {target}", n_rows)
    targets = target.split()
    return table[inputs.split()], table[target if len(targets) == 1 else targets]


def in_time(table: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    return np.arange(float(len(table)))[:, None], table


def returns(name: str, names: str = "") -> pd.DataFrame:
    return np.log(columns(name, names, 10**6)).diff().tail(280)


def ratings(name: str, user: str, item: str, rating: str) -> tuple:
    """Return those among the 40 busiest users and items."""
    table = public_table(name)
    for side in item, user:
        table = table[table[side].isin(table[side].value_counts().index[:40])]
    return table[[user, item]].head(500), table[rating].head(500)


def wins() -> pd.DataFrame:
    """Count how often each of the Bundesliga's nine busiest teams beat each other."""
    games = public_table("vcd/Bundesliga").query("HomeGoals != AwayGoals")
    home, away = games["HomeTeam"], games["AwayTeam"]
    at_home, teams = (
        games["HomeGoals"] > games["AwayGoals"],
        home.value_counts().index[:9],
    )
    counts = pd.crosstab(home.where(at_home, away), away.where(at_home, home))
    return counts.loc[teams, teams]


DATA: dict[str, Callable[[], Any]] = {
    "Nile": lambda: [columns("datasets/Nile", "value")],
    "geyser": lambda: [columns("MASS/geyser", "waiting")],
    "faithful": lambda: [columns("datasets/faithful")],
    "iris": lambda: [columns("datasets/iris")],
    "USArrests": lambda: [columns("datasets/USArrests")],
    "airquality": lambda: [columns("datasets/airquality", "Ozone Solar.R Wind Temp")],
    "bfi": lambda: [public_table("psych/bfi").iloc[:, :25].dropna().head(300)],
    "USJudgeRatings": lambda: [columns("datasets/USJudgeRatings")],
    "bfi, halved": lambda: [1 * (DATA["bfi"]()[0].iloc[:150, 10:20] > 3)],
    "animals": lambda: [public_table("cluster/animals") - 1],
    "Seatbelts": lambda: [
        columns("datasets/Seatbelts", "drivers front rear VanKilled")
    ],
    "Auto": lambda: regression(
        "ISLR/Auto", "mpg", "displacement horsepower weight acceleration year"
    ),
    "mcycle": lambda: regression("MASS/mcycle", "accel", "times"),
    "trees": lambda: regression("datasets/trees", "Volume", "Girth Height"),
    "Pima": lambda: regression("MASS/Pima.tr", "type", "glu bmi ped age"),
    "crabs": lambda: regression("MASS/crabs", "sex", "FL RW CL"),
    "weather": lambda: in_time(columns("datasets/airquality", "Wind Temp", 100)),
    "passengers": lambda: in_time(columns("datasets/Seatbelts", "front rear", 100)),
    "EuStockMarkets": lambda: in_time(
        returns("datasets/EuStockMarkets", "DAX SMI CAC FTSE")
    ),
    "Garch": lambda: in_time(returns("Ecdat/Garch", "dm bp dy")),
    "movielens": lambda: ratings("dslabs/movielens", "userId", "movieId", "rating"),
    "InstEval": lambda: ratings("lme4/InstEval", "s", "d", "y"),
    "Bundesliga": lambda: [wins()],
    "celebrities": lambda: [load_celebrities()],
}
