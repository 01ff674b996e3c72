"""Each family against quadrature, SciPy's distributions and the chain rule."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from bayesnp.conjugate import (
    BetaBernoulli,
    BetaNegativeBinomial,
    DirichletCategorical,
    GammaPoisson,
    NormalInverseWishart,
    NormalNormal,
)
from bayesnp.numerics.draws import fill_log_dirichlet

SCALE = np.array([[2.0, 0.6], [0.6, 1.0]])
NIW = NormalInverseWishart([1, -1], 0.7, 6.5, SCALE)
FAMILIES = [
    BetaBernoulli(2, 0.7),
    DirichletCategorical([0.5, 2, 1]),
    GammaPoisson(3, 0.8),
    NormalNormal(1, 2, 0.5),
    NIW,
    BetaNegativeBinomial(6, 2, 1.5),
]
every_family = pytest.mark.parametrize(
    "prior", FAMILIES, ids=lambda f: type(f).__name__
)


@every_family
def test_data_add_to_eta_and_nu(prior):
    x = prior.simulate(1, 9, 0)[0]
    after = prior.posterior(x)
    assert after.eta == pytest.approx(prior.eta + 9)
    assert_allclose(after.nu, prior.nu + prior.statistics(x))


@every_family
def test_the_evidence_is_a_product_of_predictions(prior):
    x = prior.simulate(1, 9, 0)[0]
    steps = [prior.posterior(x[:n]).log_predictive(x[n : n + 1]) for n in range(9)]
    assert prior.log_evidence(x) == pytest.approx(np.sum(steps))
    assert prior.log_evidence([]) == 0
    assert prior.log_predictive([]).shape == (0,)


@pytest.mark.parametrize(
    ("prior", "belief", "likelihood", "x"),
    [
        (FAMILIES[0], stats.beta(2, 0.7), stats.bernoulli.pmf, [1, 0, 0, 1, 1]),
        (FAMILIES[2], stats.gamma(3, scale=1.25), stats.poisson.pmf, [0, 4, 2]),
        (
            FAMILIES[5],
            stats.beta(6, 2),
            lambda x, p: stats.nbinom.pmf(x, 1.5, p),
            [0, 3],
        ),
        (FAMILIES[3], stats.norm(1, 2), lambda x, m: stats.norm.pdf(x, m, 0.5), [0, 1]),
    ],
)
def test_evidence_and_draws_match_scipy(prior, belief, likelihood, x):
    exact, _ = integrate.quad(
        lambda theta: belief.pdf(theta) * likelihood(x, theta).prod(), *belief.support()
    )
    assert prior.log_evidence(x) == pytest.approx(np.log(exact), abs=1e-6)
    assert stats.kstest(prior.sample(5000, 0), belief.cdf).pvalue > 1e-3


def test_categorical_evidence_is_one_ordering_of_a_dirichlet_multinomial():
    counts = stats.dirichlet_multinomial.logpmf([2, 0, 1], [0.5, 2, 1], 3)
    assert FAMILIES[1].log_evidence([0, 2, 0]) == pytest.approx(counts - np.log(3))


def test_niw_satisfies_bayes_rule_at_any_parameters():
    x = NIW.simulate(1, 7, 0)[0]
    mean = [0.3, 0.2]
    cov = np.array([[1, -0.2], [-0.2, 3]])

    def log_belief(b):
        normal = stats.multivariate_normal.logpdf(mean, b.mean, cov / b.strength)
        return normal + stats.invwishart.logpdf(cov, b.dof, b.scale)

    joint = stats.multivariate_normal.logpdf(x, mean, cov).sum() + log_belief(NIW)
    assert joint - log_belief(NIW.posterior(x)) == pytest.approx(NIW.log_evidence(x))


def test_niw_draws_match_scipy_and_the_predictive():
    means, covariances = NIW.sample(4000, 0)
    peer = stats.invwishart.rvs(6.5, SCALE, 4000, random_state=1)
    for i, j in [(0, 0), (0, 1), (1, 1)]:
        assert stats.ks_2samp(covariances[:, i, j], peer[:, i, j]).pvalue > 1e-3
    whitened = (means[:, 1] + 1) / np.sqrt(covariances[:, 1, 1] / 0.7)
    assert stats.kstest(whitened, "norm").pvalue > 1e-3
    width = np.sqrt(SCALE.sum() * (1 + 1 / 0.7) / 5.5)
    totals = NIW.simulate(4000, 1, 0).sum(axis=(1, 2))
    assert stats.kstest(totals, stats.t(5.5, 0, width).cdf).pvalue > 1e-3


@pytest.mark.parametrize("prior", FAMILIES[:3] + FAMILIES[5:], ids=repr)
def test_simulated_pairs_occur_as_often_as_their_evidence_says(prior):
    pairs = prior.simulate(20_000, 2, 0)
    for pair in ([0, 0], [0, 1], [1, 1]):
        hits, probability = (pairs == pair).all(axis=1).sum(), prior.log_evidence(pair)
        assert stats.binomtest(hits, 20_000, np.exp(probability)).pvalue > 1e-3


def test_simulated_normals_share_their_mean():
    covariance = np.cov(FAMILIES[3].simulate(50_000, 2, 0).T)
    assert_allclose(covariance, [[4.25, 4], [4, 4.25]], atol=0.1)


def test_tiny_concentrations_give_finite_draws():
    draws = DirichletCategorical([1e-4, 1e-4, 2e-4]).sample(20_000, 0)
    assert_allclose(draws.sum(axis=1), 1)
    assert_allclose(draws.mean(axis=0), [0.25, 0.25, 0.5], atol=0.015)
    assert BetaBernoulli(1e-4, 1e-4).sample(20_000, 0).mean() == pytest.approx(
        0.5, 0.03
    )


@pytest.mark.parametrize("alpha", [[1e-4, 3e-4], [0.3, 5.0]])
def test_log_draws_have_the_digamma_mean(alpha):
    rng, logs = np.random.default_rng(0), np.tile(alpha, (40_000, 1))
    for row in logs:
        fill_log_dirichlet(rng, row)
    exact = special.digamma(alpha) - special.digamma(sum(alpha))
    assert (abs(logs.mean(axis=0) - exact) < 4 * stats.sem(logs)).all()


def test_an_offset_costs_no_digits():
    assert GammaPoisson(1, 1).posterior([2e9]) == GammaPoisson(2e9 + 1, 2)
    x = np.array([[0.0, 1], [2, 1], [1, 4]])
    far = dataclasses.replace(NIW, mean=NIW.mean + 1.7e9)
    assert far.log_evidence(x + 1.7e9) == pytest.approx(NIW.log_evidence(x))
    near = NormalNormal(0).log_evidence(x[:, 0])
    assert NormalNormal(1.7e9).log_evidence(x[:, 0] + 1.7e9) == pytest.approx(near)


@every_family
def test_pandas_and_pickles_change_nothing(prior):
    x = prior.simulate(1, 5, 0)[0]
    copy = pickle.loads(pickle.dumps(prior))
    assert_array_equal(copy.log_predictive(pd.DataFrame(x)), prior.log_predictive(x))


def test_a_belief_cannot_be_changed():
    counts = np.ones(3)
    prior = DirichletCategorical(counts)
    counts[0] = 5
    assert prior.eta == 3
    with pytest.raises(ValueError, match="read-only"):
        prior.nu[0] = 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        prior.concentration = counts


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BetaBernoulli(0, 1), "a must be above 0"),
        (lambda: GammaPoisson(np.nan), "shape has NaN"),
        (lambda: DirichletCategorical(1), "must be a vector"),
        (lambda: dataclasses.replace(NIW, dof=1), "dof must be above 1"),
        (lambda: dataclasses.replace(NIW, scale=-SCALE), "positive definite"),
        (lambda: dataclasses.replace(NIW, scale=np.tril(SCALE)), "symmetric"),
        (lambda: dataclasses.replace(NIW, scale=np.eye(3)), r"shape \(2, 2\)"),
        (lambda: NIW.posterior([1, 2]), r"shape \(n, 2\)"),
        (lambda: FAMILIES[0].posterior([1, -1]), "0 to 1, but has -1 at row 1"),
        (lambda: FAMILIES[0].posterior(["heads"]), "x must hold numbers"),
        (lambda: FAMILIES[1].log_predictive([4]), "0 to 2"),
        (lambda: FAMILIES[2].log_evidence([1.5]), "whole numbers"),
        (lambda: FAMILIES[3].posterior([np.inf]), "x has NaN or infinity"),
        (lambda: FAMILIES[3].posterior(SCALE), r"shape \(n,\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
