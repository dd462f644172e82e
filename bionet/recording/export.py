"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bionet.writing import whole_file


def _as_text(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(value, str) and (value.lstrip()[:1] in tuple("=+-@") or value[:1] in "\t\r")
    return f"'{value}" if risky and value else value


def write_csv(
    frames: Iterable[pd.DataFrame], path: str | PathLike[str], overwrite: bool = False
) -> int:
    """Write the parts of a table as one file, whole or not at all. Return how many rows it has."""
    rows = 0
    with (
        whole_file(Path(path).expanduser(), overwrite) as temporary,
        temporary.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        for place, frame in enumerate(frames):
            safe = frame.rename(columns=_as_text)
            for name in safe.select_dtypes(exclude=["number", "bool"]):
                safe[name] = safe[name].map({x: _as_text(x) for x in safe[name].unique()})
            for name in safe.select_dtypes("float32"):  # as 0.1, not 0.10000000149011612
                safe[name] = safe[name].to_numpy().astype(str).astype(float)
            safe.to_csv(file, header=not place, index=False, quoting=csv.QUOTE_NONNUMERIC)
            rows += len(frame)
    return rows
