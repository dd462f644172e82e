"""A recording as tidy tables: a row for each value, a part at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bionet.errors import RecordingError, suggest
from bionet.recording import variables
from bionet.recording.names import bias_name, place_of, projection_name
from bionet.recording.reader import Recording
from bionet.recording.selection import several

TABLES = (
    "epochs",
    "trials",
    "activity",
    "variables",
    "weights",
    "biases",
    "learning",
    "answers",
    "events",
)
_ROWS = 200_000
"""The most rows in one part of a table, so that memory does not grow with the recording."""
_OPTIONS = {
    "epochs": {"epoch"},
    "events": set(),
    "weights": {"epoch", "layer"},
    "biases": {"epoch", "layer"},
    "answers": {"split", "layer"},
    "trials": {"epoch", "split", "pattern", "classes", "learning", "where"},
}
_OPTIONS["activity"] = _OPTIONS["variables"] = _OPTIONS["trials"] | {"layer", "phase"}
_OPTIONS["learning"] = _OPTIONS["weights"]


def tidy(recording: Recording, table: str, **selection: Any) -> Iterator[pd.DataFrame]:
    """One of `TABLES`, a part at a time, with a row for each value. Units count row by row."""
    if table not in TABLES:
        raise RecordingError(f"there is no table {table!r}. {suggest(table, TABLES)}")
    chosen = {key: value for key, value in selection.items() if value is not None}
    for key in chosen.keys() - _OPTIONS[table]:
        only = f"only by {', '.join(sorted(_OPTIONS[table]))}" if _OPTIONS[table] else "only whole"
        raise RecordingError(f"{table} cannot be chosen by {key}, {only}")
    layers = several(chosen.pop("layer", list(recording.layers)))
    layers = [recording.known("layer", layer, recording.layers) for layer in layers]
    match table:
        case "epochs":
            epochs = recording.epochs
            wanted = [
                recording.epoch_number(x) if x in ("last", "best") else x
                for x in several(chosen.get("epoch"))
            ]
            yield epochs[epochs["epoch"].isin(wanted)] if chosen else epochs
        case "events":
            yield recording.events
        case "trials":
            yield recording.select(**chosen).reset_index()
        case "activity":
            phases = several(chosen.pop("phase", recording.phases))
            for layer in layers:
                for phase in phases:
                    yield from _activity(recording.activity(layer, phase, **chosen))
        case "variables":
            phases = several(chosen.pop("phase", recording.phases))
            for layer, name in _some(recording, variables.of_layers(recording), layers):
                for phase in phases:
                    found = recording.variable(layer, name, phase=phase, **chosen)
                    yield from _variable(found, layer)
        case "learning":
            for names in _some(recording, variables.of_projections(recording), layers):
                for epoch in several(chosen.get("epoch", "last")):
                    yield from _learned(recording, names, epoch)
        case "answers":
            for split in several(chosen.get("split", list(recording.splits))):
                for layer in layers if selection.get("layer") else [None]:
                    yield _answers(recording, split, layer)
        case _:
            for epoch in several(chosen.get("epoch", "last")):
                yield from (_weights if table == "weights" else _biases)(recording, layers, epoch)


def _activity(activity: Any) -> Iterator[pd.DataFrame]:
    units = math.prod(activity.shape[1:])
    step = max(_ROWS // units, 1)
    for first in range(0, len(activity), step):
        part = activity[first : first + step]
        along = {k: v.values for k, v in part.coords.items() if v.dims == ("trial",)}
        columns = {k: np.repeat(along[k], units) for k in ["trial", *along]}
        place = {"phase": part["phase"].item(), "layer": part.name}
        values = {"unit": np.tile(np.arange(units), len(part)), "activity": part.values.ravel()}
        yield pd.DataFrame(columns | place | values)


def _some(
    recording: Recording, recorded: Iterable[tuple[str, ...]], layers: list[str]
) -> list[tuple[str, ...]]:
    """The variables of these layers, or of the projections into them."""
    if not (found := [names for names in recorded if names[:-1][:2][-1] in layers]):
        raise RecordingError(f"{recording.path} has no such variables. See `record.variables`.")
    return found


def _variable(found: Any, layer: str) -> Iterator[pd.DataFrame]:
    """`unit` counts the pools of a variable that is per pool."""
    labels = {name: f"label_{name}" for name in ("variable", "per", "value")}
    per = "layer" if found.ndim == 1 else "pool" if "pool" in found.dims else "unit"
    for frame in _activity(found.rename(layer)):
        frame = frame.rename(columns=labels | {"activity": "value"})
        frame.insert(frame.shape[1] - 2, "variable", found.name)
        frame.insert(frame.shape[1] - 2, "per", per)
        yield frame


def _learned(recording: Recording, names: tuple[str, ...], epoch: Any) -> Iterator[pd.DataFrame]:
    """A unit that a variable does not belong to is left empty."""
    found = recording.variable(*names, epoch=epoch).isel(epoch=0)
    *ends, name = names
    units: dict[str, Any] = {"sending_unit": np.nan, "receiving_unit": np.nan}
    for column, end in zip(units, ("sender", "receiver"), strict=True):
        if end in found.dims:
            numbers = found[column if column in found.coords else end]
            units[column] = numbers.broadcast_like(found).transpose(*found.dims).values.ravel()
    place = {"epoch": found["epoch"].item(), **_edge_columns(recording, ends)}
    frame = pd.DataFrame(place | {"variable": name, **units, "value": found.values.ravel()})
    frame = frame.astype(dict.fromkeys(units, "Int64"))
    for first in range(0, len(frame), _ROWS):
        yield frame[first : first + _ROWS]


def _edge_columns(recording: Recording, place: Sequence[str]) -> dict[str, str]:
    """A network whose edges have names has a column for them."""
    has_names = any("name" in each for each in recording.network["projections"])
    return dict(zip(["sender", "receiver", *["edge"] * has_names], [*place, ""], strict=False))


def _answers(recording: Recording, split: str, layer: str | None) -> pd.DataFrame:
    answers = recording.answers(split, layer)
    count, layer = answers.sizes["pattern"], answers.attrs["layer"]
    pattern, unit = np.divmod(np.arange(answers["answer"].size), answers["answer"].size // count)
    names = np.array(recording.classes[layer])[unit] if layer in recording.classes else ""
    place = {"split": split, "pattern": pattern, "layer": layer, "unit": unit, "class": names}
    return pd.DataFrame(place | {k: answers[k].values.ravel() for k in ("answer", "target")})


def _weights(recording: Recording, layers: list[str], epoch: Any) -> Iterator[pd.DataFrame]:
    for projection in recording.network["projections"]:
        if (place := place_of(projection))[1] not in layers:
            continue
        blocks, senders, receivers = recording.blocks(place[0], place[1], epoch, *place[2:])
        mask = f"wiring/{projection_name(*place)}:connected"
        connected = recording.store.read(mask).ravel() if mask in recording.store else None
        # Within a layer, blocks hold a place for each unit's connection to itself, which is absent.
        omits_self = projection["weights"] < blocks.size
        for first in range(0, blocks.size, _ROWS):
            places = np.arange(first, min(first + _ROWS, blocks.size))
            block, row, column = np.unravel_index(places, blocks.shape)
            frame = pd.DataFrame(
                {
                    "epoch": recording.epoch_number(epoch),
                    **_edge_columns(recording, place),
                    "sending_unit": senders[block, row],
                    "receiving_unit": receivers[block, column],
                    "weight": blocks[block, row, column],
                }
            )
            if connected is not None:
                frame = frame[connected[places] > 0]
            elif omits_self:
                frame = frame[frame["sending_unit"] != frame["receiving_unit"]]
            yield frame


def _biases(recording: Recording, layers: list[str], epoch: Any) -> Iterator[pd.DataFrame]:
    for layer in layers:
        for direction in ("forward", "feedback"):
            if f"weights/{bias_name(layer, direction)}" in recording.store:
                bias = recording.bias(layer, direction, epoch)
                number = recording.epoch_number(epoch)
                place = {"epoch": number, "layer": layer, "direction": direction}
                yield pd.DataFrame(place | {"unit": np.arange(len(bias)), "bias": bias})
