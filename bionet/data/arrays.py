"""Arrays named after layers, from Python or from an .npz file."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import as_numbers, check_memory, check_names, fits, wrong_size
from bionet.data.patterns import Visible, node_names
from bionet.data.samples import Samples
from bionet.data.splits import SPLITS
from bionet.errors import DataError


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
    given: Mapping[Any, Any], layers: Sequence[Visible], source: str = "arrays"
) -> dict[str, Samples]:
    """`{layer: array}` is the training split. `{"test": {...}}` or `test_<layer>` names another."""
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
    return {
        split: _samples(arrays, layers, source if len(splits) == 1 else f"{source}, {split} arrays")
        for split, arrays in (splits or {"train": {}}).items()
    }


def _samples(arrays: Mapping[str, Any], layers: Sequence[Visible], source: str) -> Samples:
    arrays = _gather_nodes(dict(arrays), layers, source)
    present = sorted((x for x in layers if x.name in arrays), key=lambda x: x.role != "input")
    values: dict[str, NDArray[Any]] = {}
    count = None
    for layer in present:
        values[layer.name] = found = _layer_values(arrays[layer.name], layer, count, source)
        if count is not None and len(found) != count:
            raise DataError(
                f"{source}: {present[0].name} has {count} patterns, but {layer.name} has "
                f"{len(found)}. Give each layer one row for each pattern."
            )
        count = len(found)
    others = {k: np.asarray(v, object) for k, v in arrays.items() if k not in values}
    labels = {k: np.array(v.tolist()) for k, v in others.items() if _is_label(v, count)}
    # While a layer lacks values, a name that is not known is most likely that layer's, misspelt.
    sure = labels.keys() if len(present) == len(layers) else {"name", "class", "writer", "sequence"}
    optional = [layer.name for layer in layers] if values else []
    check_names(source, [k for k in arrays if k in values or k not in sure], layers, optional)
    return Samples(source, values, labels)


def _gather_nodes(arrays: dict[str, Any], layers: Sequence[Visible], source: str) -> dict[str, Any]:
    """Arrays named after single units become the columns of their group's."""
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
