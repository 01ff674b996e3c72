"""What a model gives the chain runner."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

Quantities = dict[str, NDArray]
#: A mapping from names to values or, for a compiled sampler, a named tuple of them.
Named = Any


class Record(NamedTuple):
    """What to note of one draw. The runner copies it. Names are the same each time."""

    #: Small quantities of fixed shape that survive relabelling. Every draw is kept.
    trace: Named
    #: Large quantities, whose shapes may change. Evenly spaced draws are kept.
    per_row: Named = ()
    #: Quantities of fixed shape, of which only the mean over all draws is kept.
    averaged: Named = ()


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """A Markov chain, as module-level functions with no memory of their own.

    ``state`` and ``tuning`` are named tuples of contiguous arrays, numbers and other
    such tuples, or None. Their shapes may change between sweeps. ``data`` and
    ``prior`` may also hold strings and kernels, and are never written to.

    Attributes
    ----------
    name : str
    version : int
        Raise it whenever a seed would give other draws, or the state other fields.
        A checkpoint resumes only under the name and version that wrote it.
    initialise : callable
        ``(rng, data, prior) -> (state, tuning)``.
    step : callable
        ``(rng, state, data, prior, tuning) -> state``: one sweep, which leaves the
        posterior invariant. It may overwrite the state that it is given.
    record : callable
        ``(state, data, prior, tuning) -> Record``, after each sweep past warm-up.
    adapt : callable, optional
        ``(state, tuning, sweep, n_warmup) -> tuning``, after each sweep of warm-up.
        ``sweep`` counts from 0.
    schedule : callable, optional
        ``n_warmup -> sweeps``, in order: the only ones after which to call ``adapt``.
        In between, ``step`` may note what it needs in the arrays of ``tuning``.
    compiled : bool
        Whether to compile ``step`` and ``record`` into one loop, which then runs many
        sweeps without returning to Python. numba must be able to compile both, so
        ``record`` gives three named tuples, with ``()`` for an empty one.
    dims : mapping from str to tuple of str
        The names of the axes of recorded quantities.
    unjudged : tuple of str
        Traced quantities on which chains need not agree, such as step sizes.
    advice : str
        What to try if the chains disagree, besides running them for longer.
    faults : callable, optional
        ``trace -> messages``: the sampler's own reasons to distrust its draws. Each
        becomes a ``ConvergenceWarning``.
    max_kept, max_kept_bytes : int
        The most per-row draws that one chain keeps. It always keeps its first.
    """

    name: str
    version: int
    initialise: Callable[..., tuple[Any, Any]]
    step: Callable[..., Any]
    record: Callable[..., Record]
    adapt: Callable[..., Any] | None = None
    schedule: Callable[[int], Iterable[int]] = range
    compiled: bool = False
    dims: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unjudged: tuple[str, ...] = ()
    advice: str = ""
    faults: Callable[[Quantities], Iterable[str]] | None = None
    max_kept: int = 1000
    max_kept_bytes: int = 2**25


def chain_number(rng: Any) -> int:
    """Return which chain has this generator. The runner spawns them in order."""
    return rng.bit_generator.seed_seq.spawn_key[-1]
