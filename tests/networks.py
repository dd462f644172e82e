"""Small graphs for the tests, and a plain NumPy account of what a network should do."""

import itertools

import networkx as nx
import numpy as np


def logistic(net):
    return 1 / (1 + np.exp(-net))


def graph_of(nodes, edges, **settings):
    graph = nx.DiGraph(**settings)
    graph.add_nodes_from(nodes.items())
    graph.add_edges_from(edges)
    return graph


def chain(*sizes, edge=None, first=None, **settings):
    """input → h1 → ... → output. `edge` holds every edge's keys, `first` the first one's."""
    names = ["input", *(f"h{i}" for i in range(1, len(sizes) - 1)), "output"]
    nodes = {name: {"shape": size} for name, size in zip(names, sizes, strict=True)}
    nodes["input"]["role"], nodes["output"]["role"] = "input", "output"
    edges = [(a, b, dict(edge or {})) for a, b in itertools.pairwise(names)]
    if first is not None:
        edges[0] = (*edges[0][:2], first)
    return graph_of(nodes, edges, **settings)


def all_weights(sim):
    """Every matrix by (sender, receiver), and every bias by (layer, direction)."""
    found = {(p.sender.name, p.receiver.name) for p in sim.plan.projections}
    weights = {ends: sim.weights(*ends) for ends in found}
    return weights | {
        (b.layer.name, b.direction): sim.bias(b.layer.name, b.direction) for b in sim.plan.biases
    }


def changes(sim, act):
    """What `act` does to each matrix and bias, and what it returns."""
    before = all_weights(sim)
    returned = act()
    return {key: value - before[key] for key, value in all_weights(sim).items()}, returned
