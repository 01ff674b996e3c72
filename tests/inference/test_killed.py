"""A real process with two workers is stopped while it samples, then resumed."""

import sys

import psutil
import pytest
from numpy.testing import assert_equal

from bayesnp.inference import load_draws
from tests.inference.toy import Toy, outcome
from tests.stopping import WAYS, stop

# Each chain hangs at its 80th sweep.
SCRIPT = """
import signal  # A background job inherits an order to ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
import sys, time
from dataclasses import replace
from tests.inference import toy

def step(rng, state, *fixed):
    if state.visits.sum() == 80:
        time.sleep(600)
    return toy.step(rng, state, *fixed)

sampler = replace(toy.SAMPLER, step=step)
print(toy.Toy(sampler, n_jobs=2, checkpoint=sys.argv[1]).fit().n_draws_)
"""
# So that the last round before the hang is on disk, however slow the disk is.
SAVE_ALWAYS = "from bayesnp.inference.chains import runner; runner._SHARE = 1e9"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("how", WAYS)
def test_no_workers_stay_and_the_same_draws_follow(how, tmp_path, pytestconfig):
    path, out, err = (tmp_path / name for name in ("run.npz", "out", "err"))
    with out.open("w") as stdout, err.open("w") as stderr:
        parent = psutil.Popen(
            [sys.executable, "-c", SAVE_ALWAYS + SCRIPT, path],
            cwd=pytestconfig.rootpath,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    code = stop(
        parent, how, lambda: path.exists() and load_draws(path).sizes["draw"] > 1
    )
    if how == "ctrl-c":
        assert code == 0
        assert int(out.read_text()) == load_draws(path).sizes["draw"]
        assert "Interrupted after" in err.read_text()
        assert "Traceback" not in err.read_text()
    assert load_draws(path).sizes["draw"] <= 50
    assert_equal(outcome(Toy(checkpoint=path).fit()), outcome(Toy().fit()))
