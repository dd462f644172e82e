"""A networkx graph that comes from other software, with its settings as bionet spells them.

`networkx.read_graphml` and `read_gml` leave in a graph what bionet's own readers would resolve:
key defaults, dotted names, JSON text and drawing attributes.
"""

import re
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import networkx as nx

from bionet.topology.edges import empty_graph, keyed_edges
from bionet.topology.formats.attributes import LEFT_OUT, from_text
from bionet.topology.origin import Key, Origin, origin_of
from bionet.topology.schema import Edge, Experiment, Node
from bionet.topology.section import Section

OF_LAYERS = frozenset({"shape", "pools", "inhibition", "copies", "connect"})
"""A graph with none of these keys is a graph of single units."""

Attributes = Collection[dict[Any, Any]]

_JSON = re.compile(r'["[{]|(true|false)$')
_DEFAULTS = ("node_default", "edge_default")
_LEFT_OUT_OF_GML = {"id", "label", "graphics", "labelgraphics", "edgeanchor", "hierarchic"}
_LEFT_OUT_OF_GRAPHML = {*LEFT_OUT, "shape_type"}


def is_of_units(settings: Mapping[Any, Any], nodes: Attributes, edges: Attributes) -> bool:
    defaults = (settings.get(key) for key in ("node_defaults", "edge_defaults"))
    parts = (*nodes, *defaults, *edges)
    return all(OF_LAYERS.isdisjoint(part) for part in parts if isinstance(part, Mapping))


def with_weight(edge: dict[Any, Any]) -> dict[Any, Any]:
    """An edge whose `value`, as D3, Pajek and GML call it, is its weight if it has no other."""
    for key in ("value", "Value") if "weight" not in edge else ():
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            if not isinstance(value := edge[key], bool):
                weight = value if isinstance(value, list) else float(value)
                return {k: v for k, v in edge.items() if k != key} | {"weight": weight}
    return edge


def native(graph: nx.Graph) -> nx.Graph:
    """The graph itself if it has nothing to resolve, and otherwise a copy."""
    origin, settings = origin_of(graph), dict(graph.graph)
    defaults = [settings.pop(key) for key in _DEFAULTS if isinstance(settings.get(key), dict)]
    is_graphml = len(defaults) == 2
    node_default, edge_default = defaults if is_graphml else ({}, {})

    def decoded(key: Any, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: decoded(name, item) for name, item in value.items()}
        # GML has numbers of its own, and bionet's readers have decoded a file's text already.
        if isinstance(value, str) and (is_graphml or (not origin.file and _JSON.match(value))):
            return from_text(key, value)
        return value

    def resolved(given: Mapping[Any, Any], section: type[Section]) -> dict[Any, Any]:
        known = section.model_fields
        result = {k: decoded(k, value) if k in known else value for k, value in given.items()}
        for key in given:
            if key not in known and str(key).partition(".")[0] in known:
                _nest(result, key.split("."), decoded(key, result.pop(key)))
        return result

    settings = resolved(settings if is_graphml else graph.graph, Experiment)
    names = {x: decoded("label", x) if isinstance(x, str) else x for x in graph}
    nodes = {x: resolved(node_default | given, Node) for x, given in graph.nodes.items()}
    for node in (x for x in graph if is_graphml and nodes[x].get("label") == x):
        del nodes[node]["label"]
    edges = {}
    for *ends, given in keyed_edges(graph):
        # Most edges of a large graph have a weight or nothing.
        if is_graphml or len(given) > isinstance(given.get("weight"), int | float):
            _check_exponent(given, origin, ("edges", *ends[:2]))
            own = with_weight(edge_default) | with_weight(given)
            edges[tuple(ends)] = resolved(own, Edge)
    if (is_graphml or not origin.file) and not is_of_units(
        settings, nodes.values(), edges.values()
    ):
        _leave_out_drawing(settings, nodes.values(), edges.values(), is_graphml)
    if (
        settings == graph.graph
        and all(names[x] is x and given == graph.nodes[x] for x, given in nodes.items())
        and all(given == graph.edges[ends] for ends, given in edges.items())
    ):
        return graph
    result = empty_graph(graph.is_directed(), graph.is_multigraph())
    result.graph.update(settings)
    result.add_nodes_from((names[node], given) for node, given in nodes.items())
    if len(result) < len(graph):
        raise origin.error(("nodes",), "two have one name, with and without quotes. Rename one.")
    result.add_edges_from(
        (names[source], names[target], *key, edges.get((source, target, *key), given))
        for source, target, *key, given in keyed_edges(graph)
    )
    result.origin = origin
    return result


def _nest(given: dict[Any, Any], path: list[str], value: Any) -> None:
    """Put a dotted setting in its place, unless it has been set there since the file was read."""
    if len(path) == 1:
        given.setdefault(path[0], value)
    elif isinstance(inner := given.setdefault(path[0], {}), dict):
        _nest(inner, path[1:], value)


def _check_exponent(edge: Mapping[Any, Any], origin: Origin, place: Key) -> None:
    for key, after in () if origin.file else pairwise(edge):
        if after in ("e", "E") and type(edge[key]) is type(edge[after]) is int:
            problem = f"networkx.read_gml has taken {edge[key]}e{edge[after]} for {edge[key]}."
            raise origin.error((*place, key), f"{problem} Read it with bionet.read_topology.")


def _leave_out_drawing(
    settings: dict[Any, Any], nodes: Attributes, edges: Attributes, is_graphml: bool
) -> None:
    """A graph of layers refuses unknown attributes, so those that only draw it are removed."""
    if is_graphml and all({"r", "g", "b"} <= node.keys() for node in nodes):
        for edge in (edge for edge in edges if edge.get("weight") == 1):
            warnings.warn("left out Gephi's default edge weight of 1", stacklevel=1)
            del edge["weight"]
    drawing = _LEFT_OUT_OF_GRAPHML if is_graphml else _LEFT_OUT_OF_GML
    for parts, section in ([settings], Experiment), (nodes, Node), (edges, Edge):
        for given in parts:
            sizes = {"size"} if is_graphml and "x" in given else set()
            for key in given.keys() - section.model_fields.keys():
                if str(key).lower() in drawing | sizes:
                    del given[key]
