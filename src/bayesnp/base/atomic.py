"""Writing a file so that a crash cannot leave half of it."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")

# Windows refuses to replace a file that is open, or to open one as it is replaced.
_PATIENCE = 10.0 if os.name == "nt" else 0.0  # seconds


def when_free(action: Callable[[], T]) -> T:
    """Act on a file, waiting for a reader, a writer or a virus scanner to let go."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Leave either the old file or the whole new one, whenever the process dies.

    A link is followed, and the file keeps its permissions.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        when_free(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)
