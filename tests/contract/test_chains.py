"""What the chain runner promises holds for every estimator that samples."""

import pickle

import pytest
from joblib import parallel_config
from numpy.testing import assert_equal
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference import load_draws
from bayesnp.inference.chains import segment
from tests.contract.cases import each_case

each_sampler = each_case(lambda case: case.samples, variants=True)


@each_sampler
def test_draws_do_not_depend_on_jobs_pauses_or_checkpoints(case, tmp_path):
    whole = case.fit(n_chains=2, n_draws=10)
    with parallel_config("threading"):
        half = case.fit(n_chains=2, n_draws=4, n_jobs=2, checkpoint=tmp_path / "run")
    resumed = case.fit(n_chains=2, n_draws=10, checkpoint=tmp_path / "run")
    continued = pickle.loads(pickle.dumps(half)).set_params(checkpoint=None)
    for other in resumed, continued.sample_more(6):
        assert other.trace_.equals(whole.trace_)
        assert_equal(case.ask(other), case.ask(whole))
    assert load_draws(tmp_path / "run").equals(whole.trace_)


@each_sampler
def test_warnings_point_at_the_caller(case):
    with pytest.warns(ConvergenceWarning) as caught:
        case.fit(n_draws=1).sample_more(1)
    files = {each.filename.rpartition("contract")[2][1:] for each in caught}
    assert files == {"cases.py", "test_chains.py"}


@each_case(lambda case: case.family in ("mixtures", "sequences") and case.samples)
def test_a_compiled_stretch_makes_the_draws_of_its_python_step(case, monkeypatch):
    model = case.fit(n_draws=40)
    monkeypatch.setattr(segment, "_Compiled", segment._Walker)
    assert case.fit(n_draws=40).trace_.equals(model.trace_)
