"""A count of an optimiser's steps, for a fit whose length is not known beforehand.

A fit opens the counter, and the loops far below it step it. So the mathematics needs
no argument for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_QUIET_SECONDS = 0.5

_counter: ContextVar[tqdm | None] = ContextVar("counter", default=None)


@contextmanager
def counting(model: object) -> Iterator[None]:
    """Show a counter if the model's ``progress`` is set, or else keep any outer one."""
    if not getattr(model, "progress", False):
        yield
        return
    with tqdm(desc=type(model).__name__, unit=" steps", delay=_QUIET_SECONDS) as bar:
        token = _counter.set(bar)
        try:
            yield
        finally:
            _counter.reset(token)


def count_step() -> None:
    """Add one to the counter, if there is one."""
    if (bar := _counter.get()) is not None:
        bar.update()


def stop_counting() -> None:
    """End the counter, to make way for a sampler's own bar."""
    if (bar := _counter.get()) is not None:
        bar.close()
