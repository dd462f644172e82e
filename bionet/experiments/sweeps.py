"""Sweeps: replicates of a network under each of many settings, recorded as they finish."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from bionet.data import DataSource
from bionet.engines.compiled.threads import available_cores
from bionet.errors import BionetError, RecordingError, check_count
from bionet.experiments.design import Design, Settings, make_cells, run_name
from bionet.experiments.jobs import Finished, Splits, Table, uses_lanes
from bionet.experiments.workers import on_cluster, on_cores
from bionet.measures.scores import measure_names
from bionet.recording.names import escape, to_json
from bionet.recording.parts import Parts, refuse_existing
from bionet.recording.rerun import resumed_origin
from bionet.recording.sources import Sources
from bionet.recording.sweep import OUTCOME_COLUMNS, SweepRecording
from bionet.recording.writer import CHECKPOINT_SECONDS, versions
from bionet.scheduler.checks import check_run
from bionet.simulation import choose_seed
from bionet.topology import read_topology, to_node_link
from bionet.topology.data_paths import absolute_source

Progress = Callable[[int, int], None]
"""A function that is called with the numbers of finished networks and of all networks."""


def sweep(
    graph: nx.DiGraph | str | PathLike[str],
    replicates: int,
    vary: Mapping[str, Any] | None = None,
    *,
    cells: Sequence[Settings] | None = None,
    data: DataSource | None = None,
    test_data: DataSource | None = None,
    seed: int | None = None,
    timeline: Sequence[int] = (),
    record: str | PathLike[str] | None = None,
    runs: str | PathLike[str] | None = None,
    overwrite: bool = False,
    scheduler: Any = None,
    cores: int | None = None,
    progress: Progress | None = None,
    origin: Mapping[str, Any] | None = None,
) -> SweepRecording:
    """Train `replicates` networks in every cell, on the compiled engine.

    Replicate k has the same random streams in every cell, and
    `Simulation(result.graph(cell), result.seed, "compiled", replicate=k)` reruns it exactly.

    Parameters
    ----------
    graph
        A graph, the path of a graph file, or a bundled name.
    vary
        Values for each of some settings, such as `{"learning.rate": [0.1, 1]}`. They make a grid.
    cells
        Settings that go together, such as each rule with its own rate. Each gets the whole grid.
    data, test_data
        As in `Simulation.train`.
    timeline
        Epochs at which every network is also measured on the training split; 0 is before training.
    record
        The HDF5 file. Without one, results are kept in a temporary file while they are in use.
    runs
        A new folder in which every replicate gets a full recording of its own.
    scheduler
        The address of a Dask scheduler, or a `distributed.Client`.
    cores
        How many to use on this machine; by default, all.

    Returns
    -------
    SweepRecording
        Each network's outcome, and summaries by cell.

    Examples
    --------
    >>> bionet.sweep("encoder", 100, {"learning.rate": [0.1, 1]}, seed=1).cells
    """
    graph = graph if isinstance(graph, nx.Graph) else read_topology(graph)
    cores = _usable(cores)
    if any(not isinstance(epoch, int | np.integer) or epoch < 0 for epoch in timeline):
        raise BionetError("a timeline is a list of whole epochs, from 0 up")
    design = Design(
        graph,
        make_cells(cells, vary, replicates),
        int(replicates),
        choose_seed(seed),
        Sources(data, test_data),
        sorted(set(map(int, timeline))),
        None if runs is None else Path(runs).expanduser().absolute(),
    )
    if record is not None and not overwrite:
        refuse_existing(record)
    if design.runs and not overwrite and any(design.runs.glob(run_name("*", "*") + "*")):
        raise RecordingError(f"{runs} holds runs already. Name another folder, or overwrite them.")
    overview = _overview(design)
    folder = tempfile.mkdtemp(prefix="bionet-") if record is None else ""
    path = Path(folder, "sweep.h5") if record is None else record
    try:
        with Parts.create(path, "sweep", overwrite) as parts:
            _describe(parts, design, overview, origin or {})
            _work(parts, design, overview, set(), [], scheduler, cores, progress)
        result = SweepRecording(path)
    except BaseException:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if folder:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def resume_sweep(
    recording: str | PathLike[str],
    data: DataSource | None = None,
    *,
    test_data: DataSource | None = None,
    scheduler: Any = None,
    cores: int | None = None,
    progress: Progress | None = None,
) -> SweepRecording:
    """Run the replicates that a stopped sweep lacks.

    Parameters
    ----------
    recording
        The path of the sweep's recording.
    data, test_data
        The same data, if they have moved or were given as arrays.
    scheduler, cores
        As in `sweep`.

    Examples
    --------
    >>> bionet.resume_sweep("sweep.h5")
    """
    cores = _usable(cores)
    with SweepRecording(recording) as recorded:
        if not recorded.store.in_parts:
            raise RecordingError(f"{recorded.path} is finished")
    with Parts.reopen(recording) as parts:
        with SweepRecording(recording) as recorded:  # Windows cannot replace a file that is open
            design = _recorded_design(recorded, data, test_data)
            parts.put_document("origin", resumed_origin(recorded, design.sources))
            done, scored = recorded.finished_jobs(), recorded.scored
        _work(parts, design, _overview(design), done, scored, scheduler, cores, progress)
    return SweepRecording(recording)


def _recorded_design(
    recorded: SweepRecording, data: DataSource | None, test_data: DataSource | None
) -> Design:
    stored = recorded.design
    given = (absolute_source(x) if isinstance(x, str | PathLike) else x for x in (data, test_data))
    design = Design(
        recorded.graph(),
        recorded.settings,
        recorded.replicate_count,
        recorded.seed,
        Sources.of(recorded).recall(*given),  # type: ignore[arg-type]
        stored["timeline"],
        stored["runs"] and Path(stored["runs"]),
        dict(enumerate(stored["fingerprints"])),
        recorded.versions["bionet"],
    )
    if Path(folder := stored.get("folder", design.folder)).is_dir():
        design.folder = folder
    return design


def _usable(cores: int | None) -> int:
    cores = available_cores() if cores is None else cores
    check_count("cores", cores)
    return int(cores)


@dataclass
class _Overview:
    in_lanes: list[bool]
    caps: list[int]
    phases: list[int]
    splits: dict[str, Any]
    measures: dict[str, dict[str, None]]
    """The columns of each table. Cells that lack one, such as a backward score, hold NaN."""


def _overview(design: Design) -> _Overview:
    """Check every cell and its data before anything is trained."""
    overview = _Overview([], [], [], {}, {"replicates": {}, "timeline": {}})
    for cell in range(len(design.cells)):
        plan, data = design.prepare(cell)
        check_run(design.cell_graph(cell) if plan.settings.events else design.graph, plan, data)
        overview.in_lanes.append(uses_lanes(design, plan, data))
        overview.caps.append(plan.settings.training.epochs)
        overview.phases.append(len(plan.phases))
        for name, split in data.splits.items():
            overview.splits.setdefault(name, {"source": split.source, "patterns": len(split)})
        overview.measures["replicates"] |= dict.fromkeys(measure_names(plan, list(data.splits)))
        overview.measures["timeline"] |= dict.fromkeys(measure_names(plan, ["train"]))
    return overview


def _describe(parts: Parts, design: Design, overview: _Overview, origin: Mapping[str, Any]) -> None:
    parts.attrs |= {"seed": design.seed, "engine": "compiled", "train_seconds": 0.0}
    parts.attrs["versions"] = to_json(versions())
    parts.put_document("topology", to_node_link(design.graph))
    parts.put_document("origin", {**design.sources.describe(), **origin})
    described = {
        name: getattr(design, name)
        for name in ("cells", "replicates", "timeline", "runs", "folder")
    }
    described |= {"caps": overview.caps, "phases": overview.phases, "splits": overview.splits}
    parts.put_document("design", {**described, "fingerprints": list(design.fingerprints.values())})
    parts.commit()


def _work(
    parts: Parts,
    design: Design,
    overview: _Overview,
    done: set[tuple[int, ...]],
    scored: list[Splits],
    scheduler: Any,
    cores: int,
    progress: Progress | None,
) -> None:
    jobs = (job for job in design.jobs(overview.in_lanes) if job not in done)
    if scheduler is None:
        results = on_cores(design, jobs, cores)
    else:
        results = on_cluster(design, jobs, scheduler)
    count = sum(stop - first for _, first, stop in done)
    total = design.replicates * len(design.cells)
    earlier, busy = parts.attrs["train_seconds"], list[tuple[float, float]]()
    saved, unsaved = 0.0, False
    with closing(results):
        for finished in results:
            if finished:
                if finished.splits not in scored:
                    scored.append(finished.splits)
                _append(parts, finished, overview, scored.index(finished.splits))
                count, unsaved = count + finished.job.stop - finished.job.first, True
                busy = _merged([*busy, (finished.started, finished.ended)])
                parts.attrs["train_seconds"] = earlier + sum(end - start for start, end in busy)
            if unsaved and time.monotonic() - saved > CHECKPOINT_SECONDS / 3:
                parts.put_document("scored", scored)
                parts.commit()
                saved, unsaved = time.monotonic(), False
            if progress:
                progress(count, total)
    parts.put_document("scored", scored)
    parts.finish()


def _append(parts: Parts, finished: Finished, overview: _Overview, scored: int) -> None:
    def add(table: str, rows: Table, keys: Sequence[str]) -> None:
        blank = np.full(len(rows["cell"]), np.nan)
        names = *keys, *overview.measures[table]
        parts.append_table(table, {escape(name): rows.get(name, blank) for name in names}, "row")

    add("replicates", finished.replicates, OUTCOME_COLUMNS)
    for rows in finished.timeline:
        add("timeline", rows, ("cell", "replicate", "epoch"))
    job = {**finished.job._asdict(), "scored": scored}
    parts.append_table("jobs", {name: [value] for name, value in job.items()}, "job")


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The times at which at least one job was training."""
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged
