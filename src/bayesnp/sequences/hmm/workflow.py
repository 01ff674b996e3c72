"""The workflow of a hidden Markov model."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesnp.base.columns import column_names
from bayesnp.base.mixed import Levels, as_given
from bayesnp.base.options import check_options
from bayesnp.families.base import Options, Parameters, concatenate
from bayesnp.families.columns import Block, given_family, simulate_rows
from bayesnp.families.loops import no_parameters, with_prior_draws
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.sequences.hmm.forecast import Chain
from bayesnp.sequences.hmm.forward_backward import draw_path, leave_one_out
from bayesnp.workflow.draws import Draws, Observed, Parameter, named
from bayesnp.workflow.estimator import Generative
from bayesnp.workflow.groups import emitted, match

#: A finite model, with the training steps' states, or None if they are ``states_``'s.
Drawn = tuple[Chain, NDArray | None]


class HMMWorkflow(Generative):
    """The reported states are those of ``states_``."""

    def _draw_chains(self, rng: Rng, n: int) -> tuple[list[Drawn], Draws]:
        """Return about n of them, and what else there is to say of the draws."""
        raise NotImplementedError

    def _prior_path(self, rng: Rng, n: int) -> Indices:
        raise self._no_prior()

    def _observed(self: Any) -> Observed:
        values = self._timeline.to_rows(self._values)
        names, wild = column_names(self), self.outliers_[:, None]
        return Observed("X", values, names, self._all_levels(), wild)

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        drawn, rest = self._draw_chains(rng, n)

        def rows() -> Iterator[tuple[Array, Array]]:
            observed = self._observed()
            # A gap in a lag would take away the steps after it.
            own = np.where(observed.set_aside, np.nan, observed.values)
            values = self._timeline.to_steps(
                own if len(self._recent) else observed.scored()
            )
            steps, first = self._series(values, self._timeline.first)
            past, to_rows = self._observed_past(), self._timeline.to_rows
            for (transitions, theta, _), _ in drawn:
                logs = leave_one_out(
                    self._log_densities(theta, steps), transitions, first
                )
                blocks = self._emissions.blocks(
                    theta.take(draw_path(rng, transitions, first))
                )
                new = simulate_rows(rng, blocks, past, self._all_levels())
                yield to_rows(logs), to_rows(new)

        return rest._replace(
            parameters=self._named(drawn) | rest.parameters, rows=rows()
        )

    def _named(self: Any, drawn: list[Drawn]) -> dict[str, Parameter]:
        matches = [self._match(*each) for each in drawn]
        pairs: list = [
            (chain, *found) for (chain, _), found in zip(drawn, matches, strict=True)
        ]
        theta = concatenate(chain.theta.take(states) for chain, states, _ in pairs)
        moves = [
            chain.transitions[1 + states] @ shares for chain, states, shares in pairs
        ]
        blocks, states = self._emissions.blocks(theta), range(len(self.transitions_))
        found = emitted(blocks, column_names(self), self._all_levels(), state=states)
        if getattr(blocks[0][1], "noise_dof", np.inf) < np.inf:
            found["scale"] = found.pop("sd")
        return found | {"transition": named(moves, state=None, next_state=None)}

    def _match(self: Any, chain: Chain, path: NDArray | None) -> tuple[Indices, Array]:
        K = len(self.transitions_)
        if path is None:
            return np.arange(K), np.eye(K)
        return match(
            path, len(chain.last), self._timeline.to_steps(self.states_, -1), K
        )

    def _all_levels(self: Any) -> Levels:
        return self._levels if self._alphabet is None else {0: self._alphabet}

    def _observed_past(self: Any) -> Array:
        """Return each step's lags, (T, lags, D), with the median for any not seen."""
        usual, n_lags = np.nanmedian(self._values, axis=0), len(self._recent)
        filled = np.where(np.isnan(self._values), usual, self._values)
        padded = np.vstack([np.tile(usual, (n_lags, 1)), filled])
        return padded[np.arange(len(filled))[:, None] + np.arange(n_lags)[::-1]]

    def _simulate(self: Any, rng: Rng, n: int) -> tuple[Any, Indices]:
        chain, path = self._any_chain(rng)
        states = draw_path(rng, chain.transitions, np.arange(n) == 0)
        start = np.tile(np.nanmedian(self._values, axis=0), (len(self._recent), 1))
        theta, shares = chain.theta.take(states), self._match(chain, path)[1]
        X = _emit(rng, self._emissions.blocks, theta, start, self._all_levels())
        renamed = np.where(shares.any(axis=1), shares.argmax(axis=1), shares.shape[1])
        return as_given(self, X, self._all_levels()), renamed[states]

    def _any_chain(self, rng: Rng) -> Drawn:
        return self._draw_chains(rng, 1)[0][0]

    def _simulate_prior(self: Any, rng: Rng, n: int) -> tuple[Array, Indices]:
        check_options(self, type(self))
        options = Options(order=self.order, dof=self.dof)
        if (given := given_family(self.emission, self.prior, options)) is None:
            raise self._no_prior("a prior, for one emission")
        (family, D), states = given, self._prior_path(rng, n)
        theta = with_prior_draws(rng, family, no_parameters(), states.max() + 1)
        start = np.tile(getattr(family, "origin", np.zeros(D)), (family.n_lags(), 1))
        X = _emit(
            rng,
            lambda own: [(np.arange(D), family, own)],
            theta.take(states),
            start,
            {},
        )
        return X, states


def _emit(
    rng: Rng,
    blocks: Callable[[Parameters], list[Block]],
    theta: Parameters,
    past: Array,
    levels: Levels,
) -> Array:
    """Draw a step from each θ in turn, after ``past``, which has the latest first."""
    n = len(theta.log_constants)
    if not len(past):
        return simulate_rows(rng, blocks(theta), np.empty((n, *past.shape)), levels)
    steps = []
    for t in range(n):
        steps.append(simulate_rows(rng, blocks(theta.take([t])), past[None], levels))
        past = np.vstack([steps[-1], past[:-1]])
    return np.vstack(steps)
