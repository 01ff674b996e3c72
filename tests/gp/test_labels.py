from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris

from bayesnp.gp import (
    BayesPointMachine,
    GPClassifier,
    InformativeVectorMachine,
    SparseGPClassifier,
)
from bayesnp.gp.inference.ep import expectation_propagation
from bayesnp.gp.priors.classes import ClassPrior
from bayesnp.gp.priors.dense import DensePrior
from bayesnp.kernels import RBF
from bayesnp.likelihoods.multinomial_probit import MultinomialProbit

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 2))
CODES = (X[:, 0] + rng.normal(size=40) > 0).astype(int)


@pytest.fixture(
    params=[
        GPClassifier(),
        GPClassifier(inference="laplace"),
        SparseGPClassifier(4, max_iter=15),
        InformativeVectorMachine(20, n_rounds=3),
        BayesPointMachine(),
    ],
    ids=repr,
)
def model(request):
    return clone(request.param)


@pytest.mark.parametrize(
    ("names", "dtype"),
    [
        ([-1, 1], int),
        ([1, 2], "Int64"),
        ([2, 1], object),
        ([-0.5, 0.5], float),
        ([False, True], bool),
        (["well", "ill"], "string"),
        ([pd.Interval(0, 1), pd.Interval(1, 2)], "category"),
        (["$a", "<b>"], "category"),
    ],
)
def test_any_labels_give_the_same_predictions(model, names, dtype):
    labels = pd.Series([names[code] for code in CODES], dtype=dtype)
    plain, named = clone(model).fit(X, CODES), model.fit(X, labels)
    assert_allclose(named.log_predictive(X, labels), plain.log_predictive(X, CODES))
    assert named.score(X, labels) == np.mean(plain.predict(X) == CODES)
    assert named.predict(X).tolist() == [names[code] for code in plain.predict(X)]


def test_a_single_class_is_an_error_that_says_so(model):
    with pytest.raises(ValueError, match="only one class, yes"):
        model.fit(X, ["yes"] * 40)


def test_an_unseen_label_is_named(model):
    with pytest.raises(ValueError, match="label 7"):
        model.fit(X, CODES).log_predictive(X[:2], [1, 7])


@pytest.mark.parametrize("Model", [GPClassifier, SparseGPClassifier])
def test_many_classes_have_one_joint_posterior(Model):
    """The oracle keeps the draws from the prior that give the labels."""
    inputs, labels, kernel = np.array([[0], [1], [2.5], [0.5]]), [0, 1, 2], RBF(1, 3)
    f = np.random.default_rng(0).multivariate_normal(
        [0] * 4, kernel(inputs), (500_000, 3)
    )
    winners = (f + np.random.default_rng(1).normal(size=f.shape)).argmax(axis=1)
    kept = winners[(winners[:, :3] == labels).all(axis=1), 3]
    model = Model(kernel=kernel, optimize=False).fit(inputs[:3], labels)
    assert_allclose(model.log_evidence_, np.log(len(kept) / len(f)), atol=0.1)
    assert_allclose(
        model.predict_proba(inputs[3:])[0], np.bincount(kept) / len(kept), atol=0.02
    )
    assert model.predict_latent(inputs)[0].shape == (4, 3) and len(model.kernel_) == 3


def test_the_joint_evidence_has_the_right_gradient(finite_differences):
    y, likelihood = np.eye(3)[np.arange(12) % 3].T.ravel(), MultinomialProbit(3)
    prior = ClassPrior(DensePrior(RBF([1, 2], 3), X[:12]), 3)
    fit = partial(expectation_propagation, likelihood, y, tol=1e-14)
    expected = finite_differences(
        lambda x: fit(prior.at(x)).log_evidence, prior.point, 1e-3
    )
    assert_allclose(fit(prior).gradient(), expected, atol=1e-3)


def test_a_default_fit_tells_three_species_apart():
    inputs, species = load_iris(return_X_y=True)
    model = GPClassifier().fit(inputs[::3], species[::3])
    assert model.log_predictive(inputs[1::3], species[1::3]).mean() > -0.25


@pytest.mark.parametrize(
    "model",
    [
        GPClassifier(inference="laplace"),
        InformativeVectorMachine(20),
        BayesPointMachine(),
    ],
    ids=repr,
)
def test_other_methods_normalise_fits_of_one_against_the_rest(model):
    inputs, species = (part[::3] for part in load_iris(return_X_y=True))
    apart = [clone(model).fit(inputs, species == k) for k in range(3)]
    scores = np.column_stack([each.predict_proba(inputs)[:, 1] for each in apart])

    proba = model.fit(inputs, species).predict_proba(inputs)
    assert_allclose(proba, scores / scores.sum(axis=1, keepdims=True))
    assert_allclose(model.log_evidence_, sum(each.log_evidence_ for each in apart))
    assert_array_equal(model.kernel_[2].theta, apart[2].kernel_.theta)
    assert model.score(inputs, species) > 0.9
