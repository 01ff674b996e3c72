"""Changes that people marked in the Turing Change Point Dataset, found with no options.

The data and both scores are those of van den Burg and Williams (2020). ``BAYESNP_TCPD``
or the first argument names a folder that holds ``annotations.json`` and
``NAME/NAME.json``, from https://github.com/alan-turing-institute/TCPD. If it also holds
``published_default_scores.csv``, the paper's scores are shown.
"""

import json
import os
import sys
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from harness import report

from bayesnp.sequences import BayesianChangepoints

NAMES = [
    "brent_spot",
    "centralia",
    "co2_canada",
    "debt_ireland",
    "gdp_croatia",
    "gdp_japan",
    "homeruns",
    "lga_passengers",
    "nile",
    "ozone",
    "seatbelts",
    "unemployment_nl",
    "usd_isk",
    "well_log",
]
PUBLISHED = {"binseg": "Binary segmentation", "bocpd": "BOCPD", "pelt": "PELT"}
MARGIN = 5


def n_found(marks: set[int], predicted: set[int]) -> int:
    """Count the marks with a prediction in the margin. Each prediction serves once."""
    unused = set(predicted)
    for mark in sorted(marks):
        if near := [(abs(mark - t), t) for t in unused if abs(mark - t) <= MARGIN]:
            unused.remove(min(near)[1])
    return len(predicted) - len(unused)


def f1(annotations: list[list[int]], changes: Iterable[int]) -> float:
    """Precision is against all the marks, and recall is the mean over annotators."""
    marks, predicted = [{0, *each} for each in annotations], {0, *changes}
    precision = n_found(set.union(*marks), predicted) / len(predicted)
    recall = np.mean([n_found(each, predicted) / len(each) for each in marks])
    return float(2 * precision * recall / (precision + recall))


def cover(annotations: list[list[int]], changes: Iterable[int], n: int) -> float:
    """Weigh each marked segment's best Jaccard overlap by its share of the series."""
    predicted = list(pairwise(sorted({0, *changes, n})))
    overlaps = [
        (b - a)
        * max((min(b, d) - max(a, c)) / (max(b, d) - min(a, c)) for c, d in predicted)
        for marks in annotations
        for a, b in pairwise(sorted({0, *marks, n}))
    ]
    return float(sum(overlaps) / n / len(annotations))


def scores(folder: Path) -> pd.DataFrame:
    """Return the cover and the F1 on each series, ours and those of no change."""
    annotations, rows = json.loads((folder / "annotations.json").read_bytes()), {}
    for name in NAMES:
        series = json.loads((folder / name / f"{name}.json").read_bytes())["series"]
        X = np.array([each["raw"] for each in series], float).T
        marks = list(annotations[name].values())
        found = BayesianChangepoints().fit(X).changepoints_
        rows[name] = {"steps": len(X), "changes": len(found)}
        for method, changes in ("ours", found), ("zero", []):
            rows[name][f"cover_{method}"] = cover(marks, changes, len(X))
            rows[name][f"f1_{method}"] = f1(marks, changes)
    return pd.DataFrame.from_dict(rows, orient="index")


def main(folder: str | None = None) -> None:
    if not (folder := folder or os.environ.get("BAYESNP_TCPD")):
        print("Changepoints are not scored: set BAYESNP_TCPD to the data's folder.")
        return
    table, methods = scores(Path(folder)), {"ours": "Ours", "zero": "No change"}
    if (path := Path(folder, "published_default_scores.csv")).exists():
        published = pd.read_csv(path, index_col="series").loc[NAMES]
        zero = ["cover_zero", "f1_zero"]
        np.testing.assert_allclose(table[zero], published[zero], atol=6e-4)
        table, methods = table.join(published.drop(columns=zero)), methods | PUBLISHED
    table.loc["Mean"] = table.drop(columns=["steps", "changes"]).mean()
    rows = [
        {"Series": str(name)}
        | {
            label: "" if name == "Mean" else f"{row[key]:.0f}"
            for key, label in (("steps", "Steps"), ("changes", "Our changes"))
        }
        | {
            label: f"{row[f'cover_{key}']:.3f}, {row[f'f1_{key}']:.3f}"
            for key, label in methods.items()
        }
        for name, row in table.iterrows()
    ]
    report("defaults_changepoints", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
