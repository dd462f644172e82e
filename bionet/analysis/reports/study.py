"""The report of a study: a folder that holds `study.json` and the pictures that it names."""

import json
from pathlib import Path
from typing import Any

import PIL.Image
from pydantic import BaseModel, ValidationError

from bionet.analysis.reports.page import Block, Image, Page, Table, Text
from bionet.errors import RecordingError
from bionet.recording.names import STUDY_SUMMARY


class _Table(BaseModel):
    title: str = ""
    header: list[Any]
    rows: list[list[Any]]


class _Figure(BaseModel):
    file: str
    caption: str = ""


class _Study(BaseModel):
    title: str
    notes: list[str] = []
    tables: list[_Table] = []
    figures: list[_Figure] = []
    command: str | None = None


def study_page(path: Path) -> Page:
    try:
        study = _Study.model_validate(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise RecordingError(
            f"{path.parent} has no {STUDY_SUMMARY}, so it is not a study, or not a finished one"
        ) from None
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise RecordingError(f"{path}: {place}{first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{path} is not JSON in UTF-8: {error}") from None
    sections: dict[str, list[Block]] = {
        "Results": [
            Table(x.title, x.header, [["–" if v is None else v for v in row] for row in x.rows])
            for x in study.tables
        ],
        "Notes": [Text(note) for note in study.notes],
        "Figures": [_image(path, figure) for figure in study.figures],
        "Rerun": [Text(study.command, "code")] if study.command else [],
    }
    return Page(study.title, "", sections)


def _image(summary: Path, figure: _Figure) -> Image:
    folder = summary.parent.resolve()
    try:
        # A study may come from someone else, and its report may be passed on.
        if not (path := (folder / figure.file).resolve()).is_relative_to(folder):
            raise RecordingError(f"{summary}: the figure {figure.file} is outside its folder")
        return Image.read(path.read_bytes(), figure.caption)
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        why = getattr(error, "strerror", None) or "it is not a PNG picture of a usable size"
        raise RecordingError(f"{summary}: cannot read the figure {figure.file}: {why}") from None
