"""What `set` and `freeze` events do to a graph, and which changes a running network can take."""

from dataclasses import replace

import networkx as nx

from bionet.errors import TopologyError
from bionet.plan.build import build_plan
from bionet.plan.learnability import check_learnable
from bionet.plan.structure import Plan
from bionet.plan.variables import recorded_variables
from bionet.topology import with_settings
from bionet.topology.event_schema import ScheduledEvent
from bionet.topology.origin import Key, origin_of

_FIXED = (
    "data", "events", "record", "precision", "training.epochs", "training.stop",
    "training.candidates", "training.trials", "weights",
)  # fmt: skip
_STARTING = {"init", "weight", "feedback_init"}


def changed_graph(graph: nx.DiGraph, plan: Plan, event: ScheduledEvent) -> nx.DiGraph:
    if event.freeze is None:
        return with_settings(graph, event.set or {})
    edge = plan.projection(event.freeze.source, event.freeze.target, event.freeze.name).edge
    frozen = with_settings(graph, {".".join(map(str, (*edge, "rule"))): "none"})
    # Rates that were set earlier may now have no effect, which is what was asked for.
    frozen.origin = replace(origin_of(frozen), overrides=frozenset())
    return frozen


def check_change(graph: nx.DiGraph, plan: Plan, event: ScheduledEvent, key: Key) -> None:
    if event.set is None:
        return
    try:
        for name in event.set:
            if any(f"{name}.".startswith(f"{x}.") or x.startswith(f"{name}.") for x in _FIXED):
                raise TopologyError(f"{name} cannot change in the course of a run")
            if _STARTING.intersection(name.split(".")[-2:]):
                raise TopologyError(f"{name} only says how a network starts")
        changed = build_plan(changed_graph(graph, plan, event), plan.seed, plan.replicate)
        if _anatomy(changed) != _anatomy(plan):
            raise TopologyError("an event cannot change the layers, connections or phases")
        shapes = {x.label: x.shape for x in recorded_variables(plan)}
        for x in (
            x for x in recorded_variables(changed) if x.shape != shapes.get(x.label, x.shape)
        ):
            raise TopologyError(f"{x.label} is recorded, so an event cannot change its `per`")
        if not event.in_phase and _is_learnable(plan):
            check_learnable(changed)
    except TopologyError as error:
        raise plan.origin.error((*key, "set"), str(error)) from None


def _is_learnable(plan: Plan) -> bool:
    try:
        check_learnable(plan)
    except TopologyError:
        return False
    return True


def _anatomy(plan: Plan) -> object:
    wirings = [p.wiring for p in plan.projections]
    return (
        [(x.name, x.shape, x.pools, x.role) for x in plan.layers],
        [(p.edge, p.tied, p.symmetric, p.synapse) for p in plan.projections],
        [(x.senders.tobytes(), x.receivers.tobytes(), x.shared) for x in wirings],
        [None if part is None else part.tobytes() for x in wirings for part in (x.kept, x.scale)],
        [(bias.layer.name, bias.direction) for bias in plan.biases],
        [phase.name for phase in plan.phases],
    )
