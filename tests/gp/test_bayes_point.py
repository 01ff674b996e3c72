"""The Bayes point machine. test_estimators.py holds what all the estimators share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

from bayesnp.gp import BayesPointMachine, GPClassifier
from bayesnp.kernels import RBF, Constant, Linear

rng = np.random.default_rng(0)
X = rng.normal(size=(8, 3))
SIGNS = np.sign(X @ [1, -2, 0.5])
XOR = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), [0, 0, 1, 1]


@pytest.mark.parametrize("kernel", [Linear(), RBF(2.0, 5.0)], ids=repr)
def test_the_bayes_point_is_the_version_spaces_centre_of_mass(kernel):
    inputs = np.vstack([X, np.eye(3)])
    prior = np.random.default_rng(1).multivariate_normal(
        np.zeros(11), kernel(inputs), 400_000
    )
    inside = (prior[:, :8] * SIGNS > 0).all(axis=1)
    model = BayesPointMachine(kernel, noise=0).fit(X, SIGNS)
    mean, std = model.predict_latent(inputs)
    assert_allclose((mean - prior[inside].mean(axis=0)) / std, 0, atol=0.08)
    # EP is known to understate the spread of a cone.
    assert_allclose(std, prior[inside].std(axis=0), rtol=0.2)
    assert model.log_evidence_ == pytest.approx(np.log(inside.mean()), abs=0.1)
    votes = (prior[inside, 8:] > 0).mean(axis=0)
    assert_allclose(model.predict_proba(np.eye(3))[:, 1], votes, atol=0.05)


def test_orthogonal_rows_give_half_normals():
    model = BayesPointMachine(Linear(4.0), noise=0).fit(np.eye(2), [1, 0])
    mean, std = model.predict_latent(np.eye(2))
    assert_allclose(mean, 2 * np.sqrt(2 / np.pi) * np.array([1, -1]), rtol=1e-6)
    assert_allclose(std, 2 * np.sqrt(1 - 2 / np.pi), rtol=1e-6)
    assert model.log_evidence_ == pytest.approx(np.log(1 / 4))


def test_noise_gives_the_probit_classifier():
    ours = BayesPointMachine(RBF(1.0, 2.0), noise=0.5).fit(X, SIGNS)
    probit = GPClassifier(RBF(1.0, 8.0), optimize=False).fit(X, SIGNS)
    assert_allclose(ours.predict_proba(-X), probit.predict_proba(-X))
    assert ours.noise_ == pytest.approx(0.5)
    assert_allclose(ours.kernel_.theta, RBF(1.0, 2.0).theta)


def test_the_noise_is_learnt_and_the_kernel_only_if_asked():
    rng = np.random.default_rng(2)
    inputs = rng.normal(size=(300, 4))
    labels = inputs.sum(axis=1) + rng.normal(size=300) > 0
    model = BayesPointMachine(Linear()).fit(inputs, labels)
    assert model.noise_ == pytest.approx(1, rel=0.3)
    assert model.kernel_.variance == pytest.approx(1)
    fixed, learnt = (
        BayesPointMachine(RBF(0.5), 0.3, optimize).fit(inputs[:50], labels[:50])
        for optimize in (False, True)
    )
    assert learnt.log_evidence_ > fixed.log_evidence_ + 3
    assert learnt.noise_ == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [XOR, ([[0], [0], [1]], [0, 1, 1]), (rng.normal(size=(100, 2)), [0, 1] * 50)],
)
def test_classes_that_cannot_be_separated(inputs, labels):
    with pytest.raises(ValueError, match=r"cannot be separated.*noise=None"):
        BayesPointMachine(noise=0).fit(inputs, labels)
    assert_allclose(
        BayesPointMachine().fit(inputs, labels).predict_proba(inputs), 0.5, atol=0.2
    )


def test_a_kernel_separates_what_a_line_cannot():
    model = BayesPointMachine(RBF() + Constant(), noise=0).fit(*XOR)
    assert_array_equal(model.predict(XOR[0]), XOR[1])


def test_a_thin_margin_is_resolved():
    inputs = np.linspace(0, 1, 200)[:, None]
    labels = inputs[:, 0] > 0.3
    assert BayesPointMachine(noise=0).fit(inputs, labels).score(inputs, labels) == 1


def test_three_classes_each_have_their_noise():
    inputs, labels = load_iris(return_X_y=True)
    model = BayesPointMachine().fit(inputs[::2], labels[::2])
    assert model.score(inputs[1::2], labels[1::2]) > 0.85
    assert model.noise_[0] < model.noise_[1]
    assert model.predict_latent(inputs)[0].shape == (150, 3)
