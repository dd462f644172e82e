"""Work out effective weights just before they are used, and only those of active senders.

That pays for a sparse input, which sends once a trial while all its weights learn.
"""

from dataclasses import replace

from bionet.program.operations import Learn, Operation, Send
from bionet.program.structure import Program


def effective_on_demand(program: Program) -> Program:
    sends = [each for each in program.operations() if isinstance(each, Send)]
    for refresh in () if program.in_lanes else program.refresh:
        assert isinstance(refresh, Learn)
        (key,) = refresh.writes
        users = [send for send in sends if send.weights == key]
        if len(users) != 1 or users[0] not in program.trial_start:
            continue
        if not program.variables[users[0].source].sparsity:
            continue
        # Under another key, since other Programs may share the weights and expect them all.
        send, names = users[0], {key: f"{key}_of_active"}
        needed = replace(refresh, activity=(send.source,), skips_silent=True).renamed(names)
        program = program.changed(lambda found, key=key: (x for x in found if key not in x.writes))  # type: ignore[misc]
        trial_start: list[Operation] = []
        for each in program.trial_start:
            trial_start += [needed, send.renamed(names)] if each == send else [each]
        variables = {
            **program.variables,
            names[key]: replace(program.variables[key], lasts="epoch"),
        }
        program = replace(program, trial_start=tuple(trial_start), variables=variables)
    return program
