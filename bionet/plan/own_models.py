"""Rules and protocols, ours by name or written out in the graph file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bionet.errors import suggest
from bionet.model import formula
from bionet.model.base.learning import Rule
from bionet.model.own.rules import RuleFormulas
from bionet.model.plasticity import RULES
from bionet.model.protocols import PROTOCOLS, Contrast, Pass, Protocol, Settle, everywhere
from bionet.model.syntax import checked
from bionet.plan.parameters import declared, located, parameters_of, with_defaults
from bionet.plan.structure import Projection
from bionet.topology.model_schema import OwnContrast, OwnPhase, OwnProtocol, RuleSettings
from bionet.topology.origin import Key, Origin
from bionet.topology.validation import Topology

_PROTOCOL: Key = ("learning", "protocol")


def _checked(text: object, names: Mapping[str, str], key: Key, origin: Origin) -> str:
    with located(key, origin):
        found = checked(str(text), names)
    return "0" if found == "0.0" else found


def _renamed(given: Mapping[str, float], taken: Any, key: Key, origin: Origin) -> dict[str, str]:
    for name in given.keys() & taken:
        raise origin.error((*key, name), "formulas use this name for something else. Rename it.")
    return {name: f"c{place}" for place, name in enumerate(given)}


def rule_of(
    given: str | RuleSettings,
    projection: Projection,
    phases: Sequence[str],
    key: Key,
    origin: Origin,
) -> Rule:
    """The rule for one projection, with the values that the graph gives its parameters."""
    why_not = ""
    if projection.wiring.shared:
        why_not = "these windows share their weights. Remove `shared`."
    elif projection.symmetric:
        why_not = "tied weights within a layer are one for both directions. Remove `feedback`."
    units = projection.sender.declared_unit, projection.receiver.declared_unit
    formulas = RuleFormulas(phases, *units, why_not)
    settings = RuleSettings(kind=given) if isinstance(given, str) else given
    # An inherited rule may suit some projections and not others.
    way = f" (on {projection.title})"
    with located(key, origin, way):
        if settings.kind:
            rule = RULES[settings.kind]
            values = parameters_of(rule, settings.parameters, key, origin)
            return formulas.fitted(replace(rule.specialised(values), parameters=values))
        variables = declared(settings.variables, lasts="run")
        return formulas.own(settings.change or "", settings.bias, settings.params or {}, variables)


def with_usual_protocol(topology: Topology) -> Topology:
    """A graph that names no protocol gets the one that its units are made for, if any."""
    experiment, learning = topology.experiment, topology.experiment.learning
    usual = next((unit.protocol for unit in topology.built_in_units if unit.protocol), None)
    if usual is None or "protocol" in learning.model_fields_set:
        return topology
    learning = learning.model_copy(update={"protocol": usual})
    return replace(topology, experiment=experiment.model_copy(update={"learning": learning}))


def protocol_of(topology: Topology) -> tuple[Protocol, dict[str, float]]:
    """The protocol, and the values of its parameters."""
    learning, origin = topology.experiment.learning, topology.origin
    key: Key = ("learning", "params")
    if isinstance(learning.protocol, str):
        protocol = PROTOCOLS[learning.protocol]
        values = with_defaults(protocol.parameters, learning.params, key, origin)
    else:
        taken = {*learning.protocol.phases, *_IN_PASSES}
        given = with_defaults(
            learning.protocol.params or learning.params, learning.params, key, origin
        )
        constants = _renamed(given, taken, key, origin)
        protocol = _own_protocol(learning.protocol, constants, origin)
        values = dict(zip(constants.values(), given.values(), strict=True))
    nudges = [getattr(phase, "nudge", "0") for phase in protocol.phases.values()]
    try:
        scale, *nudged = (float(formula.evaluate(x, values)) for x in (protocol.scale, *nudges))
    except (ArithmeticError, TypeError):
        scale, nudged = math.nan, []
    if not 0 < scale < math.inf or not all(abs(beta) <= 1 for beta in nudged):
        raise origin.error(key, "a nudge (beta) must be above 0 and at most 1, and a scale above 0")
    if protocol is PROTOCOLS["two_phase"] and all(
        x.role != "output" for x in topology.nodes.values()
    ):
        # With no target to clamp, the plus phase would only repeat the minus phase.
        alone, phases = Contrast("minus", "minus"), {"minus": protocol.phases["minus"]}
        protocol = replace(protocol, phases=phases, forward=alone, feedback=alone)
    return protocol, values


_IN_PASSES = ("net", "pattern", "transfer", "slope")


def _own_protocol(own: OwnProtocol, constants: Mapping[str, str], origin: Origin) -> Protocol:
    names = list(own.phases)

    def phase_named(name: str, among: Sequence[str], *key: str) -> str:
        if name not in among:
            problem = f"{name!r} is not a phase that can stand here. {suggest(name, among)}"
            raise origin.error((*_PROTOCOL, *key), problem)
        return name

    def contrast(given: OwnContrast, key: str) -> Contrast:
        return Contrast(*(phase_named(name, names, key, side) for side, name in given))

    def phase(place: int, given: OwnPhase) -> Settle | Pass:
        key = ("phases", names[place])
        if names[place] in ("rest", "previous", *_IN_PASSES):
            raise origin.error((*_PROTOCOL, *key), "this name means something else. Rename it.")
        strays = ("hears", "biased") if given.formula is None else ("clamp", "start", "nudge")
        for stray in given.model_fields_set.intersection(strays):
            kind = "settles" if given.formula is None else "is a formula"
            raise origin.error((*_PROTOCOL, *key, stray), f"a phase that {kind} has none")
        chosen: Any = {"live": tuple(given.live), "sweep": given.sweep}
        if given.formula is None:
            nudge = _checked(given.nudge, constants, (*_PROTOCOL, *key, "nudge"), origin)
            return Settle(tuple(given.clamp), start=given.start, nudge=nudge, **chosen)  # type: ignore[arg-type]
        if place == 0:
            raise origin.error((*_PROTOCOL, *key), "the first phase must settle")
        known = {name: f"phase_{i}" for i, name in enumerate(names[:place])}
        known |= {**constants, **{name: name for name in _IN_PASSES}}
        texts: Any = everywhere(given.formula) if isinstance(given.formula, str) else given.formula
        formulas = {
            role: _checked(text, known, (*_PROTOCOL, *key, "formula"), origin)
            for role, text in texts.items()
        }
        hears = given.hears and phase_named(given.hears, names[:place], *key, "hears")
        return Pass(formulas, hears=hears, biased=given.biased, **chosen)

    backward = own.backward_answer and phase_named(own.backward_answer, names, "backward_answer")
    protocol = Protocol(
        {name: phase(place, own.phases[name]) for place, name in enumerate(names)},
        forward=contrast(own.forward, "forward"),
        feedback=contrast(own.feedback or own.forward, "feedback"),
        answer=(phase_named(own.answer or names[0], names, "answer"), "output"),
        backward_answer=(backward, "input") if backward else None,
        two_way=own.two_way,
        scale=_checked(own.scale, constants, (*_PROTOCOL, "scale"), origin),
    )
    for name, role in filter(None, (protocol.answer, protocol.backward_answer)):
        if sees_patterns(protocol, name, role):
            problem = f"the {name} phase sees the {role} patterns, so it cannot be scored on them"
            raise origin.error((*_PROTOCOL, "answer"), problem)
    return protocol


def sees_patterns(protocol: Protocol, name: str, role: str) -> bool:
    """Whether the patterns of this role can have reached a phase, even through earlier ones."""
    names, phase = list(protocol.phases), protocol.phases[name]
    earlier = names[: names.index(name)]
    if isinstance(phase, Settle):
        direct = role in phase.clamp or (role == "output" and phase.nudge != "0")
        sources = {phase.start}
    else:
        direct = "pattern" in formula.names(phase.formulas.get(role, "0"))  # type: ignore[call-overload]
        read = {found for text in phase.formulas.values() for found in formula.names(text)}
        sources = {
            phase.hears or "",
            *read,
            *(x for i, x in enumerate(names) if f"phase_{i}" in read),
        }
    return direct or any(sees_patterns(protocol, each, role) for each in earlier if each in sources)
