"""How large a graph file may be. `docs/limits.md` lists these for users."""

from typing import Any

from bionet.topology.origin import Origin

MAX_BYTES = 256_000_000
MAX_DEPTH = 32
MAX_ALIASED = 2_000_000
"""How many values a YAML file's aliases may stand for, in all."""

TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep, which is the limit"


def check_nesting(value: Any, origin: Origin) -> None:
    """Refuse what would overflow the stack of the code that walks it."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        items = (item for x in level for item in (x.values() if isinstance(x, dict) else x))
        level = [item for item in items if isinstance(item, dict | list)]
    if level:
        raise origin.error((), TOO_DEEP)
