"""The report of several runs, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

from bionet.analysis.performance import plot_learning_curves
from bionet.analysis.reports.analyses import analyses
from bionet.analysis.reports.differences import differences
from bionet.analysis.reports.events import event_blocks
from bionet.analysis.reports.page import Block, Columns, Page, Sections, Table, Text, attempt
from bionet.analysis.reports.rerun import rerun_run
from bionet.analysis.reports.run import outcome, run_network_blocks
from bionet.analysis.reports.scores import (
    curve_measures,
    latest_scores,
    score_parts,
    score_table,
    unsettled_in_training,
)
from bionet.analysis.sources import Data
from bionet.errors import BionetError
from bionet.recording import Recording

MOST_RUNS, MOST_IN_FULL = 10, 3


def comparison_page(recordings: Sequence[Recording], data: Data) -> Page:
    if len(recordings) > MOST_RUNS:
        raise BionetError(f"a report compares up to {MOST_RUNS} runs. `bionet sweep` takes more.")
    stems = [run.path.stem for run in recordings]
    if len(set(stems)) < len(stems):
        stems = [f"{i + 1}. {x.path.parent.name}/{x.path.stem}" for i, x in enumerate(recordings)]
    runs = dict(zip(stems, recordings, strict=True))
    sections = {"Result": _results(runs), "What differs": differences(runs)}
    sections["Learning"] = _curves(runs)
    events = {name: event_blocks(run) for name, run in runs.items()}
    sections["Events"] = [Columns({name: blocks}) for name, blocks in events.items() if blocks]
    parts: dict[str, Sections] = {name: {} for name in runs}
    for name, run in runs.items() if len(runs) <= MOST_IN_FULL else ():
        parts[name] = {"Network": run_network_blocks(run), **analyses(run, data)}
    for title in dict.fromkeys(title for part in parts.values() for title in part):
        sections[title] = [Columns({name: part.get(title, []) for name, part in parts.items()})]
    sections["Rerun"] = [x for name, run in runs.items() for x in (Text(name), *rerun_run(run))]
    brief = f"With up to {MOST_IN_FULL} runs, a report also shows each one's analyses."
    return Page(" · ".join(runs), brief * (len(runs) > MOST_IN_FULL), sections)


def _results(runs: Mapping[str, Recording]) -> list[Block]:
    header = ["run", "outcome", "engine", "seed", "replicate", "unsettled training phases"]
    ends = [
        [name, outcome(run), run.engine, run.seed, run.replicate, unsettled_in_training(run)]
        for name, run in runs.items()
    ]
    blocks: list[Block] = [Table("", header, ends, left=3)]
    if len({run.attrs["data_fingerprint"] for run in runs.values()}) > 1:
        blocks.append(Text("These runs were not given the same patterns and splits.", "warning"))
    groups: dict[str, dict[str, list[Any]]] = {}
    splits = []
    for name, run in runs.items():
        for split, scores in latest_scores(run).items():
            splits.append(scores)
            for part, own in score_parts(scores):
                row = [f"{split}, {part}" if part else split, name], own
                groups.setdefault(split, {}).setdefault(part, []).append(row)
    rows = [row for parts in groups.values() for group in parts.values() for row in group]
    return blocks + score_table(["", "run"], rows, splits)


def _curves(runs: Mapping[str, Recording]) -> list[Block]:
    scored = {name: run for name, run in runs.items() if run.network["readouts"] and run.epoch}
    blocks, measures = [], curve_measures(scored.values())
    for split in dict.fromkeys(split for run in scored.values() for split in run.splits):
        having = {name: run for name, run in scored.items() if split in run.splits}
        two_way = {k: run for k, run in having.items() if "backward" in run.network["readouts"]}
        for measure in measures:
            blocks.append(attempt("", plot_learning_curves, having, measure, split=split))
        for measure in measures if two_way else ():
            column = f"{split}_backward_{measure}"
            blocks.append(attempt("", plot_learning_curves, two_way, column, split=split))
    return blocks
