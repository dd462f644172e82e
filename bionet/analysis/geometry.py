"""Where the patterns lie in a hidden layer's space, and how they move as it learns."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from bionet.analysis.canvas import GREY, axes, colour, finish, legend, name_ticks
from bionet.analysis.samples import settled
from bionet.analysis.sources import (
    Array,
    Data,
    Recorded,
    Source,
    classes_of,
    layer_of,
    phase_of,
    responses,
    some_patterns,
    through_training,
)
from bionet.errors import BionetError
from bionet.recording import as_recording

MOST_COMPARED = 2000
"""The most rows of a similarity matrix, whose memory grows with their square."""


def hidden_paths(
    source: Recorded,
    layer: str | None = None,
    data: Data = None,
    split: str | None = "train",
    *,
    phase: str | None = None,
    most: int = 64,
    most_epochs: int | None = None,
) -> xr.DataArray:
    """Each pattern's activity under the weights of each sampled epoch: (epoch, pattern, unit).

    Epoch 0 is before training, and `record.every` samples more epochs. The layer is by default
    the first hidden one, and the patterns are `most` of those recorded.

    Parameters
    ----------
    source
        A recording or its path.
    data, split
        As in `responses`.
    most_epochs
        Use no more than this many of the sampled epochs.

    Examples
    --------
    >>> analysis.hidden_paths("run.h5")
    """
    recording = as_recording(source)
    plan, patterns = recording.plan, some_patterns(recording, data, split, most)
    name, when = layer_of(plan, layer, "hidden").name, phase_of(plan, phase).name
    found = {
        network.epoch: settled(network.engine, patterns, {plan.layer(name): plan.phase(when)})[name]
        for network in through_training(recording, most_epochs)
    }
    values = np.stack(list(found.values()))
    coords = {
        "epoch": list(found),
        "pattern": patterns.labels["pattern"],
        "unit": np.arange(values.shape[2]),
        "class": ("pattern", classes_of(plan, patterns)),
    }
    attrs: dict[str, Any] = {"layer": name, "phase": when, "range": plan.layer(name).range}
    attrs["classes"] = [each for names in recording.classes.values() for each in names]
    return xr.DataArray(values, coords, ["epoch", "pattern", "unit"], "activity", attrs)


def _components(points: Array, count: int) -> tuple[Array, Array]:
    """The first principal axes, as columns, and the share of the variance along each."""
    # On busy cores, LAPACK's threads wait for each other for seconds over a matrix this small.
    with threadpool_limits(1 if points.size < 2**20 else None):
        _, sizes, directions = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    shares = sizes**2 / max((sizes**2).sum(), 1e-300)
    # The sign of a principal axis is arbitrary. Fix it, so that all machines agree.
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=1)[:, None], 1)
    missing = max(count - len(sizes), 0)
    directions = np.pad(directions * np.sign(largest), ((0, missing), (0, 0)))
    return directions[:count].T, np.pad(shares, (0, missing))[:count]


def principal_components(
    source: Source, layer: str | None = None, count: int = 2, **options: Any
) -> xr.DataArray:
    """Each pattern's place along the layer's principal axes, with the variance `explained`.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    layer
        By default the first hidden layer.
    count
        How many axes.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.principal_components("run.h5")
    """
    found = responses(source, **options)
    name = layer_of(found.plan, layer, "hidden").name
    points = found.activity[name].astype(float)
    directions, shares = _components(points, count)
    coords = {
        "pattern": found.patterns.labels["pattern"],
        "component": np.arange(1, count + 1),
        "class": ("pattern", found.classes),
        "explained": ("component", shares),
    }
    scores = (points - points.mean(axis=0)) @ directions
    return xr.DataArray(scores, coords, ["pattern", "component"], "score", {"layer": name})


def _grouped(source: Source, layer: str | None, by: str, options: Any) -> tuple[str, pd.DataFrame]:
    found = responses(source, **options)
    name, labels = layer_of(found.plan, layer, "hidden").name, found.patterns.labels
    if by not in (known := {**labels, "class": found.classes}):
        raise BionetError(f"the patterns have no label {by!r}. They have: {', '.join(known)}.")
    means = pd.DataFrame(found.activity[name], dtype=float).groupby(known[by]).mean()
    if not 2 <= len(means) <= MOST_COMPARED:
        raise BionetError(
            f"this compares 2 to {MOST_COMPARED:,} groups, and {by} gives {len(means):,}. "
            "Choose another label with `by`, or fewer patterns with `most`."
        )
    return name, means


def similarity(
    source: Source, layer: str | None = None, by: str = "class", **options: Any
) -> pd.DataFrame:
    """The cosine between the mean activities of each pair of classes.

    `by` names another label to group the patterns by, or `pattern` to compare them all.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    layer
        By default the first hidden layer.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.similarity("run.h5")
    """
    name, means = _grouped(source, layer, by, options)
    lengths = np.linalg.norm(means, axis=1, keepdims=True)
    directions = means.to_numpy() / np.where(lengths > 0, lengths, np.nan)
    table = pd.DataFrame(directions @ directions.T, means.index.rename(by), means.index.rename(by))
    table.attrs["layer"] = name
    return table


def clusters(
    source: Source, layer: str | None = None, by: str = "class", **options: Any
) -> pd.DataFrame:
    """The merges of average-linkage clustering on Euclidean distance, grouped as in `similarity`.

    Its values are SciPy's linkage matrix, and `attrs["leaves"]` names the groups.

    Parameters
    ----------
    source
        A recording, its path, a simulation, or the result of `responses`.
    layer
        By default the first hidden layer.
    **options
        Passed to `responses`.

    Examples
    --------
    >>> analysis.clusters("run.h5")
    """
    from scipy.cluster.hierarchy import linkage

    name, means = _grouped(source, layer, by, options)
    columns = ["first", "second", "distance", "size"]
    table = pd.DataFrame(linkage(means.to_numpy(), "average"), columns=columns).rename_axis("merge")
    table.attrs |= {"layer": name, "leaves": list(means.index)}
    return table


def plot_hidden_paths(
    source: Recorded, *args: Any, ax: Axes | None = None, **options: Any
) -> Figure:
    """The `hidden_paths`, from a ring to a dot. More than two units are shown on principal axes."""
    paths, ax = hidden_paths(source, *args, **options), axes(ax, 5.2, 4.2)
    points, names = paths.values.astype(float), ["unit 0", "unit 1"]
    if paths.sizes["unit"] != 2:
        points = (points - points[-1].mean(axis=0)) @ _components(points[-1], 2)[0]
        names = [f"component {i} of the last epoch" for i in (1, 2)]
    elif np.isfinite(paths.range).all():
        limits = np.add(paths.range, np.ptp(paths.range) * np.array([-0.04, 0.04]))
        ax.set(xlim=limits, ylim=limits, aspect="equal")
    # A class keeps its colour from other plots, even if the sample lacks another.
    classes = np.unique([*paths["class"].values, *paths.classes])
    members = np.searchsorted(classes, paths["class"].values)
    ends, alpha = {}, 1 if len(members) <= 16 else 0.45
    for (x, y), member in zip(points.transpose(1, 2, 0), members, strict=True):
        ax.plot(x, y, color=colour(member), linewidth=1.2, alpha=alpha)
        ax.plot(x[0], y[0], "o", color=colour(member), markerfacecolor="white", markersize=5)
        (ends[member],) = ax.plot(x[-1], y[-1], "o", color=colour(member), zorder=3)
    legend(ax, ((classes[member], ends[member]) for member in sorted(ends)))
    first, last = paths.epoch.values[[0, -1]]
    return finish(ax, f"{paths.layer}, from epoch {first} (○) to {last:,} (●)", *names)


def plot_principal_components(
    source: Source, layer: str | None = None, *, ax: Axes | None = None, **options: Any
) -> Figure:
    """The patterns on the first two `principal_components`, coloured by class."""
    scores, ax = principal_components(source, layer, 2, **options), axes(ax, 5.2, 4.2)
    classes, members = np.unique(scores["class"], return_inverse=True)
    size = 7 if len(members) < 100 else 3
    style: dict[str, Any] = {"markersize": size, "markeredgewidth": 0, "alpha": 0.75}
    if len(classes) > 10:
        ax.plot(*scores.values.T, "o", color=GREY, **style)
    else:
        groups = [scores.values[members == i].T for i in range(len(classes))]
        dots = [ax.plot(*xy, "o", color=colour(i), **style)[0] for i, xy in enumerate(groups)]
        legend(ax, zip(classes, dots, strict=True))
    names = [f"component {i + 1} ({x:.0%})" for i, x in enumerate(scores.explained.values)]
    return finish(ax, f"Principal components of {scores.layer}", *names)


def plot_similarity(source: Source, *args: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """The `similarity` matrix, whose arguments it takes."""
    table, ax = similarity(source, *args, **options), axes(ax, 5.0, 4.2)
    image = ax.imshow(table, cmap="viridis", vmax=1, origin="upper")
    ax.figure.colorbar(image, ax=ax, label="cosine")
    for axis in (ax.xaxis, ax.yaxis):
        name_ticks(axis, list(table.index))
    return finish(ax, f"Similarity in {table.attrs['layer']}, by {table.index.name}")


def plot_clusters(source: Source, *args: Any, ax: Axes | None = None, **options: Any) -> Figure:
    """The tree of `clusters`, whose arguments it takes."""
    from scipy.cluster.hierarchy import dendrogram

    table, ax = clusters(source, *args, **options), axes(ax, 5.0, 4.2)
    tree = dendrogram(table.to_numpy(), no_plot=True)
    ax.plot(np.transpose(tree["dcoord"]), np.transpose(tree["icoord"]), color=GREY)
    names = [table.attrs["leaves"][leaf] for leaf in tree["leaves"]]
    name_ticks(ax.yaxis, names, 5 + 10 * np.arange(len(names)))
    ax.set_xlim(left=0)
    return finish(ax, f"Clusters in {table.attrs['layer']}", "distance")
