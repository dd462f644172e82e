"""The variables of a layer: those of its units, and of its inhibition."""

from collections.abc import Iterator, Mapping

import numpy as np

from bionet.model.mechanism import Moment
from bionet.model.units import is_time
from bionet.plan import Layer, Plan
from bionet.program.namespace import SINGLE, Extent, Namespace
from bionet.program.operations import Operation
from bionet.program.structure import FROM_ENGINE, Variable


class LayerVariables:
    def __init__(self, plan: Plan, layer: Layer, variables: dict[str, Variable]) -> None:
        self.layer, unit = layer, layer.unit
        units: Extent = "unit", layer
        extents = {"unit": units, "pool": ("pool", layer), "layer": SINGLE}
        network = {name: name for name in FROM_ENGINE}
        self.units = space = Namespace(
            variables, layer.key, layer.name, extents, network, unit, unit.curves
        )
        # A layer that is updated once in n steps takes steps n times as long.
        period = round(layer.period / plan.phases[0].dt) if layer.period else 1
        for name, value in layer.parameters.items():
            value = value / period / 1000 if is_time(name) else value
            # An event within a phase may give each unit its own value.
            value = np.broadcast_to(value, layer.size) if plan.openness else value
            space.constant(name, value, is_time=is_time(name))
        for name, curve in unit.curves.items():
            samples = curve.sampled(*(layer.parameters[each] for each in curve.parameters))
            space.add(name, ("table", None), "constant", samples)
        space.declare(layer.parameters)
        for name, value in {"period": period, "noise": layer.noise, "dropout": layer.dropout}.items():
            if name in unit.variables:
                space.add(name, unit.variables[name].per, "constant", value)
        for name, value in {"size": layer.size, "expected": layer.expected}.items():
            if name not in space.own:
                space.constant(name, value)
        has_pattern = layer in plan.visible or layer.is_source
        self.pattern = space.add("pattern", "unit", "trial" if has_pattern else "constant")

        self.spaces = [space]
        if inhibition := layer.inhibition:
            key, label = f"{layer.key}_inhibition", f"{layer.name}.inhibition"
            extents = {"pool": extents["pool"], **extents}
            pools = Namespace(variables, key, label, extents, space.own, inhibition)
            pools.declare(layer.inhibition_parameters)
            if layer.k:
                pools.add("k", "pool", "constant", layer.k)
            self.spaces.append(pools)

    def at(self, moment: Moment, given: Mapping[str, str] | None = None) -> Iterator[Operation]:
        for space in self.spaces:
            yield from space.at(moment, given)

    def declared(self, *lifetimes: str) -> Iterator[tuple[Namespace, str, str]]:
        """The namespace, the name and the key of each variable that lasts this long."""
        for space in self.spaces:
            for name, key in space.declared(*lifetimes).items():
                yield space, name, key

    @property
    def signal(self) -> str:
        return self.units.own[self.layer.unit.signal or self.layer.unit.output]

    @property
    def names(self) -> dict[str, str]:
        """The key of each declared variable, by the name that people know it by."""
        found: dict[str, str] = {}
        for space in reversed(self.spaces):
            own = space.declared()
            written = {name: own[x] for name, x in space.mechanism.written_as.items() if x in own}
            found |= {name: key for name, key in own.items() if key not in written.values()}
            found |= written
        return found
