"""The collapsed sampler leaves the posterior invariant, and finds it."""

from collections import Counter
from functools import cache, partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad_vec
from scipy.special import betaln, logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.families.base import Options
from bayesnp.families.choice import family_for
from bayesnp.families.gaussian import Gaussian
from bayesnp.families.loops import cluster_rows
from bayesnp.inference.summaries.partitions import canonical_labels
from bayesnp.mixtures import DirichletProcessMixture
from bayesnp.mixtures.blocks import Blocks
from bayesnp.mixtures.dp import sampler
from bayesnp.mixtures.dp.gibbs import SCRATCH_ROWS, gibbs
from bayesnp.mixtures.dp.layout import as_model, as_rows
from bayesnp.mixtures.dp.sampler import State
from bayesnp.mixtures.dp.split_merge import split_merge
from bayesnp.mixtures.seeding import Points
from bayesnp.processes import PitmanYor

gaussian_only = pytest.mark.parametrize("six", ["gaussian"], indirect=True)


NIW = NormalInverseWishart(np.zeros(2), 0.3, 4, np.eye(2))
FAMILY = Gaussian.of(NIW, NIW.mean)
NO_OUTLIERS = np.full(6, -np.inf)


def sweeps(rng, family, rows, *others, backgrounds=NO_OUTLIERS):
    for _ in range(3):
        scratch = np.zeros((SCRATCH_ROWS, 13))
        assert gibbs(rng, family, rows, backgrounds, *others, 0, scratch) == 6


def splits_and_merges(rng, family, rows, *others):
    for _ in range(40):
        split_merge(rng, family, rows, np.arange(6), *others, np.empty((2, 7), np.intp))


def pearson(seen, log_joints):
    """Test counts of nearly independent draws against a posterior on the same keys."""
    counts = np.array([seen[each] for each in log_joints])
    expected = counts.sum() * softmax([*log_joints.values()])
    bins = np.unique(
        (expected > 10) * np.arange(1, len(counts) + 1), return_inverse=True
    )[1]
    return stats.chisquare(np.bincount(bins, counts), np.bincount(bins, expected))[1]


def chain(six, move, alpha, d, n_draws):
    family = family_for(six.family, six.X, six.prior, Options())
    rows, labels = family.encode(six.X), np.zeros(6, np.intp)
    clusters, rng = cluster_rows(family, rows, labels, 10), np.random.default_rng(0)
    for _ in range(n_draws):
        move(rng, family, rows, labels, clusters, alpha, d)
        yield labels


def key(labels):
    return tuple(canonical_labels(np.r_[-1, labels])[1:] - 1)


def p_value(six, move, alpha, d, n_draws, true_alpha=None):
    seen = Counter(map(key, chain(six, move, alpha, d, n_draws)))
    log_joints = six.log_joints(true_alpha or alpha, d)
    return pearson(seen, dict(zip(six.partitions, log_joints, strict=True)))


def with_outliers(six, log_evidence, backgrounds, alpha, d):
    """Return the log joint of every partition of every set of inliers."""
    log_joints, term = {}, cache(lambda rows: log_evidence(six.X[list(rows)]))
    for z, out in product(map(np.array, six.partitions), range(-1, 6)):
        labels = np.array(key(np.where(z == out, -1, z)))
        if n := (labels >= 0).sum():
            log = backgrounds[labels < 0].sum() + betaln(1 + 6 - n, 99 + n)
            log += PitmanYor(d, alpha).log_probability(labels[labels >= 0])
            clusters = (tuple(np.flatnonzero(labels == k)) for k in {*labels} - {-1})
            log_joints[tuple(labels)] = log + sum(map(term, clusters))
    return log_joints


@pytest.mark.parametrize("move", [sweeps, splits_and_merges])
@pytest.mark.parametrize(("alpha", "d"), [(1.5, 0.0), (-0.2, 0.6)])
def test_each_move_alone_finds_the_exact_posterior(six, move, alpha, d, sample_factor):
    assert len(six.partitions) == 203
    assert p_value(six, move, alpha, d, 2000 * sample_factor) > 1e-4


@gaussian_only
@pytest.mark.parametrize("move", [sweeps, splits_and_merges])
def test_enumeration_catches_a_wrong_concentration(six, move, sample_factor):
    assert p_value(six, move, 2.0, 0.0, 2000 * sample_factor, true_alpha=1.4) < 1e-6


@gaussian_only
def test_outliers_have_their_exact_posterior(six, sample_factor):
    backgrounds = np.array([0.5, -1, 1, 0, -6, -0.5])
    draws = chain(
        six, partial(sweeps, backgrounds=backgrounds), 0.7, 0.3, 3000 * sample_factor
    )
    seen = Counter(map(key, draws))
    exact = partial(with_outliers, six, six.log_evidence)
    assert pearson(seen, exact(backgrounds, 0.7, 0.3)) > 1e-4
    assert pearson(seen, exact(backgrounds + 0.3, 0.7, 0.3)) < 1e-6


@gaussian_only
def test_rows_with_gaps_have_their_exact_posterior(six, sample_factor):
    six.X[[1, 4], 1], backgrounds = np.nan, np.array([0.5, 2, 1, 0, 1.5, -0.5])

    def log_evidence(rows):
        """The first column of a normal–inverse-Wishart is one too."""
        whole = rows[~np.isnan(rows[:, 1])]
        q = six.prior.posterior(whole)
        first = NormalInverseWishart(q.mean[:1], q.strength, q.dof - 1, q.scale[:1, :1])
        return six.log_evidence(whole) + first.log_evidence(
            rows[np.isnan(rows[:, 1]), :1]
        )

    blocks = Blocks(six.X, ["gaussian"] * 2, six.prior, None)
    data = blocks.encode_training(six.X)._replace(backgrounds=backgrounds)
    rows = as_rows(blocks, data, Points.of(six.X))
    model = as_model(blocks, data, 0.7, 0.3, 2)
    state = State(
        np.zeros(6, np.intp), 1, 0.7, 0.3, 0.0, np.zeros(0), np.zeros(2), np.ones(6)
    )
    rng, seen = np.random.default_rng(0), Counter()
    for sweep in range(4500 * sample_factor):
        state = sampler.step(rng, state, rows, model, None)
        seen[key(state.labels)] += sweep % 3 == 0
    assert pearson(seen, with_outliers(six, log_evidence, backgrounds, 0.7, 0.3)) > 1e-4


def test_clusters_that_a_screen_sets_aside_are_drawn_as_often_as_they_should(
    sample_factor,
):
    prior = NormalInverseWishart([0], 0.01, 200, [[200]])
    X = np.r_[0, np.repeat([0, 3.7, -3.9, 4.2], 40)][:, None] + 0.0
    family, labels = Gaussian.of(prior, prior.mean), np.r_[0, np.arange(160) // 40]
    logs = [
        prior.posterior(X[1:][labels[1:] == k]).log_predictive(X[:1]) for k in range(4)
    ]
    expected = softmax(np.r_[np.ravel(logs) + np.log(40), prior.log_predictive(X[:1])])
    # The row comes last, and the sweep starts there.
    rows, labels = family.encode(X[::-1]), labels[::-1].copy()
    clusters, counts = cluster_rows(family, rows, labels, 4), np.zeros(5)
    rng, backgrounds = np.random.default_rng(0), np.full(161, -np.inf)
    for _ in range(20_000 * sample_factor):
        scratch = np.zeros((SCRATCH_ROWS, 10))
        gibbs(rng, family, rows, backgrounds, labels, clusters, 1.0, 0.0, 160, scratch)
        counts[labels[-1]] += 1
    assert expected[1:].max() < np.exp(-5.9) and counts[1:].sum() > 30
    assert stats.chisquare(counts, counts.sum() * expected)[1] > 1e-4


SHORT = {"n_warmup": 200, "n_draws": 1000}


def test_the_summaries_match_enumeration(six):
    model = DirichletProcessMixture(
        0.25, concentration=0.8, family=six.family, prior=six.prior, **SHORT
    ).fit(six.X)
    log_joints, z = six.log_joints(0.8, 0.25), np.array(six.partitions)
    probabilities, new = softmax(log_joints), six.X[:, ::-1]
    together = np.average(z[:, None] == z[:, :, None], 0, probabilities)
    assert_allclose(model.coclustering(), together, atol=0.08)  # five standard errors
    shares = model.n_clusters_posterior_.reindex(range(7), fill_value=0)
    assert_allclose(shares, np.bincount(z.max(axis=1) + 1, probabilities), atol=0.03)
    expected = six.density(log_joints, 0.8, 0.25, new)
    assert_allclose(model.score_samples(new), expected, atol=0.06)
    traced = np.unique(model.trace_["log_joint"])
    assert np.abs(traced[:, None] - log_joints).min(axis=1).max() < 1e-4


@gaussian_only
def test_the_concentration_has_its_exact_posterior_mean(six):
    likelihoods = np.exp(six.log_likelihoods() + 25)
    sizes = [1.0 * np.bincount(each) for each in six.partitions]

    def moments(excess):
        logs = [sampler.partition_log_probability(n, excess - 0.4, 0.4) for n in sizes]
        return np.exp(logs) @ likelihoods * np.exp(-excess) * np.array([1, excess])

    mass, first = quad_vec(moments, 0, 25, epsrel=1e-4)[0]
    model = DirichletProcessMixture(0.4, prior=six.prior, **SHORT).fit(six.X)
    assert model.concentration_ == pytest.approx(first / mass - 0.4, abs=0.1)


def ten_clusters(n_rows):
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=n_rows)
    centres = 8.0 * np.column_stack(np.divmod(truth, 3))
    return centres + rng.normal(size=(n_rows, 2)), truth


@pytest.mark.filterwarnings("error")
@pytest.mark.at_length
def test_chains_from_one_cluster_and_from_many_agree_on_10000_rows():
    X, truth = ten_clusters(10_000)
    model = DirichletProcessMixture().fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert model.n_clusters_ == 10


def test_chains_that_have_not_met_raise_a_warning():
    model = DirichletProcessMixture(n_split_merges=0, n_warmup=0, n_draws=10)
    with pytest.warns(ConvergenceWarning, match="disagree.*n_split_merges"):
        model.fit(ten_clusters(1000)[0])
    first = model.trace_["n_clusters"].to_numpy()[:, 0]
    assert first[1::2].max() < 10 <= first[::2].min()


@pytest.mark.filterwarnings("ignore:There are too few draws")
def test_clusters_that_fill_their_arrays_are_given_room():
    X = np.random.default_rng(0).normal(size=(99, 2))
    model = DirichletProcessMixture(
        0, 1e12, prior=NIW, n_warmup=0, n_draws=1, n_chains=2
    )
    assert (model.fit(X).trace_["n_clusters"] == 99).all()


@gaussian_only
@pytest.mark.parametrize("alpha", [1.5, -0.3])
def test_the_discount_has_its_exact_posterior_mean(six, alpha):
    discounts = max(0, -alpha) + (1 - max(0, -alpha)) * (np.arange(20) + 0.5) / 20
    exact = (
        softmax([logsumexp(six.log_joints(alpha, d)) for d in discounts]) @ discounts
    )
    model = DirichletProcessMixture(None, alpha, prior=six.prior, **SHORT).fit(six.X)
    assert model.discount_ == pytest.approx(exact, abs=0.03)
