"""The report of a sweep."""

from pathlib import Path
from typing import Any

from bionet.analysis import sweeps
from bionet.analysis.reports.events import planned_events
from bionet.analysis.reports.page import Block, Page, Table, Text, attempt, counted, number, percent
from bionet.analysis.reports.rerun import rerun_sweep
from bionet.analysis.reports.setup import network_blocks, source_table, status_blocks
from bionet.measures.score_names import TITLES, score_text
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
    scores = _suited_scores(sweep)
    result += [*_outcomes(sweep, cells[:MOST_CELLS]), *_scores(sweep, cells[:MOST_CELLS], scores)]
    result.append(source_table(summary["splits"], {}))
    measures = sweep.measures("timeline") if "timeline" in sweep.store else []
    shown = [x for x in measures if x in (*scores, *plan.settings.record.features)]
    whose = " of cell 0" * (len(cells) > 1)
    sections = {
        "Result": result,
        "Paired differences": _differences(sweep, scores) if done else [],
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


def _suited_scores(sweep: SweepRecording) -> dict[str, tuple[str, str]]:
    """Each column that suits the targets, in either direction, with its split and its measure."""
    columns = sweep.measures()
    return {
        column: (split, way + key)
        for split, key in sweep.suited_scores()
        for way in ("", "backward_")
        if (column := f"{split}_{way}{key}") in columns
    }


def _title(split: str, measure: str) -> str:
    key = measure.removeprefix("backward_")
    return f"{split} {'backward ' * (key != measure)}{TITLES[key]}"


def _unsettled(cell: dict[str, Any]) -> str:
    if cell["phases"] is None:
        return f"{cell['unsettled']:,} in {counted(cell['trials'], 'trial')}"
    return f"{cell['unsettled']:,} of {cell['phases']:,}"


def _outcomes(sweep: SweepRecording, cells: list[dict[str, Any]]) -> list[Block]:
    keys = _keys(sweep)
    header = ["cell", *keys, "solved", "95 % (Wilson)", "median epochs", "mean epochs", "failed"]
    header += ["diverged", "unsettled phases"]
    rows = [
        [
            *_naming(sweep, place, keys),
            percent(cell["success_rate"] if cell["replicates"] else None),
            " to ".join(number(100 * end) for end in cell["interval"]),
            *(number(cell[f"{kind}_epochs"]) for kind in ("median", "mean")),
            f"{cell['failures']:,} of {cell['replicates']:,}",
            f"{cell['diverged']:,}",
            _unsettled(cell),
        ]
        for place, cell in enumerate(cells)
    ]
    title = f"The first {MOST_CELLS:,} cells" * (len(rows) < len(sweep.settings))
    note = "Epochs are those of the networks that succeeded. The failures would have needed more."
    return [Table(title, header, rows, left=1 + len(keys)), Text(note, "note")]


def _scores(
    sweep: SweepRecording, cells: list[dict[str, Any]], scores: dict[str, tuple[str, str]]
) -> list[Block]:
    keys, columns = _keys(sweep), []
    for split, measure in scores.values():
        own = [cell.get(split, {}) for cell in cells]
        columns.append((_title(split, measure), measure, own))
        baselines = [each.get("baseline", {}) for each in own]
        if measure != "r2" and any(measure in each for each in baselines):
            columns.append(("constant output", measure, baselines))
    header = ["cell", *keys, *(title for title, _, _ in columns)]
    rows = [
        _naming(sweep, place, keys) + [score_text(k, x[place].get(k)) for _, k, x in columns]
        for place in range(len(cells))
    ]
    title = "Mean last scores of the networks that did not diverge"
    return [Table(title, header, rows, left=1 + len(keys))] if columns else []


def _differences(sweep: SweepRecording, scores: dict[str, tuple[str, str]]) -> list[Block]:
    if not 1 < len(sweep.settings) <= MOST_COMPARED:
        return []
    titles = {"success": "solved", "epochs": "epochs, with failures at the cap"}
    titles |= {column: _title(*names) for column, names in scores.items()}
    keys, rows = sweeps.varied(sweep), []
    for measure, title in titles.items():
        is_share = measure.endswith(("success", "accuracy"))
        scale = 100 if is_share else 1
        form = "+,.1f" if is_share or measure == "epochs" else "+.3g"
        for cell, row in sweep.compare(measure).iterrows():
            mean, *ends = (number(scale * row[x], form) for x in ("difference", "low", "high"))
            found = [f"{row['pairs']:,}", mean, " to ".join(ends), row["interval"]]
            rows.append([title + ", points" * is_share, *_naming(sweep, cell, keys), *found])
    title = "Each cell minus cell 0, over pairs of networks that share their random streams"
    header = ["measure", "cell", *keys, "pairs", "mean", "95 %", "interval"]
    return [Table(title, header, rows, left=2 + len(keys))]
