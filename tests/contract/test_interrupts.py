"""A real Ctrl-C, wherever it lands, keeps the draws so far and does no harm."""

import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from bayesnp.inference.chains import runner
from tests.contract.cases import each_case


@contextmanager
def pressing_ctrl_c(delay):
    """Press it this long after the first draw has come back. Give the time of that."""
    pressed, rounds = [], runner._rounds

    def press():
        pressed.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    timer = threading.Timer(delay, press)

    def watched(run, total, *others):
        for each in rounds(run, total, *others):
            yield each
            if each.n_draws and total > 10**5 and not timer.ident:
                timer.start()

    # A process that was started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_rounds", watched)
        yield pressed
    signal.signal(signal.SIGINT, before)


@each_case(lambda case: case.samples, variants=True)
def test_ctrl_c_keeps_the_draws(case, sample_factor):
    case.fit()
    for delay in np.random.default_rng(0).uniform(0, 0.05, 2 * sample_factor):
        with pressing_ctrl_c(delay), pytest.warns(UserWarning, match="Interrupted"):
            model = case.fit(n_draws=10**6)
        assert model.trace_.equals(case.fit(n_draws=model.n_draws_).trace_)
