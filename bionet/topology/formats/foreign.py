"""What graph editors add to a file: labels, groups, drawing attributes and notes."""

import warnings
from typing import Any

from bionet.topology.formats.attributes import LEFT_OUT, NOTES
from bionet.topology.native import with_weight
from bionet.topology.node_link import NodeLink, name_of, parts_of
from bionet.topology.origin import Origin
from bionet.topology.schema import Edge, Experiment, Node
from bionet.topology.section import Section


def without_drawing(document: NodeLink, origin: Origin, from_gephi: bool = False) -> NodeLink:
    """Name nodes by their labels, dissolve groups, and leave out what only draws the graph.

    Notes are left out with a warning. Any other attribute stays, for the schema to judge.
    """
    settings, nodes, edges = parts_of(document, origin)
    notes: set[str] = set()

    def kept(given: dict[str, Any], section: type[Section]) -> dict[str, Any]:
        known, result = section.model_fields, {}
        for key, value in given.items():
            if key in known or key.lower() not in LEFT_OUT or (key.endswith("_default") and value):
                result[key] = value
            elif key.lower() in NOTES and value != "":
                notes.add(key)
        return result

    names: dict[str, str] = {}
    groups: set[str] = set()
    layers = []
    for position, node in enumerate(nodes):
        identifier = name_of(node.pop("id", position))
        if identifier in names:
            raise origin.error(("nodes", identifier), "two nodes have this id. Change one.")
        labels = [node.pop(key) for key in ("label", "Label", "name") if key in node]
        name = names[identifier] = next((name_of(x) for x in labels if x != ""), identifier)
        is_group = node.pop("isGroup", False)
        if "x" in node:  # with no position, a size is more likely meant as the layer's
            node.pop("size", None)
        own = kept(node, Node)
        if not is_group:
            layers.append({"id": name, **own})
        elif own:
            problem = f"this is a group, so it cannot have {', '.join(own)}. Set its members."
            raise origin.error(("nodes", name), problem)
        else:
            groups.add(identifier)

    layered = any(layer.get("shape", 1) != 1 for layer in layers)
    projections = []
    for edge in edges:
        own = kept(with_weight(edge), Edge)
        for end in ("source", "target"):
            if (identifier := name_of(own.get(end))) in groups:
                problem = "this is a group, and an edge ends on it. Join the edge to a member."
                raise origin.error(("nodes", names[identifier]), problem)
            own[end] = names.get(identifier, own.get(end))
        # Gephi gives every edge a weight of 1, which would start all of a layer's units alike.
        if from_gephi and layered and own.get("weight") == 1:
            del own["weight"]
            notes.add("Gephi's default edge weight of 1")
        projections.append(own)

    settings = kept(settings, Experiment)
    notes.update(f"the group {names[identifier]} (its members are kept)" for identifier in groups)
    if notes:
        warnings.warn(f"{origin.file}: left out {', '.join(sorted(notes))}", stacklevel=4)
    kinds: NodeLink = {key: document[key] for key in ("directed", "multigraph") if key in document}
    return {**kinds, "graph": settings, "nodes": layers, "edges": projections}
