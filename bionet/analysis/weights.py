"""The weights themselves: on the sheets that they come from, and against their feedback."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bionet.analysis.canvas import (
    ACTIVITY,
    SIGNED,
    Mosaic,
    axes,
    curves,
    finish,
    name_ticks,
    upright,
)
from bionet.analysis.sources import Array, Network, is_bottom_up, opened, unit_names, weights_of
from bionet.analysis.units import Pool, columns_of, units_of
from bionet.errors import BionetError
from bionet.plan import Projection, Weights
from bionet.recording import Recording
from bionet.recording.reader import Epoch
from bionet.topology.connectivity import as_grid


def weight_sheets(
    source: Network,
    sender: str,
    receiver: str,
    pool: Pool = None,
    *,
    epoch: Epoch = None,
    name: str | None = None,
) -> xr.DataArray:
    """Each receiver's weights on the sending sheet: (unit, row, column), NaN if unconnected.

    A connection that was lesioned at that epoch is 0.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    pool
        A number, counted row by row, or (row, column). By default the whole layer.
    epoch
        Whose weights, as in `responses`.
    name
        The edge's, where several join these layers.

    Examples
    --------
    >>> analysis.weight_sheets("run.h5", "input", "hidden")
    """
    source = opened(source)
    projection = source.plan.projection(sender, receiver, name)
    return _sheets(projection, weights_of(source, epoch), units_of(projection.receiver, pool))


def _sheets(projection: Projection, weights: Weights, units: Array) -> xr.DataArray:
    wiring, blocks = projection.wiring, weights[projection.key].astype(float)
    blocks[wiring.holes] = np.nan
    places = np.full(projection.receiver.size, -1)
    places[units] = np.arange(len(units))
    block, column = np.nonzero(places[wiring.receivers] >= 0)
    sheets = np.full((len(units), projection.sender.size), np.nan)
    rows = places[wiring.receivers[block, column]]
    sheets[rows[:, None], wiring.senders[block]] = blocks[block, :, column]
    height, width = as_grid(projection.sender.shape)
    coords = {"unit": units, "row": np.arange(height), "column": np.arange(width)}
    return xr.DataArray(sheets.reshape(-1, height, width), coords, list(coords), "weight")


def plot_weight_sheets(
    source: Network,
    sender: str,
    receiver: str,
    pool: Pool = None,
    *,
    ax: Axes | None = None,
    most_units: int = 1024,
    epoch: Epoch = None,
    name: str | None = None,
) -> Figure:
    """The first `most_units` of the `weight_sheets`, cropped to the senders that reach them."""
    source = opened(source)
    projection = source.plan.projection(sender, receiver, name)
    units = units_of(projection.receiver, pool)
    sheets = _sheets(projection, weights_of(source, epoch), units[:most_units])
    sheets = sheets.dropna("row", how="all").dropna("column", how="all")
    images = sheets.values
    if not images.size:
        raise BionetError(f"{sender} reaches no unit of this pool")
    limits, largest = projection.synapse.limits, float(np.nanmax(np.abs(images))) or 1.0
    low, high = (limits[0], largest) if limits else (-largest, largest)
    colours = {"cmap": ACTIVITY if limits else SIGNED, "vmin": low, "vmax": high}
    title = projection.title + ("" if pool is None else f", pool {pool}")
    title += f": the first {most_units} of {len(units):,} units" * (len(units) > most_units)
    names = unit_names(source, projection.receiver)
    if len(projection.sender.shape) == 1:
        ax = axes(ax, 5.0, 3.2)
        image = ax.imshow(images[:, 0], aspect="auto", origin="upper", **colours)  # type: ignore[arg-type]
        ax.figure.colorbar(image, ax=ax, label="weight")
        name_ticks(ax.xaxis, list(sheets.column.values))
        name_ticks(ax.yaxis, [names[unit] for unit in sheets.unit.values])
        return finish(ax, title, f"unit of {sender}", f"unit of {receiver}")
    named = len(projection.receiver.shape) == 1 and len(units) <= 20
    gap = max(9, images.shape[1] // 3) * named
    turned, across = is_bottom_up(source), columns_of(projection.receiver, pool)
    mosaic = Mosaic(upright(images, turned), across, gap, turned and bool(across))
    mosaic.show(ax := axes(ax, *mosaic.inches(0.6 + 0.3 * named, 6)), "weight", **colours)
    if named:
        mosaic.name(ax, [names[unit] for unit in sheets.unit.values])
    return finish(ax, title)


def weight_symmetry(source: Network) -> pd.DataFrame:
    """The correlation of each forward projection's weights with its feedback's, by sampled epoch.

    At 1 feedback is the transpose, up to a scale and an offset. A simulation gives one row.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.

    Examples
    --------
    >>> analysis.weight_symmetry("run.h5")
    """
    source = opened(source)
    upward = [p for p in source.plan.projections if p.sender.index < p.receiver.index]
    pairs = [(p, back) for p in upward if (back := p.opposite(source.plan.projections))]
    if not pairs:
        raise BionetError("symmetry needs a projection that has feedback")
    rows: dict[int, list[float]] = {}
    for epoch in source.weight_epochs if isinstance(source, Recording) else [None]:
        weights = weights_of(source, epoch)
        rows[source.epoch if epoch is None else epoch] = [
            _correlation(p, weights[p.key], back, weights[back.key]) for p, back in pairs
        ]
    table = pd.DataFrame.from_dict(rows, "index", columns=[p.title for p, _ in pairs])
    return table.rename_axis(index="epoch", columns="projection")


def _correlation(forward: Projection, ahead: Array, feedback: Projection, back: Array) -> float:
    if forward.partner == feedback.index:
        one, other = ahead.ravel(), back.swapaxes(1, 2).ravel()
    else:
        senders, receivers, one = forward.wiring.connections(ahead)
        receivers_back, senders_back, other = feedback.wiring.connections(back)
        size = forward.receiver.size
        pairs = senders * size + receivers, senders_back * size + receivers_back
        _, there, back = np.intersect1d(*pairs, assume_unique=True, return_indices=True)
        one, other = one[there], other[back]
    if len(one) < 2 or not np.isfinite([one, other]).all() or not (np.ptp(one) and np.ptp(other)):
        return np.nan
    return float(np.corrcoef(one, other)[0, 1])


def plot_weight_symmetry(source: Network, *, ax: Axes | None = None) -> Figure:
    """The `weight_symmetry` of each projection through training."""
    table, ax = weight_symmetry(source), axes(ax)
    curves(ax, table)
    ax.set_ylim(np.nanmin([0, *table.min()]) - 0.04, 1.04)
    return finish(ax, "", "epoch", "correlation with feedback")
