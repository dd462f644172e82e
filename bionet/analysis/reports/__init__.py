"""One self-contained HTML page for a run, several runs, a sweep or a study."""

from os import PathLike
from pathlib import Path
from typing import Any

from bionet.analysis.files import check_target, write
from bionet.analysis.reports.comparison import comparison_page
from bionet.analysis.reports.page import Page
from bionet.analysis.reports.run import run_page
from bionet.analysis.reports.study import study_page
from bionet.analysis.reports.sweep import sweep_page
from bionet.analysis.sources import Data
from bionet.errors import BionetError
from bionet.recording import Recording, open_recording
from bionet.recording.names import STUDY_SUMMARY


def report(
    source: Any, path: str | PathLike[str], *, data: Data = None, overwrite: bool = False
) -> Path:
    """Write a report, and return its path.

    Parameters
    ----------
    source
        A recording of a run or a sweep, a list of runs, or a study's folder.
    path
        The HTML file to write.
    data
        The data that the runs were trained on, if they have moved or were given as arrays.
    overwrite
        Replace the file if it exists.

    Examples
    --------
    >>> analysis.report("run.h5", "run.html")
    """
    opened = list(map(_open, source if isinstance(source, list | tuple) else [source]))
    target = check_target(path, (".html", ".htm"), overwrite)
    page = _page(opened, data)
    write(target, page.html().encode(errors="backslashreplace"), overwrite)
    return target


def _open(source: Any) -> Any:
    """A recording, or the path of a study's summary."""
    if not isinstance(source, str | PathLike):
        return source
    path = Path(source).expanduser()
    if path.is_dir() and path.suffix != ".parts":
        return path / STUDY_SUMMARY
    return path if path.name == STUDY_SUMMARY else open_recording(path)


def _page(opened: list[Any], data: Data) -> Page:
    for saved in (x for x in opened if isinstance(x, Recording) and x.status == "saved"):
        raise BionetError(
            f"{saved.path} is a saved network, so there is no run to report. `bionet test` scores "
            "it, and `bionet draw` draws it."
        )
    if opened and all(isinstance(each, Recording) for each in opened):
        return run_page(opened[0], data) if len(opened) == 1 else comparison_page(opened, data)
    if len(opened) != 1:
        raise BionetError("only single runs go side by side. Give a sweep or a study on its own.")
    if data is not None:
        raise BionetError("the report of a sweep or a study needs no data")
    return study_page(opened[0]) if isinstance(opened[0], Path) else sweep_page(opened[0])
