"""From a Plan to a Program. The order of a trial is written here, and of a step in `settling`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bionet.plan import Layer, Plan, Projection
from bionet.program.kinds import KindVariables
from bionet.program.layers import LayerVariables
from bionet.program.learning import LearningRules
from bionet.program.operations import Operation
from bionet.program.phases import FormulaPhase
from bionet.program.settling import SettlingPhase
from bionet.program.structure import (
    FROM_ENGINE,
    PHASE_FIGURES,
    PhaseProgram,
    Program,
    Variable,
    phase_key,
)
from bionet.program.weights import WeightVariables


def lower(plan: Plan) -> Program:
    variables = _network_variables()
    kinds = KindVariables(plan, variables)
    layers = {layer: LayerVariables(plan, layer, variables, kinds) for layer in plan.layers}
    weights = WeightVariables(plan, variables)
    phases: list[PhaseProgram] = []
    for phase in plan.phases:
        lowering = FormulaPhase if phase.formulas else SettlingPhase
        phases.append(lowering(plan, phase, variables, layers, weights.matrices, phases).program())
    rules = LearningRules(plan, layers, weights, phases, kinds.rate())
    trial_start = tuple(each for own in layers.values() for each in _trial_start(plan, own))
    trial_end = tuple(_trial_end(plan, layers, phases))
    learning = tuple(rules.operations())
    of_synapses = {p: weights.names(p) | rules.names(p) for p in plan.projections}
    names: dict[Layer | Projection, dict[str, str]] = {x: own.names for x, own in layers.items()}
    names.update(of_synapses.items())
    return Program(
        plan,
        variables,
        names,
        refresh=tuple(weights.refresh()),
        epoch_start=tuple(
            draw for x, own in layers.items() for draw in own.units.draws("epoch", (x.index,))
        ),
        batch_start=tuple(weights.batch_start()),
        trial_start=(*kinds.trial_start(), *trial_start),
        phases=tuple(phases),
        trial_end=trial_end,
        learning=learning,
        update=(*weights.update(), *rules.periodic()),
        reported=frozenset(
            {phase_key(phase.index, name) for phase in plan.phases for name in PHASE_FIGURES}
            | {own.pattern for own in layers.values()}
            | {key for own in of_synapses.values() for key in own.values()}
            | {key for own in layers.values() for _, _, key in own.declared("trial")}
            | {"continues", *kinds.reported}
        ),
    )


def _network_variables() -> dict[str, Variable]:
    variables = {name: Variable(name, "single", "epoch") for name in (*FROM_ENGINE, "scheduled")}
    variables["continues"] = replace(variables["continues"], lasts="trial")
    variables["last_error"] = replace(variables["last_error"], lasts="run", value=1)
    for name, value in {"zero": 0, "one": 1}.items():
        variables[name] = Variable(str(value), "single", "constant", value=value)
    return variables


def _trial_start(plan: Plan, own: LayerVariables) -> Iterator[Operation]:
    """Reset a layer's variables, and turn its pattern into the activity of clamped units."""
    layer, units, unit = own.layer, own.units, own.layer.unit
    for space, name, key in own.declared("trial"):
        yield from space.assign(key, space.start(name))
    lasting = {key: space.start(name) for space, name, key in own.declared("sequence")}
    lasting |= own.carried
    if layer.role == "context":
        lasting[units.add("copied", "unit", "sequence")] = "0"
    for key, start in lasting.items():
        yield from units.assign(key, f"where(continues, {key}, {start})")
    if layer.role == "context":
        yield from units.assign(own.pattern, units.own["copied"])
    if own.has_pattern and unit.clamp != "pattern":
        yield from units.assign(own.pattern, units.resolved(unit.clamp))
    if output := units.own.get("clamped_output"):
        yield from units.assign(output, units.resolved(unit.clamped_output, {"act": own.pattern}))
    yield from units.draws("trial", (len(plan.phases), layer.index))
    yield from own.at("trial_start")


def _trial_end(
    plan: Plan, layers: dict[Layer, LayerVariables], phases: Sequence[PhaseProgram]
) -> Iterator[Operation]:
    # A test may end after any phase and must see no target, so it reads only the first.
    first = phases[0].results
    if (answered := max(plan.scored_phases, 1)) < len(phases):
        # A test that runs the later phases too, to record them, leaves nothing of them behind.
        at_answer = phases[answered - 1].results
        for own in layers.values():
            for space, _, key in (x for x in own.declared("sequence") if x[2] in at_answer):
                yield from space.assign(key, f"where(learning, {key}, {at_answer[key]})")
    for own in layers.values():
        kept = {name: first[key] for _, name, key in own.declared("step", "phase") if key in first}
        yield from own.at("trial_end", kept)
    for context in plan.contexts:
        key, units = layers[context.source].outcome, layers[context.layer].units
        trained, tested = phases[context.phase].results[key], first[key]
        yield from units.assign(units.own["copied"], f"where(learning, {trained}, {tested})")
