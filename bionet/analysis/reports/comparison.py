"""The report of several runs, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bionet.analysis.performance import plot_learning_curves
from bionet.analysis.reports.analyses import analyses
from bionet.analysis.reports.page import Block, Columns, Page, Sections, Table, Text, attempt
from bionet.analysis.reports.run import SCORES, latest_scores, outcome, rerun, score_cells
from bionet.analysis.reports.setup import MOST_ROWS, network_blocks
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
    sections = {"Result": _results(runs), "What differs": _differences(runs)}
    sections["Learning"] = _curves(runs)
    parts: dict[str, Sections] = {name: {} for name in runs}
    for name, run in runs.items() if len(runs) <= MOST_IN_FULL else ():
        parts[name] = {"Network": network_blocks(run.graph, run.plan), **analyses(run, data)}
    for title in dict.fromkeys(title for part in parts.values() for title in part):
        sections[title] = [Columns({name: part.get(title, []) for name, part in parts.items()})]
    sections["Rerun"] = [x for name, run in runs.items() for x in (Text(name), *rerun(run))]
    brief = f"With up to {MOST_IN_FULL} runs, a report also shows each one's analyses."
    return Page(" · ".join(runs), brief * (len(runs) > MOST_IN_FULL), sections)


def _results(runs: Mapping[str, Recording]) -> list[Block]:
    ends = [[name, outcome(run), run.engine, run.seed] for name, run in runs.items()]
    rows = [
        [split, name, *score_cells(scores[split])]
        for split in dict.fromkeys(split for run in runs.values() for split in run.splits)
        for name, run in runs.items()
        if split in (scores := latest_scores(run)) and run.network["readouts"]
    ]
    blocks: list[Block] = [Table("", ["run", "outcome", "engine", "seed"], ends, left=3)]
    if len({run.attrs["data_fingerprint"] for run in runs.values()}) > 1:
        blocks.append(Text("These runs were not given the same patterns and splits.", "warning"))
    return blocks + [Table("", ["split", "run", *SCORES], rows, left=2)] * bool(rows)


def _flat(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flat(f"{prefix}.{key}" if prefix else key, item)
    else:
        yield prefix, value


def _settings(run: Recording) -> dict[str, Any]:
    """Under the names that `--set` takes."""
    graph = run.graph
    edges = {f"{sender}.{receiver}": edge for (sender, receiver), edge in graph.edges.items()}
    own = {k: v for k, v in run.store.document("topology")["graph"].items() if k != "description"}
    sources = {f"{name} patterns": split["source"] for name, split in run.splits.items()}
    return dict(_flat("", {**own, "nodes": dict(graph.nodes), "edges": edges, **sources}))


def _differences(runs: Mapping[str, Recording]) -> list[Block]:
    settings = [_settings(run) for run in runs.values()]
    rows = [
        [key, *(f"{value!s:.160}" for value in values)]
        for key in dict.fromkeys(key for each in settings for key in each)
        if len(set(map(repr, values := [each.get(key, "–") for each in settings]))) > 1
    ]
    if not rows:
        return [Text("Their settings are the same.")]
    title = f"The first {MOST_ROWS} of {len(rows):,}" * (len(rows) > MOST_ROWS)
    return [Table(title, ["setting", *runs], rows[:MOST_ROWS], left=1 + len(runs))]


def _curves(runs: Mapping[str, Recording]) -> list[Block]:
    scored = {name: run for name, run in runs.items() if run.network["readouts"] and run.epoch}
    return [
        attempt("", plot_learning_curves, having, measure, split=split)
        for split in dict.fromkeys(split for run in scored.values() for split in run.splits)
        if (having := {name: run for name, run in scored.items() if split in run.splits})
        for measure in ("accuracy", "rmse")
    ]
