"""Run a study's sweeps into a folder, then write its figures and `study.json`."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from bionet.data.loading import list_writers
from bionet.errors import BionetError, RecordingError
from bionet.experiments.design import Design, make_cells, parse_variation
from bionet.experiments.studies.description import Study, Sweep, read_study
from bionet.experiments.studies.results import Measured
from bionet.experiments.studies.tables import make_table
from bionet.experiments.sweeps import resume_sweep, sweep
from bionet.recording.names import STUDY_SUMMARY, to_json
from bionet.recording.sources import Sources
from bionet.recording.store import exists, recording_path
from bionet.recording.sweep import SweepRecording
from bionet.simulation import choose_seed
from bionet.topology import read_topology, to_node_link, with_settings
from bionet.topology.origin import Key, Origin
from bionet.topology.validation import validate

Progress = Callable[[str, int, int], None]
"""A function that is called with a sweep's name, its finished networks and all its networks."""


def study_seed(folder: Path, seed: int | None) -> int:
    """The given seed, that of a stopped study in this folder, or a fresh one."""
    for path in sorted(folder.glob("*.h5*")) if seed is None else ():
        if exists(recording_path(path)):
            with SweepRecording(path) as recorded:
                return recorded.seed
    return choose_seed(seed)


def reproduce(
    study: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    only: Sequence[str] = (),
    quick: bool = False,
    data: str | PathLike[str] | None = None,
    seed: int | None = None,
    replicates: int | None = None,
    settings: Mapping[str, Any] | None = None,
    scheduler: Any = None,
    cores: int | None = None,
    progress: Progress | None = None,
    command: str | None = None,
) -> dict[str, Any]:
    """Run a study, bundled or from a file, and return what `study.json` holds.

    Nothing in the folder is overwritten. The same call goes on with a study that was stopped.

    Parameters
    ----------
    only
        For the study `course`: the names of some of its simulations. By default, all.
    quick
        Use the study's quick sizes.
    replicates, settings
        Replace each sweep's number of networks a cell, and change each sweep's topology.
    scheduler, cores
        As in `sweep`.

    Examples
    --------
    >>> bionet.reproduce("encoder", "encoder-study", quick=True)
    """
    folder = Path(folder).expanduser()
    if study == "course":
        from bionet.experiments.course import Course, reproduce_course

        if settings or replicates:
            raise BionetError("the course has its own settings and numbers of networks")
        _check_free(folder, [])
        course = Course(study_seed(folder, seed), quick, data, scheduler, cores)
        return _write(folder, reproduce_course(course, only, progress), {}, command, course.seed)
    described, origin = read_study(study)
    if only:
        raise BionetError(f"only the course has simulations to choose from, so omit {only[0]}")
    _check_free(folder, [f"{name}.png" for name in described.figures])
    seed, designs = study_seed(folder, seed), {}
    for name, full in described.sweeps.items():
        sized = full.made_quick() if quick else full
        update = {
            "replicates": replicates or sized.replicates,
            "set": {**sized.set, **(settings or {})},
        }
        with _blaming(origin, ("sweeps", name)):
            designs[name] = _design(sized.model_copy(update=update), data, seed)
        if exists(path := folder / f"{name}.h5"):
            _check_same(path, designs[name])

    rows: dict[str, Measured] = {}
    with ExitStack() as stack:
        for name, design in designs.items():
            each, path = described.sweeps[name], folder / f"{name}.h5"
            how = {"scheduler": scheduler, "cores": cores}
            how["progress"] = progress and partial(progress, name)
            runs = folder / f"{name}-runs" if each.runs else None
            with _blaming(origin, ("sweeps", name)):
                noted = {"topology": each.topology, "command": command}
                result = stack.enter_context(_finished(path, design, runs, noted, how))
            comparable = not settings and not (quick and each.quick_changes_setup)
            judged = comparable, design.replicates >= each.replicates
            rows |= {
                row.label: Measured(row, result, place, len(each.rows), data, runs, *judged)
                for place, row in enumerate(each.rows)
            }
        notes = _setup_notes(rows, seed, quick, settings)
        summary, pictures = _exhibit(described, origin, rows, notes)
    return _write(folder, summary, pictures, command, seed)


def _check_free(folder: Path, pictures: Sequence[str]) -> None:
    if folder.is_file():
        raise RecordingError(f"{folder} is a file, and a study is written to a folder")
    for name in (STUDY_SUMMARY, *pictures):
        if (folder / name).exists():
            raise RecordingError(
                f"{folder / name} exists. Name another folder or, to make the tables and figures "
                f"again from the same sweeps, delete {STUDY_SUMMARY} and the figures."
            )


def _write(
    folder: Path,
    summary: dict[str, Any],
    pictures: Mapping[str, bytes],
    command: str | None,
    seed: int,
) -> dict[str, Any]:
    summary |= {"command": command, "seed": seed, "folder": str(folder)}
    # The summary goes last, since it marks the study as finished.
    for name, content in {**pictures, STUDY_SUMMARY: to_json(summary, indent=2).encode()}.items():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.write(content)
        except OSError as failure:
            raise RecordingError(f"{folder / name}: cannot write it: {failure.strerror}") from None
    return summary


@contextmanager
def _blaming(origin: Origin, key: Key) -> Iterator[None]:
    try:
        yield
    except BionetError as error:
        raise type(error)(str(origin.error(key, str(error)))) from None


def _spaced(key: str, values: Any) -> Any:
    return parse_variation(f"{key}={values}")[1] if isinstance(values, str) else values


def _design(described: Sweep, data: Any, seed: int) -> Design:
    graph = with_settings(read_topology(described.topology), described.set)
    grid = {key: _spaced(key, values) for key, values in described.vary.items()}
    if count := described.writers:
        writers = list_writers(data, validate(graph).experiment.data)
        if not writers:
            raise BionetError("the data name no writers. Call each image <writer>_<n>.png.")
        grid["data.split.novel"] = writers if count == "all" else writers[:count]
    cells = make_cells([row.set for row in described.rows], grid, described.replicates)
    # Each row is checked now, so that a slip in the last sweep does not wait for the others.
    firsts = cells[:: len(cells) // len(described.rows)]
    cap = max(validate(with_settings(graph, cell)).experiment.training.epochs for cell in firsts)
    epochs: set[int] = set()
    for entry in described.timeline:
        found = range(1, cap + 1) if entry == "every" else _spaced("timeline", str(entry))
        if not all(isinstance(epoch, int | float) for epoch in found):
            raise BionetError(f"timeline: expected epochs, log:A:B:N or every, not {entry!r}")
        epochs |= {round(epoch) for epoch in found if epoch <= cap}
    return Design(graph, cells, described.replicates, seed, Sources(data), sorted(epochs))


def _check_same(path: Path, design: Design) -> None:
    """Refuse to put a sweep of another study, or of other data, into this one's tables."""
    with SweepRecording(path) as recorded:
        pairs = {
            "seed": (recorded.seed, design.seed),
            "number of replicates": (recorded.replicate_count, design.replicates),
            "topology": (recorded.store.document("topology"), to_node_link(design.graph)),
            "list of cells": (recorded.settings, design.cells),
            "timeline": (recorded.design["timeline"], design.timeline),
        }
        for what in (what for what, (theirs, ours) in pairs.items() if theirs != ours):
            raise RecordingError(
                f"{path} was run with another {what}. Go on with the same study and options, or "
                "name another folder."
            )
        design.fingerprints = dict(enumerate(recorded.design["fingerprints"]))
        design.bionet = recorded.versions["bionet"]
    # Cells with the same fingerprint have the same data, so one of each will do.
    for cell in {mark: cell for cell, mark in design.fingerprints.items()}.values():
        design.prepare(cell)


def _finished(
    path: Path, design: Design, runs: Path | None, origin: Mapping[str, Any], how: dict[str, Any]
) -> SweepRecording:
    data = design.sources.data
    if not exists(path):
        return sweep(
            design.graph,
            design.replicates,
            cells=design.cells,
            data=data,
            seed=design.seed,
            timeline=design.timeline,
            record=path,
            runs=runs,
            origin=origin,
            **how,
        )
    with SweepRecording(path) as recorded:
        stopped = recorded.store.in_parts
    return resume_sweep(path, data, **how) if stopped else SweepRecording(path)


def _setup_notes(
    rows: Mapping[str, Measured], seed: int, quick: bool, settings: Mapping[str, Any] | None
) -> list[str]:
    sources = "; ".join(dict.fromkeys(row.source for row in rows.values()))
    notes = [f"Seed {seed}. Data: {sources}."]
    if quick:
        notes.append("This is the quick size. Rows whose set-up it changes are not judged.")
    if settings:
        changed = ", ".join(f"{key}={value}" for key, value in settings.items())
        notes.append(f"Changed: {changed}. So no row is judged against the published figures.")
    for label, row in rows.items():
        if count := int(row.column("diverged").sum()):
            notes.append(f"{label}: {count:,} networks diverged. They fail, and have no scores.")
    return notes


def _exhibit(
    study: Study, origin: Origin, rows: Mapping[str, Measured], notes: list[str]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    from bionet.experiments.studies.figures import make_figure

    tables, figures, pictures, remarks = [], [], {}, []
    reasons: dict[str, str] = {}
    for place, table in enumerate(study.tables):
        with _blaming(origin, ("tables", place)):
            made = make_table(table, [rows[label] for label in study.labels(table)], study.names)
        tables.append({"title": table.title, "header": made.header, "rows": made.rows})
        remarks += made.notes
        reasons |= made.reasons
    for reason in dict.fromkeys(reasons.values()):
        labels = "; ".join(label for label in reasons if reasons[label] == reason)
        remarks.append(f"Not reproduced: {labels}. {reason}")
    for name, figure in study.figures.items():
        with _blaming(origin, ("figures", name)):
            drawn = make_figure(figure, [rows[x] for x in study.labels(figure)], study.names)
        drawn.savefig(picture := io.BytesIO(), format="png", dpi=130)
        pictures[f"{name}.png"] = picture.getvalue()
        figures.append({"file": f"{name}.png", "caption": figure.caption})
    summary = {
        "title": study.title,
        "notes": list(dict.fromkeys([*notes, *study.notes, *remarks])),
        "tables": tables,
        "figures": figures,
        "measured": {label: row.summary() for label, row in rows.items()},
    }
    return summary, pictures
