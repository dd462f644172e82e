"""Which of a table's columns belong to a layer, and in what order."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bionet.data.checks import fits, wrong_size
from bionet.data.csv_fields import Table
from bionet.data.names import PERSON, plain_name
from bionet.data.patterns import Visible
from bionet.data.samples import label_key
from bionet.data.split_labels import SPLIT_KEYS, meanings
from bionet.data.vectors import vector_size
from bionet.errors import DataError

_TENSOR = re.compile(r"(.*)\[\d{1,2}:([\d ]{1,60})\](?:<\d{1,2}:([\d ]{1,60})>)?")
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?(e[+-]?\d+)?\s*", re.I)
_INDEXED = re.compile(r"(.*?)((?:_?\d{1,9})(?:_\d{1,9}){0,3})")

TARGETS = ("label", "class", "target", "category")
_NOT_FEATURES = re.compile(
    r"|unnamed_\d+(_\d+)?|(.*_)?id|name|index|idx|no|pattern|group|sequence|level_0"
    rf"|(row|trial)_?(id|no|nr|num|number|index|names?)?|{PERSON.pattern}|{SPLIT_KEYS.pattern}"
)
"""The keys of columns that say which pattern a row is, and so are not guessed to be inputs."""
ROW_NAMES = re.compile(r"row[._ ]?names?|X|\.\.\.\d+")
"""What R calls a column of row names."""


@dataclass(frozen=True)
class Column:
    """A header field. `Input[0, 1]` has the key `input_0_1`, the stem `input` and index (0, 1)."""

    key: str
    stem: str
    index: tuple[int, ...] = ()
    shape: tuple[int, ...] = ()
    tensor: bool = False
    """Whether the header is written in emergent's notation for an element of a tensor."""

    @classmethod
    def parse(cls, name: str) -> "Column":
        if tensor := _TENSOR.fullmatch(name):
            index, shape = (tuple(map(int, (tensor[n] or "").split())) for n in (2, 3))
            return cls(label_key(name), label_key(tensor[1]), index, shape, True)
        key = label_key(name)
        if indexed := len(key) < 200 and _INDEXED.fullmatch(key):
            return cls(key, indexed[1], tuple(map(int, re.findall(r"\d+", indexed[2]))))
        return cls(key, key)

    def index_in(self, name: str) -> tuple[int, ...] | None:
        """This column's index among those called `name`, if it is one.

        `v1_0` has index 0 in `v1`.
        """
        if self.tensor or same(self.stem, name):
            return self.index if same(self.stem, name) else None
        for cut in range(1, len(self.index) + 1):
            if same(self.stem + "".join(map(str, self.index[:cut])), name):
                return self.index[cut:]
        return None


def identifiers(table: Table, columns: Sequence[Column], targets: Collection[int] = ()) -> set[int]:
    """The columns that say which pattern a row is, or which split it is in."""
    found = {c for c, column in enumerate(columns) if _NOT_FEATURES.fullmatch(column.key)}
    found |= {*range(table.index_columns)}
    found |= {c for c, name in enumerate(table.header) if name != "X" and ROW_NAMES.fullmatch(name)}
    found |= {c for c, name in enumerate(table.header) if name == "_H:"}
    rest = [c for c, column in enumerate(columns) if c not in found and not column.tensor]
    numeric = [c for c in rest if table.is_numeric(c)]
    for place in {c for c in rest if columns[c].key not in TARGETS} - set(numeric):
        if len(words := set(table.text(place))) <= 32 and meanings(columns[place].key, words):
            found.add(place)
    # The only column of numbers is the input, even if it runs 1, 2, 3 as x does in y = f(x).
    if sum(c not in targets and columns[c].key not in TARGETS for c in numeric) > 1:
        found |= {c for c in numeric if _numbers_the_rows(table, c, c == rest[0])}
    return found


def _numbers_the_rows(table: Table, column: int, is_first: bool) -> bool:
    """Whether a column holds row numbers. A first column may have been shuffled or filtered."""
    count = len(table.rows)
    if count < (3 if is_first else 10):
        return False
    if not is_first and plain_name(table.fields[9, column]) not in ("9", "10"):
        return False
    texts = [plain_name(field) for field in table.fields[:, column]]
    if not all(re.fullmatch("[0-9]{1,9}", text) for text in texts) or len(set(texts)) < count:
        return False
    numbers = np.array(texts, int)
    rises = bool((np.diff(numbers) > 0).all())
    if numbers.min() <= 1 and np.ptp(numbers) == count - 1:
        return rises or (is_first and count >= 10)
    return is_first and rises and table.header[column] == "X" and "Y" not in table.header


def field_size(table: Table, column: int, units: int | None = None) -> int | None:
    """How many values each of this column's fields holds, if they are vectors."""
    fields = list(map(str, table.fields[:, column]))
    if (
        units is None
        and table.separator == ";"
        and all("," in x and _NUMBER.fullmatch(x) for x in fields)
    ):
        return None  # decimal commas
    return vector_size(fields, units, table.source)


def packed_size(table: Table, column: int) -> int | None:
    """As `field_size`, for one of a layer's several columns, where `100` and `1,0` are numbers."""
    return None if _NUMBER.fullmatch(str(table.fields[0, column])) else field_size(table, column)


def feature_size(table: Table, column: int) -> int:
    """How many numbers a column would give each pattern as a feature: 0 if it holds words."""
    return packed_size(table, column) or int(table.is_numeric(column))


def same(key: str, name: str) -> bool:
    """Whether two keys differ at most in spacing."""
    return key.replace("_", "") == name.replace("_", "")


def unit_order(
    table: Table, columns: Sequence[Column], found: Sequence[int], name: str, layer: Visible | None
) -> list[int]:
    """Put the columns called `name` row by row, and check that they make up the layer."""
    indices = [columns[column].index_in(name) or () for column in found]
    where = f"{table.source}: the columns of {name!r}"
    if len(set(indices)) < len(indices) or len({len(index) for index in indices}) > 1:
        odd = next(
            i for i, x in enumerate(indices) if x in indices[:i] or len(x) != len(indices[0])
        )
        raise DataError(f"{where} clash at {table.header[found[odd]]!r}. Rename or remove it.")
    if len(found) == 1:
        return list(found)
    index = np.array(indices, object)
    first = (index.min(axis=0) == 1) & (not columns[found[0]].tensor)  # people also count from 1
    index = index - first.astype(int)
    shape = next(
        (columns[c].shape for c in found if columns[c].shape), tuple(index.max(axis=0) + 1)
    )
    if len(shape) != index.shape[1] or math.prod(shape) != len(found) or (index >= shape).any():
        size = "×".join(map(str, shape))
        raise DataError(
            f"{where} are numbered as {size}, but there are {len(found)}. Add the rest."
        )
    index = index.astype(int)
    if columns[found[0]].tensor and _first_index_is_fastest(index, shape, where):
        index, shape = index[:, ::-1], shape[::-1]
    if len(shape) == 4:  # pool rows, pool columns, unit rows, unit columns
        index = index[:, :2] * shape[2:] + index[:, 2:]
        shape = shape[0] * shape[2], shape[1] * shape[3]
    if layer and not fits(shape, layer):
        raise wrong_size(table.source, layer, shape)
    return [found[i] for i in np.lexsort(index.T[::-1])]


def _first_index_is_fastest(index: np.ndarray, shape: tuple[int, ...], where: str) -> bool:
    """The C++ emergent writes (x, y) with x fastest, and the Go one (y, x), also with x fastest."""
    if sum(side > 1 for side in shape) < 2:
        return False
    for order in "C", "F":
        if (abs(np.diff(np.ravel_multi_index(tuple(index.T), shape, order=order))) == 1).all():
            return order == "F"
    raise DataError(
        f"{where} are out of order, so it is unclear whether the first index is the row or the "
        "column. Keep them in the order that emergent wrote."
    )
