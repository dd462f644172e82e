"""Write an experimenter's conditions into the memory of an open plan."""

import numpy as np

from bionet.engines.memory import Memory
from bionet.plan import Openness
from bionet.scheduler.interventions import Interventions


def impose(memory: Memory, conditions: Interventions, before: Interventions) -> None:
    """Only what differs from `before` is written, since events may do this in every trial."""
    layout = memory.layout
    for layer in layout.plan.layers:
        if conditions.layers.get(layer.name) is before.layers.get(layer.name):
            continue
        own = conditions.of(layer)
        noise = np.where(np.isnan(own.noise), layer.noise, own.noise)
        # A lesioned unit is clamped at zero. It hears nothing, so it does not compete either.
        hold = np.where(own.alive, own.hold, 1)
        order = layer.pool_units.ravel()
        for name, values in {
            "imposed": ~np.isnan(hold),
            "imposed_hold": np.nan_to_num(hold),
            "imposed_held": own.held * own.alive,
            "alive": own.alive,
            "extra": own.extra,
            "noise": noise,
        }.items():
            memory[f"l{layer.index}_{name}"][:] = values[order]
        memory[f"l{layer.index}_noisy"][0] = noise.any()
    for p, storage in (
        layout.storage.items() if layout.plan.openness == Openness.CONNECTIONS else ()
    ):
        if conditions.alive.get(p.key) is not before.alive.get(p.key):
            alive = np.broadcast_to(conditions.alive.get(p.key, 1.0), (1, *p.wiring.shape))
            memory[f"{p.key}_alive"][:] = storage.pack(alive)
