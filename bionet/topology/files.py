"""Read and write graph files."""

from pathlib import Path

import networkx as nx
from ruamel.yaml import YAML

from bionet.topology.origin import Origin


def read_topology(source: str | Path) -> nx.DiGraph:
    path = Path(source)
    if not path.exists():
        path = Path(__file__).parents[2] / "topologies" / f"{source}.yaml"
    document = YAML(typ="safe").load(path)
    graph = nx.DiGraph()
    graph.add_nodes_from(document.pop("nodes").items())
    for edge in document.pop("edges"):
        graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
    graph.graph.update(document)
    graph.origin = Origin(path.name)
    return graph
