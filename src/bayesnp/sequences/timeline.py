"""A sequence's time axis: the step that each row is, and the dates that come next.

A model takes the dates out with :func:`split_dates`, reads the rest as it likes, and
gives the dates to :func:`read_timeline`. It works on ``timeline.to_steps(values)``, and
hands each result back through ``timeline.to_rows``.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.tseries import offsets

from bayesnp.base.inputs import plain_values
from bayesnp.numerics.arrays import Indices, Mask
from bayesnp.sequences.reading import read_lengths

Dates = pd.DatetimeIndex | pd.PeriodIndex
#: A fixed duration, or a step of the calendar, which keeps the time on the clock.
Spacing = pd.Timedelta | offsets.BaseOffset

# Rows that fill less of a calendar than one step in this many do not follow it.
_SPARSEST = 4
_DAY, _DAYS_A_MONTH = pd.Timedelta(days=1), 365.25 / 12


class Timeline(NamedTuple):
    """Where X's rows lie among steps that are in order, and lack no date."""

    #: Which steps begin a sequence.
    first: Mask
    #: Each row's step. It is a slice if the rows have no dates.
    steps: Indices | slice = slice(None)
    #: The last sequence's latest date, as an index of one.
    end: Dates | None = None
    spacing: Spacing | None = None

    def to_steps(self, rows: NDArray, fill: Any = np.nan) -> NDArray:
        """Put rows in order of time, with ``fill`` at each date that has no row."""
        if isinstance(self.steps, slice):
            return rows
        steps = np.full((len(self.first), *rows.shape[1:]), fill, rows.dtype)
        steps[self.steps] = rows
        return steps

    def to_rows(self, steps: NDArray) -> NDArray:
        """Return a result for each of X's rows, given one for each step."""
        return steps[self.steps]

    def skips(self) -> tuple[Indices, Indices]:
        """Return the steps just before and just after each run of dates with no row."""
        steps = np.sort(self.to_rows(np.arange(len(self.first))))
        skips = np.flatnonzero(np.diff(steps) > 1)
        return steps[skips], steps[skips + 1]

    def future(self, n: int) -> pd.Index:
        """Return the dates of the next n steps, or 1 to n if nothing tells them."""
        if self.end is None or self.spacing is None:
            return pd.RangeIndex(1, n + 1, name="ahead")
        dates = _next_dates(_instants(self.end)[0], self.spacing, n)
        if isinstance(self.end, pd.PeriodIndex):
            return dates.to_period(self.end.freqstr).rename(self.end.name)
        return dates.rename(self.end.name)


def split_dates(X: Any) -> tuple[Any, Dates | None]:
    """Return X's observations, and its column of dates or else its index of them."""
    if isinstance(X, pd.Series):
        return X.to_frame(), _as_dates(X.index)
    if not isinstance(X, pd.DataFrame):
        return X, None
    found = {
        position: dates
        for position, (_, column) in enumerate(X.items())
        if (dates := _as_dates(column)) is not None
    }
    if not found:
        return X, _as_dates(X.index)
    (position, dates), *others = found.items()
    if others:
        raise ValueError(
            f"X has the date columns {[each.name for each in found.values()]}, but a "
            "sequence has one time axis. Drop the others, or make them durations."
        )
    if X.shape[1] == 1:
        raise ValueError(
            f"X has only the dates {dates.name!r}, which are its time axis. Add a "
            "column of observations."
        )
    return X.iloc[:, np.arange(X.shape[1]) != position], dates


def read_timeline(
    dates: Dates | None,
    n_rows: int,
    lengths: ArrayLike | None = None,
    y: Any = None,
    spacing: Spacing | None = None,
) -> Timeline:
    """Order each sequence by its dates, and find the steps that have no row.

    Evenly spaced dates that skip some have a missing step for each. Uneven ones are a
    step a row, and go on by their median gap. ``spacing``, such as that of the
    training rows, is tried before any other.
    """
    first = read_lengths(lengths, n_rows, y)
    if dates is None:
        return Timeline(first)
    order = _order(dates, first)
    times, end = _instants(dates)[order], dates[order[-1:]]
    gaps = (times[1:] - times[:-1])[~first[1:]]
    median = gaps.sort_values()[(len(gaps) - 1) // 2] if len(gaps) else None
    starts = np.flatnonzero(first)
    sequences = [times[a:b] for a, b in zip(starts, [*starts[1:], n_rows], strict=True)]
    for each in filter(None, (spacing, *_spacings(times, median))):
        if (strides := _strides(sequences, each)) is not None:
            spacing = each
            break
    else:
        spacing, strides = median, np.ones(n_rows, np.intp)
    steps = np.cumsum(strides) - 1
    begins = np.zeros(steps[-1] + 1, np.bool_)
    begins[steps[first]] = True
    return Timeline(begins, steps[np.argsort(order)], end, spacing)


def _as_dates(values: pd.Series | pd.Index) -> Dates | None:
    if isinstance(values, pd.MultiIndex):
        return None
    column = pd.Series(values)
    if pd.api.types.infer_dtype(column) == "period":
        return pd.PeriodIndex(column)
    column = plain_values(column)
    return pd.DatetimeIndex(column) if column.dtype.kind == "M" else None


def _instants(dates: Dates) -> pd.DatetimeIndex:
    return dates.to_timestamp() if isinstance(dates, pd.PeriodIndex) else dates


def _order(dates: Dates, first: Mask) -> Indices:
    """Return the rows in order of time, within each sequence."""
    if dates.hasnans:
        raise ValueError(
            f"X has no date (NaT) at row {dates.isna().argmax()}, so that row has no "
            "place in the sequence. Give it one, or drop it."
        )
    order = np.lexsort((dates.asi8, np.cumsum(first)))
    if len(ties := np.flatnonzero((np.diff(dates.asi8[order]) == 0) & ~first[1:])):
        row, other = order[ties[0] : ties[0] + 2]
        raise ValueError(
            f"X repeats the date {dates[row]} at rows {row} and {other}. If they are "
            "of different sequences, put those end to end and pass lengths=. If not, "
            "combine them, or drop the dates to take the rows as they come."
        )
    return order


def _spacings(times: pd.DatetimeIndex, gap: pd.Timedelta | None) -> Iterator[Spacing]:
    """Yield the spacings that dates with this median gap may have, coarsest first."""
    if gap is None:
        return
    days = round(gap / _DAY)
    if days >= 28:
        months = round(days / _DAYS_A_MONTH)
        yield from (offsets.MonthBegin(months), offsets.MonthEnd(months))
        yield from (offsets.BMonthBegin(months), offsets.BMonthEnd(months))
        yield offsets.DateOffset(months=months)
    # Only dates that pass over a weekend show that they leave it out.
    if days == 1 and (np.diff(times.day_of_week) < 0).any():
        yield offsets.BDay()
    if days:
        yield offsets.Day(days)
    yield gap


def _strides(sequences: list[pd.DatetimeIndex], spacing: Spacing) -> Indices | None:
    """Return the steps from the row before to each row, if all keep this spacing."""
    strides = np.concatenate(
        [np.diff(_count_steps(times, spacing), prepend=-1) for times in sequences]
    )
    is_even = (strides >= 1).all() and strides.mean() <= _SPARSEST
    return strides if is_even else None


def _count_steps(times: pd.DatetimeIndex, spacing: Spacing) -> Indices:
    """Return the steps from the first date to each, or -1 for one between steps."""
    if isinstance(spacing, pd.Timedelta):
        steps, rest = divmod(times - times[0], spacing)
        return np.where(rest == pd.Timedelta(0), steps, -1)
    clock = times.tz_localize(None)
    return pd.date_range(clock[0], clock[-1], freq=spacing).get_indexer(clock)


def _next_dates(last: pd.Timestamp, spacing: Spacing, n: int) -> pd.DatetimeIndex:
    if last.tz is None or isinstance(spacing, pd.Timedelta):
        return pd.date_range(last + spacing, periods=n, freq=spacing)
    # A time that the clocks repeat or skip must still be one date.
    clock = _next_dates(last.tz_localize(None), spacing, n)
    return clock.tz_localize(last.tz, np.ones(n, np.bool_), "shift_forward")
