import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayesnp.datasets import make_block_images
from bayesnp.features import LinearGaussianIBP
from bayesnp.features.linear import model as module

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*(sample_more|All 3 feat)")

X, Z, BLOCKS = make_block_images(80, 0.3, 0)
QUICK = LinearGaussianIBP(n_warmup=100, n_draws=30, n_chains=1)
each_method = pytest.mark.parametrize("model", module.METHODS, indirect=True)


@pytest.fixture(params=["gibbs", "variational"])
def model(request):
    return clone(QUICK).set_params(inference=request.param)


def has_the_blocks(model, tolerance=0.5):
    if model.n_components_ != 4:
        return False
    gaps = abs(model.components_[:, None] - BLOCKS).max(axis=2)
    return gaps.min(axis=0).max() < tolerance


@each_method
def test_it_finds_the_blocks_and_decodes_new_images(model):
    assert has_the_blocks(model.fit(X))
    order = (model.components_ @ BLOCKS.T).argmax(axis=0)
    assert (model.assignments_[:, order] == Z).mean() > 0.99
    assert model.noise_ == pytest.approx(0.3, rel=0.05)
    new, truth, _ = make_block_images(50, 0.3, 1)
    probabilities = model.transform(new)
    assert abs(probabilities[:, order] - truth).mean() < 0.01
    assert (model.inverse_transform(probabilities) - truth @ BLOCKS).std() < 0.1
    assert len(model.get_feature_names_out()) == 4


def test_images_with_no_noise():
    model = clone(QUICK).set_params(n_warmup=300).fit(Z @ BLOCKS)
    assert has_the_blocks(model, 1e-3)


def test_many_rows_start_from_a_pilot_run():
    many = make_block_images(3000, 0.1, 0)[0]
    assert has_the_blocks(clone(QUICK).set_params(n_warmup=5).fit(many), 0.05)


def test_a_rare_feature_keeps_its_sign(model):
    rng = np.random.default_rng(0)
    has = np.arange(100) < 15
    model.fit(rng.normal(-3.0 * has[:, None], size=(100, 10)))
    assert_array_equal(model.assignments_[:, 0], has)
    assert model.components_[0].mean() == pytest.approx(-3, abs=0.3)


@each_method
def test_pure_noise_has_no_features(model):
    model.fit(np.random.default_rng(0).normal(5, 2, (100, 36)))
    assert model.components_.shape == (0, 36) and model.transform(X).shape == (80, 0)
    assert model.noise_ == pytest.approx(2, rel=0.05)
    assert_allclose(model.inverse_transform(np.ones((1, 0))), 5, atol=0.8)


@each_method
def test_gaps_are_filled_from_the_features(model):
    gaps = np.random.default_rng(0).random(X.shape) < 0.3
    gaps[0] = True
    assert has_the_blocks(model.set_params(n_draws=150).fit(np.where(gaps, np.nan, X)))
    assert (model.reconstruction_ - Z @ BLOCKS)[1:][gaps[1:]].std() < 0.2
    # Filling with means would make the noise look larger.
    assert model.noise_ == pytest.approx(0.3, rel=0.06)
    assert_allclose(model.reconstruction_[0], X.mean(axis=0), atol=0.3)
    shares = model.assignments_.sum(axis=0) / 81
    assert_allclose(model.transform(np.full((1, 36), np.nan))[0], shares)


def test_units_only_shift_and_rescale_the_answers(model):
    shift = 1e9 * np.arange(36)
    plain, moved = clone(model).fit(X), model.fit(1e3 * X + shift)
    assert_array_equal(moved.assignments_, plain.assignments_)
    assert_allclose(moved.components_ / 1e3, plain.components_, atol=1e-5)
    assert_allclose(
        (moved.reconstruction_ - shift) / 1e3, plain.reconstruction_, 0, 1e-5
    )
    assert_allclose(moved.transform(1e3 * X + shift), plain.transform(X), atol=1e-4)


def test_fixed_hyperparameters_are_in_the_datas_units(model):
    model.set_params(mass=2, noise=3, weight_scale=5).fit(10 * X)
    assert [model.mass_, model.noise_, model.weight_scale_] == pytest.approx([2, 3, 5])


@pytest.mark.parametrize("rows", [[[1.0, 2.0]], [[1.0, 2.0]] * 10])
def test_rows_with_no_spread(model, rows):
    assert_allclose(model.fit(rows).reconstruction_, rows, atol=0.02)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b": np.nan}), {}, "column 'b' has only missing"),
        ([[1, np.inf]], {}, "infinity"),
        (np.empty((0, 3)), {}, "no rows"),
        (1e200 * X, {}, "Rescale"),
        (X, {"noise": 0}, "noise must be at least"),
        (X, {"mass": np.nan}, "mass must be at least"),
        (X, {"max_features": 10**6}, "max_features"),
    ],
)
def test_bad_input_is_named(rows, options, message, assert_refused):
    assert_refused(LinearGaussianIBP(), message, rows, **options)


def test_too_few_slots_give_a_warning(model):
    with pytest.warns(ConvergenceWarning, match="Raise max_features"):
        assert model.set_params(max_features=2).fit(X).n_components_ == 2
