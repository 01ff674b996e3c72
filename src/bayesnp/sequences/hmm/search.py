"""Where to start: states seeded far apart, then merged and split to raise a bound.

A sampler's own splits and merges are random, and on a long series they are rare. So a
chain begins at the end of this search.
"""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from bayesnp.families import loops
from bayesnp.families.base import Family, Parameters, concatenate
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.sequences.hmm.forward_backward import Path, viterbi
from bayesnp.sequences.hmm.variational import (
    Model,
    Series,
    Summary,
    em_step,
    optimise,
    vb_step,
)

MOST_STATES, _STEPS_PER_STATE = 40, 10
_N_PIECES, _PIECE = 20, 500
_LONGEST_SEED = 30
_N_CANDIDATES, _TOL = 4, 1e-4


def seed(rng: Rng, family: Family, rows: Array, K: int) -> Summary:
    """Give each state a short stretch of steps that the states before it fit badly.

    This is k-means++ with log densities for distances. Long stretches suit states
    that persist, and single steps those that do not.
    """
    empty, observed = loops.empty_statistics(family, 1), ~np.isnan(rows[:, 0])
    blank, seeds = family.mean_parameters(empty), [empty] * K
    best, surprise = np.full(len(rows), -np.inf), np.ones(len(rows))
    for k in range(K if observed.any() else 0):
        probabilities = observed * (surprise + 1e-9)
        start = rng.choice(len(rows), p=probabilities / probabilities.sum())
        stretch = rows[start : start + int(_LONGEST_SEED ** rng.random())]
        seeds[k] = loops.soft_statistics(
            family, blank, stretch, np.ones((len(stretch), 1))
        )
        theta = family.mean_parameters(seeds[k])
        best = np.maximum(best, loops.log_densities(family, theta, rows)[:, 0])
        surprise = best[observed].max() - best
    return Summary(np.ones((K + 1, K)), concatenate(seeds))


def best_states(
    rng: Rng, family: Family, series: Series, most: int
) -> tuple[float, Array, Parameters]:
    """Return the bound, transitions and θ of a search through some of the steps."""
    model, excerpt = Model(family, 4.0), _excerpt(series)
    K = min(most, 1 + len(excerpt.rows) // _STEPS_PER_STATE)
    start = vb_step(model, excerpt, seed(rng, family, excerpt.rows, K))[1]
    # The bound would empty most states before they had found anything to explain.
    start = optimise(em_step, model, excerpt, start, 30, 0)[1]
    bound, summary = improve(rng, model, excerpt, start, most)
    return bound, *model.estimate(summary)


def find_path(
    rng: Rng, family: Family, series: Series, most: int
) -> tuple[Path, Parameters]:
    """Return a good path through all the steps, and its states' parameters."""
    _, transitions, theta = best_states(rng, family, series, most)
    paths = [
        viterbi(loops.log_densities(family, theta, rows), transitions, first)
        for rows, first in _pieces(series, _N_PIECES * _PIECE)
    ]
    return np.concatenate(paths), theta


def _pieces(series: Series, length: int) -> list[Series]:
    """Cut the steps up, as if a new sequence began at each cut."""
    cuts, first = range(length, len(series.rows), length), series.first.copy()
    first[::length] = True
    return list(map(Series, np.split(series.rows, cuts), np.split(first, cuts)))


def _excerpt(series: Series) -> Series:
    if len(series.rows) <= _N_PIECES * _PIECE:
        return series
    pieces = _pieces(series, _PIECE)
    chosen = [pieces[i * len(pieces) // _N_PIECES] for i in range(_N_PIECES)]
    return Series(*map(np.concatenate, zip(*chosen, strict=True)))


def improve(
    rng: Rng, model: Model, series: Series, start: Summary, most: int
) -> tuple[float, Summary]:
    """Take a merge that raises the bound, or else a split, until there is none."""

    def settle(summary: Summary, max_iter: int) -> tuple[float, Summary]:
        bounds, end = optimise(
            vb_step, model, series, _occupied(summary), max_iter, _TOL
        )
        return bounds[-1], end

    def proposals(summary: Summary) -> Iterator[tuple[float, Summary]]:
        for pair in _likeliest_pairs(model.family, summary):
            yield settle(_merged(summary, *pair), 2)
        yield settle(summary, 30)
        transitions, theta = model.estimate(summary)
        logs = loops.log_densities(model.family, theta, series.rows)
        path = viterbi(logs, transitions, series.first)
        for k in rng.permutation(np.unique(path)) if logs.shape[1] < most else ():
            yield settle(_split(rng, model, series, summary, path, k), 3)

    bound, summary = settle(start, 100)
    while better := next((p for p in proposals(summary) if p[0] > bound + 1), None):
        bound, summary = better
    return bound, _occupied(summary)


def padded(summary: Summary, K: int) -> Summary:
    """Add empty states, up to K."""
    n_more = K - len(_sizes(summary))
    empty = summary.stats.take(np.zeros(n_more, int)).times(0)
    counts = np.pad(summary.counts, (0, n_more))
    return Summary(counts, concatenate([summary.stats, empty]))


def _split(
    rng: Rng, model: Model, series: Series, summary: Summary, path: Path, k: int
) -> Summary:
    """Fit two states to the steps of state k, and put them in its place."""
    inside, K = path == k, len(_sizes(summary))
    steps = Series(series.rows[inside], (series.first | ~np.roll(inside, 1))[inside])
    steps.first[0] = True
    start = seed(rng, model.family, steps.rows, 2)
    halves = optimise(vb_step, model, steps, start, 10, _TOL)[1]
    shares = np.append(np.ones(K), 0.0)
    shares[[k, K]] = _sizes(halves) / max(_sizes(halves).sum(), 1e-9)
    counts, stats = summary.take(np.append(np.arange(K), k))
    counts *= np.append(1, shares)[:, None] * shares
    counts[np.ix_([k + 1, K + 1], [k, K])] = halves.counts[1:]
    stats.counts[[k, K]], stats.sums[[k, K]] = halves.stats
    return Summary(counts, stats)


def _occupied(summary: Summary) -> Summary:
    sizes = _sizes(summary)
    return summary.take(np.flatnonzero(sizes >= min(0.5, sizes.max())))


def _sizes(summary: Summary) -> Array:
    return summary.counts.sum(axis=0)


def _merged(summary: Summary, j: int, k: int) -> Summary:
    counts, stats = deepcopy(summary)
    counts[:, j] += counts[:, k]
    counts[j + 1] += counts[k + 1]
    stats.counts[j], stats.sums[j] = stats.take(j).plus(stats.take(k))
    counts[:, k] = 0  # which leaves k unoccupied
    return Summary(counts, stats)


def _likeliest_pairs(family: Family, summary: Summary) -> list[tuple[int, int]]:
    """Rank merges by their gain in evidence, as if the steps came in no order."""
    stats, sizes = summary.stats, _sizes(summary) + 1e-9
    j, k = np.triu_indices(len(sizes), 1)
    apart = loops.log_marginals(family, stats) + sizes * np.log(sizes)
    both = sizes[j] + sizes[k]
    together = loops.log_marginals(family, stats.take(j).plus(stats.take(k)))
    gains = together + both * np.log(both) - apart[j] - apart[k]
    # That gain flatters large states, which overlap more steps.
    likeness = gains - both * np.log(both) + (sizes * np.log(sizes))[[j, k]].sum(axis=0)
    best = np.argsort(-np.stack([likeness, gains]))[:, :_N_CANDIDATES].T.ravel()
    return [(j[i], k[i]) for i in dict.fromkeys(best)]
