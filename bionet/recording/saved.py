"""Write a network by itself, as a recording with one set of weights and no epochs or trials."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from bionet.data import Dataset
from bionet.plan import Plan
from bionet.recording.parts import Parts
from bionet.recording.writer import RunWriter
from bionet.scheduler.interfaces import Checkpoint, SavedWeights


class SavedNetwork(NamedTuple):
    graph: nx.DiGraph
    """As it was before any event. The checkpoint holds the events that have changed it."""
    plan: Plan
    engine: str
    weights: SavedWeights
    checkpoint: Checkpoint
    origin: Mapping[str, Any]
    fingerprint: str | None
    """Of the data of the last training, if there was any."""
    splits: Mapping[str, Mapping[str, Any]]
    classes: Mapping[str, Any]
    fitted: Mapping[str, Any]


def write_network(network: SavedNetwork, path: str | PathLike[str], overwrite: bool) -> None:
    with Parts.create(path, "run", overwrite) as parts:
        writer = RunWriter(parts, network.plan, Dataset({}))
        writer.describe(network.graph, network.engine, network.origin)
        parts.attrs["data_fingerprint"] = network.fingerprint or ""
        data = {"splits": network.splits, "classes": network.classes, "fitted": network.fitted}
        parts.put_document("data", data | {"training_data": []})
        writer.add_weights(network.weights)
        # Readers expect a run's counters. These describe a run of no epochs.
        counters = {"last_epoch": network.weights.epoch, "trials": 0, "unsettled": 0}
        run = {f"run_{name}": np.array(count) for name, count in counters.items()}
        writer.finish("saved", network.checkpoint | run)
