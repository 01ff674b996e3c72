"""Chains and their draws as values: a segment takes one value to the next.

Nothing here changes its arguments. So a segment can be run anywhere, or twice, and an
interruption leaves the last value whole. Where segments end never affects a draw.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesnp.base.workers import one_thread
from bayesnp.inference.chains.fingerprint import fingerprint
from bayesnp.inference.chains.sampler import Quantities, Sampler
from bayesnp.inference.chains.segment import Chain, Segment, advance, thin, widen


@dataclass(frozen=True)
class Run:
    """Chains that have all made ``n_sweeps`` sweeps, warm-up included.

    Attributes
    ----------
    seed : str
        Identifies where the chains began.
    blocks : tuple
        The trace, in pieces of shape (chain, draw, ...).
    kept : dict
        The per-row quantities, as ``kept[draw][chain][name]``. The keys are the
        multiples of ``stride``, and index the draws of the trace.
    """

    sampler: Sampler
    data: Any
    prior: Any
    n_warmup: int
    seed: str
    chains: tuple[Chain, ...]
    n_updates: int = 0
    n_sweeps: int = 0
    blocks: tuple[Quantities, ...] = ()
    kept: dict[int, tuple[Quantities, ...]] = field(default_factory=dict)
    stride: int = 1

    @classmethod
    def start(
        cls,
        sampler: Sampler,
        data: Any,
        prior: Any,
        n_warmup: int,
        n_chains: int,
        seed: int,
    ) -> Self:
        """Initialise chains, each with a generator of its own."""
        chains = []
        with one_thread():
            for rng in np.random.default_rng(seed).spawn(n_chains):
                state, tuning = sampler.initialise(rng, data, prior)
                chains.append(Chain(rng, state, tuning, sums={}))
        return cls(sampler, data, prior, n_warmup, str(seed), tuple(chains))

    def carried_over(
        self, move: Callable, sampler: Sampler, data: Any, prior: Any, n_warmup: int
    ) -> "Run":
        """Begin a run on new data, with each state replaced by ``move(rng, state)``."""
        with one_thread():
            chains = tuple(
                Chain(rng, move(rng, state), tuning, sums={})
                for rng, state, tuning, _ in map(deepcopy, self.chains)
            )
        origins = [(str(c.rng.bit_generator.state), c.state, c.tuning) for c in chains]
        seed = fingerprint((origins, sampler.adapt is None))
        return Run(sampler, data, prior, n_warmup, seed, chains, self.n_updates + 1)

    @property
    def n_draws(self) -> int:
        """The draws that each chain has made."""
        return max(self.n_sweeps - self.n_warmup, 0)

    def trace(self) -> Quantities:
        """Return a copy of the traced quantities, each of shape (chain, draw, ...)."""
        return _join(self.blocks, partial(np.concatenate, axis=1))

    def per_row(self, name: str) -> NDArray:
        """Return the kept draws of a quantity of fixed shape, as (chain, kept, ...)."""
        by_chain = zip(*self.kept.values(), strict=True)
        return np.array([[draw[name] for draw in draws] for draws in by_chain])

    def draws(self) -> list[Quantities]:
        """Return the kept draws, chain after chain, so that a stride meets them all."""
        by_chain = zip(*self.kept.values(), strict=True)
        return [draw for chain in by_chain for draw in chain]

    def interleaved(self) -> list[Quantities]:
        """Return the kept draws in order of time, with the chains taking turns."""
        return [draw for chains in self.kept.values() for draw in chains]

    def shares(self, name: str) -> pd.Series:
        """Return the share of all draws at each value of a traced count."""
        counts = pd.Series(self.trace()[name].ravel(), name=name)
        return counts.value_counts(normalize=True).sort_index()

    def mean(self, name: str) -> NDArray:
        """Return an averaged quantity's mean over every draw of every chain."""
        total = sum(chain.sums[name] for chain in self.chains)
        return np.asarray(total) / (len(self.chains) * self.n_draws)

    def tasks(self, length: int) -> list[Callable[[], Segment]]:
        """Return each chain's next segment as a call that carries no past draws."""
        sweeps = range(self.n_sweeps, self.n_sweeps + length)
        shared = self.sampler, self.data, self.prior, self.n_warmup, self.stride
        return [partial(advance, chain, sweeps, *shared) for chain in self.chains]

    def extended(self, segments: Sequence[Segment], length: int) -> Self:
        """Return the run after the segments that its ``tasks`` gave."""
        chains, traces, new, strides = zip(*segments, strict=True)
        stride = max(strides)
        kept = self.kept | {
            draw: tuple(each[draw] for each in new)
            for draw in new[0]
            if draw % stride == 0
        }
        for chain in range(len(chains)):
            own = {draw: each[chain] for draw, each in kept.items()}
            stride = widen(stride, own, self.sampler)
        block = _join(traces, np.stack)
        return replace(
            self,
            chains=chains,
            n_sweeps=self.n_sweeps + length,
            blocks=(*self.blocks, block) if block else self.blocks,
            kept=thin(kept, stride),
            stride=stride,
        )


def _join(parts: Sequence[Quantities], join: Callable) -> Quantities:
    names = parts[0] if parts else ()
    return {name: join([part[name] for part in parts]) for name in names}
