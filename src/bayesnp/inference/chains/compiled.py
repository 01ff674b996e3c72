"""Running and recording a stretch of sweeps without returning to Python."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import LEAN
from bayesnp.numerics.jit import njit

# Each sampler's copy of `_stretch` has its own two functions under these names. numba
# could not cache one that took them as arguments, or closed over them.
_step: Any = None
_record: Any = None


def _stretch(
    rng: Rng, state: Any, data: Any, prior: Any, tuning: Any, trace: Array, sums: Array
) -> Any:
    for row in trace:
        state = _step(rng, state, data, prior, tuning)
        record = _record(state, data, prior, tuning)
        _add_flat(row, 0, record.trace)
        _add_flat(sums, 0, record.averaged)
    return state


@cache
def compile_stretch(step: Callable, record: Callable, is_cached: bool) -> Callable:
    """Return a compiled ``(rng, state, data, prior, tuning, trace, sums) -> state``.

    It makes a sweep for each row of ``trace``, and adds the traced numbers to that row
    and the averaged ones to ``sums``.
    """
    parts = {
        name: njit(getattr(function, "py_func", function), cache=False, inline="always")
        for name, function in {"_step": step, "_record": record}.items()
    }
    stretch = FunctionType(_stretch.__code__, globals() | parts)
    # It is cached under the step's name, so an edit to that package compiles it again.
    stretch.__module__ = step.__module__
    stretch.__qualname__ = f"{step.__module__}.{step.__name__}"
    return njit(stretch, cache=is_cached)


def flatten(quantities: dict[str, Any]) -> Array:
    """Lay numbers and arrays end to end."""
    return np.concatenate([np.zeros(0), *map(np.ravel, quantities.values())])


def unflatten(flat: Array, like: dict[str, Any]) -> dict[str, Array]:
    """Undo that, along the last axis."""
    quantities, start = {}, 0
    for name, value in like.items():
        part = flat[..., start : (start := start + np.size(value))]
        quantities[name] = part.reshape(flat.shape[:-1] + np.shape(value))
    return quantities


def _add_flat(row: Array, start: int, value: Any) -> int:
    """Add a number, an array or a tuple of them to ``row``. Return where it ended."""
    raise NotImplementedError


@overload(_add_flat, jit_options=LEAN, strict=False)
def _add_flat_by_type(row: Any, start: Any, value: Any) -> Callable:
    def of_number(row: Array, start: int, value: Any) -> int:
        row[start] += value
        return start + 1

    def of_alike(row: Array, start: int, value: Any) -> int:
        for item in value:
            start = _add_flat(row, start, item)
        return start

    def of_mixed(row: Array, start: int, value: Any) -> int:
        return _add_flat(row, _add_flat(row, start, value[0]), value[1:])

    if isinstance(value, types.Array | types.UniTuple | types.NamedUniTuple):
        return of_alike
    if isinstance(value, types.BaseTuple):
        return of_mixed if len(value) else lambda row, start, value: start
    return of_number
