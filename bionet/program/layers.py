"""The variables of a layer: those of its units, and of its inhibition."""

from collections.abc import Iterator, Mapping

import numpy as np

from bionet.model.base.layers import is_time
from bionet.model.mechanism import Moment
from bionet.plan import Layer, Phase, Plan
from bionet.plan.structure import TrialKind
from bionet.program.kinds import KindVariables
from bionet.program.namespace import SINGLE, TABLE, Extent, Namespace
from bionet.program.operations import Operation
from bionet.program.structure import FROM_ENGINE, Variable


class LayerVariables:
    def __init__(
        self, plan: Plan, layer: Layer, variables: dict[str, Variable], kinds: KindVariables
    ) -> None:
        self.layer, self._kinds = layer, kinds
        self.changes_role = layer.changes_role and bool(plan.kinds)
        is_output = "one" if layer.role == "output" else "zero"
        if self.changes_role:
            is_output = kinds.by_kind(f"{layer.key}_is_output", lambda x: x.role(layer) == "output")
        self.units = _units(plan, layer, variables, is_output)
        self.spaces = [self.units, *_inhibition(layer, self.units)]
        self.has_pattern = layer in plan.visible or layer.is_source
        self.pattern = self.units.add(
            "pattern", "unit", "trial" if self.has_pattern else "constant"
        )
        self.carried: dict[str, str] = {}
        """Variables that carry a phase's state into the next trial, with their first values."""

    def at(self, moment: Moment, given: Mapping[str, str] | None = None) -> Iterator[Operation]:
        for space in self.spaces:
            yield from space.at(moment, given)

    def hold_by_kind(self, phase: Phase) -> str:
        """The variable that says how firmly the present kind of trial holds the layer."""

        def hold(kind: TrialKind) -> float:
            is_held = self.layer in kind.phases[phase.index].held
            return 1 if is_held else phase.nudge * (kind.role(self.layer) == "output")

        return self._kinds.by_kind(f"{self.layer.key}_hold_in_phase{phase.index}", hold)

    def declared(self, *lifetimes: str) -> Iterator[tuple[Namespace, str, str]]:
        """The namespace, the name and the key of each variable that lasts this long."""
        for space in self.spaces:
            for name, key in space.declared(*lifetimes).items():
                yield space, name, key

    @property
    def signal(self) -> str:
        """The variable that the layer sends, unless a projection names another."""
        return self.units.own[self.layer.unit.signal or self.layer.unit.output]

    @property
    def outcome(self) -> str:
        """The variable that rules and recordings take as its activity."""
        return self.units.own[self.layer.unit.outcome]

    @property
    def names(self) -> dict[str, str]:
        """The key of each declared variable. Where two have one name, the units' is meant."""
        names = {name: key for space in reversed(self.spaces) for name, key in space.names.items()}
        # What interventions add to the units does not hide a variable of the inhibition.
        readable = self.layer.declared_unit.readable
        return names | {
            k: key for x in self.spaces[1:] for k, key in x.names.items() if k not in readable
        }


def _units(plan: Plan, layer: Layer, variables: dict[str, Variable], is_output: str) -> Namespace:
    unit, network = layer.unit, {name: name for name in FROM_ENGINE}
    network |= {"alive": "one", "is_output": is_output}
    extents: dict[str, Extent] = {"unit": ("unit", layer), "pool": ("pool", layer), "layer": SINGLE}
    space = Namespace(variables, layer.key, layer.name, extents, network, unit, unit.curves)
    # A layer that is updated once in n steps takes steps n times as long.
    period = round(layer.period / plan.phases[0].dt) if layer.period else 1
    for name, value in layer.parameters.items():
        value = value / period / 1000 if is_time(name) else value
        # An event within a phase may give each unit its own value.
        if plan.intervention_level and name not in unit.layer_parameters:
            value = np.broadcast_to(value, layer.size)
        space.constant(name, value, is_time=is_time(name))
    for name, curve in unit.curves.items():
        samples = curve.sampled(*(layer.parameters[each] for each in curve.parameters))
        space.add(name, TABLE, "constant", samples)
    space.declare(layer.parameters)
    # The mechanisms of `model.interventions` declare these, and the layer has their values.
    for name, value in {"period": period, "noise": layer.noise, "dropout": layer.dropout}.items():
        if name in unit.variables:
            space.add(name, unit.variables[name].per, "constant", value)
    for name, value in {"size": layer.size, "expected": layer.expected}.items():
        if name not in space.own:
            space.constant(name, value)
    return space


def _inhibition(layer: Layer, units: Namespace) -> Iterator[Namespace]:
    if layer.inhibition:
        key, label = f"{layer.key}_inhibition", f"{layer.name}.inhibition"
        extents = {"pool": units.extents["pool"], **units.extents}
        space = Namespace(units.variables, key, label, extents, units.own, layer.inhibition)
        space.declare(layer.inhibition_parameters)
        if layer.k:
            space.add("k", "pool", "constant", layer.k)
        yield space
