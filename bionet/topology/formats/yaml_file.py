"""YAML: settings at the top level, beside `nodes` by name and a list of `edges`."""

from typing import Any

from bionet.errors import suggest
from bionet.topology.node_link import NodeLink
from bionet.topology.origin import Origin
from bionet.topology.schema import FORMAT, Experiment
from bionet.topology.yaml_text import dump_yaml, load_yaml

_FIRST = ("format", "name", "description")


def read(content: bytes, file: str) -> tuple[NodeLink, Origin]:
    document, origin = load_yaml(content, file)
    return from_layout(document, origin), origin


def from_layout(document: Any, origin: Origin) -> NodeLink:
    if not isinstance(document, dict):
        found = "it is empty" if document is None else f"it holds {document!r:.60}"
        raise origin.error((), f"a graph file has the keys `nodes` and `edges`, but {found}")
    known = ["nodes", "edges", "directed", *Experiment.model_fields]
    # An unknown `format` is the better thing to report, since it explains unknown keys.
    if document.get("format") in (None, *range(1, FORMAT + 1)):
        for key in document:
            if key not in known:
                raise origin.error((key,), f"unknown key. {suggest(key, known)}")
    settings = dict(document)
    parts = {part: settings.pop(part) for part in ("directed", "edges") if part in settings}
    if not isinstance(nodes := settings.pop("nodes", None) or {}, dict):
        problem = f"expected each node under its name, as in `v1: {{shape: 4}}`, not {nodes!r:.60}"
        raise origin.error(("nodes",), problem)
    for name, node in nodes.items():
        if not isinstance(node, dict | None):
            problem = f"expected keys and values, as in {{shape: 4}}, not {node!r:.60}"
            raise origin.error(("nodes", name), problem)
        if node and "id" in node:
            raise origin.error(("nodes", name, "id"), "unknown key. The node has its name already.")
    listed = [{"id": name, **(node or {})} for name, node in nodes.items()]
    return {**parts, "graph": settings, "nodes": listed}


def write(document: NodeLink) -> str:
    settings = document["graph"]
    return dump_yaml(
        {
            **{key: settings[key] for key in _FIRST if key in settings},
            **({} if document["directed"] else {"directed": False}),
            "nodes": {
                node["id"]: {key: value for key, value in node.items() if key != "id"}
                for node in document["nodes"]
            },
            "edges": document["edges"],
            **settings,
        }
    )
