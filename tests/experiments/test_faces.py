import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from bayesnp.experiments import faces
from bayesnp.experiments.claims import verdict
from bayesnp.experiments.faces_claims import (
    SHAPE,
    STARTS,
    completion_gains,
    shape_gains,
)
from bayesnp.experiments.runner import perform

RNG = np.random.default_rng(0)
CAUSES = RNG.normal(size=(400, 3)) + RNG.normal(size=(400, 1))
PIXELS = RNG.normal(128 + CAUSES @ RNG.normal(0, 8, (3, 36)), 3).clip(0, 255)


@pytest.fixture(autouse=True)
def simulated(monkeypatch):
    images = PIXELS.reshape(-1, 6, 6).astype(np.uint8)
    monkeypatch.setattr(faces.datasets, "load_olivetti", lambda: images)
    monkeypatch.setattr(faces, "N_SWEEPS", 60)
    monkeypatch.setattr(faces, "RANKS", (1, 3, 10))
    monkeypatch.setitem(faces.SIZES, faces.FULL, (6, 350))
    monkeypatch.setitem(faces.NETWORKS, "CIBP", {"initial_widths": (3, 2)})


def test_the_baselines_are_scikit_learns():
    train, test = faces.load()
    peer = PCA(3).fit(train)
    loadings = peer.components_.T * peer.singular_values_ / 350**0.5
    ridge = Ridge(2 * train.var(axis=0).mean(), fit_intercept=False)
    scores = ridge.fit(loadings[:18], (test - peer.mean_)[:, :18].T).coef_
    expected = peer.mean_[18:] + scores @ loadings[18:].T
    assert_allclose(faces.pca(train, test, [(3, 2)])[0], expected)
    nearest = KNeighborsRegressor(1).fit(*np.hsplit(train, 2)).predict(test[:, :18])
    assert_array_equal(faces.baseline("Nearest neighbour", train, test), nearest)


@pytest.mark.parametrize("method", faces.BASELINES)
def test_no_baseline_looks_at_a_test_faces_bottom(method):
    train, test = faces.load()
    blind = faces.baseline(method, train, faces.top_halves(test))
    assert_array_equal(blind, faces.baseline(method, train, test))


def test_a_smaller_set_averages_blocks_of_the_same_faces(monkeypatch):
    monkeypatch.setitem(faces.SIZES, faces.SMALL, (3, 40))
    (train, test), small = faces.load(), faces.load(faces.SMALL)
    for large, own in zip((train[:40], test), small, strict=True):
        assert_allclose(own[:, 1], large[:, [2, 3, 8, 9]].mean(axis=1))


def test_the_pictures_are_of_the_network_that_is_scored():
    scores, _, pictures = perform(faces.run, faces.PICTURED)
    assert 3 < scores["rmse"] < 4 and scores["gain"] > 5 * scores["gain_se"]
    error = faces.rmse(pictures["bottoms"], faces.load()[1])
    assert error == pytest.approx(scores["rmse"], abs=0.05)
    shown = faces.load()[1][:8]
    halves = np.c_[pictures["tops"], pictures["bottoms"][:8]]
    errors = (pictures["wholes"] - shown).std(), (halves - shown).std()
    assert 0 < errors[0] < errors[1] < shown.std() / 2
    first = pictures["widths"][:, 0]
    assert len(first) == 60 and len(pictures["n_children"]) == first[-1]
    assert scores["width1"] == first[40:].mean() >= 3


def table(**metrics):
    rows = [
        (faces.FULL, method, 0, metric, value)
        for metric, values in metrics.items()
        for method, value in zip(STARTS, np.broadcast_to(values, 3), strict=True)
    ]
    rows += [(faces.FULL, "CIBP (one layer)", 1, metric, 0) for metric in metrics]
    return pd.DataFrame(
        rows, columns=["dataset", "method", "repeat", "metric", "value"]
    )


@pytest.mark.parametrize(
    ("first_widths", "sd", "expected"),
    [
        ([69, 70, 72], 10, "holds"),
        ([69, 70, 72], 1, "cannot tell"),  # Inside, but they have not met.
        ([19, 20, 22], 10, "fails"),
        ([190, 195, 200], 1, "fails"),  # Apart, but all far outside.
        ([27, 195, 220], 1, "cannot tell"),
    ],
)
def test_the_shape_is_judged_by_all_of_the_starts(first_widths, sd, expected):
    spreads = {f"{name}_sd": sd for name in SHAPE}
    results = table(depth=3, width1=first_widths, width2=70, width3=70, **spreads)
    assert verdict(shape_gains(results)) == expected


def test_every_start_must_beat_the_mean_face():
    assert verdict(completion_gains(table(gain=[9, 9, 9], gain_se=1))) == "holds"
    assert verdict(completion_gains(table(gain=[9, 9, 0], gain_se=1))) == "cannot tell"
