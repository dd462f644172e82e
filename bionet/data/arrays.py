"""Arrays named after layers, from Python or from an .npz file."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data import checks
from bionet.data.checks import as_numbers, check_memory, check_names, fits, is_pandas, wrong_size
from bionet.data.patterns import Visible, node_names
from bionet.data.samples import Samples
from bionet.data.splits import SPLITS
from bionet.data.vectors import vector_size, vector_values
from bionet.errors import DataError
from bionet.topology.data_schema import DataSettings

USUAL_LABELS = {"name", "class", "writer", "sequence", "split"}


def load_npz(path: Path) -> dict[str, NDArray[Any]]:
    """An .npz file's arrays. One of Python objects is refused, since nothing is unpickled."""
    arrays, name = {}, ""
    try:
        with zipfile.ZipFile(path) as archive:
            check_memory(str(path), sum(member.file_size for member in archive.infolist()))
            for name in archive.namelist():
                with archive.open(name) as member:
                    array = np.load(member, allow_pickle=False)
                arrays[name.removesuffix(".npy")] = array
    except DataError:
        raise
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as why:
        raise DataError(
            f"{path}: cannot read {name or 'it'} ({why}). Save arrays of numbers or of text with "
            "numpy.savez(file, input=..., output=...); pickled objects are never loaded."
        ) from None
    return arrays


def read_arrays(
    given: Mapping[Any, Any],
    layers: Sequence[Visible],
    settings: DataSettings,
    fitted: dict[str, Any],
    source: str = "arrays",
) -> dict[str, Samples]:
    """Read arrays into splits.

    `{layer: array}` is the training split, and `{"test": {...}}` or `test_<layer>` names another.
    `fitted["columns"]` notes a DataFrame's column names, by which later DataFrames are ordered.
    """
    names = {name for layer in layers for name in (layer.name, *node_names(layer))}
    splits: dict[str, dict[str, Any]] = {}
    for key, value in given.items():
        prefixed = re.fullmatch(f"({'|'.join(SPLITS)})[_/](.+)", key := str(key))
        if isinstance(value, Mapping):
            splits.setdefault(key, {}).update({str(k): v for k, v in value.items()})
        elif prefixed and key not in names:
            splits.setdefault(prefixed[1], {})[prefixed[2]] = value
        else:
            splits.setdefault("train", {})[key] = value
    found = {}
    for split in sorted(splits or ["train"], key=lambda split: split != "train"):
        where = source if len(splits) <= 1 else f"{source}, {split} arrays"
        found[split] = _samples(splits.get(split, {}), layers, settings, fitted, where)
    return found


def _samples(
    arrays: Mapping[str, Any],
    layers: Sequence[Visible],
    settings: DataSettings,
    fitted: dict[str, Any],
    source: str,
) -> Samples:
    for name in (name for name, values in arrays.items() if checks.has_mask(values)):
        raise checks.masked_error(source, name)
    if any(map(is_pandas, arrays.values())):
        arrays = _from_pandas(arrays, layers, settings, fitted, source)
    arrays = _gather_nodes(dict(arrays), layers, source)
    present = sorted((x for x in layers if x.name in arrays), key=lambda x: x.role != "input")
    values: dict[str, NDArray[Any]] = {}
    count = None
    for layer in present:
        classes = fitted.get("classes", {}).get(layer.name) or settings.classes or ()
        given = _with_vectors_read(arrays[layer.name], layer, classes, source)
        values[layer.name] = found = _layer_values(given, layer, count, source)
        if count is not None and len(found) != count:
            raise DataError(
                f"{source}: {present[0].name} has {count} patterns, but {layer.name} has "
                f"{len(found)}. Give each layer one row for each pattern."
            )
        count = len(found)
    others = {k: np.asarray(v, object) for k, v in arrays.items() if k not in values}
    labels = {k: _label(v) for k, v in others.items() if _is_label(v, count)}
    # If a layer has no values, an unknown name is most likely a misspelling of its name.
    sure = labels.keys() if len(present) == len(layers) else USUAL_LABELS
    optional = [layer.name for layer in layers] if values else []
    check_names(source, [k for k in arrays if k in values or k not in sure], layers, optional)
    return Samples(source, values, labels)


def _from_pandas(
    arrays: Mapping[str, Any],
    layers: Sequence[Visible],
    settings: DataSettings,
    fitted: dict[str, Any],
    source: str,
) -> dict[str, Any]:
    """Plain arrays in place of Series and DataFrames, with their rows and units in order."""
    from bionet.data.frames import same_rows, unit_numbers

    present = sorted((x for x in layers if x.name in arrays), key=lambda x: x.role != "input")
    # A Series runs over the patterns, unless the first layer is given just one.
    is_one = bool(present) and _is_one_pattern(arrays[present[0].name], present[0])
    result = dict(arrays) if is_one else same_rows(arrays, source)
    for layer in (layer for layer in present if is_pandas(result[layer.name])):
        given, names = result[layer.name], checks.unit_names(layer, settings, fitted)
        if given.shape[-1] != layer.size or (given.ndim == 1 and not is_one):
            continue
        if layer.size > 1:
            result[layer.name] = as_numbers(given, layer, source, names)
        labels = [str(label) for label in given.axes[-1]]
        is_named = len(set(labels)) == layer.size > 1 and not unit_numbers(labels, layer)
        if is_named and not (names or node_names(layer)):
            fitted["columns"] = fitted.get("columns", {}) | {layer.name: labels}
    for name, given in result.items():
        if is_pandas(given):  # a single column, which may hold classes or a list in each field
            column = given.iloc[:, 0] if given.ndim == 2 and given.shape[1] == 1 else given
            values = column.to_numpy()
            result[name] = values.tolist() if values.dtype.kind == "O" else values
    return result


def _is_one_pattern(given: Any, layer: Visible) -> bool:
    values = np.asarray(given, object if isinstance(given, list | tuple) else None)
    return fits(values.shape, layer) and all(isinstance(x, Real | np.bool_) for x in values.flat)


def _with_vectors_read(given: Any, layer: Visible, classes: Sequence[str], source: str) -> Any:
    """Read text such as `1 0 0` as a pattern, unless it is listed as a class."""
    is_listed = isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 1
    if not (is_listed and len(given) and all(isinstance(each, str) for each in given)):
        return given
    if not set(classes).isdisjoint(given) or not vector_size(given, layer.size, source):
        return given
    return as_numbers(np.array(list(map(vector_values, given)), object), layer, source)


def _gather_nodes(arrays: dict[str, Any], layers: Sequence[Visible], source: str) -> dict[str, Any]:
    """Join arrays that are named after single nodes into one array for their group."""
    for layer in layers:
        nodes = node_names(layer)
        if layer.name in arrays or not any(node in arrays for node in nodes):
            continue
        for node in (node for node in nodes if node not in arrays):
            raise DataError(f"{source}: there are no values for the {layer.role} node {node!r}")
        columns = [as_numbers(arrays.pop(node), layer, source) for node in nodes]
        for node, column in zip(nodes, columns, strict=True):
            if column.size != columns[0].size or column.size != len(np.atleast_1d(column)):
                raise DataError(f"{source}: node {node} needs one number for each pattern")
        arrays[layer.name] = np.column_stack([column.ravel() for column in columns])
    return arrays


def _is_label(values: NDArray[Any], count: int | None) -> bool:
    return values.shape == (count,) and all(np.isscalar(value) for value in values)


def _label(values: NDArray[Any]) -> NDArray[Any]:
    """An array as a label of its patterns. In an array of text, NaN counts as empty."""
    label = np.array(values.tolist())
    return np.where(values != values, "", label) if label.dtype.kind == "U" else label


def _layer_values(given: Any, layer: Visible, count: int | None, source: str) -> NDArray[Any]:
    listed = np.asarray(given, object if isinstance(given, list | tuple) else None)
    if listed.ndim == 1 and len(listed) and all(isinstance(v, str | bytes) for v in listed):
        return listed.astype(str)
    array = as_numbers(given, layer, source)
    if not array.size:
        raise DataError(f"{source}: layer {layer.name} is given no patterns")
    if array.ndim and fits(array.shape[1:], layer):
        return array.reshape(len(array), layer.size)
    if count in (None, 1) and fits(array.shape, layer):
        return array.reshape(1, layer.size)
    if layer.role == "output" and array.size == len(np.atleast_1d(array)):
        if (whole := (np.abs(array) < 2**53) & (array == np.round(array))).all():
            return array.ravel().astype(np.int64)
        raise DataError(
            f"{source}: layer {layer.name} is given one number a pattern, but "
            f"{array.ravel()[whole.argmin()]} is no class. Give whole numbers, or {layer.size} "
            "values a pattern."
        )
    raise wrong_size(source, layer, array.shape[1:] or array.shape)
