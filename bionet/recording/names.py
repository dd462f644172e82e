"""How users' names and values are written in a recording."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

STUDY_SUMMARY = "study.json"
"""The file that marks a study's folder as finished, and holds its tables."""

_SPECIAL = re.compile(r"[%/:>\x00-\x1f\x7f]|^[. ]| $|^t(?=rial$)")
"""What HDF5 or netCDF would misread, our own separators, and the name of the shared dimension."""


def escape(name: str) -> str:
    """A name that is safe in HDF5, and that `urllib.parse.unquote` turns back."""
    return _SPECIAL.sub(lambda match: f"%{ord(match[0]):02X}", name)


def projection_name(sender: str, receiver: str, name: str | None = None) -> str:
    """`>` is escaped in layers' names, so no other projection can have the same."""
    return f"{escape(sender)}->{escape(receiver)}" + (f">{escape(name)}" if name else "")


def place_of(projection: Mapping[str, Any]) -> tuple[str, ...]:
    """The sender, the receiver and any name of a projection, as a recording describes it."""
    return tuple(projection[key] for key in ("sender", "receiver", "name") if key in projection)


def learned_name(layer: str, variable: str) -> str:
    return f"{escape(layer)}:learned:{escape(variable)}"


def bias_name(layer: str, direction: str) -> str:
    return f"{escape(layer)}:{direction}_bias"


def unit_dims(shape: tuple[int, ...]) -> tuple[str, ...]:
    return ("row", "column") if len(shape) == 2 else ("unit",)


def to_json(document: Any, indent: int | None = None) -> str:
    """Valid JSON, in which a number that is not finite is null."""
    return json.dumps(_finite(document), indent=indent, allow_nan=False, default=str)


def _finite(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
