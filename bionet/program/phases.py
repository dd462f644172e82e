"""The operations of each phase: how it starts, its steps, when it is over, and what it keeps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from bionet.model import formula
from bionet.plan import Layer, Phase, Plan, Projection
from bionet.program.layers import LayerVariables
from bionet.program.namespace import SINGLE, Namespace
from bionet.program.operations import Delay, Draw, Emit, Loop, Operation, Reduce, Send, When
from bionet.program.structure import PHASE_FIGURES, PhaseProgram, Variable

_SHORT = ("step", "phase")


class Phases:
    def __init__(
        self,
        plan: Plan,
        layers: Mapping[Layer, LayerVariables],
        matrices: Mapping[Projection, Namespace],
        variables: dict[str, Variable],
    ) -> None:
        self.plan, self.layers, self.matrices, self.variables = plan, layers, matrices, variables
        self.remembered: dict[Layer, list[tuple[str, str]]] = defaultdict(list)
        """Variables that carry a layer's state into the next trial, and how they start."""
        self.protocol = Namespace(variables, "protocol", "protocol", {})
        self.protocol.declare(plan.parameters)
        self.programs: list[PhaseProgram] = []
        for phase in plan.phases:
            self.programs.append((_Pass if phase.formulas else _Settling)(self, phase).program())


class _Phase:
    def __init__(self, phases: Phases, phase: Phase) -> None:
        self.phases, self.phase, self.plan = phases, phase, phases.plan
        self.layers, self.matrices, self.variables = phases.layers, phases.matrices, phases.variables
        self.space = space = Namespace(self.variables, f"phase{phase.index}", phase.name, {"phase": SINGLE})
        for name in PHASE_FIGURES:
            space.add(name, SINGLE, "trial", name == "steps")
        self.places: dict[str, str] = {}
        self.results: dict[str, str] = {}

    def kept(self, key: str) -> str:
        """The variable for what this one holds at the end of the phase."""
        old, new = self.variables[key], f"{key}_in{self.phase.index}"
        label = f"{old.label}@{self.phase.name}"
        self.variables[new] = replace(old, label=label, lasts="trial")
        self.results[key] = new
        return new

    def scales(self) -> Iterator[Operation]:
        """Each projection's factor, and each layer's bias, neither of which a step changes."""
        for p in self.phase.live:
            matrix, gain = self.matrices[p], self.space.constant(p.key, self.phase.gain_of(p))
            self.variables[gain] = replace(self.variables[gain], label=f"{matrix.label}.gain")
            if p.synapse.scale != "gain":
                given = {"gain": gain, "pre_expected": self.layers[p.sender].units.own["expected"]}
                scale = matrix.add("scale", SINGLE, "phase")
                yield from matrix.assign(scale, matrix.resolved(p.synapse.scale, given))
        for layer in (x for x in self.phase.free if "bias" in x.unit.variables):
            yield from self.layers[layer].units.assign(f"{layer.key}_bias", self._bias(layer))

    def _bias(self, layer: Layer) -> str:
        total = " + ".join(f"{b.key}_w" for b in self.phase.biases if b.layer is layer)
        if total and layer.unit.averages_input:
            incoming = [p for p in self.plan.projections if p.receiver is layer]
            return f"({total}) * {self._per_sender(self.layers[layer].units, layer, incoming)}"
        return total or "0"

    @staticmethod
    def _per_sender(space: Namespace, layer: Layer, incoming: Iterable[Projection]) -> str:
        fan_in = np.maximum(sum((p.wiring.fan_in for p in incoming), np.zeros(layer.size)), 1)
        return space.add("per_sender", ("unit", layer), "constant", 1 / fan_in)

    def receive(self, layers: Iterable[Layer], signals: Mapping[Projection, str]) -> Iterator[Operation]:
        """Send to these layers, and add up each of their inputs."""
        receivers, sums = list(layers), {}
        for p in (p for p in self.phase.live if p.receiver in receivers):
            matrix = self.matrices[p]
            sums[p] = matrix.add("sum", ("unit", p.receiver), "temporary")
            yield Send(p, signals[p], matrix.own.get("effective", matrix.own["w"]), sums[p])
        for layer in receivers:
            units, has_bias = self.layers[layer].units, "bias" in layer.unit.variables
            for name in layer.unit.inputs:
                total = "0" if name != "net" else units.own["bias"] if has_bias else self._bias(layer)
                terms = [p for p in sums if (p.receiver, p.into) == (layer, name)]
                for p in terms:
                    matrix = self.matrices[p]
                    factor = matrix.own.get("scale", self.space.own[p.key])
                    if layer.unit.averages_input:
                        factor += f" * {self._per_sender(matrix, layer, [p])}"
                    yield from units.assign(units.own[name], f"{total} + {factor} * {sums[p]}")
                    total = units.own[name]
                if not terms:
                    yield from units.assign(units.own[name], total)


class _Pass(_Phase):
    """One pass over the layers, with a formula for each."""

    def program(self) -> PhaseProgram:
        phase, earlier = self.phase, self.phases.programs
        assert phase.formulas is not None
        outcomes = {x: own.units.own[x.unit.outcome] for x, own in self.layers.items()}
        operations: list[Operation] = [Emit("phase_started", phase.index), *self.scales()]
        for layer, key in outcomes.items():
            operations += self.layers[layer].units.assign(self.kept(key), "0")
        sent = self.results if phase.hears is None else earlier[phase.hears].results
        signals = {p: sent[outcomes[p.sender]] for p in phase.live}
        for layer, text in phase.formulas.items():
            units, unit, key = self.layers[layer].units, layer.unit, outcomes[layer]
            text = formula.substitute(text, {"transfer": f"{unit.transfer}", "slope": f"{unit.slope}"})
            if "net" in formula.names(text):
                operations += self.receive([layer], signals)
            given = {f"phase_{index}": each.results[key] for index, each in enumerate(earlier)}
            given |= {"act": given["phase_0"], **self.phases.protocol.own}
            source = f"({units.resolved(text, given)}) * {units.resolved(unit.takes_part)}"
            operations += units.assign(self.results[key], formula.substitute(source, {}))
        operations.append(Emit("phase_settled", phase.index))
        return PhaseProgram(tuple(operations), (), self.results, self.results)


class _Settling(_Phase):
    def program(self) -> PhaseProgram:
        phase, space = self.phase, self.space
        for name in ("tolerance", "min_steps", "max_steps", "nudge"):
            space.constant(name, getattr(phase, name))
        space.constant("dt", phase.dt / 1000, is_time=True)
        for layer in phase.clamped:
            self._show_pattern(layer)
        for layer in phase.free:
            self._mark_sparse(layer)
        intervention = [*self.scales()]
        for layer in phase.free:
            intervention += self.layers[layer].at("intervention", self._given(layer))
        operations = [*self._start(), *intervention, *self._start_delays()]
        operations.append(Emit("phase_started", phase.index))
        steps, ended = space.own["steps"], Emit("step_ended", phase.index)
        step = (*self._step(), *self._response(), *(() if phase.exact else self._convergence()))
        step += (When((ended,), steps, space.own["pause"]) if self.plan.openness else ended,)
        if phase.exact:
            operations += step
        else:
            dt = None if phase.method == "iterate" else space.own["dt"]
            operations.append(Loop(step, steps, space.own["max_steps"], space.own["unsettled"], dt))
        operations += [*self._end(), Emit("phase_settled", phase.index)]
        return PhaseProgram(tuple(operations), tuple(intervention), self.places, self.results)

    def _given(self, layer: Layer) -> dict[str, str]:
        """The names that a layer's statements may use in this phase."""
        phase, own = self.phase, self.space.own
        hold = "one" if layer in phase.held else own["nudge"] if layer.role == "output" else "zero"
        is_iterated = phase.method == "iterate" and layer.unit.transfer
        return {
            "dt": own["dt"],
            "step": own["steps"],
            "protocol_hold": hold,
            "chosen": self.layers[layer].units.own["chosen"] if self._is_one_by_one else "one",
            "method": phase.method if is_iterated or phase.method != "iterate" else "euler",
        }

    @property
    def _is_one_by_one(self) -> bool:
        return self.phase.order == "asynchronous"

    def _show_pattern(self, layer: Layer) -> None:
        """A clamped layer is not updated, and its pattern stands in for its activity."""
        own, unit = self.layers[layer], layer.unit
        units = own.units
        shown = {units.own["act"]: own.pattern}
        if unit.output != "act":
            shown[units.own[unit.output]] = units.add("clamped_output", "unit", "trial")
        shown.setdefault(own.signal, shown[units.own[unit.output]])
        shown.setdefault(units.own[unit.outcome], own.pattern)
        for key in shown.values() if layer.role == "input" or unit.sparse else ():
            self.variables[key] = replace(self.variables[key], sparsity="often_zero")
        self.places |= shown
        self.results |= shown

    def _mark_sparse(self, layer: Layer) -> None:
        own, unit = self.layers[layer], layer.unit
        if self._is_one_by_one:
            own.units.add("chosen", "unit", "temporary")
        if layer.role == "input" or layer.dropout or unit.is_often_zero:
            for key in (own.signal, own.units.own[unit.outcome]):
                self.variables[key] = replace(self.variables[key], sparsity="often_zero")
        if unit.sparse:
            self.variables[own.signal] = replace(self.variables[own.signal], sparsity="seldom_changes")

    def _start(self) -> Iterator[Operation]:
        phase = self.phase
        earlier = {} if phase.start is None else self.phases.programs[phase.start].results
        for layer in phase.free:
            own = self.layers[layer]
            for space, name, key in own.declared(*_SHORT):
                start = space.start(name)
                if self.variables[key].lasts == "phase" and phase.carries:
                    carried = space.copy_of(key, f"from{phase.index}", "sequence")
                    self.phases.remembered[layer].append((carried, start))
                    start = carried
                elif self.variables[key].lasts == "phase":
                    start = earlier.get(key, start)
                yield from space.assign(key, start)
            yield from own.at("phase_start", self._given(layer))
        for name in ("response", "stable_steps", "awaited", "pause"):
            yield from self.space.assign(self.space.add(name, SINGLE, "trial"), "0")

    def _signal(self, p: Projection) -> str:
        sender = self.layers[p.sender]
        key = sender.units.own[p.carries] if p.carries else sender.signal
        return self.places.get(key, key)

    def _delay(self, p: Projection, source: str, fills: bool = False) -> Delay:
        matrix, senders = self.matrices[p], ("unit", p.sender)
        line = matrix.add("line", ("table", None), "trial", np.zeros((p.delay + 1) * p.sender.size))
        sparsity = self.variables[self._signal(p)].sparsity
        target = matrix.add("delayed", senders, "temporary", sparsity=sparsity)
        return Delay(source, target, line, matrix.add("newest", SINGLE, "trial"), p.delay, fills)

    def _start_delays(self) -> Iterator[Operation]:
        """Signals stay on their way if the phase goes on from the one just before."""
        phase = self.phase
        for p in (p for p in self.plan.projections if p.delay and phase.start != phase.index - 1):
            is_silent = p.sender in phase.given or (phase.start is None and not phase.carries)
            silence = self.layers[p.sender].units.add("silence", "unit", "constant")
            yield self._delay(p, silence if is_silent else self._signal(p), fills=True)

    def _step(self) -> Iterator[Operation]:
        phase, steps = self.phase, self.space.add("earlier_steps", SINGLE, "temporary")
        signals = {p: self._signal(p) for p in phase.live}
        if self._is_one_by_one or any(v.drawn and v.lasts == "step" for x in phase.free for v in x.unit.variables.values()):
            yield from self.space.statements("earlier_steps = steps - 1", {})
        for layer in phase.free:
            own = self.layers[layer]
            yield from own.units.draws("step", (phase.index, steps), layer.index + 1)
            yield from own.at("step_start", self._given(layer))
        for p in (p for p in self.plan.projections if p.delay):
            yield (delay := self._delay(p, self._signal(p)))
            signals[p] = delay.target
        sweep: list[Operation] = []
        for layers in [(x,) for x in phase.free] if phase.order == "layered" else [phase.free]:
            sweep += self.receive(layers, signals)
            for moment in ("input", "inhibition", "step"):
                for layer in layers:
                    sweep += self.layers[layer].at(moment, self._given(layer))
        yield from self._one_by_one(sweep) if self._is_one_by_one else sweep

    def _one_by_one(self, sweep: list[Operation]) -> Iterator[Operation]:
        """Each unit has a turn, in a random order. In a turn, only that unit changes."""
        space, phase = self.space, self.phase
        total, first = sum(layer.size for layer in phase.free), 0
        turn, choices, moves = space.add("turn", SINGLE, "temporary"), list[Operation](), []
        for layer in phase.free:
            units, path = self.layers[layer].units, (phase.index, space.own["earlier_steps"], 0)
            place = units.add("place", "unit", "temporary")
            yield Draw("order", "trial", path, place, first + np.argsort(layer.pool_units.ravel()), total=total)
            is_free = f" and {units.own['hold']} < 1" if layer.unit.holds else ""
            moves.append(units.own["chosen"])
            choices += units.assign(moves[-1], f"int({place} + 1 == {turn}{is_free})")
            first += layer.size
        choices.append(Reduce("max", tuple(moves), space.add("moves", SINGLE, "temporary")))
        # The sweep also works out the residuals, so the first turn is taken even by a held unit.
        choices += space.assign(space.own["moves"], f"{space.own['moves']} + int({turn} == 1)")
        body = (*choices, When(tuple(sweep), space.own["moves"], "one"))
        yield Loop(body, turn, space.constant("turns", total), "one")

    def _response(self) -> Iterator[Operation]:
        """Note the step in which some output first reaches the threshold."""
        phase, space = self.phase, self.space
        if outputs := [x for x in phase.free if x.role == "output" and x not in phase.held]:
            space.constant("threshold", self.plan.settings.settling.response_threshold)
            acts = tuple(self.layers[layer].units.own["act"] for layer in outputs)
            highest = Reduce("max", acts, space.add("highest", SINGLE, "temporary"))
            noting = space.statements("response = steps * int(highest >= threshold)", {})
            yield When((highest, *noting), "zero", space.own["response"])

    def _convergence(self) -> Iterator[Operation]:
        phase, space, keeps_time = self.phase, self.space, self.plan.keeps_time
        test, distances = list[Operation](), []
        for layer in phase.watched:
            own = self.layers[layer]
            test += own.at("convergence", self._given(layer))
            distances.append(own.units.own.get("distance") or own.units.own["residual"])
        largest = space.add("largest", SINGLE, "temporary")
        test.append(Reduce("max_abs", tuple(distances), largest))
        if not keeps_time:
            test += space.statements("residual = largest\nunsettled = int(residual >= tolerance)", {})
            if phase.min_steps > 1:
                yield from space.statements("unsettled = 1", {})
                test = [When(tuple(test), space.own["steps"], space.own["min_steps"])]
        else:
            # It has settled once no event is to come, and all that is on its way left a stable net.
            space.constant("longest_delay", phase.longest_delay)
            test += space.statements(
                """
                residual = largest
                stable_steps = int(residual < tolerance) * (stable_steps + 1)
                unsettled = int(stable_steps <= longest_delay or steps < min_steps or steps <= awaited)
                """,
                {},
            )
        yield from test
        if phase.method == "iterate" and not phase.fixed:
            yield self._averaging()

    def _averaging(self) -> Operation:
        """Iteration that does not settle usually swings between two states. Take their mean."""
        space, body = self.space, list[Operation]()
        body += space.statements("is_last = unsettled * int(steps == max_steps and steps > 1)", {})
        for layer in self.phase.free:
            units = self.layers[layer].units
            act, previous = units.own["act"], units.add("previous", "unit", "phase")
            body += units.assign(act, f"where({space.own['is_last']}, ({act} + {previous}) / 2, {act})")
            body += units.assign(previous, act)
        return When(tuple(body), space.own["steps"], space.constant("next_to_last", self.phase.max_steps - 1))

    def _end(self) -> Iterator[Operation]:
        for layer in self.phase.free:
            own = self.layers[layer]
            yield from own.at("phase_end", self._given(layer))
            for space, _, key in own.declared(*_SHORT, "trial", "sequence", "run"):
                yield from space.assign(self.kept(key), key)
                if self.phase.carries and self.variables[key].lasts == "phase":
                    yield from space.assign(f"{key}_from{self.phase.index}", key)
