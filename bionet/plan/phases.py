"""Turn a protocol and the settling settings into phases."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bionet.errors import suggest
from bionet.model import formula
from bionet.model.base.layers import is_time
from bionet.model.mechanism import lines
from bionet.model.protocols import Pass, Protocol, Settle
from bionet.plan.choices import Choices
from bionet.plan.structure import Bias, Layer, Phase, Projection
from bionet.plan.timing import default_dt

TOLERANCE = 1e-5
"""With feedback at full strength. It shrinks as the error signal does."""
FINEST_TOLERANCE = {"float32": 1e-6, "float64": 1e-14}
"""Below this, rounding alone would keep a phase from settling."""
MOST_STEPS = {"float32": 2**24 - 1, "float64": 2**53 - 1}
"""Steps are counted in the network's own precision."""
FORMAT_1_POINT_NEURONS = {"tolerance": 0.005, "min_steps": 15, "max_steps": 60}
"""The defaults that recordings of bionet 0.1.0 were made with, and so are replayed with."""


@dataclass(frozen=True)
class PhaseBuilder:
    choices: Choices
    protocol: Protocol
    layers: Sequence[Layer]
    projections: Sequence[Projection]
    biases: Sequence[Bias]
    weakest_error: float
    parameters: Mapping[str, float]

    def phases(self) -> tuple[Phase, ...]:
        topology = self.choices.topology
        settling = [n for n, phase in self.protocol.phases.items() if isinstance(phase, Settle)]
        for name in topology.experiment.settling.phases:
            if name not in settling:
                problem = f"no phase of this name settles. {suggest(name, settling)}"
                raise topology.origin.error(("settling", "phases", name), problem)
        phases = tuple(
            self._pass(index, name, phase)
            if isinstance(phase, Pass)
            else self.settle(index, name, phase, self.clamped_by(phase))
            for index, (name, phase) in enumerate(self.protocol.phases.items())
        )
        self._check_continuous(phases)
        return phases

    def _check_continuous(self, phases: Sequence[Phase]) -> None:
        for layer in (layer for layer in self.layers if layer.unit.is_continuous):
            for x in phases:
                if x.formulas or x.carries or x.start != (x.index - 1 if x.index else None):
                    raise self.choices.topology.origin.error(
                        ("nodes", layer.name, "unit"),
                        "these units settle without a break, so each phase must start from the one "
                        f"before, and {x.name} does not. Use protocol: {layer.unit.protocol}. "
                        "Their `decay` says what a trial keeps of the last one.",
                    )

    def clamped_by(self, described: Settle) -> list[Layer]:
        return [layer for layer in self.layers if layer.role in (*described.clamp, "context")]

    def _wired(
        self, index: int, name: str, free: Sequence[Layer], live: Collection[str], biased: bool
    ) -> Phase:
        return Phase(
            index=index,
            name=name,
            clamped=tuple(layer for layer in self.layers if layer not in free),
            free=tuple(free),
            live=tuple(p for p in self.projections if p.direction in live and p.receiver in free),
            biases=tuple(
                b for b in self.biases if biased and b.direction in live and b.layer in free
            ),
        )

    def _pass(self, index: int, name: str, described: Pass) -> Phase:
        free = self.layers[:: 1 if described.sweep == "up" else -1]
        formulas: Any = {"context": "pattern", **described.formulas}
        origin, names = self.choices.topology.origin, list(self.protocol.phases)
        for projection in self.projections:
            if projection.delay:
                problem = f"the {name} phase is one pass, with no time for a delay"
                raise origin.error((*projection.edge, "delay"), problem)
            if projection.direction in described.live and not projection.is_plain:
                problem = f"the {name} phase is one pass, which carries only activity into net"
                raise origin.error(
                    projection.edge, f"{problem}. Use a protocol whose phases settle."
                )
        for layer in free:
            if layer.role not in formulas:
                problem = f"this protocol has no {layer.role} layers"
                raise origin.error(("nodes", layer.name, "role"), problem)
            for need in ("transfer", "slope"):
                if need in formulas[layer.role] and getattr(layer.unit, need) is None:
                    problem = f"this protocol needs units whose {need} has a formula, as logistic"
                    raise origin.error(("nodes", layer.name, "unit"), problem)
        # A protocol from a file has had its names replaced already.
        built_in = isinstance(self.choices.topology.experiment.learning.protocol, str)
        by_place = {phase: f"phase_{place}" for place, phase in enumerate(names) if built_in}
        return replace(
            self._wired(index, name, free, described.live, described.biased),
            formulas={x: formula.substitute(formulas[x.role], by_place) for x in free},
            hears=names.index(described.hears) if described.hears else None,
        )

    def settle(self, index: int, name: str, described: Settle, clamped: Collection[Layer]) -> Phase:
        origin = self.choices.topology.origin
        suited: dict[str, Any] = {}

        def setting(key: str, default: Any = None, choices: Choices = self.choices) -> Any:
            shared = [] if key in ("start", "sweep") else [("settling", key)]
            own = ("settling", "phases", name, key)
            return choices.first(own, *shared, default=suited.get(key, default))

        step = 1 if setting("sweep", described.sweep) == "up" else -1
        free = [x for x in self.layers[::step] if x not in clamped or x.changes_role]
        method = setting("method", "euler")
        updated = [x for x in self.layers[::step] if x in free or x.is_always_updated]
        usual_dt = default_dt(self.projections, self.choices.topology)
        dt = 1.0 if method == "iterate" else setting("dt", usual_dt)
        is_current = self.choices.topology.experiment.format > 1
        for unit in (layer.unit for layer in updated if layer in free or layer.unit.is_continuous):
            if unit.timing:
                suited |= unit.timing.settings(dt) | ({} if is_current else FORMAT_1_POINT_NEURONS)
                suited |= {} if described.duration or unit.is_continuous else {"start": "rest"}
        if described.duration and not self.choices.given(("settling", "max_steps")):
            suited["steps"] = max(1, round(described.duration / dt))
        start = setting("start", described.start)
        phase = replace(
            self._wired(index, name, updated, described.live, biased=True),
            held=tuple(layer for layer in updated if layer in clamped),
            start=self._start(index, name, start),
            carries=start == "previous",
            nudge=float(formula.evaluate(described.nudge, self.parameters)),
            method=method,
            order=setting("order", "layered" if method == "iterate" else "synchronous"),
            dt=dt,
            watched=tuple(updated),
        )
        self._check_method(phase)
        own_limit = self.choices.given(("settling", "phases", name, "max_steps"))
        own_steps = self.choices.given(("settling", "phases", name, "steps"))
        steps = setting("steps") if own_steps or not own_limit else None
        finest = FINEST_TOLERANCE[self.choices.topology.experiment.precision]
        # Under fixed steps the tolerance changes no activity, so it does not count as used.
        choices = Choices(self.choices.topology) if steps else self.choices
        tolerance = setting("tolerance", max(TOLERANCE * self.weakest_error, finest), choices)
        if steps:
            min_steps = max_steps = steps
        else:
            for layer in (layer for layer in free if layer.noise):
                problem = "with noise, a phase never comes to rest. Give it a fixed settling.steps."
                raise origin.error(("nodes", layer.name, "noise"), problem)
            min_steps = setting("min_steps", 1)
            max_steps = setting("max_steps", max(min_steps, _patience(phase, tolerance)))
        if min_steps > max_steps:
            if self.choices.given(("settling", "min_steps")) or "min_steps" not in suited:
                problem = f"{min_steps} is more than max_steps, which is {max_steps}"
                raise origin.error(("settling", "min_steps"), problem)
            min_steps = max_steps
        if max_steps > (most := MOST_STEPS[self.choices.topology.experiment.precision]):
            if min_steps > most:
                problem = f"at this precision, a phase can take at most {most:,} steps"
                raise origin.error(("settling",), problem)
            max_steps = most
        if setting("watch") == "visible":
            watched = [layer for layer in free if layer.role != "hidden"]
            phase = replace(phase, watched=tuple(watched or free))
        at_once = not (phase.longest_delay or phase.order == "asynchronous" or min_steps > 1)
        at_once &= not any(layer.period or layer.noise for layer in free)
        if (not updated and not steps) or (method == "iterate" and at_once and _has_no_loop(phase)):
            return replace(phase, exact=True)
        return replace(
            phase, tolerance=tolerance, min_steps=min_steps, max_steps=max_steps, fixed=bool(steps)
        )

    def _start(self, index: int, name: str, start: str) -> int | None:
        names = list(self.protocol.phases)
        earlier = [n for n in names[:index] if isinstance(self.protocol.phases[n], Settle)]
        if start not in (known := ["rest", "previous", *earlier]):
            problem = f"{start!r} is not an earlier phase. {suggest(start, known)}"
            raise self.choices.topology.origin.error(("settling", "phases", name, "start"), problem)
        return names.index(start) if start in earlier else None

    def _check_method(self, phase: Phase) -> None:
        origin = self.choices.topology.origin
        idle = (x for x in phase.held if not (x.works_when_clamped or x.changes_role))
        for layer in sorted({*phase.free} - {*idle}, key=phase.free.index):
            if phase.method == "iterate" and layer.unit.transfer is None:
                problem = f"iterate needs units of the form f(net), and {layer.name}'s are not"
                raise origin.error(("settling", "method"), f"{problem}. Use euler.")
            moving = (x for x in lines(layer.declared_unit.statements["step"]) if x.is_derivative)
            if phase.method == "exponential_euler" and not all(
                formula.is_linear(x.formula, x.name) for x in moving
            ):
                problem = "exponential_euler needs each dx/dt to be linear in x"
                raise origin.error(("nodes", layer.name, "unit"), f"{problem}. Use method: euler.")
            for name, tau in _time_constants(layer):
                if phase.method == "euler" and (layer.period or 0) > tau:
                    problem = (
                        f"Euler steps this long overshoot. Make it at most {name} = {tau:g} ms."
                    )
                    raise origin.error(("nodes", layer.name, "period"), problem)
                if phase.method == "euler" and phase.dt > tau:
                    raise origin.error(
                        ("nodes", layer.name, "params", name),
                        f"Euler steps of dt = {phase.dt:g} ms overshoot, and are unstable from "
                        f"twice {name} = {tau:g} ms. Make settling.dt at most {tau:g}, or use "
                        "settling.method: exponential_euler.",
                    )


def _time_constants(layer: Layer) -> list[tuple[str, float]]:
    named = zip(layer.parameters, layer.written_parameters.items(), strict=True)
    return [(name, float(np.min(value))) for ours, (name, value) in named if is_time(ours)]


def _patience(phase: Phase, tolerance: float) -> int:
    """Ten times the steps in which the slowest unit, left alone, comes within the tolerance."""
    taus = [float(np.max(v)) for x in phase.free for k, v in x.parameters.items() if is_time(k)]
    periods = [layer.period or phase.dt for layer in phase.free]
    slowest = max([phase.dt, *periods, *([] if phase.method == "iterate" else taus)]) / phase.dt
    slowest += sum(projection.delay for projection in phase.live)
    return max(300, math.ceil(10 * min(slowest, 1e12) * -math.log(tolerance)))


def _has_no_loop(phase: Phase) -> bool:
    turn = {layer: i * (phase.order == "layered") for i, layer in enumerate(phase.free)}
    return all(turn.get(p.sender, -1) < turn[p.receiver] for p in phase.live)
