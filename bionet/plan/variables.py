"""The variables that users can read and record, by the names that they know them by."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bionet.errors import TopologyError, suggest, title_of
from bionet.model.mechanism import Mechanism, Variable
from bionet.plan.structure import Layer, Plan, Projection


@dataclass(frozen=True, eq=False)
class NamedVariable:
    owner: Layer | Projection
    name: str
    declared: Variable

    @property
    def place(self) -> tuple[str, ...]:
        """The layer's name, or the projection's `place`."""
        return (self.owner.name,) if isinstance(self.owner, Layer) else self.owner.place

    @property
    def label(self) -> str:
        return label_of((*self.place, self.name))

    @cached_property
    def layer(self) -> Layer:
        """The layer whose units or pools it has a value for, if it has."""
        if isinstance(owner := self.owner, Layer):
            return owner
        return owner.sender if self.declared.per.startswith("sender") else owner.receiver

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Pools are listed row by row, and synapses as the blocks of their wiring."""
        per = self.declared.per
        if per == "synapse" and isinstance(self.owner, Projection):
            return self.owner.wiring.shape
        if per.endswith("pool"):
            return (self.layer.pool_count,)
        return () if per in ("layer", "projection") else self.layer.shape


def label_of(names: Sequence[str]) -> str:
    """As `record.variables` writes it: hidden.g_e, v1->v1.theta or v1->v1.inhibition.theta."""
    return ".".join(["->".join(names[:-1][:2]), *names[2:-1], names[-1]])


def _by_written_name(mechanism: Mechanism, is_own: bool) -> dict[str, Variable]:
    written = {ours: name for name, ours in mechanism.written_as.items()}
    found = mechanism.variables.items()
    return {written.get(ours, ours): x for ours, x in found if ours in written or not is_own}


def of_layer(layer: Layer) -> dict[str, NamedVariable]:
    """Where its units and its inhibition use one name, the units' is meant."""
    unit, inhibition = layer.declared_unit, layer.inhibition
    found = {name: unit.variables[ours] for name, ours in unit.readable.items()}
    if inhibition:
        pooled = _by_written_name(inhibition, inhibition.is_own)
        found |= {name: x for name, x in pooled.items() if name not in found}
    return {name: NamedVariable(layer, name, x) for name, x in found.items()}


def of_projection(plan: Plan, p: Projection) -> dict[str, NamedVariable]:
    """What its rule and its optimiser keep from trial to trial."""
    found: dict[str, Variable] = {}
    if p.learning:
        found = {**plan.optimiser[0].variables, **_by_written_name(p.learning.rule, False)}
    return {name: NamedVariable(p, name, x) for name, x in found.items() if x.lasts == "run"}


def learned_variables(plan: Plan) -> dict[str, NamedVariable]:
    """The layers' variables that go wherever the weights go, by their key in `Weights`."""
    found = (each for layer in plan.layers for each in of_layer(layer).values())
    return {f"{x.layer.key}_{x.name}": x for x in found if x.declared.is_learned}


def excitations(plan: Plan) -> list[NamedVariable]:
    """Each layer's `g_e`, which harmony needs. An input that nothing reaches has none to add."""
    receivers, found = {p.receiver for p in plan.projections}, []
    for layer in plan.layers:
        g_e = of_layer(layer).get("g_e")
        if layer.is_source and layer not in receivers and not layer.is_always_updated:
            continue
        if g_e is None or g_e.shape != layer.shape:
            problem = "harmony needs units with an excitatory conductance g_e, such as leabra"
            raise plan.origin.error(("nodes", layer.name, "unit"), problem)
        found.append(g_e)
    return found


def find_variable(plan: Plan, names: Sequence[Hashable]) -> NamedVariable:
    """By a layer and a name, or by a sender, a receiver, any name of their edge and a name."""
    if len(names) not in (2, 3, 4):
        raise TopologyError("give a layer and a variable, or a sender, a receiver and a variable")
    *place, name = map(str, names)
    known = (
        of_projection(plan, plan.projection(*place)) if place[1:] else of_layer(plan.layer(*place))
    )
    if name not in known:
        raise TopologyError(f"{title_of(place)} has no variable {name!r}. {suggest(name, known)}")
    return known[name]


def recorded_variables(plan: Plan) -> list[NamedVariable]:
    """Those of `record.variables`. A projection that is frozen, as by an event, has none."""
    found = excitations(plan) if "harmony" in plan.settings.record.features else []
    if not plan.settings.record.variables:
        return found
    owners = [*map(of_layer, plan.layers), *(of_projection(plan, p) for p in plan.projections)]
    known = {each.label: each for variables in owners for each in variables.values()}
    frozen = {
        label_of((*p.place, ""))
        for p in plan.projections
        if not (p.learning or (p.tied and p.mirrors))
    }
    found = [known[each.label] for each in found]
    for place, text in enumerate(plan.settings.record.variables):
        label = text if text in known else re.sub(r"\s*->\s*", "->", text)
        if label in known:
            found.append(known[label])
        elif "".join(label.rpartition(".")[:2]) not in frozen:
            problem = f"there is no variable {text!r}. {suggest(label, known)}"
            raise plan.origin.error(("record", "variables", place), problem)
    return list(dict.fromkeys(found))


def recorded_of_layers(plan: Plan) -> list[NamedVariable]:
    return [each for each in recorded_variables(plan) if isinstance(each.owner, Layer)]
