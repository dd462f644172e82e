"""Write a file whole or not at all, and over nothing unless asked."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bionet.errors import BionetError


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
        temporary.replace(path)
    except OSError as failure:
        raise error(f"cannot write {path}: {failure.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
