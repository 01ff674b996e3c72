"""Windows refuses a file that another process holds. Here a stand-in refuses."""

from pathlib import Path

import pytest

from bayesnp.base import atomic
from bayesnp.inference.chains.archive import read_archive, write_archive


def refuse(monkeypatch, method, times):
    original, refusals = getattr(Path, method), iter(range(times))

    def held(*arguments):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return original(*arguments)

    monkeypatch.setattr(Path, method, held)


def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_PATIENCE", 60.0)
    refuse(monkeypatch, "replace", 3)
    write_archive(tmp_path / "run.npz", {"sweeps": 2})
    refuse(monkeypatch, "open", 3)
    assert read_archive(tmp_path / "run.npz") == {"sweeps": 2}


def test_a_file_that_stays_held_is_reported_and_kept(tmp_path, monkeypatch):
    write_archive(path := tmp_path / "run.npz", {"sweeps": 1})
    monkeypatch.setattr(atomic, "_PATIENCE", 0.05)
    refuse(monkeypatch, "replace", 10**6)
    with pytest.raises(PermissionError, match=r"run\.npz: Access is denied"):
        write_archive(path, {"sweeps": 2})
    assert read_archive(path) == {"sweeps": 1}
    assert list(tmp_path.iterdir()) == [path]
