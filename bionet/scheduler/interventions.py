"""What an experimenter has imposed on a network: clamps, input, noise and lesions."""

import copy
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.plan import Layer, Plan
from bionet.plan.events import by_layer, chosen_connections, chosen_units, chosen_values
from bionet.topology.event_schema import ScheduledEvent

Array = NDArray[Any]


@dataclass
class LayerInterventions:
    """A value for each unit, row by row. `hold` is NaN where the protocol's own clamps apply."""

    hold: Array
    held: Array
    extra: Array
    noise: Array
    alive: Array

    @classmethod
    def untouched(cls, layer: Layer) -> "LayerInterventions":
        return cls(*(np.full(layer.size, value, float) for value in (np.nan, 0, 0, np.nan, 1)))

    @property
    def is_untouched(self) -> bool:
        is_free = np.isnan([self.hold, self.noise]).all()
        return bool(is_free and not self.extra.any() and self.alive.all())


@dataclass
class Interventions:
    layers: dict[str, LayerInterventions] = field(default_factory=dict)
    alive: dict[str, Array] = field(default_factory=dict)
    """By a projection's key, 0 for each lesioned connection, in the shape of its blocks."""

    @property
    def is_untouched(self) -> bool:
        """Whether there are no interventions, or all have been undone."""
        is_whole = all(alive.all() for alive in self.alive.values())
        return is_whole and all(own.is_untouched for own in self.layers.values())

    def of(self, layer: Layer) -> LayerInterventions:
        return self.layers.get(layer.name) or LayerInterventions.untouched(layer)

    def clamping(self, layer: Layer, units: Any, values: Any, strength: float) -> "Interventions":
        changed = self._changing(layer)
        changed.layers[layer.name].hold[units] = strength
        changed.layers[layer.name].held[units] = values
        return changed

    def _changing(self, layer: Layer) -> "Interventions":
        return Interventions({**self.layers, layer.name: copy.deepcopy(self.of(layer))}, self.alive)

    def after(self, plan: Plan, event: ScheduledEvent) -> "Interventions":
        """New interventions: these, as changed by an event."""
        return reduce(lambda each, part: each._after(plan, part), by_layer(plan, event), self)

    def _after(self, plan: Plan, event: ScheduledEvent) -> "Interventions":
        target = getattr(event, event.action)
        if getattr(target, "sender", None) is not None:
            return self._cutting(plan, event)
        layer, units = chosen_units(plan, target)
        if event.clamp:
            return self.clamping(layer, units, chosen_values(plan, target), event.clamp.strength)
        if event.release and not event.in_phase:
            return self.clamping(layer, units, 0, np.nan)
        if event.release:
            # With nothing to drive it, a released input falls silent.
            driven = any(projection.receiver is layer for projection in plan.projections)
            return self.clamping(layer, units, 0, 0 if driven else 1)
        changed = self._changing(layer)
        own = changed.layers[layer.name]
        if event.input:
            own.extra[units] = chosen_values(plan, target)
        elif event.noise:
            own.noise[units] = event.noise.sigma
        else:
            own.alive[units] = event.restore is not None
        return changed

    def _cutting(self, plan: Plan, event: ScheduledEvent) -> "Interventions":
        """Lesion or restore connections. A tied connection changes in both directions."""
        projection, chosen = chosen_connections(plan, getattr(event, event.action))
        if projection.symmetric:
            chosen = chosen | chosen.ravel()[projection.wiring.opposites].reshape(chosen.shape)
        alive = np.where(chosen, event.restore is not None, self.alive.get(projection.key, 1.0))
        cut = {projection.key: alive}
        if projection.tied and projection.partner is not None:
            cut[plan.projections[projection.partner].key] = alive.swapaxes(1, 2)
        return Interventions(self.layers, self.alive | cut)
