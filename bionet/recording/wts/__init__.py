"""emergent's weight files. `docs/weight-files.md` says what they hold, and how they are matched."""

from os import PathLike
from pathlib import Path


def is_wts(path: object) -> bool:
    """Whether this is the name of a weight file, and not of a recording."""
    return isinstance(path, str | PathLike) and Path(path).name.lower().endswith(
        (".wts", ".wts.gz")
    )
