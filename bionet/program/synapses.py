"""Statements over a projection's synapses.

What depends on the sender alone, or on the receiver alone, is worked out once for each unit. A
statement over synapses is also made on the other copy of a tied pair, with its sides exchanged.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from bionet.model import formula
from bionet.plan import Projection
from bionet.program.namespace import SINGLE, Extent, Namespace
from bionet.program.operations import Learn, Operation, Side, Update, keys_in, renamed, unindexed
from bionet.program.structure import Lifetime, Variable

_SIDES: dict[str | Extent, Side] = {"sender": "i", "sender_pool": "i", "receiver": "j"}


def _exchanged(text: str) -> str:
    """The formula with its sender and its receiver exchanged."""
    return re.sub(r"\[([ij])\]", lambda found: "[j]" if found[1] == "i" else "[i]", text)


def _factors(node: ast.expr) -> list[str]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _factors(node.left) + _factors(node.right)
    return [f"({ast.unparse(node)})"]


@dataclass(kw_only=True)
class SynapseNamespace(Namespace):
    projection: Projection
    copies: Sequence[Projection] = ()
    """The other direction of a tied pair, whose weights must stay the same."""
    sides: dict[str, Side] = field(default_factory=dict)
    """For each of its variables that belongs to senders or to receivers, `i` or `j`."""

    @classmethod
    def of(
        cls, p: Projection, variables: dict[str, Variable], outer: Mapping[str, str], name: str = ""
    ) -> "SynapseNamespace":
        extents: dict[str, Extent] = {
            "synapse": ("synapse", p),
            "sender": ("unit", p.sender),
            "sender_pool": ("pool", p.sender),
            "receiver": ("unit", p.receiver),
            "projection": SINGLE,
        }
        key, label = (
            f"{p.key}_{name}".rstrip("_"),
            f"({' '.join(['→'.join(p.place[:2]), *p.place[2:]])})",
        )
        return cls(variables, key, label, extents, outer, projection=p)

    def add(
        self, name: str, per: str | Extent, lasts: Lifetime, value: Any = 0, **more: Any
    ) -> str:
        key = super().add(name, per, lasts, value, **more)
        if per in _SIDES:
            self.sides[key] = _SIDES[per]
        return key

    def resolved(self, text: str, given: Mapping[str, str] | None = None) -> str:
        indexed = {key: f"{key}[{side}]" for key, side in self.sides.items()}
        return renamed(super().resolved(text, given), indexed)

    def side(self, key: str | None) -> Side | None:
        return self.sides.get(key or "")

    def _depends_on(self, text: str) -> set[str]:
        """Some of `i`, `j` and `synapse`."""
        scopes = {self.variables[key].scope for key in keys_in(text)}
        return {*re.findall(r"\[([ij])\]", text), *scopes & {"synapse"}}

    def reduced_over(self, text: str) -> tuple[str, Extent]:
        if (sides := self._depends_on(text)) in ({"i"}, {"j"}):
            return unindexed(text), self.extents["sender" if "i" in sides else "receiver"]
        return text, self.extents["synapse"]

    def assign(self, key: str, text: str) -> Iterator[Operation]:
        if self.variables[key].scope != "synapse":
            yield Update(self.key, ((key, text),))
            return
        parts: list[Operation] = []
        text = self._with_parts(text, parts)
        yield from parts
        yield Learn(self.projection, ((key, text),))
        for copy in self.copies:
            names = {x: self._on_copy(x, copy) for x in (key, *keys_in(text))}
            yield Learn(copy, ((names[key], _exchanged(renamed(text, names))),))

    def assign_both_ways(self, keys: Sequence[str], text: str) -> Iterator[Operation]:
        """Within one layer: the formula, and the same for the synapse that runs the other way."""
        *parts, there = self.assign(keys[0], text)
        assert isinstance(there, Learn)
        yield from (*parts, there)
        yield Learn(self.projection, ((keys[1], _exchanged(there.statements[0][1])),))

    def add_to(self, key: str, product: str) -> Iterator[Operation]:
        """Add a product to a variable. Its factors are gathered by side, so each becomes a part."""
        groups: dict[str, list[str]] = {"i": [], "j": [], "": [], "synapse": []}
        for factor in _factors(formula.parse(product)):
            sides = self._depends_on(factor)
            groups["synapse" if len(sides) > 1 else "".join(sides)].append(factor)
        if groups["j"]:
            groups["j"] += groups.pop("")
        gathered = [f"({' * '.join(group)})" for group in groups.values() if group]
        return self.assign(key, f"{key} + {reduce('({} * {})'.format, gathered)}")

    def _on_copy(self, key: str, copy: Projection) -> str:
        """The variable that stands for this one on the other direction of a tied pair."""
        if (old := self.variables[key]).of is not self.projection:
            return key
        twin = key.replace(self.projection.key, copy.key, 1)
        # The other direction may have a rule of its own, so this rule's variables get new keys.
        if key.startswith(self.key) or twin not in self.variables:
            twin = f"{key}_{copy.key}"
            self.variables[twin] = replace(old, label=f"{old.label}ᵀ", of=copy)
        return twin

    def _with_parts(self, text: str, operations: list[Operation]) -> str:
        """Replace each largest part that belongs to one side by a variable of that side's units."""
        found: dict[str, str] = {}
        space = self

        class Parts(ast.NodeTransformer):
            def visit(self, node: ast.AST) -> Any:
                is_number = isinstance(node, ast.BinOp | ast.Call | ast.Subscript)
                part = ast.unparse(node) if is_number else ""
                if (sides := space._depends_on(part)) not in ({"i"}, {"j"}):
                    return self.generic_visit(node)
                (side,) = sides
                if part not in found:
                    found[part] = space._part(unindexed(part), side, operations)
                return formula.parse(f"{found[part]}[{side}]")

        return ast.unparse(Parts().visit(formula.parse(text)))

    def _part(self, text: str, side: str, operations: list[Operation]) -> str:
        # A variable that outlasts the trial is copied, since the synapses may be visited later.
        whole = self.variables.get(text)
        if whole and whole.scope == "unit" and whole.lasts in ("temporary", "trial"):
            return text
        silent = {key: "0" for key in keys_in(text) if self.variables[key].sparsity}
        sparsity = "often_zero" if silent and formula.substitute(text, silent) == "0" else ""
        key = self.temporary("part", "sender" if side == "i" else "receiver", sparsity=sparsity)
        operations.append(Update(self.key, ((key, text),)))
        return key
