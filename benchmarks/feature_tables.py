"""Ordinary real tables for each latent feature model, to be fitted with no options."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from public_data import public_table

from bayesnp import features
from bayesnp.datasets import load_celebrities


def whole(name: str) -> Callable[[], tuple]:
    return lambda: (public_table(name),)


def air() -> tuple:
    return (public_table("datasets/airquality").drop(columns=["Month", "Day"]),)


def votes() -> tuple:
    shares = public_table("cluster/votes.repub").stack().dropna()
    return shares.index.to_frame(index=False, name=["state", "year"]), shares.to_numpy()


def reactions() -> tuple:
    table = public_table("lme4/sleepstudy")
    return table[["Subject", "Days"]], table["Reaction"]


def traits() -> tuple:
    return (public_table("cluster/plantTraits").loc[:, "lign":],)


def aggression() -> tuple:
    table = public_table("lme4/VerbAgg")
    return (table.pivot(index="id", columns="item", values="r2") == "Y",)


def animals() -> tuple:
    return (public_table("cluster/animals") - 1,)


def returns() -> tuple:
    prices = public_table("datasets/EuStockMarkets")[["DAX", "SMI", "CAC", "FTSE"]]
    return (np.log(prices).diff().tail(300),)


def football() -> tuple:
    games = public_table("vcd/Bundesliga").query("Year == 2008")
    games = games[games["HomeGoals"] != games["AwayGoals"]]
    home, away = (games[name].astype(str) for name in ("HomeTeam", "AwayTeam"))
    won = games["HomeGoals"] > games["AwayGoals"]
    return (pd.crosstab(home.where(won, away), away.where(won, home)),)


JUDGES, ATTITUDE = "datasets/USJudgeRatings", "datasets/attitude"
FITS: list[tuple[str, Any, Callable[[], tuple]]] = [
    ("datasets/state.x77", features.LinearGaussianIBP(), whole("datasets/state.x77")),
    ("datasets/airquality", features.LinearGaussianIBP(), air),
    (JUDGES, features.SparseFactorAnalysis(), whole(JUDGES)),
    ("datasets/swiss", features.SparseFactorAnalysis(), whole("datasets/swiss")),
    ("cluster/votes.repub", features.BinaryMatrixFactorization(), votes),
    ("lme4/sleepstudy", features.BinaryMatrixFactorization(), reactions),
    (ATTITUDE, features.CascadingIBP(), whole(ATTITUDE)),
    (JUDGES, features.CascadingIBP(), whole(JUDGES)),
    ("cluster/plantTraits", features.HiddenCauses(), traits),
    ("lme4/VerbAgg", features.HiddenCauses(), aggression),
    ("cluster/animals", features.OverlappingClusters(), animals),
    ("lme4/VerbAgg", features.OverlappingClusters(), aggression),
    ("datasets/EuStockMarkets", features.SparseICA(), returns),
    (ATTITUDE, features.SparseICA(), whole(ATTITUDE)),
    ("celebrities", features.EliminationByAspects(), lambda: (load_celebrities(),)),
    ("vcd/Bundesliga", features.EliminationByAspects(), football),
]
