"""Check scheduled events against the network, and find the units and connections that they name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.errors import TopologyError, suggest, title_of
from bionet.plan.layers import CLAMPED_DEAF
from bionet.plan.structure import InterventionLevel, Layer, Phase, Plan, Projection
from bionet.plan.timing import whole_steps
from bionet.topology.event_schema import Clamp, Input, ScheduledEvent, Tissue, Units
from bionet.topology.origin import Key

WITHIN_PHASES = ("set", "clamp", "release", "input", "noise", "lesion", "restore")
"""The actions that make sense partway through a phase."""


def level_for(event: ScheduledEvent) -> InterventionLevel:
    target = getattr(event, event.action)
    if isinstance(target, Tissue) and target.sender is not None:
        return InterventionLevel.CONNECTIONS
    return (
        InterventionLevel.UNITS
        if isinstance(target, Units) or event.in_phase
        else InterventionLevel.NONE
    )


def by_layer(plan: Plan, event: ScheduledEvent) -> list[ScheduledEvent]:
    """An event that names single units, as one for each of their groups."""
    target = getattr(event, event.action)
    if not isinstance(target, Units) or not (target.nodes or target.layer in plan.units):
        return [event]
    if not plan.units:
        raise TopologyError("nodes are for graphs of single units. Give a layer and its units.")
    names = target.nodes or [target.layer]
    changes: list[dict[str, Any]] = []
    if target.units or target.fraction is not None:
        raise TopologyError(f"{target.layer} is one unit. Choose among those of a group.")
    for name in (name for name in names if name not in plan.units):
        raise TopologyError(f"there is no node {name!r}. {suggest(name, plan.units)}")
    if isinstance(target, Tissue) and target.sender is not None:
        projection, _ = plan.connection(target.sender, target.layer)
        pair = plan.units[target.sender][1], plan.units[target.layer][1]
        ends = {"sender": projection.sender.name, "layer": projection.receiver.name}
        changes.append({**ends, "connections": [pair]})
    else:
        values = np.ravel(getattr(target, "value", 0))
        if values.size not in (1, len(names)):
            raise TopologyError(f"it has {values.size} values for {len(names)} nodes")
        places = [plan.units[name] for name in names]
        for layer in dict.fromkeys(layer for layer, _ in places):
            own = [k for k, place in enumerate(places) if place[0] is layer]
            changes.append({"layer": layer.name, "units": [places[k][1] for k in own]})
            if isinstance(target, Clamp | Input):
                changes[-1]["value"] = np.resize(values, len(names))[own]
    targets = [target.model_copy(update={**change, "nodes": None}) for change in changes]
    return [event.model_copy(update={event.action: each}) for each in targets]


def _fraction(plan: Plan, target: Units, count: int, *edge: str) -> NDArray[np.intp]:
    """A larger fraction with the same seed includes a smaller one."""
    name = "event", target.layer, str(getattr(target, "sender", None)), str(target.seed), *edge
    order = streams.generator(plan.seed, *name, replicate=plan.replicate).permutation(count)
    return np.sort(order[: round((1 if target.fraction is None else target.fraction) * count)])


def chosen_units(plan: Plan, target: Units) -> tuple[Layer, NDArray[np.intp]]:
    layer = plan.layer(target.layer)
    if target.units is None:
        return layer, _fraction(plan, target, layer.size)
    if max(target.units) >= layer.size:
        raise TopologyError(
            f"{layer.name} has units 0 to {layer.size - 1}, not {max(target.units)}"
        )
    return layer, np.array(target.units)


def chosen_values(plan: Plan, target: Clamp | Input) -> NDArray[Any]:
    """One value for each chosen unit."""
    (layer, units), values = chosen_units(plan, target), np.ravel(target.value)
    if target.fraction is not None and values.size == layer.size:
        values = values[units]
    if values.size not in (1, len(units)):
        raise TopologyError(f"it has {values.size} values for {len(units)} units of {layer.name}")
    low, high = layer.range
    if isinstance(target, Clamp) and not ((low <= values) & (values <= high)).all():
        raise TopologyError(f"the units of {layer.name} lie within [{low:g}, {high:g}]")
    return np.broadcast_to(values, len(units))


def chosen_connections(plan: Plan, target: Tissue) -> tuple[Projection, NDArray[np.bool_]]:
    """A mask in the shape of the projection's blocks."""
    projection = plan.projection(str(target.sender), target.layer, target.name)
    wiring = projection.wiring
    if wiring.shared:
        raise TopologyError("windows that share their weights have no connections of their own")
    if target.connections is None:
        chosen = np.zeros(wiring.shape, bool)
        share = _fraction(plan, target, wiring.count, *projection.place[2:])
        chosen.flat[np.flatnonzero(wiring.connected)[share]] = True
        return projection, chosen
    size = wiring.matrix_shape[1]
    numbers = wiring.senders[:, :, None] * size + wiring.receivers[:, None, :]
    if wiring.kept is not None:
        numbers = np.where(wiring.kept, numbers, -1)
    for sender, receiver in target.connections:
        if receiver >= size or sender * size + receiver not in numbers:
            raise TopologyError(f"there is no connection from unit {sender} to unit {receiver}")
    return projection, np.isin(numbers, [s * size + r for s, r in target.connections])


def phase_and_step(plan: Plan, event: ScheduledEvent, key: Key) -> tuple[Phase, int]:
    """When an event within a phase fires: after this many of its steps."""
    assert event.at is not None and event.at.time is not None
    phases = {phase.name: phase for phase in plan.phases if not phase.formulas}
    name = event.at.phase or plan.phases[0].name
    if name not in phases:
        problem = f"no phase {name!r} settles. {suggest(name, phases)}"
        raise plan.origin.error((*key, "at", "phase"), problem)
    phase = phases[name]
    step = whole_steps(event.at.time, phase.dt, (*key, "at", "time"), plan.origin)
    if step >= phase.max_steps:
        problem = f"the {name} phase lasts at most {phase.max_steps * phase.dt:g} ms"
        mend = "Use settling.method: euler" if phase.exact else "Raise settling.max_steps or steps"
        raise plan.origin.error((*key, "at", "time"), f"this can never fire: {problem}. {mend}.")
    return phase, step


def check_event(plan: Plan, event: ScheduledEvent, key: Key) -> None:
    if event.in_phase:
        phase_and_step(plan, event, key)
        if event.action not in WITHIN_PHASES:
            problem = f"within a phase, an event can only: {', '.join(WITHIN_PHASES)}"
            raise plan.origin.error((*key, event.action), problem)
    try:
        for target in (getattr(part, event.action) for part in by_layer(plan, event)):
            if level_for(event) == InterventionLevel.CONNECTIONS:
                chosen_connections(plan, target)
            elif isinstance(target, Clamp | Input):
                chosen_values(plan, target)
            elif isinstance(target, Units):
                chosen_units(plan, target)
            if (event.input or event.noise) and plan.layer(target.layer).is_source:
                raise TopologyError(CLAMPED_DEAF)
        if event.freeze and plan.units:
            raise TopologyError(
                "single units' edges learn in groups, so one cannot freeze partway. Give it "
                "rule: none from the start, or set learning.rate to 0."
            )
        if event.freeze:
            ends = event.freeze.source, event.freeze.target
            if (edge := plan.projection(*ends, event.freeze.name).ends)[:2] != ends:
                raise TopologyError(
                    f"this is the feedback of the edge {title_of(edge)}. Freeze that edge, "
                    f"or set edges.{'.'.join(edge)}.feedback_rate to 0."
                )
    except TopologyError as error:
        raise plan.origin.error((*key, event.action), str(error)) from None


def check_events(plan: Plan) -> None:
    for place, event in enumerate(plan.settings.events):
        check_event(plan, event, ("events", place))
