"""What every part of a model is made of: parameters, variables and statements.

A statement is a line, `x = formula` or `dx/dt = formula`. It runs once for each value of `x`, so
for each unit if `x` is one value per unit. It may read variables of wider scopes as they are, and
those of narrower scopes through one of the `REDUCTIONS`. A name that is assigned but not declared
is a temporary. Parameters of units whose names start with `tau` are times, as are `dt` and `ms`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

Scope = Literal[
    "unit", "pool", "layer", "synapse", "sender", "sender_pool", "receiver", "projection", "network"
]
Lifetime = Literal["step", "phase", "trial", "sequence", "epoch", "run", "constant"]
"""A variable goes back to its `start` when this ends. A constant is only ever set from outside."""

Moment = Literal[
    "trial_start",
    "phase_start",
    "intervention",  # next, and again whenever an event has changed something within the phase
    "step_start",
    "input",  # the net input has just arrived
    "inhibition",
    "step",
    "convergence",  # after a step that might be the phase's last
    "phase_end",
    "trial_end",
    "learning",  # after each training trial
    "update",  # after each batch, when the weights change
]

REDUCTIONS = ("sum", "mean", "max", "max_abs", "count")
"""Of one formula. Lesioned units are left out, except by `count`, which counts what is not 0."""
RANKINGS = ("kth", "next", "mean_top", "mean_rest")
"""Of a formula and k: its k-th and (k+1)-th largest, and the means of the top k and the others."""


@dataclass(frozen=True)
class Variable:
    per: Scope = "unit"
    lasts: Lifetime = "step"
    start: str = "0"
    """A formula over the mechanism's parameters."""
    drawn: Literal["normal", "uniform"] | None = None
    """It is a random number, drawn afresh for each step, trial or epoch that it lasts."""
    sigma: str | None = None
    """The variable that holds a normal draw's standard deviation, if that is not 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Mechanism:
    parameters: Mapping[str, float] = field(default_factory=dict)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    statements: Mapping[Moment, str] = field(default_factory=dict)
    written_as: Mapping[str, str] = field(default_factory=dict)
    """Our name for each parameter or variable that a graph file named."""

    @property
    def reduces(self) -> bool:
        text = "".join(self.statements.values())
        return any(f"{name}(" in text for name in (*REDUCTIONS, *RANKINGS))

    def extended(self, variables: Mapping[str, Variable], **statements: str) -> Self:
        """The same with more variables, and more statements at the end of some moments."""
        joined: dict[Moment, str] = dict(self.statements)
        for moment, text in statements.items():
            joined[moment] = f"{joined.get(moment, '')}\n{text}"  # type: ignore[index, call-overload]
        return replace(self, variables={**self.variables, **variables}, statements=joined)


class Line(NamedTuple):
    name: str
    formula: str
    is_derivative: bool = False

    def __str__(self) -> str:
        return f"{f'd{self.name}/dt' if self.is_derivative else self.name} = {self.formula}"


def lines(text: str) -> list[Line]:
    """The statements in a text, without its comments."""
    found = []
    for line in text.splitlines():
        left, _, formula = (part.strip() for part in line.partition("#")[0].partition("="))
        if moving := re.fullmatch(r"d(\w+)/dt", left):
            found.append(Line(moving[1], formula, is_derivative=True))
        elif formula:
            found.append(Line(left, formula))
    return found
