"""A study's figures of many networks. Those of single ones are in `portraits`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import figure
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bionet.analysis.canvas import GREY, colour, epoch_axis, finish, legend, plain
from bionet.errors import BionetError
from bionet.experiments.studies import portraits
from bionet.experiments.studies.description import Figure
from bionet.experiments.studies.portraits import panels
from bionet.experiments.studies.regression import regress
from bionet.experiments.studies.results import WRITER, Array, Measured, finite_mean, is_percent
from bionet.experiments.studies.tables import Names, Rows, title_of
from bionet.measures import intervals


def _outcomes(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """Measured figures with their intervals, and published ones beside them."""
    measures = described.measures or ["success", "epochs"]
    drawn, (line,) = panels(1, len(measures), 4.4, 0.9 + 0.32 * len(rows), sharey=True)
    marks = {}
    for ax, measure in zip(line, measures, strict=True):
        for place, row in enumerate(rows):
            found = row.estimate(measure)
            ax.plot([found.low, found.high], [place, place], color=colour(0))
            (marks["measured, with 95 %"],) = ax.plot(
                found.value, place, "o", color=colour(0), ms=5
            )
            if (theirs := row.published(measure)) is not None:
                (marks["published"],) = ax.plot(theirs, place, "D", color=colour(1), mfc="none")
        if measure == "epochs" and ax.dataLim.x1 > 0:
            ax.set_xscale("log")
        ax.grid(axis="y", color="0.9")
        finish(ax, x=_mean_title(measure, names))
    line[0].set_yticks(range(len(rows)), [plain(row.label, 40) for row in rows])
    line[0].set_ylim(len(rows) - 0.5, -0.5)
    legend(line[-1], marks.items())
    return drawn


def _mean_title(measure: str, names: Names) -> str:
    return "mean epochs to succeed" if measure == "epochs" else title_of(measure, names)


def _cell_means(row: Measured, measure: str) -> Array:
    values = row.values(measure)
    if measure == "epochs":
        values = np.where(row.column("success") > 0, values, np.nan)
    return finite_mean(values, 1)


def _map(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """A map of a measure over two settings, the first upward. A star marks the best cell."""
    measures = described.measures or ["success", "epochs"]
    drawn, grid = panels(len(rows), len(measures), 5.2, 3.5)
    for column, measure in zip(grid.T, measures, strict=True):
        means = [_cell_means(row, measure) for row in rows]
        known = np.concatenate([each[np.isfinite(each)] for each in means])
        scale = Normalize(0, 100) if is_percent(measure) else Normalize()
        if len(known) and not is_percent(measure):
            kind = LogNorm if measure == "epochs" and known.min() > 0 else Normalize
            scale = kind(known.min(), known.max())
        for ax, row, values in zip(column, rows, means, strict=True):
            if len(keys := list(row.grid[0])) != 2:
                raise BionetError(f"a map needs two varied settings; {row.label} has {len(keys)}")
            up, across = ([*dict.fromkeys(_tick(cell[key]) for cell in row.grid)] for key in keys)
            if len(up) * len(across) != len(values):
                raise BionetError(f"a map needs distinct values, and {row.label} repeats some")
            image = ax.imshow(
                values.reshape(len(up), -1),
                cmap="viridis" if is_percent(measure) else "magma_r",
                norm=scale,
                origin="lower",
                aspect="auto",
            )
            ax.set_facecolor("0.85")
            for axis, ticks in (ax.yaxis, up), (ax.xaxis, across):
                step = -(-len(ticks) // 10)
                step += step > 1 and step % 2  # rates in half decades then get round labels
                axis.set_ticks(range(0, len(ticks), step), ticks[::step], fontsize="small")
            title = f"{row.label}: {_mean_title(measure, names)}"
            if measure.endswith(("success", "accuracy")) and np.isfinite(values).any():
                best = row.best_cell(measure)
                ax.plot(*divmod(best, len(across))[::-1], "*", color="red", mec="white", ms=11)
                title += f" (★ {values[best]:.1f})"
            finish(ax, title, *(names.get(key, key) for key in reversed(keys)))
            bar = drawn.colorbar(image, ax=ax, pad=0.02, format="{x:,g}")
            if isinstance(scale, LogNorm):
                bar.locator = LogLocator(subs=(1, 2, 5))
            bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return drawn


def _tick(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return plain(value)


def _timeline(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """Means with their 95 % bands. A network that has stopped keeps its last values."""
    measures = described.measures
    across = min(len(measures), 2)
    drawn, grid = panels(-(-len(measures) // across), across, 6.6 - 1.0 * across, 3.3)
    for ax, measure in zip(grid.flat, measures, strict=False):
        lines = []
        for place, row in enumerate(rows):
            epochs, values = row.timeline(measure)
            by_writer = WRITER in row.grid[0]
            samples = finite_mean(values, 1 if by_writer else 0)
            found = [intervals.mean(each[np.isfinite(each)])[:3] for each in samples.T]
            mean, low, high = (np.clip(found, 0, 100) if is_percent(measure) else np.array(found)).T
            lines.append((row.label, ax.plot(epochs, mean, color=colour(place))[0]))
            ax.fill_between(epochs, low, high, color=colour(place), alpha=0.2, linewidth=0)
        epoch_axis(ax, ax.dataLim.x1)
        if ax.dataLim.y1 > 30 * ax.dataLim.y0 > 0 and measure == "matrix_weight":
            ax.set_yscale("log")
        if is_percent(measure):
            ax.set_ylim(0, None if measure.endswith("error") else 101)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _short(x)))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.grid(color="0.92")
        finish(ax, x="epoch", y=title_of(measure, names))
    for ax in grid.flat[len(measures) :]:
        ax.set_visible(False)
    legend(grid[0, -1], lines)
    return drawn


def _short(epoch: float) -> str:
    return f"{epoch / 1000:g}k" if epoch >= 1000 else f"{epoch:g}"


def _regression(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """Each coefficient times its predictor's standard deviation, so that they can be compared."""
    found, spreads, explained = regress(rows, described.measures)
    _, ((ax,),) = panels(1, 1, 7, 1.2 + 0.36 * len(spreads))
    marks = {}
    for place, (name, spread) in enumerate(spreads.items()):
        value, low, high = (spread * each for each in found[name][:3])
        ax.plot([low, high], [place, place], color=colour(0))
        (marks["measured, with 95 %"],) = ax.plot(value, place, "o", color=colour(0), ms=5)
        if name in described.published:
            theirs = spread * np.mean(described.published[name])
            (marks["published"],) = ax.plot(theirs, place, "D", color=colour(1), mfc="none")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    ax.set_yticks(range(len(spreads)), [plain(names.get(name, name)) for name in spreads])
    ax.set_ylim(len(spreads) - 0.5, -0.5)
    legend(ax, marks.items())
    outcome = names.get(described.measures[0], described.measures[0])
    return finish(ax, f"R² = {explained:.3f}", f"change in {outcome} for one standard deviation")


_MAKERS: dict[str, Callable[[Figure, Rows, Names], figure.Figure]] = {
    "outcomes": _outcomes,
    "map": _map,
    "timeline": _timeline,
    "regression": _regression,
    "paths": portraits.paths,
    "matches": portraits.matches,
    "fields": portraits.fields,
    "backward": portraits.backward,
}


def make_figure(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    return _MAKERS[described.kind](described, rows, names)
