"""Check a graph's attributes against the schema, and fill in what nodes and edges inherit."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar

import networkx as nx
import numpy as np
from pydantic import ValidationError

from bionet.errors import TopologyError
from bionet.model.base.layers import UnitModel
from bionet.model.units import UNITS
from bionet.topology.edges import GIVEN_TWICE, Ends, named_edges, with_name
from bionet.topology.event_schema import ScheduledEvent
from bionet.topology.native import is_of_units, native
from bionet.topology.origin import Key, Origin, origin_of
from bionet.topology.schema import FORMAT, Edge, Experiment, Node
from bionet.topology.section import Section

S = TypeVar("S", bound=Section)
_PARALLEL_UNITS = (
    "parallel edges between single units cannot run. Merge them, for example with "
    "networkx.DiGraph(graph) or networkx.Graph(graph)."
)


@dataclass(frozen=True)
class Topology:
    """A graph's settings. `model_fields_set` holds the keys that a node or edge gave itself."""

    experiment: Experiment
    nodes: dict[str, Node]
    edges: dict[Ends, Edge]
    origin: Origin
    directed: bool = True
    units: dict[str, Hashable] | None = None
    """In a graph of single units, each node's own name, by its name as text."""
    weights: dict[Ends, float] = field(default_factory=dict)
    """In a graph of single units, each edge's weight.

    Edges that are otherwise equal share an `Edge`.
    """
    members: dict[str, tuple[Hashable, ...]] = field(default_factory=dict)
    """Once its units are grouped into layers, each layer's nodes."""

    @property
    def built_in_units(self) -> list[UnitModel]:
        """Those that the nodes name."""
        names = dict.fromkeys(x.unit for x in self.nodes.values() if isinstance(x.unit, str))
        return [UNITS[str(name)] for name in names]


def validate(graph: nx.Graph) -> Topology:
    """Check each setting by itself. `bionet.plan` checks that they fit together."""
    if not isinstance(graph, nx.Graph):
        raise TopologyError(f"a topology is a networkx graph, not a {type(graph).__name__}")
    origin, graph = origin_of(graph), native(graph)
    if isinstance(version := graph.graph.get("format"), int) and version > FORMAT:
        problem = f"this is format {version}, and bionet reads up to {FORMAT}. Upgrade bionet."
        raise origin.error(("format",), problem)
    listed = list(named_edges(graph))
    of_units = is_of_units(graph.graph, graph.nodes.values(), [given for *_, given in listed])
    settings = _ours(Experiment, graph.graph) if of_units else graph.graph
    experiment = read_section(Experiment, settings, (), origin)
    if not graph:
        raise origin.error(("nodes",), "there are none. A network needs at least one layer.")
    seen: dict[tuple[type, str], Any] = {}

    def read(given: Mapping[str, Any], key: Key, inherited: S) -> S:
        section = type(inherited)
        if not of_units:
            return _inherit(read_section(section, given, key, origin), inherited)
        given = _ours(section, given)
        if (kind := (section, repr(sorted(plain(given).items())))) not in seen:
            seen[kind] = _inherit(read_section(section, given, key, origin), inherited)
        return seen[kind]  # type: ignore[no-any-return]

    nodes, names = {}, {node: str(node) for node in graph}
    for node, given in graph.nodes(data=True):
        if (name := names[node]) in nodes:
            raise origin.error(("nodes", name), "two nodes have this name. Rename one.")
        nodes[name] = read(given, ("nodes", name), experiment.node_defaults)
    edges: dict[Ends, Edge] = {}
    weights: dict[Ends, Any] = {}
    usual: dict[bool, Edge] = {}
    for source, target, edge_name, given in listed:
        ends: Ends = names[source], names[target]
        weight = given.get("weight")
        if not of_units and "name" in given:
            given = {key: value for key, value in given.items() if key != "name"}
        if (ends := ends if of_units else with_name(ends, edge_name, origin)) in edges:
            raise origin.error(("edges", *ends), _PARALLEL_UNITS if of_units else GIVEN_TWICE)
        if is_own := of_units and _is_number(weight):
            weights[ends], given = weight, {**given, "weight": 0}
        # Most edges of a large graph have only a weight, or nothing. Each kind is validated once.
        if not (is_usual := len(given) == is_own) or is_own not in usual:
            edges[ends] = edge = read(given, ("edges", *ends), experiment.edge_defaults)
            usual |= {is_own: edge} if is_usual else {}
        else:
            edges[ends] = usual[is_own]
    units = {name: node for node, name in names.items()} if of_units else None
    return Topology(experiment, nodes, edges, origin, graph.is_directed(), units, weights)


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, float | int | np.floating | np.integer)
    return is_real and not isinstance(value, bool) and abs(value) <= sys.float_info.max


def _ours(section: type[Section], given: Mapping[Any, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if not _is_foreign(section, key)}


@lru_cache(maxsize=1024)
def _is_foreign(section: type[Section], key: Any) -> bool:
    """Whether an attribute belongs to another program. One that resembles ours counts as a typo."""
    known = [*section.model_fields, *(["size"] if section is Node else [])]
    if key not in known:  # common words, such as `carrier`, are too like these
        known = [
            name for name in known if not name.endswith(("carries", "into", "phases", "synapse"))
        ]
    return not get_close_matches(str(key).lower(), known, n=1, cutoff=0.8)


def read_event(given: Mapping[str, Any]) -> ScheduledEvent:
    return read_section(ScheduledEvent, given, ("event",), Origin())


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


def read_section(section: type[S], given: Mapping[str, Any], key: Key, origin: Origin) -> S:
    try:
        return section.model_validate(plain(given))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        key, problem = (*key, *(x for x in first["loc"] if x != "[key]")), first["msg"]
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
