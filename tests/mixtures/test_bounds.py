"""The two deterministic approximations of the Dirichlet process mixture."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.cluster import hierarchy
from scipy.special import gammaln, logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import cluster_rows
from bayesnp.mixtures import BayesianHierarchicalClustering, DirichletProcessMixture
from bayesnp.mixtures.bhc.agglomeration import agglomerate
from bayesnp.mixtures.concentration import Grid
from bayesnp.mixtures.finite.weights import StickWeights
from bayesnp.processes import PitmanYor

gaussian_only = pytest.mark.parametrize("six", ["gaussian"], indirect=True)
TRUTH = np.arange(400) % 4
X = np.random.default_rng(0).normal(size=(400, 2)) + 9 * np.c_[TRUTH % 2, TRUTH // 2]


def variational(discount=0.0, **options):
    return DirichletProcessMixture(discount, inference="variational", **options)


@pytest.mark.parametrize(("d", "alpha"), list(product([0, 0.5, None], [None, 3])))
def test_the_variational_bound_never_falls(d, alpha):
    model = variational(d, concentration=alpha).fit(X)
    assert len(model.lower_bounds_) > 3
    assert np.diff(model.lower_bounds_).min() > -1e-8
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert_allclose(model.coclustering(), TRUTH[:, None] == TRUTH, atol=0.05)


@gaussian_only
@pytest.mark.parametrize("d", [0, 0.5])
def test_the_variational_bound_is_below_the_evidence(six, d):
    model = variational(d, concentration=0.7, prior=six.prior).fit(six.X)
    assert model.lower_bound_ < logsumexp(six.log_joints(0.7, d))


def test_with_certain_labels_the_bound_is_their_joint_probability():
    prior, alpha, d = NormalInverseWishart([0], 1e-4, 30, [[30]]), 0.7, 0.2
    rows = np.array([[-99.0], [-101], [-100], [100], [102]])
    model = variational(d, concentration=alpha, prior=prior).fit(rows)
    # The partition's probability, times that of a size-biased order of its clusters.
    expected = PitmanYor(d, alpha).log_probability([0, 0, 0, 1, 1])
    expected += np.log((3 - d) / (5 + alpha) * (2 - d) / (2 + alpha + d))
    expected += prior.log_evidence(rows[:3]) + prior.log_evidence(rows[3:])
    assert model.lower_bound_ == pytest.approx(expected, abs=1e-6)


def test_the_sticks_posterior_matches_importance_sampling():
    rng, counts, d = np.random.default_rng(0), np.array([0.5, 2.0, 1.2]), 0.2
    sticks = StickWeights(
        Grid(np.array([0.5, 2]), np.full(2, d), np.log([0.3, 0.7])), counts
    )
    alphas = rng.choice([0.5, 2], (200_000, 1), p=[0.3, 0.7])
    breaks = rng.beta(1 - d, alphas + d * np.arange(1, 4))
    left = np.cumprod(np.c_[np.ones(len(alphas)), 1 - breaks[:, :2]], axis=1)
    pieces = (breaks * left)[:, [2, 0, 1]]
    weights = (pieces**counts).prod(axis=1)
    assert sticks.log_evidence == pytest.approx(np.log(weights.mean()), abs=0.02)
    assert_allclose(sticks.mean(), np.average(pieces, 0, weights), rtol=0.02)
    assert_allclose(
        sticks.expected_logs(), np.average(np.log(pieces), 0, weights), 0.02
    )
    assert_allclose(sticks.mean_concentration(), np.average(alphas.T, 1, weights), 0.02)


def test_a_truncation_that_binds_warns_the_caller():
    with pytest.warns(ConvergenceWarning, match="Raise max_clusters") as caught:
        variational(max_clusters=4).fit(X)
    assert caught[0].filename == __file__


def nodes_of(linkage):
    nodes = [frozenset([i]) for i in range(len(linkage) + 1)]
    for a, b in linkage[:, :2].astype(int):
        nodes.append(nodes[a] | nodes[b])
    return nodes


def test_the_tree_sums_exactly_over_the_partitions_that_cut_it(six):
    model = BayesianHierarchicalClustering(0.8, family=six.family, prior=six.prior)
    nodes, z = nodes_of(model.fit(six.X).linkage_), np.array(six.partitions)
    cuts = [all(set(np.flatnonzero(each == k)) in nodes for k in each) for each in z]
    log_joints = np.where(cuts, six.log_joints(0.8), -np.inf)
    assert model.lower_bound_ == pytest.approx(logsumexp(log_joints))
    new = six.X[:, ::-1]
    assert_allclose(model.score_samples(new), six.density(log_joints, 0.8, 0, new))
    whole = [softmax(log_joints) @ (np.ptp(z[:, [*n]], axis=1) == 0) for n in nodes[6:]]
    assert_allclose(np.exp(-model.linkage_[:, 2]), whole)


@pytest.mark.parametrize("by_posterior", [True, False])
def test_the_merges_are_those_of_a_search_over_all_pairs(by_posterior):
    rows, prior = X[:25], NormalInverseWishart([4, 4], 0.1, 4, np.eye(2))

    @cache
    def whole(node):
        log_prior = np.log(2) + gammaln(len(node))
        return by_posterior * log_prior + prior.log_evidence(rows[[*node]])

    totals = {frozenset([i]): whole(frozenset([i])) for i in range(len(rows))}
    nodes = set(totals)
    while len(totals) > 1:
        a, b = max(
            combinations(totals, 2),
            key=lambda ab: whole(ab[0] | ab[1]) - totals[ab[0]] - totals[ab[1]],
        )
        apart = totals.pop(a) + totals.pop(b)
        totals[a | b] = np.logaddexp(whole(a | b), apart if by_posterior else -np.inf)
        nodes.add(a | b)
    rows = (family := Gaussian.of(prior, prior.mean)).encode(rows)
    clusters = cluster_rows(family, rows, np.arange(25), 26)
    assert (
        set(nodes_of(agglomerate(family, rows, clusters, 2.0, by_posterior))) == nodes
    )


@pytest.mark.parametrize("n", [100, 400])
def test_no_subtree_snowballs_through_its_neighbour(n):
    counts = np.random.default_rng(0).negative_binomial(5, [1 / 3, 1 / 13] * n)
    labels = BayesianHierarchicalClustering(family="negative_binomial").fit_predict(
        counts[:, None]
    )
    assert adjusted_rand_score([0, 1] * n, labels) > 0.7


def test_the_trees_concentration_is_integrated_out():
    alphas = np.linspace(0, 12, 241)[1:]
    rows = X[:12]
    prior = NormalInverseWishart([4, 4], 0.1, 4, np.eye(2))
    model = BayesianHierarchicalClustering(prior=prior).fit(rows)
    nodes = nodes_of(model.linkage_)
    totals = [
        np.log(alphas) + gammaln(len(n)) + prior.log_evidence(rows[[*n]]) for n in nodes
    ]
    for node, (a, b) in enumerate(model.linkage_[:, :2].astype(int), len(rows)):
        totals[node] = np.logaddexp(totals[node], totals[a] + totals[b])
    logs = totals[-1] + gammaln(alphas) - gammaln(alphas + len(rows)) - alphas
    assert model.concentration_ == pytest.approx(softmax(logs) @ alphas, rel=0.03)
    assert model.lower_bound_ == pytest.approx(logsumexp(logs, b=0.05), abs=0.03)


def test_scipy_takes_the_linkage():
    model = BayesianHierarchicalClustering().fit(X)
    assert hierarchy.is_valid_linkage(model.linkage_, throw=True)
    assert hierarchy.is_monotonic(model.linkage_)
    assert_array_equal(
        model.linkage_[:, 3], [*map(len, nodes_of(model.linkage_)[400:])]
    )
    assert adjusted_rand_score(TRUTH, model.labels_) == 1
    assert adjusted_rand_score(TRUTH, hierarchy.cut_tree(model.linkage_, 4)[:, 0]) == 1


def test_too_many_rows_for_a_tree_are_refused():
    with pytest.raises(ValueError, match=r"limit is 10,000\. Use DirichletProcess"):
        BayesianHierarchicalClustering().fit(np.arange(10_001)[:, None])


def test_the_trees_bound_with_heavy_tails_is_just_below_the_evidence():
    prior, x = NormalInverseWishart([0], 1, 40, [[40]]), np.array([0.3, 2.5])
    means, variances = map(np.ravel, prior.sample(200_000, 0))
    densities = stats.t.pdf(x[:, None], 4, means, variances**0.5)
    exact = np.log((densities.prod(0).mean() + densities.mean(1).prod()) / 2)
    model = BayesianHierarchicalClustering(1, dof=4, prior=prior).fit(x[:, None])
    assert 0 < exact - model.lower_bound_ < 0.4
