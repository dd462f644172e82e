"""Turn nodes into layers, ordered from the inputs upward."""

import math
from collections.abc import Mapping
from typing import Any

import networkx as nx

from bionet.errors import suggest
from bionet.model.inhibition import INHIBITIONS
from bionet.model.units import UNITS, UnitModel, is_time
from bionet.plan.structure import Layer
from bionet.topology.connectivity import as_grid
from bionet.topology.origin import Key, Origin
from bionet.topology.schema import InhibitionSettings, Node
from bionet.topology.validation import Topology


def direction_of(topology: Topology, source: str, target: str) -> str:
    return "lateral" if source == target else topology.edges[source, target].direction or "forward"


def build_layers(topology: Topology) -> tuple[Layer, ...]:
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
    names = sorted(topology.nodes, key=lambda n: (topology.nodes[n].role != "input", depth[n]))
    return tuple(
        _layer(index, name, topology.nodes[name], topology.origin)
        for index, name in enumerate(names)
    )


def _layer(index: int, name: str, node: Node, origin: Origin) -> Layer:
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

    unit = UNITS[node.unit]
    settings = node.inhibition
    if settings and (settings.kind == "none" or node.role == "input"):
        settings = None
    inhibition = INHIBITIONS[settings.kind] if settings else None
    if inhibition and "g_i" not in unit.variables:
        problem = f"{node.unit} units have no inhibitory conductance. Use unit: point_neuron."
        raise origin.error((*here, "inhibition"), problem)
    pool_size = math.prod(node.shape) // math.prod(pools)
    k, constants = _inhibition(settings, pool_size, (*here, "inhibition"), origin)
    defaults = {**unit.parameters, **(inhibition.unit_parameters if inhibition else {})}
    return Layer(
        name=name,
        shape=node.shape,
        pools=pools,
        index=index,
        role=node.role,
        unit=unit,
        parameters=_unit_parameters(unit, defaults, node.params, (*here, "params"), origin),
        inhibition=inhibition,
        inhibition_parameters=constants,
        k=k,
        dropout=node.dropout if node.role == "hidden" else 0.0,
        score=node.score if node.role == "output" else None,
    )


def with_defaults(
    defaults: Mapping[str, Any], given: Mapping[str, Any], key: Key, origin: Origin
) -> dict[str, Any]:
    """Named parameters, refusing a name that the model does not have."""
    for name in given:
        if name not in defaults:
            raise origin.error((*key, name), f"unknown parameter. {suggest(name, defaults)}")
    return {**defaults, **given}


def _unit_parameters(
    unit: UnitModel, defaults: Mapping[str, Any], given: Mapping[str, Any], key: Key, origin: Origin
) -> dict[str, Any]:
    parameters = with_defaults(defaults, given, key, origin)
    for name, value in parameters.items():
        if is_time(name) and value <= 0:
            raise origin.error((*key, name), f"a time constant must be above 0 ms, not {value}")
        if value < 0 and any(name in curve.parameters for curve in unit.curves.values()):
            raise origin.error((*key, name), f"it must be at least 0, not {value}")
    return parameters


def _inhibition(
    settings: InhibitionSettings | None, pool_size: int, key: Key, origin: Origin
) -> tuple[int | None, dict[str, float]]:
    if settings is None:
        return None, {}
    given = settings.model_dump(exclude_unset=True, exclude={"kind"})
    k = None
    if settings.kind.startswith("kwta"):
        if ("k" in given) == ("fraction" in given):
            raise origin.error(key, "give either k, the winners in a pool, or their fraction")
        k = given.pop("k", None) or max(1, round(given.pop("fraction") * pool_size))
        if k >= pool_size:
            raise origin.error(key, f"{k} winners leave no loser in a pool of {pool_size} units")
    return k, with_defaults(INHIBITIONS[settings.kind].parameters, given, key, origin)
