"""How models with no options do on real data. Name some groups, or none for all."""

import sys
from importlib import import_module

import pandas as pd
from harness import TABLES, report

GROUPS = ("regression", "series", "mixtures", "changepoints", "regimes", "samplers")
#: The tables that count warnings, and which of their rows are our default fits.
COUNTED = {
    "Regression": ("regression_summary", "Model == 'Ours'"),
    "Mixtures, by sampling": ("summary", "Model == 'DP mixture' and ~is_repeat"),
    "Mixtures, without": ("summary", "Model != 'DP mixture' and ~is_repeat"),
    "Regimes": ("regimes", "Warned == Warned"),
    "Every sampler": ("samplers", "Warned == Warned"),
}


def count_warnings() -> None:
    """Add up the stored tables, so that one group can be run again alone."""
    totals = {}
    for group, (name, ours) in COUNTED.items():
        table = pd.read_csv(TABLES / f"defaults_{name}.csv")
        table["is_repeat"] = table.iloc[:, 0].str.endswith("with a ridge")
        counts = table.query(ours)["Warned"].replace({"yes": "1 of 1", "no": "0 of 1"})
        totals[group] = counts.str.split(" of ", expand=True).astype(int).sum()
    totals["All"] = sum(totals.values())
    rows = [
        {"Group": group, "Default fits": f"{n}", "No warning": f"{1 - k / n:.0%}"}
        for group, (k, n) in totals.items()
    ]
    report("defaults_warnings", rows)


if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        import_module(f"defaults_{group}").main()
    count_warnings()
