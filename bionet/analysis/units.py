"""How each unit responds: its selectivity, whether it is dead, and its layer's sparseness."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bionet.analysis.canvas import (
    ACTIVITY,
    Mosaic,
    axes,
    colour,
    finish,
    legend,
    name_ticks,
    whole_ticks,
)
from bionet.analysis.sources import Array, Data, Source, layer_of, responses
from bionet.errors import BionetError
from bionet.plan import Layer
from bionet.topology.connectivity import as_grid

SILENT = 0.1
"""Of a unit's range. At or below this, a point neuron sends nothing."""

Pool = int | tuple[int, int] | None


def units_of(layer: Layer, pool: Pool) -> Array:
    """A pool is a number, row by row from the top left, or (row, column). None is the layer."""
    if pool is None:
        return np.arange(layer.size)
    grid = layer.pool_units.reshape(*layer.pools, -1)
    try:
        row, column = divmod(pool, layer.pools[1]) if isinstance(pool, int | np.integer) else pool
        return np.asarray(grid[row, column])
    except (IndexError, TypeError, ValueError):
        raise BionetError(
            f"{layer.name} has no pool {pool!r}. Its {layer.pools[0]}×{layer.pools[1]} pools are "
            f"numbered 0 to {layer.pool_count - 1}, row by row."
        ) from None


def columns_of(layer: Layer, pool: Pool) -> int | None:
    """How many units wide a pool or the layer is, if it is a sheet."""
    across = 1 if pool is None else layer.pools[1]
    return layer.shape[1] // across if len(layer.shape) == 2 else None


def selectivity(
    source: Source,
    layer: str | None = None,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    **options: Any,
) -> xr.DataArray:
    """How much each unit favours one class: 0 for none, 1 for that alone, NaN if it is dead.

    It is (best − rest) / (best + rest), of the unit's mean activity for its `preferred` class and
    the mean of that for the other classes. The options are those of `responses`.
    """
    found = responses(source, data, split, **options)
    chosen = layer_of(found.plan, layer, "hidden")
    units = units_of(chosen, pool)
    strength = found.strength(chosen)[:, units]
    means = pd.DataFrame(strength, dtype=float).groupby(found.classes).mean()
    if len(means) < 2:
        raise BionetError("selectivity needs patterns of at least two classes")
    best, dead = means.max().to_numpy(), strength.max(axis=0) <= SILENT
    rest = (means.sum().to_numpy() - best) / (len(means) - 1)
    index = (best - rest) / np.where(dead, np.nan, best + rest)
    preferred = np.where(dead, "", means.index.to_numpy(str)[means.to_numpy().argmax(axis=0)])
    coords = {"unit": units, "preferred": ("unit", preferred)}
    return xr.DataArray(index, coords, ["unit"], "selectivity", {"layer": chosen.name})


def dead_units(
    source: Source,
    layer: str | None = None,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    **options: Any,
) -> xr.DataArray:
    """Whether each unit stays within the lowest tenth of its range for every pattern."""
    found = responses(source, data, split, **options)
    chosen = layer_of(found.plan, layer, "hidden")
    units = units_of(chosen, pool)
    dead = found.strength(chosen).max(axis=0)[units] <= SILENT
    return xr.DataArray(dead, {"unit": units}, ["unit"], "dead", {"layer": chosen.name})


def sparseness(
    source: Source, data: Data = None, split: str | None = "train", **options: Any
) -> pd.DataFrame:
    """A row for each layer, with its share of `active` units and its count of `dead` ones.

    `population` is (1 − mean(a)² / mean(a²)) / (1 − 1/n) across the n units, averaged over the
    patterns: 0 if all are equally active and 1 if one alone is. `lifetime` is the same across
    the patterns, averaged over the units that are not dead.
    """
    found, rows = responses(source, data, split, **options), {}
    for layer in found.plan.layers:
        strength = found.strength(layer)
        on = strength > SILENT
        rows[layer.name] = {
            "units": layer.size,
            "dead": int((~on.any(axis=0)).sum()),
            "active": float(on.mean()),
            "population": _sparseness(strength[on.any(axis=1)]),
            "lifetime": _sparseness(strength[:, on.any(axis=0)].T),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("layer")


def _sparseness(rows: Array) -> float:
    if not len(rows) or (count := rows.shape[1]) < 2:
        return np.nan
    spread = rows.mean(axis=1, dtype=float) ** 2 / (rows**2).mean(axis=1, dtype=float)
    return float((1 - spread.mean()) / (1 - 1 / count))


def plot_selectivity(source: Source, *args: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """A histogram of `selectivity`, whose arguments it takes."""
    index, ax = selectivity(source, *args, **options), axes(ax)
    live = index.dropna("unit").values
    ax.hist(np.clip(live, 0, 1), np.linspace(0, 1, 21).tolist(), color=colour(0), rwidth=0.92)
    ax.yaxis.set_major_locator(whole_ticks())
    title = f"{index.layer}: {len(live)} live units, {index.size - len(live)} dead"
    return finish(ax, title, "class selectivity", "units")


def plot_dead_units(
    source: Source, layer: str | None = None, *, ax: Axes | None = None, **options: Any
) -> Figure:
    """Each unit's greatest activity on the layer's sheet, with a cross on the dead ones."""
    found = responses(source, **options)
    chosen = layer_of(found.plan, layer, "hidden")
    peaks = found.strength(chosen).max(axis=0).reshape(1, *as_grid(chosen.shape))
    mosaic, (rows, columns) = Mosaic(peaks), np.nonzero(peaks[0] <= SILENT)
    mosaic.show(ax := axes(ax), "greatest activity", cmap=ACTIVITY, vmin=0, vmax=1)
    ax.plot((columns + 0.5) * mosaic.zoom, (rows + 0.5) * mosaic.zoom, "wx", markersize=4)
    return finish(ax, f"{chosen.name}: {len(rows)} of {chosen.size} units are dead (×)")


def plot_sparseness(source: Source, *args: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """Bars of `sparseness`, whose arguments it takes."""
    table, ax = sparseness(source, *args, **options), axes(ax)
    shares = {
        "active units": table.active,
        "dead units": table.dead / table.units,
        "population\nsparseness": table.population,
        "lifetime\nsparseness": table.lifetime,
    }
    places = np.arange(len(table))
    bars = [
        (name, ax.bar(places + 0.2 * i - 0.3, values, 0.19, color=colour(i)))
        for i, (name, values) in enumerate(shares.items())
    ]
    legend(ax, bars)
    name_ticks(ax.xaxis, list(table.index))
    ax.set_ylim(0, 1)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return finish(ax, "Sparseness")
