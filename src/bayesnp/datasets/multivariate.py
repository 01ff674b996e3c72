"""Several quantities measured at the same places or times."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesnp.datasets.files import fetch


class Survey(NamedTuple):
    """Sites to train on, sites to test on, and unsampled points to draw a map at."""

    train: pd.DataFrame
    test: pd.DataFrame
    grid: pd.DataFrame


def load_jura() -> Survey:
    """Load the heavy metals in the topsoil of the Swiss Jura (Goovaerts, 1997).

    The usual task hides cadmium at the test sites, and predicts it from the training
    sites and from nickel and zinc at all 359.

    Returns
    -------
    Survey
        259 training sites, 100 test sites and 5,957 points 50 m apart. Each has the
        coordinates ``x`` and ``y`` in km. The sites, numbered from 0 to 358, also have
        ``Cd``, ``Co``, ``Cr``, ``Cu``, ``Ni``, ``Pb`` and ``Zn`` in mg/kg.
    """
    import rdata  # It imports xarray, which the other loaders need not wait for.

    tables = rdata.read_rda(fetch("jura/jura.rda"), default_encoding="ascii")
    train, test, grid = (
        tables[name]
        .drop(columns=["Landuse", "Rock"])
        .rename(columns=str)
        .rename(columns={"Xloc": "x", "Yloc": "y"})
        .reset_index(drop=True)
        for name in ("prediction.dat", "validation.dat", "juragrid.dat")
    )
    return Survey(train, test.set_axis(test.index + len(train)), grid)


def load_gene() -> np.ndarray:
    """Load gene expression in fruit fly embryos (Tomancak et al., 2002).

    Returns
    -------
    ndarray of shape (2000, 3, 12)
        The base-2 logarithm of expression, by gene, replicate and hour from 1 to 12.
        The second replicate's array at hour 10 is far from the other two.
    """
    import rdata

    table = rdata.read_rda(fetch("gene/fruitfly.RData"), default_encoding="ascii")
    return np.array(table["fruitfly"]).reshape(-1, 3, 12)
