"""CSV files that R and pandas read with the right types, and that are safe in a spreadsheet."""

import csv
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bionet.writing import whole_file


class _Logical(int):
    """A truth value that is written as TRUE or FALSE, as R needs.

    As a number, it gets no quotes.
    """

    def __str__(self) -> str:
        return "TRUE" if self else "FALSE"


_LOGICALS = np.array([_Logical(False), _Logical(True)], object)


def _as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and (value.lstrip()[:1] in tuple("=+-@") or value[:1] in "\t\r")
    return f"'{value}" if risky and value else value


def _as_field(value: Any) -> Any:
    return _Logical(value) if isinstance(value, bool | np.bool_) else _as_text(value)


def _as_written(column: pd.Series) -> Any:
    if column.dtype == bool:
        return _LOGICALS[column.to_numpy(int)]
    if column.dtype == np.float32:  # as 0.1, not 0.10000000149011612
        return column.to_numpy().astype(str).astype(float)
    if column.dtype.kind in "iuf":
        return column
    if pd.api.types.infer_dtype(column) == "string":
        return column.map({x: _as_text(x) for x in column.unique()})
    return np.fromiter(map(_as_field, column), object)


def write_csv(
    frames: Iterable[pd.DataFrame], path: str | PathLike[str], overwrite: bool = False
) -> int:
    """Write the parts of a table as one file, whole or not at all. Return how many rows it has."""
    rows = 0
    with (
        whole_file(Path(path).expanduser(), overwrite) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        for place, frame in enumerate(frames):
            safe = frame.rename(columns=_as_text)
            for name in safe:
                safe[name] = _as_written(safe[name])
            safe.to_csv(file, header=not place, index=False, quoting=csv.QUOTE_NONNUMERIC)
            rows += len(frame)
    return rows
