"""Worker processes that die with their parent, and sums that ignore the core count."""

import os
import signal
import threading
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import joblib
import psutil
import scipy.linalg  # noqa: F401  Its BLAS must be loaded before the one search.
from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager:
    """Limit BLAS to one thread, without searching the loaded libraries each time."""
    return _thread_pools().limit(limits=1)


def worker_pool(n_jobs: int | None, **options: Any) -> joblib.Parallel:
    """Return a ``joblib.Parallel`` for long tasks, whose workers follow this one."""
    return joblib.Parallel(
        n_jobs,
        batch_size=1,
        initializer=_follow_parent,
        initargs=(os.getpid(),),
        **options,
    )


def _follow_parent(parent_id: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and exit if its parent is killed."""

    def exit_after_parent() -> None:
        try:
            psutil.Process(parent_id).wait()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_after_parent, daemon=True).start()
