"""Networks as networkx graphs: their schema, their files and their connections."""

from bionet.topology.files import bundled_topologies, read_topology, write_topology
from bionet.topology.node_link import from_node_link, to_node_link
from bionet.topology.settings import parse_setting, with_settings

__all__ = [
    "bundled_topologies",
    "from_node_link",
    "parse_setting",
    "read_topology",
    "to_node_link",
    "with_settings",
    "write_topology",
]
