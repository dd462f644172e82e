"""Settings in formats whose attributes are only numbers and text: the rest is JSON text."""

import json
from typing import Any

from bionet.topology.formats.json_file import unique_keys

_PROSE = ("name", "description", "label")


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
