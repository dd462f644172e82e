"""Between an engine's weights and a recording's.

A full projection is stored as a matrix of senders × receivers. Any other is stored as its blocks,
with the units that each block joins under `wiring`. Lesioned connections are stored as 0, and the
weights that `restore` would give back under `unlesioned`.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.plan import Plan, Projection, Weights
from bionet.plan.variables import learned_variables
from bionet.recording.history import living_connections
from bionet.recording.names import bias_name, escape, learned_name, projection_name, unit_dims
from bionet.recording.reader import Epoch, Recording
from bionet.topology.connectivity import Sheet

Named = tuple[str, NDArray[Any], list[str]]
"""An array with its name and its dimensions."""


def layer_dims(layer: Sheet) -> list[str]:
    return [f"{escape(layer.name)}:{dim}" for dim in unit_dims(layer.shape)]


def _name(projection: Projection) -> str:
    return projection_name(*projection.place)


def _is_full(projection: Projection) -> bool:
    wiring = projection.wiring
    return wiring.shape == (1, *wiring.matrix_shape) and wiring.kept is None


def stored_wiring(plan: Plan) -> Iterator[Named]:
    for projection in plan.projections:
        if not _is_full(projection):
            name, wiring = _name(projection), projection.wiring
            for end, units in (("sender", wiring.senders), ("receiver", wiring.receivers)):
                yield f"{name}:{end}s", units.astype("i4"), [f"{name}:block", f"{name}:{end}"]
            if wiring.kept is not None:
                dims = [f"{name}:{dim}" for dim in ("block", "sender", "receiver")]
                yield f"{name}:connected", wiring.connected.astype("u1"), dims


def living(weights: Weights, alive: Mapping[str, NDArray[Any]]) -> Weights:
    """The weights with 0 for each lesioned connection. `alive` is as `Interventions.alive`."""
    return weights | {key: np.where(mask, weights[key], 0) for key, mask in alive.items()}


def stored_weights(plan: Plan, weights: Weights) -> Iterator[Named]:
    """The given weights, biases and learned variables as a recording stores them."""
    for projection in (p for p in plan.projections if p.key in weights):
        name, values = _name(projection), weights[projection.key].astype(plan.dtype, copy=False)
        if _is_full(projection):
            sender, receiver = escape(projection.sender.name), escape(projection.receiver.name)
            matrix = projection.wiring.to_matrix(values)
            yield name, matrix, [f"{sender}:sender", f"{receiver}:receiver"]
        else:
            yield name, values, [f"{name}:block", f"{name}:sender", f"{name}:receiver"]
    for bias in (b for b in plan.biases if b.key in weights):
        name, dims = bias_name(bias.layer.name, bias.direction), [f"{escape(bias.layer.name)}:unit"]
        yield name, weights[bias.key].astype(plan.dtype, copy=False), dims
    for key, each in learned_variables(plan).items():
        if key in weights:
            dims = layer_dims(each.layer) if each.shape else []
            yield (
                learned_name(each.layer.name, each.name),
                np.asarray(weights[key], plan.dtype),
                dims,
            )


def engine_weights(plan: Plan, recording: Recording, epoch: Epoch) -> Weights:
    """The reverse of `stored_weights`. Lesioned connections have the weights that they kept."""
    weights = {b.key: recording.bias(b.layer.name, b.direction, epoch) for b in plan.biases}
    for projection in plan.projections:
        values, wiring = _unlesioned(recording, _name(projection), epoch), projection.wiring
        if _is_full(projection):
            values = values[wiring.senders[:, :, None], wiring.receivers[:, None, :]]
        weights[projection.key] = values
    for key, each in learned_variables(plan).items():
        weights[key] = recording.stored_weights(learned_name(each.layer.name, each.name), epoch)
    return weights


def _unlesioned(recording: Recording, name: str, epoch: Epoch) -> NDArray[Any]:
    store, (group, row) = recording.store, recording.place_of(epoch)
    if (kept := f"unlesioned/{group}/{name}") in store:
        if row is None:
            return store.read(kept)
        if len(places := np.flatnonzero(store.read(f"{kept}:row") == row)):
            return np.asarray(store.read(kept, places)[0])
    return recording.stored_weights(name, epoch)


def without_lesioned(recording: Recording, name: str, epoch: Epoch) -> NDArray[Any]:
    """One array of a recording of format 1, which stored lesioned connections as if alive."""
    values = recording.stored_weights(name, epoch)
    if alive := living_connections(recording, epoch):
        masks = {key: mask for key, mask, _ in stored_weights(recording.plan, alive)}
        return np.where(masks.get(name, True), values, 0)
    return values
