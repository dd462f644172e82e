"""A network as ordinary Brian2 groups and synapses, for users to extend."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from bionet.engines.integration import functions, import_brian2, step_statements
from bionet.errors import BionetError
from bionet.model import formula
from bionet.model.base.layers import Curve, UnitModel, is_time
from bionet.model.mechanism import Moment, lines
from bionet.plan import Layer, Phase, Plan, Projection, Weights

_IN_STEP: tuple[Moment, ...] = ("input", "step")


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

    def _group(self, size: int, equations: str, name: str, **curves: Any) -> Any:
        group = self.brian2.NeuronGroup(
            size,
            equations,
            self.method,
            name=name,
            namespace={**functions(), **curves},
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
        unit, values = _unit(layer), layer.parameters
        curves = {
            name: _as_function(curve, curve.sampled(*(values[each] for each in curve.parameters)))
            for name, curve in unit.curves.items()
        }
        group = self._group(layer.size, _equations(layer, self.phase), _name(layer), **curves)
        for name, value in values.items():
            setattr(group, name, value * self.brian2.ms if is_time(name) else value)
        for name, variable in unit.variables.items():
            if variable.start != "0" and not group.variables[name].read_only:
                setattr(group, name, formula.evaluate(variable.start, values))
        bias = sum(self.weights[b.key] for b in self.phase.biases if b.layer is layer)
        fan_in = sum(p.wiring.fan_in for p in self.plan.projections if p.receiver is layer)
        group.bias = bias / np.maximum(fan_in, 1) if unit.averages_input else bias
        if layer.noise:
            group.noise = layer.noise
        # Inhibition comes between the stages, so they cannot be one system of equations.
        for order, moment in enumerate(_IN_STEP if _has_stages(layer) else ()):
            if code := "\n".join(_statements(unit.statements.get(moment, ""), self.method)):
                group.run_regularly(code, when="groups", order=2 * order, **self.target)
        if layer.inhibition:
            self._each_step(_Inhibition(layer, group, self.dt).step, when="groups", order=1)
        return group

    def _connect(self, p: Projection) -> None:
        senders, receivers, values = p.wiring.connections(self.weights[p.key])
        if not len(values):
            return
        name, source = f"{_name(p.sender)}_to_{_name(p.receiver)}", self.groups[p.sender]
        name += f"_{p.key}" if p.name else ""
        gain = self.phase.gain_of(p, in_tests=True)
        term = f"{gain * (1 - p.sender.dropout)!r} * w * sent_pre"
        if p.receiver.unit.averages_input:
            is_counted = p.sender in self.phase.clamped
            term += f" / (N_incoming * {'expected_pre' if is_counted else p.sender.expected})"
        if p.delay:
            source = self._delayed(p, f"{name}_line")
            senders = senders + len(source) - p.sender.size
        synapses = self.brian2.Synapses(
            source,
            self.groups[p.receiver],
            f"w : 1\nnet_{p.key}_post = {term} : 1 (summed)",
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


def _unit(layer: Layer) -> UnitModel:
    """Without the holds of a protocol's nudges. Noise and dropout are exported in other ways."""
    return layer.plain_unit or layer.unit


def _has_stages(layer: Layer) -> bool:
    """Its step is more than one system of equations, with some values that follow from it."""
    unit = _unit(layer)
    step = lines(unit.statements["step"])
    assigned = [line.name for line in step]
    # As an equation, `x = formula` would see the newest values, where an update sees the last.
    updates = any(
        later.name in formula.names(line.formula) and not later.is_derivative
        for place, line in enumerate(step)
        for later in step[place:]
        if not line.is_derivative and line.name not in ("residual", "drive")
    )
    is_system = len({*assigned}) == len(assigned) and {*unit.variables} <= {*assigned, "net"}
    return bool(layer.inhibition or unit.statements.get("input") or updates or not is_system)


def _statements(text: str, method: str) -> Iterator[str]:
    for are_derivatives, group in groupby(lines(text), lambda line: line.is_derivative):
        if are_derivatives:
            equations = "\n".join(f"{line} : 1" for line in group)
            yield from map(" = ".join, step_statements(equations, method))
        else:
            yield from map(str, group)


def _as_function(curve: Curve, samples: Any) -> Any:
    interpolate = partial(np.interp, xp=curve.grid, fp=samples)
    function = import_brian2().Function(lambda x: interpolate(x), arg_units=[1], return_unit=1)
    function.implementations.add_implementation("numpy", lambda x: interpolate(x))
    return function


def _equations(layer: Layer, phase: Phase) -> str:
    unit = _unit(layer)
    terms = ["bias", "extra", *(f"net_{p.key}" for p in phase.live if p.receiver is layer)]
    plain, equations = {*terms}, []
    if _has_stages(layer):
        assigned = (line.name for x in _IN_STEP for line in lines(unit.statements.get(x, "")))
        plain |= {*unit.variables, *assigned} - {"net"}
    else:
        equations = [f"{x} : 1" for x in lines(unit.statements["step"]) if x.name != "residual"]
    if unit.output == "act":
        equations.append("sent = act : 1")
    if layer.noise:
        # Brian2's xi must be a plain term of an equation, and the net input is inside f.
        equations += [
            "noise : 1",
            "jitter = noise * sqrt(ms / dt) * randn() : 1 (constant over dt)",
        ]
        terms.append("jitter")
    return "\n".join(
        [
            *equations,
            f"net = {' + '.join(terms)} : 1",
            *(f"{name} : 1" for name in sorted(plain)),
            *(f"{name} : {'second' if is_time(name) else 1}" for name in layer.parameters),
        ]
    )


class _Inhibition:
    """A step of a layer's inhibition, in NumPy, since Brian2 cannot state a ranking."""

    def __init__(self, layer: Layer, group: Any, dt: float) -> None:
        assert layer.inhibition
        self.layer, self.group, self.inhibition = layer, group, layer.inhibition
        self.values: dict[str, Any] = {
            **{k: np.resize(v, layer.size)[layer.pool_units] for k, v in layer.parameters.items()},
            **layer.inhibition_parameters,
            "k": layer.k,
            "dt": dt,
            "ms": 1,
        }
        for name, variable in self.inhibition.variables.items():
            self.values[name] = formula.evaluate(variable.start, self.values)

    def step(self) -> None:
        """A unit's values have a row for each pool, and a pool's have one column."""
        pools, variables = self.layer.pool_units, self.inhibition.variables
        units = {name: self.group.variables[name] for name in _unit(self.layer).variables}
        state = {
            name: np.broadcast_to(getattr(self.group, name)[:], pools.size)[pools] for name in units
        }
        for name, text, _ in lines(self.inhibition.statements["inhibition"]):
            is_of_layer = name in variables and variables[name].per == "layer"
            reductions = _reductions((1, -1) if is_of_layer else pools.shape, pools.shape)
            self.values[name] = formula.evaluate(text, {**reductions, **state, **self.values})
        units["g_i"].get_value()[pools] = self.values["g_i"]


def _reductions(groups: tuple[int, ...], units: tuple[int, ...]) -> dict[str, Any]:
    def ranked(x: Any) -> Any:
        return -np.sort(-np.broadcast_to(x, units).reshape(groups))

    def mean(x: Any) -> Any:
        return x.mean(axis=1, keepdims=True)

    return {
        "sum": lambda x: ranked(x).sum(axis=1, keepdims=True),
        "count": lambda x: (ranked(x) != 0).sum(axis=1, keepdims=True),
        "mean": lambda x: mean(ranked(x)),
        "max": lambda x: ranked(x)[:, :1],
        "max_abs": lambda x: ranked(np.abs(x))[:, :1],
        "kth": lambda x, k: ranked(x)[:, [int(k) - 1]],
        "next": lambda x, k: ranked(x)[:, [int(k)]],
        "mean_top": lambda x, k: mean(ranked(x)[:, : int(k)]),
        "mean_rest": lambda x, k: mean(ranked(x)[:, int(k) :]),
    }


def _refuse_others(plan: Plan, phase: Phase) -> None:
    if lasting := ", ".join(x.name for x in plan.layers if x.unit.is_continuous):
        problem = "whose state lasts from phase to phase and from trial to trial"
        raise BionetError(f"to_brian2 cannot export the units of {lasting}, {problem}")
    found = [f"the context layer {context.layer.name}" for context in plan.contexts]
    for layer in plan.layers:
        unit = _unit(layer)
        others = [x for name, x in unit.variables.items() if name != "distance"]
        kinds = {
            "update period": layer.period,
            "noise, under iterate,": layer.noise and phase.method == "iterate",
            "nudged units": layer.unit.holds and not unit.transfer and not layer.works_when_clamped,
            "variables that matter while clamped": layer in phase.held,
            "pool, layer or lasting variables": any(
                x.per != "unit" or x.lasts not in ("step", "phase") or x.drawn for x in others
            ),
            "statements outside a step": unit.statements.keys() - {*_IN_STEP, "convergence"},
            "inhibition outside a step": layer.inhibition
            and (
                layer.inhibition.statements.keys() != {"inhibition"} or layer.inhibition.has_memory
            ),
        }
        found += [f"the {kind} of {layer.name}" for kind, has in kinds.items() if has]
    found += ["named inputs"] * any(p.carries or p.into != "net" for p in plan.projections)
    found += ["asynchronous updating"] * any(each.order == "asynchronous" for each in plan.phases)
    found += ["a nudge in the first phase"] * bool(phase.nudge)
    if found:
        raise BionetError(f"to_brian2 cannot export {', '.join(found)}")
