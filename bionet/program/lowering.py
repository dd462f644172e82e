"""From a Plan to a Program. The order of a trial is written here and in `phases.py`, once."""

from collections.abc import Iterator
from dataclasses import replace

from bionet.plan import Layer, Plan, Projection
from bionet.program.layers import LayerVariables
from bionet.program.learning import Plasticity
from bionet.program.operations import Operation
from bionet.program.phases import Phases
from bionet.program.structure import FROM_ENGINE, PHASE_FIGURES, Program, Variable, phase_key


def lower(plan: Plan) -> Program:
    variables = {name: Variable(name, "single", "epoch") for name in FROM_ENGINE}
    variables["continues"] = replace(variables["continues"], lasts="trial")
    variables["last_error"] = replace(variables["last_error"], lasts="run", value=1)
    for name, value in {"zero": 0, "one": 1}.items():
        variables[name] = Variable(str(value), "single", "constant", value=value)
    layers = {layer: LayerVariables(plan, layer, variables) for layer in plan.layers}
    plasticity = Plasticity(plan, layers, variables)
    phases = Phases(plan, layers, plasticity.matrices, variables)
    trial_end = tuple(_trial_end(plan, layers, phases))
    trial_start = tuple(_trial_start(plan, layers, phases))
    learning = tuple(plasticity.learning(phases.programs))
    names: dict[Layer | Projection, dict[str, str]] = {x: own.names for x, own in layers.items()}
    return Program(
        plan,
        variables,
        names | plasticity.names,
        refresh=tuple(plasticity.refresh()),
        epoch_start=tuple(
            draw for x, own in layers.items() for draw in own.units.draws("epoch", (), x.index)
        ),
        batch_start=tuple(plasticity.batch_start()),
        trial_start=trial_start,
        phases=tuple(phases.programs),
        trial_end=trial_end,
        learning=learning,
        update=tuple(plasticity.update()),
        reported=frozenset(
            {phase_key(phase.index, name) for phase in plan.phases for name in PHASE_FIGURES}
            | {own.pattern for own in layers.values()}
            | {key for own in plasticity.names.values() for key in own.values()}
            | {key for own in layers.values() for _, _, key in own.declared("trial")}
            | {"continues"}
        ),
    )


def _trial_start(
    plan: Plan, layers: dict[Layer, LayerVariables], phases: Phases
) -> Iterator[Operation]:
    for layer, own in layers.items():
        units, unit = own.units, layer.unit
        for space, name, key in own.declared("trial"):
            yield from space.assign(key, space.start(name))
        lasting = [(key, space.start(name)) for space, name, key in own.declared("sequence")]
        for key, start in (*lasting, *phases.remembered[layer]):
            yield from units.assign(key, f"where(continues, {key}, {start})")
        if layer.role == "context":
            yield from units.assign(own.pattern, units.own["copied"])
        if unit.clamp != "pattern" and (layer in plan.visible or layer.is_source):
            yield from units.assign(own.pattern, units.resolved(unit.clamp))
        if clamped := units.own.get("clamped_output"):
            yield from units.assign(clamped, units.resolved(unit.clamped_output, {"act": own.pattern}))
        yield from units.draws("trial", (len(plan.phases),), layer.index)
        yield from own.at("trial_start")


def _trial_end(plan: Plan, layers: dict[Layer, LayerVariables], phases: Phases) -> Iterator[Operation]:
    for own in layers.values():
        # A test may end after any phase, so these statements see the first: the unaided answer.
        kept = phases.programs[0].results
        given = {name: kept[key] for _, name, key in own.declared("step", "phase") if key in kept}
        yield from own.at("trial_end", given)
    for context in plan.contexts:
        source, units = layers[context.source].units, layers[context.layer].units
        key = source.own[context.source.unit.outcome]
        trained, tested = (phases.programs[index].results[key] for index in (context.phase, 0))
        copied = units.add("copied", "unit", "sequence")
        phases.remembered[context.layer].append((copied, "0"))
        # A test copies the first phase, whichever the graph names, since it must see no target.
        yield from units.assign(copied, f"where(learning, {trained}, {tested})")
