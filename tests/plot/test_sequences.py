from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from bayesnp import plot
from bayesnp.sequences import BayesianChangepoints, FiniteHMM

LEVELS = np.repeat([0.0, 9.0, 0.0], 30)
SERIES = pd.DataFrame({"$ per <unit>": np.random.default_rng(0).normal(LEVELS)})


@pytest.fixture(scope="module")
def model():
    return FiniteHMM(2).fit(SERIES)


def test_the_shading_changes_where_the_level_does(model):
    ax = plot.segmentation(model, SERIES, ax=Figure().subplots())
    [shades] = ax.images[0].get_array()
    assert np.flatnonzero(np.diff(shades, axis=0).any(axis=1)).tolist() == [29, 59]
    np.testing.assert_array_equal(shades[0], shades[-1])
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), SERIES.iloc[:, 0])
    assert ax.get_ylabel() == r"\$ per <unit>"


def test_a_series_of_another_length_is_refused(model):
    with pytest.raises(ValueError, match="X has 10 steps, but the model saw 90"):
        plot.segmentation(model, SERIES[:10])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_with_gaps_place_the_series_and_its_shading(model, zone):
    days = pd.bdate_range("2024-01-01", periods=90, tz=zone, name="day")
    ax = plot.segmentation(model, SERIES.set_index(days), ax=Figure().subplots())
    across = date2num(days)
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), across)
    assert ax.get_xlabel() == "day"
    shade = [
        ax.images[0].get_cursor_data(SimpleNamespace(xdata=across[step], ydata=4))
        for step in (0, 29, 30)
    ]
    assert (shade[0] == shade[1]).all()
    assert (shade[1] != shade[2]).any()


def test_dates_that_start_again_give_way_to_steps(model):
    days = np.tile(pd.date_range("2024-01-01", periods=45), 2)
    ax = plot.segmentation(model, SERIES.set_index(days), ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_xlim()) == ("step", (-0.5, 89.5))


def test_segments_are_drawn_oldest_first_along_a_column_of_dates():
    days = pd.date_range("2024-01-01", periods=90)
    newest_first = SERIES.assign(day=days)[:9:-1]
    model = BayesianChangepoints().fit(newest_first)
    ax = plot.segmentation(model, newest_first, ax=Figure().subplots())
    [line], [shades] = ax.lines, ax.images[0].get_array()
    np.testing.assert_array_equal(line.get_xdata(), date2num(days[10:]))
    np.testing.assert_array_equal(line.get_ydata(), SERIES.iloc[10:, 0])
    assert np.flatnonzero(np.diff(shades, axis=0).any(axis=1)).tolist() == [19, 49]
