"""Find the senders that are exactly zero, where many are, and spare the work on their weights."""

import re
from dataclasses import replace

from bionet.model import formula
from bionet.program.operations import Learn, Operation, Send, rewritten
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
        silent = re.compile("|".join(rf"\b{key}\[i\]" for key in activity))
        is_idle = bool(activity) and all(
            formula.substitute(silent.sub("0", text), {}) == key
            for key, text in operation.statements
        )
        return replace(operation, activity=activity, skips_silent=is_idle)

    return program.changed(lambda found: rewritten(found, lambda each: map(marked, each)))
