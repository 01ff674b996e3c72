"""A run on disk: which run it is, how to go on, and its draws."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from bayesnp.inference.chains.archive import read_archive, write_archive, writing
from bayesnp.inference.chains.diagnostics import as_dataset
from bayesnp.inference.chains.fingerprint import fingerprint
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.segment import Chain

if TYPE_CHECKING:
    import xarray as xr


class Checkpoint:
    """The file of one run.

    A run that was carried over to new data gets a file beside the first, named for
    all that it depends on. So it displaces no draws, and a rerun finds it again.
    """

    def __init__(self, path: str | PathLike, run: Run) -> None:
        self.path = Path(path).expanduser()
        self._identity = {
            "sampler": run.sampler.name,
            "sampler version": run.sampler.version,
            "n_chains": len(run.chains),
            "n_warmup": run.n_warmup,
            "data": _fingerprints(run.data),
            "prior": _fingerprints(run.prior),
        }
        if run.n_updates:
            key = fingerprint((self._identity, run.seed))[:8]
            stem = f"{self.path.stem}.update{run.n_updates}-{key}"
            self.path = self.path.with_name(stem + self.path.suffix)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other fits off the file, or refuse if one has it."""
        path = self.path.resolve()
        lock = FileLock(path.with_name(f".{path.name}.lock"))
        with writing(self.path):
            path.parent.stat()  # The lock would make a mistyped folder.
            try:
                held = lock.acquire(blocking=False)
            except Timeout:
                raise RuntimeError(
                    f"Another fit is writing the checkpoint {self.path}. Wait for it "
                    "to end, or choose another path."
                ) from None
        with held:
            yield

    def load(self, run: Run, *, any_seed: bool = False) -> Run:
        """Return the stored run, or ``run`` if there is none. Refuse any other."""
        if not self.path.exists():
            return run
        stored = read_archive(self.path)
        causes = [
            _difference(name, stored["identity"][name], value)
            for name, value in self._identity.items()
            if _values(stored["identity"][name]) != _values(value)
        ]
        if not any_seed and stored["seed"] != run.seed:
            causes.append("another random_state")
        if causes:
            raise ValueError(
                f"The checkpoint {self.path} was made with {causes[0]}. It was left "
                "as it is: choose another path, or delete it to start again. "
                "bayesnp.inference.load_draws still opens it."
            )
        draws, names = stored["kept_draws"].tolist(), stored["per_row"]
        flat = {name: iter(_split(**packed)) for name, packed in names.items()}
        return replace(
            run,
            seed=stored["seed"],
            n_sweeps=stored["n_sweeps"],
            chains=tuple(map(_restore_chain, run.chains, stored["chains"])),
            blocks=(stored["trace"],) if stored["trace"] else (),
            kept={
                draw: tuple({n: next(flat[n]) for n in names} for _ in run.chains)
                for draw in draws
            },
            stride=stored["stride"],
        )

    def save(self, run: Run) -> None:
        """Replace the file with this run."""
        kept = run.interleaved()
        names = kept[0] if kept else ()
        content = {
            "identity": self._identity,
            "seed": run.seed,
            "n_sweeps": run.n_sweeps,
            "chains": [_describe_chain(chain) for chain in run.chains],
            "dims": run.sampler.dims,
            "trace": run.trace(),
            "per_row": {name: _pack([each[name] for each in kept]) for name in names},
            "kept_draws": np.array(list(run.kept), dtype=np.int64),
            "stride": run.stride,
        }
        write_archive(self.path, content)


def load_draws(path: str | PathLike, *, per_row: bool = False) -> "xr.Dataset":
    """Open the draws of any checkpoint, without its model or data.

    Parameters
    ----------
    path : str or Path
        A file that a model's ``checkpoint`` option wrote, in this or an earlier
        release. The run may still be going on.
    per_row : bool
        Return the thinned draws of the large quantities instead of the trace. The
        ``draw`` coordinate says which were kept. If a quantity's shape changed from
        draw to draw, it is padded with NaN.

    Returns
    -------
    xarray.Dataset
        Over (chain, draw), like ``trace_``. It is empty during warm-up.
    """
    stored = read_archive(Path(path).expanduser())
    if not per_row:
        return as_dataset(stored["trace"], stored["dims"])
    shape = len(stored["kept_draws"]), stored["identity"]["n_chains"]
    quantities = {}
    for name, packed in stored["per_row"].items():
        draws = _pad(_split(**packed))
        quantities[name] = draws.reshape(*shape, *draws.shape[1:]).swapaxes(0, 1)
    dataset = as_dataset(quantities, stored["dims"])
    return dataset.assign_coords(draw=stored["kept_draws"])


def _fingerprints(value: Any) -> dict[str, str]:
    fields = value._asdict() if hasattr(value, "_asdict") else {"value": value}
    return {name: fingerprint(field) for name, field in fields.items()}


def _values(part: Any) -> Any:
    """Leave out the names of fields, which may change between releases."""
    return list(part.values()) if isinstance(part, dict) else part


def _difference(name: str, stored: Any, wanted: Any) -> str:
    if not isinstance(wanted, dict):
        return f"{name} {stored!r}, not {wanted!r}"
    pairs = zip(wanted.items(), stored.values(), strict=False)
    fields = [key for (key, new), old in pairs if new != old] or ["its parts"]
    what = "other data" if name == "data" else "another prior"
    return f"{what} (it differs in {', '.join(fields)})"


def _describe_chain(chain: Chain) -> dict[str, Any]:
    bits: Any = chain.rng.bit_generator
    return chain._asdict() | {"rng": {"seed": bits.seed_seq.state, "state": bits.state}}


def _restore_chain(like: Chain, stored: dict[str, Any]) -> Chain:
    bits = np.random.PCG64(np.random.SeedSequence(**stored["rng"]["seed"]))
    bits.state = stored["rng"]["state"]
    return Chain(
        np.random.Generator(bits),
        _restore_tuples(like.state, stored["state"]),
        _restore_tuples(like.tuning, stored["tuning"]),
        stored["sums"],
    )


def _restore_tuples(like: Any, stored: Any) -> Any:
    """Turn lists into the tuples that a fresh chain has: the file names no classes."""
    if not isinstance(stored, list):
        return stored
    if hasattr(like, "_make"):
        return like._make(map(_restore_tuples, like, stored))
    # A plain tuple may have grown, with more items like its last.
    likes = [*(like or [None])]
    likes += likes[-1:] * len(stored)
    return tuple(map(_restore_tuples, likes, stored))


def _pack(arrays: Sequence[NDArray]) -> dict[str, NDArray]:
    return {
        "values": np.concatenate([array.ravel() for array in arrays]),
        "shapes": np.array([array.shape for array in arrays], dtype=np.int64),
    }


def _split(values: NDArray, shapes: NDArray) -> list[NDArray]:
    pieces = np.split(values, shapes.prod(axis=1).cumsum()[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _pad(arrays: Sequence[NDArray]) -> NDArray:
    shapes = {array.shape for array in arrays}
    if len(shapes) == 1:
        return np.array(arrays)
    padded = np.full((len(arrays), *np.max(list(shapes), axis=0)), np.nan)
    for target, array in zip(padded, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return padded
