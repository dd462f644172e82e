"""Every key of a study file. `docs/sweeps.md` explains them."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bionet.errors import TopologyError, suggest
from bionet.topology import bundled_topologies
from bionet.topology.limits import MAX_BYTES
from bionet.topology.origin import Key, Origin
from bionet.topology.section import Count, Number, Section, Whole, one_of, shorthand
from bionet.topology.validation import read_section
from bionet.topology.yaml_text import load_yaml

TABLES = ("outcomes", "best", "scores", "paired", "writers", "units", "regression")
FIGURES = ("outcomes", "map", "timeline", "regression", "paths", "matches", "fields", "backward")


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise ValueError("this names a file, so use only letters, digits, - and _")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


FileName = Annotated[str, AfterValidator(_file_name)]
Label = Annotated[str, shorthand(lambda v: str(v) if isinstance(v, int | float) else v, str)]
Names = Annotated[list[Label], shorthand(_listed, str | list[str])]
Published = dict[str, Annotated[list[Number], Field(min_length=1), shorthand(_listed, float)]]
"""For each measure, a figure or those of several runs."""


class Row(Section):
    label: Label
    set: dict[str, Any] = Field(default_factory=dict)
    published: Published = Field(default_factory=dict)
    published_networks: Count | None = None
    reason: str | None = None
    """Why the row differs from the published one. It is shown only if it does."""


class Size(Section):
    """What `quick` may change."""

    replicates: Count = 100
    set: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, list[Any] | str] = Field(default_factory=dict)
    writers: Count | Literal["all"] | None = None
    timeline: Annotated[list[Whole | str], shorthand(_listed, str)] = Field(default_factory=list)


class Sweep(Size):
    topology: str
    rows: Annotated[list[Row], Field(min_length=1)]
    runs: bool = False
    quick: Size = Field(default_factory=Size)

    def made_quick(self) -> Self:
        given = {key: getattr(self.quick, key) for key in self.quick.model_fields_set}
        return self.model_copy(update=given | {"set": self.set | self.quick.set})

    @property
    def quick_changes_setup(self) -> bool:
        """Whether `quick` changes the experiment itself, and not just the number of networks."""
        return bool(self.quick.set or self.quick.vary)


class Exhibit(Section):
    kind: str
    of: Annotated[Names, Field(min_length=1)]
    """Sweeps by name, or rows by label."""
    measures: Names = Field(default_factory=list)
    published: Published = Field(default_factory=dict)
    layer: str | None = None
    pool: Any = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind in ("scores", "paired", "writers", "timeline") and not self.measures:
            raise ValueError(f"{self.kind} needs `measures`")
        if self.kind == "regression" and len(self.measures) < 2:
            raise ValueError("a regression's `measures` are its outcome, then its predictors")
        if self.kind == "fields" and not self.layer:
            raise ValueError("fields needs a `layer`")
        return self


class Table(Exhibit):
    kind: Annotated[str, *one_of(TABLES)]
    title: str


class Figure(Exhibit):
    kind: Annotated[str, *one_of(FIGURES)]
    caption: str


class Study(Section):
    title: str
    notes: Names = Field(default_factory=list)
    names: dict[str, str] = Field(default_factory=dict)
    """What tables and axes call a setting or a measure."""
    sweeps: Annotated[dict[FileName, Sweep], Field(min_length=1)]
    tables: list[Table] = Field(default_factory=list)
    figures: dict[FileName, Figure] = Field(default_factory=dict)

    def exhibits(self) -> Iterator[tuple[Key, Exhibit]]:
        yield from ((("tables", place), table) for place, table in enumerate(self.tables))
        yield from ((("figures", name), figure) for name, figure in self.figures.items())

    def labels(self, exhibit: Exhibit) -> list[str]:
        """The rows that a table or a figure is of."""
        rows = {name: [row.label for row in sweep.rows] for name, sweep in self.sweeps.items()}
        return [label for name in exhibit.of for label in rows.get(name, [name])]


def bundled_studies() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).parent.glob("*.yaml")))


def study_path(source: str | PathLike[str]) -> Path:
    bundled = bundled_studies()
    path = bundled.get(str(source), Path(source).expanduser())
    if not path.is_file():
        problem = "there is no such file, and no bundled study has the name"
        raise TopologyError(f"{source}: {problem}. {suggest(path.stem, [*bundled, 'course'])}")
    return path


def read_study(source: str | PathLike[str]) -> tuple[Study, Origin]:
    """Read a study file, or a bundled study by its name. Paths are relative to the file."""
    path = study_path(source)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TopologyError(f"{source}: the limit for a study is {MAX_BYTES / 1e6:.0f} MB")
        document, origin = load_yaml(path.read_bytes(), str(source))
    except OSError as failure:
        raise TopologyError(f"{source}: cannot read it: {failure.strerror}") from None
    if not isinstance(document, dict) or "nodes" in document:
        raise origin.error((), "a study has the keys `title` and `sweeps`, and names a topology")
    study = read_section(Study, document, (), origin)
    _check_names(study, origin)
    sweeps = {
        name: sweep.model_copy(update={"topology": str(path.parent / sweep.topology)})
        for name, sweep in study.sweeps.items()
        if sweep.topology not in bundled_topologies()
    }
    return study.model_copy(update={"sweeps": study.sweeps | sweeps}), origin


def _check_names(study: Study, origin: Origin) -> None:
    known = list(study.sweeps)
    for name, sweep in study.sweeps.items():
        for place, row in enumerate(sweep.rows):
            if row.label in known[len(study.sweeps) :] or (
                row.label in study.sweeps and (row.label != name or len(sweep.rows) > 1)
            ):
                problem = f"another row or a sweep is called {row.label!r}. Rename one."
                raise origin.error(("sweeps", name, "rows", place, "label"), problem)
            known.append(row.label)
    for key, exhibit in study.exhibits():
        for name in (name for name in exhibit.of if name not in known):
            problem = f"no sweep or row is called {name!r}. {suggest(name, known)}"
            raise origin.error((*key, "of"), problem)
