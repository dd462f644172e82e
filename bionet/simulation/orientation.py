"""Whether pictures of sheets have row 0 at the top or, as in emergent, at the bottom."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path

from bionet.plan import Plan
from bionet.recording.wts import is_wts
from bionet.simulation.datasets import DataHistory
from bionet.topology.course import course_path

_TENSOR_HEADER = re.compile(rb"\[\d:[\d,]+\]<\d:")


def first_row(plan: Plan, history: DataHistory | None = None) -> str:
    """The graph decides, or else the data or weights last taken, or else the files to be taken."""
    settings, fitted = plan.settings, (history and history.fitted) or {}
    if known := settings.first_row or fitted.get("first_row"):
        return str(known)
    source = history.sources.data if history else settings.data.source
    is_emergents = is_wts(settings.weights) or course_path(source) or _is_emergents_table(source)
    return "bottom" if is_emergents else "top"


def _is_emergents_table(source: object) -> bool:
    if isinstance(source, str | PathLike) and (path := Path(source).expanduser()).is_file():
        with suppress(OSError), path.open("rb") as file:
            return bool(_TENSOR_HEADER.search(file.read(2**16)))
    return False
