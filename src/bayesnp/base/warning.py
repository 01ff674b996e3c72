"""Warnings that point at the user's own line."""

import sys
import warnings
from itertools import takewhile
from traceback import walk_stack

_BETWEEN = {"bayesnp", "contextlib", "joblib", "scipy", "sklearn"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller that is not a library, however deep this is."""
    modules = (f.f_globals.get("__name__", "") for f, _ in walk_stack(sys._getframe()))
    inner = list(takewhile(lambda name: name.partition(".")[0] in _BETWEEN, modules))
    warnings.warn(message, category, stacklevel=len(inner) + 1)
