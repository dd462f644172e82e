"""The images that a network calls up on its input when its output is clamped."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bionet.analysis.canvas import ACTIVITY, Mosaic, axes, finish
from bionet.analysis.sources import (
    Network,
    layer_of,
    network_of,
    unit_names,
)
from bionet.data import Patterns
from bionet.data.patterns import off_value
from bionet.errors import BionetError
from bionet.plan import Plan
from bionet.recording.reader import Epoch
from bionet.topology.connectivity import as_grid


def reaches_input(plan: Plan) -> bool:
    """Whether clamping the outputs can move the inputs."""
    heard = any(p.receiver.role == "input" for p in plan.projections)
    return heard and not plan.protocol.transposes and any(x.role == "output" for x in plan.layers)


def backward_images(
    source: Network,
    targets: ArrayLike | None = None,
    *,
    onto: str | None = None,
    epoch: Epoch = None,
) -> xr.DataArray:
    """What the input layer settles to with the output clamped: (output, row, column).

    Each output unit is turned on alone, or else each row of `targets` is clamped.
    """
    network = network_of(source, epoch)
    plan = network.plan
    output, sheet = layer_of(plan, None, "output"), layer_of(plan, onto, "input")
    if sheet.role == "input" and not reaches_input(plan):
        raise BionetError(f"no feedback reaches {sheet.name}, so it has no backward images")
    names: Any = unit_names(source, output)
    if targets is None:
        clamps = np.where(np.eye(output.size), 1.0, off_value(output))
    elif (clamps := np.asarray(targets, float)).size % output.size or not clamps.size:
        raise BionetError(f"each target needs {output.size} values, for {output.name}")
    else:
        names = np.arange(len(clamps := clamps.reshape(-1, output.size)))
    backward = next((p for p in plan.phases if p.clamped == (output,)), None)
    if backward is None:
        images = np.stack([network.settle({output.name: row})[sheet.name] for row in clamps])
    else:
        patterns = Patterns({output.name: clamps}, "the targets")
        images = network.predict(patterns, phase=backward.name)[sheet.name]
    return xr.DataArray(
        images.reshape(len(clamps), *as_grid(sheet.shape)),
        {"output": names},
        ["output", "row", "column"],
        "backward_image",
        {"layer": output.name, "onto": sheet.name, "range": sheet.range},
    )


def plot_backward_images(
    source: Network, *args: Any, ax: Axes | None = None, **options: Any
) -> Figure:
    """The `backward_images`, whose arguments it takes, each under its output's name."""
    images = backward_images(source, *args, **options)
    count, rows, _ = images.shape
    across = None if count > 10 or rows == 1 else min(count, 5)
    mosaic = Mosaic(images.values, across, gap=max(9, rows // 3))
    low, high = (end if np.isfinite(end) else None for end in images.range)
    ax = axes(ax, *mosaic.inches(1.2))
    mosaic.show(ax, "activity", cmap=ACTIVITY, vmin=low, vmax=high)
    mosaic.name(ax, images.output.values)
    return finish(ax, f"{images.onto} with {images.layer} clamped")
