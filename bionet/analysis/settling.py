"""What happens within trials: how phases settle, and how the plus phase differs from the minus."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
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
    plain,
    whole_ticks,
)
from bionet.analysis.samples import Sample, take
from bionet.analysis.sources import (
    Array,
    Data,
    Network,
    Recorded,
    layer_of,
    network_of,
    opened,
    patterns_of,
    some_patterns,
)
from bionet.errors import BionetError, RecordingError
from bionet.plan import Layer
from bionet.recording import Recording, as_recording
from bionet.recording.history import event_queue_at, lesions_in_turn
from bionet.recording.reader import Epoch
from bionet.scheduler.events import Event
from bionet.scheduler.sampling import most_buffered

Frames = dict[str, dict[str, Array]]
"""`frames[phase][layer]` is (steps + 1, units), from the phase's start to its end."""


def _trials(recording: Recording, **selection: Any) -> pd.DataFrame:
    if "trials" not in recording.store:
        raise RecordingError(f"{recording.path} holds no trials. See `record.trials`.")
    return recording.select(**selection)


def phase_differences(source: Recorded, split: str = "train", **selection: Any) -> pd.DataFrame:
    """The mean of |plus − minus| over the recorded trials of each epoch, a column a layer.

    This is the error signal that a layer learns from. Under BAL it is |backward − forward|.
    Layers that are clamped in both phases are left out, and so are lesioned units. `selection` is
    as for `Recording.activity`.

    Parameters
    ----------
    source
        A recording or its path.

    Examples
    --------
    >>> analysis.phase_differences("run.h5")
    """
    recording = as_recording(source)
    plan, trials = recording.plan, _trials(recording, split=split, **selection)
    contrast, step, columns = plan.protocol.forward, most_buffered(plan), {}
    phases = [phase for phase in plan.phases if phase.name in (contrast.minus, contrast.plus)]
    for layer in (x for x in plan.layers if not all(x in phase.given for phase in phases)):
        one, other = (recording.activity(layer.name, phase.name) for phase in phases)
        sizes, lesions = np.empty(len(trials)), _lesions_of(recording, layer)
        for first in range(0, len(trials), step):
            rows = trials.index[first : first + step].to_numpy()
            ends = [x.isel(trial=rows).values.reshape(len(rows), -1) for x in (one, other)]
            epochs = trials.epoch.to_numpy()[first : first + step, None]
            gone = np.zeros(ends[0].shape, bool)
            for since, until, units in lesions:
                # A lesion may begin or end within an epoch. While it lasts, activity is exactly 0.
                during = (since <= epochs) & (epochs <= until + 1)
                gone |= during & units & (ends[0] == 0) & (ends[1] == 0)
            counts = (~gone).sum(axis=1)
            totals = np.abs(ends[0] - ends[1]).sum(axis=1)
            sizes[first : first + step] = totals / np.where(counts, counts, np.nan)
        columns[layer.name] = sizes
    table = pd.DataFrame(columns, pd.Index(trials.epoch)).groupby(level=0).mean()
    table.attrs["contrast"] = f"|{contrast.plus} − {contrast.minus}|"
    return table.rename_axis(columns="layer")


def _lesions_of(recording: Recording, layer: Layer) -> list[tuple[int, float, Array]]:
    """Each set of lesioned units, with the epochs that had ended when it began and ended."""
    turns = list(lesions_in_turn(recording.plan, event_queue_at(recording)))
    ends = [*(epoch for epoch, _ in turns), np.inf][1:]
    return [
        (since, until, interventions.of(layer).alive == 0)
        for (since, interventions), until in zip(turns, ends, strict=True)
    ]


def plot_phase_differences(
    source: Recorded, *args: Any, ax: Axes | None = None, **selection: Any
) -> Figure:
    """The `phase_differences`, whose arguments it takes, on a logarithmic scale."""
    table, ax = phase_differences(source, *args, **selection), axes(ax)
    curves(ax, table)
    if (table > 0).any(axis=None):
        ax.set_yscale("log", nonpositive="mask")
    return finish(ax, "", "epoch", f"mean {table.attrs['contrast']}")


def settling_times(source: Recorded, **selection: Any) -> pd.DataFrame:
    """A row for each phase of each recorded trial: its `steps`, `ms`, `settled` and `residual`.

    Parameters
    ----------
    source
        A recording or its path.
    **selection
        Which trials, as in `Recording.activity`.

    Examples
    --------
    >>> analysis.settling_times("run.h5", epoch="last")
    """
    recording = as_recording(source)
    trials = _trials(recording, **selection)
    parts = [
        trials[["epoch", "split", "pattern"]].assign(
            phase=phase.name,
            ms=trials[f"{phase.name}_steps"] * phase.dt,
            **{x: trials[f"{phase.name}_{x}"] for x in ("steps", "settled", "residual")},
        )
        for phase in recording.plan.phases
        if not phase.formulas
    ]
    return pd.concat(parts).reset_index()


def plot_settling_times(source: Recorded, *, ax: Axes | None = None, **selection: Any) -> Figure:
    """A histogram of `settling_times` for each phase."""
    table, ax = settling_times(source, **selection), axes(ax)
    if table.empty:
        raise RecordingError("no recorded trial passes this selection")
    width = table.steps.max() // 60 + 1
    edges = np.arange(0.5, table.steps.max() + 2 * width, width)
    bars = []
    for place, (phase, rows) in enumerate(table.groupby("phase", sort=False)):
        counts, _ = np.histogram(rows.steps, edges)
        name = f"{phase}\n{1 - rows.settled.mean():.0%} unsettled"
        bars.append((name, ax.stairs(counts, edges, fill=True, alpha=0.6, color=colour(place))))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(whole_ticks())
    legend(ax, bars)
    return finish(ax, "", "steps in a phase", "recorded trials")


def unsettled_phases(source: Recorded) -> pd.DataFrame:
    """For each epoch, how many training phases did not settle, and their `share` of all.

    Parameters
    ----------
    source
        A recording or its path.

    Examples
    --------
    >>> analysis.unsettled_phases("run.h5")
    """
    recording = as_recording(source)
    if recording.status == "saved":
        raise RecordingError(f"{recording.path} is a saved network, and holds no epochs")
    counts = recording.epochs.set_index("epoch").reindex(columns=["unsettled"])
    tables = pd.DataFrame(recording.training_data)
    sizes = tables.patterns.to_numpy(float)[np.searchsorted(tables.epoch, counts.index) - 1]
    trials = sizes * recording.plan.settings.data.transforms.copies
    return counts.assign(share=counts.unsettled / (len(recording.phases) * trials))


def plot_unsettled_phases(source: Recorded, *, ax: Axes | None = None) -> Figure:
    """The share of `unsettled_phases` through training."""
    table, ax = unsettled_phases(source), axes(ax)
    ax.plot(table.share, color=colour(3), marker="o" if len(table) <= 30 else "", markersize=3)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(bottom=0)
    epoch_axis(ax, table.index.max())
    return finish(ax, "", "epoch", "training phases unsettled")


def replay(source: Network, sets: Iterable[Sample], epoch: Epoch = None) -> list[Frames]:
    """Every step of a trial of each pattern, after those before it in its sequence."""
    network = network_of(source, epoch)
    names = [layer.name for layer in network.plan.layers]
    passes = {phase.name for phase in network.plan.phases if phase.formulas}
    steps: list[list[Array]] = []
    trials: list[Frames] = []

    wanted = -1

    def keep(event: Event) -> None:
        if event.pattern != wanted:
            return
        if event.name == "phase_settled" or event.phase not in passes:
            # A phase's result replaces its last step, which `iterate` may have averaged.
            steps[event.step :] = [[event[name].ravel() for name in names]]
        if event.name == "phase_settled":
            by_layer = map(np.stack, zip(*steps, strict=True))
            trials[-1][str(event.phase)] = dict(zip(names, by_layer, strict=True))

    for name in ("phase_started", "step_ended", "phase_settled"):
        network.on(name, keep)
    for patterns in sets:
        for wanted in patterns.rows:
            trials.append({})
            network.engine.probe(patterns.whole, np.array([wanted]))
    return trials


def settling_traces(
    source: Network,
    layer: str | None = None,
    pattern: int | None = None,
    data: Data = None,
    split: str | None = "train",
    *,
    epoch: Epoch = None,
) -> xr.DataArray:
    """A layer's activity at every step of one trial: (phase, step, unit), NaN after a phase ends.

    The trial is run again from the weights of an epoch. `pattern` is its number in the split, by
    default the first that was recorded.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    layer
        By default the first output layer.
    data, split
        As in `responses`.
    epoch
        Whose weights, as in `responses`.

    Examples
    --------
    >>> analysis.settling_traces("run.h5", "hidden")
    """
    source = opened(source)
    name = layer_of(source.plan, layer, "output" if source.plan.readouts else "hidden").name
    patterns = some_patterns(source, data, split, 1 if pattern is None else None, epoch)
    if pattern is not None and pattern not in patterns.labels["pattern"]:
        patterns = patterns_of(source, data, split, epoch=epoch)
    numbers = patterns.labels["pattern"]
    if not (rows := np.flatnonzero(numbers == (numbers[0] if pattern is None else pattern))).size:
        raise BionetError(f"there is no pattern {pattern}. They are 0 to {len(numbers) - 1}.")
    (frames,) = replay(source, [take(patterns, rows)], epoch)
    traces = [layers[name] for layers in frames.values()]
    values = np.full((len(traces), max(map(len, traces)), traces[0].shape[1]), np.nan)
    for padded, trace in zip(values, traces, strict=True):
        padded[: len(trace)] = trace
    coords = {"phase": list(frames), "step": range(values.shape[1]), "unit": range(values.shape[2])}
    attrs = {"layer": name, "pattern": int(numbers[rows[0]])}
    traced = xr.DataArray(values, coords, list(coords), "activity", attrs)
    return traced.assign_coords(dt=("phase", [phase.dt for phase in source.plan.phases]))


def plot_settling_traces(
    source: Network, *args: Any, ax: Axes | None = None, **options: Any
) -> Figure:
    """The `settling_traces`, whose arguments it takes: a line a unit, one phase after another."""
    traces, ax, start = settling_traces(source, *args, **options), axes(ax), 0
    count = traces.sizes["unit"]
    for phase in traces:
        values = phase.dropna("step", how="all").values
        values = values if len(values) > 1 else values[[0, 0]]
        steps = np.broadcast_to(start + np.arange(len(values)), values.T.shape)
        colours = [colour(unit) for unit in range(min(count, 10))]
        lines = LineCollection(list(np.stack([steps, values.T], axis=2)), colors=colours)
        lines.set(linewidth=1.4 if count <= 20 else 0.6, alpha=1 if count <= 20 else 0.6)
        ax.add_collection(lines)
        ax.axvline(start, color=GREY, linestyle=":", linewidth=1)
        place = ax.get_xaxis_transform()
        ax.text(start, 1, f" {plain(phase.phase.item())}", va="top", color=GREY, transform=place)
        start += len(values) - 1
    ax.margins(0.01, 0.1)
    ax.autoscale_view()
    ax.xaxis.set_major_locator(whole_ticks())
    return finish(ax, f"{traces.layer}, pattern {traces.pattern}", "step", "activity")
