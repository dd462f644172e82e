"""The values that an experimenter's interventions give to the constants of a Program."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bionet.plan import InterventionLevel, Plan
from bionet.scheduler.interventions import Interventions


def imposed(plan: Plan, now: Interventions, before: Interventions) -> Iterator[tuple[str, Any]]:
    """Only what differs from `before` is given, since events may ask in every trial."""
    for layer in plan.layers if plan.intervention_level else ():
        if now.layers.get(layer.name) is before.layers.get(layer.name):
            continue
        own = now.of(layer)
        # A lesioned unit is clamped at zero. It gets no input, so it does not compete either.
        hold = np.where(own.alive, own.hold, 1)
        values = {
            "imposed": ~np.isnan(hold),
            "imposed_hold": np.nan_to_num(hold),
            "imposed_held": own.held * own.alive,
            "alive": own.alive,
            "extra": own.extra,
            "noise": np.where(np.isnan(own.noise), layer.noise, own.noise),
        }
        values |= {"inhibition_k": layer.winners(own.alive)} if layer.k else {}
        yield from ((f"{layer.key}_{name}", value) for name, value in values.items())
    for p in plan.projections if plan.intervention_level == InterventionLevel.CONNECTIONS else ():
        if now.alive.get(p.key) is not before.alive.get(p.key):
            yield f"{p.key}_alive", now.alive.get(p.key, 1.0)
