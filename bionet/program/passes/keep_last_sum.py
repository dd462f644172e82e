"""A phase that goes on from the one before need not send again what that one sent last.

That is so if the sender has not changed since: when a sweep upward is followed by one downward.
"""

from dataclasses import replace

from bionet.program.operations import Loop, Operations, Send, Update, When
from bionet.program.structure import PhaseProgram, Program, Variable


def keep_last_sum(program: Program) -> Program:
    if program.in_lanes or program.plan.intervention_level:  # an event may change the sender
        return program
    variables, phases = dict(program.variables), list(program.phases)
    for index in range(1, len(phases)):
        earlier, later = (_around_loop(phase) for phase in phases[index - 1 : index + 1])
        if not (earlier and later):
            continue
        (_, last, ending), (start, loop, _) = earlier, later
        body = list(loop.body)
        for place, send in enumerate(loop.body):
            if not isinstance(send, Send) or send.adds or send not in last.body:
                continue
            between = *last.body[last.body.index(send) :], *ending, *start, *loop.body[:place]
            copy = ((send.source, phases[index - 1].results.get(send.source)),)
            changes = [each for each in between if send.source in each.writes]
            if all(isinstance(each, Update) and each.statements == copy for each in changes):
                variables["two"] = Variable("2", "single", "constant", value=2)
                variables[send.target] = replace(variables[send.target], lasts="trial")
                body[place] = When((send,), loop.count, "two")
        changed = replace(loop, body=tuple(body))
        operations = tuple(changed if each is loop else each for each in phases[index].operations)
        phases[index] = replace(phases[index], operations=operations)
    return replace(program, variables=variables, phases=tuple(phases))


def _around_loop(phase: PhaseProgram) -> tuple[Operations, Loop, Operations] | None:
    for place, each in enumerate(phase.operations):
        if isinstance(each, Loop):
            return phase.operations[:place], each, phase.operations[place + 1 :]
    return None
