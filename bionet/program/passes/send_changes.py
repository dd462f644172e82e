"""Where few signals change in a step, send only the changes and add them to the sum so far.

The sum is then rounded in another order.
"""

from collections.abc import Iterator
from dataclasses import replace

from bionet.plan import Openness
from bionet.program.operations import Operation, Operations, Send, Update, rewritten
from bionet.program.structure import Program


def send_changes(program: Program) -> Program:
    if program.plan.openness == Openness.CONNECTIONS:  # weights may change within a phase
        return program
    variables, phases = dict(program.variables), []
    resets: list[Operation] = []

    def changes(operations: Operations) -> Iterator[Operation]:
        for send in operations:
            if not (isinstance(send, Send) and variables[send.source].sparsity == "seldom_changes"):
                yield send
                continue
            owner, source = send.projection.key, variables[send.source]
            sent, change = f"{owner}_last_sent", f"{owner}_to_send"
            variables[sent] = replace(source, label=f"{source.label}.last_sent", lasts="phase")
            variables[change] = replace(source, label=f"{source.label}.change", lasts="temporary")
            resets.extend(Update(owner, ((key, "0"),)) for key in (sent, send.target))
            yield Update(owner, ((change, f"{send.source} - {sent}"), (sent, send.source)))
            yield replace(send, source=change, adds=True)

    for phase, planned in zip(program.phases, program.plan.phases, strict=True):
        resets.clear()
        operations = phase.operations if planned.formulas else rewritten(phase.operations, changes)
        phases.append(replace(phase, operations=(*resets, *operations)))
    return replace(program, variables=variables, phases=tuple(phases))
