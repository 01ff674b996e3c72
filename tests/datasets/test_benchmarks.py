import numpy as np
import pandas as pd
import pytest

from bayesnp.datasets import BENCHMARKS, load_benchmark, load_crabs
from bayesnp.datasets.files import fetch

EVERY_SET = [pytest.param(name, marks=pytest.mark.data(name)) for name in BENCHMARKS]


def pool(data):
    """All the labelled rows, free of their order and of any standardisation."""
    X = np.concatenate([data.X_train, data.X_test])
    y = np.concatenate([data.y_train, data.y_test])
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    return np.sort(Z @ np.sqrt(np.arange(2, X.shape[1] + 2)) + 100 * y)


@pytest.mark.parametrize("name", EVERY_SET)
def test_the_splits_are_distinct_divisions_of_the_same_labelled_rows(name):
    n_train, n_test, n_features, n_splits, _ = BENCHMARKS[name]
    splits = [load_benchmark(name, split) for split in range(n_splits)]
    shapes = [(n_train, n_features), (n_train,), (n_test, n_features), (n_test,)]
    for data in splits:
        assert [part.shape for part in data] == shapes
        assert set(data.y_train) == set(data.y_test) == {-1, 1}
        np.testing.assert_allclose(pool(data), pool(splits[0]), atol=1e-4)
    assert len({data.X_train.tobytes() for data in splits}) == n_splits


def test_standardisation_uses_the_training_rows_alone():
    data = load_benchmark("crabs", 3)
    np.testing.assert_allclose(data.X_train.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(data.X_train.std(axis=0, ddof=1), 1)
    assert np.abs(data.X_test.mean(axis=0)).max() > 0.01


def test_crabs_trains_on_twenty_of_each_colour_and_sex():
    # The rows keep the file's order: blue males and females, then orange ones.
    assert load_crabs().groupby(["sp", "sex"], sort=False).size().tolist() == [50] * 4
    expected = np.repeat([1, -1, 1, -1], 20)
    np.testing.assert_array_equal(load_benchmark("crabs", 7).y_train, expected)


@pytest.mark.data("splice", "ringnorm")
def test_split_zero_is_the_given_one():
    splice = pd.read_csv(fetch("ida/splice/splice.csv")).head(1000)
    data = load_benchmark("splice")
    np.testing.assert_array_equal(data.X_train, splice.drop(columns="target"))
    np.testing.assert_array_equal(data.y_train, 2 * splice["target"] - 1)
    ringnorm = np.loadtxt(fetch("ida/ringnorm/U04_ringnorm-xtrain.dat"))
    np.testing.assert_array_equal(load_benchmark("ringnorm").X_train, ringnorm.T)


@pytest.mark.data("thyroid")
def test_spreadsheets_are_parsed_once_and_callers_get_copies(monkeypatch):
    first = load_benchmark("thyroid").X_train
    expected = first.copy()
    first[:] = 0
    monkeypatch.delattr(pd, "read_excel")
    np.testing.assert_array_equal(load_benchmark("thyroid").X_train, expected)


@pytest.mark.parametrize(
    ("name", "split", "message"),
    [
        ("bananas", 0, "Choose from: synth, crabs, banana"),
        ("synth", 1, "from 0 to 0, not 1"),
        ("crabs", 10, "from 0 to 9, not 10"),
        ("crabs", -1, "not -1"),
        ("crabs", 0.5, "an integer"),
    ],
)
def test_a_bad_request_is_refused_with_the_choices(name, split, message):
    with pytest.raises(ValueError, match=message):
        load_benchmark(name, split)
