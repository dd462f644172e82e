"""Read the variables that mechanisms declare, wherever a Program keeps them."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.engines.compiled.memory import Memory
from bionet.errors import TopologyError
from bionet.measures.trials import State, by_layer
from bionet.plan import Phase, Projection
from bionet.plan.variables import NamedVariable, find_variable, of_layer
from bionet.program.structure import phase_key


class Reader:
    """An engine that borrows its weights has no rules' variables, so it asks their `owner`."""

    def __init__(self, memory: Memory, owner: "Reader | None") -> None:
        self.memory, self.program, self.owner = memory, memory.layout.program, owner
        self.plan = self.program.plan
        self.of_layers = [x for layer in self.plan.layers for x in of_layer(layer).values()]
        self._kept: dict[int, tuple[list[Any], list[Any]]] = {}

    def _read(self, variable: NamedVariable, key: str | None, slot: int = 0) -> NDArray[Any]:
        if key is None:
            return np.full(variable.shape, np.nan, self.plan.dtype)
        return self.memory.read(key, slot).reshape(variable.shape)

    def at_event(self, variable: NamedVariable, event: str, phase: int, slot: int) -> NDArray[Any]:
        """A layer's variable within a trial. It is NaN if it has no value then."""
        key, lasts = self.program.names[variable.owner][variable.name], variable.declared.lasts
        if event == "trial_started":
            return self._read(variable, key if lasts in ("sequence", "run") else None)
        if lasts not in ("step", "phase"):
            return self._read(variable, key, slot)
        result = self.program.result(variable, phase)
        is_over = event in ("phase_settled", "trial_ended") or self.plan.phases[phase].formulas
        place = result if is_over else result and self.program.phases[phase].places.get(key, key)
        return self._read(variable, place, slot)

    def state(self, phase: Phase) -> State:
        """At the end of a phase of the trial in the first workspace, with every variable."""
        index = phase.index
        if index not in self._kept:
            activity = [(x, self.program.activity(x, index)) for x in self.plan.layers]
            self._kept[index] = (
                activity,
                [(x, self.program.result(x, index)) for x in self.of_layers],
            )
        activity, results = self._kept[index]
        layers = {layer.name: self.memory.read(key).reshape(layer.shape) for layer, key in activity}
        variables = by_layer({variable: self._read(variable, key) for variable, key in results})
        names = "unsettled", "steps", "response"
        unsettled, steps, response = (int(self.memory[phase_key(index, x)][0]) for x in names)
        times = steps * phase.dt, response * phase.dt or math.nan
        return State(layers, not unsettled, steps, *times, variables=variables)

    def lasting(self, variable: NamedVariable) -> NDArray[Any]:
        if variable.declared.lasts != "run":
            raise TopologyError(
                f"{variable.label} lasts only for a {variable.declared.lasts}. Read it from the "
                "state that settle or learn gives, or in a callback within a trial."
            )
        return self._read(variable, self.program.names[variable.owner][variable.name])

    def by_name(self, *names: Hashable) -> NDArray[Any]:
        """See `Simulation.variable`."""
        if self.owner:
            return self.owner.by_name(*names)
        values = self.lasting(found := find_variable(self.plan, names))
        if found.declared.per == "synapse" and isinstance(found.owner, Projection):
            return found.owner.wiring.to_matrix(values)
        return values[()]
