"""A network as ordinary Brian2 groups and synapses, for users to extend."""

import re
from typing import Any

import numpy as np

from bionet.engines.statements import import_brian2
from bionet.errors import BionetError
from bionet.model import formula
from bionet.model.units import is_time
from bionet.plan import Layer, Phase, Plan, Weights


def brian2_network(plan: Plan, weights: Weights) -> Any:
    """The first phase of a closed plan. See `Simulation.to_brian2`."""
    phase = plan.phases[0]
    _refuse_others(plan, phase)
    brian2 = import_brian2()
    dt = phase.dt
    if phase.method == "iterate":  # it has no time, and Euler steps have the same fixed points
        dt = min([dt, *(np.min(layer.parameters["tau"]) / 5 for layer in phase.free)])
    shared = {"dt": dt * brian2.ms, "codeobj_class": brian2.NumpyCodeObject, "namespace": {}}
    method = "euler" if phase.method == "iterate" else phase.method
    groups = {}
    for layer in plan.layers:
        equations = _equations(layer, phase) if layer in phase.free else "act : 1"
        group = brian2.NeuronGroup(layer.size, equations, method, name=_name(layer), **shared)
        groups[layer] = group
        if layer not in phase.free:
            continue
        for name, value in layer.parameters.items():
            setattr(group, name, value * brian2.ms if is_time(name) else value)
        for name, _ in layer.unit.stages[0].derivatives:
            setattr(group, name, float(layer.unit.rest[name]))
        group.bias = sum(weights[bias.key] for bias in phase.biases if bias.layer is layer)
    network = brian2.Network(*groups.values())
    for p in phase.live:
        gain = p.gain * (1 - p.sender.dropout)
        synapses = brian2.Synapses(
            groups[p.sender],
            groups[p.receiver],
            f"w : 1\nnet_{p.key}_post = {gain!r} * w * act_pre : 1 (summed)",
            name=f"{_name(p.sender)}_to_{_name(p.receiver)}",
            **shared,
        )
        senders, receivers, values = p.wiring.connections(weights[p.key])
        if len(values):
            synapses.connect(i=senders, j=receivers)
            synapses.w = values
            network.add(synapses)
    return network


def _name(layer: Layer) -> str:
    """Brian2 writes names into its code, so only plain ones are kept."""
    is_plain = re.fullmatch(r"[A-Za-z]\w*", layer.name, re.ASCII)
    return layer.name if is_plain else f"layer_{layer.index}"


def _equations(layer: Layer, phase: Phase) -> str:
    (stage,) = layer.unit.stages
    heard = ["bias", "extra", *(f"net_{p.key}" for p in phase.live if p.receiver is layer)]
    defined = dict(formula.statements(f"{stage.before}\n{stage.after}"))
    if layer.unit.transfer:
        # A plan makes units holdable for its protocol's nudges, and nothing is held here.
        defined = {"drive": layer.unit.transfer}
    return "\n".join(
        [
            stage.equations,
            *(f"{name} = {text} : 1" for name, text in defined.items() if name != "residual"),
            f"net = {' + '.join(heard)} : 1",
            *(f"{name} : 1" for name in heard),
            *(f"{name} : {'second' if is_time(name) else 1}" for name in layer.parameters),
        ]
    )


def _refuse_others(plan: Plan, phase: Phase) -> None:
    found = [f"the context layer {context.layer.name}" for context in plan.contexts]
    for layer in plan.layers:
        unit = layer.unit
        kinds = {
            "point neurons": len(unit.stages) > 1,
            "update period": layer.period,
            "noise": layer.noise,
            "nudged units": unit.holds and not unit.transfer,
        }
        found += [f"the {kind} of {layer.name}" for kind, has in kinds.items() if has]
    found += [f"the delay of {p.sender.name} -> {p.receiver.name}" for p in phase.live if p.delay]
    found += ["asynchronous updating"] * any(each.order == "asynchronous" for each in plan.phases)
    found += ["a nudge in the first phase"] * bool(phase.nudge)
    if found:
        raise BionetError(f"to_brian2 cannot export {', '.join(found)}")
