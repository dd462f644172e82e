"""Attributes in formats that hold only numbers and text: the rest of a setting is JSON text."""

import json
from collections import Counter
from typing import Any

_DRAWING = {
    *("x", "y", "z", "vx", "vy", "fx", "fy", "pos", "index", "width", "height"),
    *("r", "g", "b", "color", "colour", "fill", "viz", "graphics", "labelgraphics", "edgeanchor"),
    *("id", "edge id", "edgeid", "creator", "version", "hierarchic", "gid"),
    # networkx leaves these two, empty, on a graph that it has read from GraphML.
    *("node_default", "edge_default"),
}
NOTES = {"label", "edge label", "edgelabel", "url", "description", "comment"}
LEFT_OUT = _DRAWING | NOTES
_PROSE = ("name", "description", "label")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key} is given twice in one object. Keep one.")
    return mapping


def from_text(key: str, text: str) -> Any:
    """Text that is valid JSON stands for that value, and any other text for itself."""
    try:
        value = json.loads(text, object_pairs_hook=unique_keys, parse_constant=str)
    except ValueError:
        return text
    return text if key in _PROSE and not isinstance(value, str) else value


def to_text(value: Any) -> str:
    if isinstance(value, str) and value.isprintable() and value == value.strip() != "":
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return value
    return json.dumps(value)
