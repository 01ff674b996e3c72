"""What every observation family must do. A new one is tested as soon as it exists."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.metrics import adjusted_rand_score

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.families import loops
from bayesnp.families.base import SCREEN_ROWS, Options
from bayesnp.families.choice import COLLAPSIBLE, FAMILIES, family_for
from bayesnp.families.gapped import Gapped
from bayesnp.mixtures import BayesianHierarchicalClustering, DirichletProcessMixture
from bayesnp.mixtures.blocks import Blocks
from bayesnp.sequences import FiniteHMM, InfiniteHMM
from bayesnp.sequences.hmm.priors import step_prior

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

BITS = np.array([[0, 1], [1, 1], [1, 0], [0, 1], [1, 1], [0, 0.0]])
COUNTS = BITS * [9, 4] + np.arange(6)[:, None]
FIRST, N_DRAWS = np.arange(6) == 0, 100_000
# SciPy's density of the rows X, given what a family says of its parameters.
PEERS = {
    "gaussian": lambda X, m, C: stats.multivariate_normal.logpdf(X, m[0], C[0]),
    "student": lambda X, m, C: stats.multivariate_t.logpdf(X, m[0], C[0], 3),
    "autoregressive": lambda X, b, A, C: np.r_[
        0,
        0,
        stats.multivariate_normal.logpdf(
            X[2:] - X[1:-1] @ A[0, 0].T - X[:-2] @ A[0, 1].T, b[0], C[0]
        ),
    ],
    "bernoulli": lambda X, p: stats.bernoulli.logpmf(X, p).sum(1),
    "categorical": lambda X, p: np.log(p[0, [0, 1], X.astype(int)]).sum(1),
    "poisson": lambda X, m: stats.poisson.logpmf(X, m).sum(1),
    "negative_binomial": lambda X, m, r: stats.nbinom.logpmf(X, r, r / (r + m)).sum(1),
}
each_family = pytest.mark.parametrize("name", FAMILIES)
each_conjugate = pytest.mark.parametrize("name", sorted({*FAMILIES} - {"student"}))


def given(name, rows_seen=6):
    """Return the family, its data and rows, and the statistics of the first few."""
    X = BITS if name == "bernoulli" else COUNTS
    family = family_for(name, X, None, Options(step_prior, order=2, dof=3))
    rows, shares = family.encode(X, FIRST), 1.0 * (np.arange(6) < rows_seen)[:, None]
    centre = family.mean_parameters(loops.empty_statistics(family, 1))
    return family, X, rows, loops.soft_statistics(family, centre, rows, shares)


def draw(family, statistics, n=N_DRAWS):
    many = statistics.take(np.zeros(n, int))
    return loops.posterior_draws(np.random.default_rng(0), family, many)


@each_family
def test_densities_are_scipys(name):
    family, X, rows, statistics = given(name)
    theta = draw(family, statistics, 1)
    expected = PEERS[name](X, *family.describe(theta).values())
    assert_allclose(loops.log_densities(family, theta, rows)[:, 0], expected)


@pytest.mark.parametrize("dof", [np.inf, 3.0])
@pytest.mark.parametrize("seen", [[0, 2], [1]])
def test_a_gaussians_gaps_are_integrated_out_averaged_over_and_drawn(dof, seen):
    prior = NormalInverseWishart([1, 2, 3], 1, 5, np.eye(3) + 1)
    family, x = Gapped.of(prior, np.zeros(3), 0, dof), np.full((1, 3), np.nan)
    theta, x[0, seen] = draw(family, loops.empty_statistics(family, 1), 1), 0.5
    ([m], [C]), rows = family.describe(theta).values(), family.encode(x)
    peer = stats.multivariate_t(m[seen], C[np.ix_(seen, seen)], dof)
    assert_allclose(loops.log_densities(family, theta, rows), peer.logpdf(x[:, seen]))

    rng, many = np.random.default_rng(0), np.zeros(N_DRAWS, np.int16)
    drawn = loops.augmented(rng, family, theta, rows[many], many)
    [sums] = loops.soft_statistics(family, theta, rows, np.ones((1, 1))).sums
    slopes = np.linalg.solve(C[np.ix_(seen, seen)], C[seen])
    assert_allclose(sums[0, 1:] / sums[0, 0], m + (0.5 - m[seen]) @ slopes)
    products = drawn[:, :, None] * drawn[:, None]
    assert (abs(products.mean(0) - sums) <= 4 * stats.sem(products) + 1e-9).all()


@each_conjugate
def test_marginals_and_expected_densities_are_means_over_draws(name):
    family, _, rows, before = given(name, 5)
    logs = loops.log_densities(family, draw(family, before), rows)
    marginals = [loops.log_marginals(family, s)[0] for s in (before, given(name)[3])]
    assert_allclose(logsumexp(logs[5], b=1 / N_DRAWS), np.diff(marginals), atol=0.05)
    assert_allclose(loops.log_marginals(family, before.times(0)), 0, atol=1e-9)
    theta = family.expected_parameters(before)
    expected = loops.log_densities(family, theta, rows)[:, 0]
    assert (abs(expected - logs.mean(axis=1)) <= 4 * stats.sem(logs, axis=1)).all()
    assert_allclose(family.log_likelihood(theta, before), expected[:5].sum())


@each_conjugate
def test_clusters_predict_and_update_as_their_marginals_say(name):
    (family, _, rows, before), after = given(name, 5), given(name)[3]
    marginals = np.ravel([loops.log_marginals(family, s) for s in (before, after)])
    cluster = loops.collapse(family, before)
    for inside in 0, 1, 0:
        log = family.log_predictive(cluster, 0, rows, 5, inside)
        assert_allclose(
            [log, *cluster.log_marginals], [*np.diff(marginals), marginals[inside]]
        )
        screen, marks = np.zeros((SCREEN_ROWS, 1)), np.zeros(1)
        family.write_screen(cluster, 0, 0.0, screen)
        family.screen_row(cluster, screen, rows, 5, log - 1e-9, marks)
        assert inside or marks[0] > 0 or name not in COLLAPSIBLE
        loops.move_row(family, cluster, 0, rows, 5, 1 - 2 * inside)


@pytest.mark.parametrize(
    "name",
    [
        # Each family compiles every sampler afresh, and these two are like others.
        pytest.param(
            name,
            marks=[pytest.mark.at_length]
            * (name in ("bernoulli", "negative_binomial")),
        )
        for name in FAMILIES
    ],
)
def test_every_model_finds_two_groups_that_the_family_simulates(name):
    rng = np.random.default_rng(0)
    # One autoregression could follow long runs, and symbols need them.
    truth = (
        rng.integers(2, size=200) if name == "autoregressive" else np.r_[:200] // 50 % 2
    )
    X = np.eye(2)[truth].repeat(4, axis=1) * (1 if name == "bernoulli" else 30)
    family = family_for(name, X, None, Options(step_prior, order=1, dof=9))
    rows, blank = family.encode(X, truth < 0), loops.empty_statistics(family, 2)
    groups = loops.soft_statistics(
        family, family.mean_parameters(blank), rows, np.eye(2)[truth]
    )
    past = np.roll(X, 1, axis=0)[:, None][:, : family.n_lags()]
    X = family.simulate(rng, family.mean_parameters(groups).take(truth), past)
    short = {"n_warmup": 30, "n_draws": 30, "n_chains": 1}
    steps = X[:, :1] if name in ("categorical", "autoregressive") else X
    found = [
        InfiniteHMM(name, **short).fit(steps).states_,
        FiniteHMM(2, name).fit(steps).states_,
    ]
    if name in COLLAPSIBLE:
        found.append(DirichletProcessMixture(family=name, **short).fit_predict(X))
        found.append(BayesianHierarchicalClustering(family=name).fit_predict(X))
    assert min(adjusted_rand_score(truth, labels) for labels in found) > 0.8


@pytest.mark.parametrize("r", [0.7, 8])
def test_the_negative_binomials_dispersion_is_that_within_groups(r):
    rng, means = np.random.default_rng(0), np.repeat([3.0, 200.0], 300)[:, None]
    X = rng.negative_binomial(r, r / (r + means)).astype(float)
    assert 0.5 < family_for("negative_binomial", X, None, Options()).r / r < 2


@pytest.mark.parametrize("name", sorted({*COLLAPSIBLE} - {"gaussian"}))
def test_a_gap_in_an_independent_column_is_left_out(name):
    X = (BITS if name == "bernoulli" else COUNTS).copy()
    blocks = Blocks(X, [name] * 2, None, None)
    [family], one = blocks.families(np.array([0.5, -1])), np.zeros(6, np.intp)

    def log_marginal(table):
        rows = family.encode(table)
        statistics = loops.label_statistics(family, rows, one[: len(rows)], 1)
        return loops.log_marginals(family, statistics)[0]

    X[[1, 5], 0] = X[2, 1] = np.nan
    first, second = X * [1, np.nan], X * [np.nan, 1]
    apart = log_marginal(first[[0, 2, 3, 4]]) + log_marginal(second[[0, 1, 3, 4, 5]])
    assert_allclose(log_marginal(X), apart)
    cluster = loops.cluster_rows(family, rows := family.encode(X), one, 0)
    log = family.log_predictive(cluster, 0, rows, 5, 1)
    assert_allclose(log, log_marginal(X) - log_marginal(X[:5]), 1e-6)


@pytest.mark.parametrize("name", sorted({*COLLAPSIBLE} - {"gaussian"}))
def test_a_priors_strength_is_drawn_from_its_posterior_and_optimised(name):
    X = np.repeat(BITS if name == "bernoulli" else COUNTS, 3, axis=0)[:, :1]
    [hyperprior] = Blocks(X, [name], None, None).hyperpriors
    rng = np.random.default_rng(0)
    rows = hyperprior.base.encode(X)
    groups = loops.label_statistics(hyperprior.base, rows, np.arange(18) // 3, 6)
    grid, h, draws = np.linspace(-9, 9, 181), np.zeros(1), []
    logs = [loops.log_marginals(hyperprior.family([x]), groups).sum() for x in grid]
    weights = softmax(logs + stats.norm.logpdf(grid, 0, 2))
    for _ in range(3000):
        hyperprior.resample(rng, groups, h)
        draws.append(h[0])
    expected = weights @ grid, np.sqrt(np.cov(grid, aweights=weights, bias=True))
    assert_allclose([np.mean(draws), np.std(draws)], expected, atol=0.2)
    for _ in range(10):
        hyperprior.optimise(groups, h)
    assert h[0] == pytest.approx(grid[weights.argmax()], abs=0.1)
