"""Work out from some data which input and output layers they need."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bionet.data.arrays import load_npz
from bionet.data.columns import Column, feature_size, field_size, identifiers, unit_order
from bionet.data.course import located
from bionet.data.csv_fields import Table, read_fields
from bionet.data.idx import IDX_NAME
from bionet.data.images import SUFFIXES
from bionet.data.names import check_spelt_apart, plain_name
from bionet.data.samples import label_key
from bionet.data.sources import read_source
from bionet.data.split_labels import meanings
from bionet.data.splits import SPLITS
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import BUILT_IN_DATA, DataSettings

_OUTPUTS = ("output", "target", "label", "class", "category")
_TASKS = {"encoder": (8, 8), "xor": (2, 1), "cbva": (16, 16)}
IMAGE_SHEET = (28, 28)
MOST_CLASSES = 20
"""A target column of whole numbers holds classes if it has at most so many different ones."""


@dataclass
class Needed:
    """A layer that the data need. It has what `Visible` asks of a layer."""

    name: str
    shape: tuple[int, ...]
    role: str = "input"
    columns: list[str] = field(default_factory=list)
    """The table's columns, where they are not named after the layer."""
    left_out: list[str] = field(default_factory=list)
    """Columns of numbers that were taken for identifiers or row numbers."""
    range: tuple[float, float] = (0.0, 1.0)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def needed_layers(source: str, targets: Sequence[str] = ()) -> list[Needed]:
    """The layers for a built-in name or a path. `targets` names columns or arrays to predict."""
    path = located(source, DataSettings())
    if source not in BUILT_IN_DATA and path.is_file():
        suffix = path.suffix.lower()
        try:
            if suffix == ".npz":
                return _of_arrays(path, targets)
            if suffix not in (*SUFFIXES, ".zip") and not IDX_NAME.fullmatch(path.name):
                return _of_table(path, targets)
        except OSError as why:
            raise DataError(f"{source}: {why.strerror or why}") from None
    if targets:
        raise DataError(f"{source}: only a table or an .npz file has targets to choose among")
    if source in _TASKS:
        inputs, outputs = _TASKS[source]
        return [Needed("input", (inputs,)), Needed("output", (outputs,), "output")]
    if source == "bars":
        return [Needed("input", (5, 5))]
    sheet = Needed("input", IMAGE_SHEET)
    splits = read_source(source, DataSettings(), [sheet], 0, {}).values()
    classes = {name for split in splits for name in np.unique(split.labels.get("class", ()))}
    return [sheet, _class_layer(source, "output", list(classes))] if classes else [sheet]


def _class_layer(source: object, name: str, values: Any) -> Needed:
    names = sorted(set(map(plain_name, np.unique(values).astype(str))))
    check_spelt_apart(names, source, "class", "rename one, or size the layer by hand")
    if (count := len(names)) < 2:
        raise DataError(f"{source}: every pattern has the same class, so there is nothing to learn")
    return Needed(name, (count,), "output")


def _chosen(source: Path, names: Sequence[str], targets: Sequence[str]) -> list[str]:
    """The names that are targets: those asked for, or else those called `target` or the like."""
    by_key = {label_key(name): name for name in names}
    for target in (target for target in targets if label_key(target) not in by_key):
        raise DataError(f"{source}: it has no {target!r}. {suggest(target, names)}")
    wanted = dict.fromkeys(map(label_key, targets))
    return [by_key[key] for key in wanted] or [by_key[k] for k in _OUTPUTS if k in by_key][:1]


def _holds_classes(values: Any) -> bool:
    whole = values.dtype.kind in "USb" or (values == np.round(values)).all()
    return bool(whole) and (values.dtype.kind != "f" or len(np.unique(values)) <= MOST_CLASSES)


def _of_arrays(path: Path, targets: Sequence[str]) -> list[Needed]:
    arrays: dict[str, list[Any]] = {}
    for key, values in load_npz(path).items():
        split, _, rest = key.replace("/", "_").partition("_")
        arrays.setdefault(rest if split in SPLITS and rest else key, []).append(values)
    outputs = _chosen(path, list(arrays), targets) or [k for k in arrays if k in ("y", "Y")]
    layers = []
    for name, (values, *others) in arrays.items():
        shape = values.shape[1:] if values.ndim < 4 else (math.prod(values.shape[1:]),)
        if name in outputs and values.ndim == 1 and _holds_classes(values):
            layers.append(_class_layer(path, name, np.concatenate([values, *others], axis=None)))
        elif name in outputs or shape:
            layers.append(Needed(name, shape or (1,), "output" if name in outputs else "input"))
    return _checked(path, layers, list(arrays))


def _of_table(path: Path, targets: Sequence[str]) -> list[Needed]:
    words = {"input", *_OUTPUTS, *map(label_key, targets)}
    table = read_fields(path, lambda x: (c := Column.parse(x.strip())).tensor or c.stem in words)
    columns = [Column.parse(name) for name in table.header]
    families: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        if column.tensor or (column.index and column.stem in words):
            families.setdefault(column.stem, []).append(place)
    taken = {place for places in families.values() for place in places}
    loose = {name: c for c, name in enumerate(table.header) if name and c not in taken}
    outputs = _chosen(path, [*loose, *families], targets)
    # Subjects, trial numbers and the like are not features, unless they are asked for as targets.
    left_out = identifiers(table, columns, [c for k, c in loose.items() if k in outputs])
    passed = [k for k, c in loose.items() if c in left_out and k not in outputs]
    loose = {k: c for k, c in loose.items() if c not in left_out or k in outputs}
    if not outputs and len(families) > 1:
        outputs = list(families)[-1:]
    if not outputs:
        kinds = {k: len(set(table.text(c))) for k, c in loose.items() if not feature_size(table, c)}
        outputs = [name for name, count in kinds.items() if 1 < count < len(table.rows)]
        if len(outputs) > 1 or not (outputs or families):
            raise DataError(
                f"{path}: no one column is clearly the target. Name it with --target, such as "
                f"one of: {', '.join(outputs or [*passed, *loose][-8:]):.200}."
            )
    layers = [
        Needed(k, _sheet(table, columns, each, k), "output" if k in outputs else "input")
        for k, each in families.items()
    ]
    features = {
        k: n for k, c in loose.items() if k not in outputs and (n := feature_size(table, c))
    }
    for name in (k for k, c in loose.items() if columns[c].key == "input" and k not in outputs):
        features = {name: size} if (size := field_size(table, loose[name])) else features
    if features and all(layer.role == "output" for layer in layers):
        for name in (k for k in features if columns[loose[k]].key in ("train", "test")):
            if meanings(columns[loose[name]].key, set(table.text(loose[name]))):
                raise DataError(
                    f"{path}: the column {name!r} could be an input, or mark a split. Call it "
                    f"is_{name.lower()} if it marks a split, and anything else if not."
                )
        layers.insert(0, Needed("input", (sum(features.values()),), columns=list(features)))
        layers[0].left_out = [k for k in passed if table.is_numeric(table.header.index(k))]
    for name, place in ((k, c) for k, c in loose.items() if k in outputs):
        size = field_size(table, place)
        layer = Needed("output" if len(outputs) == 1 else label_key(name), (size or 1,), "output")
        if not size:
            values = table.numbers([place], None) if table.is_numeric(place) else table.text(place)
            if _holds_classes(values):
                layer = _class_layer(path, layer.name, values)
        layer.columns = [name]
        layers.append(layer)
    return _checked(path, layers, table.header)


def _sheet(table: Table, columns: list[Column], found: list[int], name: str) -> tuple[int, ...]:
    """The shape that these columns' indices span, whichever index is the row."""
    sides = [len(set(axis)) for axis in zip(*(columns[c].index for c in found), strict=False)]
    for x in (sides, sides[::-1]) if len(sides) in (2, 4) else ():
        shape = (x[0], x[1]) if len(x) == 2 else (x[0] * x[2], x[1] * x[3])
        with suppress(DataError):
            unit_order(table, columns, found, name, Needed(name, shape))
            return shape
    return (len(found),)


def _checked(path: Path, layers: list[Needed], names: Sequence[str]) -> list[Needed]:
    inputs = [layer for layer in layers if layer.role == "input"]
    if not inputs:
        raise DataError(f"{path}: nothing in it can be an input. It has: {', '.join(names):.200}.")
    if len(inputs) == len(layers) > 1:
        raise DataError(f"{path}: name the target with --target, among: {', '.join(names):.200}.")
    return sorted(layers, key=lambda layer: layer.role)
