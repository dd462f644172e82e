"""Protocols: the phases of a trial, and which of them each projection learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["input", "hidden", "output"]
Direction = Literal["forward", "feedback", "lateral"]
Sweep = Literal["up", "down"]

EVERY: tuple[Direction, ...] = ("forward", "feedback", "lateral")
UPWARD: tuple[Direction, ...] = ("forward", "lateral")
DOWNWARD: tuple[Direction, ...] = ("feedback", "lateral")


@dataclass(frozen=True)
class Settle:
    """A phase in which some layers are clamped to the pattern and the others settle."""

    clamp: tuple[Role, ...]
    live: tuple[Direction, ...] = EVERY
    start: str = "rest"
    sweep: Sweep = "up"


@dataclass(frozen=True)
class Pass:
    """A phase that is one pass over the layers, with a formula for each role.

    A formula may read an earlier phase by its name, the `pattern`, the protocol's parameters,
    `net`, `transfer` (the unit's f(net)) and `slope` (its f′ in the first phase).
    """

    formulas: Mapping[Role, str]
    live: tuple[Direction, ...] = ()
    hears: str | None = None
    """The phase whose activities are sent, if not this one's own."""
    sweep: Sweep = "up"
    biased: bool = True


@dataclass(frozen=True)
class Contrast:
    """The phases that a rule calls minus and plus."""

    minus: str
    plus: str


@dataclass(frozen=True)
class Protocol:
    phases: Mapping[str, Settle | Pass]
    forward: Contrast
    """Forward and lateral projections learn from this."""
    feedback: Contrast | None
    answer: tuple[str, Role]
    """The phase and the layers that are scored."""
    backward_answer: tuple[str, Role] | None = None
    two_way: bool = False
    """Each direction has its own biases, and a tied pair learns from both."""
    transposes: bool = False
    """An edge with no feedback of its own is used backward as well."""
    rule: str = "generec"
    parameters: Mapping[str, float] = field(default_factory=dict)


def everywhere(formula: str) -> dict[Role, str]:
    return {"input": formula, "hidden": formula, "output": formula}


def _two_way(phases: Mapping[str, Settle | Pass], plus: str | None = None) -> Protocol:
    return Protocol(
        phases,
        forward=Contrast("forward", plus or "backward"),
        feedback=Contrast("backward", plus or "forward"),
        answer=("forward", "output"),
        backward_answer=("backward", "input"),
        two_way=True,
    )


_BAL = {
    "forward": Settle(("input",), UPWARD),
    "backward": Settle(("output",), DOWNWARD, sweep="down"),
}
_BIA = {"forward": Settle(("input",)), "backward": Settle(("output",), sweep="down")}

PROTOCOLS = {
    # O'Reilly 1996; Csiba 2014, table 2
    "two_phase": Protocol(
        {
            "minus": Settle(("input",)),
            "plus": Settle(("input", "output"), start="minus", sweep="down"),
        },
        forward=Contrast("minus", "plus"),
        feedback=Contrast("minus", "plus"),
        answer=("minus", "output"),
    ),
    # Farkaš and Rebrová 2013; Csiba 2014, table 3
    "bal": _two_way(_BAL),
    # Csiba 2014, table 4
    "bia": _two_way(_BIA),
    # Csiba 2014, table 5
    "bigenerec": _two_way({**_BIA, "plus": Settle(("input", "output"))}, plus="plus"),
    # Hinton and McClelland 1988; Csiba 2014, section 1.2.2 and eq. 12
    "recirculation": Protocol(
        {
            "plus": Settle(("input",), UPWARD),
            "recall": Pass({"input": "transfer", "hidden": "plus"}, ("feedback",), hears="plus"),
            "reconstruction": Pass(
                {"input": "alpha * pattern + (1 - alpha) * recall", "hidden": "plus"}
            ),
            "minus": Pass(
                {"input": "reconstruction", "hidden": "transfer"},
                ("forward",),
                hears="reconstruction",
            ),
        },
        forward=Contrast("minus", "plus"),
        feedback=Contrast("reconstruction", "plus"),
        answer=("recall", "input"),
        two_way=True,
        parameters={"alpha": 0.75},
    ),
    # The non-local baseline, on the cross-entropy error (Csiba 2014, eq. 8). The plus phase adds
    # each unit's error to its activity, so GeneRec's formula gives backpropagation's update.
    "backprop": Protocol(
        {
            "minus": Settle(("input",), ("forward",)),
            "error": Pass(
                {
                    "input": "0",
                    "hidden": "slope * net",
                    "output": "(pattern - minus) * int(abs(pattern - minus) >= ignore)",
                },
                ("feedback",),
                sweep="down",
                biased=False,
            ),
            "plus": Pass(everywhere("minus + error")),
        },
        forward=Contrast("minus", "plus"),
        feedback=None,
        answer=("minus", "output"),
        transposes=True,
        parameters={"ignore": 0.0},
    ),
}
