"""Refuse to train a network in which some projection would silently never learn."""

from collections.abc import Collection, Iterable

import networkx as nx

from bionet.plan.kinds import kinds_in_training
from bionet.plan.structure import Layer, Learning, Plan, Projection, TrialKind


def reached(sources: Collection[Layer], projections: Iterable[Projection]) -> set[Layer]:
    """The sources, and every layer that their activity gets to."""
    graph = nx.DiGraph((p.sender, p.receiver) for p in projections if p.has_gain)
    graph.add_nodes_from(sources)
    return {layer for level in nx.bfs_layers(graph, list(sources)) for layer in level}


def check_learnable(plan: Plan) -> None:
    """Every error-driven projection that carries a signal needs an error signal at its receiver.

    One kind of trial that gives it that is enough.
    """
    kinds = [kind for kind in kinds_in_training(plan) if kind.rate]
    if plan.kinds and not kinds:
        problem = "every trial has rate 0, so nothing would learn. Freeze with learning.rule: none."
        raise plan.origin.error(("training", "trials"), problem)
    kinds = kinds or [TrialKind("", {}, plan.phases)]
    for projection in plan.projections:
        learning = projection.learning
        if not (learning and learning.rate and learning.rule.error_driven):
            continue
        if not any(phase.drives(projection) for kind in kinds for phase in kind.phases):
            if projection.direction == "lateral" and not projection.receiver.is_source:
                problem = "no phase of this protocol sends along lateral edges. Remove this one."
                raise plan.origin.error(projection.edge, problem)
            continue
        informed = {layer for kind in kinds for layer in _informed(plan, kind, learning)}
        if projection.receiver not in informed:
            raise plan.origin.error(projection.edge, _advice(plan, projection, informed))
    if plan.protocol.two_way:
        _check_both_ways(plan)


def _informed(plan: Plan, kind: TrialKind, learning: Learning) -> set[Layer]:
    """The layers that an error signal reaches in this kind of trial."""
    minus, plus = kind.phases[learning.minus], kind.phases[learning.plus]
    if minus.formulas or plus.formulas:
        # A pass makes its own error, which has only to find a way from the answer.
        return reached(plan.readouts[0].layers if plan.readouts else (), plan.projections)
    nudged = [x for x in plus.free if kind.role(x) == "output" and plus.nudge != minus.nudge]
    taught = (*nudged, *(x for x in plus.given if x not in minus.given))
    # The activity of a clamped layer passes nothing on, but its other variables may.
    ways = [p for p in plus.live if p.carries or p.sender in taught or p.sender not in plus.held]
    return reached(taught, (p for p in ways if not _is_input(p.receiver, kind)))


def _is_input(layer: Layer, kind: TrialKind) -> bool:
    """It is clamped throughout this kind of trial, though not in every kind."""
    return layer.changes_role and all(layer in phase.held for phase in kind.phases)


def _advice(plan: Plan, projection: Projection, informed: Collection[Layer]) -> str:
    receiver = projection.receiver
    problem = f"no error signal can reach {receiver.name}, so this projection would never learn."
    if not informed and plan.kinds:
        return f"{problem} No kind in training.trials both has an output and learns."
    if not informed:
        return f"{problem} There is no output layer: add one, or learn with rule: cpca."
    above = reached([receiver], (p for p in plan.projections if p.direction != "feedback"))
    for p in reversed(plan.projections):
        if p.sender in above and p.sender not in informed and p.receiver in informed:
            mend = "a feedback_gain above 0" if p.partner is not None else "feedback: tied or free"
            edge = p.title
            return f"{problem} Give the edge {edge} {mend}, or freeze this one with rule: none."
    return f"{problem} Connect {receiver.name} to an output, or freeze this one with rule: none."


def _check_both_ways(plan: Plan) -> None:
    receivers = {projection.receiver for projection in plan.projections}
    for projection in plan.projections:
        if projection.sender.role == "input" and projection.sender not in receivers:
            problem = f"this protocol also runs backward to {projection.sender.name}"
            raise plan.origin.error(projection.edge, f"{problem}. Give it feedback: free or tied.")
