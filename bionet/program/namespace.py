"""Give a mechanism's variables their keys, and turn its statements into operations."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import Any

import numpy as np

from bionet.errors import TopologyError
from bionet.model import formula
from bionet.model.base.layers import Curve
from bionet.model.mechanism import RANKINGS, REDUCTIONS, Line, Mechanism, Moment, lines
from bionet.plan import Layer, Projection
from bionet.program.operations import (
    Draw,
    Integrate,
    Operation,
    Rank,
    Reduce,
    Side,
    Update,
    keys_in,
    renamed,
    unindexed,
)
from bionet.program.structure import Lifetime, Scope, Variable

Extent = tuple[Scope, Layer | Projection | None]
"""What a variable has a value for, such as each unit of some layer."""
SINGLE: Extent = "single", None
TABLE: Extent = "table", None
_NARROWEST_FIRST = ("synapse", "unit", "pool", "single", "table")


@dataclass
class Namespace:
    """One mechanism in one place. Its keys are made of positions, such as `l1_act` or `p0_w`."""

    variables: dict[str, Variable]
    """Those of the whole Program."""
    key: str
    label: str
    extents: Mapping[str, Extent]
    """What each of a declaration's scopes means here. The first is that of temporaries."""
    outer: Mapping[str, str] = field(default_factory=dict)
    """The keys of the other names that its statements may use."""
    mechanism: Mechanism = field(default_factory=Mechanism)
    curves: Mapping[str, Curve] = field(default_factory=dict)
    own: dict[str, str] = field(default_factory=dict)
    """The keys of its own variables, by name."""

    def add(
        self, name: str, per: str | Extent, lasts: Lifetime, value: Any = 0, **more: Any
    ) -> str:
        """Add a variable, or replace the one of this name, and return its key."""
        scope, of = self.extents[per] if isinstance(per, str) else per
        label = f"{self.label}.{self.written(name)}"
        self.own[name] = key = f"{self.key}_{name}"
        self.variables[key] = Variable(label, scope, lasts, of, value, **more)
        return key

    def constant(self, name: str, value: Any, **more: Any) -> str:
        """One value, or one for each unit."""
        return self.add(name, "unit" if np.ndim(value) else SINGLE, "constant", value, **more)

    def temporary(self, name: str, per: str | Extent, **more: Any) -> str:
        """A new variable, whose name gets the first number that is free."""
        number = next(n for n in count(1) if f"{name}{n}" not in self.own)
        return self.add(f"{name}{number}", per, "temporary", **more)

    def copy_of(self, key: str, suffix: str, lasts: Lifetime, label: str) -> str:
        """Another variable like this one."""
        old, new = self.variables[key], f"{key}_{suffix}"
        self.variables[new] = replace(old, label=f"{old.label}@{label}", lasts=lasts)
        return new

    def declare(self, parameters: Mapping[str, Any]) -> None:
        """Add the mechanism's variables, and those of its parameters that are not here yet."""
        for name, value in parameters.items():
            if name not in self.own:
                self.constant(name, value)
        for name, declared in self.mechanism.variables.items():
            start = formula.evaluate(declared.start, parameters)
            sparsity = "often_zero" if declared.is_often_zero else ""
            self.add(name, declared.per, declared.lasts, start, sparsity=sparsity)

    def declared(self, *lifetimes: str) -> dict[str, str]:
        """The keys of the mechanism's variables that last this long, or of all, by name."""
        found = self.mechanism.variables.items()
        return {name: self.own[name] for name, x in found if x.lasts in lifetimes or not lifetimes}

    def written(self, name: str) -> str:
        """What the graph file calls one of the mechanism's variables or parameters."""
        return next((k for k, ours in self.mechanism.written_as.items() if ours == name), name)

    @property
    def names(self) -> dict[str, str]:
        """The key of each declared variable, by the name that people know it by."""
        # A name from the graph file comes last, so it hides any of ours that is the same.
        ordered = sorted(self.declared(), key=lambda name: self.written(name) != name)
        return {self.written(name): self.own[name] for name in ordered}

    def start(self, name: str) -> str:
        """The formula for a declared variable's first value."""
        return renamed(self.mechanism.variables[name].start, self.own)

    def extent_of(self, key: str) -> Extent:
        return self.variables[key].scope, self.variables[key].of

    def draws(self, lasts: Lifetime, path: tuple[int | str, ...]) -> Iterator[Draw]:
        """Draw the random variables that last this long, each from its own stream."""
        drawn = [
            (self.own[name], x.drawn, x.sigma and self.own[x.sigma])
            for name, x in self.mechanism.variables.items()
            if x.drawn and x.lasts == lasts
        ]
        for place, (key, kind, sigma) in enumerate(drawn):
            own_path, variable = (*path, place) if place else path, self.variables[key]
            numbers = np.arange(*variable.shape)
            if lasts != "epoch" and variable.scope == "unit" and isinstance(variable.of, Layer):
                numbers = variable.of.positions
            yield Draw(
                kind, "epoch" if lasts == "epoch" else "trial", own_path, key, numbers, sigma
            )

    def assign(self, key: str, text: str) -> Iterator[Operation]:
        """The operations for one statement whose formula is in keys already."""
        yield Update(self.key, ((key, text),))

    def at(self, moment: Moment, given: Mapping[str, str] | None = None) -> Iterator[Operation]:
        """The mechanism's statements for a moment."""
        return self.statements(self.mechanism.statements.get(moment, ""), given)

    def statements(self, text: str, given: Mapping[str, str] | None = None) -> Iterator[Operation]:
        """`given` has the keys of more names. For derivatives it has `dt`, and the `method`."""
        given = given or {}
        for are_derivatives, group in groupby(lines(text), lambda line: line.is_derivative):
            if not are_derivatives:
                for line in group:
                    yield from self._assignment(line, given)
            elif given["method"] == "iterate":
                yield from self.statements("act = drive", given)
            else:
                yield from self._integration(list(group), given)

    def _assignment(self, line: Line, given: Mapping[str, str]) -> Iterator[Operation]:
        key = given.get(line.name) or self.own.get(line.name) or self.outer.get(line.name)
        extent = self.extent_of(key) if key else next(iter(self.extents.values()))
        reductions, text = self.lowered(line.formula, extent, given, self.side(key))
        yield from reductions
        yield from self.assign(key or self.add(line.name, extent, "temporary"), text)

    def _integration(self, group: list[Line], given: Mapping[str, str]) -> Iterator[Operation]:
        derivatives = {}
        for line in group:
            reductions, text = self.lowered(line.formula, self.extents["unit"], given)
            yield from reductions
            # Brian2's groups have no pools, so a pool's value is first spread over its units.
            for key in (key for key in keys_in(text) if self.variables[key].scope == "pool"):
                yield from self.assign(spread := self.temporary("spread", "unit"), key)
                text = renamed(text, {key: spread})
            derivatives[self.own[line.name]] = text
        yield Integrate(self.key, tuple(derivatives.items()), given["method"], given["dt"])

    def resolved(self, text: str, given: Mapping[str, str] | None = None) -> str:
        """A formula with keys for its names."""
        known = {**self.outer, **self.own, **(given or {})}
        for name in (name for name in keys_in(text) if name not in known):
            problem = "is not declared, or is read before it has a value"
            raise TopologyError(f"{self.label}: {name.removeprefix('own_')} {problem}")
        return renamed(text, known)

    def lowered(
        self, text: str, extent: Extent, given: Mapping[str, str], side: Side | None = None
    ) -> tuple[list[Operation], str]:
        """The operations that work out a formula's reductions, and what is left of it, in keys."""
        calls, text = _Calls(self, extent, side), self.resolved(text, given)
        if any(f"{name}(" in text for name in (*REDUCTIONS, *RANKINGS, *self.curves)):
            text = ast.unparse(calls.visit(formula.parse(text)))
        for variable in (self.variables[key] for key in keys_in(text)):
            if _NARROWEST_FIRST.index(variable.scope) < _NARROWEST_FIRST.index(extent[0]):
                raise TopologyError(
                    f"{self.label}: {variable.label} has a value for each {variable.scope}. "
                    "Reduce it with mean, sum or max."
                )
        if side and f"[{'j' if side == 'i' else 'i'}]" in text:
            raise TopologyError(
                f"{self.label}: a {'sender' if side == 'i' else 'receiver'}'s variable reads the "
                "other side of the synapse. Reduce that with mean, sum or max."
            )
        return calls.operations, text if extent[0] == "synapse" else unindexed(text)

    def reduced_over(self, text: str) -> tuple[str, Extent]:
        """A reduction's formula, and what it has a value for."""
        return text, self.extents["unit"]

    def side(self, key: str | None) -> Side | None:
        """Which side of a projection a variable belongs to, if it belongs to one."""
        return None


@dataclass
class _Calls(ast.NodeTransformer):
    """Takes the reductions and rankings out of one formula, and makes its curves look-ups."""

    space: Namespace
    extent: Extent
    """What the formula has a value for."""
    side: Side | None
    operations: list[Operation] = field(default_factory=list)
    done: dict[tuple[str, ...], str] = field(default_factory=dict)
    """The variable that holds each part which has been worked out."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name, arguments = ast.unparse(node.func), [ast.unparse(each) for each in node.args]
        if curve := self.space.curves.get(name):
            table = self.space.own[name]
            return formula.parse(f"interpolate({table}, {curve.low}, {curve.high}, {arguments[0]})")
        if name in (*REDUCTIONS, *RANKINGS):
            return formula.parse(self._reduced(name, *arguments))
        return node

    def _reduced(self, name: str, text: str, k: str = "") -> str:
        space, extent = self.space, self.extent
        text, over = space.reduced_over(text)
        if extent[0] in (over[0], "synapse"):
            raise TopologyError(
                f"{space.label}: {name}() cannot stand in a formula for each {extent[0]}. Assign "
                "it to a variable of a wider scope, and read that."
            )
        source = self._as_variable(text, over)
        if (name, source, k) in self.done:
            return self.done[name, source, k]
        lesions = f"{over[1].key}_alive" if over[1] and name != "count" else ""
        alive = lesions if lesions in space.variables else None
        found = {x: space.temporary(x, extent) for x in (RANKINGS if name in RANKINGS else [name])}
        self.done |= {(each, source, k): key for each, key in found.items()}
        if name in RANKINGS:
            winners = self._as_variable(k, extent)
            self.operations.append(Rank(source, winners, tuple(found.values()), alive))
        else:
            side = self.side if over[0] == "synapse" else None
            self.operations.append(Reduce(name, (source,), found[name], alive, side))
        return found[name]

    def _as_variable(self, text: str, extent: Extent) -> str:
        if text in self.space.variables and self.space.extent_of(text) == extent:
            return text
        if (text,) not in self.done:
            key = self.done[text,] = self.space.temporary("value", extent)
            self.operations += self.space.assign(key, text)
        return self.done[text,]
