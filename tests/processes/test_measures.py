"""The Dirichlet process, and the completely random measures."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from bayesnp.conjugate import DirichletCategorical
from bayesnp.processes import (
    BetaProcess,
    ChineseRestaurant,
    DirichletProcess,
    GammaProcess,
    Measure,
)


def follows(draws, distribution):
    return stats.kstest(draws, distribution.cdf).pvalue > 1e-4


def test_a_measure_counts_the_atom_at_the_point():
    measure = Measure(np.array([2.0, 0, 2]), np.array([1.0, 2, 4]))
    assert measure.cumulative([-1, 0, 1, 2]).tolist() == [0, 2, 2, 7]


@pytest.mark.parametrize("base", [stats.norm(1, 2), stats.poisson(2)])
@pytest.mark.parametrize("seen", [[], [0, 0, 1, 3, 5]])
def test_a_set_gets_a_beta_mass_from_the_dirichlet_process(base, seen, rng):
    process = DirichletProcess(3, base).posterior(seen[:2]).posterior(seen[2:])
    a = 3 * base.cdf(1) + sum(x <= 1 for x in seen)
    exact = stats.beta(a, 3 + len(seen) - a)
    masses = [process.sample(random_state=rng).cumulative(1) for _ in range(2000)]
    assert follows(masses, exact)
    assert process.mean_cdf(1) == pytest.approx(exact.mean())
    assert process.marginal([1]).concentration == pytest.approx(exact.args)


def test_sticks_break_by_beta_shares_until_the_tolerance(rng, has_mean):
    process = DirichletProcess(4)
    draws = [process.sample(tolerance=1e-3, random_state=rng)[1] for _ in range(2000)]
    assert follows([w[1] / (1 - w[0]) for w in draws], stats.beta(1, 4))
    assert has_mean([w @ w for w in draws], 1 / (1 + 4))
    assert has_mean([len(w) for w in draws], 1 + 4 * np.log(1e3))


@pytest.mark.parametrize("concentration", [1e-4, 1, 1e4])
def test_the_weights_sum_to_one(concentration):
    prior = DirichletProcess(concentration)
    for process in prior, prior.posterior([0.5]):
        atoms, weights = process.sample(random_state=0)
        assert atoms.shape == weights.shape and (weights >= 0).all()
        assert weights.sum() == pytest.approx(1)


def test_the_urn_gives_dirichlet_categorical_cells(rng, has_law):
    process = DirichletProcess(2, stats.uniform()).posterior([0.1, 0.1, 0.9])
    cells = DirichletCategorical([2 * 0.3 + 2, 2 * 0.7 + 1])
    distribution = {
        each: np.exp(cells.log_evidence(each)) for each in np.ndindex(2, 2, 2)
    }
    assert has_law(
        [tuple(process.sample_urn(3, rng) > 0.3) for _ in range(4000)], distribution
    )


def test_ties_in_the_urn_follow_the_restaurant(rng, has_law):
    process = DirichletProcess(2)
    draws = [tuple(pd.factorize(process.sample_urn(4, rng))[0]) for _ in range(3000)]
    distribution = {
        each: np.exp(ChineseRestaurant(2).log_probability(each)) for each in draws
    }
    assert has_law(draws, distribution)


# Far below α = 1, the beta law has much of its mass within the tolerance of an end.
@pytest.mark.parametrize("alpha", [1, 6])
def test_the_gamma_process_normalises_to_a_dirichlet_process(alpha, rng, has_mean):
    process = GammaProcess(alpha, rate=2)
    draws = [process.sample(random_state=rng) for _ in range(2000)]
    left, total = np.transpose([each.cumulative([0.7, 1]) for each in draws])
    assert follows(total, stats.gamma(alpha, scale=1 / 2))
    assert follows(left / total, stats.beta(0.7 * alpha, 0.3 * alpha))
    assert has_mean((left - 0.35 * alpha) * (total - left - 0.15 * alpha), 0)
    # The heaviest atom is below w if a Poisson(α E₁(2w)) count is zero.
    heaviest = np.array([each.weights[0] for each in draws])
    assert follows(np.exp(-alpha * special.exp1(2 * heaviest)), stats.uniform())


@pytest.mark.parametrize(("c", "d"), [(1, 0), (0.2, 0), (30, 0), (2, 0.3), (-0.2, 0.4)])
def test_the_beta_process_matches_its_intensity(c, d, rng, has_mean):
    process, edges = BetaProcess(3, c, discount=d), [0.01, 0.05, 0.15]
    draws = [process.sample(random_state=rng) for _ in range(1500)]
    left, total = np.transpose([each.cumulative([0.5, 1]) for each in draws])
    assert has_mean(total, 3) and has_mean((total - 3) ** 2, 3 * (1 - d) / (1 + c))
    assert has_mean((left - 1.5) * (total - left - 1.5), 0)
    weighted = stats.beta(1 - d, c + d)
    above = [3 * integrate.quad(lambda w: weighted.pdf(w) / w, e, 1)[0] for e in edges]
    assert has_mean([(w[:, None] > edges).sum(axis=0) for _, w in draws], above)


def test_the_tolerance_is_the_mean_share_left_out(rng, has_mean):
    process = BetaProcess(20, 2, discount=0.5)
    draws = [process.sample(tolerance=0.2, random_state=rng) for _ in range(500)]
    assert has_mean([each.weights.sum() for each in draws], 20 * 0.8)


def test_the_evidence_is_the_restaurant_times_the_base():
    x, base = [0.5, -1, 0.5, 2, 0.5, 2], stats.norm(1, 2)
    expected = ChineseRestaurant(3).log_probability(x) + base.logpdf([0.5, -1, 2]).sum()
    process = DirichletProcess(3, base)
    for n in range(7):
        rest = process.posterior(x[:n]).log_evidence(x[n:])
        assert process.log_evidence(x[:n]) + rest == pytest.approx(expected)


def test_a_discrete_base_has_the_evidence_of_a_dirichlet():
    base, x = stats.binom(3, 0.4), [0, 2, 2, 3]
    process = DirichletProcess(2, base).posterior([2, 1])
    finite = DirichletCategorical(2 * base.pmf(range(4))).posterior([2, 1])
    assert process.log_evidence(x) == pytest.approx(finite.log_evidence(x))
    assert process.log_evidence([0.5]) == -np.inf


def test_far_cells_keep_their_mass_in_both_tails():
    masses = DirichletProcess(2).marginal([-9, 9]).concentration
    assert masses[[0, 2]] / stats.norm.sf(9) == pytest.approx(2)
