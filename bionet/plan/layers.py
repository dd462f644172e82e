"""Turn nodes into layers, ordered from the inputs upward."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from bionet.errors import suggest
from bionet.model import interventions
from bionet.model.base.layers import Inhibition, UnitModel, is_time
from bionet.model.inhibition import INHIBITIONS
from bionet.model.own.inhibition import fitted, own_inhibition
from bionet.model.own.units import WrittenUnit, own_unit
from bionet.model.protocols import Protocol
from bionet.model.units import UNITS
from bionet.plan.parameters import check_bounds, declared, located, parameters_of, with_defaults
from bionet.plan.signals import carried_variables, direction_of, has_input, read_by_rules
from bionet.plan.structure import InterventionLevel, Layer
from bionet.topology.connectivity import as_grid
from bionet.topology.model_schema import InhibitionSettings
from bionet.topology.origin import Key, Origin
from bionet.topology.schema import Node
from bionet.topology.validation import Topology

CLAMPED_DEAF = (
    "an input layer is clamped, so what is added to its net input does nothing. Add it to the "
    "layer that it feeds, or clamp it to other values."
)


def build_layers(
    topology: Topology, protocol: Protocol, level: InterventionLevel
) -> tuple[Layer, ...]:
    forward = {e[:2]: e for e in topology.edges if direction_of(topology, e) == "forward"}
    upward = nx.DiGraph()
    upward.add_nodes_from(topology.nodes)
    upward.add_edges_from(forward)
    try:
        depth = {n: d for d, nodes in enumerate(nx.topological_generations(upward)) for n in nodes}
    except nx.NetworkXUnfeasible:
        cycle = nx.find_cycle(upward)
        loop = " -> ".join([cycle[0][0], *(target for _, target in cycle)])
        raise topology.origin.error(
            ("edges", *forward[cycle[-1]]),
            f"forward edges make a loop ({loop}). Give one of them direction: feedback or lateral.",
        ) from None
    rank = {"input": 0, "context": 1}
    names = sorted(topology.nodes, key=lambda n: (rank.get(topology.nodes[n].role, 2), depth[n]))
    settling = topology.experiment.settling
    at_random = any(each.order == "asynchronous" for each in (settling, *settling.phases.values()))
    nudges = any(getattr(phase, "nudge", "0") != "0" for phase in protocol.phases.values())
    plain = [_layer(index, name, topology) for index, name in enumerate(names)]
    scales_inputs = any(layer.unit.shares_gains for layer in plain)
    by_name = {layer.name: layer for layer in plain}
    sent, read = carried_variables(topology, by_name), read_by_rules(topology, by_name, protocol)
    layers = []
    for layer in plain:
        carried = tuple(sorted(sent[layer.name]))
        works = bool(carried) or layer.name in read or _keeps_state(layer)
        works |= _has_teacher(layer, by_name, topology.origin)
        unit, always = layer.unit, bool(level) or works or layer.changes_role
        if at_random and (unit.when_held or unit.holds) and unit.pools_units:
            raise topology.origin.error(
                ("nodes", layer.name, "unit"),
                "reductions and pool or layer variables need all the units to step together. "
                "Use a settling.order other than asynchronous.",
            )
        if always or (nudges and layer.role == "output"):
            unit = interventions.holdable(unit, works)
        if carried:
            factors = ["alive"] * bool(level) + ["presence"] * bool(layer.dropout)
            unit = interventions.carrying(unit, carried, " * ".join(factors) or "1")
        counts_active = scales_inputs and layer.role == "input" and "expected" not in unit.variables
        counts_active &= not layer.changes_role  # when it is free, its pattern must not count
        for applies, extend in (
            (at_random or layer.period, interventions.clocked),
            (level, interventions.lesionable),
            (level or layer.noise, interventions.noisy),
            (layer.dropout, interventions.with_dropout),
            (counts_active, interventions.counting_active),
        ):
            unit = extend(unit) if applies else unit
        layers.append(
            replace(
                layer,
                unit=unit,
                plain_unit=layer.unit,
                nodes=topology.members.get(layer.name, ()),
                is_always_updated=always,
                works_when_clamped=works,
            )
        )
    return tuple(layers)


def _has_teacher(layer: Layer, layers: Mapping[str, Layer], origin: Origin) -> bool:
    if layer.teacher is None:
        return False
    key, teacher = ("nodes", layer.name, "teacher"), layers.get(layer.teacher)
    if layer.role != "output":
        raise origin.error(key, "only an output has a teacher. Give it role: output.")
    if teacher is None or teacher is layer:
        others = layers.keys() - {layer.name}
        raise origin.error(key, f"it must be another layer. {suggest(layer.teacher, others)}")
    if (teacher.shape, teacher.pools) != (layer.shape, layer.pools):
        problem = f"give this layer the shape and pools of {teacher.name}: {list(teacher.shape)}"
        raise origin.error(key, f"{problem}, {list(teacher.pools)}")
    return True


def _keeps_state(layer: Layer) -> bool:
    """Its units or its inhibition have variables that outlast a phase."""
    mechanisms = (layer.unit, *[layer.inhibition] * bool(layer.inhibition))
    lifetimes = {x.lasts for each in mechanisms if each for x in each.variables.values()}
    return not lifetimes.isdisjoint({"trial", "sequence", "run"})


def _layer(index: int, name: str, topology: Topology) -> Layer:
    node, origin = topology.nodes[name], topology.origin
    here: Key = ("nodes", name)
    pools = as_grid(node.pools)
    for axis, units, parts in zip(("rows", "columns"), as_grid(node.shape), pools, strict=True):
        if units % parts:
            fits = ", ".join(str(n) for n in range(1, min(units, 12) + 1) if units % n == 0)
            problem = f"{units} {axis} do not divide into {parts} pools. These do: {fits}."
            raise origin.error((*here, "pools"), problem)
    if node.role != "output" and "score" in node.model_fields_set:
        raise origin.error((*here, "score"), "only an output is scored. Give it role: output.")
    if node.role != "hidden" and node.dropout and "dropout" in node.model_fields_set:
        raise origin.error((*here, "dropout"), "only hidden layers drop units")

    if (node.role == "context") != (node.copies is not None):
        problem = "a layer with role: context, and no other, names the layer that it `copies`"
        raise origin.error((*here, "copies"), problem)

    is_source = node.role in ("input", "context")
    if is_source and node.noise and "noise" in node.model_fields_set:
        raise origin.error((*here, "noise"), CLAMPED_DEAF)
    unit = _unit(node, here, origin)
    if topology.members and unit.protocol:
        problem = "these units scale their input by whole layers. Give the nodes a `shape`."
        raise origin.error((*here, "unit"), problem)
    settings = _inhibition_settings(name, unit, topology)
    if settings and math.prod(pools) == 1:
        settings = _without_pools(settings, name, topology)
    pool_size = math.prod(node.shape) // math.prod(pools)
    inhibition, constants, k = _inhibition(settings, unit, pool_size, (*here, "inhibition"), origin)
    if isinstance(node.unit, str):
        suited = inhibition.unit_parameters if inhibition else {}
        defaults = {name: suited.get(name, value) for name, value in unit.parameters.items()}
    else:
        defaults = dict(node.unit.params or node.params)
    parameters = _unit_parameters(unit, defaults, node, (*here, "params"), origin)
    return Layer(
        name=name,
        shape=node.shape,
        pools=pools,
        index=index,
        role=node.role,
        unit=unit.specialised(parameters),
        parameters=parameters,
        inhibition=inhibition,
        inhibition_parameters=constants,
        k=k,
        fraction=settings.fraction if settings else None,
        dropout=node.dropout if node.role == "hidden" else 0.0,
        score=node.score if node.role == "output" else None,
        period=None if is_source else node.period,
        noise=0.0 if is_source else node.noise,
        place=list(topology.nodes).index(name),
        teacher=node.teacher,
        changes_role=_changes_role(name, topology),
    )


def _changes_role(name: str, topology: Topology) -> bool:
    role = topology.nodes[name].role
    return any(kind.roles.get(name, role) != role for kind in topology.experiment.training.trials)


def _inhibition_settings(
    name: str, unit: UnitModel, topology: Topology
) -> InhibitionSettings | None:
    """What a node gives or inherits, or else what its units usually have."""
    node = topology.nodes[name]
    settings = node.inhibition or (
        InhibitionSettings(kind=unit.inhibition) if unit.inhibition else None
    )
    if settings is None or settings.kind == "none":
        return None
    # An input that its units clamp softly, or that is left free, settles like any other layer.
    can_settle = unit.holds and (has_input(topology, name) or np.any(node.params.get("soft_clamp")))
    can_settle = can_settle or _changes_role(name, topology)
    if node.role == "context" or (node.role == "input" and not can_settle):
        if "inhibition" in node.model_fields_set and topology.experiment.format > 1:
            problem = f"{node.role} layers are clamped, so inhibition does nothing. Remove it."
            raise topology.origin.error(("nodes", name, "inhibition"), problem)
        return None
    own_form = unit.inhibition_names.get(settings.kind or "")
    return settings.model_copy(update={"kind": own_form}) if own_form else settings


def _without_pools(
    settings: InhibitionSettings, name: str, topology: Topology
) -> InhibitionSettings:
    """Switch off what a layer without pools inherits for pools. It may not ask for that itself."""
    switches = INHIBITIONS[settings.kind].for_pools if settings.kind else ()
    inherited = topology.experiment.node_defaults.inhibition
    for key in switches:
        if getattr(settings, key) and getattr(settings, key) != getattr(inherited, key, None):
            problem = "this has no effect: the layer has no pools. Give it `pools`, or use `gain`."
            raise topology.origin.error(("nodes", name, "inhibition", key), problem)
    return settings.model_copy(update=dict.fromkeys(switches, 0.0))


def _unit(node: Node, here: Key, origin: Origin) -> UnitModel:
    if isinstance(own := node.unit, str):
        return UNITS[own]
    written = WrittenUnit(
        own.equations,
        tuple(own.params or node.params),
        tuple(own.rest.items()),
        own.range or (-math.inf, math.inf),
        tuple(own.inputs),
        declared(own.variables, per="unit"),
    )
    with located((*here, "unit"), origin):
        return own_unit(written)


def _unit_parameters(
    unit: UnitModel, defaults: Mapping[str, Any], node: Node, key: Key, origin: Origin
) -> dict[str, Any]:
    """Each a number, or an array with a value for each unit."""
    parameters, size = {}, math.prod(node.shape)
    for name, given in with_defaults(defaults, node.params, key, origin).items():
        values, here, ours = np.ravel(given), (*key, name), unit.written_parameters[name]
        is_one = ours in unit.layer_parameters
        if values.size not in (1, 1 if is_one else size):
            wanted = "one for the layer" if is_one else f"one, or one for each of {size} units"
            raise origin.error(here, f"it has {values.size} values. Give {wanted}.")
        if is_time(name) and values.min() <= 0:
            raise origin.error(here, f"a time constant must be above 0 ms, not {values.min():g}")
        if any(ours in curve.parameters for curve in unit.curves.values()) and values.min() < 0:
            raise origin.error(here, f"it must be at least 0, not {values.min():g}")
        for value in (values.min(), values.max()):
            check_bounds(unit.bounds.get(ours, {}), value, here, origin)
        parameters[ours] = values if values.size > 1 else values.item()
    for low, high in unit.ascending:
        if np.any(parameters[low] >= parameters[high]):
            raise origin.error(key, f"{low} must be below {high}")
    return parameters


def _inhibition(
    settings: InhibitionSettings | None, unit: UnitModel, pool_size: int, key: Key, origin: Origin
) -> tuple[Inhibition | None, dict[str, float], int | None]:
    """The mechanism, its parameters, and the number of winners if it has any."""
    if settings is None:
        return None, {}, None
    if "g_i" not in unit.variables:
        raise origin.error(
            key,
            "these units have no inhibitory conductance. Use unit: point_neuron, or an own unit "
            "whose equations read g_i.",
        )
    with located(key, origin):
        if settings.kind:
            inhibition = fitted(INHIBITIONS[settings.kind], unit)
        else:
            variables = declared(settings.variables, per="pool")
            inhibition = own_inhibition(
                settings.statements or "", settings.params or {}, variables, unit
            )
    winners = settings.model_dump(exclude_none=True, include={"k", "fraction"})
    if "k" not in inhibition.needs:
        parameters = parameters_of(inhibition, settings.parameters | winners, key, origin)
        return inhibition.specialised(parameters), parameters, None
    if len(winners) != 1:
        raise origin.error(key, "give either k, the winners in a pool, or their fraction")
    k = settings.k or max(1, round(winners["fraction"] * pool_size))
    if k >= pool_size:
        raise origin.error(key, f"{k} winners leave no loser in a pool of {pool_size} units")
    return inhibition, parameters_of(inhibition, settings.parameters, key, origin), k
