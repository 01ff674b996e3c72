"""The fifteen classification sets of Table 1 (Naish-Guzman and Holden, 2008).

The public copies come in several layouts, so there is one reader for each.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesnp.datasets.files import fetch
from bayesnp.datasets.mass import load_crabs, load_synth


class Split(NamedTuple):
    """Training and test rows: inputs of shape (n, d), and n labels of -1 or +1."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Benchmark(NamedTuple):
    """The sizes of a benchmark, its number of splits, and where those come from."""

    n_train: int
    n_test: int
    n_features: int
    n_splits: int
    origin: str


#: The :class:`Benchmark` of each name, in the order of the talk's table.
BENCHMARKS = {
    "synth": Benchmark(250, 1000, 2, 1, "official"),
    "crabs": Benchmark(80, 120, 5, 10, "seeded"),
    "banana": Benchmark(400, 4900, 2, 10, "official"),
    "breast-cancer": Benchmark(200, 77, 9, 10, "official"),
    "diabetes": Benchmark(468, 300, 8, 10, "presumed official"),
    "flare-solar": Benchmark(666, 400, 9, 10, "one given, rest seeded"),
    "german": Benchmark(700, 300, 20, 10, "official"),
    "heart": Benchmark(170, 100, 13, 10, "official"),
    "image": Benchmark(1300, 1010, 18, 9, "official"),
    "ringnorm": Benchmark(400, 7000, 20, 10, "one given, rest seeded"),
    "splice": Benchmark(1000, 2175, 60, 10, "one given, rest seeded"),
    "thyroid": Benchmark(140, 75, 5, 10, "presumed official"),
    "titanic": Benchmark(150, 2051, 3, 10, "official"),
    "twonorm": Benchmark(400, 7000, 20, 10, "one given, rest seeded"),
    "waveform": Benchmark(400, 4600, 21, 10, "official"),
}


def load_benchmark(name: str, split: int = 0) -> Split:
    """Load one split of one of the classification sets of Table 1.

    Inputs are as the files give them, except that crabs is standardised by the mean
    and standard deviation of its training rows.

    Parameters
    ----------
    name : str
        A key of :data:`BENCHMARKS`.
    split : int, default 0
        From 0 to ``BENCHMARKS[name].n_splits - 1``.

    Returns
    -------
    Split
        ``(X_train, y_train, X_test, y_test)``, with labels of -1 and +1.

    Raises
    ------
    DataUnavailableError
        If a file is missing and cannot be downloaded.
    """
    if name not in BENCHMARKS:
        raise ValueError(
            f"There is no benchmark {name!r}. Choose from: {', '.join(BENCHMARKS)}."
        )
    splits = range(BENCHMARKS[name].n_splits)
    if split not in splits:
        raise ValueError(
            f"The split of {name} must be an integer from 0 to {splits[-1]}, "
            f"not {split!r}."
        )
    X_train, y_train, X_test, y_test = _READERS[name](name, int(split))
    return Split(
        np.array(X_train, dtype=float, order="C"),
        np.where(y_train > 0, 1, -1).ravel(),
        np.array(X_test, dtype=float, order="C"),
        np.where(y_test > 0, 1, -1).ravel(),
    )


def _read_synth(name: str, split: int) -> Split:
    synth = load_synth()
    X, y = synth[["xs", "ys"]].to_numpy(), synth["yc"].to_numpy()
    return _divide(X, y, train=synth["part"].to_numpy() == "train")


def _read_crabs(name: str, split: int) -> Split:
    """Predict whether a crab is male, training on 20 from each group of 50."""
    crabs = load_crabs()
    X, y = crabs[["FL", "RW", "CL", "CW", "BD"]].to_numpy(), crabs["sex"] == "M"
    random = _random_state(split)
    train = np.concatenate([random.permutation(50) < 20 for _ in range(4)])
    return _standardise(_divide(X, y.to_numpy(), train))


def _read_numbered(name: str, split: int) -> Split:
    """Read a realisation that has four files of its own, numbered from 1."""
    parts = ("train_data", "train_labels", "test_data", "test_labels")
    files = (f"ida/{name}/{name}_{part}_{split + 1}.asc" for part in parts)
    return Split(*(np.loadtxt(fetch(file)) for file in files))


def _read_stacked(name: str, split: int) -> Split:
    """Read one block from spreadsheets that stack all the realisations.

    Thyroid's hold twenty, but the eleventh has wrong labels: keep to the first ten.
    """
    stem = "diabetis" if name == "diabetes" else name

    def block(part: str, size: int) -> np.ndarray:
        sheet = _read_sheet(fetch(f"ida/{name}/{stem}_{part}.xlsx"))
        return sheet[split * size : (split + 1) * size]

    n_train, n_test, *_ = BENCHMARKS[name]
    return Split(
        block("train_data", n_train),
        block("train_label", n_train),
        block("test_data", n_test),
        block("test_label", n_test),
    )


@cache
def _read_sheet(path: Path) -> np.ndarray:
    return pd.read_excel(path, header=None).to_numpy()


def _read_transposed(name: str, split: int) -> Split:
    """Pool the files of a single split, which have a column for each case."""
    X_train, y_train, X_test, y_test = (
        np.loadtxt(fetch(f"ida/{name}/U04_{name}-{part}.dat")).T
        for part in ("xtrain", "ytrain", "xtest", "ytest")
    )
    X, y = np.concatenate([X_train, X_test]), np.concatenate([y_train, y_test])
    return _divide_pool(X, y, len(y_train), split)


def _read_pooled(name: str, split: int) -> Split:
    """Read a table that has the label first, and the training rows at the top."""
    table = np.loadtxt(fetch(f"ida/{name}/{name}.csv"), delimiter=",", skiprows=1)
    return _divide_pool(table[:, 1:], table[:, 0], BENCHMARKS[name].n_train, split)


def _divide_pool(X: np.ndarray, y: np.ndarray, n_train: int, split: int) -> Split:
    """Train on the first rows in split 0, and on a seeded draw in the others."""
    rank = _random_state(split).permutation(len(y)) if split else np.arange(len(y))
    return _divide(X, y, train=rank < n_train)


def _divide(X: np.ndarray, y: np.ndarray, train: np.ndarray) -> Split:
    return Split(X[train], y[train], X[~train], y[~train])


def _standardise(data: Split) -> Split:
    mean, std = data.X_train.mean(axis=0), data.X_train.std(axis=0, ddof=1)
    return data._replace(
        X_train=(data.X_train - mean) / std, X_test=(data.X_test - mean) / std
    )


def _random_state(split: int) -> np.random.RandomState:
    # Unlike Generator's, this stream is the same in every release of NumPy.
    return np.random.RandomState(split)


_READERS: dict[str, Callable[[str, int], Split]] = {
    "synth": _read_synth,
    "crabs": _read_crabs,
    "banana": _read_numbered,
    "breast-cancer": _read_numbered,
    "diabetes": _read_stacked,
    "flare-solar": _read_transposed,
    "german": _read_numbered,
    "heart": _read_numbered,
    "image": _read_numbered,
    "ringnorm": _read_transposed,
    "splice": _read_pooled,
    "thyroid": _read_stacked,
    "titanic": _read_numbered,
    "twonorm": _read_pooled,
    "waveform": _read_numbered,
}
