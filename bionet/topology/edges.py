"""Tell edges apart: by their ends and, where several join one pair of layers, by their names.

An edge's name is its attribute `name` or, in a multigraph, a key that is text.
"""

import re
from collections.abc import Iterator
from typing import Any

import networkx as nx

from bionet.topology.origin import EdgeName, Origin
from bionet.topology.schema import Edge

Ends = tuple[str, ...]
"""An edge's source and target, and then its name if it has one."""

GIVEN_TWICE = (
    "this edge is given twice. Keep one or, between layers, give each further edge a name of its "
    "own, as in `name: inhibition`."
)


def opposite(ends: Ends) -> Ends:
    """The edge of the same name that runs the other way."""
    return ends[1], ends[0], *ends[2:]


def empty_graph(directed: bool, parallel: bool) -> nx.Graph:
    if parallel:
        return nx.MultiDiGraph() if directed else nx.MultiGraph()
    return nx.DiGraph() if directed else nx.Graph()


def keyed_edges(graph: nx.Graph) -> Iterator[tuple[Any, ...]]:
    """Each edge's source, target, key if it has one, and attributes."""
    yield from graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges.data()


def named_edges(graph: nx.Graph) -> Iterator[tuple[Any, Any, Any, dict[str, Any]]]:
    """Each edge's source, target, name or None, and attributes."""
    if not graph.is_multigraph():
        return ((a, b, given.get("name"), given) for a, b, given in graph.edges.data())
    return (
        (a, b, given.get("name", key if isinstance(key, str) else None), given)
        for a, b, key, given in keyed_edges(graph)
    )


def with_name(ends: Ends, name: Any, origin: Origin) -> Ends:
    """A name must fit into a dotted setting, such as edges.v1.v1.inhibition.gain."""
    if name is None:
        return ends
    if not (isinstance(name, str) and re.fullmatch(r"[^\W\d][\w-]*", name)):
        problem = f"a name is a letter and then letters, digits, _ or -, not {name!r:.60}"
        raise origin.error(("edges", *ends, "name"), problem)
    if name in (*Edge.model_fields, "name", "source", "target"):
        problem = f"{name} is one of an edge's keys, so it cannot be its name. Choose another."
        raise origin.error(("edges", *ends, "name"), problem)
    return *ends, EdgeName(name)
