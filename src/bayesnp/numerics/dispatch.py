"""The parts of compiled loops: small functions, and the methods of a named tuple.

Each of these is plain Python when Python calls it, and is compiled into any loop that
calls it. numba picks a tuple's own method as it compiles a loop. So the loop is written
once, and is compiled, and cached, for each kind of tuple that it meets.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted, overload, register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

_ALLOCATING: Any = {"error_model": "numpy", "forceinline": False, "_nrt": True}
# Counting references to arrays would double the time of a small function.
LEAN: Any = _ALLOCATING | {"_nrt": False}
#: Within compiled code, gives any integer one type, so that callees compile once.
as_index: Callable[[Any], int] = cast(Any, np.intp)
_INLINE: Any = LEAN | {"forceinline": True}


def in_loop(function: _Function) -> _Function:
    """Compile a small function, which allocates nothing, into its callers' bodies."""
    return register_jitable(**_INLINE)(function)


def lean(function: _Function) -> _Function:
    """Let compiled code call a longer function that allocates nothing."""
    return register_jitable(**LEAN)(function)


def jitable(function: _Function) -> _Function:
    """Let compiled code call a function that may allocate."""
    return register_jitable(**_ALLOCATING)(function)


class _Glue(CPUDispatcher):
    def __call__(self, *args: Any) -> Any:
        return self.py_func(*args)


def glue(function: _Function) -> _Function:
    """Paste a function of few calls into its callers, before they are compiled.

    numba optimises a callee again at each level above it, so this saves seconds.
    """
    pasted: Any = numba.njit(function, inline="always")
    if is_jitted(pasted):
        pasted.__class__ = _Glue
    return pasted


def by_method(method: _Function, *, allocates: bool = False) -> _Function:
    """Return a function that calls its first argument's method of the same name."""

    @wraps(method, assigned=("__name__", "__doc__"))
    def call(owner: Any, *others: Any) -> Any:
        return getattr(owner, method.__name__)(*others)

    def choose(owner: Any, *others: Any) -> Callable:
        return getattr(owner.instance_class, method.__name__)

    options = _ALLOCATING if allocates else _INLINE
    overload(call, jit_options=options, strict=False)(choose)
    return call  # type: ignore[return-value]
