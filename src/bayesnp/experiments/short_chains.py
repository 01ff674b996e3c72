"""Running a sampler as one task of an experiment."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.fitting import job


@contextmanager
def short_chains() -> Iterator[None]:
    """Let chains and searches be short, but not cut short.

    The spread over seeds shows what that costs, so they need not warn. As a step of
    a task, a fit passes Ctrl-C on, and is not scored with fewer draws.
    """
    quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    with quiet, job("task"):
        yield
