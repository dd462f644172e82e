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
    upright,
    whole_ticks,
)
from bionet.analysis.sources import Array, Data, Responses, Source, layer_of, responses
from bionet.errors import BionetError
from bionet.plan import Layer
from bionet.topology.connectivity import as_grid

SILENT = 0.1
"""The share of its range up to which a unit counts as silent.

A point neuron sends nothing there.
"""

Pool = int | tuple[int, int] | None


def units_of(layer: Layer, pool: Pool) -> Array:
    """The units of a pool, given by its number or as (row, column). None means the whole layer."""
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


def is_dead(found: Responses, layer: Layer) -> Array:
    """Whether each unit is silent for every pattern, though it is not lesioned."""
    return np.asarray((found.strength(layer).max(axis=0) <= SILENT) & ~found.lesioned[layer.name])


def selectivity(
    source: Source,
    layer: str | None = None,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    **options: Any,
) -> xr.DataArray:
    """How much each unit favours one class: 0 for none, 1 for that alone.

    It is (best − rest) / (best + rest), of the unit's mean activity for its `preferred` class and
    the mean of that for the other classes. It is NaN for a unit that is dead or `lesioned`.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    layer
        By default the first hidden layer.
    pool
        A number, counted row by row, or (row, column). By default the whole layer.
    data, split
        As in `responses`.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.selectivity("run.h5", "hidden")
    """
    found = responses(source, data, split, **options)
    chosen = layer_of(found.plan, layer, "hidden")
    units = units_of(chosen, pool)
    strength = found.strength(chosen)[:, units]
    means = pd.DataFrame(strength, dtype=float).groupby(found.classes).mean()
    if len(means) < 2:
        raise BionetError("selectivity needs patterns of at least two classes")
    best, lesioned = means.max().to_numpy(), found.lesioned[chosen.name][units]
    silent = is_dead(found, chosen)[units] | lesioned
    rest = (means.sum().to_numpy() - best) / (len(means) - 1)
    index = (best - rest) / np.where(silent, np.nan, best + rest)
    preferred = np.where(silent, "", means.index.to_numpy(str)[means.to_numpy().argmax(axis=0)])
    coords = {"unit": units, "preferred": ("unit", preferred), "lesioned": ("unit", lesioned)}
    return xr.DataArray(index, coords, ["unit"], "selectivity", {"layer": chosen.name})


def dead_units(
    source: Source,
    layer: str | None = None,
    pool: Pool = None,
    data: Data = None,
    split: str | None = "train",
    **options: Any,
) -> xr.DataArray:
    """Whether each unit stays within the lowest tenth of its range for every pattern.

    A unit that is `lesioned` is not dead.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    layer
        By default the first hidden layer.
    pool
        A number, counted row by row, or (row, column). By default the whole layer.
    data, split
        As in `responses`.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.dead_units("run.h5", "hidden")
    """
    found = responses(source, data, split, **options)
    chosen = layer_of(found.plan, layer, "hidden")
    units = units_of(chosen, pool)
    coords = {"unit": units, "lesioned": ("unit", found.lesioned[chosen.name][units])}
    return xr.DataArray(
        is_dead(found, chosen)[units], coords, ["unit"], "dead", {"layer": chosen.name}
    )


def sparseness(
    source: Source, data: Data = None, split: str | None = "train", **options: Any
) -> pd.DataFrame:
    """A row for each layer, with its share of `active` units and its count of `dead` ones.

    `population` is (1 − mean(a)² / mean(a²)) / (1 − 1/n) across the n units, averaged over the
    patterns: 0 if all are equally active and 1 if one alone is. `lifetime` is the same across
    the patterns, averaged over the units that are not dead. Units that are `lesioned` are counted
    apart, and left out of the rest.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    data, split
        As in `responses`.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.sparseness("run.h5")
    """
    found, rows = responses(source, data, split, **options), {}
    for layer in found.plan.layers:
        lesioned = found.lesioned[layer.name]
        strength = found.strength(layer)[:, ~lesioned]
        on = strength > SILENT
        rows[layer.name] = {
            "units": layer.size,
            "dead": int((~on.any(axis=0)).sum()),
            "active": float(on.mean()) if on.size else np.nan,
            "population": _sparseness(strength[on.any(axis=1)]),
            "lifetime": _sparseness(strength[:, on.any(axis=0)].T),
            "lesioned": int(lesioned.sum()),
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
    lesioned = int(index.lesioned.sum())
    title = f"{index.layer}: {len(live)} live units, {index.size - len(live) - lesioned} dead"
    title += f", {lesioned} lesioned" * bool(lesioned)
    return finish(ax, title, "class selectivity", "units")


def plot_dead_units(
    source: Source, layer: str | None = None, *, ax: Axes | None = None, **options: Any
) -> Figure:
    """Each unit's greatest activity on the layer's sheet. Dead ones are crossed, lesioned blank."""
    found = responses(source, **options)
    chosen = layer_of(found.plan, layer, "hidden")
    lesioned, grid = found.lesioned[chosen.name], as_grid(chosen.shape)
    peaks = np.where(lesioned, np.nan, found.strength(chosen).max(axis=0)).reshape(1, *grid)
    mosaic = Mosaic(upright(peaks, found.is_bottom_up))
    rows, columns = np.nonzero(upright(is_dead(found, chosen).reshape(grid), found.is_bottom_up))
    mosaic.show(ax := axes(ax), "greatest activity", cmap=ACTIVITY, vmin=0, vmax=1)
    ax.plot((columns + 0.5) * mosaic.zoom, (rows + 0.5) * mosaic.zoom, "wx", markersize=4)
    title = f"{chosen.name}: {len(rows)} of {(~lesioned).sum()} units are dead (×)"
    return finish(ax, title + f"\n{lesioned.sum()} more lesioned (blank)" * bool(lesioned.any()))


def plot_sparseness(source: Source, *args: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """Bars of `sparseness`, whose arguments it takes."""
    table, ax = sparseness(source, *args, **options), axes(ax)
    shares = {
        "active units": table.active,
        "dead units": table.dead / (table.units - table.lesioned),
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
