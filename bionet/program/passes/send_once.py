"""A sum over clamped senders is the same in every step, and often in every phase."""

from collections import Counter
from dataclasses import replace

from bionet.program.operations import Loop, Operation, Operations, Send, rewritten, walk
from bionet.program.structure import Program


def send_once(program: Program) -> Program:
    changing = {key for phase in program.phases for x in phase.operations for key in x.writes}
    steady = [
        {x: None for x in walk(phase.operations) if isinstance(x, Send) and not x.reads & changing}
        for phase in program.phases
    ]
    # Every trial runs the first phase, but a test may run no other.
    uses = Counter(send for sends in steady for send in sends)
    shared = [send for send in steady[0] if uses[send] > 1]
    variables, phases = dict(program.variables), []
    names = {send.target: f"{send.target}_once" for send in shared}
    variables |= {new: replace(variables[old], lasts="trial") for old, new in names.items()}
    for phase, sends in zip(program.phases, steady, strict=True):

        def hoisted(operations: Operations, sends: dict[Send, None] = sends) -> list[Operation]:
            found: list[Operation] = []
            for each in operations:
                if isinstance(each, Loop):
                    found += [x for x in walk(each.body) if isinstance(x, Send) and x in sends]
                    each = replace(each, body=_without(each.body, sends))
                found.append(each)
            return found

        own = {x.target: names[x.target] for x in shared if x in sends}
        operations = _without(rewritten(phase.operations, hoisted), dict.fromkeys(shared))
        phases.append(replace(phase, operations=tuple(x.renamed(own) for x in operations)))
    trial_start = (*program.trial_start, *(send.renamed(names) for send in shared))
    return replace(program, variables=variables, trial_start=trial_start, phases=tuple(phases))


def _without(operations: Operations, sends: dict[Send, None]) -> Operations:
    return rewritten(
        operations, lambda each: (x for x in each if not (isinstance(x, Send) and x in sends))
    )
