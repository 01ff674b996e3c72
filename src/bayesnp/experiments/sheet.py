"""A CSV of results as text, so that what a user added to it survives an update."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from bayesnp.experiments.definition import Task

COLUMNS = {"dataset": str, "method": str, "repeat": int, "metric": str, "value": float}

Scores = Mapping[Task, Mapping[str, float]]

_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel does not take a file for UTF-8.


class Score(NamedTuple):
    """One metric of one task."""

    task: Task
    metric: str
    value: float


@dataclass
class Sheet:
    """The header and the rows of a results file, cell by cell."""

    header: list[str] = field(default_factory=lambda: list(COLUMNS))
    rows: list[list[str]] = field(default_factory=list)
    mark: str = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file, or refuse it with its path and the line at fault."""
        # The bytes of a note in another encoding are written back as they came.
        text = path.read_bytes().decode(errors="surrogateescape")
        body = text.removeprefix(_BYTE_ORDER_MARK)
        lines = csv.reader(io.StringIO(body, newline=""), strict=True)
        try:
            sheet = cls(next(lines, []), mark=text.removesuffix(body))
            if any(sheet._names.count(column) != 1 for column in COLUMNS):
                needed = f"{', '.join(COLUMNS)}, once each and between commas"
                raise ValueError(f"the header needs {needed}")
            for row in lines:
                sheet.rows.append(row + [""] * (len(sheet.header) - len(row)))
                sheet._score(sheet.rows[-1])
        except (ValueError, csv.Error) as error:
            raise ValueError(
                f"{path} is not a table of results (line {lines.line_num or 1}: "
                f"{error}). Correct it, or move it away and compute it again."
            ) from error
        return sheet

    def to_bytes(self) -> bytes:
        """Return the file's contents."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([self.header, *self.rows])
        return (self.mark + text.getvalue()).encode(errors="surrogateescape")

    def scores(self) -> list[Score]:
        """List the score on each row that has one."""
        return [score for score in map(self._score, self.rows) if score]

    def update(self, scores: Scores, order: Sequence[Task]) -> None:
        """Set these values in place. A new row goes before the tasks that follow it."""
        keys = [score and score[:2] for score in map(self._score, self.rows)]
        rank = {task: place for place, task in enumerate(order)}
        values = _by_key(scores)
        present = set(keys)
        for key in values:
            if key not in present:
                ranks = (rank.get(other[0], -1) if other else -1 for other in keys)
                later = (i for i, other in enumerate(ranks) if other > rank[key[0]])
                place = next(later, len(keys))
                keys.insert(place, key)
                self.rows.insert(place, self._new_row(*key))
        for found, row in zip(keys, self.rows, strict=True):
            if found in values:
                row[self._names.index("value")] = f"{values[found]:.10g}"

    def replace(self, scores: Scores) -> None:
        """Hold just these values, in their order, with the cells added beside them."""
        old = {score[:2]: row for row in self.rows if (score := self._score(row))}
        self.rows = [old.get(key) or self._new_row(*key) for key in _by_key(scores)]
        self.update(scores, list(scores))

    @cached_property
    def _names(self) -> list[str]:
        return [name.strip().lower() for name in self.header]

    def _new_row(self, task: Task, metric: str) -> list[str]:
        cells = dict(zip(COLUMNS, (*task, metric, 0), strict=True))
        return [str(cells.get(column, "")) for column in self._names]

    def _score(self, row: list[str]) -> Score | None:
        dataset, method, repeat, metric, value = (
            row[self._names.index(column)].strip() for column in COLUMNS
        )
        if not method and not metric:  # A blank line, a remark or a total.
            return None
        if any(row[len(self.header) :]):  # A decimal comma would lose its digits.
            raise ValueError("the row has more cells than the header")
        if not re.fullmatch(r"\d+(\.0*)?", repeat):
            raise ValueError(f"the repeat {repeat!r} is not a whole number")
        if not math.isfinite(float(value)):
            raise ValueError(f"the value {value!r} is not finite")
        return Score(Task(dataset, method, int(float(repeat))), metric, float(value))


def _by_key(scores: Scores) -> dict[tuple[Task, str], float]:
    return {(task, m): value for task in scores for m, value in scores[task].items()}
