"""What a page is made of. Everything is escaped when it is written, so users' text stays text."""

import hashlib
import io
import math
import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Self

import jinja2
import PIL.Image
from matplotlib.figure import Figure

from bionet.analysis.files import rendered
from bionet.errors import BionetError

DPI = 144
"""The resolution of pictures: one and a half dots for each of a browser's pixels."""
MOST_ROWS = 200


@dataclass
class Text:
    text: str
    kind: str = "text"
    """One of `text`, `code`, `note` and `warning`."""
    summary: str = ""
    """If given, code is folded away under these words."""


@dataclass
class Table:
    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    left: int = 1
    kind = "table"

    @property
    def worded(self) -> set[int]:
        """The columns that are aligned left and may wrap: the first `left`, and those of words."""
        cells = ((place, str(cell)) for row in self.rows for place, cell in enumerate(row))
        return {*range(self.left), *(place for place, x in cells if re.search(r"[^\W\d]{3}", x))}


@dataclass
class Image:
    png: bytes
    width: int
    caption: str = ""
    kind = "image"

    @classmethod
    def of(cls, figure: Figure, caption: str = "") -> Self:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            png = rendered(figure, dpi=DPI)
        return cls(png, round(figure.get_figwidth() * 96), caption)

    @classmethod
    def read(cls, png: bytes, caption: str) -> Self:
        with PIL.Image.open(io.BytesIO(png), formats=["PNG"]) as image:
            return cls(png, round(image.width * 96 / image.info.get("dpi", [96])[0]), caption)

    @property
    def address(self) -> str:
        return "data:image/png;base64," + b64encode(self.png).decode()


@dataclass
class Viewer:
    document: Mapping[str, Any]
    kind = "viewer"


@dataclass
class Columns:
    columns: "Mapping[str, Sequence[Block]]"
    kind = "columns"


Block = Text | Table | Image | Viewer | Columns
Sections = dict[str, list[Block]]


def attempt(caption: str, plot: Callable[..., Figure], *args: Any, **options: Any) -> Block:
    """A plot or, where its analysis does not apply, the reason."""
    try:
        return Image.of(plot(*args, **options), caption)
    except BionetError as error:
        return Text(f"Not shown: {error}".rstrip(".") + ".", "note")


def first_rows(
    header: Sequence[object], rows: Sequence[Sequence[object]], left: int, title: str = ""
) -> Table:
    """A table that says so if it leaves rows out."""
    if len(rows) > MOST_ROWS:
        title = f"{title} (the first {MOST_ROWS} of {len(rows):,} rows)".lstrip()
    return Table(title, header, rows[:MOST_ROWS], left)


def percent(share: float | None) -> str:
    return "–" if share is None or math.isnan(share) else f"{100 * share:.2f} %"


def number(value: float | None, form: str = ",.1f") -> str:
    return "–" if value is None or math.isnan(value) else format(value, form)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[object], most: int = 20) -> str:
    rest = len(items) - most
    return ", ".join(map(str, items[:most])) + f" and {rest:,} more" * (rest > 0)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def fragment(blocks: Sequence[Block]) -> str:
    """The HTML of some blocks without a page around them, for a notebook."""
    return _templates().get_template("blocks.html").render(fragment=blocks)


@dataclass
class Page:
    title: str
    subtitle: str
    sections: Sections = field(default_factory=dict)

    def html(self) -> str:
        style, *scripts = (
            (files(__package__) / "templates" / name).read_text("utf-8")
            for name in ("page.css", "tables.js", "viewer.js")
        )
        script = "\n".join(scripts)
        digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
        sections = {title: blocks for title, blocks in self.sections.items() if blocks}
        given = {"page": self, "sections": sections, "style": style, "script": script}
        return _templates().get_template("page.html").render(given, digest=digest)
