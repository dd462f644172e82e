"""The operations of learning: each rule's change after a trial, and the update after a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bionet.model.optimisers import DECAY, SHAPES
from bionet.plan import Layer, Learning, Openness, Plan, Projection
from bionet.program.layers import LayerVariables
from bionet.program.namespace import SINGLE, Extent, Namespace
from bionet.program.operations import Draw, Learn, Operation, Update
from bionet.program.structure import FROM_ENGINE, PhaseProgram, Variable
from bionet.program.synapses import SynapseNamespace


class Plasticity:
    def __init__(
        self, plan: Plan, layers: Mapping[Layer, LayerVariables], variables: dict[str, Variable]
    ) -> None:
        self.plan, self.layers, self.variables = plan, layers, variables
        variables["scheduled"] = Variable("scheduled", "single", "epoch")
        self.network = {name: name for name in (*FROM_ENGINE, "scheduled")}
        self.names: dict[Any, dict[str, str]] = {}
        self.matrices: dict[Projection, Namespace] = {}
        for p in plan.projections:
            matrix = self.matrices[p] = SynapseNamespace.of(p, variables, self.network)
            self.names[p] = {"w": matrix.add("w", "synapse", "run")}
            if plan.openness == Openness.CONNECTIONS:
                matrix.add("alive", "synapse", "constant", 1)
            if self._effective(p) != "w":
                matrix.add("effective", "synapse", "run")
        self.biases = {}
        for b in plan.biases:
            extents: dict[str, Extent] = {"synapse": ("unit", b.layer), "projection": SINGLE}
            label = f"{b.layer.name}.{'' if b.direction == 'forward' else 'feedback_'}bias"
            self.biases[b] = Namespace(variables, b.key, label, extents, self.network)
            self.biases[b].add("w", "synapse", "run")
        self.taught = [b for b in plan.biases if plan.learns and b.learning]
        self.teachers = {p: self._teachers(p) for p in plan.projections if self._teachers(p)}
        for owner, space in self._learners():
            space.mechanism, parameters = plan.optimiser
            space.declare(parameters)
            space.add("change", "synapse", "run")
            learnings = [x.learning for x in self.teachers.get(owner, [owner]) if x.learning]
            space.constant("step_size", max(each.rate / each.boost for each in learnings))
            if isinstance(owner, Projection):
                self.names[owner] |= space.declared()

    def _teachers(self, p: Projection) -> list[Projection]:
        """Each direction of a tied pair has a copy of the weights, which takes both's changes."""
        indices = sorted((p.index, p.partner)) if p.tied and p.partner is not None else [p.index]
        return [x for i in indices if (x := self.plan.projections[i]).learning and self.plan.learns]

    def _learners(self) -> Iterator[tuple[Any, Namespace]]:
        yield from ((p, self.matrices[p]) for p in self.teachers)
        yield from ((b, self.biases[b]) for b in self.taught)

    def _effective(self, p: Projection) -> str:
        is_cut = self.plan.openness == Openness.CONNECTIONS
        return f"({p.synapse.effective}) * alive" if is_cut else p.synapse.effective

    def _as_effective(self, p: Projection) -> str:
        return f"effective = {self._effective(p)}" if "effective" in self.matrices[p].own else ""

    def refresh(self) -> Iterator[Operation]:
        for p, matrix in self.matrices.items():
            yield from matrix.statements(self._as_effective(p), {})

    def batch_start(self) -> Iterator[Operation]:
        learning = self.plan.settings.learning
        factors = [f"({SHAPES[learning.schedule.shape]})"] if learning.schedule else []
        factors += ["last_error"] * learning.follow_error
        yield Update("network", (("scheduled", " * ".join(factors) or "1"),))

    def learning(self, phases: Sequence[PhaseProgram]) -> Iterator[Operation]:
        rules: dict[Projection, Namespace] = {}
        for p in (p for p in self.plan.projections if p.learning and self.plan.learns):
            yield from self._teach(p, phases, rules)
        for b in self.taught:
            assert b.learning is not None
            space, learning = self.biases[b], b.learning
            rule = next(
                rules[p]
                for p in rules
                if p.receiver is b.layer and p.learning and p.learning.rule is learning.rule
            )
            change = b.layer.unit.synapse.bias_change(learning.rule)
            given = {name: key for name, key in rule.own.items() if name not in space.own}
            given |= self._activities(b.layer, "post", learning, phases, "")
            given["rate"] = space.constant("rate", learning.rate)
            text = f"change = change + {self.plan.optimiser[0].factor} * ({change})"
            yield from space.statements(text, given)

    def _activities(
        self, layer: Layer, side: str, learning: Learning, phases: Sequence[PhaseProgram], index: str
    ) -> dict[str, str]:
        """What a rule may read of a layer: its activity in each phase, and its variables."""
        units = self.layers[layer].units
        last = next(x for x in reversed(self.plan.phases) if not x.formulas).index
        names = {**units.own, **{k: phases[last].results.get(v, v) for k, v in units.declared("step", "phase").items()}}
        places = {"minus": learning.minus, "plus": learning.plus}
        for name, place in (*enumerate(range(len(phases))), *places.items()):
            names[str(name)] = phases[place].results[units.own[layer.unit.outcome]]
        return {
            f"{side}_{name}": key + index * (self.variables[key].scope != "single")
            for name, key in names.items()
        }

    def _teach(
        self, p: Projection, phases: Sequence[PhaseProgram], rules: dict[Projection, Namespace]
    ) -> Iterator[Operation]:
        assert p.learning is not None
        learning, matrix = p.learning, self.matrices[p]
        outer = self.network | {x: matrix.own[x] for x in ("w", "step_size", "change")}
        outer |= self._activities(p.sender, "pre", learning, phases, "[i]")
        outer |= self._activities(p.receiver, "post", learning, phases, "[j]")
        rule = rules[p] = SynapseNamespace.of(p, self.variables, outer, "rule")
        rule.copies = [x for x in self.teachers if x is not p and p in self.teachers[x]]
        rule.mechanism = learning.rule.extended(
            p.synapse.variables, learning=p.synapse.statements.get("learning", "")
        )
        rule.declare({**learning.parameters, "rate": learning.rate, "hebb": learning.hebb})
        written = {ours: name for name, ours in learning.rule.written_as.items()}
        self.names[p] |= {written.get(name, name): key for name, key in rule.declared().items()}
        for name, key in rule.declared("step", "phase", "trial").items():
            yield from rule.assign(key, rule.start(name))
        yield from rule.at("learning")
        change = rule.resolved(p.synapse.change(learning.rule, mixed=learning.hebb > 0))
        if p.symmetric:
            ways = [rule.temporary("way", "synapse") for _ in range(2)]
            yield from rule.assign_both_ways(ways, change)
            change = f"(({ways[0]} + {ways[1]}) / 2)"
        factors = [f"({change})", f"({rule.resolved(self.plan.optimiser[0].factor)})"]
        factors += [matrix.own["alive"]] if "alive" in matrix.own else []
        yield from rule.add_to(matrix.own["change"], " * ".join(factors))

    def update(self) -> Iterator[Operation]:
        settings, optimiser = self.plan.settings.learning, self.plan.optimiser[0]
        is_plain = not (optimiser.variables or settings.momentum or settings.noise or settings.decay)
        for owner, space in self._learners():
            text, is_matrix = optimiser.statements["update"], isinstance(owner, Projection)
            if is_matrix and settings.noise:
                yield self._noise(owner, space)
            else:
                text = text.replace(" + jitter", "")
            text += f"\n{self._new_weight(owner, space)}" if is_matrix else "\nw = w + delta"
            for operation in space.statements(text, {}):
                is_learn = isinstance(operation, Learn)
                yield replace(operation, only_applies_change=is_plain) if is_learn else operation

    def _new_weight(self, p: Projection, space: Namespace) -> str:
        delta = "delta"
        if decay := self.plan.settings.learning.decay:
            space.constant("decay", decay * any(x.learning and x.learning.rate for x in self.teachers[p]))
            delta = f"({DECAY})"
        limits = p.synapse.limits
        weight = f"clip(w + {delta}, {limits[0]}, {limits[1]})" if limits else f"w + {delta}"
        return f"w = {weight}\n{self._as_effective(p)}"

    def _noise(self, p: Projection, space: Namespace) -> Draw:
        """Weights that are one and the same get the same number, and so draw the same noise."""
        follows = p.tied and p.mirrors and p.partner is not None
        lead = self.plan.projections[p.partner or 0] if follows else p
        numbers = np.arange(np.prod(lead.wiring.shape))
        numbers = np.minimum(numbers, p.wiring.opposites) if p.symmetric else numbers
        numbers = numbers.reshape(lead.wiring.shape)
        numbers = np.broadcast_to(numbers[:1], numbers.shape) if p.wiring.shared else numbers
        return Draw(
            "normal",
            "update",
            (lead.index,),
            space.add("jitter", "synapse", "temporary"),
            numbers.swapaxes(1, 2) if follows else numbers,
            sigma=space.constant("noise", self.plan.settings.learning.noise),
        )
