"""A phase that settles: how it starts, the order within a step, and what it keeps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from bionet.model.mechanism import Moment
from bionet.plan import Layer, Projection
from bionet.program import convergence
from bionet.program.namespace import SINGLE, TABLE, Extent
from bionet.program.operations import Delay, Draw, Emit, Loop, Operation, Reduce, When
from bionet.program.phases import PhaseLowering
from bionet.program.structure import PhaseProgram


class SettlingPhase(PhaseLowering):
    def program(self) -> PhaseProgram:
        phase, space = self.phase, self.space
        self._declare()
        intervention = (*self.scales(), *self._at("intervention"))
        start = (*self._start(), *intervention, *self._start_delays())
        steps, ended = space.own["steps"], Emit("step_ended", phase.index)
        body = (
            *self._step(),
            *convergence.response_time(self),
            *(() if phase.exact else convergence.stop_test(self, self._at("convergence"))),
            When((ended,), steps, space.own["pause"]) if self.plan.intervention_level else ended,
        )
        dt = None if phase.method == "iterate" else space.own["dt"]
        loop = Loop(body, steps, space.own["max_steps"], space.own["unsettled"], dt)
        operations = (
            *start,
            Emit("phase_started", phase.index),
            *(body if phase.exact else [loop]),
            *self._end(),
            Emit("phase_settled", phase.index),
        )
        return PhaseProgram(operations, intervention, self.places, self.results)

    def _declare(self) -> None:
        phase = self.phase
        for name in ("tolerance", "min_steps", "max_steps", "nudge"):
            self.space.constant(name, getattr(phase, name))
        self.space.constant("dt", phase.dt / 1000, is_time=True)
        for layer in phase.clamped:
            self._show_pattern(layer)
        for layer in phase.free:
            own = self.layers[layer]
            if phase.order == "asynchronous":
                own.units.add("chosen", "unit", "temporary")
            if layer.role == "input" or layer.dropout or layer.unit.is_often_zero:
                self._hint("often_zero", own.signal, own.outcome)
            if layer.unit.sparse:
                self._hint("seldom_changes", own.signal)

    def _show_pattern(self, layer: Layer) -> None:
        """A clamped layer is not updated, and its pattern stands in for its activity."""
        own, unit = self.layers[layer], layer.unit
        shown, output = {own.units.own["act"]: own.pattern}, own.units.own[unit.output]
        if unit.output != "act":
            shown[output] = own.units.add("clamped_output", "unit", "trial")
        shown.setdefault(own.signal, shown[output])
        shown.setdefault(own.outcome, own.pattern)
        if layer.role == "input" or unit.sparse:
            self._hint("often_zero", *shown.values())
        self.places |= shown
        self.results |= shown

    def _hint(self, sparsity: Literal["often_zero", "seldom_changes"], *keys: str) -> None:
        for key in keys:
            self.variables[key] = replace(self.variables[key], sparsity=sparsity)

    def _at(self, moment: Moment, *layers: Layer) -> Iterator[Operation]:
        """The statements for a moment, in these layers or else in all that take part in it."""
        phase, own = self.phase, self.space.own
        for layer in layers or (phase.watched if moment == "convergence" else phase.free):
            chosen = self.layers[layer].units.own.get("chosen", "one")
            # A held layer need not have a transfer function, which iteration needs.
            can_iterate = phase.method != "iterate" or layer.unit.transfer
            given = {
                "dt": own["dt"],
                "step": own["steps"],
                "protocol_hold": self._hold(layer),
                "chosen": chosen if phase.order == "asynchronous" else "one",
                "resumes": "zero" if phase.start is None else "one",
                "rescaled": "one" if self.plan.changes_gains else "zero",
                "method": phase.method if can_iterate else "euler",
            }
            if layer.teacher and layer in phase.held and phase.index:
                teacher = self.layers[self.plan.layer(layer.teacher)]
                given["pattern"] = self.earlier[-1].results[teacher.outcome]
            yield from self.layers[layer].at(moment, given)

    def _hold(self, layer: Layer) -> str:
        if self.layers[layer].changes_role:
            return self.layers[layer].hold_by_kind(self.phase)
        if layer in self.phase.held:
            return "one"
        return self.space.own["nudge"] if layer.role == "output" else "zero"

    def _start(self) -> Iterator[Operation]:
        """From rest, from the end of an earlier phase, or from this phase of the trial before."""
        phase = self.phase
        earlier = {} if phase.start is None else self.earlier[phase.start].results
        for layer in phase.free:
            own = self.layers[layer]
            for space, name, key in own.declared("step", "phase"):
                start = space.start(name)
                if self.variables[key].lasts == "phase" and phase.carries:
                    label = f"previous_{phase.name}"
                    carried = space.copy_of(key, f"from{phase.index}", "sequence", label)
                    own.carried[carried], start = start, carried
                elif self.variables[key].lasts == "phase":
                    start = earlier.get(key, start)
                yield from space.assign(key, start)
            yield from self._at("phase_start", layer)
        for name in ("response", "stable_steps", "awaited", "pause"):
            yield from self.space.assign(self.space.add(name, SINGLE, "trial"), "0")

    def _end(self) -> Iterator[Operation]:
        for layer in self.phase.free:
            own = self.layers[layer]
            yield from self._at("phase_end", layer)
            for space, _, key in own.declared("step", "phase", "trial", "sequence", "run"):
                yield from space.assign(self.kept(key), key)
                if (carried := f"{key}_from{self.phase.index}") in own.carried:
                    yield from space.assign(carried, key)

    def _step(self) -> Iterator[Operation]:
        phase = self.phase
        path = phase.index, self.space.own["steps"]
        for layer in phase.free:
            yield from self.layers[layer].units.draws("step", (*path, layer.index + 1))
            yield from self._at("step_start", layer)
        signals = {p: self._signal(p) for p in phase.live}
        for p in (p for p in self.plan.projections if p.delay):
            yield (delay := self._delay(p, self._signal(p)))
            signals[p] = delay.target
        sweep: list[Operation] = []
        for layers in [(x,) for x in phase.free] if phase.order == "layered" else [phase.free]:
            sweep += self.receive(layers, signals)
            for moment in ("input", "inhibition", "step"):
                sweep += self._at(moment, *layers)
        yield from self._one_by_one(sweep, (*path, 0)) if phase.order == "asynchronous" else sweep

    def _one_by_one(
        self, sweep: list[Operation], path: tuple[int | str, ...]
    ) -> Iterator[Operation]:
        """Each unit has a turn, in a random order. In a turn, only that unit changes."""
        space, free = self.space, self.phase.free
        total, first = sum(layer.size for layer in free), 0
        turn, moves = (space.add(name, SINGLE, "temporary") for name in ("turn", "moves"))
        body: list[Operation] = []
        for layer in free:
            units = self.layers[layer].units
            place = units.add("place", "unit", "temporary")
            yield Draw("order", "trial", path, place, first + layer.positions, total=total)
            is_free = f" and {units.own['hold']} < 1" if layer.unit.holds else ""
            body += units.assign(units.own["chosen"], f"int({place} + 1 == {turn}{is_free})")
            first += layer.size
        body.append(Reduce("max", tuple(self.layers[x].units.own["chosen"] for x in free), moves))
        # The sweep also works out the residuals, so the first turn is taken even by a held unit.
        body += space.statements("moves = moves + int(turn == 1)")
        body.append(When(tuple(sweep), moves, "one"))
        yield Loop(tuple(body), turn, space.constant("turns", total), "one")

    def _signal(self, p: Projection) -> str:
        sender = self.layers[p.sender]
        key = sender.units.own[p.carries] if p.carries else sender.signal
        return self.places.get(key, key)

    def _delay(self, p: Projection, source: str, fills: bool = False) -> Delay:
        matrix, sparsity = self.matrices[p], self.variables[self._signal(p)].sparsity
        senders: Extent = "unit", p.sender
        line = matrix.add("line", TABLE, "trial", np.zeros((p.delay + 1) * p.sender.size))
        target = matrix.add("delayed", senders, "temporary", sparsity=sparsity)
        return Delay(source, target, line, matrix.add("newest", SINGLE, "trial"), p.delay, fills)

    def _start_delays(self) -> Iterator[Operation]:
        """Signals stay on their way if the phase goes on from the one just before."""
        phase = self.phase
        for p in (p for p in self.plan.projections if p.delay and phase.start != phase.index - 1):
            sender, is_at_rest = self.layers[p.sender], phase.start is None and not phase.carries
            source = sender.units.add("silence", "unit", "constant")
            if sender.changes_role and not is_at_rest:
                source = sender.units.add("if_free", "unit", "temporary")
                text = f"{self._signal(p)} * int({self._hold(p.sender)} < 1)"
                yield from sender.units.assign(source, text)
            elif not (is_at_rest or p.sender in phase.given):
                source = self._signal(p)
            yield self._delay(p, source, fills=True)
