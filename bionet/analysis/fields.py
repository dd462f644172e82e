"""Activation-based receptive and projective fields."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bionet.analysis.canvas import (
    ACTIVITY,
    Mosaic,
    axes,
    enlarge,
    finish,
    plain,
    plain_names,
    upright,
)
from bionet.analysis.sources import (
    Array,
    Data,
    Responses,
    Source,
    layer_of,
    responses,
)
from bionet.analysis.units import Pool, columns_of, is_dead, units_of
from bionet.data.patterns import off_value
from bionet.plan import Layer, Plan
from bionet.topology.connectivity import as_grid

_EDGES = ("top", "bottom", "left", "right")
WIDEST_TILE = 256
"""Columns of a drawn field. Each pixel of a wider one shows the peak of several."""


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

    The result is (unit, row, column), and NaN for a unit that is `dead` or `lesioned`. The
    coordinates `top`, `bottom`, `left` and `right` bound the part of the input that forward
    projections bring to the unit: `field[top:bottom, left:right]`.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    pool
        A number, counted row by row, or (row, column). By default the whole layer.
    data, split
        As in `responses`.
    onto
        The layer to average, if not the first input.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.receptive_fields("run.h5", "hidden")
    """
    found = responses(source, data, split, **options)
    chosen, sheet = found.plan.layer(layer), layer_of(found.plan, onto, "input")
    fields = _fields(found, chosen, units_of(chosen, pool), sheet).rename("receptive_field")
    edges = _bounds(found.plan, chosen, sheet)[fields.unit.values].T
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
    """As `receptive_fields`, of the first output's activity: (unit, output) for a row of units.

    Examples
    --------
    >>> analysis.projective_fields("run.h5", "hidden")
    """
    found = responses(source, data, split, **options)
    chosen, sheet = found.plan.layer(layer), layer_of(found.plan, onto, "output")
    fields = _fields(found, chosen, units_of(chosen, pool), sheet).rename("projective_field")
    if len(sheet.shape) == 2:
        return fields
    fields = fields.isel(row=0, drop=True).rename(column="output")
    return fields.assign_coords(output=found.unit_names[sheet.name])


def _fields(found: Responses, layer: Layer, units: Array, sheet: Layer) -> xr.DataArray:
    weights = found.strength(layer)[:, units]
    dead, lesioned = is_dead(found, layer)[units], found.lesioned[layer.name][units]
    sums = weights.T @ found.activity[sheet.name]
    means = sums / np.where(dead | lesioned, np.nan, weights.sum(axis=0, dtype=float))[:, None]
    return xr.DataArray(
        means.reshape(len(units), *as_grid(sheet.shape)),
        {"unit": units, "dead": ("unit", dead), "lesioned": ("unit", lesioned)},
        ["unit", "row", "column"],
        attrs={"layer": layer.name, "onto": sheet.name, "patterns": len(weights)},
    )


def _bounds(plan: Plan, layer: Layer, sheet: Layer) -> Array:
    """For each unit, the `_EDGES` of the part of the sheet that forward projections bring it.

    They are the whole sheet's where none does.
    """
    height, width = as_grid(sheet.shape)
    rows, columns = np.divmod(np.arange(sheet.size), width)
    # With the far edges negated, the box around several boxes is their minimum.
    signs = np.array([1, -1, 1, -1])
    boxes = {x: np.full((x.size, 4), np.inf) for x in plan.layers}
    boxes[sheet][:] = np.stack([rows, rows + 1, columns, columns + 1], axis=1) * signs
    for projection in sorted(plan.projections, key=lambda p: p.receiver.index):
        if projection.direction == "forward":
            wiring = projection.wiring
            is_connected = wiring.connected.any(axis=2, keepdims=True)
            of_blocks = np.where(
                is_connected, boxes[projection.sender][wiring.senders], np.inf
            ).min(axis=1)
            np.minimum.at(boxes[projection.receiver], wiring.receivers, of_blocks[:, None, :])
    found = boxes[layer]
    return np.where(np.isfinite(found), found * signs, [0, height, 0, width]).astype(int)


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
    out, and lesioned ones blank. The first `most_units` are drawn, in their places in the pool or
    so many `across`.
    """
    onto = options.pop("onto", None)
    found = responses(source, data, split, **options)
    chosen, sheet = found.plan.layer(layer), layer_of(found.plan, onto, "input")
    units, (rows, columns) = units_of(chosen, pool), as_grid(sheet.shape)
    shown, lesioned = units[:most_units], int(found.lesioned[chosen.name][units].sum())
    fields = _fields(found, chosen, shown, sheet)
    outputs = [x for x in found.plan.layers if x.role == "output"][:1]
    height = rows * -(-48 // rows)
    width = min(columns, WIDEST_TILE) * max(1, min(height // rows, 72 // columns))
    turned, in_places = found.is_bottom_up, not across and len(chosen.shape) == 2
    tiles = [enlarge(upright(_scaled(fields.values, sheet), turned), height, width)]
    names: list[Any] = []
    for output in outputs:
        ahead = _fields(found, chosen, shown, output)
        names = found.unit_names[output.name] * (len(output.shape) == 1 and output.size <= 12)
        strips = _scaled(ahead.values.reshape(len(ahead), output.shape[0], -1), output)
        strips = upright(strips, turned and len(output.shape) == 2)
        wide = max(height * strips.shape[2] // strips.shape[1], height // 8, strips.shape[2])
        tiles += [np.full((len(ahead), height, 2), np.nan)]
        tiles += [enlarge(strips, height, wide if len(output.shape) == 2 else height // 7)]
    pictures = np.concatenate(tiles, 2)
    pictures[fields.lesioned.values] = np.nan
    mosaic = Mosaic(pictures, across or columns_of(chosen, pool), 6, turned and in_places)
    ax = axes(ax, *mosaic.inches(1.3 if len(fields) > 8 else 1.9))
    mosaic.show(ax, "share of the field's peak", cmap=ACTIVITY, vmin=0, vmax=1)

    outlines, crosses = [], []
    bounds = _bounds(found.plan, chosen, sheet)[shown]
    if turned:
        bounds[:, :2] = rows - bounds[:, [1, 0]]
    states = fields.dead.values, fields.lesioned.values
    for y, x, box, dead, gone in zip(mosaic.tops, mosaic.lefts, bounds, *states, strict=True):
        (top, bottom), (left, right) = y + box[:2] * height / rows, x + box[2:] * width / columns
        if dead:
            crosses += [[(x, y), (x + width, y + height)], [(x + width, y), (x, y + height)]]
        elif not gone and tuple(box) != (0, rows, 0, columns):
            outlines += [[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]]
    ax.add_collection(LineCollection(outlines, colors="white", linewidths=0.9), autolim=False)
    ax.add_collection(LineCollection(crosses, colors="#a9adb5", linewidths=0.8), autolim=False)
    if names and mosaic.rows * len(names) <= 100:
        middles = (np.arange(len(names)) + 0.5) * height / len(names)
        places = np.unique(mosaic.tops)[:, None] + middles
        size = min(8.0, 0.8 * 72 * ax.figure.figure.get_figheight() / (1.2 * places.size))
        ax.set_yticks(places.ravel(), plain_names(names) * mosaic.rows, fontsize=size)
        ax.yaxis.tick_right()
        ax.tick_params(length=0, pad=2)
    where = chosen.name if pool is None else f"{chosen.name}, pool {pool}"
    key = [f"{fields.onto} averaged by each unit's activity"]
    key += ["white: its window"] * bool(outlines) + [f"beside it: {x.name}" for x in outputs]
    key += [f"{is_dead(found, chosen)[units].sum()} of {len(units) - lesioned} dead"]
    key += [f"{lesioned} more lesioned (blank)"] * bool(lesioned)
    key += [f"the first {most_units} shown"] * (len(units) > most_units)
    finish(ax, title or f"Receptive {'and projective ' * len(outputs)}fields of {where}")
    lines = ["; ".join(key[:2]), "; ".join(key[2:])]
    ax.set_xlabel(plain("\n".join(lines).strip(), None), fontsize="small")
    return ax.figure.figure


def _scaled(fields: Array, sheet: Layer) -> Array:
    """Each field from 0 at the sheet's rest to 1 at its own peak. A dead unit's is blank."""
    fields = np.nan_to_num(fields - off_value(sheet))
    fields = fields - np.minimum(fields.min(axis=(1, 2), keepdims=True), 0)
    if (columns := fields.shape[2]) > WIDEST_TILE:
        fields = np.maximum.reduceat(fields, np.arange(WIDEST_TILE) * columns // WIDEST_TILE, 2)
    return np.asarray(fields / np.maximum(fields.max(axis=(1, 2), keepdims=True), 1e-12))
