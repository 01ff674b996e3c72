"""Warnings that point at the user's own line."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from traceback import walk_stack

from sklearn.exceptions import ConvergenceWarning

_BETWEEN = {"bayesnp", "contextlib", "joblib", "scipy", "sklearn"}
_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("listeners", default=())


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller that is not a library, however deep this is."""
    for faults in _listeners.get() if category is ConvergenceWarning else ():
        faults.append(message)
    modules = (f.f_globals.get("__name__", "") for f, _ in walk_stack(sys._getframe()))
    inner = list(takewhile(lambda name: name.partition(".")[0] in _BETWEEN, modules))
    warnings.warn(message, category, stacklevel=len(inner) + 1)


@contextmanager
def noting_faults() -> Iterator[list[str]]:
    """Collect the ``ConvergenceWarning``s of a block, whatever filters the user set."""
    faults: list[str] = []
    token = _listeners.set((*_listeners.get(), faults))
    try:
        yield faults
    finally:
        _listeners.reset(token)
