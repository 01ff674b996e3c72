"""A checkpoint resumes its own run, refuses any other, and can always be read."""

import json
import pickle
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from bayesnp.inference import load_draws
from bayesnp.inference.chains.archive import read_archive, write_archive
from bayesnp.inference.chains.fingerprint import fingerprint
from bayesnp.kernels import RBF, Constant, Matern
from tests.inference.toy import SAMPLER, Toy, Y, outcome, watched

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


def failing_at(step, error=RuntimeError):
    def fail(count):
        if count == step:
            raise error

    return watched(fail)


@pytest.mark.parametrize(
    ("step", "error"), [(1, RuntimeError), (40, KeyboardInterrupt), (150, RuntimeError)]
)
def test_a_stopped_fit_resumes_to_the_same_draws(path, step, error):
    with pytest.raises(error):
        Toy(failing_at(step, error), checkpoint=path).fit()
    done, steps = read_archive(path)["n_sweeps"], []
    assert (done > 0) == (step > 1)
    resumed = Toy(watched(steps.append), checkpoint=str(path)).fit()
    assert_equal(outcome(resumed), outcome(Toy().fit()))
    assert len(steps) == 2 * (130 - done)
    assert not list(path.parent.glob("*.draft"))


def test_the_file_follows_sample_more_and_never_loses_draws(path):
    model = Toy(n_draws=50, checkpoint=path).fit()
    stale = deepcopy(model)
    model.sample_more(50)
    assert stale.sample_more(10).n_draws_ == 60
    assert load_draws(path).identical(model.trace_)
    again = Toy(failing_at(1), n_draws=50, checkpoint=path).fit()
    assert_equal(outcome(again), outcome(model))


def test_a_run_with_no_seed_resumes_too(path):
    first = Toy(n_draws=50, random_state=None, checkpoint=path).fit()
    second = Toy(random_state=None, checkpoint=path).fit()
    first.set_params(checkpoint=None).sample_more(50)
    assert_equal(outcome(second), outcome(first))


def test_a_script_of_updates_resumes_and_displaces_nothing(path):
    def script(sampler, last=Y + 1, **options):
        return Toy(sampler, **options).fit().update(Y).update(last)

    with pytest.raises(RuntimeError):
        script(failing_at(260 + 220 + 100), checkpoint=path)
    steps = []
    model = script(watched(steps.append), checkpoint=path)
    assert_equal(outcome(model), outcome(script(SAMPLER)))
    assert 0 < len(steps) < 220
    other = script(SAMPLER, Y + 2, checkpoint=path)
    assert load_draws(other.checkpoint_).identical(other.trace_)
    assert load_draws(model.checkpoint_).identical(model.trace_)
    assert load_draws(path).identical(Toy().fit().trace_)


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({}, np.nextafter(Y, 9), r"other data \(it differs in y\)"),
        ({"scale": 1 + 1e-15}, Y, r"another prior \(it differs in scale\)"),
        ({"random_state": 1}, Y, "another random_state"),
        ({"n_chains": 3}, Y, "n_chains 2, not 3"),
        ({"n_warmup": 31}, Y, "n_warmup 30, not 31"),
        ({"sampler": replace(SAMPLER, version=2)}, Y, "sampler version 1, not 2"),
        ({"sampler": replace(SAMPLER, name="new")}, Y, "sampler 'toy', not 'new'"),
    ],
)
def test_another_run_is_refused_with_the_cause(path, options, y, cause):
    Toy(checkpoint=path).fit()
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        Toy(checkpoint=path, **options).fit(y)
    assert path.read_bytes() == before


def test_sample_more_spares_a_file_that_another_run_has_taken(path):
    model = Toy(checkpoint=path).fit()
    path.unlink()
    Toy(checkpoint=path).fit(Y + 1)
    with pytest.raises(ValueError, match="other data"):
        model.sample_more(10)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path, good: path.write_bytes(good[: len(good) // 2]),
        lambda path, good: path.write_bytes(good[:-1]),
        lambda path, good: path.write_bytes(good.replace(b'"toy"', b'"tox"')),
        lambda path, good: path.write_bytes(b""),
        lambda path, good: path.write_bytes(b"a,b\n1,2\n"),
        lambda path, good: path.write_bytes(pickle.dumps({"header": 1})),
        lambda path, good: np.savez(path, weights=Y),
        lambda path, good: np.savez(path, header=Y),
        lambda path, good: np.savez(path, header=np.array([{}])),
    ],
)
def test_a_damaged_or_foreign_file_is_a_clear_error_and_is_spared(path, spoil):
    Toy(checkpoint=path).fit()
    spoil(path, path.read_bytes())
    before = path.read_bytes()
    for use in (Toy(checkpoint=path).fit, lambda: load_draws(path)):
        with pytest.raises(ValueError, match=r"run\.npz is truncated, damaged or not"):
            use()
    assert path.read_bytes() == before


def test_a_later_format_asks_for_a_newer_release(path):
    header = {"format": "bayesnp checkpoint", "format_version": 2}
    np.savez(path, header=json.dumps(header))
    with pytest.raises(ValueError, match="format 2, which needs a newer bayesnp"):
        load_draws(path)


@pytest.mark.parametrize("name", ["absent/run.npz", "file/run.npz", "folder"])
def test_an_unwritable_path_fails_before_any_sweep(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match=Path(name).name):
        Toy(failing_at(1), checkpoint=tmp_path / name).fit()


def test_a_failed_write_leaves_the_last_checkpoint(path, monkeypatch):
    model = Toy(checkpoint=path).fit()

    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match=r"Cannot write the checkpoint .* No space"):
        model.sample_more(10)
    assert load_draws(path).identical(model.trace_)
    assert not list(path.parent.glob("*.draft"))


def test_a_second_fit_is_refused_while_the_first_has_the_file(path):
    def intrude(count):
        if count == 50:
            with pytest.raises(
                RuntimeError, match=r"Another fit is writing .*run\.npz"
            ):
                Toy(checkpoint=path).fit()
            tried.append(count)

    tried = []
    first = Toy(watched(intrude), checkpoint=path).fit()
    assert tried and load_draws(path).identical(first.trace_)
    assert Toy(n_draws=110, checkpoint=path).fit().n_draws_ == 110


def test_a_finished_run_opens_without_a_write(path):
    Toy(checkpoint=path).fit()
    (folder := path.parent / "shared").mkdir()
    copy = path.rename(folder / path.name)
    assert Toy(failing_at(1), checkpoint=copy).fit().n_draws_ == 100
    assert list(folder.iterdir()) == [copy]


def test_a_link_is_followed_and_permissions_stay(path):
    (link := path.with_name("link.npz")).symlink_to(path)
    model = Toy(checkpoint=link).fit()
    path.chmod(0o660)
    mode = path.stat().st_mode
    model.sample_more(5)
    assert link.is_symlink() and path.stat().st_mode == mode
    assert load_draws(path).identical(model.trace_)


def test_values_come_back_with_their_types_and_layout(path):
    values = [2**100, 0.1, True, None, "é", np.float32(3), np.float64(1), np.array(2)]
    write_archive(path, {"values": values, "matrix": np.ones((2, 3), order="F")})
    stored = read_archive(path)
    assert [(type(x), x) for x in stored["values"]] == [(type(x), x) for x in values]
    assert stored["matrix"].flags.f_contiguous


def test_per_row_draws_open_with_their_indices(path):
    run = Toy(checkpoint=path).fit()._run
    draws = load_draws(path, per_row=True)
    assert draws["draw"].to_numpy().tolist() == list(run.kept)
    assert_equal(draws["residual"].to_numpy(), run.per_row("residual"))
    labels = draws["labels"].sel(chain=1, draw=8).dropna("labels_dim_0")
    assert_equal(labels.to_numpy(), run.kept[8][1]["labels"])


def test_a_checkpoint_in_warm_up_has_no_draws(path):
    with pytest.raises(RuntimeError):
        Toy(failing_at(9), checkpoint=path).fit()
    assert load_draws(path).sizes["draw"] == 0
    assert load_draws(path, per_row=True).sizes["draw"] == 0


def test_format_1_opens():
    """Users keep such files, so this one must never be made again."""
    path = Path(__file__).with_name("format_1.npz")
    trace, kept = load_draws(path), load_draws(path, per_row=True)
    assert dict(trace.sizes) == {"chain": 2, "draw": 5, "outcome": 2}
    assert_equal(trace["visits"].sum("outcome")[0].to_numpy(), [31, 32, 33, 34, 35])
    assert_allclose(trace["mean"][:, -1], [0.980237362, 1.032091593])
    assert_allclose(kept["residual"].sel(row=0), -trace["mean"])


def test_fingerprints_are_the_same_in_every_release():
    value = (np.arange(6).reshape(2, 3), 0.1, "ou", None, RBF(2.0) + Constant())
    assert fingerprint(value) == "803b8f4b37252c9e"


def test_fingerprints_follow_values_and_not_their_storage():
    X = np.array([[1, np.nan], [3, 4]])
    alike = [X, X.astype(">f4"), np.asfortranarray(X), np.where(X > 0, X, -np.nan)]
    assert len(set(map(fingerprint, alike))) == 1
    distinct = [
        *(X, X.T, X.ravel(), None, "None", "", (), ("a", "b"), ("ab",), (("a",), "b")),
        *(2**60, 2**60 + 1, np.array(["a"]), np.array(["b"]), np.empty((0, 2))),
        *(RBF(), RBF(1 + 1e-15), RBF(fixed="variance"), Matern(), Matern(nu=0.5)),
        *(RBF() + Constant(), RBF() * Constant(), RBF() + Constant(1 + 1e-15)),
    ]
    assert len(set(map(fingerprint, distinct))) == len(distinct)
    with pytest.raises(TypeError, match="cannot identify"):
        fingerprint(object())
