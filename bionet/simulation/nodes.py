"""Translate between the node names of a graph of single units and the groups that it runs in."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from bionet.data.checks import has_mask
from bionet.errors import DataError
from bionet.measures.trials import State, Variables
from bionet.plan import Plan, Weights
from bionet.plan.variables import NamedVariable, find_variable, of_layer
from bionet.scheduler.events import Callback, Event
from bionet.topology.native import native
from bionet.topology.validation import plain


class ByNode(Mapping[Any, Any]):
    """Arrays by group, read by node. A group's name gives all of its units."""

    def __init__(self, plan: Plan, group: Callable[[str], NDArray[Any]]) -> None:
        self._plan, self._group = plan, group

    def __getitem__(self, name: Any) -> Any:
        if (found := self._plan.units.get(str(name))) is None:
            return self._group(str(name))
        return self._group(found[0].name)[..., found[1]][()]

    def __iter__(self) -> Iterator[Any]:
        return (node for layer in self._plan.layers for node in layer.nodes)

    def __len__(self) -> int:
        return len(self._plan.units)


class _VariablesByNode(ByNode):
    def __init__(self, plan: Plan, variables: Variables) -> None:
        self._plan, self._variables = plan, variables

    def __getitem__(self, name: Any) -> Any:
        if (found := self._plan.units.get(str(name))) is None:
            return self._variables[str(name)]
        own, declared = self._variables[found[0].name], of_layer(found[0])
        return {x: _of_unit(values, declared[x], found[1]) for x, values in own.items()}


def _of_unit(values: Any, variable: NamedVariable, unit: int) -> Any:
    return values[..., unit][()] if variable.declared.per == "unit" else values


def variable_by_node(plan: Plan, read: Callable[..., Any], *names: Hashable) -> Any:
    """Call a reader of variables, with a node's group in place of the node."""
    if len(names) != 2 or (found := plan.units.get(str(names[0]))) is None:
        return read(*names)
    in_group = found[0].name, names[1]
    return _of_unit(read(*in_group), find_variable(plan, in_group), found[1])


def named_state(plan: Plan, state: State) -> State:
    def by_node(found: Any) -> Any:
        variables = _VariablesByNode(plan, found.variables)
        return replace(found, layers=ByNode(plan, found.layers.__getitem__), variables=variables)

    if not plan.units:
        return state
    named: State = by_node(state)
    return replace(named, trace=state.trace and by_node(state.trace))


def named_callback(plan: Plan, callback: Callback) -> Callback:
    def call(event: Event) -> object:
        activity = ByNode(plan, event.activity).__getitem__
        variable = partial(variable_by_node, plan, event.variable)
        return callback(replace(event, activity=activity, variable=variable))

    return call if plan.units else callback


def by_group(plan: Plan, values: Any, missing: float | None) -> Any:
    """Gather values by node into arrays by group.

    Nodes that are not given get the value `missing`. If that is None, they are an error.
    """
    if not plan.units or not isinstance(values, Mapping):
        return values
    grouped = {plan.layer(k).name: v for k, v in values.items() if str(k) not in plan.units}
    whole, named = set(grouped), {str(name): value for name, value in values.items()}
    for name in (name for name in named if name in plan.units):
        layer, unit = plan.units[name]
        if layer.name in whole:
            raise DataError(f"node {name} is given both by itself and with its group, {layer.name}")
        if layer.name not in grouped:
            grouped[layer.name] = np.full(layer.size, missing, float)
            if missing is None and (lacking := [x for x in layer.nodes if str(x) not in named]):
                raise DataError(f"the pattern has no value for the {layer.role} node {lacking[0]}")
        try:
            value = np.nan if has_mask(named[name]) else named[name]
            grouped[layer.name][unit] = np.asarray(value, float).item()
        except (TypeError, ValueError):
            raise DataError(f"node {name} takes one number, not {named[name]!r:.60}") from None
    return grouped


def unit_graph(plan: Plan, graph: nx.Graph, weights: Weights) -> nx.DiGraph:
    """See `Simulation.to_unit_graph`."""
    expanded = nx.DiGraph(name=plan.settings.name or "")
    own = {str(name): given for name, given in native(graph).nodes(data=True)}
    names = {x: x.nodes or [(x.name, unit) for unit in range(x.size)] for x in plan.layers}
    for layer in plan.layers:
        if layer.declared_unit.when_held and layer.declared_unit.pools_units:
            problem = "its units read their pool or layer, which a graph of single units lacks"
            raise plan.origin.error(("nodes", layer.name, "unit"), problem)
        params = {k: np.resize(v, layer.size) for k, v in layer.written_parameters.items()}
        biases = [
            weights[b.key] for b in plan.biases if b.layer is layer and b.direction == "forward"
        ]
        for unit, name in enumerate(names[layer]):
            given = own[str(name) if layer.nodes else layer.name]
            kind = (
                given.get("unit")
                or plan.settings.node_defaults.model_dump(include={"unit"})["unit"]
            )
            attributes = {
                **(given if layer.nodes else {"layer": layer.name}),
                "role": layer.role,
                "unit": kind,
                "params": {key: values[unit] for key, values in params.items()},
                "bias": {"init": biases[0][unit]} if biases else "none",
            }
            expanded.add_nodes_from([(name, plain(attributes))])
    for p in plan.projections:
        senders, receivers, values = (x.tolist() for x in p.wiring.connections(weights[p.key]))
        gains = p.gains(plan.phases[0].name)
        shared = {"gain": gains.in_tests} | ({} if plan.units else {"direction": p.direction})
        shared |= {} if gains.absolute == 1 else {"absolute_gain": gains.absolute}
        shared |= p.signal_keys
        sending, receiving = names[p.sender], names[p.receiver]
        if p.beside(plan.projections)[0] is not p and any(
            expanded.has_edge(sending[i], receiving[j])
            for i, j in zip(senders, receivers, strict=True)
        ):
            problem = "another edge joins the same units, which a graph of single units cannot hold"
            raise plan.origin.error(p.edge, problem)
        expanded.add_edges_from(
            (sending[i], receiving[j], {"weight": weight, **shared})
            for i, j, weight in zip(senders, receivers, values, strict=True)
        )
    return expanded
