"""What a slide claims, as paired differences, and the rule that judges them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.95


class Gain(NamedTuple):
    """An estimate that is positive if the slide is right."""

    label: str
    mean: float
    se: float
    dof: float

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        """Return the ends of Student's interval."""
        half = self.se * stats.t.ppf((1 + level) / 2, self.dof)
        return self.mean - half, self.mean + half


class Claim(NamedTuple):
    """A statement of a slide, and every gain that it needs, given the results."""

    text: str
    gains: Callable[[pd.DataFrame], Sequence[Gain]]


def scores(results: pd.DataFrame, dataset: str, metric: str) -> pd.DataFrame:
    """Return one metric, with a row for each repeat and a column for each method."""
    own = results[(results["dataset"] == dataset) & (results["metric"] == metric)]
    return own.pivot(index="repeat", columns="method", values="value")


def gain(label: str, differences: ArrayLike, overlap: float = 0.0) -> Gain:
    """Average paired differences, leaving out the repeats that one side lacks.

    Random splits of one data set are not independent. For them ``overlap`` is
    n_test / n_train, and se² = (1/n + overlap) s² (Nadeau and Bengio 2003).
    """
    values = pd.Series(np.asarray(differences, dtype=float)).dropna()
    variance = (1 / len(values) + overlap) * values.to_numpy().var(ddof=1)
    return Gain(label, values.mean(), np.sqrt(variance), len(values) - 1)


def verdict(gains: Sequence[Gain]) -> str:
    """Say "holds" if all gains are clearly positive, "fails" if one is clearly not.

    To hold, each 95% interval must lie above zero. One interval below zero is enough
    to fail, so those share the 5% between them. Otherwise we "cannot tell".
    """
    if all(each.interval()[0] > 0 for each in gains):
        return "holds"
    shared = 1 - (1 - LEVEL) / len(gains)
    failed = any(each.interval(shared)[1] < 0 for each in gains)
    return "fails" if failed else "cannot tell"
