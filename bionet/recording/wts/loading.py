"""Match the layers and paths of a weight file with a network's, or say why they do not fit."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bionet.data.names import spelling_of
from bionet.data.samples import label_key
from bionet.errors import RecordingError, suggest
from bionet.plan import Layer, Plan, Projection, Weights
from bionet.plan.variables import learned_variables
from bionet.plan.weights import misfit
from bionet.recording.wts.files import ListedLayer, ListedPath, read_wts
from bionet.topology.connectivity import MisfitError

SPARE_BYTES, BYTES_A_WEIGHT = 32_000_000, 100
"""How much text is read. The first lets a larger network's file be refused by a layer's name."""


class Loaded(NamedTuple):
    weights: Weights
    first_row: str
    left_out: list[str]
    """A line for each part of the network that keeps its weights, and for any unused biases."""


def weights_from_wts(plan: Plan, path: Path) -> Loaded:
    count = sum(p.wiring.count for p in plan.projections)
    listed, first_row = read_wts(path, SPARE_BYTES + BYTES_A_WEIGHT * count)
    try:
        weights = _matched(plan, listed)
    except MisfitError as error:
        raise RecordingError(f"{path} does not fit this network: {error}") from None
    kept = [p.title for p in plan.projections if p.key not in weights]
    if len(kept) == len(plan.projections):
        raise RecordingError(f"{path} lists no weights")
    kept += dict.fromkeys(f"the biases of {bias.layer.name}" for bias in plan.biases)
    notes = [f"Not loaded: {text} (the file has none)" for text in kept]
    if biased := [layer.name for layer in listed if layer.has_biases]:
        notes.append(f"Not used: the biases of {', '.join(biased)} (emergent drops them too)")
    return Loaded(weights, first_row, notes)


def average_keys(plan: Plan) -> dict[Layer, str]:
    """The key in `Weights` of what emergent calls a layer's ActPAvg."""
    found = learned_variables(plan).items()
    return {each.layer: key for key, each in found if each.name == "average_activity"}


def _matched(plan: Plan, listed: Sequence[ListedLayer]) -> Weights:
    layers = [_layer(plan, each.name) for each in listed]
    averages = average_keys(plan)
    weights: Weights = {}
    for layer, each in zip(layers, listed, strict=True):
        if layers.count(layer) > 1:
            raise MisfitError(f"the file lists layer {layer.name} more than once")
        if layer in averages and each.averages and each.averages.plus is not None:
            weights[averages[layer]] = np.array(each.averages.plus)
        by_sender: dict[Layer, list[ListedPath]] = {}
        for path in (path for path in each.paths or () if path.rows):
            by_sender.setdefault(_layer(plan, path.sender), []).append(path)
        for sender, paths in by_sender.items():
            ours = [p for p in plan.projections if (p.sender, p.receiver) == (sender, layer)]
            if len(ours) != len(paths):
                raise MisfitError(
                    f"layer {layer.name} has {len(paths)} path{'s' * (len(paths) > 1)} from "
                    f"{sender.name} in the file, and {len(ours) or 'none'} here"
                )
            weights |= {p.key: _blocks(p, path) for p, path in zip(ours, paths, strict=True)}
    for p in (p for p in plan.projections if p.tied and p.key in weights):
        if p.partner is not None:
            mirrored = weights[p.key].swapaxes(1, 2)
            if (weights.setdefault(plan.projections[p.partner].key, mirrored) != mirrored).any():
                raise MisfitError(
                    f"the weights between layers {p.sender.name} and {p.receiver.name} are tied "
                    "here, and the file's two directions differ. Use `feedback: free`."
                )
    return weights


def _layer(plan: Plan, name: str) -> Layer:
    known = [layer.name for layer in plan.layers]
    if len(found := spelling_of(name, known, label_key)) > 1:
        raise MisfitError(f"the file's layer {name} could be {' or '.join(found)}")
    if not found:
        raise MisfitError(f"only the file has a layer {name!r:.80}. {suggest(name[:80], known)}")
    return plan.layer(found[0])


def _blocks(p: Projection, path: ListedPath) -> NDArray[Any]:
    """A path's weights as the blocks of a projection that has exactly the same connections."""
    rows, title = path.rows or [], p.title
    senders = np.fromiter(chain.from_iterable(row.senders or () for row in rows), np.intp)
    values = np.fromiter(chain.from_iterable(row.weights or () for row in rows), float)
    counts = np.array([len(row.senders or ()) for row in rows], np.intp)
    receivers = np.repeat(np.array([row.receiver for row in rows], np.intp), counts)
    blocks = np.zeros(p.wiring.shape)
    own_i, own_j, places = p.wiring.connections(np.arange(blocks.size).reshape(blocks.shape))
    i, j = _our_units(p.sender, senders, own_i), _our_units(p.receiver, receivers, own_j)
    pairs, own_pairs = i * p.receiver.size + j, own_i * p.receiver.size + own_j
    order, own_order = np.argsort(pairs), np.argsort(own_pairs)
    if not np.array_equal(pairs[order], own_pairs[own_order]):
        advice = (
            "Its connections are drawn at random, so list the file's in `connect.pairs`."
            if p.wiring.random
            else "Check the edge's `connect`, and each layer's `shape` and `pools`."
        )
        raise MisfitError(
            f"into layer {p.receiver.name}, the file lists {len(pairs):,} connections from "
            f"{p.sender.name} and the network has {len(own_pairs):,}. They have "
            f"{len(np.intersect1d(pairs, own_pairs)):,} in common. {advice}"
        )
    blocks.flat[places[own_order]] = values[order]
    if reason := misfit(p, blocks):
        raise MisfitError(f"{title}: {reason}")
    return blocks


def _our_units(layer: Layer, listed: NDArray[np.intp], own: NDArray[np.intp]) -> NDArray[np.intp]:
    """From numbers that go pool by pool to ours. `own` are the units that we have connected."""
    reached = listed.max(initial=-1) + 1
    if reached > layer.size or 0 < reached < layer.size == len(np.unique(own)):
        raise MisfitError(
            f"layer {layer.name} has {layer.size:,} units here, and the file's connections "
            f"reach {reached:,}"
        )
    return layer.pool_units.ravel()[listed]
