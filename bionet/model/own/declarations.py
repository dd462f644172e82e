"""The variables that a graph file declares, and which of them a formula may read."""

import ast
import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bionet.model import formula
from bionet.model.mechanism import (
    RANKINGS,
    REDUCTIONS,
    Lifetime,
    Line,
    Moment,
    Scope,
    Variable,
    reductions_in,
    unreduced,
)
from bionet.model.syntax import FormulaError, blaming, checked, power_of_time

WRITABLE: dict[Moment, tuple[Lifetime, ...]] = {
    "trial_start": ("trial", "sequence", "run"),
    "phase_start": ("phase", "trial", "sequence", "run"),
    "input": ("step", "phase", "trial", "sequence", "run"),
    "step": ("step", "phase", "trial", "sequence", "run"),
    "phase_end": ("phase", "trial", "sequence", "run"),
    "trial_end": ("trial", "sequence", "run"),
}
"""The moments at which a layer's variable can be updated, and how long it must then last."""
LAYER_SCOPES: tuple[Scope, ...] = ("unit", "pool", "layer")
"""The narrowest first."""


class Declared(NamedTuple):
    """A variable as a graph file gives it."""

    name: str
    per: Scope
    lasts: Lifetime
    start: float = 0.0
    update: str | None = None
    at: Moment = "step"

    @property
    def variable(self) -> Variable:
        return Variable(self.per, self.lasts, repr(self.start))

    def ours(self, usual: str) -> str:
        """Its name in statements: the `usual` one, which is numbered, unless checkpoints hold it.

        Then it is a hash, so that the variable keeps its value if an event adds or removes others.
        """
        if self.lasts not in ("sequence", "run"):
            return usual
        return "m" + hashlib.sha256(f"{self.name} {self.per}".encode()).hexdigest()[:12]


def refuse_two_meanings(*groups: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in (name for group in groups for name in group):
        if name in seen:
            raise FormulaError(f"{name} has two meanings. Rename it.")
        seen.add(name)


@dataclass
class LayerFormulas:
    """Checks the formulas of a unit or of its inhibition, and collects their statements."""

    known: dict[str, str]
    """Our formula for each name that the graph file may use."""
    variables: dict[str, Variable]
    """By our names. They include the parameters that may differ from unit to unit."""
    times: Collection[str]
    prefix: str
    functions: Collection[str] = REDUCTIONS
    statements: dict[Moment, list[Line]] = field(default_factory=dict)
    pooled: dict[str, Variable] = field(default_factory=dict)
    """The variables that hold the reductions within units' formulas."""

    def update(self, ours: str, declared: Declared) -> None:
        """Add the statements that keep a declared variable."""
        if declared.lasts == "step":
            self.add("step_start", [Line(ours, repr(declared.start))])
        if declared.update is None:
            return
        with blaming("variables", declared.name, "at"):
            if declared.lasts not in (allowed := WRITABLE[declared.at]):
                raise FormulaError(
                    f"a variable that lasts a {declared.lasts} would lose what it is given at "
                    f"{declared.at}. Give it `lasts`: one of {', '.join(allowed)}."
                )
        with blaming("variables", declared.name, "update"):
            self.add(declared.at, [Line(ours, self.number(declared.update, declared.at))])

    def number(self, text: str, moment: Moment) -> str:
        known = self.known if moment.startswith("trial") else {"dt": "dt", **self.known}
        found = checked(text, known, self.functions)
        if power_of_time(found, {"dt", *self.times}):
            raise FormulaError("it must be a plain number, not a time. Divide it by ms.")
        for name in formula.names(found) if moment == "trial_start" else ():
            if name in self.variables and self.variables[name].lasts in ("step", "phase"):
                raise FormulaError(
                    f"{self._written(name)} has no value yet at trial_start. Keep what you need "
                    "of it in a variable with `at: trial_end` and `lasts: sequence`."
                )
        return found

    def add(self, moment: Moment, together: Iterable[Line]) -> None:
        """Add statements. In a formula for each unit, a reduction is over the unit's pool."""
        before: dict[str, str] = {}
        lines = []
        for line in together:
            per = self.variables.get(line.name, Variable()).per
            self._check_scopes(line.formula, per)
            tree = formula.parse(line.formula)
            if per == "unit" and (calls := [*reductions_in(tree)]):
                for text in (x for x in map(ast.unparse, calls) if x not in before):
                    before[text] = f"{self.prefix}{len(self.pooled)}"
                    self.pooled[before[text]] = Variable("pool")
                line = line._replace(formula=ast.unparse(_Replace(before).visit(tree)))
            lines.append(line)
        reductions = [Line(name, text) for text, name in before.items()]
        self.statements.setdefault(moment, []).extend([*reductions, *lines])

    def _check_scopes(self, text: str, per: Scope) -> None:
        for name in sorted(unreduced(text) & self.variables.keys()):
            its, written = self.variables[name].per, self._written(name)
            if LAYER_SCOPES.index(its) < LAYER_SCOPES.index(per):
                raise FormulaError(
                    f"{written} has a value for each {its}, and this is one value per {per}. "
                    f"Reduce it, as in mean({written})."
                )
        for call in reductions_in(formula.parse(text), within_others=True):
            name, read = ast.unparse(call.func), unreduced(ast.unparse(call.args[0]))
            if name in RANKINGS and per == "layer":
                raise FormulaError(f"{name} ranks the units of a pool. Make this one per pool.")
            scopes = {self.variables[x].per for x in read & self.variables.keys()}
            if "unit" not in scopes and name not in ("mean", "max", "max_abs"):
                raise FormulaError(f"{name} is over units, so it must read a unit's variable")

    def _written(self, ours: str) -> str:
        return next((name for name, text in self.known.items() if text == ours), ours)

    @property
    def texts(self) -> dict[Moment, str]:
        return {moment: "\n".join(map(str, x)) for moment, x in self.statements.items() if x}


class _Replace(ast.NodeTransformer):
    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = self.names.get(ast.unparse(node))
        return formula.parse(name) if name else self.generic_visit(node)
