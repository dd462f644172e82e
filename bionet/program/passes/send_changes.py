"""Where few signals change in a step, send only the changes and add them to the sum so far.

The sum is then rounded in another order.
"""

from collections.abc import Iterator
from dataclasses import replace

from bionet.plan import InterventionLevel
from bionet.program.operations import Operation, Operations, Send, Update, rewritten
from bionet.program.structure import Program


def send_changes(program: Program) -> Program:
    if (
        program.plan.intervention_level == InterventionLevel.CONNECTIONS
    ):  # weights may change within a phase
        return program
    variables, phases = dict(program.variables), []
    resets: list[Operation] = []

    def changes(operations: Operations) -> Iterator[Operation]:
        at_hand: dict[str, str] = {}  # the changes of sources that have not moved since
        for send in operations:
            at_hand = {source: x for source, x in at_hand.items() if source not in send.writes}
            if not (isinstance(send, Send) and variables[send.source].sparsity == "seldom_changes"):
                yield send
                continue
            owner, source = send.projection.key, variables[send.source]
            resets.append(Update(owner, ((send.target, "0"),)))
            if send.source not in at_hand:
                sent, change, label = f"{owner}_last_sent", f"{owner}_to_send", source.label
                variables[sent] = replace(source, label=f"{label}.last_sent", lasts="phase")
                variables[change] = replace(source, label=f"{label}.change", lasts="temporary")
                resets.append(Update(owner, ((sent, "0"),)))
                yield Update(owner, ((change, f"{send.source} - {sent}"), (sent, send.source)))
                at_hand[send.source] = change
            yield replace(send, source=at_hand[send.source], adds=True)

    for phase, planned in zip(program.phases, program.plan.phases, strict=True):
        resets.clear()
        operations = phase.operations if planned.formulas else rewritten(phase.operations, changes)
        phases.append(replace(phase, operations=(*resets, *operations)))
    return replace(program, variables=variables, phases=tuple(phases))
