"""Plots of a sweep: success by setting, the time that it takes, and measures through training."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bionet.analysis.canvas import (
    GREY,
    axes,
    colour,
    curves,
    epoch_axis,
    finish,
    legend,
    name_ticks,
    plain,
)
from bionet.analysis.performance import measure_axis
from bionet.errors import RecordingError
from bionet.recording.sweep import SweepRecording

Swept = SweepRecording | str | PathLike[str]


def as_sweep(source: Swept) -> SweepRecording:
    return source if isinstance(source, SweepRecording) else SweepRecording(source)


def worded(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def varied(sweep: SweepRecording) -> list[str]:
    """The settings that are not the same in every cell."""
    keys = dict.fromkeys(key for cell in sweep.settings for key in cell)
    return [key for key in keys if len({repr(cell.get(key)) for cell in sweep.settings}) > 1]


def cell_names(sweep: SweepRecording) -> list[str]:
    keys = varied(sweep)
    names = [", ".join(worded(cell.get(key, "-")) for key in keys) for cell in sweep.settings]
    if not keys or len(set(names)) < len(names):
        return [f"cell {place}" for place in range(len(names))]
    return names


def _levels(settings: list[Mapping[str, Any]], key: str) -> Any:
    return pd.factorize(np.array([worded(cell.get(key, "-")) for cell in settings]))


def plot_success(source: Swept, *, ax: Axes | None = None) -> Figure:
    """Each cell's share of networks that solved the task, with its 95 % interval.

    A grid over two settings with more than 12 cells is drawn as a map.
    """
    sweep = as_sweep(source)
    keys, cells = varied(sweep), sweep.cells
    rates = cells.success_rate.to_numpy(float)
    if len(keys) == 2 and len(cells) > 12:
        (rows, down), (columns, across) = (_levels(list(sweep.settings), key) for key in keys)
        if len(set(zip(rows, columns, strict=True))) == len(cells):
            grid, ax = np.full((len(down), len(across)), np.nan), axes(ax, 6.0, 4.6)
            grid[rows, columns] = rates
            image = ax.imshow(grid, cmap="viridis", vmin=0, vmax=1, origin="lower", aspect="auto")
            ax.figure.colorbar(image, ax=ax, label="solved", format=PercentFormatter(1))
            name_ticks(ax.xaxis, list(across))
            name_ticks(ax.yaxis, list(down))
            return finish(ax, "", keys[1], keys[0])
    errors, ax = np.abs(cells[["low", "high"]].to_numpy(float).T - rates), axes(ax)
    ax.errorbar(range(len(cells)), rates, errors, fmt="o", color=colour(0), capsize=3)
    name_ticks(ax.xaxis, cell_names(sweep))
    ax.set_xlim(-0.5, len(cells) - 0.5)
    measure_axis(ax, "success")
    return finish(ax, "", ", ".join(keys[:3]) + ", …" * (len(keys) > 3), "solved")


def solved_by_epoch(source: Swept) -> pd.DataFrame:
    """The share of each cell's networks that have solved the task by each epoch, up to its cap.

    Parameters
    ----------
    source
        A sweep's recording or its path.

    Examples
    --------
    >>> analysis.solved_by_epoch("sweep.h5")
    """
    sweep = as_sweep(source)
    cell, success, epochs = (sweep.column(name) for name in ("cell", "success", "epochs"))
    caps = sweep.design["caps"]
    steps = np.unique(np.r_[0, caps, np.geomspace(1, max(*caps, 1), 400).round()]).astype(int)
    starts, shares = np.searchsorted(cell, np.arange(1, len(caps))), {}
    for name, cap, needed in zip(
        cell_names(sweep), caps, np.split(np.where(success, epochs, np.inf), starts), strict=True
    ):
        solved = np.searchsorted(np.sort(needed), steps, "right") / (len(needed) or np.nan)
        shares[name] = np.where(steps <= cap, solved, np.nan)
    return pd.DataFrame(shares, pd.Index(steps, name="epoch")).rename_axis(columns="cell")


def plot_solved_by_epoch(source: Swept, *, ax: Axes | None = None) -> Figure:
    """`solved_by_epoch`, a line a cell. Networks that fail keep a line under 100 %."""
    table, ax = solved_by_epoch(source), axes(ax)
    few, lines = table.shape[1] <= 10, []
    for place, (name, share) in enumerate(table.items()):
        ink = colour(place) if few else (GREY, 0.4)
        lines.append((name, ax.plot(share, drawstyle="steps-post", color=ink)[0]))
    legend(ax, lines if few else ())
    _title_legend(ax, source)
    epoch_axis(ax, table.index.max())
    measure_axis(ax, "success")
    return finish(ax, "", "epoch", "solved by then")


def timeline(source: Swept, measure: str = "train_accuracy") -> pd.DataFrame:
    """The mean of a measure over each cell's networks, at the epochs of the sweep's timeline.

    Parameters
    ----------
    source
        A sweep's recording or its path.
    measure
        A column of `SweepRecording.timeline`.

    Examples
    --------
    >>> analysis.timeline("sweep.h5", "train_rmse")
    """
    sweep = as_sweep(source)
    if "timeline" not in sweep.store:
        raise RecordingError(f"{sweep.path} has no timeline. Ask for one with --timeline.")
    rows = pd.DataFrame({x: sweep.column(x, "timeline") for x in ("cell", "epoch", measure)})
    means = rows.pivot_table(measure, "epoch", "cell", dropna=False)
    return means.rename(columns=dict(enumerate(cell_names(sweep))))


def plot_timeline(
    source: Swept, measure: str = "train_accuracy", *, ax: Axes | None = None
) -> Figure:
    """The `timeline`, a line a cell."""
    curves(ax := axes(ax), timeline(source, measure))
    _title_legend(ax, source)
    return finish(ax, "", "epoch", measure_axis(ax, measure))


def _title_legend(ax: Axes, source: Swept) -> None:
    if key := ax.get_legend():
        key.set_title(",\n".join(plain(name, 60) for name in varied(as_sweep(source))[:3]))
        key.get_title().set_fontsize("small")
