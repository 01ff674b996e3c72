"""Keeping Ctrl-C out of the places where it would do harm.

numba runs Python code to convert a call's arguments and results, and does not check it
for errors. A ``KeyboardInterrupt`` there crashes the process, or becomes a
``SystemError``. So it waits until the call has returned.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from numba.core.event import Event, Listener


class _Gate(threading.local):
    """Stands before Ctrl-C's handler, and is shut inside ``with``."""

    is_installed, is_waiting, depth = False, False, 0
    handler: Any = None
    presses: "Presses | None" = None

    def receive(self, *_: object) -> None:
        self.is_waiting = True
        if not self.depth:
            self.release()

    def release(self) -> None:
        if self.is_waiting:
            self.is_waiting = False
            if self.presses is None:
                self.handler(signal.SIGINT, None)
            else:
                self.presses.add()

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.is_waiting and not self.depth:
            self.release()


_gate = _Gate()


class Presses:
    """The presses of Ctrl-C during :func:`noted`."""

    count, _may_stop = 0, False

    def add(self) -> None:
        """Count one, and pass it on if it is the first to stop a block."""
        self.count += 1
        if self._may_stop:
            self._may_stop = False
            _gate.handler(signal.SIGINT, None)
            self._may_stop = True

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """Let one press stop a block. Later ones leave its clean-up alone."""
        try:
            self._may_stop = True
            if self.count:
                self.add()
            yield
        finally:
            self._may_stop = False


def deferred() -> AbstractContextManager[None]:
    """Make Ctrl-C wait for the end of a block, or for a pause in compiling."""
    return _gate if _gate.is_installed else _install_and_shut()


def call_deferring(function: Callable, *args: Any) -> Any:
    """Call a function that somebody else compiled, with Ctrl-C deferred."""
    with deferred():
        return function(*args)


@contextmanager
def gated() -> Iterator[None]:
    """Install the gate once for a block, so that deferring within it is cheap."""
    if _gate.is_installed:
        yield
        return
    _gate.handler = signal.getsignal(signal.SIGINT)
    # Only a handler in Python can raise, and only the main thread runs it.
    is_main = threading.current_thread() is threading.main_thread()
    is_needed = is_main and callable(_gate.handler)
    try:
        _gate.is_installed = True
        if is_needed:
            signal.signal(signal.SIGINT, _gate.receive)
        yield
    finally:
        _gate.is_installed = False
        if is_needed:
            signal.signal(signal.SIGINT, _gate.handler)


@contextmanager
def noted() -> Iterator[Presses]:
    """Let a block finish in spite of Ctrl-C, and count the presses."""
    outer = _gate.presses
    with gated():
        try:
            _gate.presses = presses = Presses()
            yield presses
        finally:
            _gate.presses = outer


class StopCompiling(Listener):
    """Lets Ctrl-C through between the compiler's passes, where an error is safe."""

    def on_start(self, event: Event) -> None:
        """Pass on any interrupt that waits."""
        _gate.release()

    def on_end(self, event: Event) -> None:
        """Do nothing."""


@contextmanager
def _install_and_shut() -> Iterator[None]:
    with gated(), _gate:
        yield
