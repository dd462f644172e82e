"""Turn a protocol and the settling settings into phases."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bionet.errors import suggest
from bionet.model.protocols import Pass, Protocol, Settle
from bionet.model.units import is_time
from bionet.plan.choices import Choices
from bionet.plan.structure import Bias, Layer, Phase, Projection

TOLERANCE = 1e-5
"""With feedback at full strength. It shrinks as the error signal does."""
FINEST_TOLERANCE = {"float32": 1e-6, "float64": 1e-14}
"""Below this, rounding alone would keep a phase from settling."""


@dataclass(frozen=True)
class PhaseBuilder:
    choices: Choices
    protocol: Protocol
    layers: Sequence[Layer]
    projections: Sequence[Projection]
    biases: Sequence[Bias]
    weakest_error: float

    def phases(self) -> tuple[Phase, ...]:
        topology = self.choices.topology
        settling = [n for n, phase in self.protocol.phases.items() if isinstance(phase, Settle)]
        for name in topology.experiment.settling.phases:
            if name not in settling:
                problem = f"no phase of this name settles. {suggest(name, settling)}"
                raise topology.origin.error(("settling", "phases", name), problem)
        return tuple(
            self._pass(index, name, phase)
            if isinstance(phase, Pass)
            else self.settle(index, name, phase, [x for x in self.layers if x.role in phase.clamp])
            for index, (name, phase) in enumerate(self.protocol.phases.items())
        )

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
        formulas: Any = described.formulas
        for layer in free:
            if layer.role not in formulas:
                problem = f"this protocol has no {layer.role} layers"
                raise self.choices.topology.origin.error(("nodes", layer.name, "role"), problem)
            for need in ("transfer", "slope"):
                if need in formulas[layer.role] and getattr(layer.unit, need) is None:
                    problem = f"this protocol needs units whose {need} has a formula, as logistic"
                    raise self.choices.topology.origin.error(("nodes", layer.name, "unit"), problem)
        return replace(
            self._wired(index, name, free, described.live, described.biased),
            formulas={layer: formulas[layer.role] for layer in free},
            hears=list(self.protocol.phases).index(described.hears) if described.hears else None,
        )

    def settle(self, index: int, name: str, described: Settle, clamped: Collection[Layer]) -> Phase:
        origin = self.choices.topology.origin
        suited = {k: v for x in self.layers if x not in clamped for k, v in x.unit.settling.items()}

        def setting(key: str, default: Any = None) -> Any:
            shared = [] if key in ("start", "sweep") else [("settling", key)]
            own = ("settling", "phases", name, key)
            return self.choices.first(own, *shared, default=suited.get(key, default))

        step = 1 if setting("sweep", described.sweep) == "up" else -1
        free = [layer for layer in self.layers[::step] if layer not in clamped]
        method = setting("method", "euler")
        phase = replace(
            self._wired(index, name, free, described.live, biased=True),
            start=self._start(index, name, setting("start", described.start)),
            method=method,
            order=setting("order", "layered" if method == "iterate" else "synchronous"),
            dt=1.0 if method == "iterate" else setting("dt", 1.0),
            watched=tuple(free),
        )
        self._check_method(phase)
        own_limit = self.choices.given(("settling", "phases", name, "max_steps"))
        own_steps = self.choices.given(("settling", "phases", name, "steps"))
        if (own_steps or not own_limit) and (steps := setting("steps")):
            return replace(phase, min_steps=steps, max_steps=steps)

        finest = FINEST_TOLERANCE[self.choices.topology.experiment.precision]
        tolerance = setting("tolerance", max(TOLERANCE * self.weakest_error, finest))
        min_steps = setting("min_steps", 1)
        max_steps = setting("max_steps", max(min_steps, _patience(phase, tolerance)))
        if min_steps > max_steps:
            if self.choices.given(("settling", "min_steps")) or "min_steps" not in suited:
                problem = f"{min_steps} is more than max_steps, which is {max_steps}"
                raise origin.error(("settling", "min_steps"), problem)
            min_steps = max_steps
        if setting("watch") == "visible":
            watched = [layer for layer in free if layer.role != "hidden"]
            phase = replace(phase, watched=tuple(watched or free))
        if not free or (method == "iterate" and min_steps == 1 and _has_no_loop(phase)):
            return replace(phase, exact=True)
        return replace(phase, tolerance=tolerance, min_steps=min_steps, max_steps=max_steps)

    def _start(self, index: int, name: str, start: str) -> int | None:
        names = list(self.protocol.phases)
        earlier = [n for n in names[:index] if isinstance(self.protocol.phases[n], Settle)]
        if start not in ("rest", *earlier):
            problem = f"{start!r} is not an earlier phase. {suggest(start, ['rest', *earlier])}"
            raise self.choices.topology.origin.error(("settling", "phases", name, "start"), problem)
        return None if start == "rest" else names.index(start)

    def _check_method(self, phase: Phase) -> None:
        origin = self.choices.topology.origin
        for layer in phase.free:
            if phase.method == "iterate" and layer.unit.transfer is None:
                problem = f"iterate needs units of the form f(net), and {layer.name}'s are not"
                raise origin.error(("settling", "method"), f"{problem}. Use euler.")
            for name, tau in _time_constants(layer):
                if phase.method == "euler" and phase.dt > tau:
                    raise origin.error(
                        ("nodes", layer.name, "params", name),
                        f"Euler steps of dt = {phase.dt:g} ms overshoot, and are unstable from "
                        f"twice {name} = {tau:g} ms. Make settling.dt at most {tau:g}, or use "
                        "settling.method: exponential_euler.",
                    )


def _time_constants(layer: Layer) -> list[tuple[str, float]]:
    return [(name, value) for name, value in layer.parameters.items() if is_time(name)]


def _patience(phase: Phase, tolerance: float) -> int:
    """Ten times the steps in which the slowest unit, left alone, comes within the tolerance."""
    taus = [tau for layer in phase.free for _, tau in _time_constants(layer)]
    slowest = 1 if phase.method == "iterate" else max([phase.dt, *taus]) / phase.dt
    return max(300, math.ceil(10 * min(slowest, 1e12) * -math.log(tolerance)))


def _has_no_loop(phase: Phase) -> bool:
    turn = {layer: i * (phase.order == "layered") for i, layer in enumerate(phase.free)}
    return all(turn.get(p.sender, -1) < turn[p.receiver] for p in phase.live)
