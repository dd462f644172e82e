"""Learning rules, and the synapses that they act on.

A rule is a formula over `pre_<phase>` (the sender), `post_<phase>` (the receiver) and `w`. The
protocol says which of its phases are `minus` and `plus` for each projection. `pre_<variable>` and
`post_<variable>` are a unit's other variables, as the trial left them. A rule's own variables are
brought up to date by its `learning` statements, before its change is worked out. Every update of a
trial uses the activities from before any of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from bionet.model import formula
from bionet.model.mechanism import Mechanism, Variable


@dataclass(frozen=True)
class Rule(Mechanism):
    """The change of a weight, and of the receiver's bias, before the learning rate."""

    SCOPES = "synapse", "sender", "sender_pool", "receiver", "projection"
    LIFETIMES = "trial", "run"
    MOMENTS = ("learning",)

    change: str
    source: str
    bias: str = "post_plus - post_minus"
    error_driven: bool = True
    usual_rate: float | None = None
    """The default learning rate, if it is not the usual one."""

    @property
    def reads(self) -> set[str]:
        return super().reads | {*formula.names(self.change), *formula.names(self.bias)}

    def renamed(self, names: Mapping[str, str]) -> Self:
        change, bias = (formula.renamed(text, names) for text in (self.change, self.bias))
        return replace(super().renamed(names), change=change, bias=bias)


RULES = {
    "generec": Rule(
        "pre_minus * (post_plus - post_minus)",
        source="O'Reilly 1996; Csiba 2014, eq. 14",
    ),
    "midpoint": Rule(
        "(pre_minus + pre_plus) / 2 * (post_plus - post_minus)",
        source="O'Reilly 1996; Csiba 2014, eq. 15",
    ),
    "symmetric": Rule(
        "pre_minus * post_plus + pre_plus * post_minus - 2 * pre_minus * post_minus",
        source="O'Reilly 1996; Csiba 2014, eq. 16, which misprints the second term's sign",
    ),
    "chl": Rule(
        "pre_plus * post_plus - pre_minus * post_minus",
        source="Movellan 1990; Csiba 2014, eq. 17",
    ),
    "cpca": Rule(
        "post_plus * (correction * pre_plus - w)",
        source="O'Reilly and Munakata 2000; Saifullah, Kovordanyi and Roy, eq. 1",
        bias="0",
        error_driven=False,
    ),
    "bcm": Rule(
        "pre_plus * post_plus * (post_plus - theta)",
        source="Bienenstock, Cooper and Munro 1982, with Intrator and Cooper's (1992) threshold",
        bias="0",
        error_driven=False,
        usual_rate=0.01,  # the weights must move more slowly than the threshold, or they run away
        parameters={"trials": 50.0},
        bounds={"trials": {"ge": 1}},
        variables={"theta": Variable("receiver", "run", start="0.1")},
        statements={"learning": "theta = theta + (post_plus**2 - theta) / trials"},
    ),
    "ubal": Rule(
        "pre_plus * (post_plus - post_minus)",
        source="Malinovská, Malinovský and Farkaš 2018",
    ),
    "perceptron": Rule(
        "pre_minus * ((post_plus - post_minus) * post_minus * (1 - post_minus))",
        source="Csiba 2014, eq. 4: the continuous perceptron",
        bias="(post_plus - post_minus) * post_minus * (1 - post_minus)",
    ),
}

HEBBIAN_MIX = "hebb * hebbian + (1 - hebb) * error"
"""Saifullah, Kovordanyi and Roy, eq. 3. The rate applies once, though they print it twice."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Synapse(Mechanism):
    """How a rule's change reaches a weight, and how the weight reaches the signal.

    The formulas may read what a rule can, and `pre_expected`, the sending layer's expected share
    of active units.
    """

    scale: str = "gain"
    """The factor on a projection's sum over its senders."""
    effective: str = "w"
    """The weight that signals use and users see, from the weight `w` that learns."""
    inverse: str = "effective"
    error: str = "change"
    """What becomes of an error-driven rule's `change`."""
    correction: str = "1"
    """CPCA's factor on the sender."""
    gated: str = "change"
    bias: str = "change"
    limits: tuple[float, float] | None = None
    start: tuple[float, float] | None = None
    """The range of the effective weights at the start, if not the usual normal distribution."""

    def change(self, rule: Rule, mixed: bool) -> str:
        """The whole formula for a weight under this rule, `mixed` with CPCA or alone."""
        change = rule.change
        if rule.error_driven:
            change = formula.substitute(self.error, {"change": change})
        if mixed:
            terms = {"hebbian": RULES["cpca"].change, "error": change}
            change = formula.substitute(HEBBIAN_MIX, terms)
        change = formula.substitute(change, {"correction": self.correction})
        return formula.substitute(self.gated, {"change": change})

    def bias_change(self, rule: Rule) -> str:
        return formula.substitute(self.bias, {"change": rule.bias})


LINEAR = Synapse()

BOUNDED = Synapse(
    variables={"sender_activity": Variable("sender_pool", "trial")},
    statements={"learning": "sender_activity = mean(pre_plus)"},
    scale="gain / pre_expected",
    # Contrast enhancement, 1 / (1 + (1.25 (1 - w) / w)^6), written so that w = 0 is safe.
    effective="w**6 / (w**6 + 1.25**6 * (1 - w)**6)",
    inverse="1.25 * effective**(1/6) / (1.25 * effective**(1/6) + (1 - effective)**(1/6))",
    error="change * where(change > 0, 1 - w, w)",
    # A sparse sender would leave every weight small; this lifts them towards 0.5.
    correction="0.5 / (0.5 + 0.4 * (pre_expected - 0.5))",
    gated="int(sender_activity >= 0.001) * int(post_minus > 0.01 or post_plus > 0.01) * change",
    bias="change * int(abs(change) >= 0.1)",
    limits=(0.0, 1.0),
    start=(0.25, 0.75),
)
"""Leabra's weights, as in Emergent 4 (O'Reilly and Munakata 2000)."""
