"""Turn nodes into layers, ordered from the inputs upward."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from bionet.errors import suggest
from bionet.model import interventions
from bionet.model.equations import unit_from_equations
from bionet.model.inhibition import INHIBITIONS, Inhibition
from bionet.model.protocols import Protocol
from bionet.model.syntax import FormulaError
from bionet.model.units import UNITS, UnitModel, is_time
from bionet.plan.structure import Layer, Openness
from bionet.topology.connectivity import as_grid
from bionet.topology.origin import Key, Origin
from bionet.topology.schema import InhibitionSettings, Node
from bionet.topology.validation import Topology

CLAMPED_DEAF = (
    "an input layer is clamped, so what is added to its net input does nothing. Add it to the "
    "layer that it feeds, or clamp it to other values."
)


def direction_of(topology: Topology, source: str, target: str) -> str:
    return "lateral" if source == target else topology.edges[source, target].direction or "forward"


def build_layers(topology: Topology, protocol: Protocol, openness: Openness) -> tuple[Layer, ...]:
    upward = nx.DiGraph()
    upward.add_nodes_from(topology.nodes)
    upward.add_edges_from(e for e in topology.edges if direction_of(topology, *e) == "forward")
    try:
        depth = {n: d for d, nodes in enumerate(nx.topological_generations(upward)) for n in nodes}
    except nx.NetworkXUnfeasible:
        cycle = nx.find_cycle(upward)
        loop = " -> ".join([cycle[0][0], *(target for _, target in cycle)])
        raise topology.origin.error(
            ("edges", *cycle[-1]),
            f"forward edges make a loop ({loop}). Give one of them direction: feedback or lateral.",
        ) from None
    rank = {"input": 0, "context": 1}
    names = sorted(topology.nodes, key=lambda n: (rank.get(topology.nodes[n].role, 2), depth[n]))
    settling = topology.experiment.settling
    at_random = any(each.order == "asynchronous" for each in (settling, *settling.phases.values()))
    nudges = any(getattr(phase, "nudge", "0") != "0" for phase in protocol.phases.values())
    plain = [_layer(index, name, topology) for index, name in enumerate(names)]
    scales_inputs = any(layer.unit.averages_input for layer in plain)
    layers = []
    for layer in plain:
        unit, always = layer.unit, bool(openness) or _works_when_clamped(layer)
        for applies, extend in (
            (always or (nudges and layer.role == "output"), interventions.holdable),
            (at_random or layer.period, interventions.clocked),
            (openness, interventions.lesionable),
            (openness or layer.noise, interventions.noisy),
            (layer.dropout, interventions.with_dropout),
            (scales_inputs and layer.role == "input", interventions.counting_active),
        ):
            unit = extend(unit) if applies else unit
        nodes = topology.members.get(layer.name, ())
        layers.append(
            replace(layer, unit=unit, plain_unit=layer.unit, nodes=nodes, is_always_updated=always)
        )
    return tuple(layers)


def _works_when_clamped(layer: Layer) -> bool:
    """Its units have more to do than to show their pattern."""
    lasting = ("trial", "sequence", "run")
    return any(each.lasts in lasting for each in layer.unit.variables.values())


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
    settings = node.inhibition
    is_own = "inhibition" in node.model_fields_set and topology.experiment.format > 1
    if settings and settings.kind != "none" and is_source and is_own:
        problem = f"{node.role} layers are clamped, so inhibition does nothing. Remove it."
        raise origin.error((*here, "inhibition"), problem)
    if settings and (settings.kind == "none" or is_source):
        settings = None
    inhibition = INHIBITIONS[settings.kind] if settings else None
    if inhibition and (lacking := inhibition.needs - {*unit.variables, "k", "pattern"}):
        problem = f"these units have no {' or '.join(sorted(lacking))}. Use unit: point_neuron."
        if "g_i" in lacking:
            problem = "these units have no inhibitory conductance. Use unit: point_neuron."
        raise origin.error((*here, "inhibition"), problem)
    pool_size = math.prod(node.shape) // math.prod(pools)
    k, constants = _inhibition(inhibition, settings, pool_size, (*here, "inhibition"), origin)
    defaults = {**unit.parameters, **(inhibition.unit_parameters if inhibition else {})}
    return Layer(
        name=name,
        shape=node.shape,
        pools=pools,
        index=index,
        role=node.role,
        unit=unit,
        parameters=_unit_parameters(unit, defaults, node, (*here, "params"), origin),
        inhibition=inhibition,
        inhibition_parameters=constants,
        k=k,
        fraction=settings.fraction if settings else None,
        dropout=node.dropout if node.role == "hidden" else 0.0,
        score=node.score if node.role == "output" else None,
        period=None if is_source else node.period,
        noise=0.0 if is_source else node.noise,
    )


def _unit(node: Node, here: Key, origin: Origin) -> UnitModel:
    if isinstance(own := node.unit, str):
        return UNITS[own]
    try:
        limits = own.range or (-math.inf, math.inf)
        return unit_from_equations(
            own.equations, tuple(node.params), tuple(own.rest.items()), limits
        )
    except FormulaError as error:
        raise origin.error((*here, "unit", "equations"), str(error)) from None


def with_defaults(
    defaults: Mapping[str, Any], given: Mapping[str, Any], key: Key, origin: Origin
) -> dict[str, Any]:
    """Named parameters, refusing a name that the model does not have."""
    for name in given:
        if name not in defaults:
            raise origin.error((*key, name), f"unknown parameter. {suggest(name, defaults)}")
    return {**defaults, **given}


def _unit_parameters(
    unit: UnitModel, defaults: Mapping[str, Any], node: Node, key: Key, origin: Origin
) -> dict[str, Any]:
    """Each a number, or an array with a value for each unit."""
    parameters, size = {}, math.prod(node.shape)
    written = {name: ours for name, ours in unit.written_as.items() if ours in unit.parameters}
    known = written if unit.written_as else defaults
    for name, given in with_defaults(known, node.params, key, origin).items():
        values, here = np.ravel(given), (*key, name)
        shapes_curve = any(name in curve.parameters for curve in unit.curves.values())
        if values.size not in (1, 1 if shapes_curve else size):
            wanted = (
                "one for the layer" if shapes_curve else f"one, or one for each of {size} units"
            )
            raise origin.error(here, f"it has {values.size} values. Give {wanted}.")
        if is_time(name) and values.min() <= 0:
            raise origin.error(here, f"a time constant must be above 0 ms, not {values.min():g}")
        if shapes_curve and values.min() < 0:
            raise origin.error(here, f"it must be at least 0, not {values.min():g}")
        parameters[unit.written_as.get(name, name)] = values if values.size > 1 else values.item()
    return parameters


def _inhibition(
    inhibition: Inhibition | None,
    settings: InhibitionSettings | None,
    pool_size: int,
    key: Key,
    origin: Origin,
) -> tuple[int | None, dict[str, float]]:
    if inhibition is None or settings is None:
        return None, {}
    given = settings.model_dump(exclude_unset=True, exclude={"kind"})
    k = None
    if "k" in inhibition.needs:
        if ("k" in given) == ("fraction" in given):
            raise origin.error(key, "give either k, the winners in a pool, or their fraction")
        k = given.pop("k", None) or max(1, round(given.pop("fraction") * pool_size))
        if k >= pool_size:
            raise origin.error(key, f"{k} winners leave no loser in a pool of {pool_size} units")
    return k, with_defaults(inhibition.parameters, given, key, origin)
