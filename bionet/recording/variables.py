"""Read the variables that `record.variables` asked for.

A layer's are kept for each recorded trial and phase, and a projection's with the weights.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np

from bionet.errors import RecordingError, suggest
from bionet.recording.names import escape, place_of, projection_name

if TYPE_CHECKING:
    import xarray as xr

    from bionet.recording.reader import Recording


def of_layers(recording: "Recording") -> list[tuple[str, str]]:
    """The layer and the name of each that was recorded."""
    store, group = recording.store, f"variables/{escape(recording.phases[0])}"
    layers = store.names(group)
    return [(unquote(x), unquote(name)) for x in layers for name in store.names(f"{group}/{x}")]


def of_projections(recording: "Recording") -> Iterator[tuple[str, ...]]:
    """The sender, the receiver, any name of their edge, and the name of each that was recorded."""
    for place in map(place_of, recording.network["projections"]):
        for name in recording.store.names(f"learning/{projection_name(*place)}"):
            if ":" not in name:
                yield *place, unquote(name)


def check_recorded(recording: "Recording", names: tuple[str, ...]) -> None:
    if len(names) not in (2, 3, 4):
        raise RecordingError("give a layer and a variable, or a sender, a receiver and a variable")
    if names not in (known := [*of_layers(recording), *of_projections(recording)]):
        from bionet.plan.variables import label_of

        wanted, *labels = map(label_of, (names, *known))
        raise RecordingError(
            f"{recording.path} does not hold {wanted}. `record.variables` says which are kept, "
            f"a layer's only with the trials. {suggest(wanted, labels)}"
        )


def dims_of(recording: "Recording", array: str) -> list[str]:
    """The dimensions after the first, without the name of their layer or projection."""
    return [dim.rpartition(":")[2] for dim in recording.store.dims(array)[1:]]


def of_projection(
    recording: "Recording", place: tuple[str, ...], name: str, epoch: Any = None
) -> "xr.DataArray":
    import xarray as xr

    from bionet.recording.selection import several

    store, projection = recording.store, projection_name(*place)
    array = f"learning/{projection}/{escape(name)}"
    # An event that ends a run can leave a second row for its last epoch.
    rows = {number: row for row, number in enumerate(store.read(f"{array}:epoch").tolist())}
    wanted = [*rows] if epoch is None else [max(rows) if x == "last" else x for x in several(epoch)]
    for number in (x for x in wanted if x not in rows):
        kept = ", ".join(map(str, [*rows][-24:]))
        raise RecordingError(f"{recording.path} lacks {name} at epoch {number!r}. It has {kept}.")
    values, dims = store.read(array, [rows[x] for x in wanted]), dims_of(recording, array)
    coords: dict[str, Any] = {"epoch": wanted}
    coords |= dict(zip(dims, map(np.arange, values.shape[1:]), strict=True))
    for end, unit in {"sender": "sending_unit", "receiver": "receiving_unit"}.items():
        if "block" in dims:
            coords[unit] = ("block", end), store.read(f"wiring/{projection}:{end}s")
    return xr.DataArray(values, coords, ("epoch", *dims), name)
