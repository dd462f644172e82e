"""Between an engine's weights and a recording's.

A full projection is stored as a matrix of senders × receivers. Any other is stored as its blocks,
with the units that each block joins under `wiring`.
"""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from bionet.plan import Plan, Projection, Weights
from bionet.recording.names import bias_name, escape, projection_name, unit_dims
from bionet.recording.reader import Epoch, Recording
from bionet.topology.connectivity import Sheet

Named = tuple[str, NDArray[Any], list[str]]
"""An array with its name and its dimensions."""


def layer_dims(layer: Sheet) -> list[str]:
    return [f"{escape(layer.name)}:{dim}" for dim in unit_dims(layer.shape)]


def _name(projection: Projection) -> str:
    return projection_name(projection.sender.name, projection.receiver.name)


def _is_full(projection: Projection) -> bool:
    return projection.wiring.shape == (1, *projection.wiring.matrix_shape)


def stored_wiring(plan: Plan) -> Iterator[Named]:
    for projection in plan.projections:
        if not _is_full(projection):
            name, wiring = _name(projection), projection.wiring
            for end, units in (("sender", wiring.senders), ("receiver", wiring.receivers)):
                yield f"{name}:{end}s", units.astype("i4"), [f"{name}:block", f"{name}:{end}"]


def stored_weights(plan: Plan, weights: Weights) -> Iterator[Named]:
    for projection in plan.projections:
        name, values = _name(projection), weights[projection.key].astype(plan.dtype, copy=False)
        if _is_full(projection):
            sender, receiver = escape(projection.sender.name), escape(projection.receiver.name)
            matrix = projection.wiring.to_matrix(values)
            yield name, matrix, [f"{sender}:sender", f"{receiver}:receiver"]
        else:
            yield name, values, [f"{name}:block", f"{name}:sender", f"{name}:receiver"]
    for bias in plan.biases:
        name, dims = bias_name(bias.layer.name, bias.direction), [f"{escape(bias.layer.name)}:unit"]
        yield name, weights[bias.key].astype(plan.dtype, copy=False), dims


def engine_weights(plan: Plan, recording: Recording, epoch: Epoch) -> Weights:
    """The reverse of `stored_weights`."""
    weights = {b.key: recording.bias(b.layer.name, b.direction, epoch) for b in plan.biases}
    for projection in plan.projections:
        values, wiring = recording.stored_weights(_name(projection), epoch), projection.wiring
        if _is_full(projection):
            values = values[wiring.senders[:, :, None], wiring.receivers[:, None, :]]
        weights[projection.key] = values
    return weights
