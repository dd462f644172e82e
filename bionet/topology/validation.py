"""Check a graph's attributes against the schema, and fill in what nodes and edges inherit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import networkx as nx
import numpy as np
from pydantic import ValidationError

from bionet.errors import TopologyError
from bionet.topology.event_schema import ScheduledEvent
from bionet.topology.origin import Key, Origin, origin_of
from bionet.topology.schema import FORMAT, Edge, Experiment, Node
from bionet.topology.section import Section

S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class Topology:
    """A graph's settings. `model_fields_set` holds the keys that a node or edge gave itself."""

    experiment: Experiment
    nodes: dict[str, Node]
    edges: dict[tuple[str, str], Edge]
    origin: Origin


def validate(graph: nx.DiGraph) -> Topology:
    """Check each setting by itself. `bionet.plan` checks that they fit together."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise TopologyError(f"a topology is a networkx DiGraph, not a {type(graph).__name__}")
    origin = origin_of(graph)
    if isinstance(version := graph.graph.get("format"), int) and version > FORMAT:
        problem = f"this is format {version}, and bionet reads up to {FORMAT}. Upgrade bionet."
        raise origin.error(("format",), problem)
    experiment = _section(Experiment, graph.graph, (), origin)
    if not graph:
        raise origin.error(("nodes",), "there are none. A network needs at least one layer.")
    nodes = {}
    for node, given in graph.nodes(data=True):
        if (name := str(node)) in nodes:
            raise origin.error(("nodes", name), "two nodes have this name. Rename one.")
        own = _section(Node, given, ("nodes", name), origin)
        nodes[name] = _inherit(own, experiment.node_defaults)
    edges = {}
    for source, target, given in graph.edges(data=True):
        ends = str(source), str(target)
        own_edge = _section(Edge, given, ("edges", *ends), origin)
        edges[ends] = _inherit(own_edge, experiment.edge_defaults)
    return Topology(experiment, nodes, edges, origin)


def read_event(given: Mapping[str, Any]) -> ScheduledEvent:
    return _section(ScheduledEvent, given, ("event",), Origin())


def _inherit(own: S, defaults: S) -> S:
    inherited = {key: getattr(defaults, key) for key in defaults.model_fields_set}
    given = {key: getattr(own, key) for key in own.model_fields_set}
    return own.model_construct(own.model_fields_set, **{**dict(own), **inherited, **given})


def plain(value: Any) -> Any:
    """The same value in JSON's types, for attributes that hold tuples or NumPy values."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _section(section: type[S], given: Mapping[str, Any], key: Key, origin: Origin) -> S:
    try:
        return section.model_validate(plain(given))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        key, problem = (*key, *first["loc"]), first["msg"]
        match first["type"]:
            case "unknown_key":
                key = (*key, first["ctx"]["key"])
            case "value_error":
                problem = str(first["ctx"]["error"])
            case "missing":
                problem = "this key is needed"
            case "model_type" | "dict_type":
                problem = f"expected keys and values, not {first['input']!r:.60}"
            case _:
                problem = (
                    f"{problem.replace('Input should', 'it must')}, not {first['input']!r:.60}"
                )
        raise origin.error(key, problem) from None
