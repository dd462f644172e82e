"""Read the arrays of a recording of any kind, whether it is one file or a folder of parts.

An unfinished `run.h5` is the folder `run.h5.parts`. Its `head.h5` looks like the finished file,
except that a growing array holds only its latest rows, and lists in the attribute `earlier` the
numbered pieces that hold the others. Piece 0 is `run.h5` itself, while that is being extended.
"""

import atexit
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.errors import RecordingError
from bionet.recording.checksums import ChangedError, CheckedFile, DamageError, Keep
from bionet.recording.wts import is_wts
from bionet.writing import retry_if_held

FORMAT_VERSION = 2
HEAD, LOCK = "head.h5", "lock"
BLOCK_BYTES = 8_000_000
"""How much is held in memory on its way to or from the disk."""
BETWEEN_READS: Keep = "closed" if os.name == "nt" else "open"
"""Windows cannot replace an open file. Elsewhere, an open file outlives its replacement."""


def recording_path(path: str | PathLike[str]) -> Path:
    """The finished file's name, given that or its folder of parts."""
    path = Path(path).expanduser()
    return path.with_suffix("") if path.suffix == ".parts" else path


def parts_folder(path: Path) -> Path:
    return path.parent / f"{path.name}.parts"


def piece_path(path: Path, number: int) -> Path:
    return parts_folder(path) / f"{number:06}.h5" if number else path


def exists(path: Path) -> bool:
    return path.exists() or (parts_folder(path) / HEAD).exists()


class Store:
    """The arrays by name, such as `epochs/epoch`, as they stood when it was opened."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = recording_path(path)
        self._place = self.path.absolute()
        with self._reading():
            self._open()
            self.attrs = {k: np.asarray(v).tolist() for k, v in self.file.attrs.items()}
        version = self.attrs.get("format_version")
        if self.attrs.get("program") != "bionet" or not isinstance(version, int):
            raise RecordingError(f"{self.path} is an HDF5 file, but not a bionet recording")
        if version > FORMAT_VERSION:
            raise RecordingError(
                f"{self.path} has format {version}, and this bionet reads up to "
                f"{FORMAT_VERSION}. Upgrade bionet."
            )
        for name in {"kind", "status", "id"} - self.attrs.keys():
            raise RecordingError(f"{self.path} is damaged: it lacks its {name}")

    def _open(self) -> None:
        folder = parts_folder(self._place)
        try:
            # A copy, because the writer will replace it.
            source = retry_if_held(lambda: CheckedFile(folder / HEAD, "in memory"))
            self.in_parts = True
        except (FileNotFoundError, NotADirectoryError):
            if not self._place.is_file():
                early = "; its run has not reached its first checkpoint" if folder.is_dir() else ""
                raise RecordingError(f"there is no recording {self.path}{early}") from None
            source, self.in_parts = CheckedFile(self._place, BETWEEN_READS), False
            if not h5py.is_hdf5(self._place):
                source.close()
                if is_wts(self.path):
                    raise RecordingError(
                        f"{self.path} is a weight file, which needs a graph. Give it to "
                        "`bionet run GRAPH --weights`, or to `Simulation.load_weights`."
                    ) from None
                raise RecordingError(
                    f"{self.path} is not a recording: it is not HDF5, or its start is damaged"
                ) from None
        self._source, self.has_checksums = source, source.has_checksums
        self.file = h5py.File(source)
        _stores.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()
        self._source.close()

    def damaged(self, cause: object) -> RecordingError:
        return RecordingError(
            f"{self.path} is damaged or incomplete ({cause}). If it is a copy, copy it again."
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise RecordingError(f"cannot read {self.path}: permission denied") from error
        except ChangedError:
            raise RecordingError(
                f"{self.path} has been changed or moved since it was opened. Open it again."
            ) from None
        except (DamageError, OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            if not getattr(self, "file", True):
                raise RecordingError(f"{self.path} has been closed") from None
            raise self.damaged(error) from error

    @property
    def status(self) -> str:
        """As stored, except that a recording whose writer has gone is `interrupted`."""
        status = str(self.attrs["status"])
        return "interrupted" if status == "running" and not is_locked(self._place) else status

    def __contains__(self, name: str) -> bool:
        with self._reading():
            return name in self.file

    def names(self, group: str) -> list[str]:
        """The members of a group, in the order in which they were first written."""
        with self._reading():
            parent = self.file[group] if group in self.file else {}  # noqa: SIM401
            # h5py's `get` and `items` give None for what is damaged.
            members = ((name, parent[name]) for name in parent)
            return [name for name, x in members if isinstance(x, h5py.Group) or "dims" in x.attrs]

    def arrays(self, group: str = "") -> Iterator[str]:
        """The full name of every array in a group and below it."""
        for name in self.names(group or "/"):
            member = f"{group}/{name}" if group else name
            with self._reading():
                is_group = isinstance(self.file[member], h5py.Group)
            yield from self.arrays(member) if is_group else [member]

    def dims(self, name: str) -> Any:
        with self._reading():
            return json.loads(self.file[name].attrs["dims"])

    def grows(self, name: str) -> bool:
        with self._reading():
            return "grows" in self.file[name].attrs

    def earlier(self, name: str) -> list[list[int]]:
        """The number of each piece that holds some of an array, and how many rows."""
        with self._reading():
            return list(json.loads(self.file[name].attrs.get("earlier", "[]")))

    def shape(self, name: str) -> tuple[int, ...]:
        with self._reading():
            shape = self.file[name].shape
            return shape and (shape[0] + sum(rows for _, rows in self.earlier(name)), *shape[1:])

    def dtype(self, name: str) -> np.dtype[Any]:
        with self._reading():
            array = self.file[name]
            return np.dtype(bool if array.attrs.get("dtype") == "bool" else array.dtype)

    def document(self, name: str) -> Any:
        """What was stored as JSON text, or None."""
        with self._reading():
            return json.loads(self.file[name][()]) if name in self.file else None

    def read(self, name: str, rows: ArrayLike | None = None) -> NDArray[Any]:
        """A whole array, or some places along its first axis."""
        return self.read_many([name], rows)[name]

    def read_many(
        self, names: Iterable[str], rows: ArrayLike | None = None
    ) -> dict[str, NDArray[Any]]:
        """As `read`, for several arrays, opening each piece once."""
        found: dict[str, NDArray[Any]] = {}
        jobs: dict[int | None, list[Any]] = defaultdict(list)
        with self._reading():
            for name in names:
                if not (shape := self.shape(name)):
                    found[name] = np.asarray(_decoded(self.file[name])[()], self.dtype(name))
                    continue
                wanted = np.arange(shape[0]) if rows is None else np.asarray(rows, np.intp)
                if len(wanted) and not 0 <= wanted.min() <= wanted.max() < shape[0]:
                    raise IndexError(f"{name} has only {shape[0]} rows")
                found[name] = np.empty((len(wanted), *shape[1:]), self.dtype(name))
                order = np.argsort(wanted, kind="stable")
                rising, start = wanted[order], 0
                pieces: list[Any] = [*self.earlier(name), (None, len(self.file[name]))]
                for number, count in pieces:
                    low, high = np.searchsorted(rising, [start, start + count])
                    if low < high:
                        jobs[number].append((name, order[low:high], rising[low:high], start))
                    start += count
            for piece, reads in jobs.items():
                with self._piece(piece) as (file, merged):
                    for name, places, rising, start in reads:
                        _gather(file[name], rising - start * (not merged), found[name], places)
        return found

    @contextmanager
    def _piece(self, number: int | None) -> Iterator[tuple[Any, bool]]:
        """An open piece, or the finished file if the pieces have been merged in the meantime."""
        if number is None:
            yield self.file, False
            return
        path = piece_path(self._place, number)
        try:
            source = retry_if_held(lambda: CheckedFile(path, "open"))
        except FileNotFoundError:
            if not self._place.exists():
                raise KeyError(f"{path.name} is missing") from None
            source = CheckedFile(self._place, "open")
        with source, h5py.File(source) as file:
            if file.attrs.get("id") != self.attrs["id"]:
                raise RecordingError(
                    f"{self.path} has been replaced by another run. Open it again."
                )
            yield file, "status" in file.attrs


_stores: WeakSet[Store] = WeakSet()


@atexit.register
def _close_stores() -> None:
    """Close all files at exit.

    HDF5 crashes if it closes a Python file after the interpreter ends.
    """
    for store in list(_stores):
        store.close()


def _decoded(array: Any) -> Any:
    return array.asstr() if array.dtype.kind == "O" else array


def _gather(array: Any, rising: NDArray[Any], into: NDArray[Any], places: NDArray[Any]) -> None:
    """Read rows as a few slices of bounded size: HDF5 is slow at lists of rows."""
    row = max(into[:1].nbytes, 1)
    apart = np.diff(rising) * row > 64_000
    apart |= np.diff(rising // max(BLOCK_BYTES // row, 1)) > 0
    cuts, source = np.flatnonzero(apart) + 1, _decoded(array)
    for rows, targets in zip(np.split(rising, cuts), np.split(places, cuts), strict=True):
        if rows[-1] >= len(array):
            raise KeyError(f"{array.name} lacks rows")
        span, is_run = np.s_[rows[0] : rows[-1] + 1], (np.diff([rows, targets]) == 1).all()
        if is_run and array.dtype == into.dtype != object:
            array.read_direct(into, span, np.s_[targets[0] : targets[-1] + 1])
        else:
            into[targets] = source[span][rows - rows[0]]


def is_locked(path: Path) -> bool:
    """Whether some process is writing this recording."""
    from filelock import FileLock, Timeout

    if not (lock := parts_folder(path) / LOCK).exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
