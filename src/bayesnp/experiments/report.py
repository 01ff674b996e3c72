"""The verdicts on an experiment's claims, for a terminal or a page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from bayesnp.experiments.comparison import judge_claims


@dataclass(frozen=True, repr=False)
class ClaimReport:
    """Each claim with its verdict, above the gains that decide it.

    Attributes
    ----------
    gains : DataFrame
        As from :func:`judge_claims`.
    verdicts : DataFrame
        With a row for each claim. The first column, ``verdict``, is followed by one
        for each check.
    """

    gains: pd.DataFrame
    verdicts: pd.DataFrame

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{claim}: {verdict}.{checks}\n{table.to_string()}"
            for claim, verdict, checks, table in self._parts()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(claim)}: <strong>{verdict}</strong>.{escape(checks)}</p>"
            + table.to_html(border=0)
            for claim, verdict, checks, table in self._parts()
        )

    def _parts(self) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
        for claim, rows in self.gains.groupby("claim", sort=False):
            verdict, *others = self.verdicts.loc[[claim]].to_numpy()[0]
            checks = zip(self.verdicts.columns[1:], others, strict=True)
            changed = [
                f" With {name}: {new}." for name, new in checks if new != verdict
            ]
            note = "".join(changed) or " Every check agrees." * bool(others)
            numbers = rows[["gain", "low", "high"]].to_numpy()
            text = [_as_text(*each) for each in numbers]
            table = pd.DataFrame(text, [*rows["comparison"]], ["gain", "95% interval"])
            yield str(claim), verdict, note, table


def report_claims(
    name: str, results: pd.DataFrame, checks: Mapping[str, pd.DataFrame] | None = None
) -> ClaimReport:
    """Judge an experiment's claims, and say whether the verdicts survive some checks.

    Parameters
    ----------
    name : str
        One of :data:`NAMES`.
    results : DataFrame
        As from :func:`load_results` or :func:`regenerate`.
    checks : mapping from str to DataFrame, optional
        Other results to judge by, such as those of :func:`with_long_chains`.
    """
    tables = {"verdict": results, **(checks or {})}
    judged = {label: judge_claims(name, table) for label, table in tables.items()}
    verdicts = {
        label: gains.groupby("claim", sort=False)["verdict"].first()
        for label, gains in judged.items()
    }
    return ClaimReport(judged["verdict"], pd.DataFrame(verdicts))


def _as_text(gain: float, low: float, high: float) -> tuple[str, str]:
    """Round all three to the second digit of the interval's width."""
    size = high - low if 0 < high - low < np.inf else abs(gain) or 1.0
    digits = 1 - int(np.floor(np.log10(size)))
    power, digits = (digits - 1, 1) if digits > 5 else (0, max(digits, 0))
    unit = f" × 10{str(-power).translate(_RAISED)}" if power else ""
    middle, lower, upper = (
        f"{value * 10**power:.{digits}f}".replace("-", "−")
        for value in (gain, low, high)
    )
    return middle + unit, f"{lower} to {upper}{unit}"


_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
