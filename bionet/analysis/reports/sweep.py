"""The report of a sweep."""

from pathlib import Path
from typing import Any

from bionet.analysis import sweeps
from bionet.analysis.reports.page import Block, Page, Table, Text, attempt, counted, number, percent
from bionet.analysis.reports.setup import (
    data_arguments,
    network_blocks,
    rerun_blocks,
    status_blocks,
)
from bionet.plan import build_plan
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
    sections = {
        "Result": result,
        "Paired differences": _differences(sweep, list(summary["splits"])) if done else [],
        "Timeline": [
            attempt("The mean of each cell.", sweeps.plot_timeline, sweep, x) for x in shown
        ],
        "Network" + " of cell 0" * (len(cells) > 1): network_blocks(graph, plan),
        "Rerun": rerun_blocks(sweep, _python(sweep)),
    }
    name = plan.settings.name or Path(sweep.origin.get("topology") or sweep.path).stem
    return Page(f"Sweep: {name}", plan.settings.description or "", sections)


def _cells(sweep: SweepRecording, summary: dict[str, Any]) -> list[Block]:
    keys, splits = (
        list(dict.fromkeys(k for cell in sweep.settings for k in cell)),
        summary["splits"],
    )
    header = ["cell", *keys, "solved", "95 % (Wilson)", "median epochs", "mean epochs", "failed"]
    header += ["diverged", "unsettled", *(f"{name} accuracy" for name in splits)]
    rows = [
        [
            place,
            *(sweeps.worded(cell["settings"].get(key, "–")) for key in keys),
            percent(cell["success_rate"] if cell["replicates"] else None),
            " to ".join(number(100 * end) for end in cell["interval"]),
            *(number(cell[f"{kind}_epochs"]) for kind in ("median", "mean")),
            *(f"{cell[key]:,}" for key in ("failures", "diverged", "unsettled")),
            *(percent(cell.get(split, {}).get("accuracy")) for split in splits),
        ]
        for place, cell in enumerate(summary["cells"][:MOST_CELLS])
    ]
    title = f"The first {MOST_CELLS:,} cells" * (len(rows) < len(sweep.settings))
    note = "Epochs are those of the networks that succeeded. The failures would have needed more."
    return [Table(title, header, rows, left=1 + len(keys)), Text(note, "note")]


def _differences(sweep: SweepRecording, splits: list[str]) -> list[Block]:
    if not 1 < len(sweep.settings) <= MOST_COMPARED:
        return []
    titles = {"success": "solved, points", "epochs": "epochs, with failures at the cap"}
    titles |= {f"{x}_accuracy": f"{x} accuracy, points" for x in splits if x != "train"}
    names, rows = sweeps.cell_names(sweep), []
    for measure in (name for name in titles if name in sweep.measures()):
        for cell, row in sweep.compare(measure).iterrows():
            scale = 1 if measure == "epochs" else 100
            mean, *ends = (number(scale * row[x], "+,.1f") for x in ("difference", "low", "high"))
            rows.append([titles[measure], names[cell], mean, " to ".join(ends), row["interval"]])
    title = f"Each cell minus the first ({names[0]}), over networks that share their random streams"
    return [Table(title, ["measure", "cell", "mean", "95 %", "interval"], rows, left=2)]


def _python(sweep: SweepRecording) -> str:
    arguments = ["old.graph()", "old.replicate_count", "cells=old.settings", f"seed={sweep.seed}"]
    arguments += data_arguments(sweep.origin)
    arguments += ['timeline=old.design["timeline"]'] * bool(sweep.design.get("timeline"))
    return f"old = bionet.open_recording({str(sweep.path)!r})\nbionet.sweep({', '.join(arguments)})"
