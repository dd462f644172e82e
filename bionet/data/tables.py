"""Pattern tables: columns named after layers, features with a label, and emergent's own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import check_known, wrong_size
from bionet.data.columns import (
    ROW_NAMES,
    TARGETS,
    Column,
    feature_size,
    field_size,
    identifiers,
    packed_size,
    same,
    unit_order,
)
from bionet.data.csv_fields import EMPTY, Table, read_fields
from bionet.data.patterns import Visible, node_names
from bionet.data.samples import Samples, label_key
from bionet.data.vectors import vector_values
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import DataSettings


def read_table(
    path: Path,
    layers: Sequence[Visible],
    settings: DataSettings,
    fitted: dict[str, Any],
    whole: bool,
) -> Samples:
    """Read a table whose header is the row that best names these layers' columns."""
    names = [layer.name for layer in layers]
    listed = [*settings.columns.values(), *fitted.get("columns", {}).values(), names, TARGETS]
    listed += map(node_names, layers)
    wanted = {label_key(name).replace("_", "") for each in listed for name in each}

    def is_wanted(field: str) -> bool:
        column = Column.parse(field.strip())
        return column.tensor or bool({column.key.replace("_", ""), column.stem} & wanted)

    return table_samples(read_fields(path, is_wanted), layers, settings, fitted, whole)


def table_samples(
    table: Table,
    layers: Sequence[Visible],
    settings: DataSettings,
    fitted: dict[str, Any],
    whole: bool,
) -> Samples:
    """Each layer's values. `fitted["columns"]` notes the columns that were not chosen by name.

    Under `whole`, the targets may be missing or empty.
    """
    if layers:
        check_known("data.columns", settings.columns, layers)
    columns = [Column.parse(name) for name in table.header]
    chosen = _choose(table, columns, layers, settings, fitted, whole)
    for layer in (layer for layer in layers if layer.role == "output"):
        if whole and all((table.text(c) == "").all() for c in chosen.get(layer.name, ())):
            chosen.pop(layer.name, None)
        elif layer.name not in chosen:
            raise _no_targets(table, layer)
    if any(columns[place].tensor for each in chosen.values() for place in each):
        fitted["first_row"] = "bottom"
    values, headers = _values(table, chosen, layers, settings, fitted.get("classes", {}))
    used = {column for each in chosen.values() for column in each if len(each) > 1}
    used |= {each[0] for name, each in chosen.items() if values[name].ndim > 1}
    labels = _labels(table, columns, used)
    return Samples(table.source, values, labels, (), table.rows, headers, table.separator)


def _choose(
    table: Table,
    columns: Sequence[Column],
    layers: Sequence[Visible],
    settings: DataSettings,
    fitted: dict[str, Any],
    whole: bool,
) -> dict[str, list[int]]:
    """Each layer's columns: those of `data.columns`, those with its name, or else those left."""
    chosen: dict[str, list[int]] = {}
    keys = {column.key for column in columns}
    by_node = {x.name: node_names(x) for x in layers if keys & {*map(label_key, node_names(x))}}
    given = {**by_node, **fitted.get("columns", {}), **settings.columns}
    # The longest name goes first, so that `input2_0` is not taken for a unit of `input`.
    for layer in sorted(layers, key=lambda layer: -len(layer.name)):
        taken = {column for each in chosen.values() for column in each}
        if layer.name not in {*settings.columns, *by_node} and (
            found := _called(table, columns, layer.name, layer, taken)
        ):
            chosen[layer.name] = found
        elif names := given.get(layer.name):
            parts = [_called(table, columns, n, layer if len(names) == 1 else None) for n in names]
            if all(parts):
                chosen[layer.name] = [column for part in parts for column in part]
            elif any(parts) or layer.role == "input" or not whole:
                missing = names[parts.index([])]
                raise DataError(
                    f"{table.source}: layer {layer.name} needs the column {missing!r}. "
                    f"{suggest(missing, filter(None, table.header))}"
                )
    if left := [layer for layer in layers if layer.name not in chosen and layer.name not in given]:
        guessed = _features_and_label(table, columns, chosen, left, settings)
        names = {name: [table.header[c] for c in each] for name, each in guessed.items()}
        fitted["columns"] = fitted.get("columns", {}) | names
        chosen |= guessed
    return chosen


def _no_targets(table: Table, layer: Visible) -> DataError:
    words = [c for c, name in enumerate(table.header) if name and not table.is_numeric(c)]
    found = {table.header[c]: np.unique(table.text(c)).tolist() for c in words[-3:]}
    seen = "".join(f" {name!r} has {len(x)}: {', '.join(x[:6]):.80}." for name, x in found.items())
    return DataError(
        f"{table.source}: no columns are named after layer {layer.name}, and no one column is "
        f"clearly its label.{seen} Name its columns under "
        f"data.columns.{layer.name}."
    )


def _called(
    table: Table,
    columns: Sequence[Column],
    name: str,
    layer: Visible | None,
    taken: Collection[int] = (),
) -> list[int]:
    """The column with this name, those numbered after it, or those that match it if it has a *."""
    key, free = label_key(name), [c for c in range(len(columns)) if c not in taken]
    if "*" in name and name not in table.header:
        return [c for c in free if fnmatchcase(table.header[c].casefold(), name.casefold())]
    exact = [c for c in free if columns[c].key == key] or [
        c for c in free if same(columns[c].key, key) and not columns[c].tensor
    ]
    family = [c for c in free if c not in exact and columns[c].index_in(key)]
    if exact and not (layer and len(family) == layer.size > 1):
        exact = [c for c in exact if table.header[c] == name] or exact
        if len(exact) > 1:
            raise DataError(f"{table.source}: two columns are called {name!r}. Rename one.")
        return exact
    return unit_order(table, columns, family, key, layer) if family else []


def _features_and_label(
    table: Table,
    columns: Sequence[Column],
    chosen: Mapping[str, list[int]],
    layers: Sequence[Visible],
    settings: DataSettings,
) -> dict[str, list[int]]:
    """A lone output takes the label column, and a lone input the other columns of numbers."""
    taken = {column for each in chosen.values() for column in each}
    groups = [
        label_key(x or "") for x in (settings.split.by, settings.sequence, settings.frequency)
    ]
    left_out = identifiers(table, columns, taken) - taken
    free = [
        place
        for place, column in enumerate(columns)
        if not (place in taken or place in left_out or column.tensor or column.key in groups)
    ]
    labels = [c for c in free if columns[c].key in TARGETS]
    sizes = {c: feature_size(table, c) for c in free if c not in labels}
    features, count = [c for c, size in sizes.items() if size], sum(sizes.values())
    inputs, outputs = (
        [x for x in layers if (x.role == "output") == side] for side in (False, True)
    )
    guessed = {}
    if inputs and (len(inputs) > 1 or count != inputs[0].size):
        name, size = inputs[0].name, inputs[0].size
        shown = ", ".join(table.header[c] for c in features[:8]) + ", ..." * (len(features) > 8)
        passed = [table.header[c] for c in sorted(left_out) if table.is_numeric(c)]
        note = (
            f" Left out as identifiers or row numbers: {', '.join(filter(None, passed)):.200}."
            * any(passed)
        )
        raise DataError(
            f"{table.source}: layer {name} has {size} units, but no columns have its name, and "
            f"{len(features)} others hold numbers{f' ({shown})' if shown else ''}. Call them "
            f"{name}_0, {name}_1, ..., or list them under data.columns.{name}.{note}"
        )
    if inputs:
        guessed[inputs[0].name] = features
    if len(outputs) == 1:
        classes = max(outputs[0].size, 2)
        kinds = {c: len(set(table.text(c))) for c in free if c not in features}
        # A column that never varies, or never repeats, is a note or a name.
        words = [c for c, count in kinds.items() if count == classes or 1 < count < len(table.rows)]
        if len(labels or words) == 1:
            guessed[outputs[0].name] = labels or words
    return guessed


def _values(
    table: Table,
    chosen: Mapping[str, list[int]],
    layers: Sequence[Visible],
    settings: DataSettings,
    classes: Mapping[str, Sequence[str]],
) -> tuple[dict[str, NDArray[Any]], dict[str, list[str]]]:
    """Each layer's classes or numbers, and the header over each of them."""
    values: dict[str, NDArray[Any]] = {}
    numeric, headers = {}, {}
    for layer in (layer for layer in layers if layer.name in chosen):
        found = chosen[layer.name]
        if len(found) > 1:
            sizes = [packed_size(table, column) or 1 for column in found]
            is_vector = max(sizes) > 1
        else:
            names, listed = table.text(found[0]), classes.get(layer.name) or settings.classes or ()
            if (empty := names == "").any():
                raise table.error(int(empty.argmax()), found[0], EMPTY)
            size = None if np.isin(names, listed).any() else field_size(table, found[0], layer.size)
            sizes, is_vector = [size or 1], size is not None
            if not is_vector and (layer.size > 1 or not table.is_numeric(found[0])):
                values[layer.name], headers[layer.name] = names, [table.header[found[0]]]
                continue
        if sum(sizes) != layer.size:
            raise wrong_size(table.source, layer, (sum(sizes),))
        headers[layer.name] = [table.header[column] for column in np.repeat(found, sizes)]
        if is_vector:
            is_packed = [len(found) == 1 or size > 1 for size in sizes]
            parts = [
                _unpacked(table, column, size) if packed else table.fields[:, [column]]
                for column, size, packed in zip(found, sizes, is_packed, strict=True)
            ]
            units = replace(table, header=headers[layer.name], fields=np.hstack(parts))
            values[layer.name] = units.numbers(range(layer.size), settings.decimal)
        else:
            numeric[layer.name] = found
    if numeric:
        numbers = table.numbers([c for each in numeric.values() for c in each], settings.decimal)
        ends = np.cumsum([len(each) for each in numeric.values()])
        values |= dict(zip(numeric, np.split(numbers, ends[:-1], axis=1), strict=True))
    return values, headers


def _unpacked(table: Table, column: int, size: int) -> NDArray[np.object_]:
    """A column of vectors as a column for each of their values."""
    vectors = [vector_values(str(field)) for field in table.fields[:, column]]
    for row in (row for row, vector in enumerate(vectors) if len(vector) != size):
        raise table.error(
            row, column, f"it has {len(vectors[row])} values, and others have {size}."
        )
    return np.array(vectors, object)


def _labels(table: Table, columns: Sequence[Column], used: set[int]) -> dict[str, NDArray[Any]]:
    labels: dict[str, NDArray[Any]] = {}
    for place, column in enumerate(columns):
        if place in used or column.tensor or table.header[place] == "_H:":
            continue
        if ((text := table.text(place)) != "").any():
            key = column.key or f"column_{place + 1}"
            labels[f"{key}_{place + 1}" if key in labels else key] = text
    keys = [
        "name",
        "id",
        "column_1",
        *[columns[0].key] * bool(ROW_NAMES.fullmatch(table.header[0])),
    ]
    names = next((labels[key] for key in keys if key in labels), None)
    return labels if names is None else {"name": names, **labels}
