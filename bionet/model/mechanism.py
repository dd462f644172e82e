"""What every part of a model is made of: parameters, variables and statements.

A statement is a line, `x = formula` or `dx/dt = formula`. It runs once for each value of `x`, so
for each unit if `x` is one value per unit. It may read variables of wider scopes as they are, and
those of narrower scopes through one of the `REDUCTIONS`. A name that is assigned but not declared
is a temporary. Parameters of units whose names start with `tau` are times, as are `dt` and `ms`.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np

from bionet.model import formula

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
    "periodic",  # after some of those updates
]

OF_LAYERS: tuple[Moment, ...] = tuple(
    x for x in get_args(Moment) if x not in ("learning", "update", "periodic")
)
"""The moments at which the statements of units and of inhibition can run."""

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
    is_learned: bool = False
    """The weights mean something else without it, so it is saved and loaded with them."""
    is_often_zero: bool = False
    """A hint, which changes no result."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Mechanism:
    SCOPES: ClassVar[tuple[Scope, ...]] = get_args(Scope)
    """What this kind of mechanism may declare. Anything else would be passed over in silence."""
    LIFETIMES: ClassVar[tuple[Lifetime, ...]] = get_args(Lifetime)
    MOMENTS: ClassVar[tuple[Moment, ...]] = get_args(Moment)

    parameters: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For some parameters, the limits on what a graph may give, by `gt`, `ge`, `lt` and `le`."""
    switches: tuple[str, ...] = ()
    """Parameters that switch a part of the mechanism off when they are 0."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    statements: Mapping[Moment, str] = field(default_factory=dict)
    written_as: Mapping[str, str] = field(default_factory=dict)
    """Our name for each parameter or variable that a graph file named."""

    def __post_init__(self) -> None:
        asked: list[tuple[str, str, tuple[str, ...]]] = []
        for name, each in self.variables.items():
            asked.append((f"`per` of {name}", each.per, self.SCOPES))
            asked.append((f"`lasts` of {name}", each.lasts, self.LIFETIMES))
        asked += [("a moment", moment, self.MOMENTS) for moment in self.statements]
        for what, given, allowed in asked:
            if given not in allowed:
                kind, choices = type(self).__name__, ", ".join(allowed)
                raise ValueError(f"{kind}: {what} must be one of {choices}, not {given!r}")

    @cached_property
    def assigned(self) -> set[str]:
        return {line.name for text in self.statements.values() for line in lines(text)}

    @property
    def reduces(self) -> bool:
        text = "".join(self.statements.values())
        return any(f"{name}(" in text for name in (*REDUCTIONS, *RANKINGS))

    @property
    def has_memory(self) -> bool:
        """Some variable carries over from one trial to the next."""
        return any(each.lasts in ("sequence", "run") for each in self.variables.values())

    @property
    def reads(self) -> set[str]:
        found = (line for text in self.statements.values() for line in lines(text))
        return {name for line in found for name in formula.names(line.formula)}

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The same with other names in place of some of those that it defines or reads."""
        return replace(
            self,
            parameters={names.get(name, name): x for name, x in self.parameters.items()},
            bounds={names.get(name, name): x for name, x in self.bounds.items()},
            variables={
                names.get(name, name): replace(x, start=formula.renamed(x.start, names))
                for name, x in self.variables.items()
            },
            statements={at: formula.renamed(text, names) for at, text in self.statements.items()},
        )

    def specialised(self, parameters: Mapping[str, Any]) -> Self:
        """The same without the parts that these values of its parameters switch off."""
        off = tuple(name for name in self.switches if not np.any(parameters[name]))
        if off not in self._forms:
            self._forms[off] = self._without(off)
        return self._forms[off]  # type: ignore[no-any-return]

    @cached_property
    def _forms(self) -> dict[tuple[str, ...], Any]:
        """By the switches that are off. Layers with the same form share all that is made of it."""
        return {(): self}

    def _without(self, off: tuple[str, ...]) -> Self:
        folded = self.substituted(dict.fromkeys(off, "0"))
        # What only those parts read goes too: first the temporaries, and then the variables.
        while unread := (folded.assigned & self.reads) - folded.reads - self.variables.keys():
            folded = folded._keeping(lambda line: line.name not in unread)
        gone = (self.reads | self.assigned) - folded.reads - folded.assigned
        return replace(folded, variables={k: x for k, x in self.variables.items() if k not in gone})

    def substituted(self, values: Mapping[str, str]) -> Self:
        """The same with formulas in place of names, and without statements that then do nothing."""
        statements = {
            moment: "\n".join(
                str(line._replace(formula=formula.substitute(line.formula, values)))
                for line in lines(text)
            )
            for moment, text in self.statements.items()
        }
        changed = replace(self, statements=statements)
        return changed._keeping(lambda x: x.formula != ("0" if x.is_derivative else x.name))

    def _keeping(self, is_kept: Callable[["Line"], bool]) -> Self:
        texts = self.statements.items()
        kept = {at: "\n".join(map(str, filter(is_kept, lines(text)))) for at, text in texts}
        return replace(self, statements=kept)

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


@lru_cache(maxsize=1024)
def lines(text: str) -> tuple[Line, ...]:
    """The statements in a text, without its comments."""
    found = []
    for line in text.splitlines():
        left, _, right = (part.strip() for part in line.partition("#")[0].partition("="))
        if moving := re.fullmatch(r"d(\w+)/dt", left):
            found.append(Line(moving[1], right, is_derivative=True))
        elif left.isidentifier() and right:
            found.append(Line(left, right))
        elif left:
            raise ValueError(f"{line.strip()!r} is not a whole statement of the form `x = formula`")
    return tuple(found)


def reductions_in(node: ast.AST, within_others: bool = False) -> Iterator[ast.Call]:
    """The calls of `REDUCTIONS` and `RANKINGS` in a formula."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in (*REDUCTIONS, *RANKINGS):
        yield node
        if not within_others:
            return
    for child in ast.iter_child_nodes(node):
        yield from reductions_in(child, within_others)


def unreduced(text: str) -> set[str]:
    """The names that a formula reads outside its reductions."""
    tree = formula.parse(text)
    inside = {id(each) for call in reductions_in(tree) for each in ast.walk(call)}
    found = {x.id for x in ast.walk(tree) if isinstance(x, ast.Name) and id(x) not in inside}
    return found.intersection(formula.names(text))
