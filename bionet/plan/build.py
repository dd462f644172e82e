"""Build a Plan from a graph."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import networkx as nx
import numpy as np
import psutil

from bionet.model import formula
from bionet.model.optimisers import OPTIMISERS
from bionet.model.plasticity import RULES
from bionet.model.protocols import EVERY, Settle
from bionet.plan.choices import Choices
from bionet.plan.events import check_events
from bionet.plan.grouping import as_layers
from bionet.plan.kinds import build_kinds
from bionet.plan.layers import build_layers
from bionet.plan.learnability import reached
from bionet.plan.learning import add_learning
from bionet.plan.own_models import protocol_of, with_usual_protocol
from bionet.plan.parameters import parameters_of
from bionet.plan.phases import PhaseBuilder
from bionet.plan.projections import build_biases, build_projections, error_strengths
from bionet.plan.signals import feedback_of
from bionet.plan.structure import InterventionLevel, Layer, Phase, Plan, Readout
from bionet.plan.timing import add_delays, build_contexts
from bionet.plan.variables import recorded_variables
from bionet.topology.validation import Topology, validate
from bionet.topology.wiring import count_connections


def build_plan(
    graph: nx.DiGraph,
    seed: int = 0,
    replicate: int = 0,
    clamp: Collection[str] | None = None,
    intervention_level: InterventionLevel = InterventionLevel.NONE,
) -> Plan:
    """Check that a graph's settings fit together, and freeze them.

    The seed and the replicate choose the random connections. With `clamp`, the plan has a single
    phase, in which the named layers are clamped and the others settle.
    """
    topology = with_usual_protocol(as_layers(validate(graph)))
    settings, origin = topology.experiment, topology.origin
    protocol, parameters = protocol_of(topology)
    layers = build_layers(topology, protocol, intervention_level)
    by_name = {layer.name: layer for layer in layers}
    _check_memory(topology, by_name, protocol.rule)

    optimiser = settings.learning.optimiser
    parameters_of(
        OPTIMISERS[optimiser.kind], optimiser.parameters, ("learning", "optimiser"), origin
    )
    choices = Choices(topology)
    wired = add_delays(build_projections(topology, by_name, protocol, seed, replicate), topology)
    strengths = error_strengths(layers, wired)
    scale = float(formula.evaluate(protocol.scale, parameters))
    projections = add_learning(wired, choices, protocol, strengths, scale)
    biases = build_biases(choices, layers, projections, protocol)
    weakest = min(strengths.values(), default=1.0) / max(scale, 1)
    builder = PhaseBuilder(choices, protocol, layers, projections, biases, weakest, parameters)
    phases = builder.phases()
    choices.check_overrides()

    answers = {"forward": protocol.answer, "backward": protocol.backward_answer}
    readouts = tuple(
        Readout(name, phases[list(protocol.phases).index(answer[0])], scored)
        for name, answer in answers.items()
        if answer and (scored := tuple(layer for layer in layers if layer.role == answer[1]))
    )
    given = phases[0].given
    informed = reached(given, phases[0].live)
    for layer in layers:
        if layer.role == "output" and layer not in informed:
            mend = "Add an edge to it." if given else "Give some node role: input."
            raise origin.error(("nodes", layer.name), f"no input reaches this output. {mend}")
    plan = Plan(
        layers, projections, biases, phases, readouts, protocol, parameters, settings, seed,
        replicate, origin, build_contexts(topology, by_name, protocol, phases), intervention_level,
    )  # fmt: skip
    if clamp is None:
        plan = replace(plan, kinds=build_kinds(plan))
        check_events(plan)
        recorded_variables(plan)
        return plan
    clamped = {*map(plan.layer, clamp), *(context.layer for context in plan.contexts)}
    return replace(
        plan,
        phases=(_free_phase(builder, plan, clamped),),
        readouts=(),
        contexts=tuple(replace(context, phase=0) for context in plan.contexts),
        learns=False,
    )


def _free_phase(builder: PhaseBuilder, plan: Plan, clamped: Collection[Layer]) -> Phase:
    """The protocol's own phase for these clamps, or else one with every projection live."""
    for phase in plan.phases:
        described = plan.protocol.phases[phase.name]
        # A phase of fixed length that goes on from another is too short to start from rest.
        is_whole = isinstance(described, Settle) and not (described.duration and phase.index)
        if is_whole and set(phase.given) == set(clamped):
            return replace(phase, index=0, start=None)
    upward = not clamped or any(layer.role == "input" for layer in clamped)
    duration = getattr(plan.protocol.phases[plan.phases[0].name], "duration", None)
    described = Settle((), EVERY, sweep="up" if upward else "down", duration=duration)
    return builder.settle(0, plan.phases[0].name, described, clamped)


def _check_memory(topology: Topology, layers: Mapping[str, Layer], usual_rule: str) -> None:
    """Refuse a network that cannot fit, before anything of its size is allocated."""
    real, learning = np.dtype(topology.experiment.precision).itemsize, topology.experiment.learning
    needed = sum(layer.size for layer in layers.values()) * 64 * real
    for ends, edge in topology.edges.items():
        weights = count_connections(edge.connect, layers[ends[0]], layers[ends[1]])
        # The weights, their pending change, and the float64 arrays that they are drawn in.
        given = edge.rule or learning.rule or usual_rule
        rule = RULES.get(given if isinstance(given, str) else given.kind or "", given)
        kept = [*OPTIMISERS[learning.optimiser.kind].variables.values()]
        kept += (getattr(rule, "variables", None) or {}).values()
        each = (
            (2 + sum(x.per == "synapse" for x in kept)) * real
            + 32
            + (0 if edge.connect.kind or edge.connect.window else 40)
            + (real + 24 if edge.connect.scale else 0)
        )
        needed += weights * each * (1 if feedback_of(topology, ends) == "none" else 2)
    if needed > (memory := psutil.virtual_memory().total):
        raise topology.origin.error(
            (),
            f"this network would need about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{memory / 1e9:,.0f} GB. Use smaller layers, or windows in place of full projections.",
        )
