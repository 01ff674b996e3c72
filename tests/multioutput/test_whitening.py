"""The low-rank form of exact inference, against Cholesky's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesnp.multioutput import exact
from bayesnp.multioutput.convolved.prior import ConvolvedPrior
from bayesnp.multioutput.whitening import LowRank, Triangular, low_rank


@pytest.mark.parametrize("unknown_means", [False, True])
@pytest.mark.parametrize("size", [0.0, 1.0])
def test_many_outputs_get_the_same_posterior_at_a_low_rank(
    unknown_means, size, monkeypatch
):
    rng, X = np.random.default_rng(0), np.arange(8.0)[:, None]
    Y = np.where(rng.random((8, 30)) < 0.1, np.nan, rng.normal(size=(8, 30)))
    blur, mixing = rng.uniform(0, 0.5, (1, 30, 1)), size * rng.normal(size=(1, 30))
    prior, noise = (
        ConvolvedPrior(np.ones((1, 1)), blur, mixing),
        rng.uniform(0.1, 1, 30),
    )
    found = []
    for many, form in (10, LowRank), (100, Triangular):
        monkeypatch.setattr(exact, "_MANY_OUTPUTS", many)
        fit = exact.ExactPosterior(prior, noise, X, Y, unknown_means)
        assert isinstance(fit._whiten, form)
        parts = *fit.gradient(), *fit.joint_moments(X + 0.5), *fit.precisions()
        found.append([fit.log_evidence, *parts])
    for quick, plain in zip(*found, strict=True):
        assert_allclose(quick, plain, rtol=1e-6, atol=1e-6)


def test_a_full_rank_is_left_to_cholesky():
    assert low_rank(np.eye(50), np.ones(50)) is None
