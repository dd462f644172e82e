"""Networks as networkx graphs: their schema, their files and their connections."""

from bionet.topology.files import read_topology

__all__ = ["read_topology"]
