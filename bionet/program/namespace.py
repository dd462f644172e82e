"""Give a mechanism's variables their keys, and turn its statements into operations."""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from bionet.errors import TopologyError
from bionet.model import formula
from bionet.model.mechanism import RANKINGS, REDUCTIONS, Line, Mechanism, Moment, lines
from bionet.model.units import Curve
from bionet.plan import Layer, Projection
from bionet.program.operations import (
    Draw,
    Integrate,
    Operation,
    Rank,
    Reduce,
    Update,
    keys_in,
    renamed,
)
from bionet.program.structure import Lifetime, Scope, Variable

Extent = tuple[Scope, Layer | Projection | None]
SINGLE: Extent = "single", None
_WIDTHS = ("synapse", "unit", "pool", "single", "table")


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
    """The other names that its statements may use."""
    mechanism: Mechanism = field(default_factory=Mechanism)
    curves: Mapping[str, Curve] = field(default_factory=dict)
    own: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, per: str | Extent, lasts: Lifetime, value: Any = 0, **more: Any) -> str:
        written = next((k for k, v in self.mechanism.written_as.items() if v == name), name)
        scope, of = self.extents[per] if isinstance(per, str) else per
        self.own[name] = key = f"{self.key}_{name}"
        self.variables[key] = Variable(f"{self.label}.{written}", scope, lasts, of, value, **more)
        return key

    def constant(self, name: str, value: Any, **more: Any) -> str:
        """One value, or one for each unit."""
        return self.add(name, "unit" if np.ndim(value) else SINGLE, "constant", value, **more)

    def temporary(self, name: str, per: str | Extent, **more: Any) -> str:
        number = next(n for n in range(1, 10**6) if f"{name}{n}" not in self.own)
        return self.add(f"{name}{number}", per, "temporary", **more)

    def declare(self, parameters: Mapping[str, Any]) -> None:
        """Add the mechanism's variables, and those of its parameters that are not here yet."""
        for name, value in parameters.items():
            if name not in self.own:
                self.constant(name, value)
        for name, declared in self.mechanism.variables.items():
            start = formula.evaluate(declared.start, parameters)
            self.add(name, declared.per, declared.lasts, start)

    def declared(self, *lifetimes: str) -> dict[str, str]:
        """The keys of the mechanism's variables that last this long, or of all, by name."""
        found = self.mechanism.variables.items()
        return {name: self.own[name] for name, x in found if x.lasts in lifetimes or not lifetimes}

    def start(self, name: str) -> str:
        return renamed(self.mechanism.variables[name].start, self.own)

    def assign(self, key: str, text: str) -> Iterator[Operation]:
        yield Update(self.key, ((key, text),))

    def resolved(self, text: str, given: Mapping[str, str] | None = None) -> str:
        """A formula with keys for its names."""
        known = {**self.outer, **self.own, **(given or {})}
        for name in (name for name in keys_in(text) if name not in known):
            raise TopologyError(f"{self.label}: {name} is read before it has a value")
        return renamed(text, known)

    def draws(self, lasts: str, path: tuple[int | str, ...], number: int) -> Iterator[Draw]:
        """Draw the random variables that last this long, each from its own stream."""
        drawn = [(name, x) for name, x in self.mechanism.variables.items() if x.drawn]
        for place, (name, x) in enumerate(drawn):
            if x.lasts == lasts and x.drawn:
                same = sum(other.lasts == lasts for _, other in drawn[:place])
                numbers = np.arange(*self.variables[self.own[name]].shape)
                if x.per == "unit" and lasts != "epoch":
                    numbers = np.argsort(self.variables[self.own[name]].of.pool_units.ravel())
                yield Draw(
                    x.drawn,
                    "epoch" if lasts == "epoch" else "trial",
                    (*path, number, *[same] * bool(same)),
                    self.own[name],
                    numbers,
                    sigma=x.sigma and self.own[x.sigma],
                )

    def at(self, moment: Moment, given: Mapping[str, str] | None = None) -> Iterator[Operation]:
        """The mechanism's statements for a moment. Derivatives need `method` and `dt` given."""
        return self.statements(self.mechanism.statements.get(moment, ""), given or {})

    def statements(self, text: str, given: Mapping[str, str]) -> Iterator[Operation]:
        for are_derivatives, group in groupby(lines(text), lambda line: line.is_derivative):
            if are_derivatives:
                yield from self._integrate(list(group), given)
            for line in () if are_derivatives else group:
                key = given.get(line.name) or self.own.get(line.name) or self.outer.get(line.name)
                extent = self._extent(key) if key else next(iter(self.extents.values()))
                reductions: list[Operation] = []
                source = self.lowered(line.formula, extent, given, reductions, key)
                yield from reductions
                yield from self.assign(key or self.add(line.name, extent, "temporary"), source)

    def _integrate(self, group: list[Line], given: Mapping[str, str]) -> Iterator[Operation]:
        if given["method"] == "iterate":
            return self.statements("act = drive", given)
        operations: list[Operation] = []
        slopes = [self.lowered(x.formula, self.extents["unit"], given, operations) for x in group]
        # Brian2's groups have no pools, so what belongs to a pool is first spread over its units.
        for key in {x for slope in slopes for x in keys_in(slope)}:
            if self.variables[key].scope == "pool":
                operations += self.assign(spread := self.temporary("spread", "unit"), key)
                slopes = [renamed(slope, {key: spread}) for slope in slopes]
        derivatives = tuple(zip((self.own[x.name] for x in group), slopes, strict=True))
        return iter([*operations, Integrate(self.key, derivatives, given["method"], given["dt"])])

    def _extent(self, key: str) -> Extent:
        return self.variables[key].scope, self.variables[key].of

    def lowered(
        self,
        text: str,
        extent: Extent,
        given: Mapping[str, str],
        operations: list[Operation],
        target: str | None = None,
    ) -> str:
        """The formula in keys. Its reductions are worked out beforehand, by more `operations`."""
        done: dict[tuple[str, ...], Any] = {}

        def as_variable(source: str, wanted: Extent) -> str:
            if source in self.variables and self._extent(source) == wanted:
                return source
            if (source,) not in done:
                done[source,] = self.temporary("value", wanted)
                operations.extend(self.assign(done[source,], source))
            return str(done[source,])

        def call(name: str, arguments: tuple[str, ...]) -> str:
            if curve := self.curves.get(name):
                return f"interpolate({self.own[name]}, {curve.low}, {curve.high}, {arguments[0]})"
            source, over = self.reduced_over(arguments[0])
            source, alive = as_variable(source, over), self.alive(over) if name != "count" else None
            if extent[0] == over[0] or extent[0] == "synapse":
                raise TopologyError(f"{self.label}: {name}() needs a wider variable to go into")
            if name in RANKINGS:
                if (source, arguments[1]) not in done:
                    keys = done[source, arguments[1]] = [self.temporary(x, extent) for x in RANKINGS]
                    k = as_variable(arguments[1], extent)
                    operations.append(Rank(source, k, tuple(keys), alive))
                return str(done[source, arguments[1]][RANKINGS.index(name)])
            if (name, source) not in done:
                done[name, source] = self.temporary(name, extent)
                side = self.side(target) if over[0] == "synapse" else None
                operations.append(Reduce(name, (source,), done[name, source], alive, side))
            return str(done[name, source])

        source = _with_calls(self.resolved(text, given), (*REDUCTIONS, *RANKINGS, *self.curves), call)
        for key in keys_in(source):
            if _WIDTHS.index(self.variables[key].scope) < _WIDTHS.index(extent[0]):
                raise TopologyError(
                    f"{self.label}: {self.variables[key].label} has a value for each "
                    f"{self.variables[key].scope}. Reduce it with mean, sum or max."
                )
        return source if extent[0] == "synapse" else source.replace("[i]", "").replace("[j]", "")

    def reduced_over(self, source: str) -> tuple[str, Extent]:
        """A reduction's formula, and what it has a value for."""
        return source, self.extents["unit"]

    def alive(self, over: Extent) -> str | None:
        """The variable that says which of these are not lesioned, if any can be."""
        of = over[1]
        key = f"{of.key}_alive" if of else ""
        return key if key in self.variables else None

    def side(self, key: str | None) -> Any:
        return None

    def copy_of(self, key: str, suffix: str, lasts: Lifetime) -> str:
        """Another variable like this one."""
        old = self.variables[key]
        label = f"{old.label}@{suffix}"
        self.variables[new := f"{key}_{suffix}"] = replace(old, label=label, lasts=lasts)
        return new


def _with_calls(
    text: str, names: tuple[str, ...], replacement: Callable[[str, tuple[str, ...]], str]
) -> str:
    """Replace each call of these functions, from the innermost outward."""

    class Calls(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.expr:
            self.generic_visit(node)
            if (name := ast.unparse(node.func)) not in names:
                return node
            return formula.parse(replacement(name, tuple(map(ast.unparse, node.args))))

    calls_any = any(f"{name}(" in text for name in names)
    return ast.unparse(Calls().visit(formula.parse(text))) if calls_any else text
