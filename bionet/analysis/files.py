"""Writing pictures and pages, whole or not at all, and over nothing unless asked."""

import io
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from bionet.errors import BionetError
from bionet.writing import check_free, whole_file

PICTURES = (".png", ".svg", ".pdf")


def check_target(path: str | PathLike[str], suffixes: tuple[str, ...], overwrite: bool) -> Path:
    """Check that a file may be written.

    Its suffix must fit, so that a typo replaces no recording.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in suffixes:
        raise BionetError(f"{path}: the name must end in {' or '.join(suffixes)}")
    check_free(path, overwrite)
    return path


def write(path: Path, content: bytes, overwrite: bool) -> None:
    with whole_file(path, overwrite) as temporary:
        temporary.write_bytes(content)


def rendered(figure: Figure, suffix: str = ".png", dpi: float = 150) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=suffix.lower()[1:], dpi=dpi, facecolor="white")
    return buffer.getvalue()
