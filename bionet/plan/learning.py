"""Give each projection its rule, its phases and its rate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bionet.model.optimisers import OPTIMISERS
from bionet.model.protocols import Protocol
from bionet.plan.choices import Choices
from bionet.plan.own_models import rule_of
from bionet.plan.structure import Layer, Learning, Projection
from bionet.topology.origin import Key


def add_learning(
    projections: Sequence[Projection],
    choices: Choices,
    protocol: Protocol,
    strengths: Mapping[Layer, float],
    scale: float,
) -> tuple[Projection, ...]:
    return tuple(
        replace(p, learning=_learning(p, choices, protocol, strengths, scale)) for p in projections
    )


def _learning(
    projection: Projection,
    choices: Choices,
    protocol: Protocol,
    strengths: Mapping[Layer, float],
    scale: float,
) -> Learning | None:
    topology, here = choices.topology, projection.edge
    is_return = projection.partner is not None and projection.partner < projection.index
    feedback = topology.edges[projection.ends].feedback
    if is_return and (feedback == "fixed" or (projection.tied and not protocol.two_way)):
        return None

    def inherited(name: str) -> tuple[Key, ...]:
        return (*here, name), ("edge_defaults", name), ("learning", name)

    given = choices.first(*inherited("rule"), default=protocol.rule)
    name = given if isinstance(given, str) else given.kind
    if name == "none":
        return None
    contrast = protocol.feedback if projection.direction == "feedback" else protocol.forward
    if contrast is None:
        problem = "this protocol does not train feedback. Make it tied or fixed."
        raise topology.origin.error(here, problem)
    hebb = choices.first(*inherited("hebb"), default=0.0)
    given, name = ("cpca", "cpca") if hebb == 1 else (given, name)
    place = next((key for key in inherited("rule") if choices.given(key)), here)
    rule = rule_of(given, projection, list(protocol.phases), place, topology.origin)

    optimiser = OPTIMISERS[topology.experiment.learning.optimiser.kind]
    own = "feedback_rate" if is_return else "rate"
    rate = choices.first(
        (*here, own),
        ("nodes", projection.receiver.name, "rate"),
        *dict.fromkeys([("edge_defaults", own), ("edge_defaults", "rate")]),
        ("node_defaults", "rate"),
        ("learning", "rate"),
        default=optimiser.usual_rate
        or rule.usual_rate
        or (0.01 if projection.synapse.limits else 0.1),
    )
    boost = scale if rule.error_driven else 1.0
    if topology.experiment.learning.compensate and rule.error_driven:
        # Both directions of an edge take the upper layer's factor, so mirrored weights stay so.
        upper = projection.sender if projection.direction == "feedback" else projection.receiver
        rate, boost = (value / strengths.get(upper, 1.0) for value in (rate, boost))
    phases = list(protocol.phases)
    return Learning(
        rule,
        phases.index(contrast.minus),
        phases.index(contrast.plus),
        rate * scale if rule.error_driven else rate,
        0.0 if name == "cpca" else hebb,
        rule.parameters,
        boost,
        name or "its own",
    )
