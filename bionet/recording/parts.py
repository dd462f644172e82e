"""Write a recording of any kind so that no crash can damage it. `store` describes the folder.

No file is ever changed: each is written whole, flushed to the disk and renamed into place.
Renaming the head is the commit, and a piece that no head lists does not count.
"""

import io
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import ArrayLike, NDArray

from bionet.errors import RecordingError
from bionet.recording.files import create_array, merge, new_file
from bionet.recording.names import to_json
from bionet.recording.store import (
    BLOCK_BYTES,
    FORMAT_VERSION,
    HEAD,
    LOCK,
    Store,
    exists,
    parts_folder,
    piece_path,
    recording_path,
)
from bionet.shell import command_line
from bionet.writing import explain, move_into_place, remove, sync_folder

Dims = Sequence[str] | None


@dataclass
class _Growing:
    dims: Dims
    rows: list[NDArray[Any]]
    """The rows that are in no piece yet. The first entry may be empty, and gives type and shape."""
    earlier: list[list[int]] = field(default_factory=list)


class Parts:
    """A recording that is being written. Use it in a `with` block, which holds its lock.

    `append` and `put` change it, `commit` makes the changes last, and `finish` merges the parts
    into one file. A new one is `Parts.create`; `Parts.reopen` goes on from the last commit.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = recording_path(path)
        self._place = self.path.absolute()
        self._folder = parts_folder(self._place)
        self.attrs: dict[str, Any] = {}
        self._growing: dict[str, _Growing] = {}
        self._whole: dict[str, tuple[NDArray[Any], Dims]] = {}
        self._pieces = self._held = 0
        self._replaces = False
        if self._place.is_dir():
            raise RecordingError(f"{self.path} is a folder. Name a file, such as run.h5.")
        self._lock = FileLock(self._folder / LOCK, thread_local=False)
        with self._writing():
            self._folder.mkdir(parents=True, exist_ok=True)
            sync_folder(self._folder.parent)
            try:
                self._lock.acquire(timeout=0.5)  # readers hold it for an instant
            except Timeout:
                raise RecordingError(f"another run is writing {self.path}") from None

    @classmethod
    def create(cls, path: str | PathLike[str], kind: str, overwrite: bool = False) -> Self:
        parts = cls(path)
        with parts._closed_on_error():
            if not overwrite:
                refuse_existing(parts.path)
            with parts._writing():
                parts._remove_parts()
        parts._replaces = overwrite
        parts.attrs = {
            "program": "bionet",
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "status": "running",
            "id": uuid.uuid4().hex,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        return parts

    @classmethod
    def reopen(cls, path: str | PathLike[str]) -> Self:
        parts = cls(path)
        with parts._closed_on_error(), Store(path) as store:
            parts.attrs = {**store.attrs, "status": "running"}
            for name in store.arrays():
                shape, dims = store.shape(name), store.dims(name)
                if not store.grows(name):
                    parts._whole[name] = store.read(name), dims
                    continue
                earlier = store.earlier(name) if store.in_parts else [[0, shape[0]]]
                rows = store.read(name, np.arange(sum(count for _, count in earlier), shape[0]))
                parts._growing[name] = _Growing(dims, [rows], earlier)
                parts._pieces = max([parts._pieces, *(number for number, _ in earlier)])
                parts._held += rows.nbytes
        return parts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Give up the lock. What has not been committed is dropped."""
        if not self._lock.is_locked:
            return
        if not (self._folder / HEAD).exists():
            with suppress(OSError):
                self._remove_parts()
                try:
                    (self._folder / LOCK).unlink()
                except PermissionError:  # Windows removes only a lock that nobody holds
                    self._lock.release()
                    remove(self._folder / LOCK)
                self._folder.rmdir()
        self._lock.release()

    def append(self, name: str, rows: ArrayLike, dims: Dims = None) -> None:
        """Lengthen an array along its first axis. Its first rows fix its type."""
        values = np.array(rows)
        if name not in self._growing:
            self._growing[name] = _Growing(dims, [values[:0].copy()])
        self._growing[name].rows.append(values)
        self._held += values.nbytes + 256
        if self._held > BLOCK_BYTES:
            self._write_piece()

    def append_table(self, group: str, columns: Mapping[str, ArrayLike], dim: str) -> None:
        for name, values in columns.items():
            self.append(f"{group}/{name}", values, [dim])

    def put(self, name: str, values: ArrayLike, dims: Dims = None) -> None:
        """Set or replace an array. It is kept in memory, and written again at each commit."""
        self._whole[name] = np.asarray(values), dims

    def put_document(self, name: str, document: Any) -> None:
        self.put(name, np.array(to_json(document), object), [])

    def drop(self, name: str) -> None:
        """Remove an array that was `put`, or a group of them."""
        self._whole = {k: v for k, v in self._whole.items() if not f"{k}/".startswith(f"{name}/")}

    def commit(self) -> None:
        with self._new(self._folder / HEAD) as file:
            file.attrs.update(self.attrs)
            for name, (values, dims) in self._whole.items():
                create_array(file, name, values, dims)
            for name, array in self._growing.items():
                array.rows = [np.concatenate(array.rows)]
                made = create_array(file, name, array.rows[0], array.dims)
                made.attrs.update(grows=1, earlier=json.dumps(array.earlier))
        if self._replaces:
            # If another program holds the old file, the head hides it until `finish` replaces it.
            with self._writing(), suppress(PermissionError):
                remove(self._place)
            self._replaces = False

    def finish(self, status: str = "finished") -> None:
        """Commit, and merge. The parts go only once the one file is in place."""
        self.attrs["status"] = status
        self.commit()
        with self._replacing(self._place) as temporary, Store(self._place) as store:
            merge(store, temporary)
        with self._writing():
            self._remove_parts()

    def _write_piece(self) -> None:
        number = self._pieces + 1
        held = {name: np.concatenate(array.rows) for name, array in self._growing.items()}
        held = {name: rows for name, rows in held.items() if len(rows)}
        with self._new(piece_path(self._place, number)) as file:
            file.attrs["id"] = self.attrs["id"]
            for name, rows in held.items():
                create_array(file, name, rows, self._growing[name].dims)
        for name, rows in held.items():
            self._growing[name].rows = [rows[:0].copy()]
            self._growing[name].earlier.append([number, len(rows)])
        self._pieces, self._held = number, 0

    @contextmanager
    def _new(self, path: Path) -> Iterator[h5py.File]:
        """An HDF5 file that is made in memory, since HDF5 does not recover from a full disk."""
        image = io.BytesIO()
        with new_file(image) as file:
            yield file
        with self._replacing(path) as temporary:
            temporary.write_bytes(image.getbuffer())

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[Path]:
        temporary = self._folder / "writing.tmp"
        with self._writing():
            try:
                yield temporary
                move_into_place(temporary, path)
            finally:
                temporary.unlink(missing_ok=True)

    def _remove_parts(self) -> None:
        """Remove the head before the pieces, so that it never lists a piece that is gone."""
        if (self._folder / HEAD).exists():
            remove(self._folder / HEAD)
            sync_folder(self._folder)
        for path in (self._folder / "writing.tmp", *self._folder.glob(f"{'[0-9]' * 6}.h5")):
            with suppress(PermissionError):  # without a head, one that is left does not count
                remove(path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"cannot write {self.path}: {explain(error)}."
            if os.path.exists(self._folder / HEAD):  # noqa: PTH110 (Path.exists can raise)
                problem += (
                    " Everything up to the last checkpoint is kept. Once that is mended, go on "
                    f"with: {command_line(['bionet', 'resume', self.path])}"
                )
            raise RecordingError(problem) from error

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def refuse_existing(path: str | PathLike[str]) -> None:
    if exists(path := recording_path(path)):
        raise RecordingError(
            f"{path} exists. Name another file, go on with `bionet resume`, or replace it with "
            "--overwrite (in Python, overwrite=True)."
        )
