"""The activity that feedback produces on the input layer when the output is clamped."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bionet.analysis.canvas import ACTIVITY, Mosaic, axes, finish, upright
from bionet.analysis.samples import settled, take
from bionet.analysis.sources import (
    Array,
    Network,
    is_bottom_up,
    layer_of,
    network_of,
    opened,
    unit_names,
)
from bionet.data import Patterns
from bionet.data.patterns import off_value
from bionet.errors import BionetError
from bionet.plan import Layer, Plan
from bionet.recording.reader import Epoch
from bionet.scheduler.sampling import most_buffered
from bionet.simulation import Simulation
from bionet.simulation.inference import settle
from bionet.topology.connectivity import as_grid


def reaches_input(plan: Plan) -> bool:
    """Whether clamping the outputs can move the inputs."""
    has_feedback = any(p.receiver.role == "input" for p in plan.projections)
    return (
        has_feedback
        and not plan.protocol.transposes
        and any(x.role == "output" for x in plan.layers)
    )


def backward_images(
    source: Network,
    targets: ArrayLike | None = None,
    *,
    onto: str | None = None,
    epoch: Epoch = None,
    most_units: int | None = None,
) -> xr.DataArray:
    """What the input layer settles to with the output clamped: (output, row, column).

    Each output unit, or each of the first `most_units`, is turned on alone, or else each row of
    `targets` is clamped. Both they and the images are activities. Each starts a sequence.

    Parameters
    ----------
    source
        A recording, its path, or a simulation.
    onto
        The layer to show, if not the first input.
    epoch
        Whose weights, as in `responses`.

    Examples
    --------
    >>> analysis.backward_images("run.h5")
    """
    network = network_of(source := opened(source), epoch)
    plan = network.plan
    output, sheet = layer_of(plan, None, "output"), layer_of(plan, onto, "input")
    if sheet.role == "input" and not reaches_input(plan):
        raise BionetError(f"no feedback reaches {sheet.name}, so it has no backward images")
    if targets is None:
        names: Any = unit_names(source, output)[:most_units]
        units, step = np.arange(output.size), most_buffered(plan)
        ons = np.split(units[: len(names)], np.arange(step, len(names), step))
        parts: Any = (np.where(on[:, None] == units, 1.0, off_value(output)) for on in ons)
    elif (clamps := np.asarray(targets, float)).size % output.size or not clamps.size:
        raise BionetError(f"each target needs {output.size} values, for {output.name}")
    else:
        names, parts = np.arange(clamps.size // output.size), [clamps.reshape(-1, output.size)]
    images = np.concatenate([_images(network, output, part, sheet) for part in parts])
    return xr.DataArray(
        images.reshape(len(names), *as_grid(sheet.shape)),
        {"output": names},
        ["output", "row", "column"],
        "backward_image",
        {"layer": output.name, "onto": sheet.name, "range": sheet.range},
    ).assign_attrs(
        count=output.size if targets is None else len(names), is_bottom_up=int(is_bottom_up(source))
    )


def _images(network: Simulation, output: Layer, clamps: Array, sheet: Layer) -> Array:
    if backward := next((p for p in network.plan.phases if p.given == (output,)), None):
        rows = np.arange(len(clamps))
        patterns = Patterns({output.name: clamps}, "the targets", {"sequence": rows})
        return settled(network.engine, take(patterns, rows), {sheet: backward})[sheet.name]
    images = []
    for row in clamps:
        network.reset()
        images.append(settle(network.engines, {output.name: row}, 1.0, {}, False)[sheet.name])
    return np.stack(images)


def plot_backward_images(
    source: Network, *args: Any, ax: Axes | None = None, most_units: int = 1024, **options: Any
) -> Figure:
    """The `backward_images`, whose arguments it takes, each under its output's name."""
    images = backward_images(source, *args, most_units=most_units, **options)
    count, rows, _ = images.shape
    across = None if count > 10 or rows == 1 else min(count, 5)
    mosaic = Mosaic(upright(images.values, images.is_bottom_up), across, gap=max(9, rows // 3))
    low, high = (end if np.isfinite(end) else None for end in images.range)
    ax = axes(ax, *mosaic.inches(1.2))
    mosaic.show(ax, "activity", cmap=ACTIVITY, vmin=low, vmax=high)
    mosaic.name(ax, images.output.values)
    part = f": the first {count} of {images.attrs['count']:,}" * (count < images.attrs["count"])
    return finish(ax, f"{images.onto} with {images.layer} clamped{part}")
