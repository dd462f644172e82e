"""A study's figures of single networks. They show the first replicates, never the best ones."""

from typing import Any

import numpy as np
from matplotlib import figure
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bionet import analysis
from bionet.analysis.canvas import SIGNED, Mosaic, Picture, finish, plain, upright
from bionet.experiments.studies.description import Figure
from bionet.experiments.studies.tables import Names, Rows
from bionet.simulation import Simulation

EXAMPLES = 4
"""How many successes, and how many failures, are drawn."""


def panels(
    rows: int, columns: int, width: float, height: float, **options: Any
) -> tuple[figure.Figure, Any]:
    """A figure with a grid of axes, each so many inches in size."""
    drawn = Picture((width * columns, height * rows), layout="constrained")
    grid = drawn.subplots(rows, columns, squeeze=False, **options)
    for ax in grid.flat:
        ax.spines[["top", "right"]].set_visible(False)
    return drawn, grid


def paths(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """The hidden activities of each row's first failures, and below them its first successes."""
    drawn, grid = panels(2 * len(rows), EXAMPLES, 2.9, 3.1)
    kinds = [(row, solved) for row in rows for solved in (False, True)]
    for line, (row, solved) in zip(grid, kinds, strict=True):
        chosen = np.flatnonzero((row.column("success")[0] > 0) == solved)[:EXAMPLES]
        for ax in line[len(chosen) :]:
            ax.set_axis_off()
        for ax, replicate in zip(line, chosen.tolist(), strict=False):
            if row.column("diverged")[0, replicate]:
                finish(ax, f"{row.label} {replicate}: diverged")
                continue
            with row.recording(replicate) as recorded:
                analysis.plot_hidden_paths(recorded, described.layer, ax=ax)
                outcome = f"{'solved' if solved else 'unsolved'} at epoch {recorded.epoch:,}"
            if shown := ax.get_legend():
                shown.remove()
            ax.set_title(
                plain(f"{row.label}, replicate {replicate}\n{outcome}", None), size="medium"
            )
    return drawn


def matches(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """Each pattern's target and answer, in each direction (Csiba 2014, figure 6)."""
    drawn, grid = panels(len(rows), max(len(row.plan.readouts) for row in rows), 3.9, 4.2)
    for line, row in zip(grid, rows, strict=True):
        for ax in line[len(row.plan.readouts) :]:
            ax.set_axis_off()
        with row.recording() as recorded:
            network = Simulation.from_recording(recorded)
        patterns = network.load_data(row.data).splits["train"]
        for ax, readout in zip(line, row.plan.readouts, strict=False):
            layer = readout.layers[0]
            answers = network.predict(patterns, phase=readout.phase.name)[layer.name]
            on = answers.reshape(len(patterns), -1) > layer.unit.midpoint
            wanted = patterns.arrays[layer.name] > layer.unit.midpoint
            shades = np.where(on & wanted, 2, on | wanted)
            colours = ListedColormap(["white", "0.72", "black"])
            ax.pcolormesh(shades, cmap=colours, vmin=0, vmax=2, edgecolors="0.85", linewidth=0.5)
            ax.plot(*(0.5 + each for each in np.nonzero(on & ~wanted)[::-1]), "kx")
            ax.set(xticks=[], yticks=[], ylim=(len(patterns), 0), frame_on=False)
            right = f"{(on == wanted).all(axis=1).sum()} of {len(patterns)} right"
            finish(
                ax, f"{row.label}, {readout.phase.name}: {right}", f"{layer.name} unit", "pattern"
            )
    cross = Line2D([], [], color="black", marker="x", linestyle="none")
    keys: Any = [Patch(color="black"), Patch(color="0.72"), (Patch(color="0.72"), cross)]
    meanings = ["target and answer", "target alone", "answer alone"]
    drawn.legend(keys, meanings, loc="outside lower center", ncols=3, frameon=False)
    return drawn


def fields(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    drawn, grid = panels(len(rows), 1, 11.2, 9.3)
    for (ax,), row in zip(grid, rows, strict=True):
        with row.recording() as recorded:
            layer = str(described.layer)
            analysis.plot_fields(recorded, layer, described.pool, row.data, ax=ax)
        ax.set_title(f"{plain(row.label, None)}. {ax.get_title()}", size="medium")
    return drawn


def backward(described: Figure, rows: Rows, names: Names) -> figure.Figure:
    """Backward images.

    A second panel removes the last pattern, which online learning leaves in all.
    """
    drawn, grid = panels(len(rows), 2, 6.4, 3.0)
    for (ax, beside), row in zip(grid, rows, strict=True):
        with row.recording() as recorded:
            analysis.plot_backward_images(recorded, ax=ax)
            images = analysis.backward_images(recorded)
        own = upright(images.values - images.values.mean(axis=0), images.is_bottom_up)
        most = float(np.abs(own).max()) or 1.0
        mosaic = Mosaic(own, None if len(own) > 10 else min(len(own), 5), gap=9)
        mosaic.show(beside, "difference", cmap=SIGNED, vmin=-most, vmax=most)
        mosaic.name(beside, images.output.values)
        finish(beside, "each, less the mean of them all")
        ax.set_title(f"{plain(row.label, None)}: {ax.get_title()}", size="medium")
    return drawn
