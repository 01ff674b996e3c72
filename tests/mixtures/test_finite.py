import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.mixtures import MAPGaussianMixture, VariationalGaussianMixture

X = np.random.default_rng(0).integers(0, 9, (60, 2)) + np.tile(
    [[0], [20], [0]], (20, 1)
)


@pytest.fixture(params=[VariationalGaussianMixture, MAPGaussianMixture])
def model(request):
    return request.param(4)


def test_constant_and_repeated_columns_keep_the_clusters():
    wide = np.column_stack([X, X[:, 0], np.full(len(X), 0.1)])
    assert_array_equal(VariationalGaussianMixture().fit_predict(wide), X[:, 0] > 10)


def test_an_outlier_goes_to_an_empty_component():
    model = VariationalGaussianMixture().fit(X)
    assert model.predict([[1e4, -1e4]]) == model.n_components_ == 2


def test_the_fitted_prior_gives_nearly_the_same_fit(model):
    rows = np.random.default_rng(0).normal(X, 2)
    again = clone(model.fit(rows)).set_params(prior=model.prior_, dof=model.dof_)
    assert_allclose(
        again.fit(rows).score_samples(rows), model.score_samples(rows), atol=0.03
    )


def test_running_out_of_steps_warns_the_caller(model):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        model.set_params(max_iter=1).fit(X)
    assert caught[0].filename == __file__
    assert not model.converged_


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, [[1, np.nan]], "only missing"),
        ({}, [[1, "a"], [2, 3]], "must hold numbers"),
        ({}, np.empty((0, 2)), "no rows"),
        ({}, X * 1e200, "Rescale"),
        ({}, np.ones((2, 301)), "past the limit"),
        ({"n_components": 10**9}, X, "past the limit"),
        ({"concentration": 0}, X, "concentration"),
        ({"prior": NormalInverseWishart([0], 1, 1, [[1]])}, X, "prior is for 1 col"),
        (
            {"prior": NormalInverseWishart([0, 0], 1, 2, 1e-30 * np.eye(2))},
            X[:, [0, 0]],
            "prior's scale",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_bad_input_is_named(model, options, data, message, assert_refused):
    assert_refused(model, message, data, **options)


def test_a_fit_holds_no_table_of_rows_by_components():
    rows = np.random.default_rng(0).normal(size=(50_000, 2))
    model = VariationalGaussianMixture(50, 1, 0).fit(rows[:10])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * rows[:, 0].nbytes


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("unit", [1e-130, 1, 1e130])
def test_a_row_too_far_to_square_goes_where_its_direction_leads(model, unit):
    direction = np.array([[1, -1], [1, 1], [0, -1]])
    expected = model.fit(X * unit).predict_proba(1e40 * unit * direction)
    for size in (1e200, 1e308):
        assert_allclose(model.predict_proba(size * direction), expected, atol=1e-9)
        assert not np.isnan(model.score_samples(size * direction)).any()
