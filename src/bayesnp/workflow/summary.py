"""A fit in a page: its parameters with intervals, and whether it can be trusted."""

import textwrap
from dataclasses import dataclass
from html import escape
from itertools import product

import numpy as np
import pandas as pd

from bayesnp.workflow.draws import Parameter

_MOST_ROWS = 60


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What a model has learnt. It prints as text, and shows as a table in a notebook.

    Attributes
    ----------
    title : str
        The model and the size of its data.
    table : DataFrame
        Each parameter's ``mean`` and ``sd``, and the ``lower`` and ``upper`` ends of
        its central interval. One that is held at a single value has only a mean.
        Printing cuts a long table short, but this is whole.
    level : float
        The probability of those intervals.
    method : str
        How the posterior was found, with the diagnostics of any chains.
    faults : tuple of str
        Each ``ConvergenceWarning`` of the fit. There are none if it converged.
    """

    title: str
    table: pd.DataFrame
    level: float
    method: str
    faults: tuple[str, ...]

    def __repr__(self) -> str:
        table = self._shown().to_string()
        return "\n\n".join([self.title, table, *map(textwrap.fill, self._notes())])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        table = self._shown().to_html(border=0)
        # These classes keep a notebook from reading a name such as $x$ as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escape(self.title)}</strong></p>{table}{notes}</div>"
        )

    def _shown(self) -> pd.DataFrame:
        """Return the table as text, with the start of each parameter if it is long."""
        table = self.table
        if len(table) > _MOST_ROWS:
            names = table.index.str.partition("[").get_level_values(0)
            table = table.groupby(names).head(max(_MOST_ROWS // names.nunique(), 1))
        tail = 50 * (1 - self.level)
        ends = {"lower": f"{tail:.4g}%", "upper": f"{100 - tail:.4g}%"}
        rows = [_as_text(*row) for row in table.itertuples(index=False)]
        shown = pd.DataFrame(rows, table.index, table.columns).rename(columns=ends)
        return shown.loc[:, self.table.notna().any().to_numpy()]

    def _notes(self) -> list[str]:
        hidden = len(self.table) - len(self._shown())
        cut = [f"{hidden:,} more rows are in summary().table."] * bool(hidden)
        return [*cut, self.method, *(f"Not converged: {x}" for x in self.faults)]


def tabulate(parameters: dict[str, Parameter], level: float) -> pd.DataFrame:
    """Return a row for each entry of each parameter, as in ``mean[0, height]``."""
    parts = []
    for name, (draws, axes) in parameters.items():
        entries = [", ".join(map(str, each)) for each in product(*axes.values())]
        flat = draws.reshape(len(draws), len(entries)).astype(float)
        ends = np.quantile(flat, [(1 - level) / 2, (1 + level) / 2], axis=0)
        doubt = np.where(np.ptp(flat, axis=0) > 0, [flat.std(axis=0), *ends], np.nan)
        labels = [f"{name}[{each}]" if axes else name for each in entries]
        parts.append(pd.DataFrame(np.c_[flat.mean(axis=0), doubt.T], labels))
    return pd.concat(parts).set_axis(["mean", "sd", "lower", "upper"], axis=1)


def _as_text(mean: float, sd: float, lower: float, upper: float) -> list[str]:
    """Round a row to two digits of its doubt, whatever its units."""
    if not (spread := min(sd, upper - lower) or sd) > 0:
        return [f"{mean:.4g}", "", "", ""]
    places = 1 - int(np.floor(np.log10(spread)))
    if -6 <= places <= 6:
        return [f"{x:.{max(places, 0)}f}" for x in (mean, sd, lower, upper)]
    digits = int(np.clip(np.log10(max(abs(mean), spread)) + places, 1, 15))
    return [
        f"{mean:.{digits}e}",
        f"{sd:.1e}",
        *(f"{x:.{digits}e}" for x in (lower, upper)),
    ]
