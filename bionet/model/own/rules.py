"""A learning rule from a graph file's formulas, and ours fitted to the units at its two ends."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bionet.model import formula
from bionet.model.base.layers import UnitModel
from bionet.model.base.learning import Rule
from bionet.model.mechanism import REDUCTIONS, Line, Scope, reductions_in, unreduced
from bionet.model.own.declarations import Declared, refuse_two_meanings
from bionet.model.syntax import FormulaError, blaming, checked

_SIDES: dict[Scope, set[Scope]] = {
    "synapse": {"sender", "receiver"},
    "sender": {"sender"},
    "receiver": {"receiver"},
    "projection": set(),
}
"""The ends of a synapse that a value of each scope depends on."""


@dataclass
class RuleFormulas:
    """What the rule of one projection may read."""

    phases: Sequence[str]
    sender: UnitModel
    receiver: UnitModel
    why_no_synapses: str = ""
    """If the projection cannot keep a value for each synapse, the reason."""
    known: dict[str, str] = field(init=False)
    scopes: dict[str, Scope] = field(init=False)
    """By our names."""

    def __post_init__(self) -> None:
        self.known, self.scopes = {"w": "w"}, {"w": "synapse"}
        places = {name: str(place) for place, name in enumerate(self.phases)}
        places |= {"minus": "minus", "plus": "plus"}
        self.activities = [f"{side}_{name}" for side in ("pre", "post") for name in places]
        ends: dict[str, tuple[Scope, UnitModel]]
        ends = {"pre": ("sender", self.sender), "post": ("receiver", self.receiver)}
        for side, (scope, unit) in ends.items():
            for name, ours in (unit.readable | places).items():
                self.known[f"{side}_{name}"] = f"{side}_{ours}"
                is_one = ours in unit.variables and unit.variables[ours].per == "layer"
                self.scopes[f"{side}_{ours}"] = "projection" if is_one else scope

    def fitted(self, rule: Rule) -> Rule:
        """One of ours. What it defines gets a name that cannot clash, as `rate` would."""
        for name in sorted(
            rule.reads - {*self.known, *rule.parameters, *rule.variables, *rule.assigned}
        ):
            if name.startswith(("pre_", "post_")) and name != "pre_expected":
                raise FormulaError(
                    f"this rule reads {name}, which these units or phases do not have"
                )
        if any(each.per == "synapse" for each in rule.variables.values()):
            self._check_synapses("a rule with a variable per synapse")
        if rule.reduces:
            self._check_synapses("a rule that reduces over synapses")
        constants = {name: f"c{k}" for k, name in enumerate(rule.parameters)}
        own = {name: f"own_{name}" for name in {*rule.variables, *rule.assigned} - {"w"}}
        return replace(rule.renamed(self.known | own | constants), written_as=own | constants)

    def own(
        self,
        change: str,
        bias: str | None,
        parameters: Mapping[str, float],
        declared: Sequence[Declared],
    ) -> Rule:
        """It is error-driven if it reads the receiver in both its minus and its plus phase."""
        for name in parameters.keys() & {"w", *self.activities}:
            with blaming("params", name):
                raise FormulaError("formulas use this name for something else. Rename it.")
        constants = {name: f"c{k}" for k, name in enumerate(parameters)}
        state = {each.name: each.ours(f"v{k}") for k, each in enumerate(declared)}
        with blaming("variables"):
            refuse_two_meanings(["w", *{*self.activities}], parameters, state)
        self.known |= constants | state
        self.scopes |= {state[each.name]: each.per for each in declared}
        updates = []
        for each in declared:
            with blaming("variables", each.name, "per"):
                if each.per == "synapse":
                    self._check_synapses("a variable per synapse")
            with blaming("variables", each.name, "update"):
                updates.append(Line(state[each.name], self._formula(each.update or "", each.per)))
        with blaming("change"):
            change = self._formula(change, "synapse")
            read = _read_through(change, updates)
            if not any(name.startswith("post_") for name in read):
                raise FormulaError("a rule must read the receiver, such as post_plus")
        error_driven = {"post_minus", "post_plus"} <= read
        with blaming("bias"):
            bias = bias or ("post_plus - post_minus" if error_driven else "0")
            bias = self._formula(bias, "receiver", may_reduce=False)
        return Rule(
            change,
            source="the graph file",
            bias=bias,
            error_driven=error_driven,
            parameters=dict(zip(constants.values(), parameters.values(), strict=True)),
            variables={state[each.name]: each.variable for each in declared},
            statements={"learning": "\n".join(map(str, updates))} if updates else {},
            written_as=constants | state,
        )

    def _formula(self, text: str, per: Scope, may_reduce: bool = True) -> str:
        found = checked(text, self.known, REDUCTIONS)
        for call in reductions_in(formula.parse(found)):
            self._check_reduction(call, per if may_reduce else "synapse")
        for name in sorted(unreduced(found) & self.scopes.keys()):
            if not _SIDES[self.scopes[name]] <= _SIDES[per]:
                written = next(k for k, ours in reversed(self.known.items()) if ours == name)
                raise FormulaError(
                    f"{written} has a value for each {self.scopes[name]}, and this is one value "
                    f"per {per}. Reduce it with {', '.join(REDUCTIONS)}, in a variable."
                )
        return "0" if found == "0.0" else found

    def _check_reduction(self, call: ast.Call, per: Scope) -> None:
        name = ast.unparse(call.func)
        read = unreduced(ast.unparse(call.args[0])) & self.scopes.keys()
        sides = {side for each in read for side in _SIDES[self.scopes[each]]}
        if per == "synapse" or any(reductions_in(call.args[0])):
            raise FormulaError(
                f"a reduction cannot stand here. Make it the `update` of a variable per receiver, "
                f"sender or projection, and read that in place of {name}(...)."
            )
        if not sides:
            raise FormulaError(f"{name} must read something that differs by unit or by synapse")
        if len(sides) == 2:
            self._check_synapses(f"{name} over synapses")
        elif per != "projection":
            raise FormulaError(
                f"this {name} is over all the {sides.pop()}s, so it is one value. Make it the "
                "`update` of a variable per projection, and read that."
            )

    def _check_synapses(self, what: str) -> None:
        if self.why_no_synapses:
            raise FormulaError(f"{what} is not possible here: {self.why_no_synapses}")


def _read_through(text: str, updates: Sequence[Line]) -> set[str]:
    """The names that a formula reads, directly or through the variables that it reads."""
    read = {*formula.names(text)}
    for _ in updates:
        read |= {name for line in updates if line.name in read for name in formula.names(line[1])}
    return read
