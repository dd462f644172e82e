"""The parts of a report that say what was run."""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from bionet.analysis.drawing import plot_network
from bionet.analysis.reports.page import MOST_ROWS, Block, Image, Table, Text, number
from bionet.plan import Plan, Projection
from bionet.recording import Recording
from bionet.topology import to_node_link
from bionet.topology.formats import yaml_file


def network_blocks(graph: nx.DiGraph, plan: Plan, run: Recording | None = None) -> list[Block]:
    header = ["projection", "direction", "rule", "rate", "Hebbian", "gain", "weights"]
    rows = [_row(plan, projection) for projection in plan.projections[:MOST_ROWS]]
    title = f"Protocol {plan.protocol_name}, with the phases "
    title += ", ".join(phase.name for phase in plan.phases)
    if (optimiser := plan.settings.learning.optimiser.kind) != "sgd":
        title += f"; optimiser {optimiser}"
    if len(rows) < len(plan.projections):
        title += f"; the first {len(rows)} of {len(plan.projections):,} projections"
    return [
        Image.of(plot_network(run or plan)),
        Table(title, header, rows, left=3),
        Text(yaml_file.write(to_node_link(graph)), "code", "Every setting, as a graph file"),
    ]


def _row(plan: Plan, projection: Projection) -> list[object]:
    learning = projection.learning
    taught = ["–"] * 3
    if learning:
        taught = [learning.rule_name, f"{plan.rate_of(learning):.4g}", f"{learning.hebb:g}"]
    way = projection.direction + ", tied" * projection.tied
    way += "".join(f", {key} {name}" for key, name in projection.signal_keys.items())
    return [projection.title, way, *taught, projection.gains_text, f"{projection.wiring.count:,}"]


def source_table(splits: Mapping[str, Mapping[str, Any]], more: Mapping[str, list[str]]) -> Table:
    """Where each split came from. `more` has further columns, by their titles."""
    columns = {"patterns": [number(split["patterns"], ",") for split in splits.values()]}
    if any("clipped" in split for split in splits.values()):
        clipped = [f"{split.get('clipped', 0):,}" for split in splits.values()]
        columns["input values clipped to the fitted scale"] = clipped
    sources = [split["source"] for split in splits.values()]
    rows = zip(splits, sources, *columns.values(), *more.values(), strict=True)
    return Table("", ["split", "source", *columns, *more], list(rows), left=2)


def status_blocks(recorded: Any, progress: str) -> list[Block]:
    if recorded.status == "finished":
        return []
    return [Text(f"Its status is “{recorded.status}”: {progress}.", "warning")]
