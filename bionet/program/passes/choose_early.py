"""Where a choice is the same in every step of a phase, keep only the formula that is chosen.

Without events, a layer is known to be clamped or free, so a clamped one need not work out a rate.
"""

import ast
from dataclasses import replace

from bionet.model import formula
from bionet.program.operations import Loop, Operation, Update, keys_in
from bionet.program.structure import Program

Known = dict[str, float]


def choose_early(program: Program) -> Program:
    if program.plan.intervention_level:
        return program
    phases = []
    for phase in program.phases:
        known = {"zero": 0.0, "one": 1.0} | {f"{x.key}_imposed": 0.0 for x in program.plan.layers}
        operations = []
        for each in phase.operations:
            if isinstance(each, Update):
                _note(each, known)
            else:
                known = {key: value for key, value in known.items() if key not in each.writes}
            if isinstance(each, Loop):
                each = replace(each, body=tuple(_decided(x, known) for x in each.body))
            operations.append(each)
        phases.append(replace(phase, operations=tuple(operations)))
    return replace(program, phases=tuple(phases))


def _note(update: Update, known: Known) -> None:
    """Keep what is known to be 0 or 1, which it then is in either precision."""
    for key, text in update.statements:
        value = _value(_chosen(text, known), known)
        known.pop(key, None)
        if value in (0, 1):
            known[key] = value


def _decided(operation: Operation, known: Known) -> Operation:
    if not isinstance(operation, Update):
        return operation
    return replace(
        operation, statements=tuple((x, _chosen(f, known)) for x, f in operation.statements)
    )


def _chosen(text: str, known: Known) -> str:
    """Only a whole formula is replaced. A part could then be rounded together with another."""
    if text.startswith("where(") and isinstance(call := formula.parse(text), ast.Call):
        condition, if_so, if_not = map(ast.unparse, call.args)
        if (value := _value(condition, known)) is not None:
            return _chosen(if_so if value else if_not, known)
    return text


def _value(text: str, known: Known) -> float | None:
    is_known = "ms" not in text and all(key in known for key in keys_in(text))
    return float(formula.evaluate(text, known)) if is_known else None
