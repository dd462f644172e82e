"""GML: mappings nest, and lists and switches are JSON text."""

import re
from typing import Any

import networkx as nx

from bionet.topology.edges import empty_graph
from bionet.topology.formats.attributes import from_text, to_text
from bionet.topology.formats.foreign import without_drawing
from bionet.topology.node_link import NodeLink
from bionet.topology.origin import Origin

_KEY = re.compile("[A-Za-z][0-9A-Za-z_]*")
# networkx reads 5e-05 as 5 and a key `e`, unless it has a decimal point. Text and comments stay.
_EXPONENT = re.compile(r'"[^"]*"|#.*|(?<![\w.])([0-9]+)([eE][+-]?[0-9]+)\b')


def read(content: bytes, file: str) -> tuple[NodeLink, Origin]:
    origin = Origin(file)
    try:
        text = content.decode("utf-8-sig")
        # As a multigraph, parallel edges get through to be judged with their nodes' names.
        opened = re.sub(r"(?m)^\s?graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        opened = _EXPONENT.sub(lambda x: f"{x[1]}.0{x[2]}" if x[1] else x[0], opened)
        parsed = nx.parse_gml(opened.split("\n"), label=None)
    except UnicodeError as invalid:
        raise origin.error((), f"this is not UTF-8 text ({invalid}). Save it so.") from None
    except (nx.NetworkXError, AttributeError, IndexError, TypeError, ValueError) as invalid:
        # The parser meets some malformed files with Python's own errors.
        problem = f"this cannot be read as the GML of one graph: {invalid!s:.200}"
        raise origin.error((), problem) from None
    edges = [
        {**_decoded("", given), "source": source, "target": target}
        for source, target, given in parsed.edges(data=True)
    ]
    document = {
        "directed": parsed.is_directed(),
        "graph": _decoded("", parsed.graph),
        "nodes": [{**_decoded("", given), "id": node} for node, given in parsed.nodes(data=True)],
        "edges": edges,
    }
    return without_drawing(document, origin, 'Creator "Gephi"' in text[:200]), origin


def _decoded(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _decoded(name, item) for name, item in value.items()}
    if isinstance(value, list):
        # networkx writes a list by repeating its key.
        return [_decoded(key, item) for item in value]
    return from_text(key, value) if isinstance(value, str) else value


def write(document: NodeLink) -> str:
    graph = empty_graph(document["directed"], document["multigraph"])
    graph.graph.update(_encoded(document["graph"]))
    names = {node["id"]: to_text(node["id"]) for node in document["nodes"]}
    # The writer skips the attributes id, source and target, having written its own.
    graph.add_nodes_from((names[node["id"]], _encoded(node)) for node in document["nodes"])
    graph.add_edges_from(
        (names[edge["source"]], names[edge["target"]], _encoded(edge)) for edge in document["edges"]
    )
    return "\n".join(nx.generate_gml(graph)) + "\n"


def _encoded(value: Any) -> Any:
    if isinstance(value, dict) and all(_KEY.fullmatch(key) for key in value):
        return {key: _encoded(item) for key, item in value.items()}
    # The reader takes the text () for an empty tuple.
    return value if type(value) in (int, float) else '"()"' if value == "()" else to_text(value)
