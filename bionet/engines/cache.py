"""The folder of compiled code. `BIONET_CACHE` moves it, and deleting it costs only time.

Each entry is one file that starts with a checksum of its key and its contents. An entry that fails
the check is made again, so damage never reaches the processor.
"""

import hashlib
import os
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import filelock
import platformdirs

MOST_BYTES = 100_000_000
"""Past this, the entries that were used longest ago are deleted."""
PATIENCE = 120
"""Seconds to wait for another process that is making the same entry."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """The entry for this digest. Where the folder cannot be written, nothing is kept."""
    folder = Path(os.environ.get("BIONET_CACHE") or platformdirs.user_cache_dir("bionet"))
    path = folder / f"{key}.code"
    if (found := _read(path)) is not None:
        return found
    with ExitStack() as locked:
        with suppress(OSError, NotImplementedError):  # a timeout is an OSError too
            folder.mkdir(parents=True, exist_ok=True)
            locked.enter_context(filelock.FileLock(folder / f"{key[0]}.lock", timeout=PATIENCE))
        if (found := _read(path)) is None:
            found = make()
            with suppress(OSError):
                _write(path, found)
                _trim(folder)
    return found


def _checksum(path: Path, contents: bytes) -> bytes:
    return hashlib.sha256(path.stem.encode() + contents).digest()


def _read(path: Path) -> bytes | None:
    try:
        whole = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    return whole[32:] if whole[:32] == _checksum(path, whole[32:]) else None


def _write(path: Path, contents: bytes) -> None:
    new = path.with_stem(uuid.uuid4().hex)
    new.write_bytes(_checksum(path, contents) + contents)
    new.replace(path)


def _trim(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob(f"{'[0-9a-f]' * 32}.code")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        if (total := total + status.st_size) > MOST_BYTES:
            path.unlink()
