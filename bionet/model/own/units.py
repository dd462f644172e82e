"""A unit model from equations in Brian2's syntax, and the variables that are declared with them."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from bionet.model import formula
from bionet.model.base.layers import UnitModel, is_time
from bionet.model.mechanism import REDUCTIONS, Line, Moment, Variable
from bionet.model.own.declarations import Declared, LayerFormulas, refuse_two_meanings
from bionet.model.syntax import MOST_CHARACTERS, FormulaError, blaming, checked, power_of_time

MOST_LINES = 40
MOST_WRITTEN_DEPTH = 80
"""With its definitions put in. Much deeper, Python's parser and SymPy run out of stack."""
_LINE = re.compile(
    r"(?:d(?P<moving>[A-Za-z]\w*)\s*/\s*dt|(?P<named>[A-Za-z]\w*))\s*=(?P<formula>[^:]+)(?::\s*1)?",
    re.ASCII,
)
_FOR_PHASE = Variable(lasts="phase")


class WrittenUnit(NamedTuple):
    equations: str
    """Lines of `dx/dt = formula : 1` or `x = formula : 1`, which read `net` and define `act`."""
    parameters: tuple[str, ...]
    rest: tuple[tuple[str, float], ...]
    range: tuple[float, float]
    inputs: tuple[str, ...] = ()
    """Besides `net`."""
    variables: tuple[Declared, ...] = ()


@lru_cache(maxsize=256)  # so that like layers get the very same model
def own_unit(written: WrittenUnit) -> UnitModel:
    builder = _Builder(written)
    return replace(builder.model(is_held=False), when_held=builder.model(is_held=True))


class _Builder:
    def __init__(self, written: WrittenUnit) -> None:
        self.written, declared = written, {each.name: each for each in written.variables}
        with blaming("equations"):
            self.derivatives, self.definitions = _lines(written.equations)
            defined = [*self.derivatives, *self.definitions]
            if "act" not in defined:
                raise FormulaError("the equations must define act")
            refuse_two_meanings(["net", "ms"], defined, written.parameters)
        kept = [name for name in declared if name not in self.derivatives]
        with blaming("inputs"):
            refuse_two_meanings(["net", "ms"], defined, written.parameters, written.inputs)
        with blaming("variables"):
            refuse_two_meanings(["net", "ms"], defined, written.parameters, written.inputs, kept)
        self.parameters = {
            x: f"{'tau_' * is_time(x)}c{k}" for k, x in enumerate(written.parameters)
        }
        self.times = {"ms", *filter(is_time, self.parameters.values())}
        self.inputs = {name: f"input{k}" for k, name in enumerate(written.inputs)}
        self.state = {
            name: declared[name].ours(f"v{k}") if name in declared else f"v{k}"
            for k, name in enumerate([*self.derivatives, *kept])
        } | ({"act": "act"} if "act" in self.derivatives else {})
        self.known = {"net": "net", "ms": "ms", "g_i": "g_i"} | self.parameters
        self.known |= self.inputs | self.state
        if "g_i" in self.definitions:
            del self.known["g_i"]
        with blaming("equations"):
            expanded = _expanded(self.definitions, self.known)
            if power_of_time(act := expanded.get("act", "act"), self.times):
                raise FormulaError("act must be a plain number, not a time")
        self.act = act
        self.stored = {
            name: f"e{k}"
            for k, (name, text) in enumerate(expanded.items())
            if name != "act" and self._is_plain_number(text)
        }
        """The definitions that are also kept as variables."""
        self.variables = self._variables(declared)

    def _is_plain_number(self, text: str) -> bool:
        with suppress(FormulaError):
            return not power_of_time(text, self.times)
        return False

    def _variables(self, declared: Mapping[str, Declared]) -> dict[str, Variable]:
        found = dict.fromkeys(["net", *self.inputs.values()], Variable())
        found |= dict.fromkeys([*self.state.values(), "act", *self.stored.values()], _FOR_PHASE)
        for name, each in declared.items():
            with blaming("variables", name):
                if name == "act":
                    raise FormulaError("act lasts a phase. Give its first value under `rest`.")
                if name in self.derivatives and (each.per != "unit" or each.lasts == "step"):
                    raise FormulaError("it has an equation, so it is per unit and outlasts a step")
                if (name in self.derivatives) == (each.update is not None):
                    raise FormulaError(f"give it either an `update` or an equation d{name}/dt")
            found[self.state[name]] = each.variable
        settable = {name: self.state[name] for name in self.derivatives} | {"act": "act"}
        for name, value in self.written.rest:
            with blaming("rest"):
                if name not in settable:
                    raise FormulaError(
                        f"rest names {name!r}, but the variables are {', '.join(settable)}"
                    )
                if name in declared and declared[name].start:
                    raise FormulaError(f"{name} has a `start` already. Give only one of them.")
            found[settable[name]] = replace(found[settable[name]], start=repr(float(value)))
        return found

    def model(self, is_held: bool) -> UnitModel:
        """If `is_held`, the statements may read the `hold` of `interventions.holdable`."""
        readable = self.known | self.stored | {"act": "act"}
        variables = self.variables | {"g_i": Variable()}
        formulas = LayerFormulas(readable, variables, self.times, "pooled")
        early = [each for each in self.written.variables if each.at != "step"]
        for each in early:
            formulas.update(self.state[each.name], each)
        with blaming("equations"):
            self._add_equations(formulas, is_held)
        for each in (each for each in self.written.variables if each not in early):
            formulas.update(self.state[each.name], each)
        read = {x for found in formulas.statements.values() for line in found for x in _read(line)}
        if "g_i" in read:
            with blaming("equations"):
                self._add_definitions(formulas, "input")  # for inhibition to read
        return UnitModel(
            parameters=dict.fromkeys(self.parameters.values(), 0.0),
            variables=(variables if "g_i" in read else self.variables) | formulas.pooled,
            statements=formulas.texts,
            written_as=self.parameters | self.inputs | self.state | self.stored,
            inputs=("net", *self.inputs.values()),
            range=self.written.range,
            residuals=() if is_held else ("residual",),
        )

    def _add_equations(self, formulas: LayerFormulas, is_held: bool) -> None:
        act, free = self.act, "int(hold < 1)"
        if is_held and "act" in self.definitions:
            act = f"({act}) * {free} + act * (1 - {free})"
        known = self.known | {"act": act}
        known |= _expanded(self._other_definitions, known)
        slopes, gaps = [], []
        for name, text in self.derivatives.items():
            slope, ours = _short(checked(text, known, REDUCTIONS)), self.state[name]
            if power_of_time(slope, self.times) != -1:
                raise FormulaError(
                    f"d{name}/dt must be a number divided by a time, such as (net - {name}) / tau. "
                    "Parameters whose names start with tau are times in ms."
                )
            slopes.append(Line(ours, slope, is_derivative=True))
            # For τ dx/dt = −x + f, this is |f − x|.
            tau = next((x for x in formula.names(slope) if is_time(x)), "ms")
            gap = f"abs(({slope}) * {tau})"
            # What act follows from has no effect while act is held, so it need not come to rest.
            is_idle = is_held and ours in formula.names(self.act)
            gaps.append(f"where(hold < 1, {gap}, 0)" if is_idle else gap)
        formulas.add("step", [Line("residual", " + ".join(gaps) or "0"), *slopes])
        if "act" in self.definitions:
            change = "abs(next_act - act)"
            change = f"where(hold < 1, {change}, 0)" if is_held else change
            moving = {self.state[name] for name in self.derivatives}
            sources = {*formula.names(self.act)} - {"net", "ms", *self.parameters.values()}
            if moving and sources <= moving:
                formulas.add("step", [Line("act", self.act)])
            else:  # the derivatives do not show whether it has come to rest
                counted = Line("residual", f"residual + {change}")
                lines = [Line("next_act", self.act), counted, Line("act", "next_act")]
                formulas.add("step", lines)
        self._add_definitions(formulas, "step")
        if is_held:
            self._add_definitions(formulas, "intervention")

    @property
    def _other_definitions(self) -> dict[str, str]:
        return {name: text for name, text in self.definitions.items() if name != "act"}

    def _add_definitions(self, formulas: LayerFormulas, moment: Moment) -> None:
        """They read the variable `act`, which a clamp may have set, in place of its formula."""
        texts = _expanded(self._other_definitions, self.known | {"act": "act"})
        formulas.add(moment, [Line(ours, texts[name]) for name, ours in self.stored.items()])


def _read(line: Line) -> tuple[str, ...]:
    return formula.names(line.formula)


def _lines(equations: str) -> tuple[dict[str, str], dict[str, str]]:
    lines = [text for line in equations.splitlines() if (text := line.partition("#")[0].strip())]
    if len(lines) > MOST_LINES:
        raise FormulaError(f"a unit may have {MOST_LINES} equations, not {len(lines):,}")
    derivatives: dict[str, str] = {}
    definitions: dict[str, str] = {}
    for line in lines:
        if not (found := _LINE.fullmatch(line)):
            raise FormulaError(
                f"{line!r:.80} is neither `dx/dt = formula : 1` nor `x = formula : 1`. "
                "Parameters go under params."
            )
        if (name := found["moving"] or found["named"]) in {*derivatives, *definitions}:
            raise FormulaError(f"{name} is defined twice")
        (derivatives if found["moving"] else definitions)[name] = found["formula"]
    return derivatives, definitions


def _expanded(definitions: dict[str, str], known: dict[str, str]) -> dict[str, str]:
    """Each definition in terms of variables and parameters alone, whatever their order."""
    done: dict[str, str] = {}
    read = {name: {*re.findall(r"\w+\b(?!\s*\()", text)} for name, text in definitions.items()}
    while waiting := [name for name in definitions if name not in done]:
        if not (ready := [name for name in waiting if read[name].isdisjoint(waiting)]):
            raise FormulaError(f"the definitions of {', '.join(waiting)} go round in a circle")
        done |= {x: _short(checked(definitions[x], known | done, REDUCTIONS)) for x in ready}
    return done


def _short(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(f"written out, a formula may have {MOST_CHARACTERS} characters")
    if _depth(formula.parse(text)) > MOST_WRITTEN_DEPTH:
        raise FormulaError(f"written out, a formula may nest {MOST_WRITTEN_DEPTH} deep")
    return text


def _depth(node: ast.AST) -> int:
    parts = (x for x in ast.iter_child_nodes(node) if isinstance(x, ast.expr))
    return 1 + max(map(_depth, parts), default=0)
