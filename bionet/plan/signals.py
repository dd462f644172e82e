"""Which of a layer's variables its edges carry and its rules read, and which input they feed."""

import re
from collections.abc import Iterator, Mapping

from bionet.errors import suggest, title_of
from bionet.model.interventions import carried_as
from bionet.model.plasticity import RULES
from bionet.model.protocols import Protocol
from bionet.plan.structure import Layer
from bionet.topology.edges import Ends, opposite
from bionet.topology.model_schema import RuleSettings
from bionet.topology.origin import Key
from bionet.topology.validation import Topology


def direction_of(topology: Topology, ends: Ends) -> str:
    return "lateral" if ends[0] == ends[1] else topology.edges[ends].direction or "forward"


def feedback_of(topology: Topology, ends: Ends) -> str:
    """The kind of feedback that an edge has. Only forward edges inherit one."""
    edge, direction = topology.edges[ends], direction_of(topology, ends)
    inherits = direction == "forward" and topology.nodes[ends[0]].role != "context"
    if edge.feedback == "none" or not (inherits or "feedback" in edge.model_fields_set):
        return "none"
    here = ("edges", *ends, "feedback")
    if direction == "feedback" or (ends[0] == ends[1] and edge.feedback != "tied"):
        raise topology.origin.error(here, f"a {direction} edge has no feedback of its own")
    if opposite(ends) in topology.edges and ends[0] != ends[1]:
        problem = (
            f"the edge {title_of(opposite(ends))} is its feedback already. Give only one of them."
        )
        raise topology.origin.error(here, problem)
    return edge.feedback


def has_input(topology: Topology, name: str) -> bool:
    """Whether some edge, or its feedback, reaches this node."""
    return any(
        target == name or (source == name and edge.feedback != "none")
        for (source, target, *_), edge in topology.edges.items()
    )


def _ways(topology: Topology) -> Iterator[tuple[Ends, str, Ends]]:
    """Each direction of each edge: the edge, the prefix of its keys, its sender and receiver."""
    for ends, edge in topology.edges.items():
        yield ends, "", ends[:2]
        if ends[0] != ends[1] and feedback_of(topology, ends) != "none":
            yield ends, "feedback_", opposite(ends)[:2]
        else:
            for key in sorted(edge.model_fields_set & {"feedback_carries", "feedback_into"}):
                problem = "this edge has no feedback. Give it some, or remove this key."
                raise topology.origin.error(("edges", *ends, key), problem)


def _carried(topology: Topology, ends: Ends, prefix: str, sender: Layer) -> str | None:
    """Our name for the variable that one direction sends, unless that is the usual one."""
    name, unit = getattr(topology.edges[ends], f"{prefix}carries"), sender.declared_unit
    if name is not None and name not in unit.readable:
        problem = f"{sender.name} has no variable {name!r}. {suggest(name, unit.readable)}"
        raise topology.origin.error(("edges", *ends, f"{prefix}carries"), problem)
    return None if name is None or unit.readable[name] == unit.output else unit.readable[name]


def carried_variables(topology: Topology, layers: Mapping[str, Layer]) -> dict[str, set[str]]:
    """For each layer, the variables that its edges send in place of its activity."""
    found: dict[str, set[str]] = {name: set() for name in layers}
    for ends, prefix, (sender, _) in _ways(topology):
        if name := _carried(topology, ends, prefix, layers[sender]):
            found[sender].add(name)
    return found


def read_by_rules(topology: Topology, layers: Mapping[str, Layer], protocol: Protocol) -> set[str]:
    """The layers of which some rule reads a variable, and not only the activity in a phase."""
    found, phases = set(), {*protocol.phases, "minus", "plus"}
    for ends, _, (sender, receiver) in _ways(topology):
        rule = topology.edges[ends].rule or topology.experiment.learning.rule or protocol.rule
        for side, name in re.findall(r"\b(pre|post)_(\w+)", _formulas(rule)):
            layer = layers[sender if side == "pre" else receiver]
            if name not in phases and name in layer.declared_unit.readable:
                found.add(layer.name)
    return found


def _formulas(rule: str | RuleSettings) -> str:
    if isinstance(rule, str) or rule.kind:
        kind = rule if isinstance(rule, str) else rule.kind
        return " ".join(RULES[kind].reads) if kind in RULES else ""
    updates = (each.update for each in (rule.variables or {}).values())
    return " ".join([rule.change or "", rule.bias or "", *updates])


def signal_of(
    topology: Topology, ends: Ends, prefix: str, sender: Layer, receiver: Layer
) -> tuple[str | None, str]:
    """`Projection.carries` and `Projection.into`, for one direction of an edge."""
    key: Key = ("edges", *ends, f"{prefix}into")
    name, unit = getattr(topology.edges[ends], str(key[-1])) or "net", receiver.declared_unit
    inputs = {written: ours for written, ours in unit.readable.items() if ours in unit.inputs}
    if name not in inputs:
        problem = f"{receiver.name} has no input {name!r}. {suggest(name, inputs)}"
        raise topology.origin.error(key, f"{problem} An own unit lists further ones as `inputs`.")
    carried = _carried(topology, ends, prefix, sender)
    return carried and carried_as(carried), inputs[name]
