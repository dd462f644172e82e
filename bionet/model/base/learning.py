"""What rules and synapses declare, beyond what every mechanism does."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

from bionet.model import formula
from bionet.model.mechanism import Mechanism

CPCA = "post_plus * (correction * pre_plus - w)"
HEBBIAN_MIX = "hebb * hebbian + (1 - hebb) * error"
"""Saifullah, Kovordanyi and Roy, eq. 3. The rate applies once, though they print it twice."""


@dataclass(frozen=True)
class Rule(Mechanism):
    """The change of a weight, and of the receiver's bias, before the learning rate."""

    SCOPES = "synapse", "sender", "sender_pool", "receiver", "projection"
    LIFETIMES = "trial", "run"
    MOMENTS = "learning", "periodic"

    change: str
    source: str
    bias: str = "post_plus - post_minus"
    error_driven: bool = True
    usual_rate: float | None = None
    """The default learning rate, if it is not the usual one."""
    needs_error: str = "1"
    """A formula over its parameters. Where that is 0, it is not `error_driven` after all."""
    is_bounded: bool = False
    """Its change already slows near the limits of a weight."""
    period: int = 1
    """Its `periodic` statements run after every so many updates. They may read `effective`."""

    @property
    def reads(self) -> set[str]:
        return super().reads | {*formula.names(self.change), *formula.names(self.bias)}

    def specialised(self, parameters: Mapping[str, Any]) -> Self:
        needs_error = self.error_driven and bool(formula.evaluate(self.needs_error, parameters))
        return replace(super().specialised(parameters), error_driven=needs_error)

    def substituted(self, values: Mapping[str, str]) -> Self:
        return replace(super().substituted(values), change=formula.substitute(self.change, values))

    def renamed(self, names: Mapping[str, str]) -> Self:
        change, bias = (formula.renamed(text, names) for text in (self.change, self.bias))
        return replace(super().renamed(names), change=change, bias=bias)


@dataclass(frozen=True, eq=False, kw_only=True)
class Synapse(Mechanism):
    """How a rule's change reaches a weight, and how the weight reaches the signal.

    The formulas may read what a rule can, and `pre_expected`, the sending layer's expected share
    of active units.
    """

    scale: str = "gain"
    """The factor on a projection's sum over its senders, after any `phase_start` statements.

    They may read `gain`, `pre_expected`, the number of `senders`, and the receivers' mean `fan_in`.
    """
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
    starts_symmetric: bool = False
    """By default, random weights that run opposite ways start the same."""

    @cache  # noqa: B019 - synapses are module constants
    def shaped(self, **parameters: float) -> Self:
        """The same with numbers for its parameters. Whole powers are far quicker than others."""
        numbers = {k: repr(int(x) if x == int(x) else x) for k, x in parameters.items()}
        effective, inverse = (formula.renamed(x, numbers) for x in (self.effective, self.inverse))
        shaped = replace(self, parameters=parameters, effective=effective, inverse=inverse)
        return shaped if parameters else self

    def change(self, rule: Rule, mixed: bool) -> str:
        """The whole formula for a weight under this rule, `mixed` with CPCA or alone."""
        change = rule.change
        if rule.error_driven and not rule.is_bounded:
            change = formula.substitute(self.error, {"change": change})
        if mixed:
            terms = {"hebbian": CPCA, "error": change}
            change = formula.substitute(HEBBIAN_MIX, terms)
        change = formula.substitute(change, {"correction": self.correction})
        return formula.substitute(self.gated, {"change": change})

    def bias_change(self, rule: Rule) -> str:
        return formula.substitute(self.bias, {"change": rule.bias})


LINEAR = Synapse()
