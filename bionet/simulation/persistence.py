"""Bring a new simulation to the state that a recording holds."""

from typing import TYPE_CHECKING

import numpy as np

from bionet.errors import DivergenceError
from bionet.recording import Recording
from bionet.recording.history import event_queue_at
from bionet.recording.reader import Epoch
from bionet.recording.resuming import is_this_version
from bionet.recording.weights import engine_weights

if TYPE_CHECKING:
    from bionet.simulation.simulation import Simulation


def restore_recorded(sim: "Simulation", recorded: Recording, epoch: Epoch) -> None:
    """Give a new simulation of the recorded graph the weights, events and data of an epoch."""
    engine, number = sim.engine, recorded.epoch_number(epoch)
    sim.has_initial_weights = False
    sim.datasets.note_recording(recorded)
    sim.event_manager.restore(event_queue_at(recorded, epoch).checkpoint())
    if epoch in (None, "last") and is_this_version(recorded):
        engine.restore(recorded.checkpoint())
    else:
        engine.restore(engine.checkpoint() | {"epoch": np.array(number)})
        engine.set_weights(engine_weights(sim.plan, recorded, epoch))
    if not engine.is_finite:
        raise DivergenceError(
            f"{recorded.path}: the weights of epoch {number} are not finite. Choose an earlier "
            f"epoch: {', '.join(map(str, recorded.weight_epochs[-9:-1]))}."
        )
