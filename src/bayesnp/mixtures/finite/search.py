"""EM with trial moves that take it out of local maxima (after Ueda et al. 2000)."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy.special import gammaln

from bayesnp.base.progress import count_step
from bayesnp.mixtures.finite.assignment import likeliest
from bayesnp.mixtures.finite.cuts import likely_cuts
from bayesnp.mixtures.finite.em import IN_USE, State, Variational
from bayesnp.mixtures.finite.weights import Weights
from bayesnp.mixtures.posterior import Posterior
from bayesnp.mixtures.seeding import Points
from bayesnp.numerics.arrays import Array, Indices, Rng

_STEPS_BETWEEN_TRIALS, _SHORT_TRIAL, _LONG_TRIAL = 8, 4, 25
# All the moves are tried once a step gains less than this, in nats a row.
_SLOW = 3e-4
_MOST_ROWS_TO_CUT = 1000
# EM's own step in the degrees of freedom is very slow, so these are tried in turn.
_DOFS = [3.0, 5.0, 8.0, 20.0, np.inf]


class Search:
    """Proposes moves, such as merges and splits, and keeps those that gain.

    A rough search leaves out the less likely merges and removals.
    """

    def __init__(
        self, rng: Rng, em: Variational, points: Points, is_rough: bool = False
    ) -> None:
        self.rng, self.em, self.points, self.is_rough = rng, em, points, is_rough

    def start(self, weights: Weights) -> State:
        """Give each row to the nearest of some well-spread rows, unless it is wild."""
        chosen = self.points.are_tame() | (self.em.data.backgrounds is None)
        K = len(weights.counts)
        K = min(K, self.points.most_cells()) if len(self.em.blocks.start) else K
        return self.em.start(self.points.cells(self.rng, K, chosen), weights)

    def optimise(
        self, state: State, max_iter: int, tol: float, *, moves: bool
    ) -> tuple[State, Array, bool]:
        """Return the last state, the objective after each step, and whether it settled.

        ``tol`` is in nats a row. With ``moves``, it settles only where they all fail.
        """
        n, history, searched_at = self.em.data.n_rows, [], -np.inf
        for count in range(1, max_iter + 1):
            before, state = state.objective, self.em.step(state)
            count_step()
            gain = (state.objective - before) / n
            settled = tol > 0 and gain < tol
            if gain >= _SLOW and count % _STEPS_BETWEEN_TRIALS == 0:
                while better := self._first_better(
                    state, self._trials(state, moves, False), _SHORT_TRIAL
                ):
                    state = better
            elif (settled or gain < _SLOW) and state.objective > searched_at + 1:
                if better := self._first_better(
                    state, self._trials(state, moves, True), _LONG_TRIAL
                ):
                    state, settled = better, False
                else:
                    searched_at = state.objective
            history.append(state.objective)
            if settled:
                break
        return state, np.array(history), settled

    def _splits(self, state: State) -> Iterator[Posterior]:
        """Cut up each component, the most promising first, while any are spare."""
        old, K = state.posterior, len(state.posterior.counts)
        if not (n_spare := len(state.weights.counts) - K):
            return
        labels, found = likeliest(*self.em.terms(state), self.em.data), []
        for k in range(K):
            members = self.rng.permutation(np.flatnonzero(labels == k))[
                :_MOST_ROWS_TO_CUT
            ]
            cuts = [
                cut
                for cut in likely_cuts(self.points.Z[members])
                if 0 < cut.max() <= n_spare
            ]
            for gain, pieces in self._best_cuts(old.take([k]), members, cuts):
                found.append((gain, k, pieces.times(old.counts[k] / len(members))))
        for _, k, pieces in sorted(found, key=lambda each: -each[0]):
            yield old.take(np.arange(K) != k).joined(pieces)

    def _best_cuts(
        self, whole: Posterior, members: Indices, cuts: list[Indices]
    ) -> Iterator[tuple[float, Posterior]]:
        """Yield the gain and the pieces of the best cut in two, and of any in more."""
        if not cuts:
            return
        sizes = np.array([1] + [cut.max() + 1 for cut in cuts])
        shares = [
            cut == np.arange(m)[:, None]
            for cut, m in zip([0 * members, *cuts], sizes, strict=True)
        ]
        pieces = self.em.collect(whole, self.em.data.take(members), np.vstack(shares))
        owners = np.repeat(np.arange(len(sizes)), sizes)
        scores = np.bincount(owners, _scores(pieces)).round(6)
        for best in {
            np.where(allowed, scores, -np.inf).argmax()
            for allowed in (sizes == 2, sizes > 2)
        } - {0}:
            yield scores[best] - scores[0], pieces.take(owners == best)

    def _trials(
        self, state: State, moves: bool, is_thorough: bool
    ) -> Iterator[Posterior]:
        old = state.posterior
        if moves:
            yield from _unused(old)
            yield from islice(_merges(old), 2)
        if self.em.learns_dof:
            place = _DOFS.index(old.dof)
            for dof in _DOFS[max(place - 1, 0) : place] + _DOFS[place + 1 : place + 2]:
                yield old._replace(dof=dof)
        if moves and is_thorough:
            yield from chain(self._births(state), self._splits(state))
        if moves and is_thorough and not self.is_rough:
            yield from chain(islice(_merges(old), 2, None), _removals(old))

    def _first_better(
        self, state: State, trials: Iterator[Posterior], n_steps: int
    ) -> State | None:
        """A trial must beat some steps without the move, or any would seem to help."""
        rival = None
        for posterior in trials:
            if rival is None:
                rival = self.em.step(self.em.step(state))
                target = rival.objective + (rival.objective - state.objective) + 0.01
            trial = state.with_clusters(posterior)
            if len(posterior.counts) > len(state.posterior.counts) + 1:
                trial = self.em.with_prior_fitted(trial)
            for n_left in range(n_steps, 0, -1):
                before, trial = trial.objective, self.em.step(trial)
                if trial.objective > target:
                    return trial
                if trial.objective + n_left * (trial.objective - before) < target:
                    break
        return None

    def _births(self, state: State) -> Iterator[Posterior]:
        """Give a spare component to the outliers, or to some that lie together."""
        old, K = state.posterior, len(state.posterior.counts)
        if state.n_outliers < 2 or len(state.weights.counts) == K:
            return
        labels = likeliest(*self.em.terms(state), self.em.data)
        cells = self.points.cells(
            self.rng, 3, (labels == K) & self.points.are_in_range()
        )
        for chosen in [cells >= 0, *(cells == cell for cell in range(3))]:
            if (n := chosen.sum()) > 1:
                prior, rows = old.take([0]).times(0), self.em.data.take(chosen)
                yield old.joined(
                    self.em.collect(prior._replace(dof=np.inf), rows, np.ones((1, n)))
                )


def _merges(old: Posterior) -> Iterator[Posterior]:
    """Join each component to its best partner, the best pairs first."""
    if (K := len(old.counts)) < 2:
        return
    alone, gains = _scores(old), np.full((K, K), -np.inf)
    for a in range(1, K):
        together = _scores(old.take(slice(a)).plus(old.take([a])))
        gains[a, :a] = gains[:a, a] = together - alone[a] - alone[:a]
    order = np.argsort(-gains.max(axis=1), kind="stable")
    pairs = np.sort([order, gains[order].argmax(axis=1)], axis=0)
    for a, b in dict.fromkeys(zip(*pairs.tolist(), strict=True)):
        yield old.take(np.delete(range(K), [a, b])).joined(
            old.take([a]).plus(old.take([b]))
        )


def _removals(old: Posterior) -> Iterator[Posterior]:
    """Drop each small component, whose rows may belong to several others, or none."""
    for k in np.argsort(old.counts, kind="stable"):
        if old.counts[k] < old.counts.max() / 10:
            yield old.take(np.arange(len(old.counts)) != k)


def _unused(old: Posterior) -> Iterator[Posterior]:
    """Drop all that are not in use, at once."""
    if 0 < np.sum(old.counts > IN_USE) < len(old.counts):
        yield old.take(old.counts > IN_USE)


def _scores(posterior: Posterior) -> Array:
    """Return each cluster's term in the log evidence of the rows and their labels."""
    return posterior.log_marginals() + gammaln(np.maximum(posterior.counts, IN_USE))
