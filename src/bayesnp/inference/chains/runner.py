"""Drive chains through joblib, with progress, checkpoints and Ctrl-C in the parent."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

import joblib
from tqdm import tqdm

from bayesnp.base.progress import stop_counting
from bayesnp.base.workers import one_thread, worker_pool
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.interrupts import Presses

# A round of segments lasts about a twentieth of the time so far, within these limits.
# That bounds both what an interruption loses and what sending the data costs.
_SHORTEST_SECONDS, _LONGEST_SECONDS, _SHARE = 0.5, 60.0, 1 / 20
_GROWTH = 10


def run_chains(
    run: Run,
    n_draws: int,
    presses: Presses,
    save: Callable[[Run], None],
    *,
    n_jobs: int | None,
    progress: bool,
) -> Run:
    """Go on until each chain has ``n_draws`` draws, or until Ctrl-C if it has any.

    ``save`` is called before the first sweep, after the last, and in between as often
    as takes a twentieth of the time.
    """
    total = run.n_warmup + n_draws
    if run.n_sweeps >= total:
        return run
    save(run)
    stop_counting()
    saved, next_save = run, 0.0
    bar = tqdm(
        desc=run.sampler.name,
        unit="sweep",
        initial=run.n_sweeps,
        total=total,
        disable=not progress,
    )
    try:
        with bar, closing(_rounds(run, total, n_jobs)) as rounds, presses.stopping():
            for run in rounds:
                bar.update(run.n_sweeps - bar.n)
                if (now := time.perf_counter()) >= next_save:
                    save(run)
                    saved, next_save = run, now + (time.perf_counter() - now) / _SHARE
    except KeyboardInterrupt:
        if not run.n_draws:
            raise
    finally:
        if run is not saved:
            save(run)
    return replace(run, blocks=(run.trace(),))


def _rounds(run: Run, total: int, n_jobs: int | None) -> Generator[Run, None, None]:
    """Yield the run each time that all of its chains have made another segment."""
    n_jobs = min(joblib.effective_n_jobs(n_jobs), len(run.chains))
    start, length = time.perf_counter(), 1
    # Memory maps are read-only, which would have numba compile everything again.
    # Workers that are threads share one BLAS limit, so it is held here throughout.
    with one_thread(), worker_pool(n_jobs, max_nbytes=None) as pool:
        while run.n_sweeps < total:
            if run.n_sweeps == run.n_warmup:
                length = 1  # From here on, Ctrl-C should find a draw to keep.
            end = run.n_warmup if run.n_sweeps < run.n_warmup else total
            length = min(length, end - run.n_sweeps)
            before = time.perf_counter()
            # Dask would scatter large arguments, and lose them with a worker. Bound
            # into the call, they stay with the scheduler, which can retry it.
            segments = pool(joblib.delayed(task)() for task in run.tasks(length))
            run = run.extended(segments, length)
            length = _next_length(length, before - start, time.perf_counter() - before)
            yield run


def _next_length(length: int, elapsed: float, seconds: float) -> int:
    wanted = min(max(_SHARE * elapsed, _SHORTEST_SECONDS), _LONGEST_SECONDS)
    return max(1, round(length * wanted / max(seconds, wanted / _GROWTH)))
