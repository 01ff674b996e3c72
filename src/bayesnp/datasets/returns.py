"""Series of returns whose covariance changes with time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnp.datasets.files import fetch
from bayesnp.numerics.arrays import Seed

_PERIODIC_STEPS = 291
_PERIOD = 100


class Simulation(NamedTuple):
    """Zero-mean returns of shape (n, D), and their true covariances, of (n, D, D)."""

    returns: np.ndarray
    covariance: np.ndarray


def load_equity() -> Simulation:
    """Load the EQUITY set of Wilson, Knowles and Ghahramani (2012).

    The returns appear to have been drawn from the covariances that come with them.
    For the real indices, see :func:`load_indices`.

    Returns
    -------
    Simulation
        643 rows of five series. The paper uses the first 400.
    """
    fetch("equity/README")  # The authors ask that their notice stay with the files.
    returns = np.loadtxt(fetch("equity/data.csv"))
    return Simulation(returns, np.loadtxt(fetch("equity/truth.txt")).reshape(-1, 5, 5))


def load_exchange() -> pd.DataFrame:
    """Load daily log returns of three exchange rates, July 2008 to February 2010.

    Returns
    -------
    DataFrame of shape (400, 3)
        Indexed by the ``date`` on which each return ends. The first begins on 10 July
        2008. ``CAD/USD`` and ``EUR/USD`` are Canadian dollars and euros to the US
        dollar, and ``USD/GBP`` is US dollars to the pound.
    """
    to_dollar = pd.read_csv(fetch("exchange/daily.csv"), index_col=0, parse_dates=True)
    rates = {
        "CAD/USD": to_dollar["Canada"],
        "EUR/USD": to_dollar["Euro"],
        "USD/GBP": 1 / to_dollar["United Kingdom"],
    }
    return _log_returns(rates, "2008-07-10", "2010-02-15")


def load_indices() -> pd.DataFrame:
    """Load daily log returns of five stock indices, February 2008 to February 2010.

    Only days on which all five have a close are kept, so a return may span a holiday.

    Returns
    -------
    DataFrame of shape (462, 5)
        Indexed by the ``date`` on which each return ends, with the columns ``NASDAQ``,
        ``FTSE``, ``TSX``, ``Nikkei`` and ``Dow Jones``.
    """
    closes = {
        "NASDAQ": _read_closes("IXIC"),
        "FTSE": _read_ftse(),
        "TSX": _read_closes("GSPTSE"),
        "Nikkei": _read_closes("N225"),
        "Dow Jones": _read_closes("DJA"),
    }
    return _log_returns(closes, "2008-02-15", "2010-02-15")


def make_periodic_covariance(random_state: Seed = None) -> Simulation:
    """Simulate two series whose covariance repeats every 100 steps.

    With θ = 2πt / 100 for t = 0, …, 290, the variances are exp(sin θ) and exp(cos θ),
    and the correlation is 0.8 sin(θ − π/4). The sizes are those of Wilson and
    Ghahramani (2011), but the curve is not theirs, which is unknown.

    Parameters
    ----------
    random_state : int, Generator or None
        Seeds the returns. The covariances are always the same.

    Returns
    -------
    Simulation
        291 rows of two series.
    """
    angle = 2 * np.pi * np.arange(_PERIODIC_STEPS) / _PERIOD
    first, second = np.exp(np.sin(angle)), np.exp(np.cos(angle))
    cross = 0.8 * np.sin(angle - np.pi / 4) * np.sqrt(first * second)
    covariance = np.column_stack([first, cross, cross, second]).reshape(-1, 2, 2)
    noise = np.random.default_rng(random_state).standard_normal((_PERIODIC_STEPS, 2))
    returns = np.einsum("nij,nj->ni", np.linalg.cholesky(covariance), noise)
    return Simulation(returns, covariance)


def _log_returns(prices: dict[str, pd.Series], first: str, last: str) -> pd.DataFrame:
    common = pd.DataFrame(prices).dropna().truncate(first, last)
    return common.apply(np.log).diff().iloc[1:].rename_axis("date")


def _read_closes(symbol: str) -> pd.Series:
    path = fetch(f"equity_indices/{symbol}.csv")
    return pd.read_csv(path, index_col="Date", parse_dates=True)["Close"]


def _read_ftse() -> pd.Series:
    import rdata  # It imports xarray, which the other loaders need not wait for.

    def as_series(values: Any, attributes: Any) -> pd.Series:
        seconds = np.asarray(attributes["index"])
        return pd.Series(np.ravel(values), pd.to_datetime(seconds, unit="s"))

    classes: Any = {"xts": as_series, "POSIXct": lambda seconds, _: seconds}
    path = fetch("equity_indices/FTSE.rda")
    return rdata.read_rda(path, constructor_dict=classes)["FTSE"]
