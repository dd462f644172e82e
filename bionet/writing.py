"""Write a file whole or not at all, and over nothing unless asked."""

import errno
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from bionet.errors import BionetError

T = TypeVar("T")
RETRY_SECONDS = 5.0 if os.name == "nt" else 0.0
"""How long to wait for a file that another program has open. Only Windows needs to."""


def check_free(path: Path, overwrite: bool, error: type[BionetError] = BionetError) -> None:
    if os.path.lexists(path) and not overwrite:
        raise error(
            f"{path} exists already. Name another file, or replace it with --overwrite (in Python, "
            "overwrite=True)."
        )


@contextmanager
def whole_file(
    path: Path, overwrite: bool, error: type[BionetError] = BionetError
) -> Iterator[Path]:
    """A temporary file to write, which becomes `path` if the block ends without an error."""
    check_free(path, overwrite, error)
    temporary = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        check_free(path, overwrite, error)  # it may have appeared in the meantime
        move_into_place(temporary, path)
    except OSError as failure:
        raise error(f"cannot write {path}: {explain(failure)}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def move_into_place(temporary: Path, path: Path) -> None:
    """Rename a file. Its contents and its new name are on the disk when this returns."""
    with retry_if_held(lambda: temporary.open("r+b")) as file:
        os.fsync(file.fileno())
    retry_if_held(lambda: temporary.replace(path))
    sync_folder(path.parent)


def remove(path: Path) -> None:
    retry_if_held(lambda: path.unlink(missing_ok=True))


def sync_folder(folder: Path) -> None:
    """Flush a folder's names to the disk. Windows and some network drives cannot."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOTSUP):
            raise


def retry_if_held(action: Callable[[], T]) -> T:
    """Readers and virus scanners hold a file for a moment, and Windows then denies access to it."""
    deadline = time.monotonic() + RETRY_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()


def explain(error: OSError) -> str:
    held = isinstance(error, PermissionError) and RETRY_SECONDS
    hint = ". If another program has the file open, close it there" if held else ""
    return f"{error.strerror or error}{hint}"
