"""A network as ordinary Brian2 groups and synapses, for users to extend."""

import re
from typing import Any

import numpy as np

from bionet.engines.brian import as_function
from bionet.engines.layout import gain_in
from bionet.engines.statements import import_brian2, step_statements
from bionet.errors import BionetError
from bionet.model import formula
from bionet.model.units import is_time
from bionet.plan import Layer, Phase, Plan, Projection, Weights


def brian2_network(plan: Plan, weights: Weights) -> Any:
    """The first phase of a closed plan. See `Simulation.to_brian2`."""
    _refuse_others(plan, plan.phases[0])
    return _Export(plan, weights).network


class _Export:
    def __init__(self, plan: Plan, weights: Weights) -> None:
        self.plan, self.phase, self.weights = plan, plan.phases[0], weights
        self.brian2, self.dt, self.method = import_brian2(), self.phase.dt, self.phase.method
        if self.method == "iterate":  # it has no time, and Euler steps have the same fixed points
            taus = (np.min(layer.parameters["tau"]) for layer in self.phase.free)
            self.dt, self.method = min([self.dt, *(tau / 5 for tau in taus)]), "euler"
        self.clock = {"dt": self.dt * self.brian2.ms}
        self.target = {"codeobj_class": self.brian2.NumpyCodeObject}
        self.network = self.brian2.Network()
        self.groups = {
            layer: self._free(layer) if layer in self.phase.free else self._clamped(layer)
            for layer in plan.layers
        }
        for projection in self.phase.live:
            self._connect(projection)

    def _group(self, size: int, equations: str, name: str, **functions: Any) -> Any:
        group = self.brian2.NeuronGroup(
            size,
            equations,
            self.method,
            name=name,
            namespace=functions,
            **self.clock,
            **self.target,
        )
        self.network.add(group)
        return group

    def _each_step(self, function: Any, **moment: Any) -> None:
        self.network.add(self.brian2.NetworkOperation(function, **self.clock, **moment))

    def _clamped(self, layer: Layer) -> Any:
        held = formula.substitute(layer.unit.clamp, {"pattern": "act"})
        sent = formula.substitute(layer.unit.clamped_output, {"act": held})
        equations = f"act : 1\nsent = {sent} : 1\nexpected : 1 (shared)"
        group = self._group(layer.size, equations, _name(layer))
        group.expected = layer.expected
        act, expected = (group.variables[name].get_value() for name in ("act", "expected"))

        def count_active() -> None:
            expected[:] = max((act >= 0.5).sum(), 1) / layer.size

        if layer.role == "input" and any(x.unit.averages_input for x in self.phase.free):
            self._each_step(count_active, when="start")
        return group

    def _free(self, layer: Layer) -> Any:
        unit, values = layer.unit, layer.parameters
        curves = {
            name: as_function(curve, curve.sampled(*(values[each] for each in curve.parameters)))
            for name, curve in unit.curves.items()
        }
        group = self._group(layer.size, _equations(layer, self.phase), _name(layer), **curves)
        for name, value in values.items():
            setattr(group, name, value * self.brian2.ms if is_time(name) else value)
        for name, _ in (pair for stage in unit.stages for pair in stage.derivatives):
            setattr(group, name, formula.evaluate(unit.rest[name], values))
        bias = sum(self.weights[b.key] for b in self.phase.biases if b.layer is layer)
        fan_in = sum(p.wiring.fan_in for p in self.plan.projections if p.receiver is layer)
        group.bias = bias / np.maximum(fan_in, 1) if unit.averages_input else bias
        if layer.noise:
            group.noise = layer.noise
        # Inhibition comes between the stages, so they cannot be one system of equations.
        for number, stage in enumerate(unit.stages if unit.stages[1:] else ()):
            code = "\n".join(map(" = ".join, step_statements(stage, self.method)))
            group.run_regularly(code, when="groups", order=2 * number, **self.target)
        if layer.inhibition:
            self._each_step(lambda: _inhibit(layer, group, self.dt), when="groups", order=1)
        return group

    def _connect(self, p: Projection) -> None:
        senders, receivers, values = p.wiring.connections(self.weights[p.key])
        if not len(values):
            return
        name, source = f"{_name(p.sender)}_to_{_name(p.receiver)}", self.groups[p.sender]
        heard = f"{gain_in(self.phase, p) * (1 - p.sender.dropout)!r} * w * sent_pre"
        if p.receiver.unit.averages_input:
            is_counted = p.sender in self.phase.clamped
            heard += f" / (N_incoming * {'expected_pre' if is_counted else p.sender.expected})"
        if p.delay:
            source = self._delayed(p, f"{name}_line")
            senders = senders + len(source) - p.sender.size
        synapses = self.brian2.Synapses(
            source,
            self.groups[p.receiver],
            f"w : 1\nnet_{p.key}_post = {heard} : 1 (summed)",
            name=name,
            namespace={},
            **self.clock,
            **self.target,
        )
        synapses.connect(i=senders, j=receivers)
        synapses.w = values
        self.network.add(synapses)

    def _delayed(self, p: Projection, name: str) -> Any:
        """Brian2 delays only spikes. Here signals move along a line, by one place in each step."""
        size, steps = p.sender.size, round(p.delay * self.phase.dt / self.dt)
        links = ["behind", "entering"] + ["expected"] * (p.sender in self.phase.clamped)
        equations = ["sent : 1", *(f"{x} : 1 (linked)" for x in links)]
        line = self._group(size * (steps + 1), "\n".join(equations), name)
        places, link = np.arange(len(line)), self.brian2.linked_var
        line.behind = link(line, "sent", index=np.maximum(places - size, 0))
        line.entering = link(self.groups[p.sender], "sent", index=places % size)
        if "expected" in links:
            line.expected = link(self.groups[p.sender], "expected")
        moved = f"sent = int(i < {size}) * entering + int(i >= {size}) * behind"
        line.run_regularly(moved, when="before_groups", **self.target)
        return line


def _name(layer: Layer) -> str:
    """Brian2 writes names into its code, so only plain ones are kept."""
    is_plain = re.fullmatch(r"[A-Za-z]\w*", layer.name, re.ASCII)
    return layer.name if is_plain else f"layer_{layer.index}"


def _equations(layer: Layer, phase: Phase) -> str:
    unit, stage = layer.unit, layer.unit.stages[0]
    heard = ["bias", "extra", *(f"net_{p.key}" for p in phase.live if p.receiver is layer)]
    plain = {*heard, *(layer.inhibition.state if layer.inhibition else ())}
    if unit.stages[1:]:
        lines, plain = [], plain | {*unit.variables} - {"net"}
    else:
        defined = dict(formula.statements(f"{stage.before}\n{stage.after}"))
        if unit.transfer:
            # A plan makes units holdable for its protocol's nudges, and nothing is held here.
            defined = {"drive": unit.transfer}
        defined["sent"] = "act"
        lines = [
            stage.equations,
            *(f"{x} = {f} : 1" for x, f in defined.items() if x != "residual"),
        ]
    if layer.noise:
        # Brian2's xi must be a plain term of an equation, and the net input is inside f.
        lines += ["noise : 1", "jitter = noise * sqrt(ms / dt) * randn() : 1 (constant over dt)"]
        heard.append("jitter")
    return "\n".join(
        [
            *lines,
            f"net = {' + '.join(heard)} : 1",
            *(f"{name} : 1" for name in sorted(plain)),
            *(f"{name} : {'second' if is_time(name) else 1}" for name in layer.parameters),
        ]
    )


def _inhibit(layer: Layer, group: Any, dt: float) -> None:
    """One step of each pool's inhibition, which needs a ranking that Brian2 cannot state."""
    assert layer.inhibition
    pools, k, state = layer.pool_units, layer.k, layer.inhibition.state
    cells = {
        x: group.variables[x].get_value() for x in (*layer.unit.rest, "g_theta", "g_i", *state)
    }
    values = {f"mean_{name}": each[pools].mean(axis=1) for name, each in cells.items()}
    values |= {**layer.inhibition_parameters, **{x: cells[x][pools[:, 0]] for x in state}}
    values["dt"] = dt
    if k:
        ranked = -np.sort(-cells["g_theta"][pools])
        top, rest = ranked[:, :k], ranked[:, k:]
        values.update(kth=top[:, -1], next=rest[:, 0], top=top.mean(axis=1), rest=rest.mean(axis=1))
    for name, source in formula.statements(layer.inhibition.statements):
        values[name] = formula.evaluate(source, values)
    values["g_i"] = np.maximum(values["g_i"], 0)
    for name in ("g_i", *state):
        cells[name][pools] = values[name][:, None]


def _refuse_others(plan: Plan, phase: Phase) -> None:
    found = [f"the context layer {context.layer.name}" for context in plan.contexts]
    for layer in plan.layers:
        unit = layer.unit
        kinds = {
            "update period": layer.period,
            "noise, under iterate,": layer.noise and phase.method == "iterate",
            "nudged units": unit.holds and not unit.transfer,
        }
        found += [f"the {kind} of {layer.name}" for kind, has in kinds.items() if has]
    found += ["asynchronous updating"] * any(each.order == "asynchronous" for each in plan.phases)
    found += ["a nudge in the first phase"] * bool(phase.nudge)
    if found:
        raise BionetError(f"to_brian2 cannot export {', '.join(found)}")
