"""Find the senders that are exactly zero, where many are, and spare the work on their weights."""

import re
from dataclasses import replace

from bionet.model import formula
from bionet.program.operations import Learn, Operation, Send, inputs_of, rewritten
from bionet.program.structure import Program


def skip_silent(program: Program) -> Program:
    if program.in_lanes:  # a sender is seldom silent in all of them
        return program

    def marked(operation: Operation) -> Operation:
        if isinstance(operation, Send):
            return replace(
                operation, skips_silent=bool(program.variables[operation.source].sparsity)
            )
        if not isinstance(operation, Learn) or operation.activity:
            return operation
        sent = re.findall(r"(\w+)\[i\]", " ".join(text for _, text in operation.statements))
        activity = tuple(key for key in dict.fromkeys(sent) if program.variables[key].sparsity)
        is_idle = bool(activity) and _is_idle(operation, activity, program)
        return replace(operation, activity=activity, skips_silent=is_idle)

    return program.changed(lambda found: rewritten(found, lambda each: map(marked, each)))


def _is_idle(learn: Learn, activity: tuple[str, ...], program: Program) -> bool:
    """Whether a silent sender's statements change nothing that is read after them."""
    silent = re.compile("|".join(rf"\b{key}\[i\]" for key in activity))
    zeros: dict[str, str] = {}
    for key, text in learn.statements:
        if (value := formula.substitute(silent.sub("0", text), zeros)) == key:
            continue
        if program.variables[key].lasts != "temporary" or key in inputs_of(learn.after):
            return False
        if any(key in each.reads for each in program.operations()):
            return False
        zeros = {x: "0" for x in zeros if x != key} | ({key: "0"} if value == "0" else {})
    return all(source in zeros for _, source in learn.largest)
