"""Activation-based receptive and projective fields."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bionet.analysis.canvas import ACTIVITY, Mosaic, axes, enlarge, finish, plain
from bionet.analysis.sources import (
    Array,
    Data,
    Responses,
    Source,
    layer_of,
    responses,
)
from bionet.analysis.units import SILENT, Pool, columns_of, units_of
from bionet.data.patterns import off_value
from bionet.plan import Layer, Plan
from bionet.topology.connectivity import as_grid

_EDGES = ("top", "bottom", "left", "right")


def receptive_fields(
    source: Source,
    layer: str,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    *,
    onto: str | None = None,
    **options: Any,
) -> xr.DataArray:
    """For each unit, the mean input, with every pattern weighted by the unit's activity.

    The result is (unit, row, column), and NaN for a unit that is `dead`. The coordinates `top`,
    `bottom`, `left` and `right` bound the part of the input that forward projections bring to the
    unit: `field[top:bottom, left:right]`.

    Parameters
    ----------
    pool
        A number, row by row from the top left, or (row, column). By default the whole layer.
    onto
        The layer to average, if not the first input. The other options are those of `responses`.
    """
    found = responses(source, data, split, **options)
    chosen, sheet = found.plan.layer(layer), layer_of(found.plan, onto, "input")
    fields = _fields(found, chosen, pool, sheet).rename("receptive_field")
    reach = _reach(found.plan, chosen, fields.unit.values, sheet).reshape(fields.shape)
    rows, columns = reach.max(axis=2), reach.max(axis=1)
    edges = [
        edge
        for along in (rows, columns)
        for edge in (along.argmax(axis=1), along.shape[1] - along[:, ::-1].argmax(axis=1))
    ]
    return fields.assign_coords({k: ("unit", v) for k, v in zip(_EDGES, edges, strict=True)})


def projective_fields(
    source: Source,
    layer: str,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    *,
    onto: str | None = None,
    **options: Any,
) -> xr.DataArray:
    """As `receptive_fields`, of the first output's activity: (unit, output) for a row of units."""
    found = responses(source, data, split, **options)
    sheet = layer_of(found.plan, onto, "output")
    fields = _fields(found, found.plan.layer(layer), pool, sheet).rename("projective_field")
    if len(sheet.shape) == 2:
        return fields
    fields = fields.isel(row=0, drop=True).rename(column="output")
    return fields.assign_coords(output=found.unit_names[sheet.name])


def _fields(found: Responses, layer: Layer, pool: Pool, sheet: Layer) -> xr.DataArray:
    units = units_of(layer, pool)
    weights = found.strength(layer)[:, units]
    dead = weights.max(axis=0) <= SILENT
    sums = weights.T @ found.activity[sheet.name]
    means = sums / np.where(dead, np.nan, weights.sum(axis=0, dtype=float))[:, None]
    return xr.DataArray(
        means.reshape(len(units), *as_grid(sheet.shape)),
        {"unit": units, "dead": ("unit", dead)},
        ["unit", "row", "column"],
        attrs={"layer": layer.name, "onto": sheet.name, "patterns": len(weights)},
    )


def _reach(plan: Plan, layer: Layer, units: Array, sheet: Layer) -> Array:
    """Whether forward projections lead from each unit of the sheet to each of these units."""
    reach = {layer: (np.arange(layer.size)[:, None] == units).astype("f4")}
    for projection in sorted(plan.projections, key=lambda p: -p.receiver.index):
        if projection.direction == "forward" and projection.receiver in reach:
            wiring, sender = projection.wiring, projection.sender
            blocks = reach[projection.receiver][wiring.receivers].max(axis=1)
            heard = reach.setdefault(sender, np.zeros((sender.size, len(units)), "f4"))
            np.maximum.at(heard, wiring.senders, blocks[:, None, :])
    return np.asarray(reach.get(sheet, np.zeros((sheet.size, len(units)))).T > 0)


def plot_fields(
    source: Source,
    layer: str,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    *,
    ax: Axes | None = None,
    title: str | None = None,
    most_units: int = 1024,
    across: int | None = None,
    **options: Any,
) -> Figure:
    """Each unit's receptive field, with its window outlined and its projective field beside it.

    This is figures 3 and 4 of Saifullah, Kovordanyi and Roy in one picture. Dead units are crossed
    out. The first `most_units` are drawn, in their places in the pool or so many `across`.
    """
    onto = options.pop("onto", None)
    found = responses(source, data, split, **options)
    chosen, fields = found.plan.layer(layer), receptive_fields(found, layer, pool, onto=onto)
    total, dead_count, (_, rows, columns) = len(fields), int(fields.dead.sum()), fields.shape
    fields = fields[:most_units]
    outputs = [x for x in found.plan.layers if x.role == "output"][:1]
    height = rows * -(-48 // rows)
    width = columns * max(1, min(height // rows, 72 // columns))
    tiles = [enlarge(_scaled(fields.values, found.plan.layer(fields.onto)), height, width)]
    names: list[Any] = []
    for output in outputs:
        ahead = projective_fields(found, layer, pool)[:most_units]
        names = list(ahead.output.values) if "output" in ahead.dims and output.size <= 12 else []
        strips = _scaled(ahead.values.reshape(len(ahead), output.shape[0], -1), output)
        wide = max(height * strips.shape[2] // strips.shape[1], height // 8, strips.shape[2])
        tiles += [np.full((len(ahead), height, 2), np.nan)]
        tiles += [enlarge(strips, height, wide if len(output.shape) == 2 else height // 7)]
    mosaic = Mosaic(np.concatenate(tiles, 2), across or columns_of(chosen, pool), gap=6)
    ax = axes(ax, *mosaic.inches(1.3 if len(fields) > 8 else 1.9))
    mosaic.show(ax, "share of the field's peak", cmap=ACTIVITY, vmin=0, vmax=1)

    outlines, crosses = [], []
    bounds = np.stack([fields[edge].values for edge in _EDGES], axis=1)
    for y, x, box, dead in zip(mosaic.tops, mosaic.lefts, bounds, fields.dead.values, strict=True):
        (top, bottom), (left, right) = y + box[:2] * height / rows, x + box[2:] * width / columns
        if dead:
            crosses += [[(x, y), (x + width, y + height)], [(x + width, y), (x, y + height)]]
        elif tuple(box) != (0, rows, 0, columns):
            outlines += [[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]]
    ax.add_collection(LineCollection(outlines, colors="white", linewidths=0.9), autolim=False)
    ax.add_collection(LineCollection(crosses, colors="#a9adb5", linewidths=0.8), autolim=False)
    if names and mosaic.rows * len(names) <= 100:
        middles = (np.arange(len(names)) + 0.5) * height / len(names)
        places = np.unique(mosaic.tops)[:, None] + middles
        size = min(8.0, 0.8 * 72 * ax.figure.figure.get_figheight() / (1.2 * places.size))
        ax.set_yticks(places.ravel(), [plain(x, 12) for x in names] * mosaic.rows, fontsize=size)
        ax.yaxis.tick_right()
        ax.tick_params(length=0, pad=2)
    where = chosen.name if pool is None else f"{chosen.name}, pool {pool}"
    key = [f"{fields.onto} averaged by each unit's activity"]
    key += ["white: its window"] * bool(outlines) + [f"beside it: {x.name}" for x in outputs]
    key += [f"{dead_count} of {total} dead"]
    key += [f"the first {most_units} shown"] * (total > most_units)
    finish(ax, title or f"Receptive {'and projective ' * len(outputs)}fields of {where}")
    lines = ["; ".join(key[:2]), "; ".join(key[2:])]
    ax.set_xlabel(plain("\n".join(lines).strip(), None), fontsize="small")
    return ax.figure.figure


def _scaled(fields: Array, sheet: Layer) -> Array:
    """Each field from 0 at the sheet's rest to 1 at its own peak. A dead unit's is blank."""
    fields = np.nan_to_num(fields - off_value(sheet))
    fields = fields - np.minimum(fields.min(axis=(1, 2), keepdims=True), 0)
    return np.asarray(fields / np.maximum(fields.max(axis=(1, 2), keepdims=True), 1e-12))
