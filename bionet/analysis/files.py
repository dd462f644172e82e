"""Writing pictures and pages, whole or not at all, and over nothing unless asked."""

import io
import os
from contextlib import suppress
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from bionet.errors import BionetError

PICTURES = (".png", ".svg", ".pdf")


def check_target(path: str | PathLike[str], suffixes: tuple[str, ...], overwrite: bool) -> Path:
    """The suffix is checked too, so that a slip cannot replace a recording or a graph file."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in suffixes:
        raise BionetError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if os.path.lexists(path) and not overwrite:
        raise BionetError(f"{path} exists. Name another file, or replace it with --overwrite.")
    return path


def write(path: Path, content: bytes, overwrite: bool) -> None:
    temporary = path.with_name(f".{os.getpid()}.bionet.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(content)
        temporary.replace(check_target(path, (path.suffix.lower(),), overwrite))
    except OSError as error:
        raise BionetError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def rendered(figure: Figure, suffix: str = ".png", dpi: float = 150) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=suffix.lower()[1:], dpi=dpi, facecolor="white")
    return buffer.getvalue()
