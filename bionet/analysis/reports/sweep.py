"""The report of a sweep."""

from pathlib import Path
from typing import Any

import numpy as np

from bionet.analysis import sweeps
from bionet.analysis.reports.events import planned_events
from bionet.analysis.reports.page import Block, Page, Table, Text, attempt, counted, number, percent
from bionet.analysis.reports.rerun import rerun_sweep
from bionet.analysis.reports.scores import unsettled_words
from bionet.analysis.reports.setup import network_blocks, status_blocks
from bionet.plan import Phase, build_plan
from bionet.recording.sweep import SweepRecording

MOST_CELLS, MOST_COMPARED = 1000, 30


def sweep_page(sweep: SweepRecording) -> Page:
    summary, graph = sweep.summary(), sweep.graph(0)
    cells, plan = summary["cells"], build_plan(graph, sweep.seed)
    done, wanted = sum(cell["replicates"] for cell in cells), len(cells) * sweep.replicate_count
    words = (
        f"{sweep.path.name}: {counted(done, 'network')} in {counted(len(cells), 'cell')}; seed "
        f"{sweep.seed}. Their {counted(summary['trials'], 'trial')} took "
        f"{summary['train_seconds']:.2f} s."
    )
    result = [*status_blocks(sweep, f"{done:,} of {wanted:,} networks are done"), Text(words)]
    if done and plan.readouts:
        result.append(
            attempt(
                "Bars are 95 % Wilson intervals." * (len(cells) <= 12), sweeps.plot_success, sweep
            )
        )
        result.append(attempt("A line for each cell.", sweeps.plot_solved_by_epoch, sweep))
    sources = [[name, x["source"], f"{x['patterns']:,}"] for name, x in summary["splits"].items()]
    result += [*_cells(sweep, summary), Table("", ["split", "source", "patterns"], sources, left=2)]
    measures = sweep.measures("timeline") if "timeline" in sweep.store else []
    shown = [x for x in measures if x.endswith("accuracy") or x in plan.settings.record.features]
    whose = " of cell 0" * (len(cells) > 1)
    sections = {
        "Result": result,
        "Paired differences": _differences(sweep, list(summary["splits"])) if done else [],
        "Timeline": [
            attempt("The mean of each cell.", sweeps.plot_timeline, sweep, x) for x in shown
        ],
        f"Events{whose}": planned_events(plan.settings.events),
        f"Network{whose}": network_blocks(graph, plan),
        "Rerun": rerun_sweep(sweep),
    }
    name = plan.settings.name or Path(sweep.origin.get("topology") or sweep.path).stem
    return Page(f"Sweep: {name}", plan.settings.description or "", sections)


def _keys(sweep: SweepRecording) -> list[str]:
    return list(dict.fromkeys(key for cell in sweep.settings for key in cell))


def _naming(sweep: SweepRecording, cell: int, keys: list[str]) -> list[object]:
    """How every table names a cell: by its number, and then its settings."""
    values = (sweep.settings[cell].get(key, "–") for key in keys)
    return [cell, *(f"{x:.6g}" if isinstance(x, float) else x for x in values)]


def _unsettled(sweep: SweepRecording, cells: list[dict[str, Any]]) -> list[str]:
    trials = np.bincount(sweep.column("cell"), sweep.column("trials"), len(cells))
    phases: dict[str, tuple[Phase, ...]] = {}
    found = []
    for place, cell in enumerate(cells):
        # Only the protocol decides the phases, and building a plan takes time.
        settings = cell["settings"].items()
        protocol = repr([x for x in settings if x[0] == "learning" or "protocol" in x[0]])
        if protocol not in phases:
            phases[protocol] = build_plan(sweep.graph(place), sweep.seed).phases
        found.append(unsettled_words(cell["unsettled"], int(trials[place]), phases[protocol]))
    return found


def _cells(sweep: SweepRecording, summary: dict[str, Any]) -> list[Block]:
    keys, splits, cells = _keys(sweep), summary["splits"], summary["cells"][:MOST_CELLS]
    header = ["cell", *keys, "solved", "95 % (Wilson)", "median epochs", "mean epochs", "failed"]
    header += ["diverged", "unsettled phases", *(f"{name} accuracy" for name in splits)]
    rows = [
        [
            *_naming(sweep, place, keys),
            percent(cell["success_rate"] if cell["replicates"] else None),
            " to ".join(number(100 * end) for end in cell["interval"]),
            *(number(cell[f"{kind}_epochs"]) for kind in ("median", "mean")),
            f"{cell['failures']:,} of {cell['replicates']:,}",
            f"{cell['diverged']:,}",
            unsettled,
            *(percent(cell.get(split, {}).get("accuracy")) for split in splits),
        ]
        for place, (cell, unsettled) in enumerate(zip(cells, _unsettled(sweep, cells), strict=True))
    ]
    title = f"The first {MOST_CELLS:,} cells" * (len(rows) < len(sweep.settings))
    note = "Epochs are those of the networks that succeeded. The failures would have needed more."
    return [Table(title, header, rows, left=1 + len(keys)), Text(note, "note")]


def _differences(sweep: SweepRecording, splits: list[str]) -> list[Block]:
    if not 1 < len(sweep.settings) <= MOST_COMPARED:
        return []
    titles = {"success": "solved, points", "epochs": "epochs, with failures at the cap"}
    titles |= {f"{x}_accuracy": f"{x} accuracy, points" for x in splits if x != "train"}
    keys, rows = sweeps.varied(sweep), []
    for measure in (name for name in titles if name in sweep.measures()):
        for cell, row in sweep.compare(measure).iterrows():
            scale = 1 if measure == "epochs" else 100
            mean, *ends = (number(scale * row[x], "+,.1f") for x in ("difference", "low", "high"))
            found = [f"{row['pairs']:,}", mean, " to ".join(ends), row["interval"]]
            rows.append([titles[measure], *_naming(sweep, cell, keys), *found])
    title = "Each cell minus cell 0, over pairs of networks that share their random streams"
    header = ["measure", "cell", *keys, "pairs", "mean", "95 %", "interval"]
    return [Table(title, header, rows, left=2 + len(keys))]
