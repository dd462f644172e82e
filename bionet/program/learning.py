"""What follows a training trial: each rule adds to the `change` of its weights and biases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bionet.plan import Bias, Layer, Learning, Plan, Projection
from bionet.program.layers import LayerVariables
from bionet.program.operations import Operation, When
from bionet.program.structure import PhaseProgram
from bionet.program.synapses import SynapseNamespace
from bionet.program.weights import WeightVariables


@dataclass
class LearningRules:
    plan: Plan
    layers: Mapping[Layer, LayerVariables]
    weights: WeightVariables
    phases: Sequence[PhaseProgram]
    factors: Sequence[str]
    """The variables that every change is multiplied by."""
    rules: dict[Projection, SynapseNamespace] = field(default_factory=dict)

    def operations(self) -> Iterator[Operation]:
        for owner in self.weights.learners:
            if isinstance(owner, Projection) and owner.learning:
                yield from self._of_weights(owner, owner.learning)
            elif isinstance(owner, Bias) and owner.learning:
                yield from self._of_bias(owner, owner.learning)

    def periodic(self) -> Iterator[Operation]:
        """What some rules do after every so many updates."""
        for p, rule in self.rules.items():
            matrix = self.weights.matrices[p].own
            given = {"effective": matrix.get("effective", matrix["w"])}
            if p.learning and (body := tuple(rule.at("periodic", given))):
                count = rule.add("updates", "projection", "run")
                period = rule.constant("period", p.learning.rule.period)
                yield from rule.assign(count, f"where({count} < {period}, {count}, 0) + 1")
                yield When(body, count, period)

    def names(self, p: Projection) -> dict[str, str]:
        """The keys of the variables that a projection's rule and synapses declare."""
        return self.rules[p].names if p in self.rules else {}

    def _of_weights(self, p: Projection, learning: Learning) -> Iterator[Operation]:
        matrix = self.weights.matrices[p]
        outer = self.weights.network | {x: matrix.own[x] for x in ("w", "step_size", "change")}
        outer |= self._readable(p.sender, learning, "pre", "[i]")
        outer |= self._readable(p.receiver, learning, "post", "[j]")
        rule = self.rules[p] = SynapseNamespace.of(p, self.weights.variables, outer, "rule")
        rule.copies = self.weights.copies(p)
        rule.mechanism = learning.rule.extended(
            p.synapse.variables, learning=p.synapse.statements.get("learning", "")
        )
        rule.declare({**learning.parameters, "rate": learning.rate, "hebb": learning.hebb})
        for name, key in rule.declared("step", "phase", "trial").items():
            yield from rule.assign(key, rule.start(name))
        yield from rule.at("learning")
        change = rule.resolved(p.synapse.change(learning.rule, mixed=learning.hebb > 0))
        if p.symmetric:
            ways = [rule.temporary("way", "synapse") for _ in range(2)]
            yield from rule.assign_both_ways(ways, change)
            change = f"(({ways[0]} + {ways[1]}) / 2)"
        factors = [f"({change})", f"({rule.resolved(self.plan.optimiser[0].factor)})"]
        factors += [*self.weights.alive(p).values(), *self.factors]
        yield from rule.add_to(matrix.own["change"], " * ".join(factors))

    def _of_bias(self, bias: Bias, learning: Learning) -> Iterator[Operation]:
        """It may read the parameters and variables of the rule of a projection beside it."""
        space = self.weights.biases[bias]
        rule = next(
            rule
            for p, rule in self.rules.items()
            if p.receiver is bias.layer and p.learning and p.learning.rule is learning.rule
        )
        given = {name: key for name, key in rule.own.items() if name not in space.own}
        given |= self._readable(bias.layer, learning, "post")
        given["rate"] = space.constant("rate", learning.rate)
        change = bias.layer.unit.synapse.bias_change(learning.rule)
        alive = self.weights.alive(bias)
        factors = [self.plan.optimiser[0].factor, *alive, f"({change})"]
        given |= alive | {key: key for key in self.factors}
        text = " * ".join([*factors, *self.factors])
        yield from space.statements(f"change = change + {text}", given)

    def _readable(
        self, layer: Layer, learning: Learning, side: str, index: str = ""
    ) -> dict[str, str]:
        """A layer's activity in each phase, and its variables as the trial left them."""
        own, variables = self.layers[layer], self.weights.variables
        last = self.phases[max(x.index for x in self.plan.phases if not x.formulas)].results
        short_lived = own.units.declared("step", "phase")
        keys = own.units.own | {name: last.get(key, key) for name, key in short_lived.items()}
        places = {str(place): place for place in range(len(self.phases))}
        for name, place in (places | {"minus": learning.minus, "plus": learning.plus}).items():
            keys[name] = self.phases[place].results[own.outcome]
        return {
            f"{side}_{name}": key if variables[key].scope == "single" else key + index
            for name, key in keys.items()
        }
