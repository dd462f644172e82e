"""Check that values suit their layer, and that data fit in memory."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data.patterns import Patterns, Visible
from bionet.data.samples import Samples
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import DataSettings

_LARGEST = float(np.finfo(np.float32).max)


def as_pattern(
    values: Mapping[str, ArrayLike], layers: Sequence[Visible], unbounded: Collection[str] = ()
) -> Patterns:
    """One pattern, with a value for each of these layers and for no other.

    The values of the `unbounded` layers may lie beyond their units' range.
    """
    if type(values) is not dict and not isinstance(values, Mapping):
        raise DataError(f"a pattern maps layer names to values; this is a {type(values).__name__}")
    arrays = {}
    for layer in layers:
        if len(values) != len(layers) or layer.name not in values:
            check_names("the pattern", values, layers)
        given = as_numbers(values[layer.name], layer, "the pattern").astype(float)
        if given.shape != layer.shape and not fits(given.shape, layer):
            raise wrong_size("the pattern", layer, given.shape)
        arrays[layer.name] = row = given.reshape(1, -1)
        if not _within(row, *layer.range):
            bounded = layer.name not in unbounded
            check_range(Samples("the pattern", arrays), layer, "Scale the values.", bounded)
    return Patterns(arrays, "one pattern")


def check_patterns(
    patterns: Patterns, layers: Sequence[Visible], bounded: Collection[str] = ()
) -> None:
    """Refuse patterns that a user built by hand if an engine could not read them safely.

    Every value must be finite, and those of the `bounded` layers within their units' range.
    """
    if not isinstance(patterns, Patterns):
        raise DataError(f"a split must be a Patterns, not a {type(patterns).__name__}")
    source, arrays = patterns.source, patterns.arrays
    check_known(source, arrays, layers)
    given = [layer for layer in layers if layer.name in arrays]
    for layer in given:
        values = arrays[layer.name]
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
            raise DataError(f"{source}: layer {layer.name} needs a NumPy array of real numbers")
        if values.ndim != 2:
            raise DataError(
                f"{source}: layer {layer.name} needs an array of (patterns, {layer.size}), "
                f"not {values.shape}"
            )
        if values.shape[1] != layer.size:
            raise wrong_size(source, layer, values.shape[1:])
        if (scale := patterns.scales.get(layer.name)) and scale.span.size not in (1, layer.size):
            raise DataError(f"{source}: the scale of {layer.name} needs 1 or {layer.size} values")
    rows = {name: len(values) for name, values in arrays.items()}
    rows |= {f"the label {name}": len(values) for name, values in patterns.labels.items()}
    if not len(patterns) or set(rows.values()) - {len(patterns)}:
        counts = ", ".join(f"{name} has {count:,}" for name, count in rows.items())
        raise DataError(f"{source}: each layer needs one row for each pattern, but {counts}")
    for layer in given:
        check_range(Samples(source, arrays), layer, bounded=layer.name in bounded)


def as_numbers(
    values: Any, layer: Visible, source: str, names: Sequence[str] = (), gaps: bool = False
) -> NDArray[Any]:
    """A layer's values as an array of real numbers.

    A Series is one pattern. It, and a DataFrame's columns, are matched with the layer's nodes, with
    the `names` of its units (see `unit_names`) or with their numbers. With `gaps`, masked values
    and units that are not named become NaN; without, they are an error.
    """
    if is_pandas(values):
        from bionet.data.frames import in_unit_order

        values = in_unit_order(values, layer, source, names, gaps)
        values = values.to_numpy(na_value=np.nan) if values.isna().any(axis=None) else values
    is_masked = type(values) is not np.ndarray and has_mask(values)
    if is_masked and not gaps:
        raise masked_error(source, f"layer {layer.name}")
    try:
        array = np.asarray(_unmasked(values) if is_masked else values)
        if array.dtype.kind == "O":
            array = array.astype(float)
        if array.dtype.kind in "biuf":
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    raise DataError(f"{source}: layer {layer.name} needs real numbers, in rows of equal length")


def unit_names(layer: Visible, settings: DataSettings, fitted: Mapping[str, Any]) -> Sequence[str]:
    """The columns or classes that the layer's units stand for, or nothing if they have no names."""
    known = (settings.columns, fitted.get("columns", {}), fitted.get("classes", {}))
    lists = [each.get(layer.name) for each in known] + [layer.role == "output" and settings.classes]
    return next((names for names in lists if names and len(names) == layer.size), ())


def is_pandas(values: Any) -> bool:
    """Whether this is a Series or a DataFrame, without the time that importing pandas takes."""
    return hasattr(values, "iloc")


def has_mask(values: Any) -> bool:
    """Whether any value is masked, in a masked array or in a list of them."""
    if isinstance(values, list | tuple):
        return any(isinstance(x, np.ndarray) and has_mask(x) for x in values)
    return isinstance(values, np.ndarray) and hasattr(values, "mask") and np.ma.is_masked(values)


def _unmasked(values: Any) -> Any:
    if isinstance(values, list | tuple):
        return list(map(_unmasked, values))
    return values.astype(float).filled(np.nan) if has_mask(values) else values


def masked_error(source: str, what: str) -> DataError:
    return DataError(f"{source}: {what} is given masked values. Fill them, or leave them out.")


def fits(shape: tuple[int, ...], layer: Visible) -> bool:
    """Whether values of this shape are one pattern. A sheet of other proportions is not."""
    given, own = [n for n in shape if n != 1], [n for n in layer.shape if n != 1]
    return math.prod(shape) == layer.size and (len(given) < 2 or len(own) < 2 or given == own)


def wrong_size(source: str, layer: Visible, shape: tuple[int, ...]) -> DataError:
    given, own = ("×".join(map(str, each or (1,))) for each in (shape, layer.shape))
    return DataError(
        f"{source}: layer {layer.name} has {own} units, but is given {given} values a pattern. "
        f"Change the data, or nodes.{layer.name}.shape."
    )


def check_known(source: str, given: Collection[str], layers: Sequence[Visible]) -> None:
    """Refuse a name that is not that of one of these layers."""
    names = [layer.name for layer in layers]
    for name in given:
        if name not in names:
            advice = suggest(name, names)
            raise DataError(f"{source}: {name!r} is not an input or output layer. {advice}")


def check_names(
    source: str, given: Collection[str], layers: Sequence[Visible], optional: Collection[str] = ()
) -> None:
    """Refuse unknown names, and the absence of any layer that is not optional."""
    check_known(source, given, layers)
    names = [layer.name for layer in layers]
    for layer in layers:
        if layer.name not in given and layer.name not in optional:
            raise DataError(
                f"{source}: there are no values for the {layer.role} layer {layer.name!r}. "
                f"Give values for each of: {', '.join(names[:24])}."
            )


def _within(values: NDArray[Any], low: float, high: float) -> bool:
    # argmin and argmax find a NaN too, and cost a fraction of min and max on a small array.
    least, most = values.item(values.argmin()), values.item(values.argmax())
    return bool(max(low, -_LARGEST) <= least and most <= min(high, _LARGEST))


def check_range(samples: Samples, layer: Visible, mend: str = "", bounded: bool = True) -> None:
    """Refuse values that are not finite or, if `bounded`, beyond the range of their units."""
    values = samples.values[layer.name]
    low, high = layer.range if bounded else (-np.inf, np.inf)
    if _within(values, low, high):
        return
    good = (values >= np.float64(max(low, -_LARGEST))) & (values <= np.float64(min(high, _LARGEST)))
    pattern, unit = divmod(int(good.argmin()), good.shape[1])
    columns, value = samples.columns.get(layer.name), values[pattern, unit]
    places = [samples.source, samples.place(pattern)][: 1 if len(values) == 1 else 2]
    where = ", ".join([*places, f"column {columns[unit]!r}" if columns else f"unit {unit}"])
    if not abs(float(value)) <= _LARGEST:
        raise DataError(f"{where}: layer {layer.name} is given {value}. Give a finite number.")
    mend = mend or "Set data.scale to minmax, or to a number to divide by, such as 255."
    raise DataError(
        f"{where}: {value:.9g} is outside the range of layer {layer.name}, {low:g} to {high:g}. "
        f"{mend}"
    )


def check_memory(source: str, size: int) -> None:
    """Refuse an array of this many bytes if it would take over half of the machine's memory."""
    if size < 2**26:
        return
    import psutil

    if size > (limit := psutil.virtual_memory().total / 2):
        raise DataError(
            f"{source}: the patterns need {size / 1e9:,.1f} GB, and the limit is half of this "
            f"machine's memory, {limit / 1e9:.1f} GB. Use fewer or smaller patterns."
        )
