"""The files of a results folder.

``NAME.csv`` has a row for each metric of each task. ``NAME.json`` has the format
version of both files, and lists the runs that made those rows, oldest first. If tasks
return arrays, ``NAME.npz`` has them, as ``dataset/method/repeat/name``. Until a run
ends, its finished tasks wait in ``.task_cache``.

Several runs may share a folder. Each holds the experiment's lock while it uses these
files, but not while it computes.
"""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from filelock import FileLock

from bayesnp.base.atomic import open_atomically
from bayesnp.experiments.definition import Task
from bayesnp.experiments.sheet import COLUMNS, Scores, Sheet

FORMAT_VERSION = 1
_CACHE = ".task_cache"

#: The record of one run, as it stands in ``NAME.json``.
Run = dict[str, Any]
Arrays = Mapping[str, np.ndarray]


def load_results(name: str, results_dir: str | Path) -> pd.DataFrame:
    """Read an experiment's stored results.

    Parameters
    ----------
    name : str
        The experiment.
    results_dir : str or Path
        The folder that holds ``NAME.csv``.

    Returns
    -------
    DataFrame
        With the columns ``dataset``, ``method``, ``repeat``, ``metric`` and ``value``.
    """
    scores = _read_sheet(name, results_dir).scores()
    rows = [(*task, metric, value) for task, metric, value in scores]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def read_scores(name: str, results_dir: Path) -> Scores:
    """Read the stored results as the metrics of each task."""
    scores: dict[Task, dict[str, float]] = {}
    for task, metric, value in _read_sheet(name, results_dir).scores():
        scores.setdefault(task, {})[metric] = value
    return scores


def load_arrays(name: str, results_dir: str | Path, task: Task) -> Arrays:
    """Read the arrays that one task returned beside its scores."""
    path = Path(results_dir).expanduser() / f"{name}.npz"
    stored = _read_arrays(path).items() if path.exists() else ()
    if own := {k.rpartition("/")[2]: v for k, v in stored if _owner(k) == str(task)}:
        return own
    raise FileNotFoundError(
        f"{path} has no arrays of {task}. `bayesnp reproduce {name} --out "
        f"{path.parent}` writes any that it gives."
    )


def _read_sheet(name: str, results_dir: str | Path) -> Sheet:
    path = Path(results_dir).expanduser() / f"{name}.csv"
    if not path.exists():
        raise FileNotFoundError(
            f"There is no {path}. `bayesnp reproduce {name} --out {path.parent}` "
            "writes it."
        )
    return Sheet.read(path)


class Outcome(NamedTuple):
    """What a finished task measured, and how long it took."""

    metrics: dict[str, float]
    seconds: float
    arrays: Arrays = MappingProxyType({})


class Results:
    """An experiment's files, for a run to write."""

    def __init__(self, name: str, results_dir: Path) -> None:
        self._name = name
        self._csv = results_dir / f"{name}.csv"
        self._json = results_dir / f"{name}.json"
        self._npz = results_dir / f"{name}.npz"
        self._lock = lock(name, results_dir)

    def read(self) -> tuple[Sheet, list[Run]]:
        """Read the table so far, and the records of the runs that made it."""
        with self._lock:
            if not self._csv.exists():
                return Sheet(), []
            return Sheet.read(self._csv), self._runs() if self._json.exists() else []

    def update(self, scores: Scores, run: Run, order: Sequence[Task]) -> None:
        """Set these tasks' values, and keep everything else."""
        with self._lock:
            sheet, runs = self.read()
            sheet.update(scores, order)
            self._write(sheet, [*runs, run])

    def replace(self, scores: Scores, run: Run) -> None:
        """Start both files afresh, but for the columns added to the table."""
        with self._lock:
            sheet, _ = self.read()
            sheet.replace(scores)
            self._write(sheet, [run])

    def write_arrays(self, arrays: Mapping[Task, Arrays], *, keep_others: bool) -> None:
        """Store these tasks' arrays. If they have none, the file is left alone."""
        new = {f"{task}/{k}": v for task in arrays for k, v in arrays[task].items()}
        if not new:
            return
        with self._lock:
            old = _read_arrays(self._npz) if keep_others and self._npz.exists() else {}
            redone = set(map(str, arrays))
            others = {k: v for k, v in old.items() if _owner(k) not in redone}
            _write_arrays(self._npz, others | new)

    def _runs(self) -> list[Run]:
        try:
            match json.loads(self._json.read_bytes()):
                case {"format_version": int(version)} if version > FORMAT_VERSION:
                    raise ValueError(f"its format, {version}, needs a newer bayesnp")
                case {"format_version": int(), "runs": list(runs)}:
                    return runs
            raise ValueError("it needs a format_version and a list of runs")
        except ValueError as error:
            raise ValueError(
                f"{self._json} cannot be read as a record of runs ({error}). Correct "
                "it, or move it away."
            ) from error

    def _write(self, sheet: Sheet, runs: list[Run]) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "experiment": self._name,
            "runs": runs,
        }
        # The CSV first: a spreadsheet may hold it, and then no run is to be recorded.
        _write(self._csv, sheet.to_bytes())
        _write(self._json, f"{json.dumps(record, indent=2)}\n".encode())


class TaskCache:
    """The finished tasks of an unfinished run, which only the same code may reuse."""

    def __init__(self, name: str, results_dir: Path, fingerprint: str) -> None:
        self._folder = results_dir / _CACHE / name / fingerprint
        self._lock = lock(name, results_dir)

    def load(self, tasks: Iterable[Task]) -> dict[Task, Outcome]:
        """Read those that are kept. A damaged one is left out, to be run again."""
        outcomes = {}
        with self._lock:
            for task in tasks:
                with suppress(FileNotFoundError, ValueError):
                    path = self._path(task)
                    match json.loads(path.read_bytes()):
                        case {
                            "metrics": dict(metrics),
                            "seconds": float(seconds),
                            "arrays": list(names),
                        } if set(map(type, metrics.values())) == {float}:
                            npz = path.with_suffix(".npz")
                            arrays = _read_arrays(npz) if names else {}
                            outcomes[task] = Outcome(metrics, seconds, arrays)
        return outcomes

    def keep(self, task: Task, outcome: Outcome) -> None:
        """Store a finished task."""
        with self._lock:  # Another run may have just cleared the folder away.
            self._folder.mkdir(parents=True, exist_ok=True)
            if outcome.arrays:
                _write_arrays(self._path(task).with_suffix(".npz"), outcome.arrays)
            record = outcome._asdict() | {"arrays": list(outcome.arrays)}
            _write(self._path(task), json.dumps(record).encode())

    def discard(self, tasks: Iterable[Task]) -> None:
        """Forget these tasks, and all that other code left for this experiment."""
        with self._lock:
            for task in tasks:
                self._path(task).unlink(missing_ok=True)
                self._path(task).with_suffix(".npz").unlink(missing_ok=True)
            for folder in self._folder.parent.glob("*/"):
                if folder != self._folder:
                    shutil.rmtree(folder)
            with suppress(OSError):  # A folder stays while it holds other tasks.
                self._folder.rmdir()
                self._folder.parent.rmdir()

    def _path(self, task: Task) -> Path:
        # A method's name, such as "GPRN* (VB)", need not be a legal file name.
        digest = hashlib.sha256(str(task).encode()).hexdigest()
        return self._folder / f"{digest[:16]}.json"


def lock(name: str, results_dir: Path) -> FileLock:
    """Return the lock on an experiment's files in this folder."""
    # The file is left there: deleting it would let two runs hold the lock at once.
    (results_dir / _CACHE).mkdir(parents=True, exist_ok=True)
    return FileLock(results_dir / _CACHE / f"{name}.lock")


def _write(path: Path, contents: bytes) -> None:
    with open_atomically(path) as file:
        file.write(contents)


def _owner(key: str) -> str:
    return key.rpartition("/")[0]


def _read_arrays(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except (BadZipFile, EOFError, ValueError, zlib.error) as error:
        raise ValueError(f"{path} cannot be read ({error}). Move it away.") from error


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with open_atomically(path) as file:
        np.savez_compressed(file, **dict(sorted(arrays.items())))
