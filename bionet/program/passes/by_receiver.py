"""For lanes, where sums are short: do all of a receiver's work in one visit to it.

A Send moves into the Update that reads its sum, and Updates of the receivers move into a Learn.
"""

from dataclasses import replace

import numpy as np

from bionet.plan import Projection
from bionet.program.operations import (
    Learn,
    Operation,
    Operations,
    Send,
    Update,
    commute,
    rewritten,
)
from bionet.program.structure import Program


def by_receiver(program: Program) -> Program:
    if not program.in_lanes:
        return program

    def is_over_receivers(operation: Operation, p: Projection) -> bool:
        if not isinstance(operation, Update):
            return False
        variables = [program.variables[key] for key in operation.reads | operation.writes]
        is_plain = all(each.scope in ("unit", "single") for each in variables)
        return is_plain and program.variables[operation.statements[0][0]].of is p.receiver

    def with_sends(operations: Operations) -> list[Operation]:
        done = list(operations)
        for send in operations:
            if not (isinstance(send, Send) and _is_full(send.projection)) or send.adds:
                continue
            place = next(k for k, each in enumerate(done) if each is send)
            stop = next(
                (k for k in range(place + 1, len(done)) if not commute(send, done[k])), place
            )
            reader = done[stop]
            readers = [each for each in done if send.target in each.reads]
            if not (readers == [reader] and isinstance(reader, Update)):
                continue
            if (
                program.variables[send.target].lasts == "temporary"
                and not send.reads & reader.writes
            ):
                done[stop] = replace(reader, sends=(*reader.sends, send))
                del done[place]
        return done

    done = list(program.learning)
    for learn in [x for x in done if isinstance(x, Learn) and _is_full(x.projection)]:
        for update in [x for x in done if is_over_receivers(x, learn.projection)]:
            assert isinstance(update, Update)
            here, there = (next(k for k, x in enumerate(done) if x is y) for y in (learn, update))
            passed = done[there + 1 : here] if there < here else done[here:there]
            sent = "".join(text for _, text in learn.all_statements)
            if all(commute(update, x) for x in passed) and not any(
                f"{x}[i]" in sent for x in update.writes
            ):
                learn = done[here] = replace(
                    learn, per_receiver=learn.per_receiver + update.statements
                )
                del done[there]
    program = replace(program, learning=tuple(done))
    return program.changed(lambda operations: rewritten(operations, with_sends))


def _is_full(p: Projection) -> bool:
    """Every sender reaches every receiver, each in the order in which engines keep them."""
    ends = (p.wiring.senders, p.sender), (p.wiring.receivers, p.receiver)
    return all(np.array_equal(units, x.pool_units.reshape(1, -1)) for units, x in ends)
