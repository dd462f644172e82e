"""Turn a graph of single units into a few layers of like units, joined by lists of pairs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from bionet.model.units import UNITS
from bionet.topology.connect_schema import Connect
from bionet.topology.edges import Ends, opposite
from bionet.topology.schema import Edge, Init, Node
from bionet.topology.validation import Topology

MOST_GROUPS = 32
"""Each pair of groups has code of its own, so compiling takes too long beyond this."""

_RANKS = {"input": 0, "context": 0, "hidden": 1, "output": 2}
_ALL_LIVE = ("two_phase", "nudged", "centred", "bia", "bigenerec")
"""The protocols that do not tell forward connections from feedback."""

Groups = dict[str, int]
"""Each unit's group. Groups are numbered from the inputs upward."""


def as_layers(topology: Topology) -> Topology:
    """The same network as a directed graph of layers."""
    if topology.units is not None:
        return _grouped(topology)
    if topology.directed:
        return topology
    depth, order = _depths(topology), {name: k for k, name in enumerate(topology.nodes)}
    place = {n: (_RANKS[x.role], depth[n], order[n]) for n, x in topology.nodes.items()}
    edges = {}
    for ends, edge in topology.edges.items():
        upward = ends if place[ends[0]] <= place[ends[1]] else opposite(ends)
        edges[upward] = _tied(topology, ends, edge)
    return replace(topology, edges=edges, directed=True)


def _tied(topology: Topology, ends: Ends, edge: Edge) -> Edge:
    if edge.direction or (edge.feedback != "tied" and _gives(topology, edge, "feedback")):
        problem = "an undirected edge is tied. Use a directed graph for other feedback."
        raise topology.origin.error(("edges", *ends), problem)
    back = edge.feedback_gain if _gives(topology, edge, "feedback_gain") else edge.gain
    return edge.model_copy(update={"feedback": "tied", "feedback_gain": back})


def _gives(topology: Topology, edge: Edge, key: str) -> bool:
    return key in edge.model_fields_set | topology.experiment.edge_defaults.model_fields_set


def _depths(topology: Topology) -> dict[str, int]:
    """Steps along forward edges or, in an undirected graph, from the nearest input."""
    graph = nx.DiGraph() if topology.directed else nx.Graph()
    graph.add_nodes_from(topology.nodes)
    upward = (ends for ends, edge in topology.edges.items() if edge.direction in (None, "forward"))
    graph.add_edges_from((a, b) for a, b, *_ in upward if a != b)
    if not topology.directed:
        inputs = [name for name, node in topology.nodes.items() if node.role == "input"]
        levels = nx.bfs_layers(graph, inputs)
    elif nx.is_directed_acyclic_graph(graph):
        levels = nx.topological_generations(graph)
    else:
        raise topology.origin.error(
            ("edges", *nx.find_cycle(graph)[-1]),
            "forward edges make a loop, and this graph's protocol or edges tell forward from "
            "feedback. Give one of them direction: feedback or lateral.",
        )
    depths = {name: depth for depth, names in enumerate(levels) for name in names}
    return dict.fromkeys(graph, 0) | depths


def _grouped(topology: Topology) -> Topology:
    assert topology.units is not None
    edges = {id(edge): edge for edge in topology.edges.values()}  # like edges are one object
    by_depth = str(topology.experiment.learning.protocol) not in _ALL_LIVE or (
        topology.directed and any(e.direction or e.feedback != "none" for e in edges.values())
    )
    depths = _depths(topology) if by_depth else {}
    likeness = {id(x): _likeness(x) for x in {id(x): x for x in topology.nodes.values()}.values()}
    groups = _numbered(
        {n: (_RANKS[x.role], depths.get(n, 0)) for n, x in topology.nodes.items()},
        {n: likeness[id(x)] for n, x in topology.nodes.items()},
    )
    while True:
        if max(groups.values()) >= MOST_GROUPS:
            raise topology.origin.error(
                (),
                f"these units and edges fall into over {MOST_GROUPS} groups, which is the limit. "
                "Weights, biases and params may differ freely, but other keys must be shared "
                "widely. If some edges have a weight, give all of them one.",
            )
        bundles = _bundles(topology, groups)
        if (finer := _split(bundles, groups)) is None:
            break
        groups = finer

    members: list[list[str]] = [[] for _ in range(max(groups.values()) + 1)]
    for name, group in groups.items():
        members[group].append(name)
    names = _group_names(topology, members)
    place = {name: k for group in members for k, name in enumerate(group)}
    nodes = {name: _layer(topology, group) for name, group in zip(names, members, strict=True)}
    projections: dict[Ends, Edge] = {}
    for (a, b), kinds in bundles.items():
        edge = _projection(topology, next(iter(kinds.values())), place, a == b)
        if a > b and not by_depth:
            edge = edge.model_copy(update={"direction": "feedback"})
        elif not edge.direction and nodes[names[a]].role == nodes[names[b]].role == "input":
            edge = edge.model_copy(update={"direction": "lateral"})
        projections[names[a], names[b]] = edge
    # A change to one unit or edge is in its group by now, where it has no key of its own.
    overrides = frozenset(k for k in topology.origin.overrides if k[0] not in ("nodes", "edges"))
    units = topology.units
    return replace(
        topology,
        nodes=nodes,
        edges=projections,
        origin=replace(topology.origin, overrides=overrides),
        directed=True,
        members={n: tuple(units[x] for x in each) for n, each in zip(names, members, strict=True)},
    )


def _numbered(levels: Mapping[str, Any], kinds: Mapping[str, Hashable]) -> Groups:
    """A group for each level and kind, in the order of the levels and then of first appearance."""
    found = sorted(dict.fromkeys((levels[n], kinds[n]) for n in levels), key=lambda key: key[0])
    numbers = {key: number for number, key in enumerate(found)}
    return {name: numbers[levels[name], kinds[name]] for name in levels}


def _likeness(node: Node) -> str:
    """What units must share to be grouped: all but the values that a layer has for each unit."""
    built_in = UNITS[node.unit] if isinstance(node.unit, str) else None
    if built_in is None:
        params: Any = sorted(node.params)
    else:
        curves = [name for curve in built_in.curves.values() for name in curve.parameters]
        params = [float(node.params[name].sum()) if name in node.params else "" for name in curves]
    init = node.bias.init if node.bias.init and node.bias.init.value is None else None
    shared = [value for key, value in vars(node).items() if key not in ("params", "bias")]
    return repr((shared, params, node.bias.kind, node.bias.learn, init))


Bundles = dict[tuple[int, int], dict[int, list[Ends]]]
"""The edges from each group to each other, by their kind."""


def _bundles(topology: Topology, groups: Groups) -> Bundles:
    bundles: Bundles = defaultdict(lambda: defaultdict(list))
    for ends, edge in topology.edges.items():
        a, b = groups[ends[0]], groups[ends[1]]
        if a > b and not topology.directed:
            a, b, ends = b, a, ends[::-1]
        bundles[a, b][id(edge)].append(ends)
    return bundles


def _split(bundles: Bundles, groups: Groups) -> Groups | None:
    """Finer groups, if some projection would have to hold edges with different settings."""
    mixed = {pair: kinds for pair, kinds in sorted(bundles.items()) if len(kinds) > 1}
    if not mixed:
        return None
    for side in (0, 1):
        marks: dict[str, set[Any]] = {name: set() for name in groups}
        for pair, kinds in mixed.items():
            for kind, edges in kinds.items():
                for ends in edges:
                    marks[ends[side]].add((pair, kind))
        finer = _numbered(groups, {name: frozenset(each) for name, each in marks.items()})
        if max(finer.values()) > max(groups.values()):
            return finer
    # Every unit has the same mixture, so the ends of one edge are set apart.
    first = min(sorted(ends) for edges in next(iter(mixed.values())).values() for ends in edges)
    sizes, crowded = Counter(groups.values()), next(iter(mixed))
    alone = next((x for x in first if sizes[groups[x]] > 1), None)
    alone = alone or next(x for x in groups if groups[x] in crowded and sizes[groups[x]] > 1)
    return _numbered(groups, {name: name == alone for name in groups})


def _group_names(topology: Topology, members: Sequence[Sequence[str]]) -> list[str]:
    """Its role, numbered where there are several, and never another node's name."""
    roles = [topology.nodes[group[0]].role for group in members]
    names = []
    for place, (role, group) in enumerate(zip(roles, members, strict=True)):
        name = role if roles.count(role) == 1 else f"{role}_{roles[: place + 1].count(role)}"
        while name in topology.nodes and list(group) != [name]:
            name += "_"
        names.append(name)
    return names


def _layer(topology: Topology, group: Sequence[str]) -> Node:
    nodes = [topology.nodes[name] for name in group]
    first = nodes[0]
    defaults: Mapping[str, float] = (
        UNITS[first.unit].parameters if isinstance(first.unit, str) else {}
    )

    def gathered(values: Sequence[Any], *key: str) -> Any:
        for name, value in zip(group, values, strict=True):
            if isinstance(value, np.ndarray) and value.size != 1:
                raise topology.origin.error(("nodes", name, *key), "one unit takes one number")
        found = np.array([x.item() if isinstance(x, np.ndarray) else x for x in values], float)
        return found if np.ptp(found) else found[:1]

    params = {
        key: gathered([node.params.get(key, defaults.get(key, 0)) for node in nodes], "params", key)
        for key in dict.fromkeys(key for node in nodes for key in node.params)
    }
    bias = first.bias
    if bias.init is None or bias.init.value is not None:
        values = gathered([x.bias.init.value if x.bias.init else 0 for x in nodes], "bias", "init")
        bias = bias.model_copy(update={"init": Init.model_construct(value=values)})
    changed = {"shape": (len(group),), "params": params, "bias": bias}
    return Node.model_construct(first.model_fields_set, **{**dict(first), **changed})


def _projection(
    topology: Topology, ends: Sequence[Ends], place: Mapping[str, int], within: bool
) -> Edge:
    def listed(found: Mapping[Ends, Any], pair: Ends) -> Any:
        return found[pair if pair in found else pair[::-1]]

    edge: Edge = listed(topology.edges, ends[0])
    pairs = np.array([(place[a], place[b]) for a, b in ends])
    is_weighted = ends[0] in topology.weights or (
        not topology.directed and ends[0][::-1] in topology.weights
    )
    weights = np.array([listed(topology.weights, x) if is_weighted else 0 for x in ends], float)
    if not topology.directed:
        edge = _tied(topology, ends[0], edge)
    if within and edge.feedback == "tied" and "feedback" in edge.model_fields_set:
        back = pairs[:, 0] != pairs[:, 1]
        pairs, weights = np.r_[pairs, pairs[back, ::-1]], np.r_[weights, weights[back]]
    # In this order, a network does not depend on the order in which its edges were added.
    order = np.lexsort(pairs.T[::-1])
    changed = {"connect": Connect.model_construct(pairs=pairs[order])}
    return edge.model_copy(update=changed | ({"weight": weights[order]} if is_weighted else {}))
