"""Write a network's weights as the JSON that emergent loads."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.errors import RecordingError, warn_caller
from bionet.plan import Layer, Plan, Projection, Weights
from bionet.recording.wts.files import FIRST_ROW
from bionet.recording.wts.loading import average_keys
from bionet.writing import whole_file


def write_wts(plan: Plan, weights: Weights, first_row: str, path: Path, overwrite: bool) -> None:
    advice = "A recording (.h5) holds everything."
    for bias in (bias for bias in plan.biases if weights[bias.key].any()):
        raise RecordingError(f"{path} cannot hold the biases of layer {bias.layer.name}. {advice}")
    for p in plan.projections:
        if not ((weights[p.key] >= 0) & (weights[p.key] <= 1)).all():
            raise RecordingError(
                f"{path} can hold only weights within [0, 1], and {p.title} has others. {advice}"
            )
    layers = [_layer(plan, x, weights) for x in sorted(plan.layers, key=lambda x: x.place)]
    about = {"Network": plan.settings.name or "", "MetaData": {FIRST_ROW: first_row}}
    text = json.dumps({**about, "Layers": layers})
    content = text.replace('{"Ri": ', '\n{"Ri": ').encode() + b"\n"
    with whole_file(path, overwrite, RecordingError) as temporary:
        is_gzipped = path.suffix.lower() == ".gz"
        temporary.write_bytes(gzip.compress(content, 6, mtime=0) if is_gzipped else content)
    for layer in plan.layers:
        senders = [p.sender.name for p in plan.projections if p.receiver is layer]
        if 1 < len(set(senders)) < len(senders):
            order = ", ".join(senders)
            problem = f"emergent must make the paths into {layer.name} in this order: from {order}"
            warn_caller(f"{path}: {problem}", UserWarning)


def _layer(plan: Plan, layer: Layer, weights: Weights) -> dict[str, Any]:
    incoming = [p for p in plan.projections if p.receiver is layer]
    paths = [{"From": p.sender.name, "Rs": _rows(p, weights[p.key])} for p in incoming]
    # Go takes a layer's paths by position, whatever their `From`, if there are as many as it has.
    # One more, which is empty, makes it go by `From`, so the order of its paths does not matter.
    if len({p.sender for p in incoming}) == len(incoming) > 1:
        paths.insert(0, {"From": paths[0]["From"], "Rs": []})
    key = average_keys(plan).get(layer)
    averages = {"MetaData": {"ActPAvg": str(weights[key])}} if key else {}
    return {"Layer": layer.name, **averages, "Paths": paths or None}


def _rows(p: Projection, blocks: NDArray[Any]) -> list[dict[str, Any]]:
    senders, receivers, values = p.wiring.connections(blocks)
    senders = p.sender.positions[senders]
    receivers = p.receiver.positions[receivers]
    order = np.lexsort((senders, receivers))
    units, starts = np.unique(receivers[order], return_index=True)
    return [
        {"Ri": unit, "N": len(own), "Si": senders[own].tolist(), "Wt": values[own].tolist()}
        for unit, own in zip(units.tolist(), np.split(order, starts[1:]), strict=False)
    ]
