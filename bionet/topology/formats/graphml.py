"""GraphML: nested settings have dotted names, and lists are JSON text.

networkx's reader ignores key defaults, later graphs and nested ones, so the XML is walked here.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from bionet.errors import TopologyError
from bionet.topology.formats.attributes import from_text, to_text
from bionet.topology.formats.foreign import without_drawing
from bionet.topology.node_link import NodeLink
from bionet.topology.origin import Origin

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_SWITCHES = {"true": True, "false": False, "1": True, "0": False}
_TYPES = {bool: "boolean", int: "long", float: "double"}


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        if system is None:
            raise ValueError("it declares its own DOCTYPE, whose entities could expand without end")


def read(content: bytes, file: str) -> tuple[NodeLink, Origin]:
    origin = Origin(file)
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_NoEntities()))
    except (ElementTree.ParseError, LookupError, ValueError) as invalid:
        raise origin.error((), f"this cannot be read as XML: {invalid}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if len(graphs := root.findall("graph")) != 1:
        names = ", ".join(graph.get("id", "unnamed") for graph in graphs[:8]) or "no <graph>"
        raise origin.error((), f"it holds {len(graphs)} graphs ({names}), and a topology is one")
    for kind in ("hyperedge", "locator"):
        if root.find(f".//{kind}") is not None:
            raise origin.error((), f"it has a <{kind}>. A topology has only nodes and plain edges.")

    keys = _Keys.of(root, origin)
    default = graphs[0].get("edgedefault") != "undirected"
    edges = list(root.iter("edge"))
    kinds = {_SWITCHES.get(edge.get("directed", ""), default) for edge in edges} or {default}
    if len(kinds) > 1:
        raise origin.error((), "it mixes directed and undirected edges. Make them all one kind.")
    document = {
        "directed": kinds.pop(),
        "graph": keys.attributes(root) | keys.attributes(graphs[0]),
        "nodes": [_node(node, keys) for node in root.iter("node")],
        "edges": [
            {**keys.attributes(edge), "source": edge.get("source"), "target": edge.get("target")}
            for edge in edges
        ],
    }
    from_gephi = {"weight", "r", "g", "b"} <= keys.declared.keys()
    return without_drawing(document, origin, from_gephi), origin


def _node(element: Element, keys: "_Keys") -> dict[str, Any]:
    if (identifier := element.get("id")) is None:
        raise keys.origin.error((), "a <node> has no id")
    is_group = element.find("graph") is not None
    node = {**keys.attributes(element, defaults=not is_group), "id": identifier}
    drawn = (label.text or "" for label in element.iterfind("data//NodeLabel"))
    if label := next(filter(str.strip, drawn), None):
        node["label"] = label.strip()
    return {**node, "isGroup": True} if is_group else node


@dataclass(frozen=True)
class _Keys:
    """The attributes that a file declares."""

    declared: dict[str | None, Element]
    defaults: dict[str, dict[str | None, str]]
    origin: Origin

    @classmethod
    def of(cls, root: Element, origin: Origin) -> "_Keys":
        declared = {key.get("id"): key for key in root.findall("key")}
        defaults = {
            owner: {
                name: text
                for name, key in declared.items()
                if key.get("for", "all") in (owner, "all") and (text := key.findtext("default"))
            }
            for owner in ("graph", "node", "edge")
        }
        return cls(declared, defaults, origin)

    def attributes(self, element: Element, defaults: bool = True) -> dict[str, Any]:
        own = {data.get("key"): data.text or "" for data in element.findall("data")}
        if len(own) < len(element.findall("data")):
            raise self._error(element, "one of its attributes is given twice")
        inherited = self.defaults.get(element.tag, {}) if defaults else {}
        nested: dict[str, Any] = {}
        for identifier, text in (inherited | own).items():
            if (key := self.declared.get(identifier)) is None:
                raise self._error(element, f"no <key> declares its attribute {identifier!r}")
            if key.get("yfiles.type") or not text.strip():
                continue
            name = key.get("attr.name") or str(identifier)
            *parents, last = ("description" if name == "Description" else name).split(".")
            mapping = nested
            for parent in parents:
                if not isinstance(mapping := mapping.setdefault(parent, {}), dict):
                    raise self._error(element, f"it has both {parent} and {name}. Keep one.")
            if last in mapping:
                raise self._error(element, f"{name} is given twice. Keep one.")
            if key.get("attr.type") == "boolean":
                mapping[last] = _SWITCHES.get(text.strip().lower(), text)
            else:
                mapping[last] = from_text(name, text.strip())
        return nested

    def _error(self, element: Element, problem: str) -> TopologyError:
        owner = {"node": ["id"], "edge": ["source", "target"]}.get(element.tag)
        key = (f"{element.tag}s", *(element.get(part, "") for part in owner)) if owner else ()
        return self.origin.error(key, problem)


def write(document: NodeLink) -> str:
    # Editors renumber ids, and keep labels.
    ids = {node["id"]: to_text(node["id"]) for node in document["nodes"]}
    root = Element("graphml", xmlns=_NAMESPACE)
    graph = Element("graph", edgedefault="directed" if document["directed"] else "undirected")
    owners = [(graph, document["graph"])]
    for node in map(dict, document["nodes"]):
        name = node.pop("id")
        owners.append((SubElement(graph, "node", id=ids[name]), {"label": name, **node}))
    for edge in map(dict, document["edges"]):
        ends = {end: ids[edge.pop(end)] for end in ("source", "target")}
        owners.append((SubElement(graph, "edge", ends), edge))

    columns = defaultdict(list)
    for element, given in owners:
        for name, value in _flattened(given):
            columns[element.tag, name].append((element, value))
    for number, ((owner, name), entries) in enumerate(columns.items()):
        kinds = {_TYPES.get(type(value), "string") for _, value in entries}
        kind = "double" if kinds == {"long", "double"} else kinds.pop() if len(kinds) == 1 else None
        declaration = {"for": owner, "attr.name": name, "attr.type": kind or "string"}
        SubElement(root, "key", {"id": f"d{number}", **declaration})
        for element, value in entries:
            SubElement(element, "data", key=f"d{number}").text = to_text(value)
    graph[:] = sorted(graph, key=lambda child: child.tag != "data")
    root.append(graph)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _flattened(given: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in given.items():
        if isinstance(value, dict) and value and all(name.isidentifier() for name in value):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
