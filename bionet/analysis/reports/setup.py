"""The parts of a report that say what was run."""

from typing import Any

import networkx as nx

from bionet.analysis.drawing import plot_network
from bionet.analysis.reports.page import MOST_ROWS, Block, Image, Table, Text
from bionet.analysis.weights import arrow
from bionet.model.plasticity import RULES
from bionet.plan import Plan, Projection
from bionet.topology import to_node_link
from bionet.topology.formats import yaml_file


def network_blocks(graph: nx.DiGraph, plan: Plan) -> list[Block]:
    header = ["projection", "direction", "rule", "rate", "Hebbian", "gain", "weights"]
    rows = [_row(projection) for projection in plan.projections[:MOST_ROWS]]
    title = f"Protocol {plan.protocol_name}, with the phases "
    title += ", ".join(phase.name for phase in plan.phases)
    if len(rows) < len(plan.projections):
        title += f"; the first {len(rows)} of {len(plan.projections):,} projections"
    return [
        Image.of(plot_network(plan)),
        Table(title, header, rows, left=3),
        Text(yaml_file.write(to_node_link(graph)), "code", "Every setting, as a graph file"),
    ]


def _row(projection: Projection) -> list[object]:
    learning = projection.learning
    rule = next((k for k, v in RULES.items() if learning and v is learning.rule), "its own")
    taught = [rule, f"{learning.rate:.4g}", f"{learning.hebb:g}"] if learning else ["–"] * 3
    way = projection.direction + ", tied" * projection.tied
    return [arrow(projection), way, *taught, f"{projection.gain:g}", f"{projection.wiring.count:,}"]


def status_blocks(recorded: Any, progress: str) -> list[Block]:
    if recorded.status == "finished":
        return []
    return [Text(f"Its status is “{recorded.status}”: {progress}.", "warning")]
