"""Taking one chain through some sweeps, and recording them."""

import time
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.base.workers import one_thread
from bayesnp.inference.chains.compiled import compile_stretch, flatten, unflatten
from bayesnp.inference.chains.sampler import Quantities, Record, Sampler
from bayesnp.numerics.arrays import Rng
from bayesnp.numerics.interrupts import gated

# Ctrl-C waits for a compiled stretch, so one grows only while it is shorter than this.
_SHORT_SECONDS = 0.02


class Chain(NamedTuple):
    """All that a chain needs to go on. ``sums`` adds up the averaged quantities."""

    rng: Rng
    state: Any
    tuning: Any
    sums: Quantities


class Segment(NamedTuple):
    """A chain after some more sweeps, and what it recorded in them."""

    chain: Chain
    trace: Quantities  # each (draw, ...)
    kept: dict[int, Quantities]
    stride: int


def advance(
    chain: Chain,
    sweeps: range,
    sampler: Sampler,
    data: Any,
    prior: Any,
    n_warmup: int,
    stride: int,
) -> Segment:
    """Make these sweeps on a copy of the chain. They are all warm-up, or none is."""
    walker = (_Compiled if sampler.compiled else _Walker)(chain, sampler, data, prior)
    kept: dict[int, Quantities] = {}
    with one_thread(), gated():
        if sweeps.start < n_warmup:
            walker.warm_up(sweeps, n_warmup)
            return Segment(walker.chain, {}, kept, stride)
        draw, end, kept_bytes = sweeps.start - n_warmup, sweeps.stop - n_warmup, 0
        keeps = bool(walker.record().per_row) if sampler.compiled else True
        while draw < end:
            # Stop at the next draw that thinning, now or by the end, would keep.
            while keeps and (end - 1) // stride >= max(sampler.max_kept, 1):
                stride *= 2
            stop = min(draw + -draw % stride + 1, end) if keeps else end
            per_row, draw = walker.draw(stop - draw).per_row, stop
            if (keeps := bool(per_row)) and (draw - 1) % stride == 0:
                kept[draw - 1] = {name: np.array(x) for name, x in per_row.items()}
                kept_bytes += _size([kept[draw - 1]])
                if kept_bytes > sampler.max_kept_bytes:
                    kept = thin(kept, stride := widen(stride, kept, sampler))
                    kept_bytes = _size(kept.values())
    return Segment(walker.chain, walker.trace(), kept, stride)


def widen(stride: int, kept: dict[int, Quantities], sampler: Sampler) -> int:
    """Double the stride until one chain's draws fit, or only draw 0 is left.

    More draws can only widen it, so thinning early and thinning late agree.
    """
    while any(kept := thin(kept, stride)) and (
        len(kept) > sampler.max_kept or _size(kept.values()) > sampler.max_kept_bytes
    ):
        stride *= 2
    return stride


def thin(kept: dict[int, Any], stride: int) -> dict[int, Any]:
    """Keep the draws whose numbers are multiples of the stride."""
    return {draw: value for draw, value in kept.items() if draw % stride == 0}


def _size(draws: Iterable[Quantities]) -> int:
    return sum(value.nbytes for draw in draws for value in draw.values())


class _Walker:
    """A chain on the move, one call of the step at a time."""

    def __init__(self, chain: Chain, sampler: Sampler, data: Any, prior: Any) -> None:
        self.rng, self.state, self.tuning, self.sums = deepcopy(chain)
        self.sampler, self.given = sampler, (data, prior)
        self.traced: list[Any] = []

    @property
    def chain(self) -> Chain:
        return Chain(self.rng, self.state, self.tuning, self.sums)

    def warm_up(self, sweeps: range, n_warmup: int) -> None:
        """Make these sweeps, and adapt after each if the sampler does."""
        adapt, done = self.sampler.adapt, sweeps.start
        for sweep in self.sampler.schedule(n_warmup):
            if adapt and sweep in sweeps:
                self.skip(sweep + 1 - done)
                self.tuning = adapt(self.state, self.tuning, sweep, n_warmup)
                done = sweep + 1
        self.skip(sweeps.stop - done)

    def record(self) -> Record:
        """Describe the present state, in mappings."""
        parts: Any = self.sampler.record(self.state, *self.given, self.tuning)
        named = (p._asdict() if hasattr(p, "_asdict") else dict(p) for p in parts)
        return Record(*named)

    def skip(self, n: int) -> None:
        """Make n sweeps."""
        for _ in range(n):
            given = self.rng, self.state, *self.given, self.tuning
            self.state = self.sampler.step(*given)

    def draw(self, n: int) -> Record:
        """Make and note n sweeps, and return the last one's record."""
        for _ in range(n):
            self.skip(1)
            record = self.record()
            self.traced.append({name: np.array(x) for name, x in record.trace.items()})
            for name, value in record.averaged.items():
                if name not in self.sums:
                    self.sums[name] = np.zeros(np.shape(value))
                self.sums[name] += value
        return record

    def trace(self) -> Quantities:
        """Return what has been noted."""
        return {
            name: np.array([x[name] for x in self.traced]) for name in self.traced[0]
        }


class _Compiled(_Walker):
    """The same, by stretches of sweeps that are noted in flat arrays."""

    def __init__(self, chain: Chain, sampler: Sampler, data: Any, prior: Any) -> None:
        super().__init__(chain, sampler, data, prior)
        is_cached = sampler.step.__module__.startswith("bayesnp.") and not any(
            map(callable, data if isinstance(data, tuple) else ())
        )
        self.stretch = compile_stretch(sampler.step, sampler.record, is_cached)
        self.like, self.length = self.record(), 1
        self.width, self.n_sums = (len(flatten(p)) for p in self.like[::2])

    def skip(self, n: int) -> None:
        for _ in self._stretches(n, np.zeros(self.n_sums)):
            pass

    def draw(self, n: int) -> Record:
        sums = flatten(self.sums) if self.sums else np.zeros(self.n_sums)
        self.traced += self._stretches(n, sums)
        self.sums = unflatten(sums, self.like.averaged)
        return self.record()

    def trace(self) -> Quantities:
        like = self.like.trace
        floats = unflatten(np.concatenate(self.traced), like)
        return {name: floats[name].astype(np.result_type(like[name])) for name in like}

    def _stretches(self, n: int, sums: NDArray) -> Iterator[NDArray]:
        while n:
            trace = np.zeros((min(n, self.length), self.width))
            start = time.perf_counter()
            given = self.rng, self.state, *self.given, self.tuning
            self.state = self.stretch(*given, trace, sums)
            is_short = time.perf_counter() - start < _SHORT_SECONDS
            self.length = max(self.length, 4 * len(trace)) if is_short else len(trace)
            n -= len(trace)
            yield trace
