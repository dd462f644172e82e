"""Graphs as node-link data, which recordings store and every file format converts to and from."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import networkx as nx

from bionet.errors import suggest
from bionet.topology.edges import GIVEN_TWICE, Ends, empty_graph, named_edges, opposite, with_name
from bionet.topology.limits import check_nesting
from bionet.topology.native import OF_LAYERS, is_of_units, native, with_weight
from bionet.topology.origin import Key, Origin
from bionet.topology.validation import plain, validate

NodeLink = dict[str, Any]

_PARTS = ("directed", "multigraph", "graph", "nodes", "edges", "links")


def to_node_link(graph: nx.DiGraph, fill_defaults: bool = False) -> NodeLink:
    """A graph in JSON's types, as `networkx.node_link_graph(..., edges="edges")` reads it.

    With `fill_defaults`, constant defaults are written out: those of nodes and edges go under
    `node_defaults` and `edge_defaults`. Inherited and derived keys stay unset, so the plan is
    the same.
    """
    graph = native(graph)
    settings = graph.graph
    if fill_defaults:
        experiment = (topology := validate(graph)).experiment
        settings = experiment.model_dump(exclude_none=True, by_alias=True, warnings=False)
        # Written out, these would turn single units into layers, connect the zeros of a `weight`,
        # or untie undirected edges.
        derived = {"connect", *(OF_LAYERS if topology.units else ())}
        derived |= set() if topology.directed else {"feedback", "feedback_gain"}
        # Some units have defaults of their own for these two.
        if any(unit.protocol for unit in topology.built_in_units):
            derived.add("bias")
            if "protocol" not in experiment.learning.model_fields_set:
                del settings["learning"]["protocol"]
        for part in ("node_defaults", "edge_defaults"):
            for key in derived - getattr(experiment, part).model_fields_set:
                settings[part].pop(key, None)
    return {
        "directed": graph.is_directed(),
        "multigraph": graph.is_multigraph(),
        "graph": plain(settings),
        "nodes": [_entry(given, id=str(node)) for node, given in graph.nodes(data=True)],
        "edges": [
            _entry(
                given,
                source=str(source),
                target=str(target),
                **({} if name is None else {"name": plain(name)}),
            )
            for source, target, name, given in named_edges(graph)
        ],
    }


def _entry(given: Mapping[str, Any], **names: str) -> dict[str, Any]:
    """A node's or an edge's entry. Its names replace any attributes with the same keys."""
    return {**names, **plain(given), **names}


def from_node_link(document: Mapping[str, Any]) -> nx.DiGraph:
    """The graph that `to_node_link` described, checked against the schema."""
    graph = assemble(dict(document), Origin())
    for *_, given in graph.edges.data():
        if with_weight(given) is not given:  # recorded by 0.1.0, which drew this edge's weight
            given["weight"] = None
    validate(graph)
    return graph


def assemble(document: NodeLink, origin: Origin) -> nx.DiGraph:
    """Build the graph, refusing what networkx would silently merge or invent.

    `origin` knows edges by their positions in the list. The graph's origin knows their ends.
    """
    check_nesting(document, origin)
    settings, nodes, edges = parts_of(plain(document), origin)
    if not isinstance(directed := document.get("directed", True), bool):
        raise origin.error(("directed",), f"expected true or false, not {directed!r:.60}")
    pairs = [tuple(name_of(edge.get(end)) for end in ("source", "target")) for edge in edges]
    counts = Counter(pairs if directed else [*pairs, *((b, a) for a, b in pairs if a != b)])
    graph = empty_graph(directed, max(counts.values(), default=1) > 1)
    of_units = is_of_units(settings, nodes, edges)
    graph.graph.update(settings)
    for position, node in enumerate(nodes):
        if (name := name_of(node.pop("id", position))) in graph:
            raise origin.error(("nodes", name), "two nodes have this name. Rename one.")
        graph.add_nodes_from([(name, node)])

    places: list[Ends] = []
    for position, edge in enumerate(edges):
        if missing := [end for end in ("source", "target") if edge.get(end) is None]:
            raise _blame(origin, position, (), f"edge number {position + 1} has no {missing[0]}")
        ends = name_of(edge.pop("source")), name_of(edge.pop("target"))
        for end in ends:
            if end not in graph:
                problem = f"there is no node {end!r}. {suggest(end, graph)}"
                raise _blame(origin, position, ("edges", *ends), problem)
        own_key = edge.pop("key", None) if document.get("multigraph") else None
        given = edge.get("name", own_key if counts[ends] > 1 and isinstance(own_key, str) else None)
        place = ends if of_units else with_name(ends, given, _at(origin, position))
        keyed: tuple[Any, ...] = ends
        if graph.is_multigraph():
            keyed = (*ends, given if place[2:] else 0)
            edge.pop("name", None)
        if graph.has_edge(*keyed):
            raise _blame(origin, position, ("edges", *place), GIVEN_TWICE)
        graph.add_edges_from([(*keyed, edge)])
        places.append(place)

    lines = {}
    for key, line in origin.lines.items():
        if key[0] != "edges" or len(key) == 1:
            lines[key] = line
        elif isinstance(key[1], int):
            lines["edges", *places[key[1]], *key[2:]] = line
            if not directed:
                lines["edges", *opposite(places[key[1]]), *key[2:]] = line
    graph.origin = Origin(origin.file, lines)
    return graph


def parts_of(
    document: NodeLink, origin: Origin
) -> tuple[dict[str, Any], list[dict[str, Any]], list[dict[str, Any]]]:
    """The graph's own attributes, its nodes and its edges."""
    for key in document:
        if key not in _PARTS:
            raise origin.error((key,), "node-link data keeps the graph's settings under `graph`")
    if "edges" in document and "links" in document:
        raise origin.error(("links",), "there are both `edges` and `links`. Keep one list.")
    if not isinstance(settings := document.get("graph") or {}, dict):
        raise origin.error(("graph",), f"expected keys and values, not {settings!r:.60}")

    def entries(part: str, example: str) -> list[dict[str, Any]]:
        listed = document.get(part) or []
        for entry in listed if isinstance(listed, list) else [listed]:
            if not isinstance(listed, list) or not isinstance(entry, dict):
                problem = f"expected a list of entries such as {example}, not {entry!r:.60}"
                raise origin.error((part,), problem)
        return listed

    edges = "links" if "links" in document else "edges"
    return settings, entries("nodes", "{id: a}"), entries(edges, "{source: a, target: b}")


def name_of(node: Any) -> str:
    """Names in files are text. JSON holds a node that is a tuple as a list."""
    return str(tuple(node) if isinstance(node, list) else node)


def _blame(origin: Origin, position: int, key: Key, problem: str) -> Exception:
    return _at(origin, position).error(key, problem)


def _at(origin: Origin, position: int) -> Origin:
    """The origin of one edge of the list."""
    line = origin.lines.get(("edges", position))
    return Origin(f"{origin.file}:{line}" if line else origin.file)
