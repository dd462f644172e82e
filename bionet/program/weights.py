"""The variables of weights and biases, and how the optimiser changes them after each batch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bionet.model.optimisers import DECAY, SHAPES
from bionet.plan import Bias, InterventionLevel, Learning, Plan, Projection
from bionet.program.namespace import SINGLE, Extent, Namespace
from bionet.program.operations import Draw, Learn, Operation, Update
from bionet.program.structure import FROM_ENGINE, Variable
from bionet.program.synapses import SynapseNamespace


class WeightVariables:
    def __init__(self, plan: Plan, variables: dict[str, Variable]) -> None:
        self.plan, self.variables = plan, variables
        self.network = {name: name for name in (*FROM_ENGINE, "scheduled")}
        self.matrices = {p: self._matrix(p) for p in plan.projections}
        self.biases = {bias: self._bias(bias) for bias in plan.biases}
        self.learners: dict[Projection | Bias, Namespace] = {}
        """The matrices and biases that change."""
        spaces: list[tuple[Projection | Bias, Namespace]] = [*self.matrices.items()]
        spaces += self.biases.items()
        for owner, space in spaces:
            if learnings := self._learnings(owner):
                self.learners[owner] = space
                space.mechanism, parameters = plan.optimiser
                space.declare(parameters)
                space.add("change", "synapse", "run")
                space.constant("step_size", max(each.rate / each.boost for each in learnings))

    def _matrix(self, p: Projection) -> Namespace:
        space = SynapseNamespace.of(p, self.variables, self.network)
        space.add("w", "synapse", "run")
        if self.plan.intervention_level == InterventionLevel.CONNECTIONS:
            space.add("alive", "synapse", "constant", 1)
        if p.wiring.scale is not None:
            space.add("topography", "synapse", "constant", p.wiring.scale)
        if self._effective(p):
            space.add("effective", "synapse", "run")
        return space

    def _bias(self, bias: Bias) -> Namespace:
        """To an optimiser, each unit's bias is a synapse."""
        extents: dict[str, Extent] = {"synapse": ("unit", bias.layer), "projection": SINGLE}
        label = f"{bias.layer.name}.{'' if bias.direction == 'forward' else 'feedback_'}bias"
        space = Namespace(self.variables, bias.key, label, extents, self.network)
        space.add("w", "synapse", "run")
        return space

    def copies(self, p: Projection) -> list[Projection]:
        """Each direction of a tied pair has a copy of the weights, which takes both's changes."""
        return [self.plan.projections[p.partner]] if p.tied and p.partner is not None else []

    def _learnings(self, owner: Projection | Bias) -> list[Learning]:
        owners = [owner, *self.copies(owner)] if isinstance(owner, Projection) else [owner]
        return [each.learning for each in owners if each.learning and self.plan.learns]

    def names(self, p: Projection) -> dict[str, str]:
        """The keys of the weights, and of the optimiser's variables."""
        return {"w": self.matrices[p].own["w"], **self.matrices[p].names}

    def _effective(self, p: Projection) -> str:
        """The statement for the weights that signals use, if they are not those that learn."""
        text = p.synapse.effective
        if p.wiring.scale is not None:
            text = f"({text}) * topography"
        if self.plan.intervention_level == InterventionLevel.CONNECTIONS:
            text = f"({text}) * alive"
        return "" if text == "w" else f"effective = {text}"

    def refresh(self) -> Iterator[Operation]:
        for p, matrix in self.matrices.items():
            yield from matrix.statements(self._effective(p))

    def batch_start(self) -> Iterator[Operation]:
        """Work out the factor on every learning rate."""
        learning = self.plan.settings.learning
        text = SHAPES[learning.schedule.shape] if learning.schedule else "1"
        if learning.follow_error:
            text = f"({text}) * last_error" if learning.schedule else "last_error"
        yield Update("network", (("scheduled", text),))

    def update(self) -> Iterator[Operation]:
        settings, optimiser = self.plan.settings.learning, self.plan.optimiser[0]
        is_plain = not (
            optimiser.variables or settings.momentum or settings.noise or settings.decay
        )
        for owner, space in self.learners.items():
            text = optimiser.statements["update"]
            if isinstance(owner, Projection) and settings.noise:
                yield self._noise(owner, space)
            else:
                text = text.replace(" + jitter", "")
            step = "delta"
            if isinstance(owner, Projection) and (decay := settings.decay):
                space.constant("decay", decay * any(x.rate for x in self._learnings(owner)))
                step = f"({DECAY})"
            # Momentum, noise and decay would go on moving what a lesion keeps from learning.
            is_shared = isinstance(owner, Projection) and owner.wiring.shared
            alive = {} if is_plain or is_shared else self.alive(owner)
            text += f"\n{self._new_weight(owner, ' * '.join([step, *alive]))}"
            for each in space.statements(text, alive):
                yield (
                    replace(each, only_applies_change=is_plain) if isinstance(each, Learn) else each
                )

    def alive(self, owner: Projection | Bias) -> dict[str, str]:
        """The keys of the factors that a lesion makes 0 for these weights, by name."""
        if isinstance(owner, Bias):
            return (
                {"post_alive": f"{owner.layer.key}_alive"} if self.plan.intervention_level else {}
            )
        if not self.plan.intervention_level:
            return {}
        pre, post = f"{owner.sender.key}_alive[i]", f"{owner.receiver.key}_alive[j]"
        own = self.matrices[owner].own
        return {"pre_alive": pre, "post_alive": post} | {x: own[x] for x in ["alive"] if x in own}

    def _new_weight(self, owner: Projection | Bias, step: str) -> str:
        if isinstance(owner, Bias):
            return f"w = w + {step}"
        limits = owner.synapse.limits
        weight = f"clip(w + {step}, {limits[0]}, {limits[1]})" if limits else f"w + {step}"
        return f"w = {weight}\n{self._effective(owner)}"

    def _noise(self, p: Projection, space: Namespace) -> Draw:
        """Weights that are one and the same get the same number, and so draw the same noise."""
        first = self.copies(p)[0] if p.tied and p.mirrors else p
        numbers = np.arange(np.prod(first.wiring.shape))
        numbers = np.minimum(numbers, p.wiring.opposites) if p.symmetric else numbers
        numbers = numbers.reshape(first.wiring.shape)
        numbers = np.broadcast_to(numbers[:1], numbers.shape) if p.wiring.shared else numbers
        return Draw(
            "normal",
            "update",
            (first.index,),
            space.add("jitter", "synapse", "temporary"),
            numbers if first is p else numbers.swapaxes(1, 2),
            sigma=space.constant("noise", self.plan.settings.learning.noise),
        )
