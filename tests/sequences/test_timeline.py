"""Reading a sequence's time axis."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesnp.sequences.timeline import read_timeline, split_dates

CALENDARS = [
    *(
        pd.date_range("2019-10-01", periods=23, freq=freq)
        for freq in ("MS", "ME", "BME", "QE", "YS", "YE", "W", "28D", "B", "D", "15min")
    ),
    pd.date_range("1871-03-15", periods=23, freq=pd.DateOffset(months=1)),
    *(pd.period_range("1871", periods=23, freq=freq) for freq in "YQMWDh"),
    # The clocks change among the rows, or among the forecasts.
    pd.date_range("2024-03-20 09:00", periods=23, freq="D", tz="Europe/London"),
    pd.date_range("2024-03-10 09:00", periods=23, freq="D", tz="Europe/London"),
    pd.date_range("2024-10-26 12:00", periods=23, freq="h", tz="Europe/London"),
    pd.date_range("2024-03-20", periods=23, freq="D", tz="UTC").tz_convert("CET"),
]


def timeline_of(X, lengths=None, **options):
    return read_timeline(split_dates(X)[1], len(X), lengths, **options)


def dated(*dates):
    return pd.DataFrame({"x": 1.0, "day": pd.to_datetime(list(dates))})


@pytest.mark.parametrize("calendar", CALENDARS, ids=lambda dates: str(dates.freq))
def test_shuffled_rows_with_some_left_out_find_their_steps(calendar):
    steps = np.random.default_rng(0).permutation(np.delete(np.arange(20), [1, 7, 8]))
    frame = pd.DataFrame({"when": calendar[steps], "x": steps * 1.0})
    for X in frame, frame.set_index("when"):
        values, timeline = split_dates(X)[0].to_numpy(), timeline_of(X)
        expected = np.where(np.isin(np.arange(20), steps), np.arange(20), np.nan)
        assert_array_equal(timeline.to_steps(values), expected[:, None])
        assert_array_equal(timeline.to_rows(np.arange(20)), steps)
        assert timeline.future(3).tolist() == calendar[20:].tolist()
        assert timeline.future(3).name == "when"


def test_each_sequence_is_ordered_alone_and_the_last_goes_on():
    X = dated(*(f"2024-01-0{day}" for day in (5, 4, 2, 3, 2)))
    timeline = timeline_of(X, [3, 2])
    assert_array_equal(timeline.steps, [3, 2, 0, 5, 4])
    assert_array_equal(np.flatnonzero(timeline.first), [0, 4])
    assert timeline.future(1)[0] == pd.Timestamp("2024-01-04")


@pytest.mark.parametrize("seconds", [[0, 7, 17, 30], [0, 10, 20, 10**9]])
def test_uneven_rows_are_a_step_each_and_go_on_by_their_median_gap(seconds):
    timeline = timeline_of(dated(*pd.to_datetime(seconds, unit="s")))
    assert_array_equal(timeline.steps, range(4))
    assert timeline.future(2)[1] == pd.Timestamp(seconds[-1] + 20, unit="s")


def test_new_rows_keep_the_training_rows_spacing():
    monthly = timeline_of(dated("2024-01-01", "2024-02-01")).spacing
    X = dated("2025-01-01", "2025-04-01")
    assert_array_equal(timeline_of(X, spacing=monthly).steps, [0, 3])


def test_without_two_dates_the_future_is_counted():
    nested = pd.Series([1, 2], pd.MultiIndex.from_product([["a", "b"], [0]]))
    for X in np.ones((3, 1)), nested, nested.to_frame(), dated("2024-01-01"):
        assert timeline_of(X).future(2).tolist() == [1, 2]


def test_pythons_dates_are_dates_and_durations_are_observations():
    X = dated("2024-01-02", "2024-01-01").assign(wait=pd.Timedelta("1h"))
    rest, dates = split_dates(X.assign(day=X["day"].dt.date))
    assert list(rest) == ["x", "wait"] and dates.tolist() == X["day"].tolist()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (dated("2024-01-02", "2024-01-01", "2024-01-02"), "01-02.* rows 0 and 2"),
        (dated("2024-01-02", None), r"NaT\) at row 1"),
        (dated("2024-01-02").assign(paid=pd.Timestamp(0)), r"\['day', 'paid'\]"),
        (dated("2024-01-02")[["day"]], "only the dates 'day'"),
    ],
)
def test_dates_that_give_no_order_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        timeline_of(X)
