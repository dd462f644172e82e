"""How well a network does: through training, and class by class."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bionet.analysis.canvas import GREY, axes, colour, epoch_axis, finish, legend, name_ticks
from bionet.analysis.sources import Data, Network, Recorded, layer_of, opened, responses, unit_names
from bionet.errors import BionetError, RecordingError, suggest
from bionet.measures.score_names import TITLES
from bionet.recording import Recording, as_recording
from bionet.simulation import Simulation

NO_WINNER = "no winner"
MOST_CLASSES = 2000
MOST_MARKS = 20
"""The most events that are marked on a learning curve."""


def learning_curves(source: Recorded, measure: str = "accuracy") -> pd.DataFrame:
    """A measure at each tested epoch, with a column for each split and direction.

    Any other column of `Recording.epochs`, such as `dist_H` or `unsettled`, is given alone.

    Parameters
    ----------
    source
        A recording or its path.
    measure
        A score such as `accuracy` or `rmse`.

    Examples
    --------
    >>> analysis.learning_curves("run.h5", "rmse")
    """
    recording = as_recording(source)
    epochs = recording.epochs.set_index("epoch")
    names = {
        f"{split}{way}_{measure}": split + way.replace("_", ", ")
        for split in recording.splits
        for way in ("", "_backward")
    }
    if measure in epochs:
        return epochs[[measure]].dropna()
    if not (found := [name for name in names if name in epochs]):
        known = [x.removeprefix("train_") for x in epochs if "backward_" not in x]
        known = [x for x in known if x.partition("_")[0] not in recording.splits]
        raise RecordingError(
            f"{recording.path} has no measure {measure!r} by epoch. {suggest(measure, known)}"
        )
    return epochs[found].rename(columns=names).dropna(how="all")


def measure_axis(ax: Axes, measure: str) -> str:
    """Suit the vertical axis to a measure, and return its label."""
    if measure.endswith(("accuracy", "success")):
        ax.set_ylim(-0.02, 1.02)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    elif measure.endswith(("rmse", "sse")):
        ax.set_ylim(bottom=0)
    for key, title in (TITLES | {"rmse": "root-mean-square error"}).items():
        if measure == key or measure.endswith(f"_{key}"):
            return measure.removesuffix(key).replace("_", " ") + title
    return measure


def _mark_events(ax: Axes, recording: Recording, ink: Any) -> None:
    """A line at each epoch after which events changed the network or its task."""
    actions: dict[int, dict[str, None]] = {}
    for row in recording.actions():
        if row["action"] not in ("test", "snapshot", "stop"):
            actions.setdefault(row["epoch"], {})[row["action"]] = None
    for epoch, names in actions.items() if len(actions) <= MOST_MARKS else ():
        ax.axvline(epoch, color=ink, linestyle="--", linewidth=0.8, zorder=1)
        style: dict[str, Any] = {"color": ink, "size": "small", "ha": "right", "rotation": 90}
        ax.text(epoch, 0.4, ", ".join(names), transform=ax.get_xaxis_transform(), **style)


def plot_learning_curves(
    source: Recorded | dict[str, Recorded],
    measure: str = "accuracy",
    *,
    split: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The `learning_curves` of one run beside a constant output's score, or of `{name: run}`.

    Dashed lines mark the events that changed the network or its task.
    """
    runs = source if isinstance(source, dict) else {"": source}
    ax, lines, last = axes(ax), list[tuple[str, Any]](), 0
    for run, recording in ((name, as_recording(each)) for name, each in runs.items()):
        table = learning_curves(recording, measure)
        if split is not None and measure not in table:
            table = table[[recording.known("split", split, recording.splits)]]
        _mark_events(ax, recording, GREY if len(runs) == 1 else colour(len(lines)))
        for name, curve in table.items():
            label = ", ".join(filter(None, [run, "" if run and split else name]))
            marker = "o" if len(curve) <= 30 else ""
            style = {"color": colour(len(lines)), "marker": marker, "markersize": 3}
            lines.append((label, ax.plot(curve.dropna(), **style)[0]))
        last = max(last, recording.epoch)
        baseline = (recording.result or {}).get(split or "train", {}).get("baseline", {})
        if len(runs) == 1 and baseline.get(measure) is not None:
            look: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.2}
            if split in (None, "train") and len(tables := recording.training_data) > 1:
                # The baseline is that of the last data.
                ends = [tables[-1]["epoch"], recording.epoch]
                level = ax.plot(ends, [baseline[measure]] * 2, **look)[0]
            else:
                level = ax.axhline(baseline[measure], **look)
            lines.append(("constant output", level))
    epoch_axis(ax, last)
    legend(ax, lines)
    return finish(ax, split or "", "epoch", measure_axis(ax, measure))


def confusion(
    source: Network,
    split: str | None = "train",
    layer: str | None = None,
    data: Data = None,
    **options: Any,
) -> pd.DataFrame:
    """How many patterns of each `target` class (rows) got each `answer` (columns).

    The answer is the most active unit, and a tie is `no winner`. A lone output unit has the
    classes `off` and `on`.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    split, data
        As in `responses`.
    layer
        By default the first output layer.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.confusion("run.h5")
    """
    source = opened(source)
    output, kept = layer_of(source.plan, layer, "output"), None
    if output.size > MOST_CLASSES:
        raise BionetError(f"{output.name} has more than {MOST_CLASSES:,} units to confuse")
    if not isinstance(source, Simulation) and data is None and split and not options:
        try:
            kept = source.answers(split, output.name, as_activity=True)
        except RecordingError:
            kept = None  # the run is unfinished, or its answers were too many to keep
    if kept is None:
        found = responses(source, data, split, **options)
        if output.name not in found.patterns.arrays:
            raise BionetError(f"{found.patterns.source}: there are no targets for {output.name}")
        answer, target = found.activity[output.name], found.patterns.arrays[output.name]
    else:
        answer, target = (kept[x].values.reshape(-1, output.size) for x in ("answer", "target"))
    names = unit_names(source, output)
    if output.size == 1:
        answer, target = (np.hstack([2 * output.unit.midpoint - x, x]) for x in (answer, target))
        names = ["off", "on"]
    on, count = target > output.unit.midpoint, len(names)
    if (on.sum(axis=1) != 1).any():
        raise BionetError(f"confusion needs targets that have one unit of {output.name} on")
    alone = (answer == answer.max(axis=1, keepdims=True)).sum(axis=1) == 1
    counts = np.zeros((count, count + 1), int)
    np.add.at(counts, (on.argmax(axis=1), np.where(alone, answer.argmax(axis=1), count)), 1)
    table = pd.DataFrame(counts, pd.Index(names, name="target"), [*names, NO_WINNER])
    table = table.iloc[:, : count + (not alone.all())].rename_axis(columns="answer")
    table.attrs |= {"layer": output.name, "split": split or "all"}
    return table


def plot_confusion(source: Network, *args: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """The `confusion` matrix, whose arguments it takes, shaded by the share of each row."""
    table, ax = confusion(source, *args, **options), axes(ax, 4.0, 3.8)
    counts = table.to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="upper")
    for row, column in np.argwhere(counts) if len(counts) <= 16 else ():
        ink = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, counts[row, column], color=ink, ha="center", va="center", size=8)
    name_ticks(ax.xaxis, list(table.columns))
    name_ticks(ax.yaxis, list(table.index))
    right = f"{np.trace(counts):,} of {counts.sum():,} winners right"
    return finish(ax, f"{table.attrs['split']}: {right}", table.attrs["layer"], "target")
