"""Node-link JSON, as networkx and D3 write it. The YAML layout is read from JSON too."""

import json
from typing import Any

from bionet.topology.formats.attributes import unique_keys
from bionet.topology.formats.foreign import without_drawing
from bionet.topology.formats.yaml_file import from_layout
from bionet.topology.limits import check_nesting
from bionet.topology.node_link import NodeLink
from bionet.topology.origin import Origin


def read(content: bytes, file: str) -> tuple[NodeLink, Origin]:
    origin = Origin(file)
    try:
        document = json.loads(content, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as invalid:
        problem = f"this is not valid JSON: {invalid.msg} at column {invalid.colno}"
        raise Origin(f"{file}:{invalid.lineno}").error((), problem) from None
    except UnicodeError as invalid:
        raise origin.error((), f"this is not UTF-8 text ({invalid}). Save it so.") from None
    except ValueError as invalid:
        raise origin.error((), str(invalid)) from None
    check_nesting(document, origin)
    if isinstance(document, dict):
        document.pop("$schema", None)
        if isinstance(document.get("nodes"), list):
            return without_drawing(document, origin), origin
    return from_layout(document, origin), origin


def write(document: NodeLink) -> str:
    """A line for each node and each edge."""

    def text(value: Any) -> str:
        if isinstance(value, list) and value:
            entries = ",\n    ".join(json.dumps(entry, ensure_ascii=False) for entry in value)
            return f"[\n    {entries}\n  ]"
        return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\n  ")

    return "{\n" + ",\n".join(f'  "{k}": {text(v)}' for k, v in document.items()) + "\n}\n"
