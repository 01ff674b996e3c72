"""What counts as constant, as the same column, as the same label and as a number."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesnp.base.columns import are_same_columns
from bayesnp.base.labels import check_not_retyped
from bayesnp.base.numbers import as_array, as_floats
from bayesnp.base.scaling import level_constants
from bayesnp.datasets import load_galaxies
from bayesnp.gp import GPClassifier
from bayesnp.kernels import RBF
from bayesnp.mixtures import VariationalGaussianMixture
from bayesnp.parametric import (
    BayesianLinearRegression,
    ProbabilisticMatrixFactorization,
)
from bayesnp.processes import PitmanYor
from bayesnp.sequences.reading import read_symbols

pytestmark = pytest.mark.filterwarnings("error")

SHARES = np.random.default_rng(0).dirichlet([1] * 7, 150)


@pytest.mark.parametrize(
    "column",
    [
        SHARES.sum(1),
        -1e-30 * SHARES.sum(1),
        1e40 * SHARES.sum(1),
        SHARES.astype("f4").sum(1),
        (86400 * SHARES).astype("f4").sum(1),
        (1e6 * SHARES).astype("f4").sum(1),
        np.diff(np.linspace(0, 10, 151)),
        np.diff(0.1 * np.arange(1000)),
        np.diff(1.7e9 + 0.1 * np.arange(150)),
        (1000 * SHARES[:, 0] + 0.3) - 1000 * SHARES[:, 0],
        [0.3, 0.1 + 0.2, np.nan],
        [0.3, 0.1 + 0.2, np.float32(0.3)],
    ],
)
def test_rounding_is_levelled(column):
    column = np.array(column, float)
    level = level_constants(column[:, None].copy())[:, 0]
    assert np.nanmin(column) < np.nanmax(column)
    assert np.nanmin(level) == np.nanmax(level) in column
    assert_array_equal(np.isnan(level), np.isnan(column))


@pytest.mark.parametrize(
    "column",
    [
        1.7e9 + np.arange(3),
        1.7e9 + np.array([0, 0.1]),
        1.7e9 + np.arange(3) / 1000,
        1.7e9 + np.arange(60) / 1e6,
        np.float32(51.5 + 1e-5 * np.arange(20)),
        1.7e15 + np.arange(3),
        np.float32(0.400001 + 1e-6 * np.arange(6)),
        np.float32(1.7e9 + 128 * np.arange(3)),
        1e6 + np.arange(3) / 4,
        51.5 + 1e-7 * np.arange(3),
        1e-300 * np.arange(3),
        [-1e308, 1e308],
        [np.nan, np.nan],
    ],
)
def test_small_differences_that_were_meant_stay(column):
    table = np.array(column, float)[:, None]
    assert_array_equal(level_constants(table.copy()), table)


def test_a_sum_of_shares_does_not_split_three_clusters():
    groups = np.arange(150) % 3
    X = 10 * np.c_[groups, groups % 2] + np.random.default_rng(1).normal(size=(150, 2))
    table = np.c_[X, SHARES.sum(1)]
    labels = VariationalGaussianMixture().fit(table).predict(table)
    assert_array_equal(pd.factorize(labels)[0], groups)


def test_a_float32_constant_does_not_throw_a_regression():
    x = np.linspace(0, 2, 20)
    model = BayesianLinearRegression().fit(np.c_[x, 10 * [0.3, 0.1 + 0.2]], 2 * x)
    assert model.predict([[1, np.float32(0.3)]]) == pytest.approx(2, abs=1e-3)


def test_a_packaged_table_of_integers_is_read():
    frame = pd.DataFrame(load_galaxies()).astype(int)
    fits = [VariationalGaussianMixture().fit(X) for X in (frame, 1.0 * frame.values)]
    assert fits[0].lower_bound_ == fits[1].lower_bound_


@pytest.mark.parametrize(
    ("fitted", "given", "are_same"),
    [
        ([0, 1], [1, 0], False),
        ([1, 2], [0, 1], False),
        ([400, 500], [400, 600], False),
        ([("a", 1), ("a", 2)], [("a", 2), ("a", 1)], False),
        (pd.date_range("2024", periods=2), pd.date_range("2025", periods=2), False),
        ([400, 500], ["400", "500"], True),
        ([400, 500], [0, 1], True),
        ([400, 500], None, True),
    ],
)
def test_columns_are_known_by_labels_of_any_type(fitted, given, are_same):
    assert are_same_columns(fitted, given) == are_same


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([7.0, 8.0], ["7", "9"]),
        ([2139, 8], ["02139", "x"]),
        ([7, 8], [8, "7"]),
        ([b"ann"], ["ann"]),
        ([True, False], ["True"]),
        ([pd.Timestamp("2024-03-01")], ["2024-03-01"]),
        ([date(2024, 3, 1)], ["2024-03-01T00:00"]),
    ],
)
def test_a_label_of_another_type_is_no_newcomer(one, other):
    with pytest.raises(ValueError, match="as another type"):
        check_not_retyped(other, one, "X")
    check_not_retyped([*one, "new", 12], one, "X")


def test_ratings_and_classes_refuse_labels_of_another_type():
    pairs = np.array([[1.0, 1], [2, 1], [1, 2]])
    model = ProbabilisticMatrixFactorization(inference="map").fit(pairs, [1, 2, 3])
    with pytest.raises(ValueError, match=r"'1', which was seen at fit.* 1\.0"):
        model.predict([["1", "1"]])
    with pytest.raises(ValueError, match="as another type"):
        GPClassifier().fit(pairs, [0, 1, 0]).score(pairs, ["0", "1", "0"])


@pytest.mark.parametrize(
    "dtype", [float, "f4", int, bool, "M8[D]", "m8[s]", str, object]
)
def test_a_mask_becomes_a_gap_in_any_type(dtype):
    masked = np.ma.array(np.ones((2, 2), int).astype(dtype), mask=np.eye(2))
    for values in masked, list(masked):
        assert_array_equal(pd.isna(as_array(values)), np.eye(2))


def test_masks_are_heeded_outside_the_estimators_too():
    masked = np.ma.array([1, 2, 1], mask=[0, 1, 0])
    assert read_symbols(GPClassifier(), masked, reset=True).isna().tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="missing"):
        PitmanYor(0, 1).log_probability(masked)
    with pytest.raises(ValueError, match="NaN"):
        RBF()(masked[:, None])


@pytest.mark.parametrize(
    "values",
    [["02139"], [1, "2"], np.array([b"1"]), pd.Series(["1"], dtype="category")],
)
def test_text_is_never_a_number(values):
    with pytest.raises(ValueError, match="has the text"):
        as_floats(values, "X")
