"""Inhibition from a graph file's statements, and ours fitted to a unit model from a graph file."""

import re
from collections.abc import Sequence

from bionet.model.base.layers import Inhibition, UnitModel, is_time
from bionet.model.mechanism import RANKINGS, REDUCTIONS, Line, Variable
from bionet.model.own.declarations import Declared, LayerFormulas, refuse_two_meanings
from bionet.model.own.units import MOST_LINES
from bionet.model.syntax import FormulaError, blaming


def own_inhibition(
    statements: str, parameters: dict[str, float], declared: Sequence[Declared], unit: UnitModel
) -> Inhibition:
    """A name that is assigned and not declared is a temporary, with a value for each pool."""
    state = {each.name: each.ours(f"u{k}") + "_of_inhibition" for k, each in enumerate(declared)}
    constants = {name: f"d{k}" for k, name in enumerate(parameters)}
    with blaming("variables"):
        refuse_two_meanings(["g_i", "k", "ms", "dt"], state)
    with blaming("params"):
        refuse_two_meanings(["g_i", "k", "ms", "dt"], state, parameters)
    of_units = unit.readable | unit.written_parameters
    known = of_units | {"k": "k", "ms": "ms"} | state
    known |= {name: f"({ours} * ms)" if is_time(name) else ours for name, ours in constants.items()}
    own = {state[each.name]: each.variable for each in declared}
    variables = {**unit.variables, **dict.fromkeys(unit.parameters, Variable(lasts="constant"))}
    variables |= own | {"k": Variable("pool", "constant")}
    times = {"ms", *filter(is_time, unit.parameters)}
    formulas = LayerFormulas(known, variables, times, "shared", (*REDUCTIONS, *RANKINGS))

    writable = {*state, "g_i"}
    with blaming("statements"):
        lines = _lines(statements)
        if "g_i" not in (assigned := {line.name for line in lines}):
            raise FormulaError("they must set g_i, as in g_i = gain * mean(act)")
        for name, text, _ in lines:
            found = formulas.number(text, "inhibition")
            if name not in known and name != "dt":
                known[name] = f"level{len(variables)}"
                variables[known[name]] = Variable("pool")
                writable.add(name)
            elif name not in writable:
                raise FormulaError(f"inhibition may not change {name}. Give this another name.")
            formulas.add("inhibition", [Line(known[name], found)])
    for each in declared:
        with blaming("variables", each.name):
            if each.update is None and each.name not in assigned:
                raise FormulaError("nothing sets it. Give it an `update`, or a statement.")
        formulas.update(state[each.name], each)
    return Inhibition(
        parameters=dict(zip(constants.values(), parameters.values(), strict=True)),
        variables=own | formulas.pooled,
        statements=formulas.texts,
        written_as=constants | state,
        is_own=True,
    )


def _lines(statements: str) -> list[Line]:
    texts = [text for line in statements.splitlines() if (text := line.partition("#")[0].strip())]
    if len(texts) > MOST_LINES:
        raise FormulaError(f"there may be {MOST_LINES} of them, not {len(texts):,}")
    lines = []
    for text in texts:
        if not (found := re.fullmatch(r"([A-Za-z]\w*)\s*=(.+)", text, re.ASCII)):
            raise FormulaError(f"{text!r:.80} is not of the form `x = formula`")
        lines.append(Line(found[1], found[2]))
    return lines


def fitted(inhibition: Inhibition, unit: UnitModel) -> Inhibition:
    """One of ours, with the unit's names for what it reads. A unit with no `g_e` has its `net`."""
    known = {"g_e": "net", "k": "k", "pattern": "pattern"} | unit.readable | unit.written_parameters
    if lacking := sorted(inhibition.needs - known.keys()):
        raise FormulaError(
            f"these units have no {' or '.join(lacking)}. Define it in their equations, or use "
            "the unit that this inhibition is for: point_neuron, or leabra for leabra_fffb."
        )
    # Under its own name, a temporary such as `bias` would overwrite the unit's variable.
    temporaries = inhibition.assigned - {*inhibition.variables, "g_i"}
    names = {name: f"own_{name}" for name in temporaries}
    return inhibition.renamed(names | {name: known[name] for name in inhibition.needs - {"k"}})
