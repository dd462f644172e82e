"""A whole pattern in one field: `1 0 0`, `[1, 0, 0]`, `1;0;0` or `100`."""

import re
from collections import Counter
from collections.abc import Sequence

from bionet.errors import DataError

_BRACKETS = re.compile(r"(?:\b(?:c|array|tensor))?[\[({]|[\])}]")
_NUMBER = re.compile(r"[+−-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|true|false", re.I)
_ONE_NUMBER = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([ ,.]\d{3})+)([.,]\d+)?(e[+-]?\d+)?", re.I)


def vector_size(fields: Sequence[str], units: int | None, source: str) -> int | None:
    """How many values most of these fields hold, or None if they are single numbers or words.

    Digits with nothing between them are a vector only if there is one for each of the `units`.
    Where those are not known, some must start with 0.
    """
    distinct = {field.strip() for field in set(fields)} - {""}
    if not distinct:
        return None
    if all(re.fullmatch("[01]{2,}", field) for field in distinct):
        size, is_padded = len(first := min(distinct)), first[0] == "0"
        if {*map(len, distinct)} != {units or size} or not (units or is_padded):
            return None
        if not is_padded and len(distinct) <= size:
            raise DataError(
                f"{source}: {first} could be a class or a vector. List the classes in "
                f"data.classes, or write a vector as {' '.join(first)}."
            )
        return size
    fields = [field.strip() for field in fields[:200] if field.strip()] or list(distinct)
    if all(re.fullmatch("[01],[01]", field) for field in fields):  # or else decimal commas
        return 2 if units in (2, None) and any(field[-1] == "1" for field in fields) else None
    if 2 * sum(bool(_ONE_NUMBER.fullmatch(field)) for field in fields) > len(fields):
        return None
    sizes = Counter(
        len(values)
        for field in fields
        if all(map(_NUMBER.fullmatch, values := vector_values(field)))
        and len(values) > (0 if field.startswith("[") else 1)
    )
    return sizes.most_common(1)[0][0] if 2 * sizes.total() > len(fields) else None


def vector_values(field: str) -> list[str]:
    """A field's values. A comma between digits is a decimal mark if they have another separator."""
    text, brackets = _BRACKETS.subn(" ", field := field.strip())
    if re.fullmatch("[01]+", field):
        return list(field)
    if brackets or not re.search(r"[\s;|]", field):
        return re.findall(r"[^\s;|,]+", text)
    return re.split(r"\s*[;|]\s*|\s*,\s+|\s+", field)
