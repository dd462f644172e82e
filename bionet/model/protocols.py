"""Protocols: the phases of a trial, and which of them each projection learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
    nudge: str = "0"
    """A formula for β: the outputs settle to β · pattern + (1 − β) · f(net)."""
    duration: float | None = None
    """In ms, if it takes a fixed time by default."""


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
    scale: str = "1"
    """A formula for a factor on every error-driven update."""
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


def _by_role(formula: str) -> Pass:
    return Pass({role: text.format(role) for role, text in everywhere(formula).items()})


def _nudged(start: str, nudge: str) -> Settle:
    return Settle(("input",), start=start, sweep="down", nudge=nudge)


def _leabra(before: Mapping[str, Settle]) -> Protocol:
    return Protocol(
        {**before, "plus": Settle(("input", "output"), start="minus", duration=25)},
        forward=Contrast("minus", "plus"),
        feedback=Contrast("minus", "plus"),
        answer=("minus", "output"),
        rule="xcal",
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
            # From the minus state, a rule would take unfinished settling for an error signal.
            "plus": Settle(("input", "output"), sweep="down"),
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
    # Equilibrium propagation (Scellier and Bengio 2017), on the cross-entropy error
    "nudged": Protocol(
        {"minus": Settle(("input",)), "plus": _nudged("minus", "beta")},
        forward=Contrast("minus", "plus"),
        feedback=Contrast("minus", "plus"),
        answer=("minus", "output"),
        rule="chl",
        scale="1 / beta",
        parameters={"beta": 0.5},
    ),
    # Nudges to both sides cancel the error of first order in β (Laborieux and others 2021).
    "centred": Protocol(
        {
            "free": Settle(("input",)),
            "minus": _nudged("free", "-beta"),
            "plus": _nudged("free", "beta"),
        },
        forward=Contrast("minus", "plus"),
        feedback=Contrast("minus", "plus"),
        answer=("free", "output"),
        rule="chl",
        scale="1 / (2 * beta)",
        parameters={"beta": 0.2},
    ),
    # Malinovská, Malinovský and Farkaš 2018. Each layer's target blends its two predictions by β,
    # and each estimate blends a prediction with its echo by γ.
    "ubal": replace(
        _two_way(
            {
                **_BAL,
                "forward_echo": Pass(everywhere("transfer"), ("feedback",), hears="forward"),
                "backward_echo": Pass(everywhere("transfer"), ("forward",), hears="backward"),
                "target": _by_role("beta_{0} * forward + (1 - beta_{0}) * backward"),
                "forward_estimate": _by_role(
                    "gamma_forward * forward + (1 - gamma_forward) * backward_echo"
                ),
                "backward_estimate": _by_role(
                    "gamma_backward * backward + (1 - gamma_backward) * forward_echo"
                ),
            }
        ),
        forward=Contrast("forward_estimate", "target"),
        feedback=Contrast("backward_estimate", "target"),
        rule="ubal",
        # Of those tried, these alone learned the encoder, CBVA and digits well.
        parameters={
            "beta_input": 1.0,
            "beta_hidden": 0.9,
            "beta_output": 0.0,
            "gamma_forward": 1.0,
            "gamma_backward": 0.0,
        },
    ),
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
    # One settling of 100 ms (O'Reilly, Munakata, Frank, Hazy and contributors 2024)
    "leabra": _leabra({"minus": Settle(("input",), duration=75)}),
    # The first quarter is a phase of its own, so that gains can change after it and rules can
    # read it (Ketz, Morkonda and O'Reilly 2013).
    "hippocampus": _leabra(
        {
            "encode": Settle(("input",), duration=25),
            "minus": Settle(("input",), start="encode", duration=50),
        }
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
