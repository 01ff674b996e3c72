"""How every loop is compiled: cached, free of the GIL, and safe under Ctrl-C."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted

from bayesnp.numerics.cache import stamped
from bayesnp.numerics.interrupts import deferred

_Function = TypeVar("_Function", bound=Callable[..., Any])
# numba compiles its own library again for each set of options, so all loops share
# these.
_OPTIONS: Any = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


class _Dispatcher(CPUDispatcher):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with deferred():
            return CPUDispatcher.__call__(self, *args, **kwargs)

    def compile(self, sig: Any) -> Any:
        # The compiler makes so many objects that collecting them takes a tenth longer.
        was_enabled = gc.isenabled()
        try:
            gc.disable()
            return super().compile(sig)
        finally:
            if was_enabled:
                gc.enable()


@overload
def njit(function: _Function, /, **options: Any) -> _Function: ...
@overload
def njit(**options: Any) -> Callable[[_Function], _Function]: ...
def njit(function: Any = None, /, *, cache: bool = True, **options: Any) -> Any:
    """Decorate a function as ``numba.njit`` does, which takes the same options."""
    if function is None:
        return partial(njit, cache=cache, **options)
    compiled = numba.njit(function, **_OPTIONS | options)
    if is_jitted(compiled):  # It is not under NUMBA_DISABLE_JIT.
        compiled.__class__ = _Dispatcher
        if cache:
            with stamped(function):
                compiled.enable_caching()
    return compiled
