"""Carry a simulation's state into a copy, a pickle or a file, and back."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from bionet.errors import DivergenceError, PartialLoadWarning, RecordingError, warn_caller
from bionet.plan import InterventionLevel, Weights
from bionet.recording import Recording
from bionet.recording.history import event_queue_at
from bionet.recording.reader import Epoch
from bionet.recording.resuming import is_this_version
from bionet.recording.saved import SavedNetwork, write_network
from bionet.recording.weights import engine_weights
from bionet.recording.wts.loading import weights_from_wts
from bionet.recording.wts.saving import write_wts
from bionet.scheduler.event_queue import Row
from bionet.scheduler.interfaces import Checkpoint, SavedWeights
from bionet.simulation.engines import Clamps
from bionet.simulation.orientation import first_row
from bionet.simulation.transfer import redrawn, transfer

if TYPE_CHECKING:
    from bionet.simulation.simulation import Simulation


@dataclass(frozen=True)
class NetworkState:
    """All that sets a network apart from a new one of its graph and seed, except its data."""

    graph: nx.DiGraph
    """As it was before any event."""
    events: Checkpoint
    log: list[Row]
    snapshots: list[Weights]
    intervention_level: InterventionLevel
    engine: Checkpoint
    labelled: list[str]
    sequences: dict[tuple[Clamps, InterventionLevel], Checkpoint]
    """Of the inference engines, where they carry activity from one `settle` to the next."""

    @classmethod
    def of(cls, sim: "Simulation") -> "NetworkState":
        engines, events = sim.engines, sim.event_manager
        carrying = engines.inference if sim.plan.is_sequential else {}
        return cls(
            engines.initial_graph,
            events.queue.checkpoint(),
            list(events.queue.log),
            list(events.snapshots),
            engines.intervention_level,
            sim.engine.checkpoint(),
            list(sim.engine.labelled),
            {key: engine.checkpoint() for key, engine in carrying.items()},
        )

    def restore(self, sim: "Simulation") -> None:
        """Bring a new simulation of the same graph and seed to this state."""
        events = sim.event_manager
        sim.engines.allow(self.intervention_level)
        events.restore(self.events)
        events.queue.log.extend(self.log)
        events.snapshots.extend(self.snapshots)
        for (clamps, intervention_level), checkpoint in self.sequences.items():
            sim.engines.for_inference(clamps or frozenset(), intervention_level).restore(checkpoint)
        sim.engine.restore(self.engine)
        sim.engine.labelled = self.labelled


def save(sim: "Simulation", path: str | PathLike[str], overwrite: bool) -> None:
    """See `Simulation.save`."""
    engine, queue, history = sim.engine, sim.event_manager.queue, sim.datasets.history
    splits = dict(history.splits)
    if queue.switched is not None:
        splits["train"] = {"source": f"the data of event {queue.switched}", "patterns": None}
    fitted = history.fitted or {}
    outputs = {x.name for x in sim.plan.layers if x.role == "output" and x.size > 1}
    network = SavedNetwork(
        sim.engines.initial_graph,
        sim.plan,
        sim.engine_name,
        SavedWeights(engine.weights(), engine.interventions.alive, sim.epoch, queue.trials),
        engine.checkpoint() | queue.checkpoint(),
        {"fresh_weights": sim.has_initial_weights, **history.sources.describe()},
        history.fingerprint,
        splits,
        {name: names for name, names in fitted.get("classes", {}).items() if name in outputs},
        fitted,
    )
    write_network(network, path, overwrite)


def save_wts(sim: "Simulation", path: Path, overwrite: bool) -> None:
    """`Simulation.save`, as one of emergent's files."""
    row = first_row(sim.plan, sim.datasets.history)
    write_wts(sim.plan, sim.engine.living_weights(), row, path, overwrite)
    lacking = dict.fromkeys(
        f"what events did with `{event.action}`"
        for _, event in sim.event_manager.queue.history
        if event.action in ("set", "clamp", "input", "noise", "lesion")
    )
    if (sim.datasets.history.fitted or {}).get("scale"):
        lacking["the scales of the data"] = None
    if lacking:
        warn_caller(_listed(f"{path} holds only weights. It lacks", [*lacking]), UserWarning)


def restore_recorded(sim: "Simulation", recorded: Recording, epoch: Epoch) -> None:
    """Give a new simulation of the recorded graph the weights, events and data of an epoch."""
    engine, number = sim.engine, recorded.epoch_number(epoch)
    sim.has_initial_weights = recorded.status == "saved" and recorded.origin["fresh_weights"]
    sim.datasets.note_recording(recorded)
    sim.event_manager.restore(event_queue_at(recorded, epoch).checkpoint())
    if epoch in (None, "last") and is_this_version(recorded):
        engine.restore(recorded.checkpoint())
    else:
        engine.restore(engine.checkpoint() | {"epoch": np.array(number)})
        engine.set_weights(engine_weights(sim.plan, recorded, epoch))
    if not engine.is_finite:
        raise _not_finite(recorded, epoch)


def load_weights(sim: "Simulation", recorded: Recording, epoch: Epoch) -> list[str]:
    """See `Simulation.load_weights`."""
    source, path = recorded.plan, recorded.path
    given = engine_weights(source, recorded, epoch)
    if not all(np.isfinite(values).all() for values in given.values()):
        raise _not_finite(recorded, epoch)
    if p := redrawn(source, sim.plan):
        replicate = f" and replicate {source.replicate}" * bool(source.replicate or sim.replicate)
        raise RecordingError(
            f"{path}: the connections of {p.title} are random, and this "
            f"network drew others. Give it seed {source.seed}{replicate}, as the file has."
        )
    moved = transfer(source, given, sim.plan, sim.engine.weights())
    if not moved.weights:
        raise RecordingError(_listed(f"{path} has no weights for this network", moved.left_out))
    sim.engine.set_weights(moved.weights)
    sim.has_initial_weights = False
    notes = moved.left_out + sim.datasets.inherit(recorded, moved.layers)
    actions = dict.fromkeys(event.action for _, event in event_queue_at(recorded, epoch).history)
    if actions:
        notes.append(f"Not used: what events had done to the file's network ({', '.join(actions)})")
    return _warned(path, notes)


def load_wts(sim: "Simulation", path: Path, epoch: Epoch) -> list[str]:
    """`Simulation.load_weights`, from one of emergent's files."""
    if epoch not in (None, "last"):
        raise RecordingError(f"{path} holds one set of weights, so there is no epoch to choose")
    loaded = weights_from_wts(sim.plan, path)
    sim.engine.set_weights(loaded.weights)
    sim.has_initial_weights = False
    sim.datasets.note_first_row(loaded.first_row)
    return _warned(path, loaded.left_out)


def _warned(path: Path, notes: list[str]) -> list[str]:
    if notes:
        warn_caller(_listed(f"{path} differs from this network", notes), PartialLoadWarning)
    return notes


def _listed(heading: str, lines: list[Any]) -> str:
    return "\n  ".join([f"{heading}:", *lines])


def _not_finite(recorded: Recording, epoch: Epoch) -> DivergenceError:
    earlier = ", ".join(map(str, recorded.weight_epochs[-9:-1]))
    return DivergenceError(
        f"{recorded.path}: the weights of epoch {recorded.epoch_number(epoch)} are not finite."
        + f" Choose an earlier epoch: {earlier}." * bool(earlier)
    )
