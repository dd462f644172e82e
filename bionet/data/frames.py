"""pandas objects are read by the names of their columns and rows, and not by position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bionet.data.checks import check_memory
from bionet.data.columns import Column
from bionet.data.csv_fields import Table
from bionet.data.patterns import Visible, node_names
from bionet.data.samples import label_key
from bionet.errors import DataError


def frame_table(frame: pd.DataFrame) -> Table:
    """A DataFrame as the table that a file of it would be. Its index labels the rows."""
    source = "the DataFrame"
    if frame.empty:
        raise DataError(f"{source} is empty")
    check_memory(source, 40 * frame.size)
    index = pd.DataFrame() if _is_default(frame.index) else frame.index.to_frame(index=False)
    header = [*(name or "" for name in frame.index.names[: index.shape[1]]), *frame.columns]
    fields = np.empty((len(frame), len(header)), object)
    for place, (_, column) in enumerate([*index.items(), *frame.items()]):
        values = column.to_numpy(object)
        if column.dtype.kind not in "iuf":
            values = [str(x.tolist() if isinstance(x, np.ndarray) else x) for x in values]
        fields[:, place] = values
        fields[column.isna().to_numpy(), place] = ""
    names = [" ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in header]
    rows = np.arange(len(frame))
    return Table(source, [name.strip() for name in names], fields, rows, ",", index.shape[1])


def same_rows(arrays: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The arrays, with the rows of pandas objects in the order of the first one's index."""
    indexed = {k: v for k, v in arrays.items() if isinstance(v, pd.DataFrame | pd.Series)}
    (first, index), *others = ((name, values.index) for name, values in indexed.items())
    result = dict(arrays)
    for name, other in others:
        if len(other) != len(index) or other.equals(index):
            continue
        # Rows numbered 0, 1, ... may have lost their index on the way, and arrays have none.
        is_clear = len(indexed) == len(arrays) and not (_is_default(index) or _is_default(other))
        if not (is_clear and index.is_unique and index.isin(other).all()):
            raise DataError(
                f"{source}: {first} and {name} have different indexes, so it is unclear which rows "
                "belong together. Give them one index, or pair them by position with .to_numpy()."
            )
        result[name] = indexed[name].iloc[other.get_indexer(index)]
    return result


def in_unit_order(
    values: Any, layer: Visible, source: str, names: Sequence[str] = (), partly: bool = False
) -> Any:
    """A DataFrame's columns, or a Series that is one pattern, in the order of the layer's units.

    They are matched with its nodes, with `names` for its units, or with the units' numbers.
    Other labels keep their order if the units have no names yet. If `partly`, a unit that is not
    named gets NaN.
    """
    axis = values.ndim - 1
    labels = [str(label) for label in values.axes[axis]]
    if axis and len(layer.shape) == 2 and values.shape == layer.shape and len(labels) < layer.size:
        return values  # one sheet
    known = [x for x in (node_names(layer), list(names)) if len(x) == layer.size]
    is_unnamed = _is_default(values.axes[axis])

    def mismatch(own: Sequence[str]) -> DataError:
        return DataError(
            f"{source}: layer {layer.name} needs {', '.join(own):.200}, once each, but is "
            f"given {', '.join(labels):.200}. To go by position, use .to_numpy()."
        )

    for own in known:
        key = label_key if len({*map(label_key, own)}) == len(own) else str
        wanted, given = list(map(key, own)), list(map(key, labels))
        if set(wanted) != set(given) and (is_unnamed or set(wanted).isdisjoint(given)):
            continue
        if partly and len(set(given)) == len(given) and set(given) <= set(wanted):
            return values.set_axis(given, axis=axis).reindex(wanted, axis=axis)
        if sorted(given) != sorted(wanted):
            raise mismatch(own)
        places = {name: place for place, name in enumerate(given)}
        return values.take([places[name] for name in wanted], axis=axis)
    if numbers := unit_numbers(labels, layer):
        return values.take(np.lexsort(np.array(numbers).T[::-1]), axis=axis)
    if known and not is_unnamed and len(labels) == layer.size > 1:
        raise mismatch(known[0])
    return values


def unit_numbers(labels: Sequence[str], layer: Visible) -> list[tuple[int, ...]]:
    """The indices of labels such as `input_1`, or `1`, if they all count this layer's units."""
    key = label_key(layer.name)
    numbers = [
        (int(label),) if label.isdecimal() else Column.parse(label).index_in(key) or ()
        for label in labels
    ]
    if not all(numbers) or len({*map(len, numbers)}) != 1 or len(set(numbers)) != layer.size:
        return []
    low, high = np.min(numbers, axis=0), np.max(numbers, axis=0)
    return numbers if low.max() <= 1 and np.prod(high - low + 1) == layer.size else []


def _is_default(index: pd.Index) -> bool:
    return index.name is None and bool(index.equals(pd.RangeIndex(len(index))))
