"""What every phase does to get its layers' net input, and the phase that is one formula."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bionet.model import formula
from bionet.plan import Layer, Phase, Plan, Projection
from bionet.program.layers import LayerVariables
from bionet.program.namespace import SINGLE, Namespace
from bionet.program.operations import Emit, Operation, Send
from bionet.program.structure import PHASE_FIGURES, PhaseProgram, Variable


@dataclass
class PhaseLowering:
    plan: Plan
    phase: Phase
    variables: dict[str, Variable]
    layers: Mapping[Layer, LayerVariables]
    matrices: Mapping[Projection, Namespace]
    earlier: Sequence[PhaseProgram]

    def __post_init__(self) -> None:
        key = f"phase{self.phase.index}"
        self.space = Namespace(self.variables, key, self.phase.name, {"phase": SINGLE})
        for name in PHASE_FIGURES:
            self.space.add(name, SINGLE, "trial", name == "steps")
        self.places: dict[str, str] = {}
        self.results: dict[str, str] = {}
        self.factors: dict[Projection, str] = {}
        """The variable that each projection's sum is multiplied by."""

    def program(self) -> PhaseProgram:
        raise NotImplementedError

    def kept(self, key: str) -> str:
        """A new variable for what this one holds at the end of the phase."""
        phase = self.phase
        self.results[key] = self.space.copy_of(key, f"in{phase.index}", "trial", phase.name)
        return self.results[key]

    def scales(self) -> Iterator[Operation]:
        """Each projection's factor, and each layer's bias, neither of which a step changes."""
        for p in self.phase.live:
            matrix, gain = self.matrices[p], self.space.constant(p.key, self.phase.gain_of(p))
            self.variables[gain] = replace(self.variables[gain], label=f"{matrix.label}.gain")
            if (in_tests := self.phase.gain_of(p, in_tests=True)) != self.phase.gain_of(p):
                tested = self.space.constant(f"{p.key}_in_tests", in_tests)
                chosen = self.space.add(f"{p.key}_chosen", SINGLE, "phase")
                yield from self.space.assign(chosen, f"where(learning, {gain}, {tested})")
                gain = chosen
            self.factors[p] = gain
            if p.synapse.scale != "gain":
                yield from self._scale(p, gain)
        for layer in (x for x in self.phase.free if "bias" in x.unit.variables):
            units = self.layers[layer].units
            yield from units.assign(units.own["bias"], self._bias(layer))

    def _scale(self, p: Projection, gain: str) -> Iterator[Operation]:
        # Layers start a trial in the graph's order, so a later sender has not yet had its turn.
        # Gains that change by phase are worked out after all of them have.
        sender, matrix = self.layers[p.sender].units.own, self.matrices[p]
        is_later = p.sender.place > p.receiver.place and "earlier_expected" in sender
        is_later &= not self.plan.changes_gains
        given = {"gain": gain, "pre_expected": sender[f"{'earlier_' * is_later}expected"]}
        space = Namespace(self.variables, matrix.key, matrix.label, {"": SINGLE}, given, p.synapse)
        space.constant("senders", p.sender.size)
        space.constant("fan_in", max(p.wiring.fan_in.mean(), 1))
        self.factors[p] = space.add("scale", SINGLE, "phase")
        yield from space.at("phase_start")
        yield from space.statements(f"scale = {p.synapse.scale}")

    def receive(
        self, layers: Collection[Layer], signals: Mapping[Projection, str]
    ) -> Iterator[Operation]:
        """Send these variables to the layers, and add up each of their inputs."""
        incoming = [p for p in self.phase.live if p.receiver in layers]
        for p in incoming:
            matrix = self.matrices[p]
            total = matrix.add("sum", ("unit", p.receiver), "temporary")
            yield Send(p, signals[p], matrix.own.get("effective", matrix.own["w"]), total)
        for layer in layers:
            for name in layer.unit.inputs:
                terms = [p for p in incoming if (p.receiver, p.into) == (layer, name)]
                yield from self._add_up(layer, name, terms)

    def _add_up(self, layer: Layer, name: str, terms: list[Projection]) -> Iterator[Operation]:
        """A statement for each projection, so that a layer with more of them has no new formula."""
        units, total = self.layers[layer].units, "0"
        if name == "net":
            total = units.own["bias"] if "bias" in layer.unit.variables else self._bias(layer)
        for p in terms:
            matrix = self.matrices[p]
            factor = self.factors[p]
            if layer.unit.averages_input:
                factor += f" * {_per_sender(matrix, layer, [p])}"
            yield from units.assign(units.own[name], f"{total} + {factor} * {matrix.own['sum']}")
            total = units.own[name]
        if not terms:
            yield from units.assign(units.own[name], total)

    def _bias(self, layer: Layer) -> str:
        biases = [f"{bias.key}_w" for bias in self.phase.biases if bias.layer is layer]
        total = " + ".join(biases) or "0"
        if biases and layer.unit.averages_input:
            incoming = [p for p in self.plan.projections if p.receiver is layer]
            share = _per_sender(self.layers[layer].units, layer, incoming)
            return f"({total}) * {share}" if biases[1:] else f"{total} * {share}"
        return total


def _per_sender(space: Namespace, layer: Layer, incoming: Sequence[Projection]) -> str:
    """A constant: 1 over the number of each unit's connections in these projections.

    It is a single value only where the kind of wiring makes it so, whatever the sizes.
    """
    fan_in = np.maximum(sum((p.wiring.fan_in for p in incoming), np.zeros(layer.size)), 1)
    blocks, rows, columns = incoming[0].wiring.shape if len(incoming) == 1 else (0, 1, 1)
    is_regular = blocks == 1 or (rows * columns > 1 and incoming[0].direction == "forward")
    if is_regular and not np.ptp(fan_in):
        return space.constant("per_sender", 1 / fan_in[0])
    return space.add("per_sender", ("unit", layer), "constant", 1 / fan_in)


class FormulaPhase(PhaseLowering):
    """One pass over the layers, with a formula for each."""

    def program(self) -> PhaseProgram:
        phase = self.phase
        assert phase.formulas is not None
        protocol = Namespace(self.variables, "protocol", "protocol", {})
        protocol.declare(self.plan.parameters)
        operations: list[Operation] = [Emit("phase_started", phase.index), *self.scales()]
        for own in self.layers.values():
            operations += own.units.assign(self.kept(own.outcome), "0")
        sent = self.results if phase.hears is None else self.earlier[phase.hears].results
        signals = {p: sent[self.layers[p.sender].outcome] for p in phase.live}
        for layer, text in phase.formulas.items():
            units, unit, key = self.layers[layer].units, layer.unit, self.layers[layer].outcome
            text = formula.substitute(
                text, {"transfer": f"{unit.transfer}", "slope": f"{unit.slope}"}
            )
            if "net" in formula.names(text):
                operations += self.receive([layer], signals)
            given = {f"phase_{index}": each.results[key] for index, each in enumerate(self.earlier)}
            given |= {"act": given["phase_0"], **protocol.own}
            text = f"({units.resolved(text, given)}) * {units.resolved(unit.takes_part)}"
            operations += units.assign(self.results[key], formula.substitute(text, {}))
        operations.append(Emit("phase_settled", phase.index))
        return PhaseProgram(tuple(operations), (), self.results, self.results)
