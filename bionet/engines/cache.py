"""The folder of generated code. `BIONET_CACHE` moves it, and deleting it costs only time."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs

from bionet.writing import move_into_place


@cache
def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="bionet-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def cached_file(stem: str, key: object, make: Callable[[], str]) -> Path:
    """The Python file for this key, written now if no process has written it before."""
    name = f"{stem}_{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.py"
    path = Path(os.environ.get("BIONET_CACHE") or platformdirs.user_cache_dir("bionet")) / name
    try:
        return _written(path, make)
    except OSError:
        return _written(_temporary_folder() / name, make)


def _written(path: Path, make: Callable[[], str]) -> Path:
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        text = make()
        with tempfile.NamedTemporaryFile(
            "w", dir=path.parent, delete=False, encoding="utf-8"
        ) as new:
            new.write(text)
        move_into_place(Path(new.name), path)
    tempfile.TemporaryFile(dir=path.parent).close()  # Numba fails where it cannot write beside it
    return path
