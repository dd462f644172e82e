"""Optimisers and schedules: how the changes that a rule asks for become new weights.

Each training trial adds its rule's change, times the optimiser's `factor`, to `change`. After a
batch, the `update` statements turn that into `delta`, which is added to the weight or the bias.

| Name | Is |
|---|---|
| `rate` | The rule's learning rate, with any compensation for a weak error signal |
| `step_size` | The learning rate as the graph gives it |
| `scheduled` | The schedule's factor |
| `share` | A trial's share of its batch |
| `jitter` | This update's noise |
"""

from dataclasses import dataclass

from bionet.model.mechanism import Mechanism, Variable


@dataclass(frozen=True, eq=False, kw_only=True)
class Optimiser(Mechanism):
    SCOPES = "synapse", "projection"
    LIFETIMES = ("run",)
    MOMENTS = ("update",)

    factor: str = "rate * (scheduled * share)"
    usual_rate: float | None = None
    """The default learning rate, if it is not the rule's."""
    normalises: bool = False
    """The size of a step does not depend on the size of the rule's change."""


OPTIMISERS = {
    "sgd": Optimiser(statements={"update": "delta = change + jitter\nchange = 0"}),
    # Kingma and Ba 2015, algorithm 1, with the rule's change in place of minus the gradient
    "adam": Optimiser(
        parameters={"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8},
        bounds={"beta1": {"ge": 0, "lt": 1}, "beta2": {"ge": 0, "lt": 1}, "epsilon": {"gt": 0}},
        variables={
            "moment1": Variable("synapse", "run"),
            "moment2": Variable("synapse", "run"),
            # 1 − β1ᵗ and 1 − β2ᵗ, after t updates
            "warmup1": Variable("projection", "run"),
            "warmup2": Variable("projection", "run"),
        },
        statements={
            "update": """
            warmup1 = warmup1 + (1 - beta1) * (1 - warmup1)
            warmup2 = warmup2 + (1 - beta2) * (1 - warmup2)
            moment1 = beta1 * moment1 + (1 - beta1) * change
            moment2 = beta2 * moment2 + (1 - beta2) * change**2
            direction = moment1 * (1 / warmup1) / (sqrt(moment2 * (1 / warmup2)) + epsilon)
            delta = step_size * scheduled * direction + jitter
            change = 0
            """
        },
        factor="where(step_size > 0, rate / step_size, 0) * share",
        usual_rate=0.001,
        normalises=True,
    ),
}

MOMENTUM = Optimiser(
    parameters={"momentum": 0.9},
    statements={"update": "delta = change + jitter\nchange = momentum * delta"},
)
"""Gradient descent with momentum: Δw = rule + μ Δw′."""

DECAY = "delta - decay * scheduled * w"
"""Weight decay, apart from the optimiser (Loshchilov and Hutter 2019). Biases do not decay."""

SHAPES = {
    "steps": "before",
    "linear": "before + progress * (after - before)",
    # Loshchilov and Hutter 2017, eq. 5
    "cosine": "after + (before - after) * (1 + cos(3.141592653589793 * progress)) / 2",
}
"""A schedule's factor, `progress` of the way from one of its epochs to the next."""
