"""Turn classes and raw numbers into activities, in a way that later tests can repeat."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import check_known, check_memory, check_range
from bionet.data.patterns import Patterns, Visible, off_value
from bionet.data.samples import Samples, natural_order
from bionet.data.scaling import Scale, clip, fit_scale, scale_kinds
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import DataSettings

_LARGE = 1_000_000
"""Arrays with at least this many values are kept as float32, unless they came as float64."""


def class_layer(samples: Samples, layers: Sequence[Visible]) -> Visible | None:
    """The first output whose targets are classes."""
    outputs = (x for x in layers if x.role == "output" and x.name in samples.values)
    return next((layer for layer in outputs if samples.values[layer.name].ndim == 1), None)


def select_classes(
    samples: Samples, layers: Sequence[Visible], chosen: Sequence[str] | None, need_all: bool
) -> Samples:
    """Label each pattern with its class, and keep only the chosen classes."""
    if layer := class_layer(samples, layers):
        found = samples.values[layer.name]
        if chosen and _are_positions(found, chosen):
            found = np.array(chosen)[found]
            need_all = False
        samples = replace(samples, labels={**samples.labels, "class": found.astype(str)})
    if not chosen or "class" not in samples.labels:
        return samples
    present = natural_order(np.unique(classes := samples.labels["class"].astype(str)))
    missing = [name for name in chosen if name not in present]
    if missing and (need_all or len(missing) == len(chosen)):
        raise DataError(
            f"{samples.source}: data.classes names {missing[0]!r}, which is not there. "
            f"{suggest(missing[0], present)} To use every class, set data.classes to null."
        )
    return samples.take(np.isin(classes, chosen))


def _are_positions(found: NDArray[Any], names: Sequence[str]) -> bool:
    """Whether these values are positions in `names`. They are not if the names are numbers too."""
    if found.dtype.kind != "i" or any(name.lstrip("-").isdecimal() for name in names):
        return False
    return bool(found.min() >= 0 and found.max() < len(names))


def fit_classes(
    splits: Mapping[str, Samples], layers: Sequence[Visible], chosen: Sequence[str] | None
) -> dict[str, list[str]]:
    """The class of each unit, for layers whose targets are classes. One unit can hold two."""
    first, fitted = next(iter(splits.values())), {}
    for layer in layers:
        given = [s.values[layer.name] for s in splits.values() if layer.name in s.values]
        if not (given := [values for values in given if values.ndim == 1]):
            continue
        names = natural_order(name for values in given for name in np.unique(values))
        if chosen and layer is class_layer(first, layers):
            names = list(chosen)
        elif set(names) <= set(numbers := list(map(str, range(max(layer.size, 2))))):
            names = numbers
        if len(names) != max(layer.size, 2):
            raise DataError(
                f"{first.source}: there are {len(names)} classes ({', '.join(names[:10])}"
                f"{', ...' * (len(names) > 10)}), but layer {layer.name} has {layer.size} units. "
                f"Set nodes.{layer.name}.shape to {len(names)}, or choose with data.classes."
            )
        fitted[layer.name] = names
    return fitted


def fit_scales(
    train: Samples, layers: Sequence[Visible], settings: DataSettings
) -> dict[str, dict[str, Any]]:
    """For each scaled layer, the values that become 0 and 1."""
    kinds, fitted = scale_kinds(settings, layers), {}
    check_known("data.scale", settings.scale if isinstance(settings.scale, dict) else (), layers)
    for layer in layers:
        values = train.values.get(layer.name)
        if layer.name in kinds and values is not None and values.ndim > 1:
            check_range(train, layer, bounded=False)
            fitted[layer.name] = fit_scale(kinds[layer.name], values)
    return fitted


def as_patterns(samples: Samples, layers: Sequence[Visible], fitted: Mapping[str, Any]) -> Patterns:
    """Activities for each layer that the samples have values for, checked against its range."""
    arrays, scales, clipped = {}, {}, 0
    for layer in (layer for layer in layers if layer.name in samples.values):
        values, scale = samples.values[layer.name], Scale.of(fitted, layer.name)
        large = len(values) * layer.size >= _LARGE and values.dtype != np.float64
        dtype = np.dtype(np.float32 if large or values.dtype == np.float32 else np.float64)
        check_memory(samples.source, len(values) * layer.size * dtype.itemsize)
        if values.ndim == 1:
            arrays[layer.name] = _one_hot(samples, layer, fitted["classes"][layer.name], dtype)
            continue
        if scale:
            check_range(samples, layer, bounded=False)
            values, scales[layer.name] = scale.to_activity(values, dtype), scale
        arrays[layer.name] = values = np.ascontiguousarray(values, dtype)
        if not (scale and scale.clip):
            check_range(replace(samples, values=arrays), layer)
        elif layer.role == "input":  # a target is not clipped, which would hide some of the error
            clipped += clip(values, layer)
    return Patterns(
        arrays, samples.source, samples.labels, scales, clipped, first_row=fitted.get("first_row")
    )


def _one_hot(
    samples: Samples, layer: Visible, names: Sequence[str], dtype: np.dtype[Any]
) -> NDArray[Any]:
    units = samples.values[layer.name]
    if not _are_positions(units, names):
        found, which = np.unique(units.astype(str), return_inverse=True)
        positions = {name: unit for unit, name in enumerate(names)}
        units = np.array([positions.get(name, -1) for name in found.tolist()])[which]
        if units.min() < 0:
            name = str(found[which[first := int(units.argmin())]])
            raise DataError(
                f"{samples.source}, {samples.place(first)}: layer {layer.name} has no unit for "
                f"the class {name!r}. {suggest(name, names)}"
            )
    active = units[:, None] == (np.arange(layer.size) if layer.size > 1 else 1)
    return np.where(active, dtype.type(1), dtype.type(off_value(layer)))
