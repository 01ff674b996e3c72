"""What every estimator that samples has in common."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import KW_ONLY
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_scalar

from bayesnp.base.fitting import all_or_nothing, estimator, is_whole_job
from bayesnp.base.options import Count, Natural, check_options, read_count, whole
from bayesnp.base.warning import warn
from bayesnp.inference.chains.checkpoint import Checkpoint
from bayesnp.inference.chains.diagnostics import as_dataset, find_fault, summarise
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.runner import run_chains
from bayesnp.inference.chains.sampler import Quantities, Sampler
from bayesnp.inference.chains.settled import what_has_settled
from bayesnp.inference.chains.stopping import budget_for, next_length
from bayesnp.numerics.arrays import Rng, Seed
from bayesnp.numerics.interrupts import noted

if TYPE_CHECKING:
    import xarray as xr


class SamplingMixin:
    """Chains, diagnostics and checkpoints for an estimator.

    The estimator's constructor stores ``n_warmup``, ``n_draws``, ``n_chains``,
    ``random_state``, ``n_jobs``, ``progress`` and ``checkpoint``, and its ``fit``
    calls ``self._sample(sampler, data, prior)``.

    Attributes
    ----------
    n_draws_ : int
        The draws that each chain has made.
    checkpoint_ : Path or None
        The file that holds them.
    """

    n_warmup: int
    n_draws: int | None
    n_chains: int
    random_state: Seed
    n_jobs: int | None
    progress: bool
    checkpoint: str | PathLike | None

    _run: Run | None = None
    #: The most draws of each chain on a small table, if ``n_draws`` is None.
    _budget: ClassVar[int] = 4000

    @property
    def trace_(self) -> "xr.Dataset":
        """The draws of the traced quantities, over (chain, draw), for ArviZ."""
        run = self._fitted_run()
        return as_dataset(run.trace(), run.sampler.dims)

    def diagnostics(self) -> pd.DataFrame:
        """Return ArviZ's convergence diagnostics, with a row for each traced number.

        The columns are ``mean``, ``sd``, ``ess_bulk``, ``ess_tail`` and ``r_hat``.
        The last three are NaN for a constant, or with too few draws. A lone chain's
        R-hat compares its two halves.
        """
        return summarise(_judged(self._fitted_run()))

    @all_or_nothing
    def sample_more(self, n: int) -> Self:
        """Add n draws to each chain, exactly as if ``fit`` had not stopped."""
        run = self._fitted_run()
        self._check_sampling_options()
        n_draws = run.n_draws + read_count(n, "n", 0)
        self._draw(run, n_draws)
        return self

    def _sample(self, sampler: Sampler, data: Any, prior: Any) -> None:
        """Start the chains, or resume them from the checkpoint, and draw."""
        self._check_sampling_options()
        seed = int(np.random.default_rng(self.random_state).integers(2**63))
        n_warmup, n_chains = int(self.n_warmup), int(self.n_chains)
        run = Run.start(sampler, data, prior, n_warmup, n_chains, seed)
        self._draw(run, self.n_draws)

    def _carry_over(
        self,
        move: Callable[[Rng, Any], Any],
        data: Any,
        prior: Any,
        *,
        n_warmup: int,
        n_draws: int | None = None,
        sampler: Sampler | None = None,
    ) -> None:
        """Take the chains, with their generators and tuning, to new data, and draw.

        ``move(rng, state)`` gives each new state, and the old draws are dropped. The
        further warm-up adapts, counting its sweeps from 0. To hold the tuning still,
        pass ``sampler=replace(sampler, adapt=None)``.
        """
        run = self._fitted_run()
        self._check_sampling_options()
        read_count(n_warmup, "n_warmup", 0)
        n_draws = self.n_draws if n_draws is None else n_draws
        if n_draws is not None:
            read_count(n_draws, "n_draws")
        run = run.carried_over(move, sampler or run.sampler, data, prior, int(n_warmup))
        self._draw(run, n_draws)

    def _summarise(self, run: Run) -> None:
        """Set the fitted attributes that depend on the draws, whenever they change."""

    def _say_what_has_settled(
        self,
        run: Run,
        predictions: str,
        features: str,
        means: Iterable[Quantities] = (),
    ) -> None:
        if message := what_has_settled(run, predictions, features, means):
            warn(message, ConvergenceWarning)

    def _forget_draws(self) -> None:
        """Drop an earlier fit's draws, before a fit that may not sample."""
        for name in ("_run", "n_draws_", "checkpoint_"):
            vars(self).pop(name, None)

    def _fitted_run(self) -> Run:
        if self._run is None:
            raise NotFittedError(
                f"This {type(self).__name__} has no draws: it has not been fitted by "
                "sampling."
            )
        return self._run

    def _check_sampling_options(self) -> None:
        check_options(self, SamplingOptions)
        if self.checkpoint is not None:
            check_scalar(self.checkpoint, "checkpoint", (str, PathLike))

    def _draw(self, run: Run, n_draws: int | None) -> None:
        options: dict[str, Any] = {"n_jobs": self.n_jobs, "progress": self.progress}
        goal = partial(self._goal, n_draws)
        with noted() as presses, self._resumed(run, goal) as (run, save):
            n = goal(run)
            while True:
                run = run_chains(run, n, presses, save, **options)
                if run.n_draws < n or presses.count or (n := goal(run)) <= run.n_draws:
                    break
            self._run, self.n_draws_ = run, run.n_draws
            self._summarise(run)
            fault = find_fault(_judged(run))
        if (n_left := n - run.n_draws) > 0 or presses.count:
            if not is_whole_job(self):
                raise KeyboardInterrupt
            warn(
                f"Interrupted after {run.n_draws} of {n} draws, which are kept."
                + (f" sample_more({n_left}) makes the rest." if n_left > 0 else "")
            )
        for message in run.sampler.faults(run.trace()) if run.sampler.faults else ():
            warn(message, ConvergenceWarning)
        if fault:
            advice = "Call sample_more, or fit again with a larger n_warmup."
            warn(f"{fault} {advice} {run.sampler.advice}".strip(), ConvergenceWarning)

    def _goal(self, n_draws: int | None, run: Run) -> int:
        """Return the draws to have next, which for a finished run it has already."""
        if n_draws is not None:
            return int(n_draws)
        return next_length(_judged(run), run.n_draws, self._most_draws(run.data))

    def _most_draws(self, data: Any) -> int:
        return budget_for(data, self._budget)

    @contextmanager
    def _resumed(
        self, run: Run, goal: Callable[[Run], int]
    ) -> Iterator[tuple[Run, Callable]]:
        """Give the run to go on from, and the way to save it."""
        self.checkpoint_ = None
        if self.checkpoint is None:
            yield run, _discard
            return
        file, is_new = Checkpoint(self.checkpoint, run), not run.n_sweeps
        self.checkpoint_ = file.path
        load = partial(file.load, run, any_seed=is_new and self.random_state is None)
        # A finished run needs no lock, so it opens from a folder that is read-only.
        is_finished = (stored := load()).n_draws >= goal(stored)
        with nullcontext() if is_finished else file.locked():
            stored = stored if is_finished else load()
            # An old copy of a model, asked for more, may be behind its own file.
            if is_new or stored.n_draws <= goal(stored):
                yield max(run, stored, key=lambda each: each.n_sweeps), file.save
            else:
                yield run, _discard


@estimator
class SamplingOptions(SamplingMixin):
    """Gives a constructor the options of every sampler, with the usual defaults."""

    _: KW_ONLY
    n_warmup: Natural = 200
    n_draws: Count | None = None
    n_chains: Count = 4
    random_state: Seed = 0
    n_jobs: Annotated[int, whole(-math.inf)] | None = None
    progress: bool = False
    checkpoint: str | PathLike | None = None


def _discard(run: Run) -> None:
    """Save nothing."""


def _judged(run: Run) -> Quantities:
    trace = run.trace()
    return {name: trace[name] for name in trace if name not in run.sampler.unjudged}
